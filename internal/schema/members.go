package schema

import (
	"slices"

	"github.com/kelpie-tui/kelpie/internal/jsondoc"
)

// property is a member that an object's schema names.
type property struct {
	name     string
	required bool
}

// named returns the properties in the schema's order, without those that no value fits.
func (s *Schema) named() []property {
	if s.properties != nil || s.Type != "object" {
		return s.properties
	}
	s.properties = []property{}
	const forbidden = -1
	place := make(map[string]int, s.size())
	add := func(name string) {
		if _, known := place[name]; !known {
			place[name] = len(s.properties)
			s.properties = append(s.properties, property{name: name})
		}
	}
	for _, part := range s.parts {
		for _, member := range s.doc.get(part, "properties").Members() {
			if s.doc.forbids(member) {
				place[member.Name] = forbidden
			}
		}
	}
	for _, part := range s.parts {
		for _, member := range s.doc.get(part, "properties").Members() {
			add(member.Name)
		}
	}
	for _, part := range s.parts {
		for _, name := range s.doc.get(part, "required").Items() {
			if add(name.Str()); place[name.Str()] != forbidden {
				s.properties[place[name.Str()]].required = true
			}
		}
	}
	return s.properties
}

// size is about how many properties there are, without the cost of listing them.
func (s *Schema) size() (n int) {
	for _, part := range s.parts {
		n += max(len(s.doc.get(part, "properties").Members()), len(s.doc.get(part, "required").Items()))
	}
	return n
}

// declared returns the schemas that name a member.
func (s *Schema) declared(name string) (sources []*node) {
	for _, part := range s.parts {
		if source := s.doc.get(s.doc.get(part, "properties"), name); source != nil {
			sources = append(sources, source)
		}
	}
	return sources
}

// member returns the schema of an object's member, named or not.
func (s *Schema) member(name string) *Schema {
	if sources := s.declared(name); sources != nil {
		return s.doc.resolve(sources...)
	}
	extra, patterns := s.doc.first(s.parts, "additionalProperties"), s.doc.first(s.parts, "patternProperties").Members()
	switch {
	case len(patterns) == 0 && extra != nil:
		return s.doc.resolve(extra)
	case len(patterns) == 1 && (extra == nil || s.doc.forbids(extra)):
		return s.doc.resolve(patterns[0])
	}
	return s.doc.resolve()
}

// item returns the schema of a list's item.
func (s *Schema) item(i int) *Schema {
	var sources []*node
	for _, part := range s.parts {
		first, rest := s.doc.get(part, "prefixItems").Items(), s.doc.get(part, "items")
		if rest.Is(jsondoc.Array) { // the spelling before 2020-12
			first, rest = rest.Children, s.doc.get(part, "additionalItems")
		}
		if i < len(first) {
			sources = append(sources, first[i])
		} else if rest != nil {
			sources = append(sources, rest)
		}
	}
	return s.doc.resolve(sources...)
}

// invites reports whether an object's schema asks for members that it does not name.
func (s *Schema) invites() bool {
	extra := s.doc.first(s.parts, "additionalProperties")
	return extra != nil && !s.doc.forbids(extra) || s.doc.first(s.parts, "patternProperties") != nil
}

// isMap reports whether the user names the members. Any object may have more, but few that list their own mean to.
func (s *Schema) isMap() bool {
	return s.Type == "object" && (s.invites() || s.doc.first(s.parts, "additionalProperties") == nil && s.size() == 0)
}

// ownNames returns the first properties that set a variant apart: those that it names, or else those that it requires.
func (s *Schema) ownNames() (names []string) {
	const most = 12
	own := s.parts[s.own:]
	for _, part := range own {
		members := s.doc.get(part, "properties").Members()
		for _, member := range members[:min(len(members), most-len(names))] {
			names = append(names, member.Name)
		}
	}
	if required := s.doc.first(own, "required").Items(); names == nil {
		for _, name := range required[:min(len(required), most)] {
			names = append(names, name.Str())
		}
	}
	return names
}

// constant returns the only value that fits, or nil.
func (s *Schema) constant() *node {
	if len(s.Choices) != 1 {
		return nil
	}
	return s.Choices[0]
}

// choice returns where a value is among the choices, digit for digit, or -1.
func (s *Schema) choice(value *node) int {
	return slices.IndexFunc(s.Choices, func(c *node) bool { return identical(c, value) })
}

func identical(a, b *node) bool {
	return a.Kind == b.Kind && a.Text == b.Text && slices.EqualFunc(a.Children, b.Children, func(x, y *node) bool { return x.Name == y.Name && identical(x, y) })
}

var kinds = map[string]jsondoc.Kind{
	"string": jsondoc.String, "integer": jsondoc.Number, "number": jsondoc.Number, "boolean": jsondoc.Bool, "array": jsondoc.Array, "object": jsondoc.Object, "null": jsondoc.Null,
}

// holds reports whether a value has the type, or is one of the choices.
func (s *Schema) holds(value *node) bool {
	if s.Choices != nil {
		return s.choice(value) >= 0
	}
	return s.hasType(value)
}

func (s *Schema) hasType(value *node) bool {
	return s.Type == "" || kinds[s.Type] == value.Kind && (s.Type != "integer" || whole(value.Text))
}

// variantFor returns the variant that is most like a value, or -1. A tag counts for more than any other member.
func (s *Schema) variantFor(value *node) int {
	const tag, known = 1000, 64
	best, bestScore := -1, 0
	for i, v := range s.Variants {
		if !v.holds(value) {
			continue
		}
		score := 0
		for _, name := range v.ownNames() {
			switch member, only := s.doc.get(value, name), v.member(name).constant(); {
			case member == nil:
				score--
			case only == nil:
				score += known
			case identical(only, member):
				score += tag
			default:
				score -= tag
			}
		}
		if items := value.Items(); len(items) > 0 && v.item(0).holds(items[0]) {
			score++
		}
		if best < 0 || score > bestScore {
			best, bestScore = i, score
		}
	}
	return best
}
