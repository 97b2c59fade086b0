package access

import (
	"net/http"
	"testing"

	"github.com/kelpie-tui/kelpie/backend/target"
	"github.com/kelpie-tui/kelpie/internal/config"
)

// Headers are only prepared here. Nothing is sent.
func TestWhatIsStoredIsWithheldFromPlainHTTPBeyondThisMachine(t *testing.T) {
	t.Setenv("SECRET", "a-secret-0123456789")
	from := config.Secret{Env: "SECRET"}
	stored := config.Credentials{Token: from, KovrexSecret: from, Headers: map[string]config.Header{"X-Key": {Secret: from}, "X-Tenant": {Secret: from, Public: true}}}
	for _, c := range []struct {
		url            string
		flags          Flags
		token, secrets bool
	}{
		{"http://192.0.2.1", Flags{}, false, false},
		{"http://192.0.2.1", Flags{Credentials: config.Credentials{Token: from}}, true, false},
		{"http://192.0.2.1", Flags{Force: true}, true, true},
		{"https://192.0.2.1", Flags{}, true, true},
		{"http://127.0.0.1", Flags{}, true, true},
	} {
		u, _ := target.ParseURL(c.url)
		place, header := target.Place{URL: u}, http.Header{}
		k := &Keyring{Flags: c.flags, Subject: place.Key(nil), File: &config.File{Targets: map[string]config.Target{"mine": {URL: c.url, Credentials: stored}}}}
		grant, err := k.For(place).Authorize(t.Context(), http.MethodPost, header, nil)
		if err != nil || grant.Withheld == "" != c.secrets {
			t.Errorf("%+v: withheld as %q, %v", c, grant.Withheld, err)
		}
		for name, want := range map[string]bool{"Authorization": c.token, "X-Key": c.secrets, "X-Kovrex-Signature": c.secrets, "X-Tenant": true} {
			if header.Get(name) != "" != want {
				t.Errorf("%+v: %s is %q", c, name, header.Get(name))
			}
		}
	}
}
