// Package schema turns a JSON Schema into fields that a person can fill in, and their text back into JSON.
package schema

import (
	"fmt"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/kelpie-tui/kelpie/internal/jsondoc"
	"github.com/kelpie-tui/kelpie/internal/words"
)

// maxHops ends a chain of references that goes round in a loop.
const maxHops = 32

// Form is the top-level fields of an object, in the schema's own order.
type Form struct {
	Fields []Field
	Free   bool // the schema takes arguments that it does not list as fields, as a union at the root does
}

// Field is one property.
type Field struct {
	Name, Description string
	Type              string // a JSON Schema type, or "" when it may be one of several
	Required          bool
	Nullable          bool
	Default           string
	Choices           []*jsondoc.Node
}

// Read returns the form for a schema. References are followed only inside the schema.
func Read(root *jsondoc.Node) Form {
	top, _ := resolve(root, root)
	required := map[string]bool{}
	for _, name := range top.Get("required").Items() {
		required[name.Str()] = true
	}
	var form Form
	for _, property := range top.Get("properties").Members() {
		if property.Is(jsondoc.Bool) && !property.True() {
			continue // the schema false: no value fits
		}
		target, nullable := resolve(root, property)
		field := Field{Name: property.Name, Required: required[property.Name], Nullable: nullable, Choices: target.Get("enum").Items()}
		for _, node := range []*jsondoc.Node{target, property} {
			if text := node.Get("description").Str(); text != "" {
				field.Description = text
			}
			if value := node.Get("default"); !value.Is(jsondoc.Null) {
				field.Default = value.Display()
			}
		}
		field.readType(target)
		form.Fields = append(form.Fields, field)
	}
	extra := top.Get("additionalProperties")
	form.Free = len(form.Fields) == 0 && (extra.True() || extra.Is(jsondoc.Object) || top.Get("anyOf") != nil || top.Get("oneOf") != nil || top.Get("allOf") != nil)
	return form
}

func (f *Field) readType(target *jsondoc.Node) {
	f.Type = target.Get("type").Str()
	types := slices.DeleteFunc(slices.Clone(target.Get("type").Items()), func(n *jsondoc.Node) bool { return n.Str() == "null" })
	if f.Nullable = f.Nullable || len(types) < len(target.Get("type").Items()); len(types) == 1 {
		f.Type = types[0].Str()
	}
}

// resolve looks through references and through wrappers of a single schema, such as anyOf [T, null].
func resolve(root, node *jsondoc.Node) (target *jsondoc.Node, nullable bool) {
	for range maxHops {
		if pointer, local := strings.CutPrefix(node.Get("$ref").Str(), "#"); local {
			node = root
			for token := range jsontext.Pointer(pointer).Tokens() {
				node = node.Get(token)
			}
			continue
		}
		options := slices.Concat(node.Get("anyOf").Items(), node.Get("oneOf").Items(), node.Get("allOf").Items())
		count := len(options)
		if options = slices.DeleteFunc(options, func(n *jsondoc.Node) bool { return n.Get("type").Str() == "null" }); len(options) != 1 || node.Get("properties") != nil {
			return node, nullable
		}
		node, nullable = options[0], nullable || count > 1
	}
	return nil, nullable
}

// Hint says what to type in the field.
func (f Field) Hint() string {
	if len(f.Choices) == 0 {
		return map[string]string{
			"string": "text", "integer": "a whole number", "number": "a number", "boolean": "true or false", "array": "a JSON list", "object": "a JSON object", "": "JSON or text",
		}[f.Type]
	}
	var choices []string
	for _, choice := range f.Choices {
		choices = append(choices, choice.Display())
	}
	return "one of " + words.Clip(strings.Join(choices, ", "), 120)
}

// Value reads text as the field's type asks. Digits stay as they were typed.
func (f Field) Value(text string) (*jsondoc.Node, error) {
	for _, choice := range f.Choices {
		if choice.Display() == text {
			return new(*choice), nil
		}
	}
	value, err := jsondoc.Parse([]byte(text))
	kinds := map[string]jsondoc.Kind{"integer": jsondoc.Number, "number": jsondoc.Number, "boolean": jsondoc.Bool, "array": jsondoc.Array, "object": jsondoc.Object}
	switch want, typed := kinds[f.Type]; {
	case f.Type == "string", !typed && err != nil:
		return &jsondoc.Node{Kind: jsondoc.String, Text: text}, nil
	case !typed, err == nil && f.Nullable && value.Kind == jsondoc.Null:
		return value, nil
	case err != nil || value.Kind != want || f.Type == "integer" && !whole(value.Text):
		return nil, fmt.Errorf("%s must be %s, not %q", f.Name, f.Hint(), words.Clip(text, 60))
	}
	return value, nil
}

func whole(number string) bool {
	digits, fraction, _ := strings.Cut(number, ".")
	return !strings.ContainsAny(digits, "eE") && strings.Trim(fraction, "0") == ""
}

// Pair is the text that a person gave for one field.
type Pair struct{ Name, Text string }

// Object returns the JSON object that has base's members, which may be nil, and then the pairs.
func (form Form) Object(base []byte, pairs []Pair) ([]byte, error) {
	object := &jsondoc.Node{Kind: jsondoc.Object}
	if base != nil {
		var err error
		if object, err = jsondoc.Parse(base); err != nil {
			return nil, fmt.Errorf("the arguments are %w", err)
		} else if object.Kind != jsondoc.Object {
			return nil, fmt.Errorf("the arguments are %s; they must be a JSON object", object.Kind)
		}
	}
	for _, pair := range pairs {
		field := Field{Name: pair.Name}
		if i := slices.IndexFunc(form.Fields, func(f Field) bool { return f.Name == pair.Name }); i >= 0 {
			field = form.Fields[i]
		} else if len(form.Fields) > 0 {
			return nil, fmt.Errorf("there is no argument named %s; the tool takes %s", pair.Name, form.Synopsis())
		}
		value, err := field.Value(pair.Text)
		if err != nil {
			return nil, err
		}
		value.Name = pair.Name
		object.Children = append(slices.DeleteFunc(object.Children, func(n *jsondoc.Node) bool { return n.Name == pair.Name }), value)
	}
	return object.JSON(), nil
}

// Synopsis lists the fields, the optional ones in brackets.
func (form Form) Synopsis() string {
	if form.Free {
		return "{…}"
	}
	names := make([]string, len(form.Fields))
	for i, field := range form.Fields {
		if names[i] = field.Name; !field.Required {
			names[i] = "[" + field.Name + "]"
		}
	}
	return strings.Join(names, " ")
}
