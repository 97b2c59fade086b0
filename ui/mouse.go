package ui

import (
	"slices"

	tea "charm.land/bubbletea/v2"
)

// wheel scrolls as the arrows do, or by pages where the arrows belong to a text field.
func (a *App) wheel(button tea.MouseButton) {
	keys := map[tea.MouseButton][2]string{tea.MouseWheelUp: {"up", "pgup"}, tea.MouseWheelDown: {"down", "pgdown"}}[button]
	key, times := keys[0], 3
	if _, floats := a.Top().(Floating); a.focused() != nil || floats {
		key, times = keys[1], 1
	}
	bindings := a.Top().Keys()
	if i := slices.IndexFunc(bindings, func(b Binding) bool { return b.has(key) && b.WhyNot == "" }); i >= 0 && a.prompt == nil {
		for range times {
			bindings[i].Do()
		}
	}
}

// click selects the row of a table.
func (a *App) click(x, y int) {
	if _, floats := a.Top().(Floating); floats || y >= len(a.drawn) {
		return
	}
	var do func()
	for _, s := range a.drawn[y] {
		if s.click != nil {
			do = s.click
		}
		if x -= (Line{s}).Width(); x < 0 {
			break
		}
	}
	if do != nil {
		do()
	}
}
