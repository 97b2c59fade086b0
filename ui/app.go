// Package ui is the console's frame and widgets. It knows nothing of agents or clusters.
package ui

import (
	"context"
	"image/color"
	"slices"
	"strings"
	"time"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/colorprofile"
	"github.com/charmbracelet/x/ansi"

	"github.com/kelpie-tui/kelpie/themes"
)

const (
	minWidth, minHeight = 40, 12
	maxCopied           = 1 << 20
	// Ages are shown in minutes at best, unless a screen asks for more.
	idleRedraw = 30 * time.Second
)

// Frame is the gap between redraws that a reader takes for none.
const Frame = 16 * time.Millisecond

// Screen is one level of the screen stack. It draws itself from its state whenever it is asked.
type Screen interface {
	Keys() []Binding
	View(width, height int) []Line
}

// A Screen may also be any of these.
type (
	// Typist has a text field, which gets the keys that no binding takes. Focused returns nil while no field has the focus.
	Typist interface{ Focused() *Input }
	// Closer has something to stop when it leaves the stack.
	Closer interface{ Close() }
	// Floating is drawn over the screen beneath it, and no other screen's keys work meanwhile.
	Floating interface{ Floats() }
)

// App is the one Bubble Tea model. Its methods may be called only from bindings, views and the done functions of Go and Each.
type App struct {
	Header func(width int) Line
	Global func() []Binding // keys that work on every screen

	stack         []Screen
	prompt        *openPrompt
	flash         Line
	width, height int
	background    color.Color
	shades        bool
	theme         *themes.Theme

	commands []tea.Cmd
	view     tea.View
	redrawIn time.Duration
	redrawAt time.Time
}

// NewApp returns an App with no screen yet.
func NewApp() *App { return &App{shades: true, theme: themes.Terminal(nil, true)} }

// Push opens a screen over the current one.
func (a *App) Push(s Screen) { a.stack = append(a.stack, s) }

// Remove closes a screen, wherever it is in the stack.
func (a *App) Remove(s Screen) {
	if !a.Shows(s) {
		return
	}
	a.stack = slices.DeleteFunc(a.stack, func(other Screen) bool { return other == s })
	if closer, ok := s.(Closer); ok {
		closer.Close()
	}
}

// Shows reports whether a screen is in the stack.
func (a *App) Shows(s Screen) bool { return slices.Contains(a.stack, s) }

// Reset closes every screen and opens this one.
func (a *App) Reset(s Screen) {
	for len(a.stack) > 0 {
		a.Remove(a.Top())
	}
	a.Push(s)
}

// Top returns the current screen.
func (a *App) Top() Screen { return a.stack[len(a.stack)-1] }

// Depth returns the number of screens in the stack.
func (a *App) Depth() int { return len(a.stack) }

// Flash shows a message in the hint line until the next key.
func (a *App) Flash(message ...Line) { a.flash = Join(message...) }

// Quit ends the program.
func (a *App) Quit() { a.commands = append(a.commands, tea.Quit) }

// Copy offers text to the terminal's clipboard, which gives no receipt.
func (a *App) Copy(what, text string) {
	if len(text) > maxCopied {
		a.Flash(Warn("That is more than the 1 MiB that a terminal's clipboard takes, so nothing was copied."))
		return
	}
	a.commands = append(a.commands, tea.SetClipboard(text))
	a.Flash(Plain("Sent " + what + " to the terminal's clipboard."))
}

// RedrawIn asks, from a View, for another one after at most d.
func (a *App) RedrawIn(d time.Duration) { a.redrawIn = min(a.redrawIn, d) }

// apply is a message that brings the result of some work back to the App's goroutine.
type apply func()

// Go does work in the background, and then calls done where it may change the screens.
func Go[T any](a *App, work func() (T, error), done func(T, error)) {
	a.commands = append(a.commands, func() tea.Msg {
		result, err := work()
		return apply(func() { done(result, err) })
	})
}

// Each is Go whenever changed is ready, until ctx ends. A burst of changes makes at most one call in each gap,
// and fewer if read is slow, so that it does not hold up whatever makes them.
func Each[T any](ctx context.Context, a *App, changed <-chan struct{}, gap time.Duration, read func() T, done func(T)) {
	var next time.Time
	var wait func()
	wait = func() {
		Go(a, func() (value T, err error) {
			select {
			case <-changed:
			case <-ctx.Done():
				return value, ctx.Err()
			}
			time.Sleep(time.Until(next))
			started := time.Now()
			value = read()
			next = started.Add(max(gap, 2*time.Since(started)))
			return value, nil
		}, func(value T, err error) {
			if err == nil && ctx.Err() == nil {
				done(value)
				wait()
			}
		})
	}
	wait()
}

// Init implements tea.Model.
func (a *App) Init() tea.Cmd { return a.flush(tea.RequestBackgroundColor) }

