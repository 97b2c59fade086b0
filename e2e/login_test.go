package e2e

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/go-jose/go-jose/v4"
	"github.com/go-jose/go-jose/v4/jwt"

	"github.com/kelpie-tui/kelpie/internal/fixture"
	"github.com/kelpie-tui/kelpie/sandbox"
	"github.com/kelpie-tui/kelpie/sandbox/peers"
)

func guardedAgent(name string, mode peers.SidecarMode) sandbox.Workload {
	sidecar := &peers.Sidecar{Mode: mode}
	return sandbox.Workload{Name: name, Agent: peers.Payments(sidecar), Sidecar: sidecar}
}

// trusting returns an agent that verifies tokens with the keys of a real provider.
func trusting(t *testing.T, issuer string) string {
	response, err := http.Get(issuer + "/jwks")
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	var keys jose.JSONWebKeySet
	if err := json.NewDecoder(response.Body).Decode(&keys); err != nil {
		t.Fatal(err)
	}
	agent := peers.Translator()
	inner := agent.Handler(agent.Card("/"))
	return listen(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var claims jwt.Claims
		token, err := jwt.ParseSigned(strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer "), []jose.SignatureAlgorithm{jose.RS256})
		if err != nil || token.Claims(keys, &claims) != nil || claims.ValidateWithLeeway(jwt.Expected{Issuer: issuer}, time.Second) != nil {
			http.Error(w, `{"error":"auth.unauthorized","message":"token validation failed"}`, http.StatusUnauthorized)
			return
		}
		inner.ServeHTTP(w, r)
	}))
}

func (s *site) logInAt(issuer, url, query string) *terminal {
	s.t.Helper()
	term, code := s.open(200, 20, "login", url, "--issuer", issuer, "--client-id", "rossoctl", "--no-browser"), regexp.MustCompile(`confirm the code (\w{4}-\w{4})`)
	term.row(code.String())
	response, err := http.Post(issuer+"/confirm?code="+code.FindStringSubmatch(term.screen())[1]+query, "", nil)
	s.must(err)
	response.Body.Close()
	return term
}

func TestLoginRefreshAndExpiryWithARealProvider(t *testing.T) {
	t.Parallel()
	// Tokens of 3 s are within the margin at once, so each call refreshes, and the provider ends a login whose refresh token is used twice.
	issuer := listening(t, peer(t, "node", "issuer.mjs", "3"))
	s, url := offline(t).alone("SECRET=the-secret-of-the-client", "WRONG=not-that-secret"), trusting(t, issuer)
	s.run(2, "send", url, "hello").says("no token was sent")
	s.logInAt(issuer, url, "&deny=1").exits(2).sees("access_denied")
	s.logInAt(issuer, url, "").exits(0).sees("Logged in to " + url + " as tester")

	paths, _ := filepath.Glob(filepath.Join(s.dir, ".local/state/kelpie/tokens/*.json"))
	if info, err := os.Stat(paths[0]); err != nil || info.Mode().Perm() != 0o600 {
		t.Errorf("the file has the mode %v: %v", info.Mode(), err)
	}
	first := strings.TrimSpace(s.run(0, "token", url, "--raw").stdout)
	var calls sync.WaitGroup
	for range 4 {
		calls.Go(func() {
			if err := s.try("send", url, "hello").check(0); err != nil {
				t.Error(err)
			}
		})
	}
	calls.Wait()
	stale := offline(t).alone("TOKEN=" + first)
	fixture.Eventually(t, func() error { return stale.try("token", url, "--token-env", "TOKEN").check(1) })
	stale.eventuallyFails("send", url, "hello", "--token-env", "TOKEN")
	stale.run(2, "send", url, "hello", "--token-env", "TOKEN").says("the token expired", "get a new token")
	s.run(0, "send", url, "hello")

	copied := s.read(".local/state/kelpie/tokens/*.json")
	s.run(0, "logout", url).says("Logged out")
	s.run(0, "logout", "--all").says("There was no login")
	s.must(os.WriteFile(paths[0], []byte(copied), 0o600))
	s.eventuallyFails("send", url, "hello")
	s.run(2, "send", url, "hello").says("your login cannot be refreshed", "invalid_grant")

	own := []string{"send", url, "hello", "--issuer", issuer, "--client-id", "ci", "--client-secret-env"}
	s.run(0, append(own, "SECRET")...)
	s.run(2, append(own, "WRONG")...).says("cannot use the client ci", "invalid_client")
}

