package views

import (
	"fmt"

	"github.com/kelpie-tui/kelpie/themes"
	"github.com/kelpie-tui/kelpie/ui"
)

// tabKeys choose among tabs by number, and with the keys for the next and the previous one.
func tabKeys(names []string, selected *int, next, previous string) []ui.Binding {
	turn := func(n int) func() { return func() { *selected = (*selected + n + len(names)) % len(names) } }
	keys := []ui.Binding{{Keys: next, Help: "next tab", Hint: true, Do: turn(1)}, {Keys: previous, Help: "previous tab", Do: turn(-1)}}
	for tab, name := range names {
		keys = append(keys, ui.Binding{Keys: fmt.Sprint(tab + 1), Help: "the " + name + " tab", Do: func() { *selected = tab }})
	}
	return keys
}

func tabLine(names []string, selected int) (line ui.Line) {
	for tab, name := range names {
		label := ui.Join(ui.Accent(fmt.Sprintf(" %d", tab+1)), ui.Dim(" "+name+" "))
		if tab == selected {
			label = label.In(themes.Button)
		}
		line = ui.Spaced(1, line, label)
	}
	return line
}
