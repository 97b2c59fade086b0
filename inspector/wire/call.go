package wire

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/kelpie-tui/kelpie/internal/words"
)

// Lenient reads JSON from a peer as the SDKs do.
var Lenient = json.JoinOptions(jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))

// Call gathers what happened on the wire during one SDK call.
type Call struct {
	Limit     int          // on a reply's size, if lower than MaxReply
	OnMessage func([]byte) // sees each reply and event before the SDK does

	mu   sync.Mutex
	last *exchange
}

type callKey struct{}

// Track returns the context to give the SDK.
func (c *Call) Track(ctx context.Context) context.Context {
	return context.WithValue(ctx, callKey{}, c)
}

func callOf(ctx context.Context) *Call {
	if call, ok := ctx.Value(callKey{}).(*Call); ok {
		return call
	}
	return new(Call)
}

func (c *Call) limit() int { return cmp.Or(c.Limit, MaxReply) }

// exchange is one HTTP request and its response. Its Call's lock guards the outcome.
type exchange struct {
	log      *Log
	call     *Call
	started  time.Time
	position int
	request  []byte

	response Entry
	latest   []byte // the last message that it brought
	err      error
}

func (c *Call) begin(x *exchange) {
	// A notice that the SDK sends on the side, such as a cancellation, is not the call.
	if m := parse(x.request); m.Method != "" && m.ID == nil {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.last = x
}

func (x *exchange) received(e Entry) {
	e = x.log.mask(e)
	x.log.append(e, x.started)
	message := e.Message()
	x.call.mu.Lock()
	if e.Kind == Response {
		x.response = e
	}
	if len(message) > 0 {
		x.latest = message
	}
	x.call.mu.Unlock()
	if len(message) > 0 && x.call.OnMessage != nil {
		x.call.OnMessage(message)
	}
}

func (x *exchange) fail(err error) error {
	if op, ok := errors.AsType[*net.OpError](err); ok && op.Op == "dial" && op.Addr != nil {
		err = fmt.Errorf("cannot connect to %s: %w", op.Addr, cmp.Or(errors.Unwrap(op.Err), op.Err))
	}
	x.call.mu.Lock()
	x.err = err
	x.call.mu.Unlock()
	x.log.add(Entry{Kind: Failure, Start: err.Error()}, x.started)
	return err
}

func (c *Call) outcome() exchange {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.last == nil {
		return exchange{}
	}
	return *c.last
}

// Status returns the HTTP status of the last response, or 0.
func (c *Call) Status() int { return c.outcome().response.Status }

// message is the envelope of JSON-RPC.
type message struct {
	ID     jsontext.Value `json:"id"`
	Method string         `json:"method"`
	Result jsontext.Value `json:"result"`
	Error  jsontext.Value `json:"error"`
}

func parse(body []byte) (m message) {
	if len(body) > 0 {
		_ = json.Unmarshal(body, &m, Lenient) // whatever is not JSON-RPC has none of the fields
	}
	return m
}

// reply finds the answer to the last request. It looks in the log, as MCP's old transport answers on another connection.
func (c *Call) reply() message {
	x := c.outcome()
	id := parse(x.request).ID
	if id == nil {
		return parse(x.latest)
	}
	entries := x.log.Entries()
	for i := len(entries) - 1; i >= 0 && entries[i].Position > x.position; i-- {
		if entries[i].Kind != Request {
			if m := parse(entries[i].Message()); m.Method == "" && bytes.Equal(m.ID, id) {
				return m
			}
		}
	}
	return message{Error: parse(x.latest).Error} // a server that could not read the request has no id to give
}

// Result returns the exact JSON-RPC result, or nil.
func (c *Call) Result() jsontext.Value { return c.reply().Result }

// RPCError is a JSON-RPC error as the peer sent it.
type RPCError struct {
	Code    int            `json:"code"`
	Message string         `json:"message"`
	Data    jsontext.Value `json:"data"`
}

func (e *RPCError) Error() string {
	text := fmt.Sprintf("it answered with JSON-RPC error %d: %s", e.Code, words.Clip(e.Message, 500))
	if e.Data != nil && e.Data.Kind() != 'n' {
		text += " " + words.Clip(string(e.Data), 200)
	}
	return text
}

// HTTPError is a response whose status is no success.
type HTTPError struct{ Response Entry }

func (e *HTTPError) Error() string {
	text := "it answered HTTP " + e.Response.Start
	if body := gist(e.Response); body != "" {
		text += ": " + body
	}
	switch location := e.Response.Header.Get("Location"); {
	case e.Response.Status == http.StatusUnauthorized:
		text += "; give it a token with -H 'Authorization: Bearer …'"
	case location != "":
		text += "; it points to " + location
	}
	return text
}

func gist(response Entry) string {
	if strings.Contains(response.Header.Get("Content-Type"), "html") {
		return "an HTML page"
	}
	return words.Clip(string(response.Body), 200)
}

// Explain returns the real cause of an SDK's error, from the wire. With a nil err it returns the fault that the SDK missed, if any.
func (c *Call) Explain(ctx context.Context, err error) error {
	x := c.outcome()
	var refusal RPCError
	status := x.response.Status
	switch {
	case errors.Is(ctx.Err(), context.DeadlineExceeded):
		return errors.New("it did not finish in time; allow longer with --timeout")
	case ctx.Err() != nil:
		return ctx.Err()
	case x.err != nil:
		return x.err
	case status == http.StatusUnauthorized || status == http.StatusForbidden:
		return &HTTPError{x.response}
	case json.Unmarshal(c.reply().Error, &refusal, Lenient) == nil && refusal.Code < 0:
		return &refusal
	case status >= http.StatusMultipleChoices:
		return &HTTPError{x.response}
	case status == http.StatusOK && len(x.response.Body) > 0 && !jsontext.Value(x.response.Body).IsValid(Lenient):
		return fmt.Errorf("its reply is not JSON: %s", gist(x.response))
	}
	return err
}
