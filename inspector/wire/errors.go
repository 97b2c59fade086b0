package wire

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/kelpie-tui/kelpie/inspector/auth"
	"github.com/kelpie-tui/kelpie/internal/words"
)

// ErrTimeout is the error of a call whose time ran out.
var ErrTimeout = errors.New("it did not finish in time")

// TooLarge is the refusal of something past a stated limit.
type TooLarge struct {
	What  string
	Limit int
}

func (e *TooLarge) Error() string {
	return fmt.Sprintf("%s is larger than the limit of %s", e.What, words.Size(e.Limit))
}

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
type HTTPError struct {
	Response *Entry
	advice   string
}

func (e *HTTPError) Error() string {
	text := "it answered HTTP " + e.Response.Start
	if body := e.Response.Excerpt(); body != "" {
		text += ": " + body
	}
	if e.advice != "" {
		text += "; " + e.advice
	}
	return text
}

// Names reports whether the body has a reason, such as TASK_NOT_FOUND.
func (e *HTTPError) Names(reason string) bool { return bytes.Contains(e.Response.Body, []byte(reason)) }

func (x *exchange) httpError() *HTTPError {
	refusal := &HTTPError{Response: x.response}
	switch header := x.response.Header; {
	case x.response.Status == http.StatusUnauthorized:
		refusal.advice = x.unauthorized()
	case header.Get("Location") != "":
		refusal.advice = "it points to " + header.Get("Location")
	case header.Get("Retry-After") != "":
		refusal.advice = "Retry-After is " + words.Clip(header.Get("Retry-After"), 40)
	}
	return refusal
}

func (x *exchange) unauthorized() string {
	return auth.Unauthorized(x.request.sent.header.Get("Authorization"), x.client.Workload, time.Now())
}

// Excerpt returns enough of a body to tell what it is: of an error, its message.
func (e *Entry) Excerpt() string {
	if strings.Contains(e.Header.Get("Content-Type"), "html") {
		return "an HTML page"
	}
	var rest struct {
		Error struct {
			Message string `json:"message"`
		} `json:"error"`
	}
	body := e.Message()
	_ = json.Unmarshal(body, &rest, Lenient) // any other shape is shown as it is
	return words.Clip(cmp.Or(rest.Error.Message, string(body[:min(len(body), 2000)])), 200)
}

// Explain returns the real cause of an SDK's error, from the wire. With a nil err it returns the fault that the SDK missed, if any.
func (c *Call) Explain(ctx context.Context, err error) error {
	x := c.outcome()
	var refusal RPCError
	status := x.response.Status
	switch {
	case errors.Is(ctx.Err(), context.DeadlineExceeded):
		return ErrTimeout
	case ctx.Err() != nil:
		return ctx.Err()
	case x.err != nil:
		return x.err
	case x.taken:
		return x.verdict
	case status == http.StatusUnauthorized || status == http.StatusForbidden:
		return x.httpError()
	case json.Unmarshal(c.reply().Error, &refusal, Lenient) == nil && refusal.Code < 0:
		return &refusal
	case status >= http.StatusMultipleChoices:
		return x.httpError()
	case status == http.StatusOK && len(x.response.Body) > 0 && !jsontext.Value(x.response.Body).IsValid(Lenient):
		return fmt.Errorf("its reply is not JSON: %s", x.response.Excerpt())
	}
	return err
}
