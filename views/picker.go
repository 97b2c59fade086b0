package views

import (
	"slices"

	"github.com/kelpie-tui/kelpie/ui"
	"github.com/kelpie-tui/kelpie/views/page"
)

// picker is a list of an inspector's own things, with the selected one laid out below it.
type picker[T any, K comparable] struct {
	list[T, K]
	app  *ui.App
	all  []T
	pane pane

	match  func(rows []T, filter string) []T
	update func()                                // before each drawing; it may call set
	detail func(T) (string, ui.Doc)              // nil for none
	keys   func(row T, none string) []ui.Binding // none says why there is no row, or is ""
}

func newPicker[T any, K comparable](app *ui.App, title ui.Line, columns []page.Column[T], key func(T) K) *picker[T, K] {
	p := &picker[T, K]{app: app, pane: pane{title: title, tall: true}}
	p.table.Key, p.table.Columns = key, plainColumns(columns)
	p.match = func(rows []T, filter string) []T { return page.Filter(columns, rows, filter) }
	return p
}

func itself[T any](row T) T { return row }

func (p *picker[T, K]) set(rows []T) {
	p.all, p.total = rows, len(rows)
	p.refresh()
}

func (p *picker[T, K]) refresh() { p.table.SetRows(p.match(p.all, p.filter)) }

func (p *picker[T, K]) Keys() []ui.Binding {
	row, ok := p.table.Selected()
	return slices.Concat(p.keys(row, when(!ok, "There is nothing in the list.")), p.filterKeys(p.app, p.refresh), p.table.Keys())
}

func (p *picker[T, K]) View(width, height int) []ui.Line {
	if p.update != nil {
		p.update()
	}
	pane := p.pane
	if row, ok := p.table.Selected(); ok && p.detail != nil {
		pane.subject, pane.detail = p.detail(row)
	}
	return p.view(width, height, pane)
}
