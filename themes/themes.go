// Package themes gives each role on the screen its colour.
package themes

import (
	"image/color"
	"strings"

	"charm.land/lipgloss/v2"
	"github.com/charmbracelet/x/ansi"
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
	tones
)

// Theme holds each tone's escape codes ready: styling cell by cell would take most of a frame.
type Theme struct {
	codes [2][tones]string
}

// Terminal returns the theme in the terminal's own colours. background is nil until the terminal has told it.
// Without shades, as with NO_COLOR or 16 colours, the selection is in reverse video.
func Terminal(background color.Color, shades bool) *Theme {
	plain := lipgloss.NewStyle()
	grey := lipgloss.Color("244") // legible on dark and light alike
	styles := [tones]lipgloss.Style{
		Dim: plain.Foreground(grey), Border: plain.Foreground(grey), Bold: plain.Bold(true), Italic: plain.Italic(true),
		Accent: plain.Foreground(lipgloss.Cyan), Title: plain.Foreground(lipgloss.Cyan).Bold(true), Literal: plain.Foreground(lipgloss.Magenta),
		Good: plain.Foreground(lipgloss.Green), Warn: plain.Foreground(lipgloss.Yellow), Bad: plain.Foreground(lipgloss.Red).Bold(true),
		Held:  plain.Foreground(lipgloss.Magenta),
		Match: plain.Foreground(lipgloss.Black).Background(lipgloss.Yellow), Button: plain.Foreground(lipgloss.Black).Background(lipgloss.Cyan),
	}
	selection := plain.Background(lipgloss.Color("237")).Foreground(lipgloss.Color("255"))
	switch {
	case !shades:
		selection = plain.Reverse(true)
		styles[Match], styles[Button] = selection, selection
	case background != nil && isLight(background):
		selection = plain.Background(lipgloss.Darken(background, 0.12))
	case background != nil:
		selection = plain.Background(lipgloss.Lighten(background, 0.14))
	}

	theme := new(Theme)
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
