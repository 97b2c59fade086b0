package ui

import (
	"math"
	"strings"
	"unicode/utf8"

	"github.com/kelpie-tui/kelpie/internal/needle"
	"github.com/kelpie-tui/kelpie/themes"
)

const labelWidth = 12

// chunkSize is how much of a long text is laid out at a time.
const chunkSize = 16 << 10

// Paragraph is text that wraps beside a label.
type Paragraph struct {
	Label Line // before its first row; the others are indented as far
	Text  Line

	// In place of Text, a chunk of a long text, which is laid out only while it is on screen.
	rest   string // from the chunk to the end of the text, so that a search can see across the cut
	size   int
	layout Layout
}

// Layout turns a chunk of text into paragraphs for a width.
type Layout func(text string, width int) Doc

func (p Paragraph) mentions(n *needle.Needle) bool {
	if p.layout == nil {
		return n.In(p.Text.String())
	}
	return n.In(p.rest[:min(p.size+len(n.Text)-1, len(p.rest))])
}

// laidOut returns the paragraphs that a chunk stands for.
func (p Paragraph) laidOut(width int) Doc {
	doc, label := p.layout(p.rest[:p.size], width-p.Label.Width()), p.Label
	indent := Spaces(label.Width())
	for i := range doc {
		doc[i].Label, label = Join(label, doc[i].Label), indent
	}
	return doc
}

// rows wraps the paragraph, and marks where it has the text found.
func (p Paragraph) rows(width int, found *needle.Needle) []Line {
	if p.layout != nil {
		var rows []Line
		for _, inner := range p.laidOut(width) {
			rows = append(rows, inner.rows(width, found)...)
		}
		if rows == nil {
			return []Line{p.Label}
		}
		return rows
	}
	text := p.Text.highlight(found)
	if lead := len(text.first()) - len(strings.TrimLeft(text.first(), " ")); lead > 0 && p.Label.Width()+lead <= width*2/5 {
		_, text = text.split(lead) // an indented line wraps to its own depth
		p.Label = Join(p.Label, Spaces(lead))
	}
	var above []Line
	if p.Label.Width() > width*2/5 {
		if label := strings.TrimSpace(p.Label.String()); label != "" {
			above = []Line{p.Label.Fit(width)} // beside it, the text would be a thin column
		}
		p.Label = Spaces(min(2, width/2))
	}
	indent := p.Label.Width()
	rows := text.Wrap(width - indent)
	for i, row := range rows {
		if i == 0 {
			rows[i] = Join(p.Label, row)
		} else if indent > 0 {
			rows[i] = Join(Spaces(indent), row)
		}
	}
	return append(above, rows...)
}

// Doc is a document for a Pager, or to print.
type Doc []Paragraph

// Add appends a paragraph made of the parts. With none it is a blank line.
func (d *Doc) Add(parts ...Line) { d.Labelled(nil, parts...) }

// Labelled appends a paragraph beside a label.
func (d *Doc) Labelled(label Line, parts ...Line) {
	*d = append(*d, Paragraph{Label: label, Text: Join(parts...)})
}

// Heading starts a section.
func (d *Doc) Heading(text string, more ...Line) {
	if len(*d) > 0 {
		d.Add()
	}
	d.Add(Spaced(2, Title(text), Join(more...)))
}

// Label returns a field's name, padded so that the values line up.
func Label(name string) Line { return Dim(name + " ").Fit(max(labelWidth, len(name)+1)) }

// Field appends a named value, unless it is empty.
func (d *Doc) Field(name string, parts ...Line) {
	if value := Join(parts...); len(value) > 0 {
		d.Labelled(Label(name), value)
	}
}

// Fields appends several values under one name.
func (d *Doc) Fields(name string, tone themes.Tone, values []string) {
	for _, value := range values {
		d.Field(name, Toned(tone, value))
		name = ""
	}
}

// Lines returns the layout that gives each line to style.
func Lines(style func(string) Line) Layout {
	return func(chunk string, _ int) (doc Doc) {
		for line := range strings.SplitSeq(strings.TrimSuffix(chunk, "\n"), "\n") {
			doc.Add(style(strings.ReplaceAll(strings.TrimSuffix(line, "\r"), "\t", "    ")))
		}
		return doc
	}
}

// Block appends text that may have many lines, each given to style.
func (d *Doc) Block(label Line, text string, style func(string) Line) {
	layout := Lines(style)
	d.Chunks(label, text, func(string) Layout { return layout })
}

// Chunks appends text of any length, at a cost that is small beside its size. layoutOf is called for each chunk in order.
func (d *Doc) Chunks(label Line, text string, layoutOf func(chunk string) Layout) {
	text = strings.TrimRight(text, "\r\n")
	for first := true; first || text != ""; first = false {
		size := chunkEnd(text)
		*d = append(*d, Paragraph{Label: label, rest: text, size: size, layout: layoutOf(text[:size])})
		if text = text[size:]; first && text != "" {
			label = Spaces(label.Width())
		}
	}
}

// chunkEnd prefers to cut at a blank line, then at a line's end, then at a space.
func chunkEnd(text string) int {
	if len(text) <= chunkSize {
		return len(text)
	}
	const least = chunkSize * 3 / 4
	for _, gap := range []string{"\n\n", "\n", " "} {
		if i := strings.Index(text[least:chunkSize], gap); i >= 0 {
			return least + i + len(gap)
		} else if i := strings.IndexByte(text[:least], '\n'); gap == "\n" && i >= 0 {
			return strings.LastIndexByte(text[:least], '\n') + 1
		}
	}
	end := chunkSize
	for end > chunkSize-utf8.UTFMax && !utf8.RuneStart(text[end]) {
		end--
	}
	return end
}

// Rows returns the whole document wrapped to a width.
func (d Doc) Rows(width int) []Line {
	var rows []Line
	for _, p := range d {
		rows = append(rows, p.rows(width, nil)...)
	}
	return rows
}

// Brief returns at most n rows, the last with an ellipsis if there were more.
func (d Doc) Brief(width, n int) []Line {
	var rows []Line
	for _, p := range d {
		if rows = append(rows, p.rows(width, nil)...); len(rows) > n {
			rows[n-1] = Join(rows[n-1], Dim(" …")).Clip(width)
			return rows[:n]
		}
	}
	return rows
}

// String returns the document as plain text, with no line wrapped.
func (d Doc) String() string {
	var out strings.Builder
	midLine := false
	for _, p := range d {
		lines := Doc{p}
		if p.layout != nil {
			lines = p.laidOut(math.MaxInt32)
		}
		for i, line := range lines {
			if midLine {
				line.Label = nil
			}
			text := Join(line.Label, line.Text).String()
			if midLine = i == len(lines)-1 && p.size < len(p.rest) && p.rest[p.size-1] != '\n'; !midLine {
				text = strings.TrimRight(text, " ") + "\n"
			}
			out.WriteString(text)
		}
	}
	return out.String()
}
