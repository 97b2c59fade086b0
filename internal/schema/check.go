package schema

import (
	"bytes"
	"errors"
	"fmt"
	"slices"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/kelpie-tui/kelpie/internal/jsondoc"
	"github.com/kelpie-tui/kelpie/internal/words"
)

const maxWarnings = 10

// Check returns warnings about how a value does not fit a schema, or nil if it fits or there is no schema.
// If the schema cannot be used, the one warning says so. Nothing is fetched.
func Check(schema, value jsontext.Value) []string {
	if text := bytes.TrimSpace(schema); len(text) == 0 || string(text) == "null" {
		return nil
	}
	root, err := jsondoc.Parse(schema)
	if err != nil {
		return []string{"not checked: the schema is " + err.Error()}
	}
	instance, err := jsondoc.Parse(value)
	if err != nil {
		return []string{"not checked: the value is " + err.Error()}
	}
	found, err := validate(root, instance, checkSteps)
	if err != nil {
		return []string{"not checked: " + err.Error()}
	}
	var warnings []string
	for _, f := range found[:min(len(found), maxWarnings)] {
		if text := f.String(); !slices.Contains(warnings, text) {
			warnings = append(warnings, text)
		}
	}
	if more := len(found) - maxWarnings; more > 0 {
		warnings = append(warnings, fmt.Sprintf("and %d more", more))
	}
	return warnings
}

// ErrUnjudged means that a schema is too large to be judged, or refers to one that kelpie does not fetch.
var ErrUnjudged = errors.New("not checked")

// Valid returns nil for a valid JSON Schema, and for none.
func Valid(schema jsontext.Value) (err error) {
	if len(schema) == 0 {
		return nil
	}
	defer func() {
		if reason := recover(); reason != nil {
			err = fmt.Errorf("%w: %s", ErrUnjudged, words.Clip(fmt.Sprint(reason), 200))
		}
	}()
	root, err := jsondoc.Parse(schema)
	if err == nil {
		_, err = newBudget(checkSteps).compile(root, false)
	}
	return err
}

// ownKeywords judge a value without another schema, so they mean the same outside their document.
var ownKeywords = []string{"type", "const", "enum", "minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf", "minLength", "maxLength", "pattern"}

// misfit returns the first fault that a field's own keywords find, or "". To compile the whole document would take many frames.
func (s *Schema) misfit(value *node) string {
	if value.Is(jsondoc.Null) && s.Nullable {
		return ""
	}
	if s.Variants != nil && !slices.ContainsFunc(s.Variants, func(v *Schema) bool { return v.holds(value) }) {
		return fitsNone(len(s.Variants))
	}
	all := &node{Kind: jsondoc.Array, Name: "allOf"}
	for _, part := range s.parts {
		own := &node{Kind: jsondoc.Object}
		for _, name := range ownKeywords {
			if keyword := s.doc.get(part, name); keyword != nil {
				own.Children = append(own.Children, keyword)
			}
		}
		all.Children = append(all.Children, own)
	}
	if found, _ := validate(&node{Kind: jsondoc.Object, Children: []*node{all}}, value, frameSteps); len(found) > 0 {
		return found[0].String()
	}
	return ""
}

// validate returns a value's faults in the order of their places, or why there is no answer.
func validate(schema, value *node, steps int) (found []fault, err error) {
	// The validator cannot be cancelled, so its hooks stop it with a panic. It has a few of its own too, as on a multipleOf 0.
	defer func() {
		if reason := recover(); reason != nil {
			found, err = nil, errors.New(words.Clip(fmt.Sprint(reason), 200))
		}
	}()
	b := newBudget(steps)
	compiled, err := b.compile(schema, true)
	if err != nil {
		return nil, err
	}
	if invalid, ok := errors.AsType[*jsonschema.ValidationError](compiled.Validate(b.admit(value, 0))); ok {
		return b.faults(invalid), nil
	}
	return nil, nil
}
