package views

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/kelpie-tui/kelpie/backend/fleet"
	"github.com/kelpie-tui/kelpie/backend/kube"
	"github.com/kelpie-tui/kelpie/internal/words"
	"github.com/kelpie-tui/kelpie/themes"
	"github.com/kelpie-tui/kelpie/ui"
	"github.com/kelpie-tui/kelpie/views/page"
)

// list is a filtered table with a pane that explains the selected row.
type list[T any, K comparable] struct {
	table   ui.Table[T, K]
	filter  string
	total   int // rows before the filter
	counted int // and after it, where several lines make one

	// Of a list of the fleet.
	parsed  *fleet.Filter // the last filter that could be read
	mistake error
	seen    *fleet.Snapshot
	traced  *wired
}

func (l *list[T, K]) setFilter(text string) { l.filter = strings.TrimSpace(text) }

func (l *list[T, K]) sortBy(column string) bool { return !l.table.Fixed && l.table.SortBy(column) }

// parse reads the filter in the fleet's language. While it has a mistake, as on the way to a longer one, the one before holds.
func (l *list[T, K]) parse(c *console) *fleet.Filter {
	filter, err := fleet.ParseFilter(l.filter)
	l.parsed, l.mistake, l.traced = cmp.Or(filter, l.parsed, new(fleet.Filter)), err, nil
	if l.parsed.Has("auth") {
		c.store.WatchSidecars(c.snapshot.Workloads)
	}
	if l.parsed.Has("uses") {
		l.traced = c.trace()
		l.parsed.Tools = l.traced.tools
	}
	return l.parsed
}

// outdated reports, once for each change, that the rows need to be worked out again.
func (l *list[T, K]) outdated(c *console) bool {
	changed := l.seen != c.snapshot || l.traced != nil && l.traced != c.trace()
	l.seen = c.snapshot
	return changed
}

// plainColumns turns badges into cells.
func plainColumns[T any](from []page.Column[T]) []ui.Column[T] {
	all := make([]ui.Column[T], len(from))
	for i, column := range from {
		all[i] = ui.Column[T]{Title: column.Title, Min: column.Min, Spare: column.Spare, Cell: func(row T) ui.Line { return column.Badge(row).Line() }}
	}
	return all
}

// columns is plainColumns for what is watched. Stale rows are drawn dim, so that none looks live.
func columns[T any](c *console, from []page.Column[T]) []ui.Column[T] {
	all := plainColumns(from)
	for i, column := range from {
		all[i].Cell = func(row T) ui.Line {
			badge := column.Badge(row)
			if badge.Tone != themes.Bad && c.stale() != nil {
				badge.Tone = themes.Dim
			}
			return badge.Line()
		}
	}
	return all
}

// filterKeys returns / and esc. refresh must apply l.filter to the table.
func (l *list[T, K]) filterKeys(app *ui.App, refresh func()) []ui.Binding {
	set := func(text string) {
		if l.filter = text; text != "" {
			l.table.Reset()
		}
		refresh()
	}
	unset := func() {
		if len(l.table.Marks) > 0 {
			l.table.Marks = nil
			return
		}
		l.table.Hold()
		set("")
	}
	return []ui.Binding{
		{Keys: "/", Help: "filter", Hint: true, Do: func() { app.Ask(ui.Prompt{Label: "/", Text: l.filter, Change: set, Cancel: func() { set("") }}) }},
		{Keys: "esc", Help: "clear: the marks, then the filter", Hint: true, Inactive: l.filter == "" && len(l.table.Marks) == 0, Do: unset},
	}
}

// pane is what a list draws around its rows.
type pane struct {
	title     ui.Line
	right     ui.Line
	head      ui.Line // above the rows
	tone      themes.Tone
	subject   string // of the selected row
	detail    ui.Doc
	uncounted bool   // a number in the title would mislead
	tall      bool   // the detail is the point, and gets as much room as the rows leave
	empty     ui.Doc // in place of the rows when there are none at all
}

