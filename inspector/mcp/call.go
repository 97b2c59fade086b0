package mcp

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/kelpie-tui/kelpie/inspector/wire"
	"github.com/kelpie-tui/kelpie/internal/latch"
	"github.com/kelpie-tui/kelpie/internal/schema"
	"github.com/kelpie-tui/kelpie/internal/secret"
)

// Outcome is how a call ended.
type Outcome string

// The outcomes.
const (
	OK             Outcome = "ok"
	ToolError      Outcome = "tool-error"      // a result with isError
	ProtocolError  Outcome = "protocol-error"  // a JSON-RPC error, or a result that cannot be used
	TransportError Outcome = "transport-error" // no answer in MCP at all
	Canceled       Outcome = "canceled"
	NotSent        Outcome = "not-sent"
)

// Request is a call of a tool, a read of a resource, or a get of a prompt.
type Request struct {
	Item      *Item
	Arguments jsontext.Value // an object, sent as it is
	Idle      time.Duration  // how long it may go without progress; 0 for no limit
}

// Script returns the command that makes the request.
func (r Request) Script() wire.Script { return Script(r.Item.Kind, r.Item.ID(), r.Arguments) }

// Script returns the command that uses an item with these arguments.
func Script(kind Kind, id string, arguments jsontext.Value) wire.Script {
	script := wire.Script{Command: []string{"mcp", kind.Verb()}, Operands: []string{id}}
	if len(arguments) > len("{}") {
		script.Flags = []string{"--args", string(arguments)}
	}
	return script
}

// Call is a request under way. It is safe for concurrent use.
type Call struct {
	Request
	Started time.Time
	Trace   string
	Headers http.Header

	ctx     context.Context
	stop    context.CancelCauseFunc
	done    chan struct{}
	changed latch.Latch
	told    latch.Latch // the server has had a notice of cancellation
	token   string
	idle    *time.Timer
	asking  sync.Mutex

	mu     sync.Mutex
	status Status
}

// Progress is what the server last reported. Total is 0 if it does not know.
type Progress struct {
	Done, Total float64
	Message     string
}

// Status is a Call at one time.
type Status struct {
	Outcome  Outcome // "" while it runs
	Took     time.Duration
	Progress *Progress
	Notices  []Notice
	Question *Question // that waits for an answer
	Answers  []Answer  // that were given
	Result   *Result
	Err      error
	Warnings []string // how the arguments or the result miss their schemas
}

type callKey struct{}

// Start makes a request in the background, even if its arguments do not fit: a schema may be wrong, and a server's
// answer to bad input is worth seeing. Each step of it sets the Changed latch of the session's log.
func (s *Session) Start(ctx context.Context, r Request) *Call {
	c := &Call{
		Request: r, Started: time.Now(), Trace: s.Wire.NewTrace(), Headers: s.Wire.Headers(),
		done: make(chan struct{}), changed: s.changed, told: latch.New(), token: rand.Text()[:8],
	}
	c.ctx, c.stop = context.WithCancelCause(context.WithValue(ctx, callKey{}, c))
	c.idle = time.AfterFunc(time.Hour, func() { c.stop(wire.ErrTimeout) })
	c.idle.Stop()
	s.mu.Lock()
	s.calls = append(s.calls, c)
	s.mu.Unlock()
	go func() {
		defer c.changed.Set()
		defer close(c.done)
		for _, fault := range schema.Check(r.Item.InputSchema, r.Arguments) {
			c.update(func(s *Status) { s.Warnings = append(s.Warnings, "the arguments: "+fault) })
		}
		s.Wire.Log.Hide(secret.Within(r.Arguments)...)
		c.rewind()
		result, outcome, err := s.run(c)
		c.idle.Stop()
		c.stop(nil)
		took, misfits := time.Since(c.Started), result.misfits(r.Item)
		s.mu.Lock()
		s.calls = slices.DeleteFunc(s.calls, func(other *Call) bool { return other == c })
		s.mu.Unlock()
		c.update(func(s *Status) {
			s.Outcome, s.Took, s.Result, s.Err, s.Question, s.Warnings = outcome, took, result, err, nil, append(s.Warnings, misfits...)
		})
	}()
	return c
}

