package schema

import (
	"encoding/json"
	"math/big"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/santhosh-tekuri/jsonschema/v6/kind"
	"golang.org/x/text/language"
	"golang.org/x/text/message"

	"github.com/kelpie-tui/kelpie/internal/jsondoc"
	"github.com/kelpie-tui/kelpie/internal/words"
)

func (f fault) String() string {
	text := f.what()
	if f.unsure {
		text += " (or use another variant)"
	}
	if len(f.at) == 0 {
		return text
	}
	var pointer jsontext.Pointer
	for _, token := range f.at {
		pointer = pointer.AppendToken(words.Clip(token, 60))
	}
	if runes := []rune(pointer); len(runes) > 200 {
		return "…" + string(runes[len(runes)-200:]) + ": " + text
	}
	return string(pointer) + ": " + text
}

// what keeps the validator's words, unless they round a number, have no bound, or only name a keyword.
func (f fault) what() string {
	bound := func(got *big.Rat, relation string, want *big.Rat) string {
		return "got " + decimal(got) + ", want " + relation + " " + decimal(want)
	}
	switch k := f.kind.(type) {
	case nil:
		return f.text
	case *kind.FalseSchema:
		return "not allowed"
	case *kind.Not:
		return "has a form that the schema rules out"
	case *kind.OneOf:
		return "fits several variants, want exactly one"
	case *kind.Const:
		return "got " + brief(asNode(k.Got)) + ", want " + brief(asNode(k.Want))
	case *kind.Enum:
		return "got " + brief(asNode(k.Got)) + ", want one of " + some(asNode(k.Want).Items())
	case *kind.Pattern:
		return "got " + brief(asNode(k.Got)) + ", want a match for " + words.Clip(k.Want, 60)
	case *kind.Minimum:
		return bound(k.Got, "at least", k.Want)
	case *kind.Maximum:
		return bound(k.Got, "at most", k.Want)
	case *kind.ExclusiveMinimum:
		return bound(k.Got, "more than", k.Want)
	case *kind.ExclusiveMaximum:
		return bound(k.Got, "less than", k.Want)
	case *kind.MultipleOf:
		return bound(k.Got, "a multiple of", k.Want)
	}
	return words.Clip(f.kind.LocalizedString(message.NewPrinter(language.English)), 120)
}

func decimal(number *big.Rat) string {
	places, _ := number.FloatPrec()
	return words.Clip(number.FloatString(places), 60)
}

// asNode undoes admit, whose values always encode.
func asNode(value any) *node {
	text, _ := json.Marshal(value)
	n, _ := jsondoc.Parse(text)
	return n
}
