package a2a

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/kelpie-tui/kelpie/inspector/wire"
)

// How long a stream may stay open after its task has come to rest. Reading to its end shows late artifacts, and keeps the connection for the next call.
const graceWaiting, graceEnded = 100 * time.Millisecond, time.Second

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
	if t.err, t.ended = err, time.Now(); err != nil && t.task.Events > 0 {
		t.enter(Moment{State: Interrupted, Seen: t.ended})
	}
}

func (t *Turn) newCall() *wire.Call {
	script := wire.Script{Command: []string{"task", string(t.Action)}, Arguments: []string{t.Message.TaskID}}
	switch t.Action {
	case Send:
		script = t.Message.Script()
	case Resend:
		script = wire.Script{}
	}
	return &wire.Call{Trace: t.Trace, Script: script}
}

// errAtRest ends a stream that has nothing more to say.
var errAtRest = errors.New("the task has come to rest")

// exchange is one request of a turn, and the events that it brings.
type exchange struct {
	*Turn
	wrapped  bool  // as 1.0 wraps the reply to a send and every event, but not a task that was asked for
	given    Event // the ids that kelpie chose, in 0.1
	midway   bool  // it joined a task under way, and has not been told what came before
	events   int
	streamed bool
	atRest   bool
	stale    *Event
	hangUp   *time.Timer
}

// ask makes one request by a route, and folds what comes back into the task.
func (x *exchange) ask(ctx context.Context, route Route, do request) error {
	return x.follow(ctx, route, func(ctx context.Context) error { return x.client.call(ctx, route, x.newCall(), do, x.read) })
}

func (x *exchange) follow(ctx context.Context, route Route, do func(context.Context) error) error {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	x.hangUp = time.AfterFunc(time.Hour, func() { stop(errAtRest) })
	x.hangUp.Stop()
	defer x.hangUp.Stop()

	err := do(ctx)
	if x.stale != nil && err == nil {
		err = x.take(*x.stale, &reader{route, new(wire.Entry)})
	}
	if _, large := errors.AsType[*wire.TooLarge](err); x.atRest && !large {
		return nil // however the stream ended, the answer is whole
	}
	return err
}

func (x *exchange) read(r *reader) error {
	event, err := r.event(x.wrapped)
	x.streamed = r.entry.Kind == wire.Event
	if err == nil && event.Kind != "" {
		event.TaskID, event.ContextID = cmp.Or(event.TaskID, x.given.TaskID), cmp.Or(event.ContextID, x.given.ContextID)
		if x.route = new(r.Route); x.client.OnEvent != nil {
			x.client.OnEvent(event)
		}
		// A stream that goes on with a task may open with that task as it stood, still waiting.
		if x.Action == Send && x.Message.TaskID != "" && x.streamed && x.events == 0 && event.Kind == WholeTask && event.State.Waiting() {
			x.stale = new(event)
			event.State, event.Message, event.answer = Submitted, nil, nil
		} else if event.Kind != ArtifactUpdate {
			x.stale = nil
		}
		x.events, x.midway = x.events+1, x.midway && event.Kind != WholeTask
		err = x.take(event, r)
	}
	x.mu.Lock()
	defer x.mu.Unlock()
	for _, flag := range r.entry.Flags {
		if len(x.task.Flags) < maxFlags && !slices.Contains(x.task.Flags, flag) {
			x.task.Flags = append(x.task.Flags, flag)
		}
	}
	return err
}

func (x *exchange) take(event Event, r *reader) error {
	x.mu.Lock()
	defer x.mu.Unlock()
	task := &x.task
	if x.atRest && task.State.Ended() {
		r.flag("it comes after the end of the answer")
	}
	if task.Events++; task.Events == 1 {
		task.FirstEvent, task.Dialect, task.Binding = time.Since(x.Started), r.Dialect, r.Binding
	}
	if x.lost && event.State.Underway() {
		event.State = Interrupted
	}
	flag := r.flag
	if x.midway {
		flag = func(string, ...any) {} // what it missed is not the agent's fault
	}
	err := x.fold(event, flag)
	switch x.atRest = !task.State.Underway() && task.State != Unknown; {
	case !x.atRest || x.client.Listen && task.State.Waiting():
		x.hangUp.Stop()
	case task.State.Waiting():
		x.hangUp.Reset(graceWaiting)
	default:
		x.hangUp.Reset(graceEnded)
	}
	return err
}
