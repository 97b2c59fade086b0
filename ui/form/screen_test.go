package form

import (
	"strings"
	"testing"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/x/ansi"

	"github.com/kelpie-tui/kelpie/internal/fixture"
	"github.com/kelpie-tui/kelpie/ui"
)

// screen is a form in a pane of a real App.
type screen struct {
	*Form
	t testing.TB
}

func open(t testing.TB, schema string) *screen {
	app := ui.NewApp()
	app.Header, app.Global = func(int) ui.Line { return nil }, func() []ui.Binding { return nil }
	s := &screen{New(app, []byte(schema)), t}
	app.Push(s)
	app.Update(tea.WindowSizeMsg{Width: 80, Height: 24})
	return s
}

func sample(t testing.TB, file string) string { return string(fixture.Read(t, "schemas/"+file)) }

func (s *screen) View(_, _ int) []ui.Line { return s.Form.View(55, 12, true) }

func (s *screen) Keys() []ui.Binding {
	return append(s.Form.Keys(), ui.Binding{Keys: "tab", Do: func() { s.Step(1) }})
}

var keyCodes = map[string]rune{
	"tab": tea.KeyTab, "enter": tea.KeyEnter, "up": tea.KeyUp, "down": tea.KeyDown, "left": tea.KeyLeft, "right": tea.KeyRight, "backspace": tea.KeyBackspace,
}

// press sends named keys, and types anything else.
func (s *screen) press(keys ...string) *screen {
	for _, key := range keys {
		if code, named := keyCodes[key]; named {
			s.app.Update(tea.KeyPressMsg{Code: code})
		} else if letter, ctrl := strings.CutPrefix(key, "ctrl+"); ctrl {
			s.app.Update(tea.KeyPressMsg{Code: rune(letter[0]), Mod: tea.ModCtrl})
		} else {
			for _, r := range key {
				s.app.Update(tea.KeyPressMsg{Code: r, Text: string(r)})
			}
		}
	}
	return s
}

func (s *screen) set(value string) *screen {
	s.t.Helper()
	if err := s.Set([]byte(value)); err != nil {
		s.t.Fatal(err)
	}
	s.app.Update(tea.WindowSizeMsg{Width: 80, Height: 24})
	return s
}

func (s *screen) text() string { return ansi.Strip(s.app.View().Content) }

func (s *screen) sees(texts ...string) *screen {
	s.t.Helper()
	for _, text := range texts {
		if !strings.Contains(strings.Join(strings.Fields(s.text()), " "), text) {
			s.t.Errorf("the screen lacks %q:%s", text, s.text())
		}
	}
	return s
}

func (s *screen) lacks(text string) *screen {
	s.t.Helper()
	if strings.Contains(s.text(), text) {
		s.t.Errorf("the screen has %q:%s", text, s.text())
	}
	return s
}

func (s *screen) sends(want string) *screen {
	s.t.Helper()
	if got, err := s.Value(); err != nil || string(got) != want {
		s.t.Errorf("got %.300s, %v; want %.300s%s", got, err, want, s.text())
	}
	return s
}

func (s *screen) refuses(want string) *screen {
	s.t.Helper()
	if got, err := s.Value(); err == nil || !strings.Contains(err.Error(), want) {
		s.t.Errorf("got %s, %v; want the error %q", got, err, want)
	}
	return s
}
