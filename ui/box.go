package ui

import (
	"strings"

	"charm.land/lipgloss/v2"

	"github.com/kelpie-tui/kelpie/themes"
)

var border = lipgloss.RoundedBorder()

// Box is a frame with text set into its edges.
type Box struct {
	Title, Right    Line
	Foot, FootRight Line
	Tone            themes.Tone // of the frame; Plain means the usual
}

// Section is a part of a box. Each after the first has a rule above it.
type Section struct {
	Title  Line
	Lines  []Line
	Height int  // it is cut or padded to this; 0 means as many as it has
	Flush  bool // no margin, for rows that bring their own
}

// Inside returns the width that a box leaves for a section with margins.
func Inside(width int) int { return max(width-4, 1) }

// Draw returns the box around the sections, each line exactly width cells.
func (b Box) Draw(width int, sections ...Section) []Line {
	if b.Tone == themes.Plain {
		b.Tone = themes.Border
	}
	lines := []Line{b.edge(width, border.TopLeft, border.TopRight, b.Title, b.Right)}
	for i, section := range sections {
		if i > 0 {
			lines = append(lines, b.edge(width, border.MiddleLeft, border.MiddleRight, section.Title, nil))
		}
		left, right, inner := Toned(b.Tone, border.Left+" "), Toned(b.Tone, " "+border.Right), width-4
		if section.Flush {
			left, right, inner = Toned(b.Tone, border.Left), Toned(b.Tone, border.Right), width-2
		}
		if section.Height == 0 {
			section.Height = len(section.Lines)
		}
		for row := range section.Height {
			var line Line
			if row < len(section.Lines) {
				line = section.Lines[row]
			}
			lines = append(lines, Join(left, line.Fit(inner), right))
		}
	}
	return append(lines, b.edge(width, border.BottomLeft, border.BottomRight, b.Foot, b.FootRight))
}

func (b Box) edge(width int, first, last string, left, right Line) Line {
	padded := func(l Line, room int) Line {
		if len(l) == 0 || room < 4 {
			return nil
		}
		return Join(Spaces(1), l.Clip(room-2), Spaces(1))
	}
	room := width - 4
	// The right part is short and says where one is, so a long title gives way to it.
	right = padded(right, max(room-left.Width()-3, room/2))
	left = padded(left, room-right.Width())
	fill := strings.Repeat(border.Top, max(room-left.Width()-right.Width(), 0))
	return Join(Toned(b.Tone, first+border.Top), left, Toned(b.Tone, fill), right, Toned(b.Tone, border.Top+last))
}

// Beside sets two columns of equal height side by side.
func Beside(left, right []Line) []Line {
	out := make([]Line, min(len(left), len(right)))
	for i := range out {
		out[i] = Join(left[i], right[i])
	}
	return out
}

// overlay centres a box over a backdrop, which fades.
func overlay(backdrop, box []Line, width int) []Line {
	top := max(len(backdrop)-len(box), 0) / 2
	out := make([]Line, len(backdrop))
	for y, line := range backdrop {
		out[y] = line.restyled(func(s *span) { s.tone, s.selected, s.cursor = themes.Border, false, false })
		if y < top || y-top >= len(box) {
			if box[0].Width() == width && top < 3 {
				out[y] = nil // a sliver of another frame would read as part of this one
			}
			continue
		}
		front := box[y-top]
		if front.Width()+2 <= width {
			front = Join(Spaces(1), front, Spaces(1))
		}
		x := max(width-front.Width(), 0) / 2
		start, _, _ := out[y].offset(x)
		end, _, _ := out[y].offset(x + front.Width())
		before, _ := out[y].split(start)
		_, after := out[y].split(end)
		out[y] = Join(before.Fit(x), front, after)
	}
	return out
}
