package auth

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/kelpie-tui/kelpie/internal/config"
	"github.com/kelpie-tui/kelpie/internal/fixture"
)

func TestKovrexsSignature(t *testing.T) {
	header := http.Header{"X-Kovrex-Caller-Org": {"org_mine"}}
	Sign(header, "kelpie-test-secret", []byte(`{"jsonrpc":"2.0","id":"1","method":"tasks/get","params":{"id":"t1"}}`), time.Date(2026, 1, 2, 4, 4, 5, 0, time.FixedZone("", 3600)))
	if header.Get(SignatureHeader) != "sha256=dab1854c7c89b2b890f05cac9978da804995cba924439ec56155677cc23cd7f1" || header.Get("X-Kovrex-Timestamp") != "2026-01-02T03:04:05Z" ||
		header.Get("X-Kovrex-Caller-Org") != "org_mine" || !strings.HasPrefix(header.Get("X-Kovrex-Request-Id"), "req_") {
		t.Errorf("got %v", header)
	}
}

func token(claims string) string {
	return "e30." + base64.RawURLEncoding.EncodeToString([]byte(claims)) + ".c2ln"
}

func TestDecode(t *testing.T) {
	c := Decode(token(`{"sub":"7","preferred_username":"user","aud":"a","scp":["read","write"],"exp":1.5e9,"act":{"sub":"second","act":{"client_id":"first"}}}`))
	if got := fmt.Sprint(c.User, c.Audience, c.Scopes, c.Actors, c.Expiry.Unix()); got != "user[a] [read write] [second first] 1500000000" || Decode("kvx_live_1.2.3") != nil {
		t.Errorf("got %s", got)
	}
}

// recorded is one of the real sidecar's refusals, with its log.
type recorded struct {
	Status int
	Body   string
	Log    []string
}

func (recorded) Need(context.Context) Need {
	return Need{Namespace: "team1", Name: "echo", ServiceAccount: "echo", Domain: "localtest.me", Issuer: "idp"}
}

func (r recorded) Complaint(_ context.Context, message string, _ time.Time) string {
	for _, line := range r.Log {
		if complaint := Complaint(line, message); complaint != "" {
			return complaint
		}
	}
	return ""
}

func TestTheSidecarsRefusalsAreExplained(t *testing.T) {
	const audience = `"aud":["account","spiffe://localtest.me/ns/team1/sa/echo"]`
	good := "Bearer " + token(`{"iss":"idp",`+audience+`}`)
	for name, c := range map[string]struct {
		sent, want     string
		login, ofToken bool
	}{
		"no-token":                         {"", "no token was sent", true, true},
		"malformed-header":                 {"Token abc", "does not start with Bearer", false, true},
		"not-a-jwt":                        {"Bearer abc", "not a JWT", true, true},
		"expired":                          {"Bearer " + token(fmt.Sprintf(`{"exp":%d,"iss":"idp",%s}`, time.Now().Unix()-125, audience)), "expired 2m ago", true, true},
		"wrong-issuer":                     {"Bearer " + token(`{"iss":"other",`+audience+`}`), `from the issuer "other", but the namespace trusts "idp"`, true, true},
		"wrong-audience":                   {"Bearer " + token(`{"iss":"idp","aud":"spiffe://elsewhere/ns/team1/sa/echo"}`), "not for spiffe://localtest.me/ns/team1/sa/echo", true, true},
		"bad-signature":                    {good, "claims look right, and the sidecar logged: validating JWT: could not verify", true, true},
		"unknown-key":                      {good, `restart the pod once the issuer is reachable. It logged: validating JWT: key provider 0 failed: failed to find key with key ID "test-2"`, false, true},
		"jwks-unreachable":                 {good, "lacks the issuer's keys", false, true},
		"jwks-back-still-refused":          {good, "cached object is not a Set", false, true},
		"credentials-pending":              {good, "no client id yet", false, false},
		"agent-down":                       {good, "the app behind it is not listening", false, false},
		"exchange-failed":                  {good, "the agent's own call onward, as to a tool, that was refused. Its sidecar logged: token exchange failed (HTTP 400)", false, false},
		"exchange-no-token":                {good, "did not pass a token on", false, false},
		"exchange-failed-mcp-parser-first": {good, "Requested audience not available", false, false},
	} {
		var seen recorded
		if err := json.Unmarshal(fixture.Read(t, "refusals/"+name+".json"), &seen); err != nil {
			t.Fatal(err)
		}
		r := Refusal{Sent: http.Header{"Authorization": {c.sent}}, Status: seen.Status, Body: []byte(seen.Body)}
		got := r.Explain(t.Context(), seen)
		if seen.Status == http.StatusOK {
			got.Cause = Onward(t.Context(), seen.Body, seen, r.At)
		}
		if !strings.Contains(got.Cause, c.want) || got.Login != c.login || r.OfToken() != c.ofToken {
			t.Errorf("%s: got %+v, and of the token: %t", name, got, r.OfToken())
		}
	}
}

