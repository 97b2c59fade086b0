package auth

import (
	"encoding/base64"
	"strings"
	"testing"
	"time"
)

func TestWhyACallIsUnauthorized(t *testing.T) {
	bearer := func(claims string) string {
		return "Bearer e30." + base64.RawURLEncoding.EncodeToString([]byte(claims)) + ".c2ln"
	}
	for header, want := range map[string]string{
		"":                       "no token was sent",
		"Token abc":              "does not start with Bearer",
		"Bearer abc":             "not a JWT",
		bearer(`{"exp":880}`):    "expired 2m ago",
		bearer(`{"nbf":1030}`):   "for another 30s",
		bearer(`{"aud":"acct"}`): "is for acct, not for team1/echo",
		bearer(`{"aud":["spiffe://example.org/ns/team1/sa/other"]}`):                   "not for team1/echo",
		bearer(`{"aud":["x","spiffe://example.org/ns/team1/sa/echo-sa"],"iss":"idp"}`): `its issuer "idp"`,
		bearer(`{"aud":"team1/echo","exp":2000}`):                                      "names this workload",
	} {
		if got := Unauthorized(header, Workload{"team1", "echo", "echo-sa"}, time.Unix(1000, 0)); !strings.Contains(got, want) {
			t.Errorf("%q: got %q, want %q", header, got, want)
		}
	}
}
