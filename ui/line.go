package ui

import (
	"slices"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"github.com/kelpie-tui/kelpie/internal/safetext"
	"github.com/kelpie-tui/kelpie/themes"
)

// widthMethod must be the renderer's, or borders go astray after an emoji. The App switches both when the terminal can do better.
var widthMethod = ansi.WcWidth

// Line is styled text with no line break. The only way to make one is Toned, so nothing unsafe can be drawn.
type Line []span

type span struct {
	text     string
	tone     themes.Tone
	selected bool
	cursor   bool   // the text cursor stands before it
	click    func() // for a click on it, or on what follows it
}

// Toned returns text as a Line, with its control and invisible characters made visible.
func Toned(tone themes.Tone, text string) Line {
	if text == "" {
		return nil
	}
	return Line{{text: safetext.Line(text), tone: tone}}
}

// Plain is Toned in the default tone. The functions after it do the same for the others.
func Plain(text string) Line { return Toned(themes.Plain, text) }

// Dim is for what matters less.
func Dim(text string) Line { return Toned(themes.Dim, text) }

// Bold is for what matters more.
func Bold(text string) Line { return Toned(themes.Bold, text) }

// Accent is for keys.
func Accent(text string) Line { return Toned(themes.Accent, text) }

// Title is for headings.
func Title(text string) Line { return Toned(themes.Title, text) }

// Good is for what is as it should be.
func Good(text string) Line { return Toned(themes.Good, text) }

// Warn is for what needs a look.
func Warn(text string) Line { return Toned(themes.Warn, text) }

// Bad is for what has failed.
func Bad(text string) Line { return Toned(themes.Bad, text) }

// Join returns the lines one after another.
func Join(lines ...Line) Line { return slices.Concat(lines...) }

// Spaced joins the lines that are not empty, with a gap between them.
func Spaced(gap int, lines ...Line) Line {
	var out Line
	for _, line := range lines {
		if len(out) > 0 && len(line) > 0 {
			out = append(out, Spaces(gap)...)
		}
		out = append(out, line...)
	}
	return out
}

// Spaces returns a gap of n cells.
func Spaces(n int) Line {
	if n <= 0 {
		return nil
	}
	return Line{{text: strings.Repeat(" ", n)}}
}

// Ends returns a line of that width with one part at each end. The right one is dropped if both do not fit.
func Ends(width int, left, right Line) Line {
	if room := width - right.Width(); left.Width() < room {
		return Join(left.Fit(room), right)
	}
	return left.Fit(width)
}

func (l Line) String() string {
	if len(l) == 1 {
		return l[0].text
	}
	var text strings.Builder
	for _, s := range l {
		text.WriteString(s.text)
	}
	return text.String()
}

// Width returns the number of cells that the line takes.
func (l Line) Width() (cells int) {
	for _, s := range l {
		for rest := s.text; rest != ""; {
			size, width := nextCells(rest, len(rest))
			cells, rest = cells+width, rest[size:]
		}
	}
	return cells
}

// nextCells returns the bytes and the cells of the first character that a reader sees in text, or of a run of ASCII up to that long.
func nextCells(text string, most int) (size, width int) {
	for size <= max(most, 1) && size < len(text) && text[size] < 0x80 {
		size++
	}
	if size < len(text) {
		size-- // an accent may follow
	}
	if size = min(size, max(most, 1)); size > 0 {
		return size, size
	}
	if len(text) >= 3 && text[0] == 0xe2 && text[1] >= 0x94 && text[1] <= 0x95 && (len(text) == 3 || text[3] < 0x80 || strings.HasPrefix(text[3:], text[:2])) {
		return 3, 1 // box drawing, which is much of every frame
	}
	cluster, width := ansi.FirstGraphemeCluster(text, widthMethod)
	return max(len(cluster), 1), width
}

// offset returns the bytes and cells of the longest start of l that fits in width, and whether that is all of it.
func (l Line) offset(width int) (bytes, cells int, all bool) {
	for _, s := range l {
		for rest := s.text; rest != ""; {
			size, w := nextCells(rest, width-cells)
			if cells+w > width {
				return bytes, cells, false
			}
			bytes, cells, rest = bytes+size, cells+w, rest[size:]
		}
	}
	return bytes, cells, true
}

