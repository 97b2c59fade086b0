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
	"github.com/kelpie-tui/kelpie/internal/jsondoc"
	"github.com/kelpie-tui/kelpie/internal/secret"
	"github.com/kelpie-tui/kelpie/internal/words"
)

// ErrTimeout is the error of a call whose time ran out.
var ErrTimeout = errors.New("it did not finish in time")

// ErrElsewhere is the error of a request that was not sent, as a redirect or a server named another host for it.
var ErrElsewhere = errors.New("it points to another host")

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
	if e.Data != nil && e.Data.Kind() != 'n' && !bytes.Contains(e.Data, []byte("google.rpc.ErrorInfo")) { // that only repeats the code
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

// Reason returns the one that an error in Google's form gives, such as TASK_NOT_FOUND, or "".
func (e *HTTPError) Reason() string {
	var body struct {
		Error struct {
			Details []struct {
				Reason string `json:"reason"`
			} `json:"details"`
		} `json:"error"`
	}
	_ = json.Unmarshal(e.Response.Body, &body, jsondoc.Lenient) // any other form gives none
	for _, detail := range body.Error.Details {
		if detail.Reason != "" {
			return detail.Reason
		}
	}
	return ""
}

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

func (x *exchange) secrets() secret.Values {
	if x.client == nil {
		return nil
	}
	return x.client.Log.Secrets()
}

func (x *exchange) unauthorized() string {
	authorization := x.request.sent.header.Get("Authorization")
	if authorization == "" && x.client.hasSecretHeader() {
		return "it does not accept the key that was sent, or wants it in another header"
	}
	return auth.Unauthorized(authorization, x.client.Audience, time.Now())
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
	_ = json.Unmarshal(body, &rest, jsondoc.Lenient) // any other shape is shown as it is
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
	case json.Unmarshal(x.secrets().MaskJSON(c.reply().Error), &refusal, jsondoc.Lenient) == nil && refusal.Code < 0:
		return &refusal
	case status >= http.StatusMultipleChoices:
		return x.httpError()
	case status == http.StatusOK && len(x.response.Body) > 0 && !jsontext.Value(x.response.Body).IsValid(jsondoc.Lenient):
		return fmt.Errorf("its reply is not JSON: %s", x.response.Excerpt())
	}
	return err
}
