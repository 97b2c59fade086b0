package history

import (
	"cmp"
	"slices"
	"time"

	"github.com/kelpie-tui/kelpie/card"
	"github.com/kelpie-tui/kelpie/inspector/a2a"
)

// Task is one of a target's tasks, from all that kelpie has seen of it.
type Task struct {
	State     a2a.State    `json:"state"`
	ID        string       `json:"taskId"`
	ContextID string       `json:"contextId"`
	Dialect   card.Dialect `json:"dialect"`
	Asked     string       `json:"asked"`
	Text      string       `json:"text"`
	TraceID   string       `json:"traceId,omitempty"` // of the last message to it
	Timeline  []Moment     `json:"timeline"`
	Listed    bool         `json:"listed"` // by the agent just now; if not, State is as kelpie last saw it
}

// Updated returns the time of the task's last known change.
func (t Task) Updated() time.Time { return t.Timeline[len(t.Timeline)-1].At }

func (t *Task) add(moments []Moment) {
	for _, moment := range moments {
		// A list has no artifacts, so there a refusal looks completed.
		if moment.State != t.State && (t.State != a2a.Refused || moment.State != a2a.Completed) {
			t.State, t.Timeline = moment.State, append(t.Timeline, moment)
		}
	}
}

// FullID returns the id of the task or context that the console shows by its end, or else id itself.
func FullID(records []Record, id string) string {
	for _, r := range slices.Backward(records) {
		for _, full := range []string{r.TaskID, r.ContextID} {
			if full != "" && a2a.ShortID(full) == id {
				return full
			}
		}
	}
	return id
}

// Tasks joins past calls, oldest first, with what the agent lists. The task that changed last comes first.
func Tasks(records []Record, listed []a2a.Task) []*Task {
	var tasks []*Task
	byID := map[string]*Task{}
	find := func(id, contextID string, dialect card.Dialect) *Task {
		if byID[id] == nil {
			byID[id] = &Task{ID: id, ContextID: contextID, Dialect: dialect}
			tasks = append(tasks, byID[id])
		}
		return byID[id]
	}
	for _, r := range records {
		if r.TaskID == "" || len(r.Timeline) == 0 {
			continue
		}
		task := find(r.TaskID, r.ContextID, r.Dialect)
		if task.add(r.Timeline); r.IsRequest() {
			task.Asked, task.TraceID = cmp.Or(task.Asked, r.Request.Title()), r.TraceID
		}
		task.Text = cmp.Or(r.Text, task.Text)
	}
	for _, from := range listed {
		if len(from.Timeline) > 0 {
			task := find(from.ID, from.ContextID, from.Dialect)
			task.add(Moments(a2a.Get, from))
			task.Asked, task.Text, task.Listed = cmp.Or(task.Asked, from.Asked), cmp.Or(task.Text, from.Text()), true
		}
	}
	slices.SortStableFunc(tasks, func(a, b *Task) int { return b.Updated().Compare(a.Updated()) })
	return tasks
}