func TestASecretAsPeopleSaveIt(t *testing.T) {
	path := filepath.Join(t.TempDir(), "token file")
	for text, want := range map[string]string{
		"abc": "abc", "abc\n": "abc", "\ufeffBearer abc \r\n": "abc", "\xff\xfea\x00b\x00c\x00\r\x00\n\x00": "abc", " \n": "gives nothing", "abc\ndef": "not one line",
	} {
		_ = os.WriteFile(path, []byte(text), 0o600)
		for _, from := range []config.Secret{{File: path}, {Command: `cat "` + path + `"`}} {
			if got, err := Bearer(FromSecret(from)).Get(t.Context(), nil); got != want && !strings.Contains(fmt.Sprint(err), want) {
				t.Errorf("%q from %v: got %q, %v", text, from, got, err)
			}
		}
	}
	if _, err := FromSecret(config.Secret{Command: "sh -c 'echo not logged in >&2; exit 3'"}).Get(t.Context(), nil); !strings.Contains(fmt.Sprint(err), "the command sh: it ended with exit status 3: not logged in") {
		t.Errorf("got %v", err)
	}
}

func TestACommandRunsAgainOnlyForAnotherToken(t *testing.T) {
	count := filepath.Join(t.TempDir(), "count")
	source := FromSecret(config.Secret{Command: "sh -c 'echo >>" + count + "; wc -l <" + count + "'"})
	var got []string
	for _, refused := range []*Refusal{nil, nil, {Grant: Grant{Token: "1"}}, {Grant: Grant{Token: "1"}}} {
		value, _ := source.Get(t.Context(), refused)
		got = append(got, value)
	}
	if fmt.Sprint(got) != "[1 1 2 2]" {
		t.Errorf("got %v", got)
	}
}

func TestALoginOfTheFirstFormatOpens(t *testing.T) {
	if got, err := (Store{Path: fixture.Path("formats/login-1.json")}).Source(Client{}).Get(t.Context(), nil); got != "an-invented-access-token" || err != nil {
		t.Errorf("got %q, %v", got, err)
	}
	if _, err := (Store{Path: fixture.Path("formats/requests-1.yaml")}).Source(Client{}).Get(t.Context(), nil); !errors.Is(err, ErrLapsed) {
		t.Errorf("a damaged one gave %v", err)
	}
}

func TestPlainHTTPStaysOnThisMachine(t *testing.T) {
	for address, want := range map[string]bool{"http://127.0.0.1:1": false, "http://localhost": false, "http://[::1]": false, "https://192.0.2.1": false, "http://192.0.2.1": true} {
		if u, _ := url.Parse(address); Exposed(t.Context(), u) != want {
			t.Errorf("%s: exposed is not %t", address, want)
		}
	}
	request, _ := http.NewRequest(http.MethodPost, "http://192.0.2.1/token", nil)
	if _, err := (sealed{}).RoundTrip(request); !strings.Contains(fmt.Sprint(err), "--allow-http") { //nolint:bodyclose // it has no transport to send with
		t.Errorf("got %v", err)
	}
}
