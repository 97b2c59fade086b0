package views

import (
	"github.com/kelpie-tui/kelpie/ui"
)

func (c *console) showHelp() {
	if top, ok := c.Top().(*textScreen); ok && top.name == "HELP" {
		c.Remove(top)
		return
	}
	var doc ui.Doc
	doc.Heading("THIS SCREEN")
	ui.Help(&doc, c.Top().Keys())
	doc.Heading("EVERYWHERE")
	ui.Help(&doc, c.globalKeys())
	doc.Heading("COMMANDS")
	for _, command := range commands() {
		doc.Labelled(ui.Join(ui.Accent(":"+command.names[0]), ui.Dim(" "+command.argument)).Fit(28), ui.Plain(command.help))
	}
	doc.Heading("FILTER")
	doc.Add(ui.Plain("Every word must be in the row's namespace/name, or be its type or a state, such as tool, failed or leaking. A word after ! must not."))
	c.showText("HELP", "").pager.Set(doc)
}
