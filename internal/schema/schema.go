// Package schema reads a JSON Schema as fields that a person can fill in, and checks values against it.
// It reads only the parts that are asked for, and keeps them, so its types are for one goroutine at a time.
package schema

import (
	"cmp"
	"slices"
	"strings"

	"github.com/kelpie-tui/kelpie/internal/jsondoc"
)

const (
	// A few lines of references can stand for billions of alternatives. All of a document shares resolveBudget steps.
	// When they are spent, each schema still gets leastBudget, which is plenty for an ordinary one.
	resolveBudget, leastBudget = 40_000, 24
	maxParts                   = 128
)

// Schema is what one value may be, with its references followed and its allOf merged.
type Schema struct {
	Type        string // a JSON Schema type; "" for a union, or for any JSON
	Nullable    bool
	Description string
	Format      string
	Default     *jsondoc.Node
	Choices     []*jsondoc.Node // of an enum, a const or a boolean
	Variants    []*Schema       // of a union; none is a union itself, or null
	Unread      string          // why a part of it could not be read

	doc *document
	conjunction
	notes      map[*node]string // the titles of choices
	label      string
	properties []property
}

// conjunction is the schemas that all apply to one value, the outermost first.
type conjunction struct {
	parts  []*node
	own    int       // the parts from here on set a variant apart from its siblings
	unions [][]*node // those of which no option has been taken yet
	name   string    // of the definition that it refers to
	unread string
}

// Read returns the schema of a whole document. Without a document, any value fits.
func Read(root *jsondoc.Node) *Schema {
	if root == nil {
		root = new(node)
	}
	return newDocument(root).resolve(root)
}

func (d *document) resolve(sources ...*node) *Schema {
	if len(sources) == 1 && d.schemas[sources[0]] != nil {
		return d.schemas[sources[0]]
	}
	d.budget = max(d.budget, leastBudget)
	var c conjunction
	for _, source := range sources {
		d.gather(&c, source)
	}
	s := d.unite(c, d.alternatives(c))
	if d.budget < 0 {
		s = &Schema{doc: d, Unread: "the schema is too involved for a form"}
	}
	if len(sources) == 1 {
		d.schemas[sources[0]] = s
	}
	return s
}

// gather adds a schema and all that it includes.
func (d *document) gather(c *conjunction, schema *node) {
	if len(c.parts) == maxParts {
		d.budget = -1
	}
	if d.budget--; d.budget < 0 || slices.Contains(c.parts, schema) {
		return
	}
	c.parts = append(c.parts, schema)
	if ref := d.get(schema, "$ref"); ref != nil {
		if target, err := d.follow(ref); err != nil {
			c.unread = err.Error()
		} else {
			c.name = cmp.Or(c.name, target.Name)
			d.gather(c, target)
		}
	}
	for _, part := range d.get(schema, "allOf").Items() {
		if d.gather(c, part); d.budget < 0 {
			return
		}
	}
	for _, keyword := range []string{"oneOf", "anyOf"} {
		if options := d.get(schema, keyword).Items(); len(options) > 0 {
			c.unions = append(c.unions, options)
		}
	}
}

// alternatives returns a schema of one type for each way to take an option from every union.
func (d *document) alternatives(c conjunction) (all []*Schema) {
	if len(c.unions) == 0 {
		return d.byType(c)
	}
	for _, option := range c.unions[0] {
		if d.budget < 0 {
			return nil
		}
		next := conjunction{parts: slices.Clip(c.parts), own: len(c.parts), unions: slices.Clip(c.unions[1:]), unread: c.unread}
		d.gather(&next, option)
		all = append(all, d.alternatives(next)...)
	}
	return all
}

var booleans = []*node{{Kind: jsondoc.Bool, Text: "true"}, {Kind: jsondoc.Bool, Text: "false"}}

