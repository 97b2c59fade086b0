package views

import (
	"fmt"
	"slices"
	"strings"

	"github.com/kelpie-tui/kelpie/backend/target"
	"github.com/kelpie-tui/kelpie/inspector/wire"
	"github.com/kelpie-tui/kelpie/internal/jsondoc"
	"github.com/kelpie-tui/kelpie/internal/needle"
	"github.com/kelpie-tui/kelpie/internal/words"
	"github.com/kelpie-tui/kelpie/themes"
	"github.com/kelpie-tui/kelpie/ui"
)

// sideBySide is the least width at which the wire stands beside the exchange, and not below it.
const sideBySide = 96

// wirePane lists what went over the wire, and shows the selected entry.
type wirePane struct {
	target  *target.Target // nil until there is a route
	resend  func(*wire.Draft)
	unsent  map[*wire.Entry]string // an edit that was not sent, by its request
	focused bool
	table   ui.Table[*wire.Entry, int]

	filter     string
	faultsOnly bool
	all        []*wire.Entry
	matched    []*wire.Entry
	flagged    int

	sifted, counted int // the positions up to which matched and flagged are right

	preview   ui.Pager
	previewed *wire.Entry
}

func newWirePane() *wirePane {
	return &wirePane{table: ui.Table[*wire.Entry, int]{Tail: true, Bare: true, Key: func(e *wire.Entry) int { return e.Position }, Columns: []ui.Column[*wire.Entry]{
		{Right: true, Cell: func(e *wire.Entry) ui.Line { return ui.Dim(when(e.Kind != wire.Request, words.Elapsed(e.After))) }},
		{Min: 12, Cell: entryLine},
		{Right: true, Spare: 1, Cell: func(e *wire.Entry) ui.Line { return ui.Dim(when(len(e.Body) > 0, words.Size(len(e.Body)))) }},
	}}}
}

func entryLine(e *wire.Entry) ui.Line {
	switch text := words.Clip(e.Summary(), 200); {
	case e.Kind == wire.Request:
		return ui.Join(ui.Accent("→ "), ui.Plain(text))
	case e.Bad:
		return ui.Bad("× " + text)
	case len(e.Flags) > 0:
		return ui.Warn("! " + text)
	default:
		return ui.Join(ui.Dim("← "), ui.Plain(text))
	}
}

// sift brings the rows up to date. It looks at each entry once, so a filter costs nothing more as a stream goes on.
func (p *wirePane) sift() {
	if p.target != nil {
		p.all = p.target.Log.Entries()
	}
	if len(p.all) == 0 {
		return
	}
	oldest, filtering, search := p.all[0].Position, p.filter != "" || p.faultsOnly, needle.New(p.filter)
	for _, e := range p.all[max(p.counted-oldest, 0):] {
		if len(e.Flags) > 0 {
			p.flagged++
		}
	}
	if filtering {
		p.matched = append(p.matched, wire.Select(p.all[max(p.sifted-oldest, 0):], func(e *wire.Entry) bool {
			return (!p.faultsOnly || e.Bad || len(e.Flags) > 0) && e.Mentions(&search)
		})...)
	}
	if kept, _ := slices.BinarySearchFunc(p.matched, oldest, func(e *wire.Entry, position int) int { return e.Position - position }); kept > 0 {
		p.matched = slices.Clone(p.matched[kept:])
	}
	p.sifted, p.counted = oldest+len(p.all), oldest+len(p.all)
	p.table.SetRows(map[bool][]*wire.Entry{false: p.all, true: p.matched}[filtering])
}

func (p *wirePane) narrow(filter string, faultsOnly bool) {
	p.filter, p.faultsOnly, p.matched, p.sifted = filter, faultsOnly, nil, 0
	p.sift()
}

