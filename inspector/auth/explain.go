package auth

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/oauthex"

	"github.com/kelpie-tui/kelpie/internal/secret"
	"github.com/kelpie-tui/kelpie/internal/words"
)

// Gate is what stands before a workload: Rossoctl's AuthBridge sidecar, if it has one.
type Gate interface {
	Need(context.Context) Need
	// Complaint returns the last line of the sidecar's log since then that has this message, or "".
	Complaint(ctx context.Context, message string, since time.Time) string
}

// The messages with which the sidecar logs the cause of a refusal.
const (
	badToken    = "JWT validation failed"
	badExchange = "token exchange failed"
)

// Complaint returns the cause that a line of the sidecar's log gives, if it has that message, and else "".
func Complaint(line, message string) string {
	_, rest, found := strings.Cut(line, "msg="+strconv.Quote(message))
	if !found {
		return ""
	}
	_, cause, _ := strings.Cut(rest, "error=")
	if quoted, err := strconv.QuotedPrefix(cause); err == nil {
		cause, _ = strconv.Unquote(quoted)
	}
	return words.Clip(secret.Scrub(cmp.Or(cause, message)), 400)
}

// Refusal is a reply that turned a request away.
type Refusal struct {
	Grant
	At     time.Time // of the request
	Sent   http.Header
	Status int
	Header http.Header
	Body   []byte
}

// sidecarError is the body of each of AuthBridge's refusals.
type sidecarError struct {
	Code   string `json:"error"`
	Plugin string `json:"plugin"`
}

func (r Refusal) said() (e sidecarError) {
	_ = json.Unmarshal(r.Body, &e) // any other server says neither
	return e
}

// challenge returns the parameters of a Bearer challenge, or nil.
func (r Refusal) challenge() map[string]string {
	challenges, _ := oauthex.ParseWWWAuthenticate(r.Header.Values("WWW-Authenticate")) // one that is not valid asks for nothing
	for _, c := range challenges {
		if c.Scheme == "bearer" {
			return map[string]string{"error": c.Params["error"], "scope": c.Params["scope"]} // it may have none
		}
	}
	return nil
}

// Challenges reports whether the reply is a 401 that asks for a bearer token in the way of OAuth.
func (r Refusal) Challenges() bool {
	return r.Status == http.StatusUnauthorized && r.challenge() != nil
}

// OfToken reports whether the server has said that it refused the request for its token, and so ran nothing.
func (r Refusal) OfToken() bool {
	return r.Challenges() || r.Status == http.StatusUnauthorized && r.said().Code == "auth.unauthorized" ||
		r.Status == http.StatusForbidden && r.challenge()["error"] == "insufficient_scope"
}

// Diagnosis is why a request was refused.
type Diagnosis struct {
	Cause string // a clause; "" if there is nothing to add to the reply
	Login bool   // a login, or another token, may help
}

// Explain finds the cause. AuthBridge gives one message for every bad token, so that has to come from the token. gate may be nil.
func (r Refusal) Explain(ctx context.Context, gate Gate) Diagnosis {
	switch said := r.said(); {
	case said.Code == "upstream.token-exchange-failed":
		return Diagnosis{Cause: Onward(ctx, string(r.Body), gate, r.At)}
	case said.Code == "upstream.unreachable" && said.Plugin != "":
		return Diagnosis{Cause: "its sidecar has no client id yet, so it accepts no token; wait until the operator has registered the workload"}
	case said.Code == "bad gateway":
		return Diagnosis{Cause: "its sidecar let the call in, but the app behind it is not listening; see its logs"}
	case r.Status == http.StatusForbidden && r.OfToken():
		return Diagnosis{"the token lacks the scope " + cmp.Or(words.Clip(r.challenge()["scope"], 100), "that this needs"), true}
	case r.Status == http.StatusForbidden && said.Plugin != "":
		return Diagnosis{Cause: "the sidecar's plugin " + words.Clip(said.Plugin, 60) + " forbids this call, so a new token will not help; ask whoever keeps that policy"}
	case r.Status == http.StatusForbidden && r.Sent.Get("Authorization") != "":
		return Diagnosis{Cause: "it knows who you are, and does not allow this"}
	case r.Status != http.StatusUnauthorized && r.Status != http.StatusForbidden:
		return Diagnosis{}
	}
	d := r.explainToken(ctx, gate)
	if r.Lapse != nil && r.Sent.Get("Authorization") != "" {
		d.Cause += "; " + r.Lapse.Error()
	}
	return d
}

