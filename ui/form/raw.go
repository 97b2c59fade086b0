package form

import (
	"errors"
	"fmt"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/kelpie-tui/kelpie/internal/jsondoc"
	"github.com/kelpie-tui/kelpie/internal/schema"
	"github.com/kelpie-tui/kelpie/internal/words"
	"github.com/kelpie-tui/kelpie/ui"
)

// rawJSON is the whole value as text.
type rawJSON struct {
	input *ui.Input
	// As long as the text is what the fields gave, they stay as they are, with their cursor and their other variants.
	fromFields string
}

func indented(value jsontext.Value) string {
	text := jsondoc.Indent(value)
	if strings.Count(text, " ") > 1<<16+len(value) {
		text = string(value) // so deep that it would be nearly all margin
	}
	return schema.Editable(text)
}

func (r *rawJSON) value() (jsontext.Value, error) {
	value := jsontext.Value(r.input.Value())
	if _, err := jsondoc.Parse(value); err != nil {
		return nil, fmt.Errorf("the value is %w", err)
	}
	err := value.Compact()
	return value, err
}

func (r *rawJSON) view(width, height int, focused bool) []ui.Line {
	status := ui.Dim("Raw JSON. It is sent as typed.")
	if _, err := jsondoc.Parse([]byte(r.input.Value())); err != nil {
		status = ui.Bad("× " + strings.TrimPrefix(err.Error(), "not valid JSON at "))
	}
	rows := r.input.Rows(width, max(height-1, 1), focused)
	return append(rows, status)
}

// text returns the value for editing. Text that cannot be its field's type is in it too.
func (f *Form) text() string {
	if f.raw != nil {
		return f.raw.input.Value()
	}
	value, _ := f.root.Value()
	return indented(value)
}

func (f *Form) showRaw(text string) {
	if f.raw == nil {
		f.raw = &rawJSON{input: ui.NewInput("JSON"), fromFields: f.text()}
		f.raw.input.Multiline = true
	}
	f.raw.input.Set(text)
}

// fill puts JSON into the fields, unless they would lose some of it. No text at all clears them.
func (f *Form) fill(text string) error {
	value, err := jsondoc.Parse([]byte(text))
	switch {
	case strings.TrimSpace(text) == "":
	case err != nil:
		return fmt.Errorf("the value is %w", err)
	case !jsontext.Value(text).IsValid(jsontext.AllowDuplicateNames(true)):
		return errors.New("the value has broken Unicode, which only raw JSON can keep")
	}
	f.root.Set(value)
	f.show(nil)
	return nil
}

// take replaces the value. What the fields cannot hold is shown as raw JSON.
func (f *Form) take(text string) {
	if f.raw != nil || f.fill(text) != nil {
		f.showRaw(text)
	}
}

func (f *Form) switchView() {
	if f.raw == nil {
		f.showRaw(f.text())
		return
	}
	if text := f.text(); text != f.raw.fromFields {
		if err := f.fill(text); err != nil {
			f.app.Flash(ui.Warn(words.Sentence(err.Error())))
			return
		}
	}
	f.raw = nil
}

func (f *Form) edit() {
	before := f.text()
	f.app.Edit(before, ".json", func(edited string) {
		if edited != before {
			f.take(edited)
		}
	})
}
