package views

import (
	"bytes"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/kelpie-tui/kelpie/inspector/mcp"
	"github.com/kelpie-tui/kelpie/internal/words"
	"github.com/kelpie-tui/kelpie/ui"
	"github.com/kelpie-tui/kelpie/ui/form"
	"github.com/kelpie-tui/kelpie/views/page"
)

// question is a server's request for input. Its form stands in for the call's own until it is answered.
type question struct {
	*mcp.Question
	text      ui.Doc
	form      *form.Form
	untouched jsontext.Value
}

// pose shows a question, or takes it away for nil.
func (s *callScreen) pose(asked *mcp.Question) {
	if s.question = nil; asked == nil {
		return
	}
	q := &question{Question: asked, form: form.New(s.App, asked.Schema)}
	q.text.Block(ui.Warn("It asks: "), words.Clip(asked.Message, 2000), ui.Bold)
	if asked.Unsure {
		page.Caution(&q.text, "The server does not say which of the running calls this is for.")
	}
	_ = q.form.Set(asked.WithDefaults(nil)) // that is JSON
	q.untouched, _ = q.form.Value()
	if s.question = q; s.Top() != s {
		s.Flash(ui.Bold(s.server.name()), ui.Warn("  ● "+words.Clip(s.item.ID(), 60)+" asks a question"))
	}
}

func (s *callScreen) questionKeys() []ui.Binding {
	q := s.question
	answer := func(a mcp.Answer) { s.tell("", q.Answer(a)) }
	return []ui.Binding{
		{Keys: "enter", Help: "answer: the server's question", Hint: true, Do: func() {
			value, err := q.form.Value()
			if s.tell("", err); err != nil {
				return
			} else if !bytes.Equal(value, q.untouched) {
				answer(mcp.Answer(value))
				return
			}
			// This enter may have been meant for the call, before the question came.
			doc := append(ui.Doc{}, q.text...)
			doc.Block(ui.Label("Answer"), string(value), ui.Plain)
			d := &ui.Dialog{Title: title("answer", s.server.name()), Right: s.contextName(), Confirm: "Accept"}
			d.Body.Set(doc)
			d.OnConfirm = func() {
				s.Remove(d)
				answer(mcp.Answer(value))
			}
			s.Open(d)
		}},
		{Keys: "ctrl+d", Help: "decline: say no to the question", Hint: true, Do: func() { answer(mcp.Decline) }},
	}
}
