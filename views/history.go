package views

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/kelpie-tui/kelpie/inspector/a2a"
	"github.com/kelpie-tui/kelpie/inspector/bench"
	"github.com/kelpie-tui/kelpie/inspector/history"
	"github.com/kelpie-tui/kelpie/inspector/saved"
	"github.com/kelpie-tui/kelpie/internal/words"
	"github.com/kelpie-tui/kelpie/ui"
	"github.com/kelpie-tui/kelpie/views/page"
)

// maxRecent is how many calls an inspector holds, so that one left open for days does not grow.
const maxRecent = 100

// journal is a target's past calls.
type journal struct {
	past     history.Store
	stored   []history.Record // as last read
	recent   []history.Record // of this console
	revision int              // counts the changes to either
}

func (l *link) readHistory() {
	ui.Go(l.owner.App, l.past.Records, func(records []history.Record, err error) {
		l.stored, l.revision = records, l.revision+1
		l.owner.tell("", err)
	})
}

// keep writes to the history, unless the user wants none.
func (l *link) keep(add func(history.Store) error) {
	if c, past := l.owner, l.past; !c.options.NoHistory {
		write(c, func() error { return add(past) }, func(err error) {
			clear(c.last.readAt)
			c.tell("", err)
		})
	}
}

// allRecords returns the stored calls and those of this console, oldest first.
func (j *journal) allRecords() []history.Record {
	records := slices.Concat(j.recent, j.stored)
	slices.SortStableFunc(records, func(a, b history.Record) int { return a.At.Compare(b.At) })
	return slices.CompactFunc(records, func(a, b history.Record) bool { return a.At.Equal(b.At) })
}

// onRevision returns a function that calls update if the records have changed since it last did.
func (j *journal) onRevision(update func()) func() {
	seen := -1
	return func() {
		if seen != j.revision {
			seen = j.revision
			update()
		}
	}
}

// newHistory returns the list of what was sent. take starts a new request from an old one, and again repeats it as it was.
func (l *link) newHistory(take func(history.Record), again func(history.Record) (bench.Call, error)) ui.Screen {
	c := l.owner
	l.readHistory()
	p := newPicker(c.App, title("history", l.name()), page.HistoryColumns, func(r history.Record) int64 { return r.At.UnixNano() })
	p.pane.empty = ui.Doc{{Text: ui.Plain("Nothing has been sent to it from this machine yet.")}}
	p.update = l.onRevision(func() {
		records := l.allRecords()
		p.set(history.Sent(records))
		p.pane.head = page.StatsLine(history.StatsOf(records))
	})
	p.detail = func(r history.Record) (string, ui.Doc) { return r.At.Local().Format(time.DateTime), page.Record(r) }
	p.keys = func(r history.Record, none string) []ui.Binding {
		return []ui.Binding{
			{Keys: "enter", Help: "edit: to send it again", Hint: true, WhyNot: none, Do: func() { take(r) }},
			l.whyKey(none, true, func() (history.Record, []a2a.Moment) { return r, nil }),
			{Keys: "w", Help: "save: under a name, for kelpie run", Hint: true, WhyNot: none, Do: func() { l.askToSave(r) }},
			{Keys: "b", Help: "bench: send it many times, and judge the latency", Hint: true, WhyNot: cmp.Or(none, c.cannotCall(), when(r.Request.Masked(), maskedAdvice)), Do: func() { l.askToBench(r, again) }},
			{Keys: "d", Help: "describe: the whole of it", Hint: true, WhyNot: none, Do: func() { c.showText("SENT", r.Request.Title()).pager.Set(page.Record(r)) }},
			{Keys: "C", Help: "copy as kelpie", Hint: true, WhyNot: cmp.Or(none, when(l.target == nil, "There is no connection yet.")), Do: func() {
				script, err := r.Request.Script()
				if c.tell("", err); err == nil {
					c.Copy("the command", l.target.Command(script))
				}
			}},
		}
	}
	return p
}

func (l *link) askToSave(r history.Record) {
	c, conversation, target := l.owner, history.Conversation(l.allRecords(), r), l.name()
	if opened := c.options.Inspect; opened != nil && opened.name() == target {
		target = append(slices.Clip(c.options.Keyring.Named), target)[0] // which says whose credentials to use
	}
	c.Ask(ui.Prompt{Label: "Save as: ", Placeholder: words.Clip(r.Request.Title(), 40), Accept: func(name string) {
		name = cmp.Or(strings.TrimSpace(name), words.Clip(r.Request.Title(), 40))
		c.Ask(ui.Prompt{Label: "In the file: ", Text: cmp.Or(c.savedPath, saved.DefaultPath), Suggest: suggestPath, Accept: func(path string) {
			c.savedPath = cmp.Or(path, saved.DefaultPath)
			path = homely(c.savedPath)
			var said string
			write(c, func() (err error) {
				said, err = saved.Add(path, name, target, conversation)
				return err
			}, func(err error) { c.tell(said, err) })
		}})
	}})
}
