package ui

import (
	"unicode/utf8"

	"github.com/charlievieth/strcase"

	"github.com/kelpie-tui/kelpie/themes"
)

// highlight marks text wherever the line has it, in any case.
func (l Line) highlight(text string) Line {
	if text == "" {
		return l
	}
	var out Line
	for plain, length := l.String(), utf8.RuneCountInString(text); ; {
		start := strcase.Index(plain, text)
		if start < 0 {
			return append(out, l...)
		}
		end := start
		for range length { // the other case may have another size
			_, size := utf8.DecodeRuneInString(plain[end:])
			end += size
		}
		before, rest := l.split(start)
		found, rest := rest.split(end - start)
		out, l, plain = append(append(out, before...), found.In(themes.Match)...), rest, plain[end:]
	}
}

func searchKeys(app *App, search string, find func(text string) bool, next func(direction int) bool) []Binding {
	var idle string
	if search == "" {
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
