package views

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/kelpie-tui/kelpie/inspector/content"
	"github.com/kelpie-tui/kelpie/inspector/wire"
	"github.com/kelpie-tui/kelpie/internal/userfile"
	"github.com/kelpie-tui/kelpie/internal/words"
	"github.com/kelpie-tui/kelpie/ui"
	"github.com/kelpie-tui/kelpie/views/page"
)

// What can be done with one entry of the wire pane.

func flagsOf(e *wire.Entry) (doc ui.Doc) {
	for _, flag := range e.Flags {
		page.Caution(&doc, "Against the protocol: "+flag+".")
	}
	return doc
}

func headOf(e *wire.Entry) (doc ui.Doc) {
	if e.Start != "" {
		doc.Add(ui.Bold(e.Start))
	}
	for _, line := range wire.HeaderLines(e.Header) {
		name, value, _ := strings.Cut(line, " ")
		doc.Add(ui.Dim(name+" "), ui.Plain(value))
	}
	return doc
}

func (p *wirePane) open(c *console, e *wire.Entry) {
	facts := []string{e.At.Format("15:04:05.000"), words.Size(len(e.Body)), "trace " + e.Trace()}
	if e.Kind != wire.Request {
		facts[0] += ", " + words.Elapsed(e.After) + " after its request"
	}
	what := viewed{
		file: content.File{Name: fmt.Sprintf("%s-%d.txt", e.Kind, e.Position+1), Bytes: e.Body}, message: e.Message(), json: len(e.Message()) > 0,
		head: slices.Concat(ui.Doc{{Text: ui.Dim(strings.Join(facts, "   "))}}, flagsOf(e), headOf(e)), keys: p.requestKeys(c, e, ""),
	}
	if len(e.Request().Body) < 16<<10 { // for a terminal that takes no copy
		what.foot.Heading("ITS REQUEST AS A COMMAND")
		if e.Script().Command != nil {
			what.foot.Add(ui.Dim(p.target.Command(e.Script())))
			what.foot.Add()
		}
		what.foot.Add(ui.Dim(p.target.Curl(e)))
	}
	c.showViewer(ui.Spaced(1, ui.Title("WIRE"), entryLine(e)), what)
}

// requestKeys act on the request that an entry is, or answers. none says why there is no entry.
func (p *wirePane) requestKeys(c *console, e *wire.Entry, none string) []ui.Binding {
	return []ui.Binding{
		{Keys: "e", Help: "edit and resend: its request, in $EDITOR", Hint: true, WhyNot: cmp.Or(none, c.cannotCall()), Do: func() { p.edit(c, e, cmp.Or(p.unsent[e.Request()], e.Editable())) }},
		{Keys: "C", Help: "copy as kelpie: a command for its request", Hint: true, WhyNot: cmp.Or(none, when(e != nil && e.Script().Command == nil, "No kelpie command makes just that request; U copies it as curl.")),
			Do: func() { c.Copy("the command", p.target.Command(e.Script())) }},
		{Keys: "U", Help: "copy as curl: or as grpcurl", Hint: true, WhyNot: none, Do: func() { c.Copy("the command", p.target.Curl(e)) }},
	}
}

func (p *wirePane) edit(c *console, e *wire.Entry, text string) {
	c.Edit(text, ".http", func(edited string) {
		p.unsent = map[*wire.Entry]string{e.Request(): edited}
		draft, err := p.target.Edited(e, edited)
		if err != nil {
			c.Flash(ui.Bad("× "), ui.Plain(words.Sentence(err.Error())+" "), ui.Hint("e", "opens your edit again."))
			return
		}
		var doc ui.Doc
		page.Caution(&doc, "This sends the request as it is written, so whatever it asks for runs again.")
		doc.Add()
		doc.Block(nil, draft.Text, ui.Plain)
		d := &ui.Dialog{Title: title("resend to", p.target.Name), Right: c.contextName(), Confirm: "Send"}
		d.Body.Set(doc)
		d.OnConfirm = func() {
			if c.Remove(d); isViewer(c.Top()) {
				c.Remove(c.Top())
			}
			p.unsent = nil
			p.narrow("", false)
			p.table.Reset()
			p.resend(draft)
		}
		c.Open(d)
	})
}

func isViewer(s ui.Screen) bool {
	_, is := s.(*viewerScreen)
	return is
}

func (p *wirePane) save(c *console) {
	entries, name := p.table.Rows(), "wire-"+strings.ReplaceAll(p.target.Key, "/", "-")+time.Now().Format("-20060102-150405")+".jsonl"
	c.save(func() (string, error) {
		var lines bytes.Buffer
		for _, e := range entries {
			if err := e.Save(&lines); err != nil {
				return "", err
			}
		}
		return userfile.Create(".", name, lines.Bytes())
	})
}