func TestTheWayPastASidecar(t *testing.T) {
	t.Parallel()
	s := demo(t).own(guardedAgent("pay", ""), sandbox.Workload{Name: "vault", Tool: peers.Maps(), Sidecar: &peers.Sidecar{ExchangeOnly: true}}, agent("open")).alone()
	s.expect(s.json(0, "get", "all"), "[name=pay].auth", "sidecar", "[name=open].auth", "none", "[name=pay].lastCall", "-")
	s.run(2, "send", "pay", "hi").says("HTTP 401", "no token was sent", "kelpie login "+s.namespace+"/pay")
	s.run(0, "login").says("DEMO-CODE", "Logged in to sandbox as demo-user")
	s.expect(s.json(0, "token", "pay"), "claims.user", "demo-user", "checks.*.result", "[ok ok ok]")
	s.run(0, "send", "pay", "hi").says("It is paid")
	s.run(1, "send", "pay", "Pay the salaries").says("the agent's own call onward", "Requested audience not available: payroll")
	s.expect(s.json(0, "stats", "pay"), "count", "3", "errors", "2", "refusals", "0")
	s.expect(s.json(0, "get", "agents"), "[name=pay].lastCall.state", "failed")

	// The token is older than this workload, and a refresh gets its audience.
	s.add(guardedAgent("newer", "")).expect(s.json(1, "token", "newer"), "checks.2.result", "wrong")
	if o := s.run(0, "send", "newer", "hi", "-v"); strings.Count(o.stderr, "401 Unauthorized") != 1 {
		t.Errorf("it did not refresh once:\n%s", o.stderr)
	}

	s.run(2, "mcp", "tools", "vault").says("and not for spiffe://example.org/ns/"+s.namespace+"/sa/vault", "--exchange")
	s.expect(s.json(0, "token", "--for", "vault"), "claims.audience", "[spiffe://example.org/ns/"+s.namespace+"/sa/vault]", "claims.actors", "[rossoctl]")
	s.run(0, "mcp", "call", "vault", "distance", "from=a", "to=b", "--exchange")
	s.run(0, "mcp", "tools", "--exchange").says("distance")
	s.run(2, "token", "--for", "open").says("Requested audience not available")

	// The claims are right, and only the sidecar knows that another key has signed them.
	forger := peers.NewIssuer(strings.TrimSuffix(s.Issuer.URL, peers.RealmPath))
	other := s.alone("FORGED="+forger.Mint(time.Hour, s.Authority.ID(s.namespace, "pay")), "FOREIGN="+peers.NewIssuer("https://id.example.com").Mint(time.Hour))
	other.run(2, "send", "pay", "hi", "--token-env", "FORGED").says("claims look right, and the sidecar logged: validating JWT")
	other.run(2, "send", "pay", "hi", "--token-env", "FOREIGN").says("but the namespace trusts")
}

func TestARouteThatSkipsTheSidecarSaysSo(t *testing.T) {
	t.Parallel()
	s := demo(t).own(guardedAgent("named", peers.NamedPort), guardedAgent("envoy", peers.Redirect)).alone()
	s.run(0, "send", "named", "hi").says("every caller skips the sidecar", "proves nothing about authentication")
	s.run(0, "send", "envoy", "hi").says("which a port-forward skips")
	s.open(160, 30, "inspect", "envoy").sees("proves nothing about authentication").press("esc").row(`envoy .* sidecar `)
	s.expect(s.json(1, "check", "named"), "checks[id=ports].result", "fail", "checks[id=no-token].result", "fail")
	s.expect(s.json(0, "check", "envoy"), "checks[id=ports].result", "pass", "checks[id=no-token].result", "skip", "checks[id=other-audience].result", "skip")
}

func TestLoggingInFromA401KeepsTheDraft(t *testing.T) {
	t.Parallel()
	s := demo(t).own(guardedAgent("pay", ""), sandbox.Workload{Name: "vault", Tool: peers.Maps(), Sidecar: &peers.Sidecar{ExchangeOnly: true}}).alone()
	term := s.open(140, 36, "inspect", "pay").sees("Its card suggests").press("Pay invoice 9", "enter").sees("no token was sent", "not let in", "› Pay invoice 9")
	term.press("ctrl-a").sees("There is no token", "THE TARGET NEEDS").press("l").sees("Logged in to sandbox as demo-user", "› Pay invoice 9", "sends it again").lacks("not let in")
	term.press("enter").sees("It is paid").press("ctrl-r").sees("2 calls", "1 error (50%)").press("b", "ctrl-u", "6 2", "enter").sees("really runs 6 calls, 2 at a time")
	term.press("tab", "enter").sees("✓ pass", "6 calls", "█").press("esc", "esc", "esc").row(`pay .* sidecar .*✓ completed <1m`)
	term.press("K").sees("✓ pass other-audience", "○ skip send").press("S", "tab", "enter").sees("✓ pass send")

	term.press("esc", ":tools", "enter").choose("vault").press("i").sees("HTTP 401", "and not for").press("ctrl-a").sees("× The token is for").press("f").sees("exchanged", "demo-user › rossoctl")
	term.press("u").sees("distance").press("esc", ":logout", "enter").sees("Logged out of sandbox")
}

