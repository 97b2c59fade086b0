package a2a

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"slices"
	"sync"
	"time"

	sdk "github.com/a2aproject/a2a-go/v2/a2a"
	"github.com/a2aproject/a2a-go/v2/a2aclient"

	"github.com/kelpie-tui/kelpie/card"
	"github.com/kelpie-tui/kelpie/inspector/wire"
)

const firstPoll, slowestPoll = 100 * time.Millisecond, 2 * time.Second

// Message is what the user sends.
type Message struct {
	Text              string
	Data              []byte // JSON, sent as a data part with its exact digits
	TaskID, ContextID string // to go on with a task or a conversation
}

// Turn is one message and the agent's answer to it, as that arrives. It is safe for concurrent use.
type Turn struct {
	Message Message
	Started time.Time

	done chan struct{}
	mask func(string) string

	mu        sync.Mutex
	task      Task
	err       error
	artifacts map[sdk.ArtifactID]int
	size      int
}

// Send starts a turn. Each step of it sets the Changed latch of the client's log.
func (c *Client) Send(ctx context.Context, m Message) *Turn {
	t := &Turn{Message: m, Started: time.Now(), done: make(chan struct{}), mask: c.Wire.Log.Mask, artifacts: map[sdk.ArtifactID]int{}}
	go func() {
		defer c.Wire.Log.Changed().Set()
		defer close(t.done)
		t.finish(c.run(ctx, t))
	}()
	return t
}

// Done is closed when nothing more will arrive.
func (t *Turn) Done() <-chan struct{} { return t.done }

// Task returns what has arrived. With an error, its State is Interrupted if the agent had begun to answer, and else empty.
func (t *Turn) Task() (Task, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	task := t.task
	task.Artifacts = slices.Clone(task.Artifacts) // everything else is only appended to
	return task, t.err
}

func (t *Turn) finish(err error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	switch t.err = err; {
	case err != nil && (t.task.State != "" || t.task.ID != ""):
		t.enter(Interrupted)
	case t.task.State == Completed && t.task.Refusal() != nil:
		t.task.State, t.task.Timeline = Refused, slices.Clone(t.task.Timeline)
		t.task.Timeline[len(t.task.Timeline)-1].State = Refused
	}
}

func (c *Client) run(ctx context.Context, t *Turn) error {
	if c.Wire.ReadOnly {
		return wire.ErrReadOnly
	}
	request, err := t.Message.request()
	if err != nil {
		return err
	}
	c.mu.Lock()
	routes := c.routes
	c.mu.Unlock()
	var first error
	for i, route := range routes {
		err := c.converse(ctx, t, route, request)
		if task, _ := t.Task(); !notUnderstood(err) || task.State != "" || task.ID != "" {
			c.mu.Lock()
			c.routes = slices.Concat(routes[i:], routes[:i])
			c.mu.Unlock()
			return err
		}
		if first == nil {
			first = err
		}
	}
	if c.Card != nil && c.Card.Dialect == card.V01 {
		return fmt.Errorf("its card is of A2A 0.1, which kelpie does not speak, and in later dialects %w", first)
	}
	return first
}

func (m Message) request() (*sdk.SendMessageRequest, error) {
	message := sdk.NewMessage(sdk.MessageRoleUser)
	message.TaskID, message.ContextID = sdk.TaskID(m.TaskID), m.ContextID
	if m.Text != "" || m.Data == nil {
		message.Parts = append(message.Parts, sdk.NewTextPart(m.Text))
	}
	if m.Data != nil {
		var data any // the SDK takes only what encoding/json decodes to
		decoder := json.NewDecoder(bytes.NewReader(m.Data))
		if decoder.UseNumber(); decoder.Decode(&data) != nil {
			return nil, errors.New("the data is not JSON")
		}
		message.Parts = append(message.Parts, sdk.NewDataPart(data))
	}
	// Early 0.2 servers refuse a configuration that lacks the output modes.
	return &sdk.SendMessageRequest{Message: message, Config: &sdk.SendMessageConfig{AcceptedOutputModes: []string{"text/plain", "application/json", "*/*"}}}, nil
}

// converse sends the request once by one route, and follows the task until it ends or waits for the user.
func (c *Client) converse(ctx context.Context, t *Turn, route Route, request *sdk.SendMessageRequest) error {
	client, err := c.open(ctx, route)
	if err != nil {
		return err
	}
	t.mu.Lock()
	t.task.Dialect = route.Dialect
	t.mu.Unlock()

	if c.Streams() {
		err := c.follow(ctx, t, func(ctx context.Context) iter.Seq2[sdk.Event, error] {
			return client.SendStreamingMessage(ctx, request)
		})
		if task, _ := t.Task(); err == nil && task.State.Underway() {
			return errors.New("the stream ended before the task did")
		}
		return err
	}
	err = c.follow(ctx, t, once(func(ctx context.Context) (sdk.Event, error) { return client.SendMessage(ctx, request) }))
	if err != nil {
		return err
	}
	return c.poll(ctx, t, client)
}

// poll asks for the task until it ends, for an agent that answers before it is done.
func (c *Client) poll(ctx context.Context, t *Turn, client *a2aclient.Client) error {
	for delay := firstPoll; ; delay = min(2*delay, slowestPoll) {
		task, _ := t.Task()
		if !task.State.Underway() {
			return nil
		}
		select {
		case <-time.After(delay):
		case <-ctx.Done(): // the next call explains it
		}
		if err := c.follow(ctx, t, once(func(ctx context.Context) (sdk.Event, error) {
			return client.GetTask(ctx, &sdk.GetTaskRequest{ID: sdk.TaskID(task.ID)})
		})); err != nil {
			return err
		}
	}
}

type events func(context.Context) iter.Seq2[sdk.Event, error]

func once(call func(context.Context) (sdk.Event, error)) events {
	return func(ctx context.Context) iter.Seq2[sdk.Event, error] {
		return func(yield func(sdk.Event, error) bool) { yield(call(ctx)) }
	}
}

// follow applies events to the turn. It stops at a state that needs the user, where an agent may leave the stream open.
func (c *Client) follow(ctx context.Context, t *Turn, source events) error {
	var unread [][]byte
	call := &wire.Call{OnMessage: func(raw []byte) { unread = append(unread, raw) }}
	for event, err := range source(call.Track(ctx)) {
		if err != nil {
			return call.Explain(ctx, fmt.Errorf("its reply is not valid A2A: %w", err))
		}
		var raw []byte
		if len(unread) > 0 {
			raw, unread = unread[0], unread[1:]
		}
		if err := t.apply(event, raw); err != nil {
			return err
		}
		c.Wire.Log.Changed().Set()
		if t.settledBy(event) {
			return nil
		}
	}
	return call.Explain(ctx, nil)
}

func (t *Turn) settledBy(event sdk.Event) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	// A stream that goes on with a task may open with that task as it stood, still waiting.
	if _, whole := event.(*sdk.Task); whole && t.Message.TaskID != "" && t.task.State.Waiting() && len(t.task.Timeline) == 1 {
		return false
	}
	_, chunk := event.(*sdk.TaskArtifactUpdateEvent)
	return !chunk && !t.task.State.Underway()
}