func (s *Session) run(c *Call) (*Result, Outcome, error) {
	item := c.Item
	uri, err := item.address(c.Arguments)
	switch {
	case err != nil:
		return nil, NotSent, err
	case item.Kind == Tools && s.Wire.ReadOnly:
		return nil, NotSent, wire.ErrReadOnly
	case item.barred:
		return nil, NotSent, errors.New(item.Flags[len(item.Flags)-1])
	}
	if l, err := s.current(c.ctx); err == nil && item.sendsHeaders() && !l.listed.Load() {
		_, _ = s.List(c.ctx, Tools) // if that fails, the server will say that the headers are missing
	}
	var unanswered error
	raw, err := s.request(c.ctx, c.Trace, c.Script(), func(ctx context.Context, l *link) error {
		meta := sdk.Meta{"progressToken": c.token}
		if s.options.LogLevel != "" && s.Info().Revision >= stateless {
			meta[sdk.MetaKeyLogLevel] = s.options.LogLevel //nolint:staticcheck // deprecated, and still served
		}
		switch item.Kind {
		case Tools:
			_, unanswered = l.CallTool(ctx, &sdk.CallToolParams{Meta: meta, Name: item.Name, Arguments: json.RawMessage(c.Arguments)})
		case Prompts:
			_, unanswered = l.GetPrompt(ctx, &sdk.GetPromptParams{Meta: meta, Name: item.Name, Arguments: texts(c.Arguments)})
		default:
			_, unanswered = l.ReadResource(ctx, &sdk.ReadResourceParams{Meta: meta, URI: uri})
		}
		return unanswered
	})
	if err != nil {
		return s.failed(c, err)
	}
	result, err := readResult(s.Wire.Log.Secrets().MaskJSON(raw))
	switch {
	case err != nil:
		return nil, ProtocolError, err
	case result.needsInput && !s.options.Elicits:
		return nil, ProtocolError, ErrQuestion
	case result.needsInput:
		return nil, ProtocolError, fmt.Errorf("it asks for input that kelpie cannot give: %w", cmp.Or(unanswered, errors.New("it does not say which")))
	case result.IsError:
		return result, ToolError, nil
	}
	return result, OK, nil
}

// ErrQuestion means that the server asked for input where nobody answers.
var ErrQuestion = errors.New("it asks for more input")

func (s *Session) failed(c *Call, err error) (*Result, Outcome, error) {
	if _, answered := errors.AsType[*wire.RPCError](err); answered {
		return nil, ProtocolError, err
	} else if c.ctx.Err() == nil {
		return nil, TransportError, err
	}
	// The SDK tells the server in the background, which a quick exit would cut off. From 2026 the closed stream says it.
	told := "the server was told, but may already have done the work"
	if info := s.Info(); info.Revision < stateless || info.Transport == OldSSE {
		select {
		case <-c.told:
		case <-time.After(time.Second):
			told = "the server could not be told, so the work may go on"
		}
	}
	if errors.Is(context.Cause(c.ctx), wire.ErrTimeout) || errors.Is(err, wire.ErrTimeout) {
		return nil, TransportError, wire.ErrTimeout
	}
	return nil, Canceled, errors.New("it was canceled; " + told)
}

func (c *Call) update(change func(*Status)) {
	c.mu.Lock()
	defer c.mu.Unlock()
	change(&c.status)
	c.changed.Set()
}

// rewind gives the call its whole idle time again.
func (c *Call) rewind() {
	if c.Idle > 0 {
		c.idle.Reset(c.Idle)
	}
}

func (c *Call) progressed(p Progress) {
	c.update(func(s *Status) {
		if s.Progress = &p; s.Question == nil {
			c.rewind()
		}
	})
}

// Cancel tells the server to stop, and stops waiting.
func (c *Call) Cancel() { c.stop(nil) }

// Done is closed when the call has an outcome.
func (c *Call) Done() <-chan struct{} { return c.done }

// Status returns how the call stands.
func (c *Call) Status() Status {
	c.mu.Lock()
	defer c.mu.Unlock()
	status := c.status
	if status.Outcome == "" {
		status.Took = time.Since(c.Started)
	}
	return status
}

// Wait returns the last Status.
func (c *Call) Wait() Status {
	<-c.done
	return c.Status()
}
