package form

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/kelpie-tui/kelpie/internal/schema"
	"github.com/kelpie-tui/kelpie/internal/words"
	"github.com/kelpie-tui/kelpie/themes"
	"github.com/kelpie-tui/kelpie/ui"
)

const (
	gutter    = 2
	maxIndent = 6 // levels; deeper fields are told apart by their path in the last row
)

// View returns at most height rows. The last describes the selected field, or its fault.
func (f *Form) View(width, height int, focused bool) []ui.Line {
	f.sync()
	var lines []ui.Line
	switch {
	case width < 1 || height < 1:
	case f.raw != nil:
		lines = f.raw.view(width, height, focused)
	case len(f.rows) == 0:
		lines = []ui.Line{ui.Dim("It takes no arguments.")}
	default:
		lines = f.fields(width, max(height-1, 1), focused)
	}
	lines = lines[:min(len(lines), max(height, 0))]
	for i, line := range lines {
		lines[i] = line.Clip(width)
	}
	return lines
}

func (f *Form) fields(width, room int, focused bool) (lines []ui.Line) {
	// A row of margin shows what an open field holds, and what comes next.
	margin := min(1, (room-1)/2)
	f.top = max(min(max(f.top, f.cursor+margin-room+1), f.cursor-margin, len(f.rows)-room), 0)
	labelWidth := min(f.labelWidth+1, width*2/5)
	for i := f.top; i < min(f.top+room, len(f.rows)); i++ {
		r, selected := f.rows[i], focused && i == f.cursor
		mark, name := ui.Spaces(gutter), ui.Plain(r.name())
		if selected {
			mark, name = ui.Accent("▌ "), name.In(themes.Title)
		} else if r.field.Fault() != nil {
			mark = ui.Bad("× ")
		}
		indent := min(r.indent(), labelWidth/2)
		if r.field.Required {
			name = ui.Join(name.Clip(labelWidth-indent-2), ui.Warn("*"))
		}
		label := ui.Join(ui.Spaces(indent), name).Fit(max(labelWidth-1, 0))
		lines = append(lines, ui.Join(mark, label, ui.Spaces(1), f.value(r.field, max(width-gutter-labelWidth, 4), selected)))
	}
	about := f.about()
	if len(f.rows) > room {
		place := ui.Dim(fmt.Sprintf("%d/%d", f.cursor+1, len(f.rows)))
		about = ui.Ends(width, about.Clip(width-place.Width()-2), place)
	}
	return append(lines, about)
}

func (r row) indent() int { return 2 * min(r.depth, maxIndent) }

func (r row) name() string {
	if r.field.IsVariant() {
		return r.field.Schema().Label()
	}
	return cmp.Or(schema.Cut(r.field.Name, 100), `""`)
}

func literal(text string) ui.Line { return ui.Toned(themes.Literal, text) }

// value draws what a field holds. What is dim is not sent.
func (f *Form) value(field *schema.Field, width int, selected bool) ui.Line {
	kind := field.Kind()
	if kind == schema.Choice || kind == schema.Union {
		return picker(field, width)
	}
	var sent ui.Line
	switch {
	case field.IsNull():
		sent = literal("null")
	case field.Text() != "" && selected:
		return f.input.View(width, true)
	case field.Text() != "":
		return ui.Plain(schema.Cut(field.Text(), 8*width))
	case field.Sent() && (kind == schema.Typed || field.Len() == 0):
		sent = literal(string(field.Empty().JSON()))
	}
	hint := ui.Dim(placeholder(field))
	if !selected || kind != schema.Typed {
		return ui.Spaced(2, sent, hint)
	}
	// The cursor stands at the start of the Input's placeholder.
	if f.input.Placeholder = hint.String(); sent == nil {
		return f.input.View(width, true)
	}
	f.input.Placeholder = sent.String()
	return ui.Join(f.input.View(width, true).In(themes.Literal), ui.Spaces(1), hint)
}

func placeholder(field *schema.Field) string {
	var hint string
	switch kind, count := field.Kind(), field.Len(); {
	case kind == schema.Typed:
		hint = field.Schema().Hint()
	case kind == schema.List && count == 0:
		hint = "a list"
	case field.Grows() && count == 0:
		hint = "names with values"
	case kind == schema.List:
		hint = words.Count(count, "item")
	case !field.IsOpen():
		hint = words.Count(count, "field")
	case !field.Sent():
		hint = "left out until filled in"
	}
	if !field.IsOpen() && field.Kind() != schema.Typed && field.Len() > 0 {
		hint = "› " + hint + ", folded"
	}
	if text := defaultOf(field); text != "" {
		return strings.TrimPrefix(hint+"; "+text, "; ")
	}
	return hint
}

func defaultOf(field *schema.Field) string {
	if value := field.Schema().Default; value != nil {
		return "default " + cmp.Or(words.Clip(value.Display(), 40), `""`)
	}
	return ""
}

// picker draws all the options if they fit, with the fields of variants if those fit too, and else the picked one.
func picker(field *schema.Field, width int) ui.Line {
	picked, count := field.Picked(), field.Options()
	option := func(i int, outlined bool) ui.Line {
		line := ui.Dim("○ " + schema.Cut(field.Option(i), 200))
		if i == picked {
			line = ui.Join(ui.Accent("● "), ui.Plain(schema.Cut(field.Option(i), 200)))
		}
		if variants := field.Schema().Variants; outlined && variants != nil && variants[i].Outline() != "" {
			return ui.Join(line, ui.Dim(" {"+variants[i].Outline()+"}"))
		}
		return line
	}
	var null, fallback ui.Line
	if field.IsNull() {
		null = literal("null")
	} else if picked < 0 {
		fallback = ui.Dim(defaultOf(field))
	}
	for _, outlined := range []bool{true, false} {
		line := null
		for i := 0; i < count && line.Width() <= width; i++ {
			line = ui.Spaced(2, line, option(i, outlined))
		}
		if line = ui.Spaced(2, line, fallback); line.Width() <= width {
			return line
		}
	}
	if picked < 0 {
		return ui.Spaced(2, null, ui.Dim(fmt.Sprintf("○ one of %d", count)), fallback)
	}
	place := ui.Dim(fmt.Sprintf("%d of %d", picked+1, count))
	return ui.Spaced(2, option(picked, true).Clip(width-place.Width()-2), place)
}

func (f *Form) about() ui.Line {
	r := f.rows[f.cursor]
	field, s := r.field, r.field.Schema()
	if err := field.Fault(); err != nil {
		return ui.Bad("× " + err.Error())
	}
	if warning := cmp.Or(s.Unread, field.Warning()); warning != "" {
		return ui.Warn("! " + warning)
	}
	var path string
	if r.depth > 0 {
		path = field.Path()
		if runes := []rune(path); len(runes) > 28 {
			path = "…" + string(runes[len(runes)-27:])
		}
		path += ": "
	}
	return ui.Dim(path + words.Clip(cmp.Or(field.Note(), s.Description, summary(field)), 200))
}

// summary describes a field that the schema does not.
func summary(field *schema.Field) string {
	s := field.Schema()
	what := s.Hint()
	switch kind := field.Kind(); {
	case field.IsJSON():
		what = "any JSON"
	case kind == schema.List:
		what = "a list"
	case kind == schema.Object:
		what = "an object"
	case kind == schema.Union:
		what = "one of " + words.Count(field.Options(), "variant")
	}
	if s.Nullable {
		what += ", or null"
	}
	switch {
	case field.Sent():
		return what
	case field.Required && field.Parent.Sent():
		return "required: " + what
	}
	return "left out: " + what
}
