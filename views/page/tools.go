package page

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/kelpie-tui/kelpie/backend/catalog"
	"github.com/kelpie-tui/kelpie/inspector/mcp"
	"github.com/kelpie-tui/kelpie/internal/jsondoc"
	"github.com/kelpie-tui/kelpie/internal/needle"
	"github.com/kelpie-tui/kelpie/internal/safetext"
	"github.com/kelpie-tui/kelpie/internal/words"
	"github.com/kelpie-tui/kelpie/themes"
	"github.com/kelpie-tui/kelpie/ui"
)

// Bypass is said whenever a quarantined workload is called.
const Bypass = "It is under quarantine. A port-forward bypasses network policies, so an answer here does not mean that it leaks."

// Filter returns the rows that have every word of a text in some column.
func Filter[T any](columns []Column[T], rows []T, text string) []T {
	return needle.Filter(rows, text, func(row T, word *needle.Needle) bool {
		return slices.ContainsFunc(columns, func(c Column[T]) bool { return word.In(c.Badge(row).Word) })
	})
}

// ItemName returns what an item is called, marked if something about it is odd.
func ItemName(item *mcp.Item) Badge {
	name := words.Clip(cmp.Or(item.ID(), "(no name)"), 200)
	if item.Hidden {
		return Badge{"×", name, themes.Bad}
	} else if item.Flags != nil {
		return Badge{"!", name, themes.Warn}
	}
	return plain(name)
}

func description(item *mcp.Item) Badge {
	return dim(words.Clip(cmp.Or(item.Description, item.Title), 100))
}

// ItemColumns returns the columns for one of a server's lists.
func ItemColumns(kind mcp.Kind) []Column[*mcp.Item] {
	arguments := Column[*mcp.Item]{"ARGUMENTS", func(i *mcp.Item) Badge { return plain(cmp.Or(i.Input.Synopsis(), "-")) }, 16, 1}
	described := Column[*mcp.Item]{"DESCRIPTION", description, 20, 2}
	switch kind {
	case mcp.Tools:
		return []Column[*mcp.Item]{{"NAME", ItemName, 24, 0}, arguments, {"EFFECT", Effect, 0, 0}, described}
	case mcp.Prompts:
		return []Column[*mcp.Item]{{"NAME", ItemName, 24, 0}, arguments, described}
	}
	return []Column[*mcp.Item]{
		{"URI", ItemName, 30, 0}, {"NAME", func(i *mcp.Item) Badge { return plain(words.Clip(i.Name, 60)) }, 12, 1},
		{"TYPE", func(i *mcp.Item) Badge { return dim(cmp.Or(words.Clip(i.MediaType, 30), "-")) }, 0, 3}, described,
	}
}

// FunctionColumns are the columns of the fleet's tools.
var FunctionColumns = []Column[catalog.Function]{
	{"FUNCTION", func(f catalog.Function) Badge { return ItemName(f.Item) }, 24, 0},
	{"TOOL", func(f catalog.Function) Badge { return plain(f.Workload.Key.String()) }, 16, 0},
	{"EFFECT", func(f catalog.Function) Badge { return Effect(f.Item) }, 0, 1},
	{"DESCRIPTION", func(f catalog.Function) Badge { return description(f.Item) }, 20, 2},
}

// Effect returns what the server claims that a tool does.
func Effect(tool *mcp.Item) Badge {
	if tool.ReadOnly {
		return plain(tool.Effect())
	}
	return Badge{"!", tool.Effect(), themes.Warn}
}

// Item lays out what is odd about an item, its description, and a tool's annotations and output.
func Item(item *mcp.Item) (doc ui.Doc) {
	for _, flag := range item.Flags {
		Caution(&doc, words.Sentence(flag))
	}
	if item.Description != "" {
		doc.Block(nil, item.Description, ui.Plain)
	}
	if item.Kind == mcp.Tools {
		claims := []string{item.Effect()}
		if item.Idempotent && !item.ReadOnly {
			claims = append(claims, "idempotent")
		}
		doc.Field("Annotations", ui.Plain(strings.Join(append(claims, map[bool]string{true: "open world", false: "closed world"}[item.OpenWorld]), ", ")))
		doc.Field("Gives", ui.Plain(Synopsis(item.OutputSchema)))
	}
	doc.Field("Type", ui.Plain(item.MediaType))
	return doc
}

