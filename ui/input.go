package ui

import (
	"slices"
	"strings"

	"charm.land/bubbles/v2/textinput"
	tea "charm.land/bubbletea/v2"
)

// Bubbles turns line breaks and tabs into spaces, so it is given two separators that it keeps.
const lineBreak, tabStop = '\u2028', '\u2029'

var (
	toModel   = strings.NewReplacer("\r\n", string(lineBreak), "\r", string(lineBreak), "\n", string(lineBreak), "\t", string(tabStop))
	fromModel = strings.NewReplacer(string(lineBreak), "\n", string(tabStop), "\t")
)

// Input is a text field. Bubbles edits the text; it is drawn here, as pasted text is no safer than remote text.
type Input struct {
	Placeholder string
	Multiline   bool // a paste keeps its lines, and the keys of LineKeys work
	// Secret returns the position from which View hides the text, or -1.
	Secret func(text string) int

	model textinput.Model
	text  []rune // the model's
	value string // exactly what was set, until it is edited
}

// NewInput returns an empty field.
func NewInput(placeholder string) *Input {
	in := &Input{Placeholder: placeholder, model: textinput.New()}
	in.model.SetVirtualCursor(false) // its blinking would redraw an idle screen
	in.model.KeyMap.Paste.SetEnabled(false)
	in.model.Focus()
	return in
}

// Value returns the text.
func (in *Input) Value() string { return in.value }

// Set replaces the text, and puts the cursor at its end.
func (in *Input) Set(text string) {
	in.model.SetValue(toModel.Replace(text))
	in.model.CursorEnd()
	in.text, in.value = []rune(in.model.Value()), text
}

func (in *Input) update(msg tea.Msg) {
	if paste, ok := msg.(tea.PasteMsg); ok && in.Multiline {
		msg = tea.PasteMsg{Content: toModel.Replace(paste.Content)}
	}
	in.model, _ = in.model.Update(msg)
	if text := []rune(in.model.Value()); !slices.Equal(text, in.text) {
		in.text, in.value = text, fromModel.Replace(string(text))
	}
}

// lineAt returns where the line that holds a position starts and ends.
func (in *Input) lineAt(at int) (start, end int) {
	for start = at; start > 0 && in.text[start-1] != lineBreak; {
		start--
	}
	for end = at; end < len(in.text) && in.text[end] != lineBreak; {
		end++
	}
	return start, end
}

// LineKeys are the keys of a Multiline field. Up on its first line and down on its last are left to the screen.
func (in *Input) LineKeys() []Binding {
	at := in.model.Position()
	start, end := in.lineAt(at)
	toLine := func(within int) func() {
		return func() {
			first, last := in.lineAt(within)
			in.model.SetCursor(min(first+at-start, last))
		}
	}
	cut := func(from, to int) func() {
		return func() {
			in.Set(fromModel.Replace(string(in.text[:from]) + string(in.text[to:])))
			in.model.SetCursor(from)
		}
	}
	return []Binding{
		{Keys: "ctrl+j shift+enter alt+enter", Help: "new line", Do: func() { in.update(tea.PasteMsg{Content: "\n"}) }},
		{Keys: "up", Inactive: start == 0, Do: toLine(start - 1)},
		{Keys: "down", Inactive: end == len(in.text), Do: toLine(end + 1)},
		{Keys: "home ctrl+a", Do: func() { in.model.SetCursor(start) }},
		{Keys: "end ctrl+e", Do: func() { in.model.SetCursor(end) }},
		{Keys: "ctrl+u", Do: cut(max(min(start, at-1), 0), at)},
		{Keys: "ctrl+k", Do: cut(at, min(max(end, at+1), len(in.text)))},
	}
}

// View returns the part of the text around the cursor that fits in one row.
func (in *Input) View(width int, focused bool) Line {
	at, hidden := in.model.Position(), -1
	if in.Secret != nil {
		hidden = in.Secret(in.value)
	}
	part := func(from, to int) Line {
		runes := slices.Clone(in.text[max(from, 0):min(to, len(in.text))])
		for i := max(hidden-max(from, 0), 0); hidden >= 0 && i < len(runes); i++ {
			runes[i] = '•'
		}
		return Plain(fromModel.Replace(string(runes)))
	}
	before, after := part(at-width, at), part(at, at+width)
	if len(in.text) == 0 {
		after = Dim(in.Placeholder)
	} else if !focused {
		return part(0, width+1).Clip(width)
	}
	if over := before.Width() - (width - 2); over > 0 {
		cut, _, _ := before.offset(over + 1)
		_, before = before.split(cut)
		before = Join(Dim("…"), before)
	}
	after = Join(after, Spaces(1)).Clip(max(width-before.Width(), 1))
	after[0].cursor = focused
	return Join(before, after)
}

// Rows returns the text around the cursor, wrapped to at most height rows.
func (in *Input) Rows(width, height int, focused bool) []Line {
	if len(in.text) == 0 || in.Secret != nil {
		return []Line{in.View(width, focused)}
	}
	at, reach := in.model.Position(), width*height
	lines := func(from, to int) (all []Line) {
		for line := range strings.SplitSeq(string(in.text[max(from, 0):min(to, len(in.text))]), string(lineBreak)) {
			all = append(all, Plain(strings.ReplaceAll(line, string(tabStop), "    ")))
		}
		return all
	}
	// The window starts at a multiple of its reach, so that rows hold still while one types.
	before, after := lines((at/reach-1)*reach, at), lines(at, at+reach)
	after[0] = Join(after[0], Spaces(1))
	after[0][0].cursor = true
	after[0] = Join(before[len(before)-1], after[0])

	var rows []Line
	for _, line := range append(before[:len(before)-1], after...) {
		rows = append(rows, line.wrapKeepingSpaces(width)...)
	}
	cursor := slices.IndexFunc(rows, func(row Line) bool { return row.cursorAt() >= 0 })
	rows[cursor] = rows[cursor].restyled(func(s *span) { s.cursor = s.cursor && focused })
	first := max(min(cursor-height/2, len(rows)-height), 0)
	return rows[first:min(first+height, len(rows))]
}

// wrapKeepingSpaces is Wrap for text being edited, where the cursor may stand on any space.
func (l Line) wrapKeepingSpaces(width int) (rows []Line) {
	for {
		at, _, all := l.offset(max(width, 2))
		if all {
			return append(rows, l)
		}
		row, _ := l.split(at)
		if space := strings.LastIndexByte(row.String(), ' '); space > at/3 {
			at = space + 1
		}
		row, l = l.split(max(at, 1))
		rows = append(rows, row)
	}
}
