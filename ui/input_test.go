package ui

import (
	"slices"
	"strings"
	"testing"

	tea "charm.land/bubbletea/v2"
)

func TestAMultilineField(t *testing.T) {
	in := NewInput("")
	in.Multiline = true
	press := func(keys ...string) {
		for _, key := range keys {
			bindings := in.LineKeys()
			if i := slices.IndexFunc(bindings, func(b Binding) bool { return b.has(key) }); i >= 0 {
				bindings[i].Do()
			} else {
				in.update(tea.KeyPressMsg{Code: rune(key[0]), Text: key})
			}
		}
	}
	in.update(tea.PasteMsg{Content: "all:\r\n\tgo build\rlast line"})
	press("up", "home", "#", "down", "end", "ctrl+u", "x", "ctrl+j")
	if want := "all:\n#\tgo build\nx\n"; in.Value() != want {
		t.Errorf("got %q, want %q", in.Value(), want)
	}
	if got := texts(in.Rows(10, 4, true)); !slices.Equal(got, []string{"#    go", "build", "x", ""}) {
		t.Errorf("it draws %q", got)
	}

	in.Set("a \x1b b" + strings.Repeat(" word", 100_000))
	for _, key := range []string{"end", "home"} {
		press(key)
		rows := in.Rows(20, 3, true)
		if len(rows) != 3 || !slices.ContainsFunc(rows, func(row Line) bool { return row.cursorAt() >= 0 }) || !strings.Contains(in.Value(), "\x1b") {
			t.Errorf("after %s it draws %q", key, texts(rows))
		}
	}
}
