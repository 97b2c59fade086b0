package card

import (
	"cmp"
	"strings"

	"github.com/kelpie-tui/kelpie/internal/jsondoc"
	"github.com/kelpie-tui/kelpie/internal/words"
)

// readSecurity reads 0.1's authentication block, 0.3's security and 1.0's securityRequirements alike.
func (r *reader) readSecurity(top object) {
	c := r.card
	for _, name := range top.object("authentication").texts("schemes") {
		if !strings.EqualFold(name, "none") {
			c.Security = append(c.Security, Scheme{Name: name, Kind: httpScheme(name), Required: true})
		}
	}
	required := map[string]bool{}
	for _, requirement := range append(top.objects("security"), top.objects("securityRequirements")...) {
		for _, scheme := range cmp.Or(requirement.node.Get("schemes"), requirement.node).Members() {
			required[scheme.Name] = true
		}
	}
	schemes := top.object("securitySchemes")
	for _, member := range schemes.node.Members() {
		kind := schemeKind(object{r, member, schemes.at(words.Clip(member.Name, maxName))})
		c.Security = append(c.Security, Scheme{Name: member.Name, Kind: kind, Required: required[member.Name]})
	}
}

func schemeKind(scheme object) string {
	kind := scheme.text("type")
	// 1.0 has no type: the scheme sits under a member that is named for it.
	for _, form := range [][2]string{
		{"httpAuthSecurityScheme", "http"}, {"apiKeySecurityScheme", "apiKey"}, {"oauth2SecurityScheme", "oauth2"},
		{"openIdConnectSecurityScheme", "openIdConnect"}, {"mtlsSecurityScheme", "mutualTLS"},
	} {
		if scheme.get(form[0]).Is(jsondoc.Object) {
			scheme, kind = scheme.object(form[0]), form[1]
			break
		}
	}
	switch kind {
	case "http":
		return httpScheme(scheme.text("scheme"))
	case "apiKey":
		return strings.TrimSpace("API key in " + cmp.Or(scheme.text("in"), scheme.text("location"), "header") + " " + scheme.text("name"))
	case "oauth2":
		return "OAuth 2.0"
	case "openIdConnect":
		return "OpenID Connect"
	case "mutualTLS":
		return "client certificate"
	}
	return cmp.Or(kind, "unknown")
}

func httpScheme(name string) string {
	if strings.EqualFold(name, "bearer") {
		return "bearer token"
	}
	return "HTTP " + name
}
