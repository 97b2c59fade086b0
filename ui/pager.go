package ui

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/kelpie-tui/kelpie/internal/needle"
	"github.com/kelpie-tui/kelpie/themes"
)

// Pager scrolls a Doc. It wraps only the paragraphs on screen, so a document's size does not slow it.
type Pager struct {
	Follow bool // stay at the end as the document grows
	NoWrap bool // cut each paragraph to one row; it takes effect with the next Set

	doc           Doc
	top           position
	left          int // the cells that are scrolled past, under NoWrap
	width, height int
	wrapped       map[int][]Line
	search        *needle.Needle
	found         position // of the current match
}

// position is a row of a paragraph.
type position struct{ paragraph, row int }

func (p position) compare(q position) int { return cmp.Or(p.paragraph-q.paragraph, p.row-q.row) }

// Set replaces the document, and keeps the place in it.
func (p *Pager) Set(doc Doc) { p.doc, p.wrapped = doc, nil }

// Doc returns the document.
func (p *Pager) Doc() Doc { return p.doc }

// Top goes to the start.
func (p *Pager) Top() { p.top, p.Follow = position{}, false }

func (p *Pager) rows(i int) []Line {
	rows, ok := p.wrapped[i]
	if !ok {
		if p.wrapped == nil || len(p.wrapped) > 200 {
			p.wrapped = map[int][]Line{}
		}
		if paragraph := p.doc[i]; p.NoWrap {
			rows = []Line{Join(paragraph.Label, paragraph.Text.highlight(p.search).from(p.left)).Clip(p.width)}
		} else {
			rows = paragraph.rows(p.width, p.search)
		}
		p.wrapped[i] = rows
	}
	return rows
}

// moved returns the position n rows on, within the document.
func (p *Pager) moved(at position, n int) position {
	for at.row += n; at.row < 0 && at.paragraph > 0; {
		at.paragraph--
		at.row += len(p.rows(at.paragraph))
	}
	for at.paragraph < len(p.doc) && at.row >= len(p.rows(at.paragraph)) {
		at.row -= len(p.rows(at.paragraph))
		at.paragraph++
	}
	return position{at.paragraph, max(at.row, 0)}
}

func (p *Pager) lastPage() position { return p.moved(position{paragraph: len(p.doc)}, -p.height) }

// Scroll moves by n rows. Reaching the end of a document that was scrolled starts following it.
func (p *Pager) Scroll(n int) {
	p.top = p.moved(position{min(p.top.paragraph, len(p.doc)), p.top.row}, n)
	p.Follow = n > 0 && p.top.compare(p.lastPage()) >= 0 && (p.Follow || p.lastPage() != position{})
}

// View returns the rows on screen.
func (p *Pager) View(width, height int) []Line {
	if width != p.width {
		p.wrapped = nil
	}
	p.width, p.height = width, height
	if last := p.lastPage(); p.Follow || p.top.compare(last) > 0 {
		p.top = last
	}
	p.top = p.moved(p.top, 0)
	var lines []Line
	for at := p.top; at.paragraph < len(p.doc) && len(lines) < height; at = (position{paragraph: at.paragraph + 1}) {
		rows := p.rows(at.paragraph)[at.row:]
		lines = append(lines, rows[:min(len(rows), height-len(lines))]...)
	}
	return lines
}

// Place says how far down the view is, or nothing when all is in view.
func (p *Pager) Place() Line {
	switch last := p.lastPage(); {
	case last == position{}:
		return nil
	case p.top == position{}:
		return Dim("more ↓")
	case p.top == last:
		return Dim("end")
	default:
		return Dim(fmt.Sprintf("%d%%", int(100*p.depth(p.top)/p.depth(last))))
	}
}

func (p *Pager) depth(at position) float64 {
	return float64(at.paragraph) + float64(at.row)/float64(len(p.rows(min(at.paragraph, len(p.doc)-1))))
}

// PageKeys are the keys that scroll and that no text field wants.
func (p *Pager) PageKeys() []Binding {
	return pageKeys(func(pages int) { p.Scroll(pages * max(p.height-1, 1)) })
}

// Keys are those of a pager that has the screen to itself.
func (p *Pager) Keys(app *App) []Binding {
	sideways := func(by int) func() { return func() { p.left, p.wrapped = max(p.left+by*p.width/4, 0), nil } }
	return slices.Concat(moveKeys(p.Scroll, p.Top, func() { p.Follow = true }),
		When(p.NoWrap, Binding{Keys: "right", Help: "scroll to the right", Do: sideways(1)}, Binding{Keys: "left", Help: "and back", Do: sideways(-1)}), p.PageKeys(), searchKeys(app, p.search, p.Find, p.next))
}

// Find goes to the first match from the top of the screen on, and reports whether there is one.
func (p *Pager) Find(text string) bool {
	p.search, p.wrapped, p.found = searchFor(text), nil, position{p.top.paragraph, p.top.row - 1}
	return text == "" || p.next(1)
}

func (p *Pager) next(direction int) bool {
	for step := 0; step <= len(p.doc) && len(p.doc) > 0; step++ {
		i := ((p.found.paragraph+direction*step)%len(p.doc) + len(p.doc)) % len(p.doc)
		if !p.doc[i].mentions(p.search) {
			continue
		}
		var matches []int
		for row, line := range p.rows(i) {
			if slices.ContainsFunc(line, func(s span) bool { return s.tone == themes.Match }) {
				matches = append(matches, row)
			}
		}
		if matches == nil {
			matches = []int{len(p.rows(i)) - 1} // it runs over the chunk's end, or is in markup
		}
		if step == 0 {
			matches = slices.DeleteFunc(matches, func(row int) bool { return (row-p.found.row)*direction <= 0 })
		}
		if len(matches) > 0 {
			p.found = position{i, matches[map[int]int{1: 0, -1: len(matches) - 1}[direction]]}
			p.top, p.Follow = p.moved(p.found, -min(2, p.height/3)), false
			return true
		}
	}
	return false
}