func TestStoredCredentialsGoOnlyWhereTheyBelong(t *testing.T) {
	t.Parallel()
	var seen sync.Map
	watched := func(name string, seal sandbox.Seal) sandbox.Workload {
		return sandbox.Workload{Name: name, Agent: peers.Translator(), Seal: seal, Wrap: func(app http.Handler) http.Handler {
			return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				if sent := strings.TrimSpace(r.Header.Get("Authorization") + " " + r.Header.Get("X-Api-Key")); sent != "" {
					seen.Store(name, sent)
				} else if r.Method == http.MethodPost {
					w.WriteHeader(http.StatusUnauthorized)
					return
				}
				app.ServeHTTP(w, r)
			})
		}}
	}
	s := demo(t).own(watched("plain", sandbox.Signed), watched("special", sandbox.Signed), watched("tampered", sandbox.Tampered), watched("swapped", sandbox.Swapped), watched("held", sandbox.Signed))
	s = s.alone("CONTEXT=of-the-context", "NAMESPACE=of-the-namespace", "FLAG=of-the-flag")
	elsewhere := demo(t).own(watched("far", sandbox.Signed))
	url := listen(t, watched("url", 0).Wrap(peers.Translator().Handler(peers.Translator().Card("/"))))
	s.must(os.WriteFile(filepath.Join(s.dir, "key"), []byte("of-the-target\r\n"), 0o600))
	s.must(os.WriteFile(filepath.Join(s.dir, "config.yaml"), fmt.Appendf(nil, `
contexts:
  sandbox:
    credentials: {token: {env: CONTEXT}}
    namespaces:
      %[1]s: {credentials: {token: {env: NAMESPACE}}}
targets:
  mine: {workload: %[1]s/special, context: sandbox, credentials: {token: {command: cat key}, headers: {X-Api-Key: {file: key}}}}
  outside: {url: "%s/", credentials: {token: {file: key}}}`, s.namespace, url), 0o600))
	s.env = append(s.env, "KELPIE_CONFIG=config.yaml")
	sent := func(name, want string) {
		t.Helper()
		if got, _ := seen.LoadAndDelete(name); fmt.Sprint(got) != want {
			t.Errorf("%s got %v, want %s", name, got, want)
		}
	}
	s.run(0, "quarantine", "held", "--reason", "test", "--yes")
	s.run(1, "verify")
	for name, why := range map[string]string{"tampered": "its card has failed", "swapped": "its card has failed", "held": "it is under quarantine"} {
		s.run(2, "send", name, "hello").says("withheld, as "+why, "--send-token")
		s.run(2, "token", name, "--raw").says("withheld")
		sent(name, "<nil>")
	}
	sent("plain", "<nil>") // a sweep needs none
	s.run(2, "send", "plain", "hello", "--anonymous")
	s.run(2, "send", url+"/other", "hello")
	sent("url", "<nil>")

	bare := *s
	bare.namespace = ""
	for _, c := range [][]string{
		{"plain", "Bearer of-the-namespace", s.namespace + "/plain"}, {"far", "Bearer of-the-context", elsewhere.namespace + "/far"},
		{"special", "Bearer of-the-target of-the-target", "mine"}, {"url", "Bearer of-the-target", "outside"},
		{"held", "Bearer of-the-namespace", s.namespace + "/held", "--send-token"}, {"tampered", "Bearer of-the-flag", s.namespace + "/tampered", "--token-env", "FLAG"},
	} {
		bare.run(0, append([]string{"send", c[2], "hello"}, c[3:]...)...)
		sent(c[0], c[1])
	}

	// A flag is for the target that it came with, wherever the user goes from there.
	term := s.open(140, 30, "inspect", "special", "--token-env", "FLAG").sees("INSPECT").press("esc").choose("plain").press("i").sees("Its card suggests").press("hello", "enter").sees("olá")
	sent("plain", "Bearer of-the-namespace")
	term.press("esc").choose("swapped").press("i").sees("INSPECT").press("hello", "enter").sees("withheld").press("ctrl-a").sees("It is withheld").press("!", "tab", "enter", "enter").sees("olá")
	sent("swapped", "Bearer of-the-namespace")
}
