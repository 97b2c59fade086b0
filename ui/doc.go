package ui

import (
	"strings"

	"github.com/kelpie-tui/kelpie/themes"
)

const labelWidth = 12

// Paragraph is text that wraps beside a label.
type Paragraph struct {
	Label Line // before its first row; the others are indented as far
	Text  Line

	// In place of Text, for long documents: only what is shown gets styled.
	raw   string
	style func(string) Line
}

func (p Paragraph) text() Line {
	if p.style == nil {
		return p.Text
	}
	return p.style(strings.ReplaceAll(p.raw, "\t", "    "))
}

func (p Paragraph) rows(width int) []Line {
	text := p.text()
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

// Block appends text that may have many lines, each given to style.
func (d *Doc) Block(label Line, text string, style func(string) Line) {
	indent := Spaces(label.Width())
	for line := range strings.SplitSeq(strings.TrimRight(text, "\r\n"), "\n") {
		*d = append(*d, Paragraph{Label: label, raw: strings.TrimSuffix(line, "\r"), style: style})
		label = indent
	}
}

// Rows returns the whole document wrapped to a width.
func (d Doc) Rows(width int) []Line {
	var rows []Line
	for _, p := range d {
		rows = append(rows, p.rows(width)...)
	}
	return rows
}

// Brief returns at most n rows, the last with an ellipsis if there were more.
func (d Doc) Brief(width, n int) []Line {
	var rows []Line
	for _, p := range d {
		if rows = append(rows, p.rows(width)...); len(rows) > n {
			rows[n-1] = Join(rows[n-1], Dim(" …")).Clip(width)
			return rows[:n]
		}
	}
	return rows
}

// JSON styles one line of indented JSON.
func JSON(line string) Line {
	value := strings.TrimLeft(line, " ")
	out := Plain(line[:len(line)-len(value)])
	if end := closingQuote(value); end > 0 && strings.HasPrefix(value[end:], ":") {
		out, value = Join(out, Accent(value[:end]), Dim(":")), value[end+1:]
	}
	switch start := strings.TrimLeft(value, " "); {
	case strings.Trim(start, "{}[],") == "":
		return Join(out, Dim(value))
	case strings.IndexByte("-0123456789tfn", start[0]) >= 0 && !strings.Contains(start, " "):
		literal := strings.TrimSuffix(value, ",")
		return Join(out, Toned(themes.Literal, literal), Dim(value[len(literal):]))
	}
	return Join(out, Plain(value))
}

// closingQuote returns the length of the string that text starts with, or 0.
func closingQuote(text string) int {
	for i := 1; i < len(text) && text[0] == '"'; i++ {
		switch text[i] {
		case '\\':
			i++
		case '"':
			return i + 1
		}
	}
	return 0
}

// YAML styles one line of YAML.
func YAML(line string) Line {
	rest := strings.TrimLeft(line, " -")
	key, value, ok := strings.Cut(rest, ":")
	if !ok || strings.ContainsAny(key, ` "'`) || value != "" && value[0] != ' ' {
		return Plain(line)
	}
	return Join(Dim(line[:len(line)-len(rest)]), Accent(key), Dim(":"), Plain(value))
}

// String returns the document as plain text, with no line wrapped.
func (d Doc) String() string {
	var out strings.Builder
	for _, p := range d {
		out.WriteString(strings.TrimRight(Join(p.Label, p.text()).String(), " ") + "\n")
	}
	return out.String()
}