// split cuts the line at a byte offset.
func (l Line) split(at int) (before, after Line) {
	for i, s := range l {
		if at == 0 {
			return l[:i:i], l[i:]
		}
		if at < len(s.text) {
			head, tail := s, s
			head.text, tail.text, tail.cursor = s.text[:at], s.text[at:], false
			return append(l[:i:i], head), append(Line{tail}, l[i+1:]...)
		}
		at -= len(s.text)
	}
	return l[:len(l):len(l)], nil
}

// shift is split for a line that is the caller's own, and that it takes apart piece by piece. It copies only what it removes.
func (l *Line) shift(at int) (head Line) {
	for ; len(*l) > 0 && at >= len((*l)[0].text); *l = (*l)[1:] {
		head, at = append(head, (*l)[0]), at-len((*l)[0].text)
	}
	if at > 0 && len(*l) > 0 {
		first := &(*l)[0]
		head = append(head, *first)
		head[len(head)-1].text, first.text, first.cursor = first.text[:at], first.text[at:], false
	}
	return head
}

// start returns the text of the first n bytes.
func (l Line) start(n int) string {
	var text strings.Builder
	for i := 0; i < len(l) && text.Len() < n; i++ {
		text.WriteString(l[i].text[:min(len(l[i].text), n-text.Len())])
	}
	return text.String()
}

// from returns the line without its first cells.
func (l Line) from(cells int) Line {
	at, _, _ := l.offset(cells)
	_, rest := l.split(at)
	return rest
}

// Clip cuts the line to at most width cells, with an ellipsis if anything is lost.
func (l Line) Clip(width int) Line {
	if _, _, all := l.offset(width); all {
		return l
	} else if width < 1 {
		return nil
	}
	at, _, _ := l.offset(width - 1)
	kept, lost := l.split(at)
	return append(kept, span{text: "…", tone: lost[0].tone, selected: lost[0].selected})
}

// Fit clips or pads the line to exactly width cells.
func (l Line) Fit(width int) Line {
	_, cells, all := l.offset(width)
	if !all {
		l = l.Clip(width)
		cells = l.Width()
	}
	if cells >= width {
		return l
	}
	return append(l[:len(l):len(l)], Spaces(width-cells)...)
}

func (l Line) restyled(change func(*span)) Line {
	out := slices.Clone(l)
	for i := range out {
		change(&out[i])
	}
	return out
}

// Selected returns the line on the selection's background.
func (l Line) Selected() Line { return l.restyled(func(s *span) { s.selected = true }) }

// In returns the whole line in one tone.
func (l Line) In(tone themes.Tone) Line { return l.restyled(func(s *span) { s.tone = tone }) }

// Wrap breaks the line into rows of at most width cells, between words where it can.
func (l Line) Wrap(width int) []Line {
	var rows []Line
	for width = max(width, 2); len(rows) == 0 || len(l) > 0; {
		at, _, all := l.offset(width)
		if all {
			return append(rows, l)
		} else if rows == nil {
			l = slices.Clone(l)
		}
		at = max(at, 1)
		text := l.start(at + 1)
		if space := strings.LastIndexByte(text, ' '); space == at || space > at/3 && strings.TrimSpace(text[:space]) != "" {
			at = space
		}
		rows = append(rows, l.shift(at))
		if strings.HasPrefix(l.first(), " ") {
			l.shift(1)
		}
	}
	return rows
}

// cursorAt returns the span that the text cursor stands before, or -1.
func (l Line) cursorAt() int { return slices.IndexFunc(l, func(s span) bool { return s.cursor }) }

func (l Line) first() string {
	if len(l) == 0 {
		return ""
	}
	return l[0].text
}

// Render returns the line with the theme's escape codes.
func (l Line) Render(theme *themes.Theme) string {
	var out strings.Builder
	l.render(&out, theme)
	return out.String()
}

func (l Line) render(out *strings.Builder, theme *themes.Theme) {
	plain := theme.Code(themes.Plain, false)
	current := plain
	for _, s := range l {
		if code := theme.Code(s.tone, s.selected); code != current {
			out.WriteString(code)
			current = code
		}
		out.WriteString(s.text)
	}
	if current != plain {
		out.WriteString(plain)
	}
}
