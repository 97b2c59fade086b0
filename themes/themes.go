// Package themes gives each role on the screen its colour.
package themes

import (
	"cmp"
	"image/color"
	"strings"

	"charm.land/lipgloss/v2"
	"github.com/charmbracelet/x/ansi"

	"github.com/kelpie-tui/kelpie/internal/config"
)

// Tone is the role of a piece of text. Colour is for state, and always comes with a glyph and a word.
type Tone uint8

// The tones.
const (
	Plain Tone = iota
	Dim
	Bold
	Italic
	Accent // keys, and names in JSON
	Title
	Good
	Warn
	Bad
	Held // quarantined
	Border
	Literal // code, and numbers and booleans in JSON
	Match   // found by a search
	Button  // the one that has the focus
	Context // the name of the cluster
	tones
)

// Theme holds each tone's escape codes ready: styling cell by cell would take most of a frame.
type Theme struct {
	Background, Foreground color.Color // nil for the terminal's own
	codes                  [2][tones]string
}

// Theme returns the palette for a terminal. background is nil until that has told it.
// Without shades, as with NO_COLOR or 16 colours, the terminal's own colours are used, and the selection is in reverse video.
func (p Palette) Theme(background color.Color, shades bool) *Theme {
	if !shades {
		p = Palette{Context: p.Context}
	}
	theme := &Theme{Background: colorOf(p.Background, ""), Foreground: colorOf(p.Foreground, "")}
	plain := lipgloss.NewStyle()
	in := func(c, fallback config.Color) lipgloss.Style { return plain.Foreground(colorOf(c, fallback)) }
	const grey = "244" // legible on dark and light alike
	on := func(c, fallback config.Color) lipgloss.Style {
		return in(p.Background, "0").Background(colorOf(c, fallback))
	}
	styles := [tones]lipgloss.Style{
		Dim: in(p.Dim, grey), Border: in(p.Border, cmp.Or(p.Dim, grey)), Bold: plain.Bold(true), Italic: plain.Italic(true), Context: plain.Bold(true),
		Accent: in(p.Accent, "6"), Title: in(p.Accent, "6").Bold(true), Literal: in(p.Held, "5"), Held: in(p.Held, "5"),
		Good: in(p.Good, "2"), Warn: in(p.Warn, "3"), Bad: in(p.Bad, "1").Bold(true), Match: on(p.Warn, "3"), Button: on(p.Accent, "6"),
	}
	if p.Context != "" {
		styles[Context] = in(p.Context, "").Bold(true).Reverse(true)
	}
	selection := plain.Background(lipgloss.Color("237")).Foreground(lipgloss.Color("255"))
	switch background = cmp.Or(theme.Background, background); {
	case !shades:
		selection = plain.Reverse(true)
		styles[Match], styles[Button] = selection, selection
	case p.Selection != "":
		selection = plain.Background(colorOf(p.Selection, ""))
	case background != nil && isLight(background):
		selection = plain.Background(lipgloss.Darken(background, 0.12))
	case background != nil:
		selection = plain.Background(lipgloss.Lighten(background, 0.14))
	}
	for tone, style := range styles {
		selected := style.Inherit(selection)
		if !shades {
			selected = selection
		}
		theme.codes[0][tone], theme.codes[1][tone] = opening(style), opening(selected)
	}
	return theme
}

func isLight(c color.Color) bool {
	grey, _ := color.GrayModel.Convert(c).(color.Gray)
	return grey.Y > 127
}

func opening(style lipgloss.Style) string {
	code, _, _ := strings.Cut(style.Render("x"), "x")
	return ansi.ResetStyle + code
}

// Code returns the escape codes that switch to a tone from any other.
func (t *Theme) Code(tone Tone, selected bool) string {
	if selected {
		return t.codes[1][tone]
	}
	return t.codes[0][tone]
}
