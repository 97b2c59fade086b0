package peers

import (
	"context"
	"time"

	"github.com/a2aproject/a2a-go/v2/a2a"
	"github.com/a2aproject/a2a-go/v2/a2asrv"
)

// Reply is how an agent answers one message.
type Reply struct {
	*a2asrv.ExecutorContext
	Asked string

	ctx      context.Context
	yield    func(a2a.Event, error) bool
	begun    bool
	stopped  bool
	artifact a2a.ArtifactID
}

func (r *Reply) send(event a2a.Event) {
	if _, bare := event.(*a2a.Message); !r.begun && r.StoredTask == nil && !bare {
		r.stopped = !r.yield(a2a.NewSubmittedTask(r, r.Message), nil)
	}
	r.begun, r.stopped = true, r.stopped || !r.yield(event, nil)
}

// Say answers with a message, and no task.
func (r *Reply) Say(text string) { r.send(a2a.NewMessage(a2a.MessageRoleAgent, a2a.NewTextPart(text))) }

// State moves the task on, with a note unless that is empty.
func (r *Reply) State(state a2a.TaskState, note string) {
	var message *a2a.Message
	if note != "" {
		message = a2a.NewMessageForTask(a2a.MessageRoleAgent, r, a2a.NewTextPart(note))
	}
	r.send(a2a.NewStatusUpdateEvent(r, state, message))
}

// Give adds a part to the task's one artifact.
func (r *Reply) Give(name string, part *a2a.Part) {
	if r.artifact != "" {
		r.send(a2a.NewArtifactUpdateEvent(r, r.artifact, part))
		return
	}
	event := a2a.NewArtifactEvent(r, part)
	r.artifact, event.Artifact.Name = event.Artifact.ID, name
	r.send(event)
}

// Write adds text to the task's one artifact.
func (r *Reply) Write(text string) { r.Give("answer", a2a.NewTextPart(text)) }

// Done completes the task.
func (r *Reply) Done() { r.State(a2a.TaskStateCompleted, "") }

// Data returns the message's first data part, or nil.
func (r *Reply) Data() map[string]any {
	for _, part := range r.Message.Parts {
		if data, ok := part.Data().(map[string]any); ok {
			return data
		}
	}
	return nil
}

// Think lets time pass, as a model would. It reports whether the task is still wanted.
func (r *Reply) Think(d time.Duration) bool {
	select {
	case <-time.After(d):
	case <-r.ctx.Done():
	}
	return !r.stopped && r.ctx.Err() == nil
}
