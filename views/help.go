package views

import (
	"maps"
	"slices"

	"github.com/kelpie-tui/kelpie/backend/fleet"
	"github.com/kelpie-tui/kelpie/internal/words"
	"github.com/kelpie-tui/kelpie/ui"
)

func (c *console) showHelp() {
	if top, ok := c.Top().(*textScreen); ok && top.name == "HELP" {
		c.Remove(top)
		return
	}
	var doc ui.Doc
	doc.Heading("THIS SCREEN")
	ui.Help(&doc, c.Remap(c.Top().Keys()))
	doc.Heading("EVERYWHERE")
	ui.Help(&doc, c.Remap(c.globalKeys()))
	doc.Heading("COMMANDS")
	for _, command := range commands() {
		doc.Labelled(ui.Join(ui.Accent(":"+command.names[0]), ui.Dim(" "+command.argument)).Fit(28), ui.Plain(command.help))
	}
	for _, name := range slices.Sorted(maps.Keys(c.options.Keyring.File.Aliases)) {
		doc.Labelled(ui.Accent(":"+name).Fit(28), ui.Dim("your alias for "), ui.Plain(c.unalias(name)))
	}
	doc.Heading("FILTER")
	for _, term := range [][2]string{
		{"word", "is in the name, or is a type or a state, such as tool or leaking"}, {"a b", "both hold; a,b is either"}, {"!word", "does not hold"},
		{"^a.*b$", "a regular expression"}, {"team=a", "a label selector"}, {"field:word", words.List(fleet.FilterFields())},
	} {
		doc.Labelled(ui.Accent(term[0]).Fit(16), ui.Plain(term[1]))
	}
	c.showText("HELP", "").pager.Set(doc)
}
