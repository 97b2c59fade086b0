package ui

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/kelpie-tui/kelpie/themes"
)

// sortKey orders cells: bad news first, then by a leading number, then by the words.
type sortKey struct {
	calm   int
	number float64
	text   string
}

var seconds = map[string]float64{"ms": 0.001, "s": 1, "m": 60, "h": 3600, "d": 86400}

func sortKeyOf(cell Line) sortKey {
	k := sortKey{calm: 3, text: strings.ToLower(strings.TrimLeftFunc(cell.String(), func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) }))}
	if len(cell) > 0 {
		if i := slices.Index([]themes.Tone{themes.Bad, themes.Warn, themes.Held}, cell[0].tone); i >= 0 {
			k.calm = i
		}
	}
	unit := strings.TrimLeft(k.text, "0123456789.")
	if unit == k.text {
		return k
	} else if number, err := strconv.ParseFloat(k.text[:len(k.text)-len(unit)], 64); err == nil {
		k.number, k.text = number*cmp.Or(seconds[unit], 1), ""
	}
	return k
}

// sorted returns the rows in the order that the user has chosen. Ties stay as they were given.
func (t *Table[T, K]) sorted(rows []T) []T {
	if t.sortedBy == 0 {
		return rows
	}
	column, keys, order := t.Columns[t.sortedBy-1], make([]sortKey, len(rows)), make([]int, len(rows))
	for i, row := range rows {
		if order[i] = i; column.Compare == nil {
			keys[i] = sortKeyOf(column.Cell(row))
		}
	}
	compare := func(i, j int) int {
		if column.Compare != nil {
			return column.Compare(rows[i], rows[j])
		} else if a, b := &keys[i], &keys[j]; a.calm != b.calm || a.number != b.number {
			return cmp.Or(a.calm-b.calm, cmp.Compare(a.number, b.number))
		}
		return strings.Compare(keys[i].text, keys[j].text)
	}
	direction := map[bool]int{false: 1, true: -1}[t.descending]
	slices.SortFunc(order, func(i, j int) int { return cmp.Or(direction*compare(i, j), i-j) }) // a stable sort takes thrice as long
	sorted := make([]T, len(rows))
	for to, from := range order {
		sorted[to] = rows[from]
	}
	return sorted
}

// SortBy sorts by the column whose title starts so, or the other way round if it already does. It reports whether there is one.
func (t *Table[T, K]) SortBy(title string) bool {
	i := slices.IndexFunc(t.Columns, func(c Column[T]) bool { return strings.EqualFold(c.Title, title) })
	if i < 0 {
		i = slices.IndexFunc(t.Columns, func(c Column[T]) bool { return strings.HasPrefix(c.Title, strings.ToUpper(title)) })
	}
	if i >= 0 {
		t.sort(i+1, t.sortedBy == i+1 && !t.descending)
	}
	return i >= 0
}

func (t *Table[T, K]) sort(by int, descending bool) {
	t.sortedBy, t.descending = (by+len(t.Columns)+1)%(len(t.Columns)+1), descending
	t.SetRows(t.given)
}

func (t *Table[T, K]) sortKeys() []Binding {
	return When(!t.Bare && !t.Fixed,
		Binding{Keys: ">", Help: "sort: by the next column, and after the last as at first", Do: func() { t.sort(t.sortedBy+1, false) }},
		Binding{Keys: "<", Help: "sort by the column before", Do: func() { t.sort(t.sortedBy-1, false) }},
		Binding{Keys: "I", Help: "sort the other way round", Do: func() { t.sort(max(t.sortedBy, 1), !t.descending) }},
	)
}
