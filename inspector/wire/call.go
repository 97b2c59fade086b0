package wire

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"path"
	"strings"
	"sync"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/kelpie-tui/kelpie/inspector/auth"
	"github.com/kelpie-tui/kelpie/internal/jsondoc"
	"github.com/kelpie-tui/kelpie/internal/secret"
)

// errTaken is what an SDK gets in place of a reply that went to Receive.
var errTaken = errors.New("the reply was read from the wire")

// Call gathers what happened on the wire during one SDK call.
type Call struct {
	Limit  int    // on a reply's size, if lower than MaxReply
	Trace  string // the trace that it is part of; "" starts one
	Script Script
	Secret bool // the request's whole body is one
	// Harmless requests run nothing, so they go again after any 401 that better credentials may get past.
	Harmless bool
	// Relayed requests are another client's. Its traceparent stays, and its token gives way to kelpie's.
	Relayed bool
	// See, when set, is shown each reply and event before it is logged, and may describe and flag it.
	See func(*Entry)

	// Receive, when set, takes each reply and event in place of the SDK, before it is logged. It may describe
	// and flag the entry. Its error ends the call.
	Receive func(*Entry) error

	mu   sync.Mutex
	last *exchange
}

// Script is the kelpie command that makes a call, without its target.
type Script struct{ Command, Operands, Flags []string }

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

func randomHex(size int) string {
	id := make([]byte, size)
	rand.Read(id)
	return hex.EncodeToString(id)
}

// NewTrace returns the trace id for a piece of work: that of the user's own traceparent header, or a new one.
func (c *Client) NewTrace() string { return cmp.Or(traceIn(c.Headers()), randomHex(16)) }

// traceparent is the header of W3C Trace Context, marked as sampled so that the agent's spans are kept.
func traceparent(trace string) string { return "00-" + trace + "-" + randomHex(8) + "-01" }

func traceIn(header http.Header) string {
	_, rest, _ := strings.Cut(header.Get("Traceparent"), "-")
	id, _, _ := strings.Cut(rest, "-")
	return id
}

// exchange is one request and its response. Its Call's lock guards the outcome.
type exchange struct {
	client  *Client
	call    *Call
	request *Entry
	id      jsontext.Value // of JSON-RPC
	grant   auth.Grant

	response *Entry
	latest   []byte // the last message that it brought
	err      error  // of the connection
	taken    bool   // Receive got the reply
	verdict  error  // and said this
}

// dress adds the user's headers, the credentials and a traceparent to a request.
func (c *Client) dress(ctx context.Context, s *sent) (grant auth.Grant, err error) {
	call, credentials := callOf(ctx), c.Credentials
	var theirs []string
	if ctx.Value(verbatim{}) != nil {
		credentials = &auth.Credentials{Kovrex: credentials.Kovrex} // an edited body needs a new signature
	} else {
		if !call.Relayed {
			s.header.Set("User-Agent", "kelpie")
		}
		if s.header.Get("Traceparent") == "" {
			s.header.Set("Traceparent", traceparent(cmp.Or(call.Trace, c.NewTrace())))
		}
		if call.Relayed {
			theirs = s.header["Authorization"]
			s.header.Del("Authorization")
		}
		maps.Copy(s.header, c.Routing)
		maps.Copy(s.header, c.Headers())
	}
	if grant, err = credentials.Authorize(ctx, s.method, s.header, s.body); s.header.Get("Authorization") == "" && theirs != nil {
		s.header["Authorization"] = theirs
	}
	c.Log.hideKeys(grant.Secrets...)
	grant.Keyed = len(grant.Secrets) > 0 || c.hasSecretHeader()
	return grant, err
}

// begin dresses a request and logs it. With an error it must not be sent.
func (c *Client) begin(ctx context.Context, s *sent) (*exchange, error) {
	call := callOf(ctx)
	s.header = s.header.Clone()
	grant, err := c.dress(ctx, s)
	s.log, s.trace, s.script = c.Log, traceIn(s.header), call.Script
	m := parse(s.body)
	if m.Method == "" && m.Result == nil {
		m.ID = nil // it is not JSON-RPC, and the id is a task's
	}
	x := &exchange{client: c, call: call, id: m.ID, grant: grant, response: new(Entry)}
	x.request = &Entry{Kind: Request, At: time.Now(), Start: s.method + " " + s.url.RequestURI(), Header: s.header, Body: s.body, sent: s}
	c.Log.mask(x.request)
	x.request.Gist, _ = x.request.glance()
	if s.grpc {
		x.request.Gist = path.Base(s.url.Path)
	}
	if call.Secret {
		x.request.Body = []byte(secret.Masked)
	}
	s.entry, s.id = x.request, m.ID
	c.Log.append(x.request)

	// What an SDK sends on the side of a JSON-RPC request is not the call: a cancellation, an answer, or a GET that resumes its stream.
	call.mu.Lock()
	defer call.mu.Unlock()
	if m.Method != "" && m.ID != nil || m.Method == "" && (call.last == nil || call.last.id == nil) {
		call.last = x
	}
	return x, err
}

