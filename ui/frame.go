package ui

import (
	"slices"
	"strings"
	"time"

	tea "charm.land/bubbletea/v2"

	"github.com/kelpie-tui/kelpie/themes"
)

// View implements tea.Model.
func (a *App) View() tea.View {
	a.view.AltScreen, a.view.BackgroundColor, a.view.ForegroundColor, a.view.MouseMode = true, a.theme.Background, a.theme.Foreground, tea.MouseModeNone
	if a.Mouse {
		a.view.MouseMode = tea.MouseModeCellMotion
	}
	return a.view
}

// draw is part of Update, as drawing is how a screen says when it will be out of date.
func (a *App) draw() {
	a.redrawIn = idleRedraw
	a.view.Cursor = nil
	var out strings.Builder
	out.Grow(len(a.view.Content) + 256)
	a.drawn = a.lines()
	for y, line := range a.drawn {
		if line = line.Clip(a.width); y > 0 {
			out.WriteByte('\n')
		}
		if i := line.cursorAt(); i >= 0 && a.view.Cursor == nil {
			a.view.Cursor = tea.NewCursor(line[:i].Width(), y)
		}
		line.render(&out, a.theme)
	}
	a.view.Content = out.String()

	if now := time.Now(); !a.redrawAt.After(now) || now.Add(a.redrawIn).Before(a.redrawAt) {
		a.redrawAt = now.Add(a.redrawIn)
		a.commands = append(a.commands, tea.Tick(a.redrawIn, func(time.Time) tea.Msg { return apply(func() {}) }))
	}
}

func (a *App) lines() []Line {
	if a.width == 0 {
		return nil // the size comes first, but as a message
	}
	if a.width < minWidth || a.height < minHeight {
		rows := Plain("The window is too small: kelpie needs 40 by 12. ctrl-c quits.").Wrap(a.width)
		return rows[:min(len(rows), a.height)]
	}
	status := a.message()
	var alert []Line
	if left := time.Until(a.alertEnds); left > 0 && a.alert != nil {
		alert = []Line{Join(Spaces(1), a.alert)}
		a.RedrawIn(left)
	}
	height := a.height - 1 - max(len(status), 1) - len(alert)
	base := len(a.stack) - 1
	for _, floats := a.stack[base].(Floating); floats && base > 0; _, floats = a.stack[base].(Floating) {
		base--
	}
	body := a.stack[base].View(a.width, height)
	a.titles[a.stack[base]] = titleIn(body)
	for _, floating := range a.stack[base+1:] {
		body = overlay(body, floating.View(a.width, height), a.width)
	}
	// After the body, as drawing is what brings a screen's rows, and so its keys, up to date.
	width := a.width - 2
	if status == nil {
		right := hints(a.Remap(a.global()), width/2)
		status = []Line{Join(Spaces(1), Ends(width, hints(a.Remap(a.Top().Keys()), width-right.Width()-3), right))}
	}
	return slices.Concat([]Line{Join(Spaces(1), a.Header(width))}, status, alert, body[:min(len(body), height)])
}

// message returns the prompt or the flash that takes the place of the hints, if there is one.
func (a *App) message() []Line {
	switch {
	case a.prompt != nil:
		return []Line{Join(Spaces(1), a.prompt.view(a.width-2))}
	case a.flash != nil:
		return Doc{{Label: Spaces(1), Text: a.flash}}.Brief(a.width-1, min(3, max(a.height-minHeight, 1)))
	}
	return nil
}

// titleIn returns the first title on a screen.
func titleIn(body []Line) string {
	for _, line := range body[:min(len(body), 3)] {
		if i := slices.IndexFunc(line, func(s span) bool { return s.tone == themes.Title }); i >= 0 {
			return line[i].text
		}
	}
	return ""
}
