package schema

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/kelpie-tui/kelpie/internal/jsondoc"
	"github.com/kelpie-tui/kelpie/internal/words"
)

// Kind is how a field is filled in.
type Kind uint8

// The kinds of field.
const (
	Typed  Kind = iota // text, a number or JSON
	Choice             // one of the schema's Choices
	Union              // one of its Variants, which is the field's only child
	Object
	List
)

// role is what a field is to its parent.
type role uint8

const (
	asRoot role = iota
	asProperty
	asEntry // a member that the schema does not name
	asItem
	asVariant
)

type state uint8

const (
	untouched state = iota // sent only if something in it is filled, or if it is implied
	unset
	null
	given
)

// Field is a partly filled value.
type Field struct {
	Name     string
	Required bool
	Parent   *Field

	role   role
	index  int // an item's place in its list
	rank   int // from 1, a member's place in the value that it came from
	schema *Schema
	content
}

// content is all that Set replaces.
type content struct {
	state    state
	held     *node // a value that has not been taken apart yet
	text     string
	loose    bool // text is JSON, as the value has no place in the field that the schema asks for
	picked   int  // from 1, the choice or the variant
	children []*Field
	built    bool
	open     bool
	variants map[int]*Field // those that have been picked, so that looking at another loses nothing
}

// NewValue returns the root field of a value that has nothing filled in.
func NewValue(s *Schema) *Field {
	f := &Field{Name: "value", schema: s}
	f.Set(nil)
	return f
}

// Schema returns the field's schema. Until it is first asked for, a field costs next to nothing.
func (f *Field) Schema() *Schema {
	if f.schema == nil {
		if f.role == asItem {
			f.schema = f.Parent.schema.item(f.index)
		} else {
			f.schema = f.Parent.schema.member(f.Name)
		}
		f.place()
	}
	return f.schema
}

// Kind returns how the field is filled in now.
func (f *Field) Kind() Kind {
	switch s := f.Schema(); {
	case f.loose:
		return Typed
	case s.Variants != nil:
		return Union
	case s.Choices != nil:
		return Choice
	case s.Type == "object":
		return Object
	case s.Type == "array":
		return List
	}
	return Typed
}

// Text returns what is typed in the field.
func (f *Field) Text() string {
	f.Schema()
	return f.text
}

// IsJSON reports whether the field's Text is read as JSON.
func (f *Field) IsJSON() bool { return f.Kind() == Typed && (f.loose || f.schema.Type == "") }

// IsNull reports whether the field is set to null.
func (f *Field) IsNull() bool {
	f.Schema()
	return f.state == null
}

// Picked returns the index of the choice or the variant, or -1.
func (f *Field) Picked() int {
	if f.Kind() == Choice && f.schema.constant() != nil && f.wanted() && f.state != null {
		return 0
	}
	return f.picked - 1
}

// Note returns what the schema says of the picked choice or variant.
func (f *Field) Note() string {
	switch i := f.Picked(); {
	case i < 0:
		return ""
	case f.Kind() == Union:
		v := f.schema.Variants[i]
		return v.doc.first(v.parts[v.own:], "description").Str()
	default:
		return f.schema.notes[f.schema.Choices[i]]
	}
}

// Path names the field from the root, as in crates[0].label.
func (f *Field) Path() string {
	var steps []string
	for at := f; at.Parent != nil; at = at.Parent {
		switch at.role {
		case asItem:
			steps = append(steps, at.Name)
		case asProperty, asEntry:
			steps = append(steps, "."+words.Clip(at.Name, 60))
		}
	}
	if slices.Reverse(steps); steps == nil {
		return "the value"
	}
	return strings.TrimPrefix(strings.Join(steps, ""), ".")
}

// implied reports whether the field is sent untouched, if it has an empty or a constant value to send.
// A variant's tag is, even where the schema does not require it.
func (f *Field) implied() bool {
	return f.Required || f.role != asProperty || f.Parent.role == asVariant && f.Schema().constant() != nil
}

func (f *Field) filled() bool {
	return f.state == given || f.state == null || f.state == untouched && slices.ContainsFunc(f.children, func(c *Field) bool { return c.Removable() || c.filled() })
}

func (f *Field) wanted() bool { return f.filled() || f.state == untouched && f.implied() }

// Sent reports whether the field has a place in the value now.
func (f *Field) Sent() bool {
	for at := f; at != nil; at = at.Parent {
		if !at.wanted() {
			return false
		}
	}
	switch kind := f.Kind(); {
	case f.state == null:
		return true
	case kind == Typed:
		return f.text != "" || f.schema.Type == "string"
	case kind == Choice:
		return f.Picked() >= 0
	case kind == Union:
		return f.picked > 0 && f.children[0].Sent()
	}
	return true
}

// Value returns the field as JSON. If some text cannot be its field's type, the error says so,
// and the JSON has that text as it is, so that nothing is lost.
func (f *Field) Value() (jsontext.Value, error) {
	var fault error
	value := f.value(&fault)
	if value == nil {
		if value = (&node{Kind: jsondoc.Object}); !f.IsJSON() {
			fault = fmt.Errorf("%s must be %s", f.Path(), f.schema.Hint())
		}
	}
	return value.JSON(), fault
}

// value returns nil for a field that is left out. It notes the first fault.
func (f *Field) value(fault *error) *node {
	switch {
	case !f.wanted():
		return nil
	case f.held != nil:
		return f.held
	case f.state == null:
		return new(node)
	}
	switch f.Kind() {
	case Typed:
		value, err := f.typed()
		if *fault == nil {
			*fault = err
		}
		return value
	case Choice:
		if i := f.Picked(); i >= 0 {
			return f.schema.Choices[i]
		}
		return nil
	case Union:
		if f.picked == 0 {
			return nil
		}
		return f.children[0].value(fault)
	}
	type member struct {
		value *node
		rank  uint
	}
	var members []member
	for _, child := range f.children {
		if value := child.value(fault); value != nil {
			members = append(members, member{withName(value, child.Name), uint(child.rank - 1)}) // no rank wraps round to the last
		}
	}
	slices.SortStableFunc(members, func(a, b member) int { return cmp.Compare(a.rank, b.rank) })
	out := &node{Kind: kinds[f.schema.Type]}
	for _, m := range members {
		out.Children = append(out.Children, m.value)
	}
	return out
}

func (f *Field) typed() (*node, error) {
	if f.text == "" && f.schema.Type != "string" {
		return nil, nil
	}
	value, invalid := jsondoc.Parse([]byte(f.text))
	if invalid != nil {
		value = &node{Kind: jsondoc.String, Text: f.text}
	}
	if !f.IsJSON() {
		read, err := f.schema.read(f.Path(), f.text)
		return cmp.Or(read, value), err
	}
	if invalid != nil && strings.IndexAny(strings.TrimSpace(f.text), `[{"`) == 0 { // half-typed JSON must not go out as text
		return value, fmt.Errorf("%s is %w", f.Path(), invalid)
	}
	return value, nil
}

// Fault says why the field's text cannot be its type.
func (f *Field) Fault() error {
	if f.Kind() != Typed {
		return nil
	}
	_, err := f.typed()
	return err
}

// Warning says how the field's text does not fit its schema, if that can be found within a frame.
func (f *Field) Warning() string {
	if f.Kind() != Typed || f.text == "" {
		return ""
	}
	value, _ := f.typed()
	return f.schema.misfit(value)
}
