package auth

import (
	"encoding/base64"
	"encoding/json"
	"slices"
	"strings"
	"testing"
	"time"
)

func FuzzClaims(f *testing.F) {
	f.Add(`{"sub":"1","preferred_username":"me","iss":"https://id","aud":["team1/weather"],"scope":"a b","scp":["c"],"exp":1800000000.5,"nbf":1,"act":{"sub":"x","act":{"client_id":"y"}}}`)
	f.Add(`{"aud":"spiffe://example.org/ns/team1/sa/weather","exp":1600000000,"iat":0}`)
	f.Add(`{"exp":1600000000000,"nbf":-1e300}`)
	f.Fuzz(func(t *testing.T, payload string) {
		claims := Decode("e30." + base64.RawURLEncoding.EncodeToString([]byte(payload)) + ".c2ln")
		if claims == nil {
			return
		}
		if _, err := json.Marshal(claims); err != nil || !json.Valid([]byte(payload)) {
			t.Errorf("%+v cannot be printed: %v", claims, err)
		}
		if slices.ContainsFunc(claims.Scopes, func(scope string) bool { return scope == "" || strings.Contains(scope, " ") }) {
			t.Errorf("the scopes are %q", claims.Scopes)
		}
		now := time.Unix(1_700_000_000, 0)
		findings := claims.Against(Need{Namespace: "team1", Name: "weather", ServiceAccount: "weather", Issuer: "https://id"}, now)
		var said struct{ Exp, Nbf *float64 }
		if json.Unmarshal([]byte(payload), &said) == nil {
			late, early := said.Exp != nil && *said.Exp < float64(now.Unix()), said.Nbf != nil && *said.Nbf >= float64(now.Unix()+1)
			if (findings[0].Fit == Misfits) != (late || early) {
				t.Errorf("got %+v", findings[0])
			}
		}
		if (findings[1].Fit == Fits) != (claims.Issuer == "https://id") || findings[2].Fit == Fits && !strings.Contains(strings.Join(claims.Audience, ""), "weather") {
			t.Errorf("got %+v", findings[1:])
		}
	})
}
