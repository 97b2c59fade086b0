package ui

import (
	"fmt"
	"slices"

	"github.com/kelpie-tui/kelpie/themes"
)

// Column is one column of a Table.
type Column[T any] struct {
	Title string
	Cell  func(T) Line
	Min   int  // it may be cut down to this many cells; 0 means it is never cut
	Spare int  // on a narrow screen the columns with the highest value go first; 0 means it stays
	Right bool // aligned to the right
	// Compare orders rows by it, where the text of its cells would not do.
	Compare func(a, b T) int
}

// Table is a list with a cursor that follows its row by key. It draws only the rows on screen.
type Table[T any, K comparable] struct {
	Columns []Column[T]
	Key     func(T) K
	Tail    bool // an unmoved cursor stays on the last row, not the first
	Bare    bool // no heading
	Fixed   bool // the order of the rows is their meaning
	Marks   map[K]bool

	given, rows []T // before and after sorting
	sortedBy    int // a column, counted from 1
	descending  bool
	cursor, top int
	height      int
	moved       bool // the user has chosen a row
	sought      *K
	widths      []int // these only grow, so that columns hold still while scrolling

	// The cells of the last View, by row, which stand if only the cursor has moved since.
	drawn     map[int][]Line
	onlyMoved bool
}

// SetRows replaces the rows.
func (t *Table[T, K]) SetRows(rows []T) {
	selected, had := t.Selected()
	t.given, rows = rows, t.sorted(rows)
	t.rows, t.drawn = rows, nil
	if t.sought != nil {
		if i := slices.IndexFunc(rows, func(row T) bool { return t.Key(row) == *t.sought }); i >= 0 {
			selected, had, t.moved, t.sought = rows[i], true, true, nil
		}
	}
	switch {
	case !t.moved && t.Tail:
		t.cursor = len(rows) - 1
	case !t.moved || !had:
		t.cursor = 0
	case t.cursor >= len(rows) || t.Key(rows[t.cursor]) != t.Key(selected):
		key := t.Key(selected)
		if i := slices.IndexFunc(rows, func(row T) bool { return t.Key(row) == key }); i >= 0 {
			t.cursor = i
		}
	}
	t.cursor = max(min(t.cursor, len(rows)-1), 0)
}

// SetColumns replaces the columns, and keeps the order if its column is still there.
func (t *Table[T, K]) SetColumns(columns []Column[T]) {
	if t.sortedBy > 0 {
		t.sortedBy = 1 + slices.IndexFunc(columns, func(c Column[T]) bool { return c.Title == t.Columns[t.sortedBy-1].Title })
	}
	t.Columns, t.widths = columns, nil
	t.SetRows(t.given)
}

// Rows returns the rows.
func (t *Table[T, K]) Rows() []T { return t.rows }

// Selected returns the row under the cursor, if there is one.
func (t *Table[T, K]) Selected() (row T, ok bool) {
	if t.cursor >= len(t.rows) {
		return row, false
	}
	return t.rows[t.cursor], true
}

// Hold makes the cursor follow the row that it is on, as it does once the user has moved it.
func (t *Table[T, K]) Hold() { t.moved = true }

// Seek sends the cursor to a row once it is listed, unless the user has moved it by then.
func (t *Table[T, K]) Seek(key K) { t.sought = &key }

// Reset sends the cursor back to where it starts.
func (t *Table[T, K]) Reset() {
	t.moved = false
	t.SetRows(t.given)
}

// ToggleMark marks or unmarks the selected row.
func (t *Table[T, K]) ToggleMark() {
	row, ok := t.Selected()
	if !ok {
		return
	}
	if t.Marks == nil {
		t.Marks = map[K]bool{}
	}
	if key := t.Key(row); t.Marks[key] {
		delete(t.Marks, key)
	} else {
		t.Marks[key] = true
	}
	t.Hold()
}

// Chosen returns the marked rows that are listed, or else the selected one.
func (t *Table[T, K]) Chosen() []T {
	var chosen []T
	for _, row := range t.rows {
		if len(t.Marks) > 0 && t.Marks[t.Key(row)] {
			chosen = append(chosen, row)
		}
	}
	if row, ok := t.Selected(); ok && chosen == nil {
		return []T{row}
	}
	return chosen
}

func (t *Table[T, K]) move(n int) {
	t.cursor = max(min(t.cursor+n, len(t.rows)-1), 0)
	t.moved, t.onlyMoved, t.sought = !t.Tail || t.cursor < len(t.rows)-1, true, nil
}

// Keys are those that move the cursor.
func (t *Table[T, K]) Keys() []Binding {
	first := func() { t.cursor, t.moved = 0, t.Tail }
	return slices.Concat(moveKeys(t.move, first, func() { t.move(len(t.rows)) }), pageKeys(func(pages int) { t.move(pages * t.height) }), t.sortKeys())
}

