// Package ui is the console's frame and widgets. It knows nothing of agents or clusters.
package ui

import (
	"context"
	"image/color"
	"os"
	"slices"
	"strings"
	"time"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/colorprofile"
	"github.com/charmbracelet/x/ansi"
	"github.com/charmbracelet/x/term"

	"github.com/kelpie-tui/kelpie/themes"
)

const (
	minWidth, minHeight = 40, 12
	maxCopied           = 1 << 20
	// Ages are shown in minutes at best, unless a screen asks for more.
	idleRedraw = 30 * time.Second
	alertTime  = 15 * time.Second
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
	Global func() []Binding  // keys that work on every screen
	Moved  map[string]string // the user's own key for each of the usual ones
	Mouse  bool
	// Spill saves text that the clipboard cannot take, and says so.
	Spill       func(text string)
	NoClipboard bool
	Copied      string // the last

	stack         []Screen
	prompt        *openPrompt
	flash         Line
	width, height int
	background    color.Color
	shades        bool
	palette       themes.Palette
	theme         *themes.Theme
	alert         Line
	alertEnds     time.Time
	titles        map[Screen]string // as each was last drawn
	drawn         []Line
	modes         *term.State // of the terminal, as the console keeps it

	keys     int // pressed so far
	commands []tea.Cmd
	view     tea.View
	redrawIn time.Duration
	redrawAt time.Time
}

// NewApp returns an App with no screen yet.
func NewApp() *App {
	return &App{shades: true, theme: themes.Palette{}.Theme(nil, true), titles: map[Screen]string{}}
}

// SetPalette changes the colours.
func (a *App) SetPalette(p themes.Palette) { a.palette, a.theme = p, p.Theme(a.background, a.shades) }

// Push opens a screen over the current one.
func (a *App) Push(s Screen) { a.stack = append(a.stack, s) }

// Remove closes a screen, wherever it is in the stack.
func (a *App) Remove(s Screen) {
	if !a.Shows(s) {
		return
	}
	a.stack = slices.DeleteFunc(a.stack, func(other Screen) bool { return other == s })
	delete(a.titles, s)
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

// Find returns the topmost screen that is a T.
func Find[T any](a *App) (found T, ok bool) {
	for i := len(a.stack) - 1; i >= 0 && !ok; i-- {
		found, ok = a.stack[i].(T)
	}
	return found, ok
}

// Depth returns the number of screens in the stack.
func (a *App) Depth() int { return len(a.stack) }

// Flash shows a message in the hint line until the next key.
func (a *App) Flash(message ...Line) { a.flash = Join(message...) }

// Alert shows a line under the header for a while, whatever is pressed. nil takes it away.
func (a *App) Alert(message Line) { a.alert, a.alertEnds = message, time.Now().Add(alertTime) }

// Trail returns the titles of the screens in the stack.
func (a *App) Trail() (titles []string) {
	for _, s := range a.stack {
		if title := a.titles[s]; title != "" {
			titles = append(titles, strings.ToLower(title))
		}
	}
	return titles
}

// Quit ends the program.
func (a *App) Quit() { a.commands = append(a.commands, tea.Quit) }

// Copy offers text to the terminal's clipboard, which gives no receipt.
func (a *App) Copy(what, text string) {
	if a.Copied = text; len(text) > maxCopied || a.NoClipboard {
		a.Spill(text)
		return
	}
	a.commands = append(a.commands, tea.SetClipboard(text))
	a.Flash(Plain("Sent "+what+" to the terminal's clipboard. "), Hint(":save", "writes it to a file."))
}

// RedrawIn asks, from a View, for another one after at most d.
func (a *App) RedrawIn(d time.Duration) { a.redrawIn = min(a.redrawIn, d) }

// apply is a message that brings the result of some work back to the App's goroutine.
type apply func()

// lull is a message that follows a key, with its number.
type lull int

// Go does work in the background, and then calls done where it may change the screens.
func Go[T any](a *App, work func() (T, error), done func(T, error)) {
	a.commands = append(a.commands, func() tea.Msg {
		result, err := work()
		return apply(func() { done(result, err) })
	})
}

// Each is Go whenever changed is ready, until ctx ends. A burst of changes makes at most one call in each gap,
// and fewer if read is slow, so that it does not hold up whatever makes them. The first few calls, which fill a screen, wait less.
func Each[T any](ctx context.Context, a *App, changed <-chan struct{}, gap time.Duration, read func() T, done func(T)) {
	var next time.Time
	var wait func()
	warming := gap / 16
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
			next, warming = started.Add(max(warming, 2*time.Since(started))), min(warming*5/4, gap)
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
func (a *App) Init() tea.Cmd {
	a.modes, _ = term.GetState(os.Stdin.Fd()) // without a terminal there is none to lend
	return a.flush(tea.RequestBackgroundColor)
}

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
		// Text that is typed in a burst is drawn once.
		prompt := a.prompt
		a.keys++
		if a.press(msg); prompt != nil && a.prompt == prompt && msg.Text != "" {
			typed := lull(a.keys)
			return a, a.flush(tea.Tick(time.Millisecond, func(time.Time) tea.Msg { return typed }))
		}
	case lull:
		if int(msg) != a.keys {
			return a, nil
		}
	case tea.MouseWheelMsg:
		a.wheel(msg.Button)
	case tea.MouseClickMsg:
		a.click(msg.X, msg.Y)
	case tea.PasteMsg:
		a.typeText(msg)
	case tea.WindowSizeMsg:
		// A frame that scrolled during the resize has left the terminal with margins at the old height.
		if a.height != 0 && a.height < msg.Height {
			a.commands = append(a.commands, tea.Sequence(tea.Raw(ansi.SetTopBottomMargins(0, 0)), tea.ClearScreen))
		}
		a.width, a.height = msg.Width, msg.Height
	case tea.BackgroundColorMsg:
		a.background = msg.Color
		a.SetPalette(a.palette)
	case tea.ColorProfileMsg:
		a.shades = msg.Profile >= colorprofile.ANSI256
		a.SetPalette(a.palette)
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
		for _, b := range a.Remap(append(a.Top().Keys(), a.global()...)) {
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