func (x *exchange) stamp(e *Entry) {
	e.At, e.sent = time.Now(), x.request.sent
	e.After = e.At.Sub(x.request.At)
	x.client.Log.mask(e)
}

// received logs a response or an event, and returns what Receive says of it.
func (x *exchange) received(e *Entry) (verdict error) {
	x.stamp(e)
	message := e.Message()
	taken := x.call.Receive != nil && !e.Bad && e.Status < http.StatusMultipleChoices
	if taken && len(message) > 0 {
		verdict = x.call.Receive(e)
	} else if x.call.See != nil && len(message) > 0 {
		x.call.See(e)
	}
	if e.Gist == "" && len(message) > 0 {
		gist, bad := e.glance()
		e.Gist, e.Bad = gist, e.Bad || bad
	}
	e.Bad = e.Bad || verdict != nil || e.Status >= http.StatusBadRequest

	x.call.mu.Lock()
	x.taken, x.verdict = taken, cmp.Or(x.verdict, verdict)
	if e.Kind == Response {
		x.response = e
	}
	if len(message) > 0 {
		x.latest = message
	}
	x.call.mu.Unlock()
	x.client.Log.append(e)
	return verdict
}

func (x *exchange) fail(err error) error {
	if op, ok := errors.AsType[*net.OpError](err); ok && op.Op == "dial" && op.Addr != nil {
		err = fmt.Errorf("cannot connect to %s: %w", op.Addr, cmp.Or(errors.Unwrap(op.Err), op.Err))
	} else if err == io.EOF || err == io.ErrUnexpectedEOF { //nolint:errorlint // one that is wrapped has its explanation
		err = errors.New("the connection closed before the reply was whole; the request may have run")
	}
	x.call.mu.Lock()
	x.err = err
	x.call.mu.Unlock()
	e := &Entry{Kind: Failure, Start: err.Error(), Bad: true}
	if errors.Is(err, context.Canceled) {
		e.Start = "kelpie stopped waiting"
	}
	x.stamp(e)
	x.client.Log.append(e)
	return err
}

func (c *Call) outcome() exchange {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.last == nil {
		return exchange{response: new(Entry)}
	}
	return *c.last
}

// Status returns the HTTP status of the last response, or 0.
func (c *Call) Status() int { return c.outcome().response.Status }

// Request returns the call's last request, or nil if it sent none.
func (c *Call) Request() *Entry { return c.outcome().request }

// Response returns the response to that. It is empty if none came.
func (c *Call) Response() *Entry { return c.outcome().response }

// message is the envelope of JSON-RPC.
type message struct {
	ID     jsontext.Value `json:"id"`
	Method string         `json:"method"`
	Result jsontext.Value `json:"result"`
	Error  jsontext.Value `json:"error"`
}

func parse(body []byte) (m message) {
	if len(body) > 0 {
		_ = json.Unmarshal(body, &m, jsondoc.Lenient) // whatever is not JSON-RPC has none of the fields
	}
	return m
}

// mayBeAnsweredBy reports whether a response may hold the answer to the exchange's request. Each session counts its ids from the start,
// so besides its own that is only a stream of the same session: one that was open before it, or one that resumes.
func (x *exchange) mayBeAnsweredBy(other *sent) bool {
	own := x.request.sent
	return other == own || other.method == http.MethodGet && other.header.Get("Mcp-Session-Id") == own.header.Get("Mcp-Session-Id") &&
		(other.entry.Position < own.entry.Position || other.header.Get("Last-Event-ID") != "")
}

// reply finds the answer to the last request. It looks in the log, as MCP's old transport answers on another connection.
func (c *Call) reply() message {
	x := c.outcome()
	if x.id == nil {
		return parse(x.latest)
	}
	entries := x.client.Log.Entries()
	for i := len(entries) - 1; i >= 0 && entries[i].Position > x.request.Position; i-- {
		if entries[i].Kind != Request && x.mayBeAnsweredBy(entries[i].sent) {
			if m := parse(entries[i].Exact()); m.Method == "" && bytes.Equal(m.ID, x.id) {
				return m
			}
		}
	}
	return message{Error: parse(x.latest).Error} // a server that could not read the request has no id to give
}

// Result returns the exact JSON-RPC result, which is not masked, or nil.
func (c *Call) Result() jsontext.Value { return c.reply().Result }