func (a *App) flush(more ...tea.Cmd) tea.Cmd {
	commands := append(a.commands, more...) //nolint:gocritic // a.commands is dropped
	a.commands = nil
	return tea.Batch(commands...)
}

// Update implements tea.Model.
func (a *App) Update(msg tea.Msg) (tea.Model, tea.Cmd) {
	switch msg := msg.(type) {
	case apply:
		msg()
	case tea.KeyPressMsg:
		a.press(msg)
	case tea.PasteMsg:
		a.typeText(msg)
	case tea.WindowSizeMsg:
		a.width, a.height = msg.Width, msg.Height
	case tea.BackgroundColorMsg:
		a.background = msg.Color
		a.theme = themes.Terminal(a.background, a.shades)
	case tea.ColorProfileMsg:
		a.shades = msg.Profile >= colorprofile.ANSI256
		a.theme = themes.Terminal(a.background, a.shades)
	case tea.ModeReportMsg:
		if msg.Mode == ansi.ModeUnicodeCore && !msg.Value.IsNotRecognized() && !msg.Value.IsPermanentlyReset() {
			widthMethod = ansi.GraphemeWidth
		}
	default:
		return a, nil
	}
	a.draw()
	return a, a.flush()
}

func (a *App) focused() *Input {
	if typist, ok := a.Top().(Typist); ok {
		return typist.Focused()
	}
	return nil
}

// global returns the keys of every screen that work now.
func (a *App) global() []Binding {
	if _, floats := a.Top().(Floating); floats {
		return nil
	}
	bindings := a.Global()
	if input := a.focused(); input != nil {
		for i, b := range bindings {
			// In an empty field : still opens the command line, so that :q is never sent as text.
			if b.has("esc") {
				bindings[i].Keys = "esc"
			} else {
				bindings[i].Inactive = input.Value() != "" || !b.has(":") && !b.has("?")
			}
		}
	}
	return bindings
}

func (a *App) press(msg tea.KeyPressMsg) {
	key := msg.String()
	a.flash = nil
	if key == "ctrl+c" {
		a.Quit()
		return
	}
	// An esc that is quickly followed by another key arrives as that key with alt.
	if msg.Mod == tea.ModAlt && msg.Code != tea.KeyBackspace && (a.prompt == nil && a.focused() == nil || strings.ContainsRune(":/\x1b", msg.Code)) {
		a.press(tea.KeyPressMsg{Code: tea.KeyEscape})
		a.press(unalted(msg))
		return
	}
	if a.prompt == nil {
		for _, b := range append(a.Top().Keys(), a.global()...) {
			if !b.has(key) {
				continue
			}
			if b.WhyNot != "" {
				a.Flash(Warn(b.WhyNot))
			} else {
				b.Do()
			}
			return
		}
	}
	a.typeText(msg)
}

func unalted(msg tea.KeyPressMsg) tea.KeyPressMsg {
	if msg.Mod = 0; msg.Code > ' ' && msg.Code <= '~' {
		msg.Text = string(msg.Code)
	}
	return msg
}

func (a *App) typeText(msg tea.Msg) {
	if a.prompt != nil {
		a.answer(msg)
	} else if input := a.focused(); input != nil {
		input.update(msg)
	}
}

// View implements tea.Model.
func (a *App) View() tea.View {
	a.view.AltScreen = true
	return a.view
}

// draw is part of Update, as drawing is how a screen says when it will be out of date.
func (a *App) draw() {
	a.redrawIn = idleRedraw
	a.view.Cursor = nil
	var out strings.Builder
	out.Grow(len(a.view.Content) + 256)
	for y, line := range a.lines() {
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
	height := a.height - 1 - max(len(status), 1)
	base := len(a.stack) - 1
	for _, floats := a.stack[base].(Floating); floats && base > 0; _, floats = a.stack[base].(Floating) {
		base--
	}
	body := a.stack[base].View(a.width, height)
	for _, floating := range a.stack[base+1:] {
		body = overlay(body, floating.View(a.width, height), a.width)
	}
	// After the body, as drawing is what brings a screen's rows, and so its keys, up to date.
	width := a.width - 2
	if status == nil {
		right := hints(a.global(), width/2)
		status = []Line{Join(Spaces(1), Ends(width, hints(a.Top().Keys(), width-right.Width()-3), right))}
	}
	return slices.Concat([]Line{Join(Spaces(1), a.Header(width))}, status, body[:min(len(body), height)])
}

// message returns the prompt or the flash that takes the place of the hints, if there is one.
func (a *App) message() []Line {
	switch {
	case a.prompt != nil:
		return []Line{Join(Spaces(1), a.prompt.view(a.width-2))}
	case a.flash != nil:
		return Doc{{Label: Spaces(1), Text: a.flash}}.Brief(a.width-1, min(3, a.height-minHeight+1))
	}
	return nil
}
