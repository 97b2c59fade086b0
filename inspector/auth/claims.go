// Package auth is the credentials that a call carries: where they come from, what they say, and why they were refused.
package auth

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/go-jose/go-jose/v4/jwt"

	"github.com/kelpie-tui/kelpie/internal/words"
)

// Claims are what a JWT says of itself. Nothing has verified them, which is the server's job.
type Claims struct {
	User      string    `json:"user"`
	Subject   string    `json:"subject"`
	Issuer    string    `json:"issuer"`
	Client    string    `json:"client"` // that it was issued to
	Audience  []string  `json:"audience"`
	Scopes    []string  `json:"scopes"`
	Actors    []string  `json:"actors"` // who acts for the user, the latest first
	IssuedAt  time.Time `json:"issuedAt,omitzero"`
	NotBefore time.Time `json:"notBefore,omitzero"`
	Expiry    time.Time `json:"expiry,omitzero"`
}

type actor struct {
	Subject string `json:"sub"`
	Client  string `json:"client_id"`
	Earlier *actor `json:"act"`
}

// Decode returns nil for a token that is not a JWT.
func Decode(token string) *Claims {
	var c struct {
		jwt.Claims
		Name   string       `json:"preferred_username"`
		Email  string       `json:"email"`
		Party  string       `json:"azp"`
		Client string       `json:"client_id"`
		Scope  jwt.Audience `json:"scope"` // text or a list, as an audience is
		Scp    jwt.Audience `json:"scp"`
		Actor  *actor       `json:"act"`
		Iat    *float64     `json:"iat"`
		Nbf    *float64     `json:"nbf"`
		Exp    *float64     `json:"exp"`
	}
	parts := strings.Split(token, ".")
	if len(parts) != 3 {
		return nil
	}
	if payload, err := base64.RawURLEncoding.DecodeString(strings.TrimRight(parts[1], "=")); err != nil || json.Unmarshal(payload, &c) != nil {
		return nil
	}
	claims := &Claims{
		User: cmp.Or(c.Name, c.Email, c.Subject), Subject: c.Subject, Issuer: c.Issuer, Client: cmp.Or(c.Party, c.Client), Audience: c.Audience,
		Scopes: strings.Fields(strings.Join(slices.Concat(c.Scope, c.Scp), " ")), IssuedAt: timeOf(c.Iat), NotBefore: timeOf(c.Nbf), Expiry: timeOf(c.Exp),
	}
	for a := c.Actor; a != nil; a = a.Earlier {
		claims.Actors = append(claims.Actors, cmp.Or(a.Subject, a.Client))
	}
	return claims
}

// timeOf keeps a claim within the years that JSON can print. An issuer that counts in milliseconds is far beyond them.
func timeOf(seconds *float64) time.Time {
	const year9999 = 253_370_764_800
	if seconds == nil {
		return time.Time{}
	}
	return time.Unix(int64(min(max(*seconds, 0), year9999)), 0)
}

// Need is what a target asks of a token, as far as that is known.
type Need struct {
	Namespace, Name, ServiceAccount string // of a workload
	Domain                          string // its SPIFFE trust domain
	Issuer                          string
}

// Audiences returns the workload's possible client ids: its SPIFFE ID, and what it has without SPIRE.
func (n Need) Audiences() []string {
	if n.Name == "" {
		return nil
	} else if n.Domain == "" {
		return []string{n.Namespace + "/" + n.Name}
	}
	return []string{"spiffe://" + n.Domain + n.path(), n.Namespace + "/" + n.Name}
}

func (n Need) path() string { return "/ns/" + n.Namespace + "/sa/" + n.ServiceAccount }

// Accepts reports whether an audience is the workload's.
func (n Need) Accepts(audience string) bool {
	return slices.Contains(n.Audiences(), audience) || n.Name != "" && n.Domain == "" && strings.HasPrefix(audience, "spiffe://") && strings.HasSuffix(audience, n.path())
}

// Fit is how one claim compares with a need.
type Fit string

// The fits.
const (
	Fits    Fit = "ok"
	Misfits Fit = "wrong"
	Unknown Fit = "unknown"
)

// Finding is one such comparison.
type Finding struct {
	Claim  string `json:"claim"`
	Fit    Fit    `json:"result"`
	Detail string `json:"detail"`
}

// Against compares the claims with a need: the expiry, the issuer and the audience.
func (c *Claims) Against(need Need, now time.Time) []Finding {
	expiry := Finding{"expiry", Fits, "the token does not expire"}
	switch {
	case !c.Expiry.IsZero() && now.After(c.Expiry):
		expiry.Fit, expiry.Detail = Misfits, "the token expired "+words.Span(now.Sub(c.Expiry))+" ago"
	case now.Before(c.NotBefore):
		expiry.Fit, expiry.Detail = Misfits, "the token is not valid for another "+words.Span(c.NotBefore.Sub(now))+"; check the clocks"
	case !c.Expiry.IsZero():
		expiry.Detail = "the token is good for another " + words.Span(c.Expiry.Sub(now))
	}
	issuer := Finding{"issuer", Unknown, "kelpie does not know which issuer the target trusts"}
	if need.Issuer != "" && c.Issuer == need.Issuer {
		issuer.Fit, issuer.Detail = Fits, "the token is from the issuer that the namespace trusts"
	} else if need.Issuer != "" {
		issuer.Fit, issuer.Detail = Misfits, fmt.Sprintf("the token is from the issuer %q, but the namespace trusts %q", words.Clip(c.Issuer, 200), words.Clip(need.Issuer, 200))
	}
	audience := Finding{"audience", Unknown, "kelpie does not know which audience the target wants"}
	if slices.ContainsFunc(c.Audience, need.Accepts) {
		audience.Fit, audience.Detail = Fits, "the token's audience has "+need.Namespace+"/"+need.Name
	} else if need.Name != "" {
		audience.Fit, audience.Detail = Misfits, fmt.Sprintf("the token is for %s, and not for %s", c.audience(), need.Audiences()[0])
	}
	return []Finding{expiry, issuer, audience}
}

func (c *Claims) audience() string {
	return cmp.Or(words.Clip(words.Some(c.Audience, 3), 200), "no audience")
}
