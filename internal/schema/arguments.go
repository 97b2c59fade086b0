package schema

import (
	"fmt"
	"slices"
	"strings"

	"github.com/kelpie-tui/kelpie/internal/jsondoc"
	"github.com/kelpie-tui/kelpie/internal/words"
)

// Pair is the text that a person gave for one field.
type Pair struct{ Name, Text string }

// Object returns the JSON object that has base's members, which may be nil, and then the pairs.
func (s *Schema) Object(base []byte, pairs []Pair) ([]byte, error) {
	object := &node{Kind: jsondoc.Object}
	if base != nil {
		var err error
		if object, err = jsondoc.Parse(base); err != nil {
			return nil, fmt.Errorf("the arguments are %w", err)
		} else if object.Kind != jsondoc.Object {
			return nil, fmt.Errorf("the arguments are %s; they must be a JSON object", object.Kind)
		}
	}
	for _, pair := range pairs {
		value, err := s.argument(pair)
		if err != nil {
			return nil, err
		}
		object.Children = append(slices.DeleteFunc(object.Children, func(n *node) bool { return n.Name == pair.Name }), withName(value, pair.Name))
	}
	return object.JSON(), nil
}

func withName(value *node, name string) *node {
	named := *value
	named.Name = name
	return &named
}

// argument reads a pair by the first variant that has such a field and can read it.
func (s *Schema) argument(pair Pair) (value *node, err error) {
	for _, v := range s.Variants {
		if v.declared(pair.Name) == nil {
			continue
		}
		if value, err = v.member(pair.Name).read(pair.Name, pair.Text); err == nil {
			return value, nil
		}
	}
	if err != nil {
		return nil, err
	}
	if named := s.named(); len(named) > 0 && !s.invites() && !slices.ContainsFunc(named, func(p property) bool { return p.name == pair.Name }) {
		return nil, fmt.Errorf("there is no argument named %s; the tool takes %s", pair.Name, s.Synopsis())
	}
	return s.member(pair.Name).read(pair.Name, pair.Text)
}

// Synopsis lists the first fields, the optional ones in brackets. Bars part the variants of a union.
func (s *Schema) Synopsis() string {
	const mostVariants, mostFields = 6, 40
	var parts []string
	if s.Variants != nil {
		for _, v := range s.Variants[:min(len(s.Variants), mostVariants)] {
			if synopsis := v.Synopsis(); synopsis != "" {
				parts = append(parts, synopsis)
			}
		}
		if len(s.Variants) > mostVariants {
			parts = append(parts, "…")
		}
		return strings.Join(parts, " | ")
	}
	named := s.named()
	for _, p := range named[:min(len(named), mostFields)] {
		if name := words.Clip(p.name, 60); p.required {
			parts = append(parts, name)
		} else {
			parts = append(parts, "["+name+"]")
		}
	}
	if len(named) > mostFields {
		parts = append(parts, "…")
	} else if len(named) == 0 && s.invites() {
		return "{…}"
	}
	return strings.Join(parts, " ")
}

// SaysObject reports whether the schema itself gives its type as object, which MCP demands of a tool's.
func (s *Schema) SaysObject() bool { return s.doc.get(s.doc.root, "type").Str() == "object" }
