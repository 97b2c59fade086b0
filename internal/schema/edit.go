package schema

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/kelpie-tui/kelpie/internal/jsondoc"
	"github.com/kelpie-tui/kelpie/internal/safetext"
	"github.com/kelpie-tui/kelpie/internal/words"
)

// What opens unasked is limited, as a schema may have no end.
const unaskedFields, unaskedDepth = 200, 5

// Set replaces what the field holds. Any value will do, whether it fits or not; nil makes the field untouched.
func (f *Field) Set(value *jsondoc.Node) {
	f.Schema()
	f.hold(value)
	f.place()
	if f.wake(); f.state != null {
		f.Open()
	}
}

func (f *Field) hold(value *node) {
	if f.content = (content{held: value}); value != nil {
		f.state = given
	}
}

// place moves the held value to where the field's kind keeps it. An object or a list keeps holding it until it is opened.
func (f *Field) place() {
	value, s := f.held, f.schema
	if value == nil {
		if s.Variants != nil && f.state == untouched && f.implied() {
			f.useVariant(0)
		}
		return
	}
	f.held = nil
	switch kind := f.Kind(); {
	case value.Kind == jsondoc.Null:
		f.state = null
		return
	case kind == Union:
		if i := s.variantFor(value); i >= 0 {
			variant := f.useVariant(i)
			variant.hold(value)
			variant.place()
			return
		}
	case s.Type == "" && kind == Typed, !s.holds(value):
	case kind == Choice:
		f.picked = s.choice(value) + 1
		return
	case kind != Typed:
		f.held = value
		return
	case !strings.ContainsFunc(value.Text, untypable):
		f.text = value.Text
		return
	}
	f.loose, f.text = true, Editable(string(value.JSON()))
}

// untypable reports whether a text field would drop or change a character.
func untypable(r rune) bool {
	return unicode.In(r, unicode.Cc, unicode.Zl, unicode.Zp) && r != '\n' && r != '\t' || r == unicode.ReplacementChar
}

// Editable returns JSON with the same value, and with escapes for what a text field would drop or hide.
func Editable(json string) string {
	return strings.ReplaceAll(safetext.JSON(json), string(unicode.ReplacementChar), `\ufffd`)
}

// wake makes room for a field that was edited inside one that was unset or null.
func (f *Field) wake() {
	for at := f.Parent; at != nil; at = at.Parent {
		if at.state != given {
			at.state = untouched
		}
	}
}

// SetText replaces what is typed. Clearing a field makes it untouched.
func (f *Field) SetText(text string) {
	if text == "" {
		f.Set(nil)
		return
	}
	f.Schema()
	f.state, f.text = given, text
	f.wake()
}

// Unset leaves the field out, even if it is required.
func (f *Field) Unset() {
	if f.IsVariant() {
		f.Parent.Unset()
	} else if f.Set(nil); f.role != asRoot {
		f.state = unset
		if f.Kind() == Union { // Set may have picked the first variant
			f.content = content{state: unset}
		}
	}
}

// Empty returns "", [] or {}, whichever the field can hold, or nil.
func (f *Field) Empty() *jsondoc.Node {
	if s := f.Schema(); s.Choices == nil && slices.Contains([]string{"string", "array", "object"}, s.Type) {
		return &node{Kind: kinds[s.Type]}
	}
	return nil
}

// Options returns how many choices or variants there are.
func (f *Field) Options() int { return len(f.Schema().Choices) + len(f.schema.Variants) }

// Option names a choice or a variant.
func (f *Field) Option(i int) string {
	if f.Schema().Variants != nil {
		return f.schema.Variants[i].Label()
	}
	if choice := f.schema.Choices[i]; choice.Text != "" {
		return choice.Text
	}
	return brief(f.schema.Choices[i])
}

// Pick takes a choice or a variant.
func (f *Field) Pick(i int) {
	kind, before := f.Kind(), f.children
	f.state, f.picked = given, i+1
	if f.wake(); kind != Union {
		return
	}
	variant := f.useVariant(i)
	if variant.Open(); len(before) == 0 || before[0] == variant {
		return
	}
	// The fields that the variants share keep what was typed.
	for _, old := range before[0].children {
		if old.role != asProperty || !old.filled() {
			continue
		}
		if j := slices.IndexFunc(variant.children, func(c *Field) bool { return c.Name == old.Name }); j >= 0 && variant.children[j].Schema() == old.Schema() {
			variant.children[j].Set(old.value(new(error)))
		}
	}
}

