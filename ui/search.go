package ui

import (
	"slices"

	"github.com/kelpie-tui/kelpie/internal/needle"
	"github.com/kelpie-tui/kelpie/themes"
)

// highlight marks each match. n may be nil.
func (l Line) highlight(n *needle.Needle) Line {
	if n == nil {
		return l
	}
	var out Line
	plain, rest := l.String(), slices.Clone(l)
	for start := n.Index(plain); start >= 0; start = n.Index(plain) {
		out = append(out, rest.shift(start)...)
		out, plain = append(out, rest.shift(len(n.Text)).In(themes.Match)...), plain[start+len(n.Text):]
	}
	return append(out, rest...)
}

// searchFor returns nil for no text.
func searchFor(text string) *needle.Needle {
	if text == "" {
		return nil
	}
	return new(needle.New(text))
}

func searchKeys(app *App, search *needle.Needle, find func(text string) bool, next func(direction int) bool) []Binding {
	var idle string
	if search == nil {
		idle = "Search with / first."
	}
	tell := func(found bool) {
		if !found {
			app.Flash(Warn("Not found."))
		}
	}
	return []Binding{
		{Keys: "/", Help: "search", Hint: true, Do: func() { app.Ask(Prompt{Label: "/", Accept: func(text string) { tell(find(text)) }}) }},
		{Keys: "n", Help: "next match", WhyNot: idle, Do: func() { tell(next(1)) }},
		{Keys: "N", Help: "previous match", WhyNot: idle, Do: func() { tell(next(-1)) }},
	}
}
