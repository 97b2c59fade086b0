package a2a

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/kelpie-tui/kelpie/inspector/wire"
)

// How long a stream may stay open after its task has come to rest. Reading to its end shows late artifacts, and keeps the connection for the next call.
const graceWaiting, graceEnded = 100 * time.Millisecond, time.Second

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
		err = x.take(*x.stale, &reader{Route: route, quiet: true})
	}
	if _, large := errors.AsType[*wire.TooLarge](err); x.atRest && !large {
		return nil // however the stream ended, the answer is whole
	}
	return err
}

func (x *exchange) read(r *reader) error {
	event, err := r.event(x.wrapped)
	x.streamed, x.heard = r.entry.Kind == wire.Event, x.heard || err == nil
	if err == nil && event.Kind != "" {
		event.TaskID, event.ContextID = cmp.Or(event.TaskID, x.given.TaskID), cmp.Or(event.ContextID, x.given.ContextID)
		x.route = new(r.Route)
		if x.client.OnEvent != nil {
			x.client.OnEvent(event)
		}
		if x.streamed && x.events == 0 && x.isStale(event) {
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

// isStale reports whether a stream opens with the task as it stood before the reply to it, still waiting. A new question has other words or a later time.
func (x *exchange) isStale(first Event) bool {
	m := x.Message
	return x.Action == Send && m.TaskID != "" && first.Kind == WholeTask && first.State.Waiting() &&
		strings.Contains(cmp.Or(m.question, textOf(first.Message)), textOf(first.Message)) && !first.Dated.After(x.Started)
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
	x.secrets = x.client.Wire.Log.Secrets()
	err := x.fold(event, flag)
	x.atRest = !task.State.Underway() && task.State != Unknown
	switch {
	case !x.atRest || x.client.Listen && task.State.Waiting():
		x.hangUp.Stop()
	case task.State.Waiting():
		x.hangUp.Reset(graceWaiting)
	default:
		x.hangUp.Reset(graceEnded)
	}
	return err
}
