package markdown

import (
	"strings"

	gfm "github.com/yuin/goldmark/extension/ast"

	"github.com/kelpie-tui/kelpie/themes"
	"github.com/kelpie-tui/kelpie/ui"
)

// table returns aligned columns, or where those do not fit, each row as a list of named values.
func (r renderer) table(table *gfm.Table, width int) (doc ui.Doc) {
	const gap = 2
	var rows [][]ui.Line
	widths := make([]int, len(table.Alignments))
	for row := table.FirstChild(); row != nil; row = row.NextSibling() {
		cells := make([]ui.Line, len(widths))
		for cell, x := row.FirstChild(), 0; cell != nil && x < len(cells); cell, x = cell.NextSibling(), x+1 {
			cells[x] = ui.Join(r.inline(cell, map[bool]themes.Tone{true: themes.Bold}[rows == nil])...)
			widths[x] = max(widths[x], cells[x].Width())
		}
		rows = append(rows, cells)
	}
	total := -gap
	for _, column := range widths {
		total += column + gap
	}
	for y, cells := range rows {
		if total > width && len(rows) > 1 {
			if y > 1 {
				doc.Add()
			}
			for x := 0; x < len(cells) && y > 0; x++ {
				doc.Labelled(ui.Join(rows[0][x].In(themes.Dim), ui.Dim(": ")), cells[x])
			}
			continue
		}
		var line ui.Line
		for x, cell := range cells {
			if table.Alignments[x] == gfm.AlignRight {
				cell = ui.Join(ui.Spaces(widths[x]-cell.Width()), cell)
			}
			line = append(append(line, ui.Spaces(min(x, 1)*gap)...), cell.Fit(widths[x])...)
		}
		if doc.Add(line); y == 0 {
			doc.Add(ui.Dim(strings.Repeat("─", max(min(total, width), 0))))
		}
	}
	return doc
}