// Place says which row is selected.
func (t *Table[T, K]) Place() Line {
	if len(t.rows) == 0 {
		return nil
	}
	return Dim(fmt.Sprintf("%d/%d", t.cursor+1, len(t.rows)))
}

// Visible returns the rows that the last View drew.
func (t *Table[T, K]) Visible() []T {
	return t.rows[min(t.top, len(t.rows)):min(t.top+t.height, len(t.rows))]
}

// View returns the heading and the rows on screen. Without the focus it shows no cursor.
func (t *Table[T, K]) View(width, height int, focused bool) []Line {
	if t.widths == nil {
		t.widths = make([]int, len(t.Columns))
	}
	var grid [][]Line
	if t.height = max(height, 1); !t.Bare {
		t.height = max(height-1, 1)
		grid = append(grid, t.cells(t.heading))
	}
	// It scrolls a few rows ahead of the cursor, as a frame in which every row moves costs thrice as much.
	if ahead := t.height / 10; t.cursor >= t.top+t.height {
		t.top = t.cursor - t.height + 1 + ahead
	} else if t.cursor < t.top {
		t.top = t.cursor - ahead
	}
	t.top = max(min(t.top, len(t.rows)-t.height), 0)
	first, drawn := len(grid), make(map[int][]Line, t.height)
	for y, row := range t.Visible() {
		cells := t.drawn[t.top+y]
		if cells == nil || !t.onlyMoved {
			cells = t.cells(func(c Column[T]) Line { return c.Cell(row) })
		}
		grid, drawn[t.top+y] = append(grid, cells), cells
	}
	t.drawn, t.onlyMoved = drawn, false

	widths, gap := t.layout(width - 3)
	lines := make([]Line, len(grid))
	for y, cells := range grid {
		i := t.top + y - first
		selected, marked := y >= first && focused && i == t.cursor, y >= first && len(t.Marks) > 0 && t.Marks[t.Key(t.rows[i])]
		line := make(Line, 0, 2*len(cells)+4)
		line = append(line, span{text: " ", tone: themes.Accent}, span{text: " ", tone: themes.Title})
		if selected {
			line[0].text = "▌"
		}
		if y >= first {
			line[0].click = func() { t.move(i - t.cursor) }
		}
		if marked {
			line[1].text = "+"
		}
		owed := 0 // the space before the next cell
		for x, cell := range cells {
			if widths[x] == 0 {
				continue
			}
			cell = cell.Clip(widths[x])
			spare := widths[x] - cell.Width()
			if t.Columns[x].Right {
				owed, spare = owed+spare, 0
			}
			line, owed = append(append(line, Spaces(owed)...), cell...), spare+gap
		}
		if lines[y] = line; selected {
			lines[y] = line.Fit(width).Selected()
		}
	}
	return lines
}

func (t *Table[T, K]) heading(c Column[T]) Line {
	switch {
	case t.sortedBy == 0 || t.Columns[t.sortedBy-1].Title != c.Title:
		return Dim(c.Title)
	case t.descending:
		return Accent(c.Title + "↓")
	}
	return Accent(c.Title + "↑")
}

func (t *Table[T, K]) cells(cell func(Column[T]) Line) []Line {
	cells := make([]Line, len(t.Columns))
	for i, column := range t.Columns {
		cells[i] = cell(column).Clip(1000)
		t.widths[i] = max(t.widths[i], cells[i].Width())
	}
	return cells
}

// layout fits the columns into room. It cuts what may be cut before it leaves out a spare column.
func (t *Table[T, K]) layout(room int) (widths []int, gap int) {
	widths = slices.Clone(t.widths)
	need := func(gap int, cut bool) int {
		total := -gap
		for i, width := range widths {
			if least := t.Columns[i].Min; cut && least > 0 {
				width = min(width, least)
			}
			if width > 0 {
				total += width + gap
			}
		}
		return total
	}
	var spare []int
	for i, column := range t.Columns {
		if column.Spare > 0 && i != t.sortedBy-1 {
			spare, widths[i] = append(spare, i), 0
		}
	}
	slices.SortFunc(spare, func(a, b int) int { return t.Columns[a].Spare - t.Columns[b].Spare })
	for _, i := range spare {
		if widths[i] = t.widths[i]; need(2, true) > room {
			widths[i] = 0
		}
	}
	for gap = 3; gap > 1 && need(gap, gap == 2) > room; {
		gap--
	}
	for over := need(gap, false) - room; over > 0; over-- {
		widest := -1
		for i, column := range t.Columns {
			if column.Min > 0 && widths[i] > column.Min && (widest < 0 || widths[i]-column.Min > widths[widest]-t.Columns[widest].Min) {
				widest = i
			}
		}
		if widest < 0 {
			break
		}
		widths[widest]--
	}
	return widths, gap
}
