// Package auth is about the credentials that a call carries.
package auth

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/go-jose/go-jose/v4/jwt"

	"github.com/kelpie-tui/kelpie/internal/words"
)

// Workload is who a token must be meant for. Its zero value is a target whose audience is not known.
type Workload struct{ Namespace, Name, ServiceAccount string }

// accepts reports whether an audience is the workload's client id: its SPIFFE ID, or without SPIRE its name.
func (w Workload) accepts(audience string) bool {
	return audience == w.Namespace+"/"+w.Name ||
		strings.HasPrefix(audience, "spiffe://") && strings.HasSuffix(audience, "/ns/"+w.Namespace+"/sa/"+w.ServiceAccount)
}

// claims reads a JWT without verifying it, which is the server's job.
func claims(token string) (c jwt.Claims, ok bool) {
	parts := strings.Split(token, ".")
	if len(parts) != 3 {
		return c, false
	}
	payload, err := base64.RawURLEncoding.DecodeString(parts[1])
	return c, err == nil && json.Unmarshal(payload, &c) == nil
}

// NoToken is what Unauthorized says of a call that had none.
const NoToken = "no token was sent"

// Unauthorized says why a call with this Authorization header got a 401, and what to do.
// AuthBridge gives one message for every bad token, so the cause has to come from the token.
func Unauthorized(authorization string, w Workload, now time.Time) string {
	scheme, token, _ := strings.Cut(authorization, " ")
	c, isJWT := claims(strings.TrimSpace(token))
	switch {
	case authorization == "":
		return NoToken
	case !strings.EqualFold(scheme, "bearer"):
		return "the Authorization header does not start with Bearer, which most agents require"
	case !isJWT:
		return "it does not accept the token, which is not a JWT"
	case c.Expiry != nil && now.After(c.Expiry.Time()):
		return fmt.Sprintf("the token expired %s ago; get a new one", words.Span(now.Sub(c.Expiry.Time())))
	case c.NotBefore != nil && now.Before(c.NotBefore.Time()):
		return fmt.Sprintf("the token is not valid for another %s; check the clocks", words.Span(c.NotBefore.Time().Sub(now)))
	}
	audience := "no audience"
	if len(c.Audience) > 0 {
		audience = words.Clip(words.Some(c.Audience, 3), 200)
	}
	switch {
	case w.Name == "":
		return fmt.Sprintf("the token has not expired; it is for %s, from %q", audience, words.Clip(c.Issuer, 200))
	case !slices.ContainsFunc(c.Audience, w.accepts):
		return fmt.Sprintf("the token is for %s, not for %s/%s; if it was issued before this workload existed, get a new one", audience, w.Namespace, w.Name)
	}
	return fmt.Sprintf("the token has not expired and names this workload, so the cause is its issuer %q, its signature, or keys that the server cannot fetch; the sidecar's log says which",
		words.Clip(c.Issuer, 200))
}
