package views

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/kelpie-tui/kelpie/inspector/wire"
	"github.com/kelpie-tui/kelpie/internal/jsondoc"
	"github.com/kelpie-tui/kelpie/internal/words"
	"github.com/kelpie-tui/kelpie/themes"
	"github.com/kelpie-tui/kelpie/ui"
)

// sideBySide is the least width at which the wire stands beside the exchange, and not below it.
const sideBySide = 96

// wirePane lists what went over the wire, and shows the selected entry.
type wirePane struct {
	log       *wire.Log // nil until there is a connection
	focused   bool
	table     ui.Table[wire.Entry, int]
	summaries map[int]ui.Line
	preview   ui.Pager
	previewed int // one more than the position of the entry in preview
}

func newWirePane() *wirePane {
	p := &wirePane{summaries: map[int]ui.Line{}}
	p.table = ui.Table[wire.Entry, int]{Tail: true, Bare: true, Key: func(e wire.Entry) int { return e.Position }, Columns: []ui.Column[wire.Entry]{
		{Right: true, Cell: func(e wire.Entry) ui.Line { return ui.Dim(when(e.Kind != wire.Request, words.Elapsed(e.After))) }},
		{Min: 12, Cell: p.summary},
		{Right: true, Spare: 1, Cell: func(e wire.Entry) ui.Line { return ui.Dim(when(len(e.Body) > 0, words.Size(len(e.Body)))) }},
	}}
	return p
}

func (p *wirePane) summary(e wire.Entry) ui.Line {
	line, known := p.summaries[e.Position]
	if known {
		return line
	}
	switch text, bad := e.Summary(); {
	case e.Kind == wire.Request:
		line = ui.Join(ui.Accent("→ "), ui.Plain(text))
	case bad:
		line = ui.Bad("× " + text)
	default:
		line = ui.Join(ui.Dim("← "), ui.Plain(text))
	}
	if len(p.summaries) > 1000 {
		clear(p.summaries)
	}
	p.summaries[e.Position] = line
	return line
}

func entryDoc(e wire.Entry, headers bool) ui.Doc {
	var doc ui.Doc
	if headers || len(e.Body) == 0 {
		if e.Start != "" {
			doc.Add(ui.Bold(e.Start))
		}
		for _, name := range slices.Sorted(maps.Keys(e.Header)) {
			doc.Add(ui.Dim(name+": "), ui.Plain(strings.Join(e.Header[name], ", ")))
		}
	}
	if body := e.Message(); len(e.Body) > 0 {
		if len(doc) > 0 {
			doc.Add()
		}
		if len(body) == 0 {
			body = e.Body // a comment, which keeps a stream alive
		}
		doc.Block(nil, jsondoc.Indent(body), ui.JSON)
	}
	return doc
}

// keys returns the pane's own keys, which work while it has the focus.
func (p *wirePane) keys(c *console) []ui.Binding {
	e, ok := p.table.Selected()
	empty := when(!ok, "Nothing has gone over the wire yet.")
	return ui.When(p.focused, append([]ui.Binding{
		{Keys: "enter", Help: "open: the entry with its headers", Hint: true, WhyNot: empty, Do: func() {
			c.showText("WIRE", p.summary(e).String()).pager.Set(entryDoc(e, true))
		}},
		{Keys: "c", Help: "copy: its exact bytes", Hint: true, WhyNot: empty, Do: func() { c.Copy("the entry", string(e.Body)) }},
	}, p.table.Keys()...)...)
}

func (p *wirePane) switchKey(keys string) ui.Binding {
	return ui.Binding{Keys: keys, Help: map[bool]string{false: "wire: to the traffic and back", true: "leave the wire"}[p.focused], Hint: true, Do: func() { p.focused = !p.focused }}
}

func frameTone(focused bool) themes.Tone {
	if focused {
		return themes.Accent
	}
	return themes.Border
}

func (p *wirePane) view(width, height int) []ui.Line {
	if p.log != nil {
		p.table.SetRows(p.log.Entries())
	}
	rows := p.table.Rows()
	box := ui.Box{Title: ui.Join(ui.Title("WIRE"), ui.Dim(fmt.Sprintf(" %d", len(rows)))), FootRight: p.table.Place(), Tone: frameTone(p.focused)}
	if len(rows) > 0 && rows[0].Position > 0 {
		box.Right = ui.Dim(fmt.Sprintf("%d older dropped", rows[0].Position))
	}
	e, ok := p.table.Selected()
	if !ok || height < 12 {
		return box.Draw(width, ui.Section{Lines: p.table.View(width-2, height-2, p.focused), Height: height - 2, Flush: true})
	}
	if p.previewed != e.Position+1 {
		p.previewed = e.Position + 1
		p.preview.Top()
		// Indenting megabytes for each entry that streams by would cost frames.
		if p.preview.Set(ui.Doc{{Text: ui.Dim("A large entry: enter opens it.")}}); len(e.Body) < 256<<10 {
			p.preview.Set(entryDoc(e, false))
		}
	}
	listed := max(min(len(rows), (height-3)/2), (height-3)/3)
	return box.Draw(width,
		ui.Section{Lines: p.table.View(width-2, listed, p.focused), Height: listed, Flush: true},
		ui.Section{Title: p.summary(e).In(themes.Dim), Lines: p.preview.View(ui.Inside(width), height-3-listed), Height: height - 3 - listed})
}

// beside draws the exchange and the wire together.
func (p *wirePane) beside(width, height int, exchange func(width, height int) []ui.Line) []ui.Line {
	if width >= sideBySide {
		right := width * 45 / 100
		return ui.Beside(exchange(width-right, height), p.view(right, height))
	}
	below := max(height/3, 3)
	if p.focused {
		below = max(height-8, 3)
	}
	return append(exchange(width, height-below), p.view(width, below)...)
}
