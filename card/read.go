package card

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/kelpie-tui/kelpie/internal/jsondoc"
	"github.com/kelpie-tui/kelpie/internal/safetext"
)

// reader fills a Card from its document.
type reader struct {
	card      *Card
	snakeCase bool
}

func (r *reader) problem(field, format string, args ...any) {
	switch c := r.card; {
	case len(c.Problems) < maxListed:
		c.Problems = append(c.Problems, Problem{field, fmt.Sprintf(format, args...)})
	case len(c.Problems) == maxListed:
		c.Problems = append(c.Problems, Problem{Message: "has more problems than are listed"})
	}
}

func (r *reader) read() {
	c := r.card
	if c.body.Kind != jsondoc.Object {
		r.problem("", "is %s; a card must be an object", c.body.Kind)
		return
	}
	if c.body != c.document && !attested(c.document) {
		r.problem("agentCard", "wraps the card in an envelope that A2A clients do not open")
	}
	top := object{reader: r, node: c.body}
	c.Name, c.Description, c.Version = top.text("name"), top.text("description"), top.text("version")
	c.Provider = top.object("provider").text("organization")
	c.InputModes, c.OutputModes = mediaTypes(top.texts("defaultInputModes")), mediaTypes(top.texts("defaultOutputModes"))
	r.readInterfaces(top)
	r.readCapabilities(top)
	r.readSecurity(top)
	r.requireByDialect(top)
	for _, skill := range top.objects("skills") {
		c.Skills = append(c.Skills, r.readSkill(skill))
	}
	for _, signature := range top.objects("signatures") {
		c.Signatures = append(c.Signatures, readSignature(signature))
	}
	top.spellCheck("name", "description", "version", "url", "provider", "documentationUrl", "iconUrl", "protocolVersion",
		"preferredTransport", "additionalInterfaces", "supportedInterfaces", "capabilities", "authentication", "security",
		"securitySchemes", "securityRequirements", "defaultInputModes", "defaultOutputModes", "skills", "signatures",
		"supportsAuthenticatedExtendedCard")
	r.lintAddresses()
	r.lintText(c.body, nil)
	if r.snakeCase {
		r.problem("", "has snake_case keys, which are read as their camelCase twins; most clients will not do that")
	}
}

// mediaTypes reads the shorthand "text", which early samples taught, as the media type it means.
func mediaTypes(modes []string) []string {
	for i, mode := range modes {
		if mode == "text" {
			modes[i] = "text/plain"
		}
	}
	return modes
}

func (r *reader) readInterfaces(top object) {
	c := r.card
	supported := top.objects("supportedInterfaces")
	versions := make([]string, len(supported))
	for i, entry := range supported {
		versions[i] = entry.text("protocolVersion")
	}
	declared, address := top.text("protocolVersion"), top.text("url")
	if len(versions) > 0 {
		declared = cmp.Or(versions[0], declared)
	}
	switch {
	case declared != "":
		if c.Dialect = dialectOf(declared); c.Dialect == Unknown {
			r.problem("protocolVersion", "is %q, which is not an A2A version that kelpie knows", declared)
		}
	case top.get("supportedInterfaces") != nil:
		c.Dialect = V10
	case address != "" && top.get("skills").Is(jsondoc.Array):
		if c.Dialect = V02; top.get("authentication") != nil {
			c.Dialect = V01
		}
	}
	c.Guessed = declared == "" && c.Dialect != Unknown

	seen := map[Interface]bool{}
	add := func(field string, i Interface) {
		if i.Binding = strings.ToUpper(cmp.Or(i.Binding, JSONRPC)); i.URL != "" && !seen[i] {
			seen[i], i.field = true, field
			c.Interfaces = append(c.Interfaces, i)
		}
	}
	for i, entry := range supported {
		dialect := c.Dialect
		if versions[i] != "" {
			dialect = dialectOf(versions[i])
		}
		add(entry.at("url"), Interface{URL: entry.text("url"), Binding: entry.text("protocolBinding"), Dialect: dialect, Tenant: entry.text("tenant")})
		entry.require("A2A 1.0", "url", "protocolBinding", "protocolVersion")
		entry.spellCheck("url", "protocolBinding", "protocolVersion", "tenant")
	}
	add("url", Interface{URL: address, Binding: top.text("preferredTransport"), Dialect: c.Dialect})
	for _, entry := range top.objects("additionalInterfaces") {
		add(entry.at("url"), Interface{URL: entry.text("url"), Binding: entry.text("transport"), Dialect: c.Dialect})
	}
}

func (r *reader) readCapabilities(top object) {
	offered := top.object("capabilities")
	r.card.Capabilities = Capabilities{
		Streaming:         offered.flag("streaming"),
		PushNotifications: offered.flag("pushNotifications"),
		ExtendedCard:      offered.flag("extendedAgentCard") || top.flag("supportsAuthenticatedExtendedCard"),
	}
	for _, extension := range offered.objects("extensions") {
		r.card.Capabilities.Extensions = append(r.card.Capabilities.Extensions, extension.text("uri"))
	}
	offered.spellCheck("streaming", "pushNotifications", "extendedAgentCard", "extensions", "stateTransitionHistory")
}

func (r *reader) readSkill(entry object) Skill {
	skill := Skill{
		ID: entry.text("id"), Name: cmp.Or(entry.text("name"), entry.node.Str()), Description: entry.text("description"),
		Tags: entry.texts("tags"), Examples: entry.texts("examples"),
	}
	if schema := entry.typed("inputSchema", jsondoc.Object); schema != nil {
		skill.InputSchema = schema.JSON()
	}
	if schema := entry.typed("outputSchema", jsondoc.Object); schema != nil {
		skill.OutputSchema = schema.JSON()
	}
	r.requireOfSkill(entry, skill)
	entry.spellCheck("id", "name", "description", "tags", "examples", "inputModes", "outputModes", "inputSchema", "outputSchema",
		"security", "securityRequirements", "parameters")
	return skill
}

// lintText reports text that would drive a terminal or hide from a reader, and repeated keys.
func (r *reader) lintText(node *jsondoc.Node, path *place) {
	if safetext.Hides(node.Text) || safetext.Hides(node.Name) {
		r.problem(path.field(false), "holds control or invisible characters, which are shown escaped")
	}
	var seen map[string]bool
	if len(node.Members()) > 1 {
		seen = make(map[string]bool, len(node.Children))
	}
	for i, child := range node.Children {
		if len(r.card.Problems) > maxListed {
			return
		}
		below := path.child(node, i)
		if seen != nil {
			if seen[child.Name] {
				r.problem(below.field(false), "is repeated, so different readers see different cards")
			}
			seen[child.Name] = true
		}
		r.lintText(child, below)
	}
}