func (f *Field) useVariant(i int) *Field {
	if f.variants == nil {
		f.variants = map[int]*Field{}
	}
	if f.variants[i] == nil {
		f.variants[i] = &Field{Parent: f, role: asVariant, schema: f.schema.Variants[i]}
	}
	f.picked, f.children = i+1, []*Field{f.variants[i]}
	return f.variants[i]
}

// Variant returns the field of a union's picked variant, or nil.
func (f *Field) Variant() *Field {
	if f.schema == nil || f.schema.Variants == nil || f.picked == 0 {
		return nil
	}
	return f.children[0]
}

// IsVariant reports whether the field is a variant of its parent.
func (f *Field) IsVariant() bool { return f.role == asVariant }

// IsOpen reports whether an object or a list shows its children.
func (f *Field) IsOpen() bool { return f.open }

// Children returns the members or the items of a field that is open.
func (f *Field) Children() []*Field {
	if !f.open {
		return nil
	}
	return f.children
}

// Len returns how many items a list has, or about how many fields an object has.
func (f *Field) Len() int {
	switch s := f.Schema(); {
	case f.built:
		return len(f.children)
	case f.held != nil:
		return max(len(f.held.Children), s.size())
	default:
		return s.size()
	}
}

// Close hides the children, which keep their values.
func (f *Field) Close() { f.open = false }

// Open shows the children, and theirs while they are few and do not repeat a level above.
func (f *Field) Open() {
	budget := unaskedFields
	f.unfold(&budget, 0)
}

func (f *Field) unfold(budget *int, depth int) {
	kind := f.Kind()
	if variant := f.Variant(); variant != nil {
		variant.unfold(budget, depth)
	}
	if kind != Object && kind != List {
		return
	}
	if depth > 0 {
		if depth > unaskedDepth || f.Len() > *budget || f.state == null || f.held == nil && f.repeats() {
			return
		}
		*budget -= f.Len()
	}
	f.build()
	f.open = true
	for _, child := range f.children[:min(len(f.children), unaskedFields)] {
		child.unfold(budget, depth+1)
	}
}

func (f *Field) repeats() bool {
	properties := func(s *Schema) *node { return s.doc.first(s.parts[s.own:], "properties") }
	own := properties(f.schema)
	for at := f.Parent; at != nil && own != nil; at = at.Parent {
		if at.built && properties(at.schema) == own {
			return true
		}
	}
	return false
}

// build makes the children, and shares the held value out among them.
func (f *Field) build() {
	if f.built {
		return
	}
	held, named := f.held, f.schema.named()
	f.built, f.held = true, nil
	fields, byName := make([]Field, len(named)), map[string]*Field{}
	for i, p := range named {
		fields[i] = Field{Name: p.name, Required: p.required, Parent: f, role: asProperty}
		if f.children = append(f.children, &fields[i]); held != nil {
			fields[i].state, byName[p.name] = unset, &fields[i]
		}
	}
	for _, item := range held.Items() {
		f.append("").hold(item)
	}
	for i, member := range held.Members() {
		child := byName[member.Name]
		if delete(byName, member.Name); child == nil { // a repeated name gets a field of its own
			child = f.append(member.Name)
		}
		child.hold(member)
		child.rank = i + 1
	}
}

func (f *Field) append(name string) *Field {
	child := &Field{Name: name, Parent: f, role: asEntry}
	if f.schema.Type == "array" {
		child.role = asItem
		child.number(len(f.children))
	}
	f.children = append(f.children, child)
	return child
}

func (f *Field) number(i int) { f.index, f.Name = i, "["+strconv.Itoa(i)+"]" }

// Grows reports whether the field is a list or a map, which Add can add to.
func (f *Field) Grows() bool { return f.Kind() == List || f.Kind() == Object && f.schema.isMap() }

// Add appends an item to a list, or an entry with that name to a map.
func (f *Field) Add(name string) (*Field, error) {
	f.build()
	if f.Kind() == Object && slices.ContainsFunc(f.children, func(c *Field) bool { return c.Name == name }) {
		return nil, fmt.Errorf("%s already has %q", f.Path(), words.Clip(name, 60))
	}
	child := f.append(name)
	f.open = true
	child.Set(nil)
	return child, nil
}

// Removable reports whether the field is an item or an entry.
func (f *Field) Removable() bool { return f.role == asItem || f.role == asEntry }

// Remove takes an item or an entry out of its parent.
func (f *Field) Remove() {
	parent := f.Parent
	parent.children = slices.DeleteFunc(parent.children, func(c *Field) bool { return c == f })
	if f.role == asItem {
		for i, item := range parent.children {
			item.number(i)
		}
	}
}
