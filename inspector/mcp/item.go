package mcp

import (
	"bytes"
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/yosida95/uritemplate/v3"

	"github.com/kelpie-tui/kelpie/internal/jsondoc"
	"github.com/kelpie-tui/kelpie/internal/needle"
	"github.com/kelpie-tui/kelpie/internal/safetext"
	"github.com/kelpie-tui/kelpie/internal/schema"
	"github.com/kelpie-tui/kelpie/internal/words"
)

// Item is one tool, resource, template or prompt, read leniently so that an odd one hides no other.
type Item struct {
	Kind                     Kind
	Name, Title, Description string
	URI, MediaType           string
	Hints

	// InputSchema is a tool's own, or one made from a prompt's arguments or a template's variables, so that all share a form.
	InputSchema, OutputSchema jsontext.Value
	Input                     *schema.Schema
	Flags                     []string       // what is odd about it
	Hidden                    bool           // it has characters that a reader would not see
	Raw                       jsontext.Value // the server's own object

	barred bool
}

// NoObject is the commonest of the Flags.
const NoObject = `its inputSchema does not say "type": "object", so strict clients may refuse the whole list`

// Hints are a tool's annotations, with the specification's defaults. They are the server's claims.
type Hints struct{ ReadOnly, Destructive, Idempotent, OpenWorld bool }

// ID is what a request names the item by.
func (i *Item) ID() string { return cmp.Or(i.URI, i.Name) }

// Effect says in a word what the server claims that a call does.
func (i *Item) Effect() string {
	switch {
	case i.ReadOnly:
		return "read-only"
	case i.Destructive:
		return "may destroy"
	}
	return "writes"
}

// Mentions reports whether a text is in what names or describes the item.
func (i *Item) Mentions(n *needle.Needle) bool {
	return n.In(i.Name) || n.In(i.URI) || n.In(i.Title) || n.In(i.Description)
}

// Filter returns the items that mention every word of a text, with those first that have them in their name.
func Filter(items []*Item, text string) []*Item {
	return needle.Best(needle.Filter(items, text, (*Item).Mentions), text, (*Item).ID)
}

func (i *Item) sendsHeaders() bool { return bytes.Contains(i.InputSchema, []byte(`"x-mcp-header"`)) }

// Resource returns the item for a URI, or for a template of one, that need not be listed.
func Resource(uri string) *Item {
	kind, field := Resources, "uri"
	if strings.Contains(uri, "{") {
		kind, field = Templates, "uriTemplate"
	}
	return readItem(kind, (&jsondoc.Node{Kind: jsondoc.Object, Children: []*jsondoc.Node{jsondoc.Member("name", uri), jsondoc.Member(field, uri)}}).JSON())
}

// Tool returns the item for a name that need not be listed.
func Tool(name string) *Item {
	return readItem(Tools, (&jsondoc.Node{Kind: jsondoc.Object, Children: []*jsondoc.Node{jsondoc.Member("name", name)}}).JSON())
}

func readItem(kind Kind, raw jsontext.Value) *Item {
	item := &Item{Kind: kind, Raw: raw, Hints: Hints{ReadOnly: kind != Tools}}
	node, err := jsondoc.Parse(raw)
	if err != nil {
		var named struct {
			Name string `json:"name"`
		}
		_ = json.Unmarshal(raw, &named, jsondoc.Lenient) // it may have none
		node, item.Flags = &jsondoc.Node{Kind: jsondoc.Object, Children: []*jsondoc.Node{jsondoc.Member("name", named.Name)}}, []string{"its definition is " + err.Error()}
	}
	item.Name, item.Description = node.Get("name").Str(), node.Get("description").Str()
	item.Title, item.MediaType = cmp.Or(node.Get("title").Str(), node.Get("annotations").Get("title").Str()), node.Get("mimeType").Str()
	input := node.Get("inputSchema")
	switch kind {
	case Tools:
		item.readHints(node.Get("annotations"))
		if output := node.Get("outputSchema"); !output.Is(jsondoc.Null) {
			item.OutputSchema = output.JSON()
		}
	case Resources:
		item.URI, input = node.Get("uri").Str(), schemaOf(nil)
	case Templates:
		item.URI = node.Get("uriTemplate").Str()
		input = schemaOf(item.variables())
	case Prompts:
		input = schemaOf(node.Get("arguments").Items())
	}
	if item.Input, item.InputSchema = schema.Read(input), input.JSON(); !item.Input.SaysObject() {
		item.Flags = append(item.Flags, NoObject)
	}
	if item.ID() == "" {
		item.Flags = append(item.Flags, "it has no name")
	}
	if path, found := hiddenIn(node); found {
		item.Hidden, item.Flags = true, append([]string{words.Clip(cmp.Or(strings.TrimPrefix(path, "."), "it"), 100) + " has invisible or control characters, which a model reads and a person does not"}, item.Flags...)
	}
	return item
}

