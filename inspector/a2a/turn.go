package a2a

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/kelpie-tui/kelpie/inspector/content"
	"github.com/kelpie-tui/kelpie/inspector/wire"
)

// Action is what the user asked for.
type Action string

// The actions.
const (
	Send   Action = "send"
	Get    Action = "get"
	Watch  Action = "watch"
	Cancel Action = "cancel"
	Resend Action = "resend" // of a request as the user edited it
)

// Turn is one action and the agent's answer to it, as that arrives. It is safe for concurrent use.
type Turn struct {
	Action  Action
	Message Message // for any action but Send, only its TaskID, or for Resend the request line as its Text
	Started time.Time
	Trace   string // the id in the traceparent of all its requests
	Headers http.Header
	Choice  Choice

	client *Client
	stop   context.CancelFunc
	done   chan struct{}
	route  *Route // the last that brought an answer
	heard  bool   // the agent has sent something that is no refusal, so it may be at work

	mu sync.Mutex
	folder
	lost  bool // the stream was cut, so a task that is still at work stays interrupted
	ended time.Time
	err   error
}

// start runs an action in the background. Each step of it sets the Changed latch of the client's log.
func (c *Client) start(ctx context.Context, action Action, m Message, run func(context.Context, *Turn) error) *Turn {
	t := &Turn{Action: action, Message: m, Started: time.Now(), Trace: c.Wire.NewTrace(), Headers: c.Wire.Headers(), Choice: c.Choice(), client: c, done: make(chan struct{})}
	ctx, t.stop = context.WithCancel(ctx)
	go func() {
		defer c.Wire.Log.Changed().Set()
		defer close(t.done)
		defer t.stop()
		t.finish(run(ctx, t))
	}()
	return t
}

// Done is closed when nothing more will arrive.
func (t *Turn) Done() <-chan struct{} { return t.done }

// Stop stops waiting. The agent is not told.
func (t *Turn) Stop() { t.stop() }

// Progress is a Turn at one time.
type Progress struct {
	Task
	Open bool          // more may arrive
	Took time.Duration // until the task came to rest, or so far
	// Err is why there is no whole answer. State is then Interrupted if the agent had begun to answer, and else empty.
	Err error
}

// Running reports whether the user is waiting for the agent.
func (p Progress) Running() bool { return p.Open && p.State.Underway() }

// Progress returns what has arrived.
func (t *Turn) Progress() Progress {
	t.mu.Lock()
	defer t.mu.Unlock()
	p := Progress{Task: t.snapshot(), Open: t.ended.IsZero(), Took: cmp.Or(t.ended, time.Now()).Sub(t.Started), Err: t.err}
	if secrets := t.client.Wire.Log.Secrets(); p.Running() && len(secrets) > 0 {
		for i, artifact := range p.Artifacts {
			if last := len(artifact.Parts) - 1; last >= 0 && artifact.Parts[last].IsText() {
				p.Artifacts[i].Parts = slices.Concat(artifact.Parts[:last], []content.Part{{Text: secrets.Settled(artifact.Parts[last].Text)}})
			}
		}
	}
	if !p.State.Underway() {
		p.Took = p.Timeline[len(p.Timeline)-1].Seen.Sub(t.Started)
	}
	return p
}

// Wait returns the last Progress.
func (t *Turn) Wait() Progress {
	<-t.done
	return t.Progress()
}

// State returns the state alone, which costs less than Progress.
func (t *Turn) State() State {
	state, _ := t.now()
	return state
}

func (t *Turn) now() (state State, id string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.task.State, t.task.ID
}

func (t *Turn) warn(warnings ...string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.task.Warnings = append(t.task.Warnings, warnings...)
}

func (t *Turn) finish(err error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if err == nil && t.task.State == "" {
		err = errors.New("its reply gives the task no state")
	}
	t.err, t.ended = err, time.Now()
	if err != nil && t.task.Events > 0 {
		t.enter(Moment{State: Interrupted, Seen: t.ended})
	}
}

func (t *Turn) newCall() *wire.Call {
	script := wire.Script{Command: []string{"task", string(t.Action)}, Operands: []string{t.Message.TaskID}}
	switch t.Action {
	case Send:
		script = t.Message.Script()
	case Resend:
		script = wire.Script{}
	}
	return &wire.Call{Trace: t.Trace, Script: script, Secret: t.Message.Credential, Harmless: t.Action == Get || t.Action == Watch}
}