func (r Refusal) explainToken(ctx context.Context, gate Gate) Diagnosis {
	scheme, token, _ := strings.Cut(r.Sent.Get("Authorization"), " ")
	claims := Decode(strings.TrimSpace(token))
	ofSignature := !r.OfToken() && bytes.Contains(bytes.ToLower(r.Body), []byte("signature"))
	switch {
	case r.Withheld != "":
		return Diagnosis{Cause: "your credentials were withheld, as " + r.Withheld}
	case r.Sent.Get(SignatureHeader) != "" && (ofSignature || scheme == "" && !r.OfToken()):
		return Diagnosis{Cause: "it does not accept the Kovrex signature; check the secret"}
	case ofSignature && (scheme == "" || !ofToken().Match(r.Body)):
		return Diagnosis{Cause: "the call was not signed; if it wants Kovrex's signature, give the secret with --kovrex-secret-env"}
	case scheme == "" && r.Keyed && r.Sent.Get(SignatureHeader) == "":
		return Diagnosis{Cause: "it does not accept the key that was sent, or wants it in another header"}
	case scheme == "" && r.Lapse != nil:
		return Diagnosis{"no token was sent: " + r.Lapse.Error(), true}
	case scheme == "":
		return Diagnosis{"no token was sent", true}
	case !strings.EqualFold(scheme, "bearer"):
		return Diagnosis{Cause: "the Authorization header does not start with Bearer, which most agents require"}
	case claims == nil:
		return Diagnosis{"it does not accept the token, which is not a JWT", !strings.HasPrefix(token, kovrexKey)}
	}
	var need Need
	if gate != nil {
		need = gate.Need(ctx)
	}
	findings := claims.Against(need, time.Now())
	if i := slices.IndexFunc(findings, func(f Finding) bool { return f.Fit == Misfits }); i >= 0 {
		return Diagnosis{findings[i].Detail + map[string]string{"audience": "; for a tool, exchange the token, and for a new agent, log in again"}[findings[i].Claim], true}
	} else if gate == nil {
		return Diagnosis{fmt.Sprintf("the token has not expired; it is for %s, from %q", claims.audience(), words.Clip(claims.Issuer, 200)), true}
	}
	cause := "the token's claims look right"
	complaint := gate.Complaint(ctx, badToken, r.At)
	switch {
	case strings.Contains(complaint, "JWKS") || strings.Contains(complaint, "key ID"):
		return Diagnosis{Cause: cause + ", but the sidecar lacks the issuer's keys; restart the pod once the issuer is reachable. It logged: " + complaint}
	case complaint != "":
		return Diagnosis{cause + ", and the sidecar logged: " + complaint, true}
	case need.Issuer == "":
		cause += ", though kelpie cannot tell which issuer is trusted"
	}
	return Diagnosis{cause + "; that leaves its signature, or keys that the server cannot fetch, and no log says which", true}
}

var ofToken = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?i)token|jwt|bearer`) })

var onward = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?i)token.exchange.failed|auth\.unauthorized|token validation failed|missing Authorization header|\b401 Unauthorized`)
})

// Onward explains the text of a failure in which an agent passes on a refusal of its own call. It returns "" for any other.
func Onward(ctx context.Context, text string, gate Gate, since time.Time) string {
	found := onward().FindString(text)
	if found == "" {
		return ""
	}
	cause := "your call was let in; it is the agent's own call onward, as to a tool, that was refused"
	if gate != nil {
		if complaint := gate.Complaint(ctx, badExchange, since); complaint != "" {
			return cause + ". Its sidecar logged: " + complaint
		}
	}
	if strings.Contains(text, "missing Authorization") {
		return cause + ", as it did not pass a token on"
	}
	return cause + "; `kelpie token --for TOOL` shows what the tool would get"
}
