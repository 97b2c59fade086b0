package views

import (
	"cmp"
	"context"
	"errors"
	"strings"

	"github.com/kelpie-tui/kelpie/inspector/a2a"
	"github.com/kelpie-tui/kelpie/inspector/history"
	"github.com/kelpie-tui/kelpie/internal/words"
	"github.com/kelpie-tui/kelpie/ui"
	"github.com/kelpie-tui/kelpie/views/page"
)

// tasksScreen lists the agent's tasks: those that it names, and those in the history.
type tasksScreen struct {
	*picker[*history.Task, string]
	agent  *agentScreen
	listed []a2a.Task
}

func (s *agentScreen) showTasks() {
	tasks := s.newTasks()
	tasks.fetch()
	s.Push(tasks)
}

func (s *agentScreen) newTasks() *tasksScreen {
	t := &tasksScreen{agent: s, picker: newPicker(s.App, title("tasks", s.name()), page.TaskColumns(a2a.ShortID), func(t *history.Task) string { return t.ID })}
	t.update = s.onRevision(func() { t.set(history.Tasks(s.allRecords(), t.listed)) })
	t.detail = func(task *history.Task) (string, ui.Doc) { return words.Clip(task.Asked, 100), page.Task(task) }
	t.keys = func(task *history.Task, none string) []ui.Binding {
		// A task from the list may be another's, so the conversation in hand is not mixed with it.
		open := func(action func(*a2a.Client, context.Context, string) *a2a.Turn, id string) {
			if id != s.task().ID {
				s.newContext()
			}
			s.ask(action, id)
		}
		var sent history.Record
		if task != nil {
			sent = s.sentAs(task.ID)
		}
		return []ui.Binding{
			s.whyKey(cmp.Or(none, when(sent.At.IsZero(), "It was not sent from this machine, so its time is not known.")), true, func() (history.Record, []a2a.Moment) { return sent, nil }),
			{Keys: "enter", Help: "get: fetch it into the conversation", Hint: true, WhyNot: none, Do: func() { open((*a2a.Client).Get, task.ID) }},
			{Keys: "w", Help: "watch: follow it until it ends", Hint: true, WhyNot: none, Do: func() { open((*a2a.Client).Watch, task.ID) }},
			{Keys: "ctrl+g", Help: "cancel it", Hint: true, WhyNot: cmp.Or(none, s.cannotCall()), Do: func() {
				d := &ui.Dialog{Title: title("cancel task", a2a.ShortID(task.ID)), Right: s.contextName(), Confirm: "Stop the task", Decline: "Keep it running"}
				doc := ui.Doc{{Text: ui.Plain("This asks " + s.name() + " to stop the task, whoever sent it.")}}
				doc.Field("Asked", ui.Plain(words.Clip(task.Asked, 300)))
				d.Body.Set(append(doc, page.Task(task)...))
				d.OnConfirm = func() { open((*a2a.Client).Cancel, task.ID) }
				s.Open(d)
			}},
			{Keys: "i", Help: "by id: get a task that is not listed", Hint: true, Do: func() {
				s.Ask(ui.Prompt{Label: "Task id: ", Accept: func(id string) {
					if id = strings.TrimSpace(id); id != "" {
						open((*a2a.Client).Get, id)
					}
				}})
			}},
			{Keys: "c", Help: "copy its id", WhyNot: none, Do: func() { s.Copy("the id", task.ID) }},
			{Keys: "ctrl+r", Help: "list again", Do: t.fetch},
		}
	}
	return t
}

// sentAs returns the last message of a task, or the zero Record.
func (j *journal) sentAs(id string) (last history.Record) {
	for _, records := range [][]history.Record{j.stored, j.recent} {
		for _, r := range records {
			if r.TaskID == id && r.Action == string(a2a.Send) && !r.At.Before(last.At) {
				last = r
			}
		}
	}
	return last
}

func (t *tasksScreen) fetch() {
	s, client := t.agent, t.agent.client
	s.readHistory()
	t.pane.right, t.pane.empty = ui.Dim("… asking the agent"), waitingFor("asking the agent")
	ui.Go(s.App, func() ([]a2a.Task, error) {
		ctx, cancel := context.WithTimeout(s.lifetime, connectTimeout)
		defer cancel()
		return client.List(ctx, "")
	}, func(listed []a2a.Task, err error) {
		t.listed, s.revision = listed, s.revision+1
		t.pane.right, t.pane.empty = ui.Dim("from the agent and the history"), ui.Doc{{Text: ui.Plain("The agent has no tasks, and the history has none.")}}
		if errors.Is(err, a2a.ErrNoList) {
			t.pane.right, t.pane.empty = ui.Dim("from the history: the agent has no list"), ui.Doc{{Text: ui.Plain(words.Sentence(err.Error()) + " The history has none.")}}
		} else if err != nil {
			t.pane.right, t.pane.empty = ui.Warn("! the agent's list is missing"), failure(err)
			s.tell("", err)
		}
	})
}
