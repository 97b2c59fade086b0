package card

import (
	"strings"
	"unicode/utf16"

	"github.com/kelpie-tui/kelpie/internal/jsondoc"
)

// message is an object of a2a.proto, or a list or map of them. Nil is a scalar, or free-form.
type message struct {
	fields map[string]protoField
	values *message // of a map
}

type protoField struct {
	plain bool // it has no presence, so the specification leaves its default out of the payload
	*message
}

// proto describes a message by its field names: those that always count, and the plain ones.
func proto(kept, plain string, nested map[string]*message) *message {
	m := &message{fields: map[string]protoField{}}
	for _, name := range strings.Fields(kept) {
		m.fields[name] = protoField{false, nested[name]}
	}
	for _, name := range strings.Fields(plain) {
		m.fields[name] = protoField{true, nested[name]}
	}
	return m
}

var protoCard = func() *message {
	type nested = map[string]*message
	requirement := proto("", "schemes", nested{"schemes": {values: proto("", "list", nil)}})
	flows := proto("authorizationCode clientCredentials deviceCode implicit password", "", nested{
		"authorizationCode": proto("authorizationUrl tokenUrl scopes", "refreshUrl pkceRequired", nil),
		"clientCredentials": proto("tokenUrl scopes", "refreshUrl", nil),
		"deviceCode":        proto("deviceAuthorizationUrl tokenUrl scopes", "refreshUrl", nil),
		"implicit":          proto("", "refreshUrl authorizationUrl scopes", nil),
		"password":          proto("", "refreshUrl tokenUrl scopes", nil),
	})
	scheme := proto("apiKeySecurityScheme httpAuthSecurityScheme oauth2SecurityScheme openIdConnectSecurityScheme mtlsSecurityScheme", "", nested{
		"apiKeySecurityScheme":        proto("location name", "description", nil),
		"httpAuthSecurityScheme":      proto("scheme", "description bearerFormat", nil),
		"oauth2SecurityScheme":        proto("flows", "description oauth2MetadataUrl", nested{"flows": flows}),
		"openIdConnectSecurityScheme": proto("openIdConnectUrl", "description", nil),
		"mtlsSecurityScheme":          proto("", "description", nil),
	})
	return proto("name description version supportedInterfaces provider documentationUrl iconUrl capabilities defaultInputModes defaultOutputModes skills",
		"securitySchemes securityRequirements", nested{
			"supportedInterfaces": proto("url protocolBinding protocolVersion", "tenant", nil),
			"provider":            proto("url organization", "", nil),
			"capabilities": proto("streaming pushNotifications extendedAgentCard", "extensions", nested{
				"extensions": proto("params", "uri description required", nil),
			}),
			"skills":               proto("id name description tags", "examples inputModes outputModes securityRequirements", nested{"securityRequirements": requirement}),
			"securitySchemes":      {values: scheme},
			"securityRequirements": requirement,
		})
}()

// child returns what m says of one child of node, and whether it knows that child.
func (m *message) child(node, child *jsondoc.Node) (protoField, bool) {
	switch {
	case m == nil || node.Kind == jsondoc.Array:
		return protoField{message: m}, true
	case m.values != nil:
		return protoField{message: m.values}, true
	}
	field, known := m.fields[child.Name]
	return field, known
}

// specForm leaves out the plain fields that hold their default (A2A 8.4.1).
func specForm(node *jsondoc.Node, m *message) *jsondoc.Node {
	if m == nil {
		return node
	}
	var kept []*jsondoc.Node
	for _, child := range node.Children {
		field, _ := m.child(node, child)
		if isDefault := child.Empty() || child.Is(jsondoc.Bool) && !child.True(); !field.plain || !isDefault {
			kept = append(kept, specForm(child, field.message))
		}
	}
	return node.With(kept)
}

// prunedForm goes on from the spec form as the JavaScript and Python SDKs do: it drops unknown
// fields and then everything empty. It adds to lost the outermost values that go with them.
func prunedForm(node *jsondoc.Node, m *message, path *place, lost *[]*place) *jsondoc.Node {
	var kept []*jsondoc.Node
	before := len(*lost)
	for i, child := range node.Children {
		below, beforeChild := path.child(node, i), len(*lost)
		if field, known := m.child(node, child); known {
			if rest := prunedForm(child, field.message, below, lost); !rest.Empty() {
				kept = append(kept, rest)
				continue
			}
		}
		if *lost = (*lost)[:beforeChild]; !child.Empty() {
			*lost = append(*lost, below)
		}
	}
	if node.Kind == jsondoc.Array && len(kept) < len(node.Children) {
		*lost = append((*lost)[:before], path)
	}
	return node.With(kept)
}

// canonical writes node as RFC 8785 does.
func canonical(node *jsondoc.Node) ([]byte, error) {
	value := node.JSON()
	err := value.Canonicalize()
	return value, err
}

// asciiOnly escapes canonical JSON as Python's json.dumps does by default.
func asciiOnly(payload []byte) []byte {
	const hex = "0123456789abcdef"
	out := make([]byte, 0, len(payload))
	for _, r := range string(payload) {
		if r < 0x7f {
			out = append(out, byte(r))
			continue
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			out = append(out, '\\', 'u', hex[unit>>12], hex[unit>>8&15], hex[unit>>4&15], hex[unit&15])
		}
	}
	return out
}
