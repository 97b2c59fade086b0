package page

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/kelpie-tui/kelpie/card"
	"github.com/kelpie-tui/kelpie/internal/jsondoc"
	"github.com/kelpie-tui/kelpie/internal/schema"
	"github.com/kelpie-tui/kelpie/internal/words"
	"github.com/kelpie-tui/kelpie/themes"
	"github.com/kelpie-tui/kelpie/ui"
)

// Card lays out a card. Of a stored copy it leaves out what only the storing has caused.
func Card(c *card.Card, stored bool) ui.Doc {
	var doc ui.Doc
	if !c.IsJSON() {
		doc.Labelled(ui.Bad("× "), ui.Plain("The card is "+c.Problems[0].Message+"."))
		doc.Add()
		doc.Block(nil, string(c.Raw), ui.Plain)
		return doc
	}
	doc.Add(ui.Spaced(2, ui.Bold(cmp.Or(c.Name, "(no name)")), ui.Dim(c.Version), ui.Dim(c.Provider)))
	if c.Description != "" {
		doc.Block(nil, c.Description, ui.Plain)
	}
	doc.Add()
	switch {
	case stored:
		doc.Field("Protocol", ui.Dim("the operator stores no version, interfaces or security"))
	case c.Guessed:
		doc.Field("Protocol", ui.Plain("A2A "+string(c.Dialect)), ui.Dim("  a guess from the card's shape, as it declares none"))
	default:
		doc.Field("Protocol", ui.Plain("A2A "+string(c.Dialect)))
	}
	for i, way := range c.Interfaces {
		how := ui.Dim(way.Binding + " " + string(way.Dialect))
		if stored {
			how = nil
		}
		doc.Field(map[bool]string{true: "Interfaces"}[i == 0], ui.Spaced(2, ui.Plain(way.URL), how))
	}
	offered := c.Capabilities
	doc.Field("Offers", ui.Spaced(3, offer("streaming", offered.Streaming), offer("push notifications", offered.PushNotifications), offer("extended card", offered.ExtendedCard)))
	doc.Fields("Extensions", themes.Plain, offered.Extensions)
	doc.Field("Takes", ui.Plain(strings.Join(c.InputModes, ", ")))
	doc.Field("Gives", ui.Plain(strings.Join(c.OutputModes, ", ")))
	for i, scheme := range c.Security {
		doc.Field(map[bool]string{true: "Security"}[i == 0], ui.Plain(scheme.Kind), ui.Dim("  "+scheme.Name+map[bool]string{true: ", required"}[scheme.Required]))
	}
	if len(c.Security) == 0 && !stored && c.Dialect != card.Unknown {
		doc.Field("Security", ui.Dim("asks for no credential"))
	}
	for i, s := range c.Signatures {
		key := "key " + cmp.Or(s.KeyID, "not named") + map[bool]string{true: " (unprotected)"}[s.KeyUnprotected]
		doc.Field(map[bool]string{true: "Signature", false: fmt.Sprint("Signature ", i+1)}[len(c.Signatures) == 1], ui.Plain(cmp.Or(s.Algorithm, "unreadable")), ui.Dim(fmt.Sprintf("  %s, %s", key, words.Count(s.Certificates, "certificate"))))
	}

	if len(c.Problems) > 0 && !stored {
		doc.Heading("PROBLEMS", ui.Dim(fmt.Sprint(len(c.Problems))))
		for _, p := range c.Problems {
			doc.Labelled(ui.Warn("! "), ui.Bold(cmp.Or(p.Field, "The card")), ui.Plain(" "+p.Message))
		}
	}
	doc.Heading("SKILLS", ui.Dim(fmt.Sprint(len(c.Skills))))
	for _, s := range c.Skills {
		skill(&doc, s)
	}
	if len(c.Skills) == 0 {
		doc.Add(ui.Dim("The card lists no skills."))
	}
	return doc
}

func offer(name string, on bool) ui.Line {
	if on {
		return ui.Join(ui.Good("✓ "), ui.Plain(name))
	}
	return ui.Dim("- no " + name)
}

func skill(doc *ui.Doc, s card.Skill) {
	var id, tags ui.Line
	if s.ID != s.Title() {
		id = ui.Dim(s.ID)
	}
	if len(s.Tags) > 0 {
		tags = ui.Dim("#" + strings.Join(s.Tags, " #"))
	}
	doc.Labelled(ui.Plain("• "), ui.Spaced(2, ui.Bold(s.Title()), id, tags))
	if s.Description != "" {
		doc.Block(ui.Spaces(2), s.Description, ui.Plain)
	}
	for _, example := range s.Examples {
		doc.Block(ui.Dim("  › "), example, ui.Dim)
	}
	if s.InputSchema != nil {
		doc.Labelled(ui.Dim("  takes "), ui.Dim(Synopsis(s.InputSchema)))
	}
	if s.OutputSchema != nil {
		doc.Labelled(ui.Dim("  gives "), ui.Dim(Synopsis(s.OutputSchema)))
	}
}

// Synopsis names the fields of a schema, which may be nil.
func Synopsis(text jsontext.Value) string {
	document, err := jsondoc.Parse(text)
	if err != nil {
		return ""
	}
	return cmp.Or(schema.Read(document).Synopsis(), words.Clip(string(text), 200))
}

// Raw lays out a document as indented JSON, or as it is when it is not JSON.
func Raw(data []byte) ui.Doc {
	var doc ui.Doc
	doc.Block(nil, jsondoc.Indent(data), ui.JSON)
	return doc
}

// Diff lays out how the served card differs from the stored copy.
func Diff(differences []card.Difference) ui.Doc {
	var doc ui.Doc
	if card.Changed(differences) {
		Caution(&doc, "The agent serves a different card from the one that the operator stored and judged.")
	} else {
		doc.Labelled(ui.Good("✓ "), ui.Plain("The served card matches the stored copy in every field that the operator keeps."))
	}
	for _, explained := range []bool{false, true} {
		title := map[bool]string{false: "CHANGED", true: "NOT COMPARED"}[explained]
		for _, d := range differences {
			if explained != (d.Note != "") {
				continue
			}
			if title != "" {
				doc.Heading(title)
			}
			title = ""
			doc.Add(ui.Spaced(2, ui.Bold(d.Field), ui.Dim(d.Note)))
			before, after := themes.Bad, themes.Good
			if explained {
				before, after = themes.Dim, themes.Dim
			}
			if d.Stored != "" || !explained {
				doc.Labelled(ui.Toned(before, "  - stored  "), ui.Plain(cmp.Or(d.Stored, "(absent)")))
			}
			doc.Labelled(ui.Toned(after, "  + served  "), ui.Plain(cmp.Or(d.Served, "(absent)")))
		}
	}
	return doc
}