// keys returns the pane's own keys, which work while it has the focus.
func (p *wirePane) keys(c *console) []ui.Binding {
	e, ok := p.table.Selected()
	none := when(!ok, "There is no entry.")
	return ui.When(p.focused, slices.Concat([]ui.Binding{
		{Keys: "enter", Help: "open: the entry as a tree, with its headers", Hint: true, WhyNot: none, Do: func() { p.open(c, e) }},
		{Keys: "/", Help: "search: list the entries that have a text", Hint: true, Do: func() {
			c.Ask(ui.Prompt{Label: "/", Text: p.filter, Change: func(text string) { p.narrow(text, p.faultsOnly) }, Cancel: func() { p.narrow("", p.faultsOnly) }})
		}},
		{Keys: "ctrl+z", Help: "faults: only what failed or breaks the protocol", Hint: p.flagged > 0, Do: func() { p.narrow(p.filter, !p.faultsOnly) }},
		{Keys: "esc", Help: "clear the search", Inactive: p.filter == "" && !p.faultsOnly, Do: func() { p.table.Hold(); p.narrow("", false) }},
	}, p.requestKeys(c, e, none), []ui.Binding{
		{Keys: "c", Help: "copy: its exact bytes", WhyNot: none, Do: func() { c.Copy("the entry", string(e.Body)) }},
		{Keys: "w", Help: "save: the listed traffic, as a new file here", Hint: true, WhyNot: none, Do: func() { p.save(c) }},
	}, p.table.Keys())...)
}

func frameTone(focused bool) themes.Tone {
	if focused {
		return themes.Accent
	}
	return themes.Border
}

func (p *wirePane) show(e *wire.Entry) {
	const enough = 16 << 10 // more would cost frames as entries stream by
	doc, body := flagsOf(e), e.Message()
	switch {
	case len(body) > enough:
		doc.Add(ui.Dim("The start of "+words.Size(len(body))+"; "), ui.Hint("enter", "opens it."))
		doc.Block(nil, strings.ToValidUTF8(string(body[:enough/4]), ""), ui.Plain)
	case len(body) > 0:
		doc.Block(nil, jsondoc.Indent(body), ui.JSON)
	case len(e.Body) > 0:
		doc.Block(nil, string(e.Body), ui.Dim) // a comment, which keeps a stream alive
	default:
		doc = append(doc, headOf(e)...)
	}
	p.previewed, p.preview = e, ui.Pager{}
	p.preview.Set(doc)
}

func (p *wirePane) view(width, height int) []ui.Line {
	p.sift()
	rows := p.table.Rows()
	box := ui.Box{
		Title:     ui.Spaced(2, ui.Join(ui.Title("WIRE"), ui.Dim(fmt.Sprintf(" %d", len(p.all)))), ui.Warn(when(p.flagged > 0, fmt.Sprintf("! %d flagged", p.flagged)))),
		Right:     ui.Spaced(2, ui.Warn(when(p.faultsOnly, "faults")), ui.Warn(when(p.filter != "", "/"+p.filter))),
		FootRight: p.table.Place(), Tone: frameTone(p.focused),
	}
	if len(p.all) > 0 && p.all[0].Position > 0 {
		box.Right = ui.Spaced(2, ui.Dim(fmt.Sprintf("%d older dropped", p.all[0].Position)), box.Right)
	}
	e, ok := p.table.Selected()
	if !ok {
		return box.Draw(width, ui.Section{Lines: []ui.Line{ui.Dim(when(len(p.all) > 0, "No entry matches."))}, Height: height - 2})
	}
	if box.Foot = ui.Dim("trace " + e.Trace()); height < 12 {
		return box.Draw(width, ui.Section{Lines: p.table.View(width-2, height-2, p.focused), Height: height - 2, Flush: true})
	}
	if p.previewed != e {
		p.show(e)
	}
	listed := max(min(len(rows), (height-3)/2), (height-3)/3)
	return box.Draw(width,
		ui.Section{Lines: p.table.View(width-2, listed, p.focused), Height: listed, Flush: true},
		ui.Section{Title: entryLine(e).In(themes.Dim), Lines: p.preview.View(ui.Inside(width), height-3-listed), Height: height - 3 - listed})
}

// beside draws the exchange and the wire together.
func (p *wirePane) beside(width, height int, exchange func(width, height int) []ui.Line) []ui.Line {
	if width >= sideBySide {
		right := width * 45 / 100
		return ui.Beside(exchange(width-right, height), p.view(right, height))
	}
	below := max(height/4, 3)
	if p.focused {
		below = max(height-7, 3)
	}
	return append(exchange(width, height-below), p.view(width, below)...)
}
