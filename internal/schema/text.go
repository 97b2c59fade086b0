package schema

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"github.com/kelpie-tui/kelpie/internal/jsondoc"
	"github.com/kelpie-tui/kelpie/internal/words"
)

var typeHints = map[string]string{
	"string": "text", "integer": "a whole number", "number": "a number", "boolean": "true or false", "array": "a JSON list", "object": "a JSON object", "": "JSON or text",
}

// Hint says what to type for a value.
func (s *Schema) Hint() string {
	const most = 8
	var options []string
	switch {
	case s.Variants != nil:
		for _, v := range s.Variants[:min(len(s.Variants), most)] {
			if hint := v.Hint(); len(options) == 0 || options[len(options)-1] != hint {
				options = append(options, hint)
			}
		}
		return strings.Join(options, " or ")
	case s.Choices != nil && s.Type != "boolean":
		return "one of " + some(s.Choices)
	case s.Format != "" && s.Type == "string":
		return "text (" + words.Clip(s.Format, 30) + ")"
	}
	return typeHints[s.Type]
}

// Cut keeps a huge text from costing a frame. Unlike words.Clip, it leaves spaces to be seen, as a stray one may be the fault.
func Cut(text string, bytes int) string {
	if len(text) <= bytes {
		return text
	}
	return strings.ToValidUTF8(text[:bytes], "") + "…"
}

// brief returns a value's JSON, cut to fit in a message.
func brief(n *node) string {
	if n.Is(jsondoc.String) {
		return strconv.Quote(Cut(n.Text, 60))
	}
	return words.Clip(string(n.JSON()), 60)
}

// some lists the first few values.
func some(values []*node) string {
	const most = 7
	var shown []string
	for _, value := range values[:min(len(values), most)] {
		shown = append(shown, brief(value))
	}
	if len(values) > most {
		shown = append(shown, fmt.Sprintf("and %d more", len(values)-most))
	}
	return strings.Join(shown, ", ")
}

// parse reads text as the type asks, or returns nil. Digits stay as they were typed.
func (s *Schema) parse(text string) *node {
	for _, choice := range s.Choices {
		if choice.Display() == text {
			return choice
		}
	}
	asText := &node{Kind: jsondoc.String, Text: text}
	if s.Type == "string" {
		return asText
	}
	value, err := jsondoc.Parse([]byte(text))
	if s.Variants != nil {
		var fallback *node
		for _, v := range s.Variants {
			if v.Type == "string" && v.Choices == nil {
				fallback = asText
			} else if read := v.parse(text); read != nil && v.holds(read) {
				return read
			}
		}
		if fallback != nil || err != nil || !s.Nullable || value.Kind != jsondoc.Null {
			return fallback
		}
	}
	switch {
	case s.Type == "" && err != nil:
		return asText
	case err != nil:
		return nil
	case s.hasType(value), s.Nullable && value.Kind == jsondoc.Null:
		return value
	}
	return nil
}

// read is parse with an error that names the field.
func (s *Schema) read(name, text string) (*node, error) {
	if value := s.parse(text); value != nil {
		return value, nil
	}
	return nil, fmt.Errorf("%s must be %s, not %q", name, s.Hint(), words.Clip(text, 60))
}

func whole(number string) bool {
	digits, fraction, _ := strings.Cut(number, ".")
	return !strings.ContainsAny(digits, "eE") && strings.Trim(fraction, "0") == ""
}

// Label names a variant: by its tag, its title, its definition, its fields or its type.
func (s *Schema) Label() string {
	if s.label == "" {
		tag, fields := s.outline()
		kind := map[string]string{"string": "text", "array": "list", "": "JSON"}[s.Type]
		if only := s.constant(); only != nil {
			tag = only.Display()
		} else if s.Choices != nil && s.Type != "boolean" {
			kind = "choice"
		}
		var title string
		if s.own > 0 { // the title of a list of types is that of them all
			title = cmp.Or(s.doc.first(s.parts[s.own:], "title").Str(), s.name)
		}
		s.label = words.Clip(cmp.Or(tag, title, fields, kind, s.Type), 40)
	}
	return s.label
}

// Outline lists the fields of a variant, unless its Label does.
func (s *Schema) Outline() string {
	if _, fields := s.outline(); fields != s.Label() {
		return fields
	}
	return ""
}

func (s *Schema) outline() (tag, fields string) {
	if s.Type != "object" {
		return "", ""
	}
	var names []string
	for _, name := range s.ownNames() {
		if only := s.member(name).constant(); only != nil && tag == "" {
			tag = only.Display()
		} else {
			names = append(names, words.Clip(name, 40))
		}
	}
	return tag, words.Clip(strings.Join(names, ", "), 40)
}