// Server lays out what a server says of itself.
func Server(info mcp.Info, via string, headers []string) (doc ui.Doc) {
	doc.Add(ui.Spaced(2, ui.Bold(cmp.Or(info.Title, info.Name, "(no name)")), ui.Dim(info.Version)))
	doc.Add()
	doc.Field("Protocol", ui.Plain("MCP "+info.Revision+" over "+info.Transport))
	doc.Field("Route", ui.Plain(via))
	doc.Fields("Headers", themes.Plain, headers)
	capabilities, _ := jsondoc.Parse(info.Capabilities) // it came from a document
	label := "Offers"
	for _, capability := range capabilities.Members() {
		var options []string
		for _, option := range capability.Members() {
			if option.True() || !option.Is(jsondoc.Bool) {
				options = append(options, option.Name)
			}
		}
		doc.Field(label, ui.Spaced(2, ui.Plain(capability.Name), ui.Dim(strings.Join(options, ", "))))
		label = ""
	}
	if info.Instructions != "" {
		doc.Heading("INSTRUCTIONS")
		if safetext.Hides(info.Instructions) {
			Caution(&doc, "They have invisible or control characters, which a model reads and a person does not.")
		}
		doc.Block(nil, info.Instructions, ui.Plain)
	}
	return doc
}

// Drifts lays out how tools have changed. earlier is the word for the old side.
func Drifts(drifts []mcp.Drift, earlier string) (doc ui.Doc) {
	for _, d := range drifts {
		badge := map[string]Badge{"added": {"+", d.Change, themes.Warn}, "removed": {"-", d.Change, themes.Bad}, "changed": {"!", d.Change, themes.Warn}}[d.Change]
		doc.Labelled(badge.Line().Fit(11), ui.Spaced(2, ui.Bold(d.Tool), ui.Dim(d.Server)))
		for _, flag := range d.Flags {
			doc.Labelled(ui.Warn("  ! "), ui.Plain(words.Sentence(flag)))
		}
		changes(&doc, d.Fields, earlier, "now")
	}
	return doc
}

func changes(doc *ui.Doc, all []jsondoc.Change, before, after string) {
	for _, change := range all {
		doc.Labelled(ui.Spaces(2), ui.Accent(cmp.Or(change.Path, "all of it")))
		for _, side := range [][2]string{{before, change.Before}, {after, change.After}} {
			doc.Block(ui.Dim("    "+side[0]).Fit(13), cmp.Or(side[1][:min(len(side[1]), 4000)], "(absent)"), ui.Plain)
		}
	}
}

// GatewayColumns are the columns of the gateway's registrations and virtual servers.
var GatewayColumns = []Column[*catalog.Entry]{
	{"NAMESPACE", func(e *catalog.Entry) Badge { return plain(e.Namespace) }, 10, 0},
	{"NAME", func(e *catalog.Entry) Badge { return plain(e.Name) }, 12, 0},
	{"STATE", GatewayState, 0, 0},
	{"LIVE", func(e *catalog.Entry) Badge {
		switch {
		case e.Live == nil:
			return Badge{"?", "unknown", themes.Warn}
		case e.Problems != nil:
			return Badge{"!", words.Count(*e.Live, "tool"), themes.Warn}
		}
		return plain(words.Count(*e.Live, "tool"))
	}, 0, 0},
	{"REPORTED", func(e *catalog.Entry) Badge {
		if e.Reported == nil {
			return none
		}
		return dim(fmt.Sprint(*e.Reported))
	}, 0, 3},
	{"PREFIX", func(e *catalog.Entry) Badge { return plain(cmp.Or(e.Prefix, "-")) }, 8, 1},
	{"WORKLOAD", func(e *catalog.Entry) Badge {
		if e.Serves == "" {
			return none
		}
		return plain(e.Serves)
	}, 14, 2},
	{"API", func(e *catalog.Entry) Badge { return dim(e.APIVersion) }, 0, 4},
}

// GatewayEntry lays out a registration or a virtual server. liveErr is why the gateway could not be asked, if so.
func GatewayEntry(e *catalog.Entry, liveErr error) (doc ui.Doc) {
	for _, problem := range e.Problems {
		Caution(&doc, words.Sentence(problem))
	}
	if liveErr != nil {
		doc.Labelled(ui.Warn("? "), ui.Plain("What the gateway serves is unknown. "+words.Sentence(liveErr.Error())))
	}
	doc.Field("Says", ui.Plain(e.Message))
	doc.Field("Leads to", ui.Spaced(2, ui.Plain(e.Backend), ui.Dim(e.Serves)))
	doc.Field("Serves", ui.Plain(words.Some(e.Tools, 40)))
	doc.Field("Object", ui.Dim(e.Kind+", "+e.APIVersion))
	return doc
}

// GatewayState returns what an entry's object says of it. It is green only if the gateway bears that out.
func GatewayState(e *catalog.Entry) Badge {
	word := string(e.State)
	switch {
	case e.State == catalog.Ready && e.Problems == nil && e.Live != nil:
		return Badge{"✓", word, themes.Good}
	case e.State == catalog.Ready:
		return Badge{"?", word, themes.Warn}
	case e.State == catalog.NotReady:
		return Badge{"×", word, themes.Bad}
	case e.State == catalog.Disabled:
		return Badge{"■", word, themes.Held}
	}
	return Badge{"○", word, themes.Dim}
}
