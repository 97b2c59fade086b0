package ui

import (
	"cmp"
	"fmt"
	"regexp"

	"github.com/kelpie-tui/kelpie/themes"
)

// Pager scrolls a Doc. It wraps only the paragraphs on screen, so a document's size does not slow it.
type Pager struct {
	Follow bool // stay at the end as the document grows

	doc           Doc
	top           position
	width, height int
	wrapped       map[int][]Line
	search        *regexp.Regexp
	found         int // the paragraph of the current match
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
		if p.wrapped == nil || len(p.wrapped) > 1000 {
			p.wrapped = map[int][]Line{}
		}
		paragraph := p.doc[i]
		if p.search != nil {
			paragraph = Paragraph{Label: paragraph.Label, Text: highlight(paragraph.text(), p.search)}
		}
		rows = paragraph.rows(p.width)
		p.wrapped[i] = rows
	}
	return rows
}

func highlight(line Line, search *regexp.Regexp) Line {
	var out Line
	done := 0
	for _, match := range search.FindAllStringIndex(line.String(), 1000) {
		before, rest := line.split(match[0] - done)
		found, rest := rest.split(match[1] - match[0])
		out, line, done = append(append(out, before...), found.In(themes.Match)...), rest, match[1]
	}
	return append(out, line...)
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
	p.Follow = n > 0 && p.top.compare(p.lastPage()) >= 0 && p.lastPage() != position{}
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
		return Dim(fmt.Sprintf("%d%%", 100*p.top.paragraph/(last.paragraph+1)))
	}
}

// PageKeys are the keys that scroll and that no text field wants.
func (p *Pager) PageKeys() []Binding {
	return pageKeys(func(pages int) { p.Scroll(pages * max(p.height-1, 1)) })
}

// Keys are those of a pager that has the screen to itself.
func (p *Pager) Keys(app *App) []Binding {
	var idle string
	if p.search == nil {
		idle = "Search with / first."
	}
	return append(append(moveKeys(p.Scroll, p.Top, func() { p.Follow = true }), p.PageKeys()...),
		Binding{Keys: "/", Help: "search", Hint: true, Do: func() { app.Ask(Prompt{Label: "/", Accept: func(text string) { p.find(app, text) }}) }},
		Binding{Keys: "n", Help: "next match", WhyNot: idle, Do: func() { p.next(app, 1) }},
		Binding{Keys: "N", Help: "previous match", WhyNot: idle, Do: func() { p.next(app, -1) }},
	)
}

func (p *Pager) find(app *App, text string) {
	if p.search, p.wrapped, p.found = nil, nil, p.top.paragraph-1; text != "" {
		p.search = regexp.MustCompile("(?i)" + regexp.QuoteMeta(Plain(text).String()))
		p.next(app, 1)
	}
}

func (p *Pager) next(app *App, direction int) {
	for step := range len(p.doc) {
		i := ((p.found+direction*(step+1))%len(p.doc) + len(p.doc)) % len(p.doc)
		if !p.search.MatchString(p.doc[i].text().String()) {
			continue
		}
		p.found, p.top, p.Follow = i, position{paragraph: i}, false
		for row, line := range p.rows(i) {
			if p.search.MatchString(line.String()) {
				p.top.row = row
				break
			}
		}
		p.top = p.moved(p.top, -min(2, p.height/3))
		return
	}
	app.Flash(Warn("Not found."))
}
