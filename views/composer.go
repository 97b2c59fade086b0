package views

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/kelpie-tui/kelpie/inspector/a2a"
	"github.com/kelpie-tui/kelpie/inspector/history"
	"github.com/kelpie-tui/kelpie/internal/words"
	"github.com/kelpie-tui/kelpie/ui"
	"github.com/kelpie-tui/kelpie/ui/form"
	"github.com/kelpie-tui/kelpie/views/page"
)

// composer is the message that the user is writing.
type composer struct {
	input    *ui.Input
	draft    a2a.Message // but for its text
	warnings []string
	forms    map[string]*form.Form // by skill, kept with what was filled in

	recalled int    // how far up has gone
	takenAs  string // the draft as an example or the history gave it
}

func newComposer() composer {
	input := ui.NewInput("")
	input.Multiline = true
	return composer{input: input, forms: map[string]*form.Form{}}
}

func (c *composer) message() a2a.Message {
	m := c.draft
	m.Text = c.input.Value()
	return m
}

// fingerprint changes whenever the draft does.
func (c *composer) fingerprint() string {
	return fmt.Sprint(c.input.Value(), c.draft.Data, page.Attachments(c.draft))
}

// expect fits the field to the task that it answers. A credential is hidden as it is typed.
func (c *composer) expect(state a2a.State) {
	c.input.Placeholder, c.input.Secret = cmp.Or(when(state == a2a.InputRequired, "your answer"), "a task for the agent"), nil
	if state == a2a.AuthRequired {
		c.input.Placeholder, c.input.Secret = "the credential, which is hidden as you type", func(string) int { return 0 }
	}
}

func (c *composer) clear() {
	c.input.Set("")
	c.draft, c.warnings, c.recalled = a2a.Message{}, nil, 0
}

// redraft replaces what goes with the text, and checks it.
func (s *agentScreen) redraft(m a2a.Message) {
	if s.draft, s.warnings = m, nil; s.client != nil {
		s.warnings = s.client.Check(m)
	}
}

// startFrom is take for a whole message. It replaces an earlier one that the user has not touched.
func (s *agentScreen) startFrom(m a2a.Message) {
	if s.fingerprint() == s.takenAs {
		s.clear()
	}
	whole := s.message().Empty() && s.draft.Metadata == nil
	if s.take(m); whole {
		s.takenAs = s.fingerprint()
	}
}

// take adds a message to the draft, so that nothing which the user has written is lost.
func (s *agentScreen) take(m a2a.Message) {
	s.input.Set(strings.Trim(s.input.Value()+"\n"+m.Text, "\n"))
	merged := a2a.Message{Data: slices.Concat(s.draft.Data, m.Data), Files: slices.Concat(s.draft.Files, m.Files), Metadata: s.draft.Metadata, Skill: cmp.Or(m.Skill, s.draft.Skill)}
	if merged.Metadata == nil {
		merged.Metadata = m.Metadata
	}
	s.redraft(merged)
	s.compose()
}

const maskedAdvice = "The history does not keep secrets: write the masked one again before you send it."

// takeRecord is startFrom for a message of the history.
func (s *agentScreen) takeRecord(r history.Record) {
	for _, turn := range s.turns {
		if turn.Started.Equal(r.At) && !turn.Message.Credential {
			s.startFrom(turn.Message) // it is still here whole
			return
		}
	}
	m, err := r.Request.Message()
	if s.tell("", err); err != nil {
		return
	}
	if s.startFrom(m); r.Request.Masked() {
		s.Flash(ui.Warn(maskedAdvice))
	}
}

// example is one from the card.
type example struct{ skill, text string }

func (e example) message() a2a.Message { return a2a.FromExample(e.skill, e.text) }

func (s *agentScreen) examples() (all []example) {
	if s.client != nil {
		for _, skill := range s.client.Skills() {
			for _, text := range skill.Examples {
				all = append(all, example{skill.ID, text})
			}
		}
	}
	return all
}

func (s *agentScreen) recall(by int) {
	// What the user has written is not thrown away for an old message.
	if (!s.message().Empty() || s.draft.Metadata != nil) && s.fingerprint() != s.takenAs {
		return
	}
	sent := slices.CompactFunc(history.Sent(s.allRecords()), func(a, b history.Record) bool { return a.Request.Title() == b.Request.Title() })
	examples := s.examples()
	at := max(min(s.recalled+by, len(sent)+len(examples)), 0)
	if s.clear(); at > len(sent) {
		s.startFrom(examples[at-len(sent)-1].message())
	} else if at > 0 {
		s.takeRecord(sent[at-1])
	}
	s.recalled = at
}

// draftRows returns what goes with the text, the doubts about it, and the text.
func (s *agentScreen) draftRows(width, height int, focused bool) []ui.Line {
	var rows []ui.Line
	for _, attachment := range s.attachments() {
		rows = append(rows, ui.Join(ui.Accent("+ "), attachment.Line()))
	}
	var doubts ui.Doc
	for _, warning := range s.warnings {
		page.Caution(&doubts, words.Sentence(warning))
	}
	if rows = append(rows, doubts.Brief(width, 4)...); len(rows) >= height {
		rows = rows[len(rows)-height+1:]
	}
	prompt := ui.Accent("› ")
	for _, row := range s.input.Rows(width-2, min(height-len(rows), 8), focused) {
		rows, prompt = append(rows, ui.Join(prompt, row)), ui.Spaces(2)
	}
	return rows
}
