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
	"google.golang.org/grpc/codes"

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

// MethodNotFound is the Code for a method that the peer does not have.
const MethodNotFound = -32601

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
	Refusal  *auth.Refusal
	auth.Diagnosis
	Wait time.Duration // that it asks for
}

func (e *HTTPError) Error() string {
	text := "it answered HTTP " + e.Response.Start
	if body := e.Response.Excerpt(); body != "" {
		text += ": " + body
	}
	if e.Cause != "" {
		text += "; " + e.Cause
	}
	return text
}

// WantsLogin reports whether an error is a refusal that a login, or another token, may get past.
func WantsLogin(err error) bool {
	refused, isHTTP := errors.AsType[*HTTPError](err)
	ended, isGRPC := errors.AsType[*GRPCError](err)
	return isHTTP && refused.Login || isGRPC && ended.login
}

// Unauthorized reports whether an error is a refusal of the caller's credentials, whatever the remedy.
func Unauthorized(err error) bool {
	refused, isHTTP := errors.AsType[*HTTPError](err)
	ended, isGRPC := errors.AsType[*GRPCError](err)
	return isHTTP && (refused.Response.Status == http.StatusUnauthorized || refused.Response.Status == http.StatusForbidden) ||
		isGRPC && (ended.Code == codes.Unauthenticated || ended.Code == codes.PermissionDenied)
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

func (x *exchange) secrets() secret.Values {
	if x.client == nil {
		return nil
	}
	return x.client.Log.Secrets()
}

// Excerpt returns enough of a body to tell what it is: of an error, its message.
func (e *Entry) Excerpt() string {
	if strings.Contains(e.Header.Get("Content-Type"), "html") {
		return "an HTML page"
	}
	body := e.Message()
	root, _ := jsondoc.Parse(body[:min(len(body), 64<<10)]) // any other shape is shown as it is
	return words.Clip(cmp.Or(root.Get("error").Get("message").Str(), root.Get("message").Str(), root.Get("error_description").Str(), root.Get("error").Str(), string(body[:min(len(body), 2000)])), 200)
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
	case status == http.StatusUnauthorized || status == http.StatusForbidden || status == http.StatusTooManyRequests:
		return x.httpError(ctx)
	case json.Unmarshal(x.secrets().MaskJSON(c.reply().Error), &refusal, jsondoc.Lenient) == nil && refusal.Code < 0:
		return &refusal
	case status >= http.StatusMultipleChoices:
		return x.httpError(ctx)
	case status == http.StatusOK && len(x.response.Body) > 0 && !jsontext.Value(x.response.Body).IsValid(jsondoc.Lenient):
		return fmt.Errorf("its reply is not JSON: %s", x.response.Excerpt())
	}
	return err
}