func (i *Item) readHints(annotations *jsondoc.Node) {
	hint := func(name string, fallback bool) bool {
		switch value := annotations.Get(name); {
		case value.Is(jsondoc.Bool):
			return value.True()
		case !value.Is(jsondoc.Null):
			i.Flags = append(i.Flags, fmt.Sprintf("its %s is %s, not true or false, and counts as absent", name, value.Kind))
		}
		return fallback
	}
	i.Hints = Hints{hint("readOnlyHint", false), hint("destructiveHint", true), hint("idempotentHint", false), hint("openWorldHint", true)}
}

// variables returns a template's variables in the shape of a prompt's arguments.
func (i *Item) variables() (arguments []*jsondoc.Node) {
	template, err := uritemplate.New(i.URI)
	if err != nil {
		i.Flags = append(i.Flags, "its uriTemplate is not valid")
		return nil
	}
	for _, name := range template.Varnames() {
		arguments = append(arguments, &jsondoc.Node{Kind: jsondoc.Object, Children: []*jsondoc.Node{jsondoc.Member("name", name)}})
	}
	return arguments
}

// schemaOf returns the schema of arguments that are all text.
func schemaOf(arguments []*jsondoc.Node) *jsondoc.Node {
	properties, required := &jsondoc.Node{Kind: jsondoc.Object, Name: "properties"}, &jsondoc.Node{Kind: jsondoc.Array, Name: "required"}
	for _, argument := range arguments {
		name := argument.Get("name").Str()
		properties.Children = append(properties.Children, &jsondoc.Node{Kind: jsondoc.Object, Name: name, Children: []*jsondoc.Node{
			jsondoc.Member("type", "string"), jsondoc.Member("description", argument.Get("description").Str()),
		}})
		if argument.Get("required").True() {
			required.Children = append(required.Children, jsondoc.Member("", name))
		}
	}
	closed := &jsondoc.Node{Kind: jsondoc.Bool, Name: "additionalProperties", Text: "false"}
	return &jsondoc.Node{Kind: jsondoc.Object, Children: []*jsondoc.Node{jsondoc.Member("type", "object"), properties, required, closed}}
}

// hiddenIn returns the path of the first key or text with characters that do not show.
func hiddenIn(node *jsondoc.Node) (path string, found bool) {
	for i, child := range node.Children {
		if below, found := hiddenIn(child); found {
			if node.Kind == jsondoc.Object {
				return "." + child.Name + below, true
			}
			return "[" + strconv.Itoa(i) + "]" + below, true
		}
	}
	return "", safetext.Hides(node.Name) || safetext.Hides(node.Text)
}

// texts returns the members of a JSON object as text.
func texts(arguments jsontext.Value) map[string]string {
	object, _ := jsondoc.Parse(arguments) // none has no members
	values := map[string]string{}
	for _, member := range object.Members() {
		values[member.Name] = member.Display()
	}
	return values
}

// address returns the URI of a resource, or of a template with these arguments.
func (i *Item) address(arguments jsontext.Value) (string, error) {
	if i.Kind != Templates {
		return i.URI, nil
	}
	template, err := uritemplate.New(i.URI)
	if err != nil {
		return "", fmt.Errorf("its uriTemplate is not valid: %w", err)
	}
	values := uritemplate.Values{}
	for name, value := range texts(arguments) {
		values.Set(name, uritemplate.String(value))
	}
	return template.Expand(values)
}