func (l *list[T, K]) view(width, height int, p pane) []ui.Line {
	rows := cmp.Or(l.counted, len(l.table.Rows()))
	box := ui.Box{Title: ui.Join(p.title, ui.Dim(fmt.Sprintf(" [%d]", rows))), Right: p.right, FootRight: l.table.Place(), Tone: p.tone}
	if p.uncounted {
		box.Title = p.title
	}
	if l.filter != "" {
		box.Right = ui.Spaced(2, p.right, ui.Join(ui.Warn("/"+l.filter), ui.Dim(fmt.Sprintf("  %d of %d", rows, l.total))))
	}
	if marked := len(l.table.Marks); marked > 0 {
		box.Foot = ui.Accent(fmt.Sprintf("%d marked", marked))
	}
	switch {
	case l.mistake != nil:
		p.head = ui.Join(ui.Bad("× "), ui.Plain(words.Sentence(l.mistake.Error())))
	case l.traced != nil && !l.traced.traced:
		p.head = ui.Dim("… following the agents' addresses; more may match")
	case l.traced != nil && l.traced.unknowns != "":
		p.head = ui.Join(ui.Warn("? "), ui.Dim(l.traced.unknowns))
	}
	var sections []ui.Section
	if p.head != nil {
		sections, height = append(sections, ui.Section{Lines: []ui.Line{p.head}}), height-2
	}
	draw := func(more ...ui.Section) []ui.Line { return box.Draw(width, append(sections, more...)...) }
	if rows == 0 {
		if l.total > 0 && l.filter != "" {
			p.empty = ui.Doc{{Text: ui.Join(ui.Plain("Nothing matches the filter. "), ui.Hint("esc", "clears it."))}}
		} else if l.total == 0 {
			box.Title = p.title // a count of 0 would look like an answer
		}
		return draw(ui.Section{Lines: append([]ui.Line{nil}, p.empty.Rows(min(ui.Inside(width), 100))...), Height: height - 2})
	}
	detail := min(max(height/7, 1), 4)
	if p.tall && p.detail == nil || height < 7 {
		return draw(ui.Section{Lines: l.table.View(width-2, height-2, true), Height: height - 2, Flush: true})
	} else if p.tall {
		detail = max(height-4-len(l.table.Rows()), (height-3)*2/5)
	}
	return draw(
		ui.Section{Lines: l.table.View(width-2, height-3-detail, true), Height: height - 3 - detail, Flush: true},
		ui.Section{Title: ui.Bold(p.subject), Lines: p.detail.Brief(ui.Inside(width), detail), Height: detail})
}

// unlisted says why a list has no rows when the cause is not that there are none, and returns nil otherwise.
func (c *console) unlisted() ui.Doc {
	s := c.snapshot
	if len(s.Workloads) > 0 && s.Listed || s.Listed && len(s.Faults) == 0 {
		return nil
	}
	if len(s.Faults) == 0 {
		return waitingFor("waiting for " + c.cluster.Server())
	}
	var doc ui.Doc
	doc.Labelled(ui.Bad("× "), ui.Plain(words.Sentence(c.snapshot.Trouble())))
	doc.Add()
	if kube.IsForbidden(s.Faults[0].Err) {
		doc.Add(ui.Plain("Name a namespace that you may read with "), ui.Accent(":ns NAME"), ui.Plain(", or ask for the rights in docs/rights.md."))
	} else {
		doc.Add(ui.Plain("kelpie keeps trying. "), ui.Hint(":q", "quits."))
	}
	return doc
}

// banner returns the one thing that is true of the whole list, if there is any.
func (c *console) banner(t fleet.Type, width int) []ui.Line {
	var doc ui.Doc
	switch {
	case len(c.snapshot.Workloads) == 0:
	case len(c.snapshot.Faults) > 0:
		doc.Labelled(ui.Bad(" × "), ui.Plain(words.Sentence(c.snapshot.Trouble())))
	case t == fleet.Tool:
	case c.tally.commonCause != "":
		doc.Labelled(ui.Warn(" ! "), ui.Plain(c.tally.commonCause+" "), ui.Hint("f", "shows the causes."))
	case c.tally.checksOff:
		doc.Labelled(ui.Warn(" ! "), ui.Plain("The platform checks no signatures here, as by default. "), ui.Hint("v", "checks them now."))
	}
	return doc.Brief(width, 2)
}
