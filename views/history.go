package views

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/kelpie-tui/kelpie/inspector/history"
	"github.com/kelpie-tui/kelpie/inspector/saved"
	"github.com/kelpie-tui/kelpie/internal/words"
	"github.com/kelpie-tui/kelpie/ui"
	"github.com/kelpie-tui/kelpie/views/page"
)

func (s *agentScreen) readHistory() {
	ui.Go(s.App, s.past.Records, func(records []history.Record, err error) {
		s.stored, s.revision = records, s.revision+1
		s.tell("", err)
	})
}

// allRecords returns the stored calls and those of this console, oldest first.
func (s *agentScreen) allRecords() []history.Record {
	records := slices.Concat(s.records, s.stored)
	slices.SortStableFunc(records, func(a, b history.Record) int { return a.At.Compare(b.At) })
	return slices.CompactFunc(records, func(a, b history.Record) bool { return a.At.Equal(b.At) })
}

// onRevision returns a function that calls update if the records have changed since it last did.
func (s *agentScreen) onRevision(update func()) func() {
	seen := -1
	return func() {
		if seen != s.revision {
			seen = s.revision
			update()
		}
	}
}

func (s *agentScreen) newHistory() ui.Screen {
	p := newPicker(s.App, title("history", s.name()), page.HistoryColumns, func(r history.Record) int64 { return r.At.UnixNano() })
	p.pane.empty = ui.Doc{{Text: ui.Plain("Nothing has been sent to it from this machine yet.")}}
	p.update = s.onRevision(func() { p.set(history.Sent(s.allRecords())) })
	p.detail = func(r history.Record) (string, ui.Doc) { return r.At.Local().Format(time.DateTime), page.Record(r) }
	p.keys = func(r history.Record, none string) []ui.Binding {
		return []ui.Binding{
			{Keys: "enter", Help: "edit: put it in the composer", Hint: true, WhyNot: none, Do: func() { s.takeRecord(r) }},
			{Keys: "w", Help: "save: under a name, for kelpie run", Hint: true, WhyNot: none, Do: func() { s.askToSave(r) }},
			{Keys: "d", Help: "describe: the whole of it", Hint: true, WhyNot: none, Do: func() { s.showText("SENT", r.Request.Title()).pager.Set(page.Record(r)) }},
			{Keys: "C", Help: "copy as kelpie", Hint: true, WhyNot: cmp.Or(none, when(s.target == nil, "There is no connection yet.")), Do: func() {
				m, err := r.Request.Message()
				if s.tell("", err); err == nil {
					s.Copy("the command", s.target.Command(m.Script()))
				}
			}},
		}
	}
	return p
}

func (s *agentScreen) askToSave(r history.Record) {
	conversation, target := history.Conversation(s.allRecords(), r), s.name()
	s.Ask(ui.Prompt{Label: "Save as: ", Placeholder: words.Clip(r.Request.Title(), 40), Accept: func(name string) {
		name = cmp.Or(strings.TrimSpace(name), words.Clip(r.Request.Title(), 40))
		s.Ask(ui.Prompt{Label: "In the file: ", Text: cmp.Or(s.savedPath, saved.DefaultPath), Suggest: suggestPath, Accept: func(path string) {
			s.savedPath = cmp.Or(path, saved.DefaultPath)
			path = homely(s.savedPath)
			write(s.console, func() error { return saved.Add(path, name, target, conversation) }, func(err error) {
				earlier := when(len(conversation) > 1, ", after the "+words.Count(len(conversation)-1, "message")+" before it")
				s.tell(fmt.Sprintf("Saved %q%s. To replay it: %s", name, earlier, words.Command("kelpie", "run", path)), err)
			})
		}})
	}})
}
