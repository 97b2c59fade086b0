package schema

import (
	"bytes"
	"testing"
	"unicode/utf8"

	"github.com/kelpie-tui/kelpie/internal/fixture"
	"github.com/kelpie-tui/kelpie/internal/jsondoc"
)

func FuzzFields(f *testing.F) {
	for _, schema := range fixture.All(f, "schemas/*.json") {
		f.Add(schema, []byte(`{"to":["a"],"limit":1.0,"crates":[{"label":"a"},null],"rule":{"all":[]},"speed":"fast"}`), "limit", "9007199254740993")
	}
	f.Fuzz(func(t *testing.T, schema, data []byte, name, text string) {
		root, err := jsondoc.Parse(schema)
		if err != nil || !utf8.ValidString(name) || !utf8.ValidString(text) {
			t.Skip()
		}
		s := Read(root)
		if arguments, err := s.Object(nil, []Pair{{name, text}}); err == nil {
			object, err := jsondoc.Parse(arguments)
			typed, notJSON := jsondoc.Parse([]byte(text))
			if got := object.Get(name); err != nil || got == nil || got.Display() != text && (notJSON != nil || jsondoc.Diff(got, typed) != nil) {
				t.Errorf("%s=%s became %s", name, text, arguments)
			}
		}

		form := NewValue(s)
		if empty, _ := form.Value(); !empty.IsValid(jsondoc.Lenient) {
			t.Errorf("untouched, the form gives %s", empty)
		}
		value, err := jsondoc.Parse(data)
		if err != nil {
			return
		}
		// A form holds any value, fitting or not, and looking at it changes nothing.
		form.Set(value)
		budget := 200
		look(form, &budget)
		got, err := form.Value()
		if again, _ := jsondoc.Parse(got); err != nil || !bytes.Equal(got, value.JSON()) && jsondoc.Diff(again, value) != nil {
			t.Errorf("the form turns %s into %s, %v", value.JSON(), got, err)
		}
		if warnings := Check(schema, data); len(warnings) > maxWarnings+1 {
			t.Errorf("%d warnings", len(warnings))
		}
	})
}

// look asks of each field what a screen does.
func look(f *Field, budget *int) {
	if *budget--; *budget < 0 {
		return
	}
	f.Open()
	_ = f.Path() + f.Note() + f.Warning() + f.Schema().Hint() + f.Schema().Synopsis()
	for i := range min(f.Options(), 8) {
		f.Option(i)
	}
	if variant := f.Variant(); variant != nil {
		look(variant, budget)
	}
	for _, child := range f.Children() {
		look(child, budget)
	}
}
