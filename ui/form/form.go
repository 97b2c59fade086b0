// Package form is a widget that fills in a value for any JSON Schema, field by field or as raw JSON.
package form

import (
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/kelpie-tui/kelpie/internal/jsondoc"
	"github.com/kelpie-tui/kelpie/internal/schema"
	"github.com/kelpie-tui/kelpie/ui"
)

// Form is the fields of one value. It binds none of enter, tab, shift+tab, esc and the paging keys, which are the screen's.
type Form struct {
	app  *ui.App
	root *schema.Field
	raw  *rawJSON // nil while the fields are shown

	rows        []row
	labelWidth  int
	cursor, top int
	input       *ui.Input // the text of the selected row
	typedAhead  string    // the start of a choice
}

type row struct {
	field *schema.Field
	depth int
}

// New returns an empty form. With a schema that cannot be read, it takes any JSON.
func New(app *ui.App, inputSchema jsontext.Value) *Form {
	document, err := jsondoc.Parse(inputSchema)
	s := schema.Read(document)
	if err != nil && len(inputSchema) > 0 {
		s.Unread = "the schema is " + err.Error()
	}
	f := &Form{app: app, root: schema.NewValue(s), input: ui.NewInput("")}
	f.show(nil)
	return f
}

// show lists the rows again after a change, with the cursor on that field if it has a row.
func (f *Form) show(selected *schema.Field) {
	f.rows, f.labelWidth = f.rows[:0], 0
	// An object at the root needs no row of its own, unless that is the only place to add its first entry.
	if root := f.root; root.Kind() == schema.Object && !root.IsNull() && (root.Len() > 0 || !root.Grows()) {
		f.listChildren(root, 0)
	} else {
		f.list(root, 0)
	}
	if i := slices.IndexFunc(f.rows, func(r row) bool { return r.field == selected }); i >= 0 {
		f.cursor = i
	}
	f.moveTo(f.cursor)
}

func (f *Form) list(field *schema.Field, depth int) {
	r := row{field, depth}
	f.rows, f.labelWidth = append(f.rows, r), max(f.labelWidth, r.indent()+len(r.name())+1)
	if variant := field.Variant(); variant == nil {
		f.listChildren(field, depth+1)
	} else if variant.IsOpen() && variant.Len() > 0 && variant.Kind() == schema.Object {
		f.listChildren(variant, depth+1)
	} else {
		f.list(variant, depth+1)
	}
}

func (f *Form) listChildren(field *schema.Field, depth int) {
	for _, child := range field.Children() {
		f.list(child, depth)
	}
}

func (f *Form) moveTo(i int) {
	f.cursor, f.typedAhead = max(min(i, len(f.rows)-1), 0), ""
	if field := f.selected(); field != nil {
		f.input.Multiline = field.IsJSON() || field.Schema().Type == "string"
		f.input.Set(field.Text())
	}
}

// selected returns nil if there are no fields.
func (f *Form) selected() *schema.Field {
	if len(f.rows) == 0 {
		return nil
	}
	return f.rows[f.cursor].field
}

// sync takes in what was typed. The App edits the Input without telling anyone, so every method starts with this.
func (f *Form) sync() {
	if field := f.selected(); field != nil && field.Text() != f.input.Value() {
		if field.SetText(f.input.Value()); f.input.Value() == "" {
			f.show(field) // a value that did not fit may have given way to an object's fields
		}
	}
}

// Focused returns the text field under the cursor, or nil.
func (f *Form) Focused() *ui.Input {
	if f.sync(); f.raw != nil {
		return f.raw.input
	}
	if field := f.selected(); field == nil || field.Kind() != schema.Typed {
		return nil
	}
	return f.input
}

// Name returns that of the field under the cursor, or "".
func (f *Form) Name() string {
	if field := f.selected(); field != nil && f.raw == nil {
		return field.Name
	}
	return ""
}

// Take fills in what another form holds, as far as that is a value.
func (f *Form) Take(other *Form) {
	if value, err := other.Value(); err == nil {
		_ = f.Set(value)
	}
}

// Step moves by n rows, or as far as it can. It returns false if that was not all the way.
func (f *Form) Step(n int) bool {
	if f.sync(); f.raw != nil {
		return false
	}
	before := f.cursor
	f.moveTo(before + min(n, len(f.rows)))
	return f.cursor-before == n
}

// Value returns the value as compact JSON. The error names a field whose text cannot be its type.
func (f *Form) Value() (jsontext.Value, error) {
	if f.sync(); f.raw != nil {
		return f.raw.value()
	}
	value, err := f.root.Value()
	if err != nil {
		return nil, err
	}
	return value, nil
}

// Set replaces the value with any JSON, whether it fits the schema or not. Text that is not JSON changes nothing.
func (f *Form) Set(value jsontext.Value) error {
	if _, err := jsondoc.Parse(value); err != nil {
		return err
	}
	f.sync()
	f.take(indented(value))
	return nil
}
