package wire

import (
	"cmp"
	"context"
	"math"
	"net/http"
	"strconv"
	"time"

	"github.com/kelpie-tui/kelpie/inspector/auth"
	"github.com/kelpie-tui/kelpie/internal/jsondoc"
	"github.com/kelpie-tui/kelpie/internal/words"
)

// lookTimeout bounds the reading of a sidecar's settings and log, which only add to an explanation.
const lookTimeout = 3 * time.Second

func (x *exchange) refusal(status int) *auth.Refusal {
	return &auth.Refusal{Grant: x.grant, At: x.request.At, Sent: x.request.sent.header, Status: status, Header: x.response.Header, Body: x.response.Body}
}

// renew gets better credentials after a 401 or a 403, and reports whether the request may go again with them.
// That takes the server's word that it was the token, since an agent may pass on the 401 of a tool after it has run.
func (x *exchange) renew(ctx context.Context, status int) bool {
	s, r := x.request.sent, x.refusal(status)
	if status != http.StatusUnauthorized && !r.OfToken() || ctx.Value(verbatim{}) != nil {
		return false
	}
	renewed, err := x.client.Credentials.Renew(ctx, r)
	x.call.mu.Lock()
	defer x.call.mu.Unlock()
	x.grant.Lapse = cmp.Or(err, x.grant.Lapse)
	return renewed && (r.OfToken() || s.method == http.MethodGet || x.call.Harmless)
}

func (x *exchange) diagnose(ctx context.Context, status int) auth.Diagnosis {
	ctx, cancel := context.WithTimeout(ctx, lookTimeout)
	defer cancel()
	d := x.refusal(status).Explain(ctx, x.client.Gate)
	d.Cause = x.client.Log.Mask(d.Cause)
	return d
}

// Onward is auth.Onward for the text of one of this endpoint's failures.
func (c *Client) Onward(ctx context.Context, text string, since time.Time) string {
	ctx, cancel := context.WithTimeout(ctx, lookTimeout)
	defer cancel()
	return c.Log.Mask(auth.Onward(ctx, text, c.Gate, since))
}

func (x *exchange) httpError(ctx context.Context) *HTTPError {
	refusal := &HTTPError{Response: x.response, Refusal: x.refusal(x.response.Status), Diagnosis: x.diagnose(ctx, x.response.Status), Wait: retryAfter(x.response)}
	switch location := x.response.Header.Get("Location"); {
	case refusal.Cause != "":
	case location != "":
		refusal.Cause = "it points to " + location
	case refusal.Wait > 0:
		refusal.Cause = "it asks you to wait " + words.Span(refusal.Wait) + ", until " + x.response.At.Add(refusal.Wait).Format(time.TimeOnly)
	}
	return refusal
}

// retryAfter reads the header, or else Kovrex's retry_after, whose place in the body is not documented.
func retryAfter(e *Entry) time.Duration {
	text := e.Header.Get("Retry-After")
	if at, err := http.ParseTime(text); err == nil {
		return at.Sub(e.At)
	}
	if root, err := jsondoc.Parse(e.Body); text == "" && err == nil {
		for node := range root.All() {
			if node.Name == "retry_after" {
				text = node.Text
			}
		}
	}
	seconds, _ := strconv.ParseFloat(text, 64) // there is then no wait to tell
	return time.Duration(math.Ceil(min(seconds, 1e9))) * time.Second
}