func (d *document) byType(c conjunction) (all []*Schema) {
	if d.budget -= len(c.parts); d.budget < 0 || slices.ContainsFunc(c.parts, d.forbids) {
		return nil
	}
	choices := d.choices(c.parts)
	for _, name := range d.types(c.parts) {
		if name != "null" && choices != nil && slices.ContainsFunc(all, func(s *Schema) bool { return s.Type != "null" }) {
			continue // the choices are of all the types
		}
		s := d.describe(c)
		if s.Type, s.Choices = name, choices; len(choices) == 1 && choices[0].Is(jsondoc.Null) {
			s.Type = "null"
		} else if name == "boolean" && choices == nil {
			s.Choices = booleans
		}
		all = append(all, s)
	}
	return all
}

func (d *document) describe(c conjunction) *Schema {
	s := &Schema{doc: d, conjunction: c, Unread: c.unread, Format: d.first(c.parts, "format").Str(), Description: d.first(c.parts, "description").Str()}
	// Generators write a default of null for every optional field, which says nothing.
	if value := d.first(c.parts, "default"); !value.Is(jsondoc.Null) {
		s.Default = value
	}
	return s
}

// choices returns the shortest list of allowed values.
func (d *document) choices(parts []*node) (choices []*node) {
	for _, part := range parts {
		if only := d.get(part, "const"); only != nil {
			return []*node{only}
		}
		if enum := d.get(part, "enum").Items(); len(enum) > 0 && (choices == nil || len(enum) < len(choices)) {
			choices = enum
		}
	}
	return choices
}

// types returns the types that every part allows. Where none names any, the keywords may give it away.
func (d *document) types(parts []*node) []string {
	var common []string
	for _, part := range parts {
		var named []string
		keyword := d.get(part, "type")
		list := keyword.Items()
		if keyword.Is(jsondoc.String) {
			list = []*node{keyword}
		}
		for _, n := range list[:min(len(list), len(kinds))] {
			name := n.Str()
			if name == "number" && slices.Contains(common, "integer") {
				name = "integer"
			}
			allowed := common == nil || slices.Contains(common, name) || name == "integer" && slices.Contains(common, "number")
			if _, known := kinds[name]; known && allowed && !slices.Contains(named, name) {
				named = append(named, name)
			}
		}
		if named != nil {
			common = named
		} else if common != nil && len(list) > 0 {
			return nil
		}
	}
	switch has := func(keyword string) bool { return d.first(parts, keyword) != nil }; {
	case common != nil && d.first(parts, "nullable").True(): // OpenAPI's spelling
		return append(common, "null")
	case common != nil:
		return common
	case has("properties"), has("additionalProperties"), has("patternProperties"), has("required"):
		return []string{"object"}
	case has("items"), has("prefixItems"):
		return []string{"array"}
	}
	return []string{""}
}

// unite makes one schema of the alternatives. Null is no variant, and a union of constants is one list of choices.
func (d *document) unite(c conjunction, all []*Schema) *Schema {
	count := len(all)
	all = slices.DeleteFunc(all, func(s *Schema) bool { return s.Type == "null" })
	var s *Schema
	if len(all) == 1 {
		s = all[0]
	} else {
		s = d.describe(c)
	}
	switch s.Nullable = len(all) < count; {
	case len(all) == 0 && s.Nullable:
		s.Choices = []*node{{}}
	case len(all) <= 1:
	case slices.ContainsFunc(all, func(v *Schema) bool { return v.Choices == nil }):
		s.Variants = all
	default:
		s.notes = map[*node]string{}
		for _, v := range all {
			if d.budget -= len(v.Choices) / 16; d.budget < 0 {
				break
			}
			s.Choices = append(s.Choices, v.Choices...)
			if own := v.parts[v.own:]; len(v.Choices) == 1 {
				s.notes[v.Choices[0]] = strings.TrimSpace(cmp.Or(d.first(own, "title"), d.first(own, "description")).Str())
			}
		}
	}
	return s
}
