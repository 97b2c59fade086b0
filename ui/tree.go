package ui

import (
	"bytes"
	"fmt"
	"slices"

	"github.com/kelpie-tui/kelpie/internal/jsondoc"
	"github.com/kelpie-tui/kelpie/internal/needle"
	"github.com/kelpie-tui/kelpie/internal/words"
	"github.com/kelpie-tui/kelpie/themes"
)

// Tree shows JSON as rows that fold. It touches only the rows on screen.
type Tree struct {
	*jsondoc.Outline
	folded      []bool
	cursor, top int
	height      int
	search      *needle.Needle
}

// NewTree returns a tree with every row unfolded.
func NewTree(o *jsondoc.Outline) *Tree { return &Tree{Outline: o, folded: make([]bool, o.Len())} }

// Cursor returns the selected row.
func (t *Tree) Cursor() int { return t.cursor }

// Foldable reports whether the selected row holds others.
func (t *Tree) Foldable() bool { return t.After(t.cursor) > t.cursor+1 }

// shown returns the row that stands for i: itself, or its outermost ancestor that is folded.
func (t *Tree) shown(i int) int {
	for above := t.Parent(i); above >= 0; above = t.Parent(above) {
		if t.folded[above] {
			i = above
		}
	}
	return i
}

// moved returns the row that is n shown rows on, or the last one that way.
func (t *Tree) moved(i, n int) int {
	for ; n < 0 && i > 0; n++ {
		i = t.shown(i - 1)
	}
	for ; n > 0; n-- {
		next := i + 1
		if t.folded[i] {
			next = t.After(i)
		}
		if next == t.Len() {
			break
		}
		i = next
	}
	return i
}

func (t *Tree) foldAll(folded bool) {
	for i := range t.folded {
		t.folded[i] = folded && i > 0
	}
	t.cursor = t.shown(t.cursor)
}

// Keys are those that move, fold and search. Enter on a row that holds no others is left to the screen.
func (t *Tree) Keys(app *App) []Binding {
	move := func(n int) { t.cursor = t.moved(t.cursor, n) }
	return slices.Concat([]Binding{
		{Keys: "enter space", Help: "fold: or unfold", Hint: true, Inactive: !t.Foldable(), Do: func() { t.folded[t.cursor] = !t.folded[t.cursor] }},
		{Keys: "left h", Help: "fold, or go to the row above this level", Do: func() {
			if t.Foldable() && !t.folded[t.cursor] {
				t.folded[t.cursor] = true
			} else {
				t.cursor = max(t.Parent(t.cursor), 0)
			}
		}},
		{Keys: "right l", Help: "unfold", Do: func() { t.folded[t.cursor] = false }},
		{Keys: "-", Help: "fold all", Hint: true, Do: func() { t.foldAll(true) }},
		{Keys: "+ =", Help: "unfold all", Do: func() { t.foldAll(false) }},
	}, moveKeys(move, func() { t.cursor = 0 }, func() { t.cursor = t.shown(t.Len() - 1) }),
		pageKeys(func(pages int) { move(pages * t.height) }), searchKeys(app, t.search, t.Find, t.next))
}

// Find goes to the first match from the cursor on, and reports whether there is one.
func (t *Tree) Find(text string) bool {
	t.search = searchFor(text)
	return text == "" || t.findFrom(t.Start(t.cursor), 1)
}

func (t *Tree) next(direction int) bool {
	return t.findFrom(t.Start(t.cursor+max(direction, 0)), direction)
}

func (t *Tree) findFrom(from, direction int) bool {
	index, at := map[int]func([]byte) int{1: t.search.IndexBytes, -1: t.search.LastIndexBytes}[direction], -1
	for _, part := range map[int][][2]int{1: {{from, len(t.Text)}, {0, from}}, -1: {{0, from}, {from, len(t.Text)}}}[direction] {
		if at = index(t.Text[part[0]:part[1]]); at >= 0 {
			t.cursor = t.RowAt(part[0] + at)
			break
		}
	}
	for above := t.Parent(t.cursor); at >= 0 && above >= 0; above = t.Parent(above) {
		t.folded[above] = false
	}
	return at >= 0
}

// Place says which row is selected.
func (t *Tree) Place() Line { return Dim(fmt.Sprintf("%d/%d", t.cursor+1, t.Len())) }

// View returns the rows on screen, each exactly width cells.
func (t *Tree) View(width, height int) []Line {
	t.height = max(height, 1)
	t.top = max(min(t.shown(t.top), t.cursor, t.moved(t.shown(t.Len()-1), 1-t.height)), t.moved(t.cursor, 1-t.height))
	var lines []Line
	for i := t.top; len(lines) < height; i = t.moved(i, 1) {
		line := Join(Spaces(1), t.line(i, width-2)).Fit(width)
		if i == t.cursor {
			line = Join(Accent("▌"), line[1:]).Selected()
		}
		if lines = append(lines, line); t.moved(i, 1) == i {
			break
		}
	}
	return lines
}

func (t *Tree) line(i, width int) Line {
	depth := 0
	for above := t.Parent(i); above >= 0 && depth < width/4; above = t.Parent(above) {
		depth++
	}
	mark, value := "  ", t.Value(i)
	if t.After(i) > i+1 {
		mark = map[bool]string{false: "▾ ", true: "▸ "}[t.folded[i]]
	}
	line := Join(Spaces(2*depth), Dim(mark))
	if name, named := t.Name(i); named {
		line = Join(line, Accent(name[:min(len(name), 4*width)]).highlight(t.search).Clip(width/2), Dim(": "))
	} else if i > 0 {
		line = Join(line, Dim(name+": "))
	}
	excerpt := func(from int) string {
		return string(bytes.ToValidUTF8(value[from:min(from+4*width, len(value))], nil))
	}
	switch kind := value.Kind(); {
	case mark != "  ":
		line = Join(line, Dim(words.Count(t.Size(i), map[bool]string{true: "key", false: "item"}[kind == '{'])))
		if t.folded[i] {
			line = Join(line, Dim("  "+excerpt(0)))
		}
	case kind != '"':
		line = Join(line, Toned(themes.Literal, excerpt(0)).highlight(t.search))
	default:
		// A match deep in a long string is brought into view.
		from := 0
		if i == t.cursor && t.search != nil && len(value) > width-line.Width() {
			from = max(t.search.IndexBytes(value)-10, 0)
		}
		line = Join(line, Dim(map[bool]string{true: "…"}[from > 0]), Plain(excerpt(from)).highlight(t.search))
	}
	return line.Clip(width)
}
