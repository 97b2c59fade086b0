package e2e

import (
	"fmt"
	"net/http"
	"path"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/kelpie-tui/kelpie/card"
	"github.com/kelpie-tui/kelpie/sandbox"
	"github.com/kelpie-tui/kelpie/sandbox/peers"
)

// witness keeps the headers of the last call to an agent.
type witness struct{ last atomic.Pointer[http.Header] }

func (w *witness) wrap(app http.Handler) http.Handler {
	return http.HandlerFunc(func(rw http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodPost {
			w.last.Store(new(r.Header.Clone()))
		}
		app.ServeHTTP(rw, r)
	})
}

func (w *witness) listen(t testing.TB) string {
	agent := peers.Translator()
	return listen(t, w.wrap(agent.Handler(agent.Card("/"))))
}

// saw checks a header of a call that came since the last check.
func (w *witness) saw(t testing.TB, name, want string) {
	t.Helper()
	if header := w.last.Swap(nil); header == nil || strings.Join(header.Values(name), ", ") != want {
		t.Errorf("the call had %v, want %s: %s", header, name, want)
	}
}

func TestTargetsAtOneAddressKeepTheirOwnCredentials(t *testing.T) {
	t.Parallel()
	var agent witness
	url := agent.listen(t)
	s := offline(t).configured(strings.ReplaceAll(`
targets:
  reader: {url: "URL", credentials: {token: {command: echo of-the-reader}}}
  writer: {url: "URL/", credentials: {token: {command: echo of-the-writer}}}`, "URL", url))
	for _, name := range []string{"reader", "writer"} {
		s.run(0, "send", name, "hello", "--save", name)
		agent.saw(t, "Authorization", "Bearer of-the-"+name)
	}
	s.run(2, "send", url, "hello").says("has it as reader and writer")
	s.run(0, "send", url, "hello", "--anonymous")
	agent.saw(t, "Authorization", "")

	// A saved request has the name, by which each finds its own credentials again.
	if saved := s.read("kelpie-requests.yaml"); !strings.Contains(saved, "target: reader") || strings.Contains(saved, url) {
		t.Errorf("it saved:\n%s", saved)
	}
	for _, c := range [][]string{{"reader", "--only", "reader"}, {"writer"}, {"reader", "--target", "reader"}} {
		s.run(0, append([]string{"run"}, c[1:]...)...)
		agent.saw(t, "Authorization", "Bearer of-the-"+c[0])
	}

	s = offline(t).configured(strings.ReplaceAll(`
targets:
  north: {url: "URL/?tenant=north", credentials: {token: {command: echo of-the-north}}}
  south: {url: "URL/?tenant=south", credentials: {token: {command: echo of-the-south}}}`, "URL", url))
	for target, want := range map[string]string{"north": "Bearer of-the-north", url + "/?tenant=south": "Bearer of-the-south", url + "/?tenant=west": "", url: ""} {
		s.run(0, "send", target, "hello")
		agent.saw(t, "Authorization", want)
	}
}

func TestATokenAndAnAuthorizationHeaderAreOneSetting(t *testing.T) {
	t.Parallel()
	var agent witness
	url := agent.listen(t)
	for _, name := range []string{"authorization", "AUTHORIZATION", "Authorization"} {
		s := offline(t).configured(fmt.Sprintf(`targets: {mine: {url: %q, credentials: {headers: {%s: {command: echo Bearer of-the-header}}}}}`, url, name))
		s.run(0, "send", "mine", "hello")
		agent.saw(t, "Authorization", "Bearer of-the-header")
		s.run(0, "token", "mine", "--raw").says("of-the-header")
		s.run(0, "send", "mine", "hello", "--token-command", "echo of-the-flag")
		agent.saw(t, "Authorization", "Bearer of-the-flag")
	}
}

func TestAHeaderFromASourceIsMaskedUnlessItIsNoSecret(t *testing.T) {
	t.Parallel()
	var agent witness
	s := offline(t).configured(fmt.Sprintf(`targets: {mine: {url: %q, credentials: {headers: {X-Tenant: {env: TENANT, secret: false}, X-Org: {env: ORG}}}}}`, agent.listen(t)))
	s.env = append(s.env, "TENANT=northern-branch", "ORG=org-0123456789")
	o := s.run(0, "send", "mine", "hello", "--curl")
	o.says("X-Tenant: northern-branch", "X-Org: ••••••")
	o.omits("org-0123456789")
	agent.saw(t, "X-Org", "org-0123456789")
}

func TestAMistakeInCredentialsSendsNothing(t *testing.T) {
	t.Parallel()
	var agent witness
	s, url := offline(t).alone(), agent.listen(t)
	for _, command := range []string{`echo '{"token":"a","refresh":"b"}' | jq .token`, "echo a > file", "echo a; echo b", "echo a && echo b"} {
		s.run(2, "send", url, "hello", "--token-command", command).says("write sh -c")
	}
	for _, value := range []string{"Bearer ${TOKEN}", "Bearer $TOKEN", "$(cat key)"} {
		s.configured(fmt.Sprintf(`targets: {mine: {url: %q, credentials: {headers: {Authorization: %q}}}}`, url, value)).run(2, "send", "mine", "hello").says("line 1", "no variable is expanded")
	}
	for _, flag := range []string{"--token-env", "--kovrex-secret-env"} {
		s.run(2, "check", url, "--send", flag, "UNSET").says("the variable UNSET", "not set")
	}
	s.run(2, "bench", url, "hello", "--idempotency-key", "one").says("from its cache")
	if header := agent.last.Load(); header != nil {
		t.Errorf("a call came, with %v", header)
	}
	s.run(0, "send", url, "hello", "--token-command", "sh -c 'echo a-token | tr a-z A-Z'")
	agent.saw(t, "Authorization", "Bearer A-TOKEN")
}

func TestAKovrexSecretIsWithheldAsATokenIs(t *testing.T) {
	t.Parallel()
	var seen witness
	signed := func(s *site, want bool, args ...string) {
		t.Helper()
		s.run(0, append([]string{"send"}, append(args, "hello")...)...)
		if got := seen.last.Swap(nil).Get("X-Kovrex-Signature"); got != "" != want {
			t.Errorf("%v had the signature %q", args, got)
		}
	}
	watched := func(name string, seal sandbox.Seal) sandbox.Workload {
		return sandbox.Workload{Name: name, Agent: peers.Translator(), Seal: seal, Wrap: seen.wrap}
	}
	s := demo(t).own(watched("fine", sandbox.Signed), watched("tampered", sandbox.Tampered), watched("held", sandbox.Signed)).
		configured("contexts: {sandbox: {credentials: {kovrexSecret: {env: SECRET}}}}")
	s.env = append(s.env, "SECRET=the-secret-to-sign-with")
	s.quarantine(0, "held")
	signed(s, true, "fine")
	signed(s, false, "tampered")
	signed(s, false, "held")
	signed(s, true, "held", "--send-token")
	signed(s, true, "tampered", "--kovrex-secret-env", "SECRET")
}

func TestAnExchangedTokenEndsWithItsLogin(t *testing.T) {
	t.Parallel()
	s := demo(t).own(sandbox.Workload{Name: "vault", Tool: peers.Maps(), Sidecar: &peers.Sidecar{ExchangeOnly: true}}).alone()
	s.run(0, "login")
	term := s.open(140, 36, "inspect", "vault").sees("HTTP 401").press("ctrl-a").sees("× The token is for").press("f").sees("demo-user › rossoctl")
	term.press("u").sees("distance").press("enter", "a", "tab", "b", "enter").sees("✓ result")
	s.run(0, "logout")
	term.press("enter").sees("log in first")
}

func TestAGRPCTaskIsNotSentAgainAfterUnauthenticated(t *testing.T) {
	t.Parallel()
	agent := peers.Translator()
	agent.Dialect, agent.Binding = card.V10, card.GRPC
	calls := map[string]*atomic.Int64{"SendMessage": {}, "GetTask": {}}
	inner := agent.Handler(agent.Card("/"))
	url := listen(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodGet {
			inner.ServeHTTP(w, r)
			return
		}
		calls[path.Base(r.URL.Path)].Add(1)
		w.Header().Set("Content-Type", "application/grpc")
		w.Header().Set("Grpc-Status", "16")
	}))
	// The command has a new token each time, and the refusal may be that of a tool which the agent has called.
	s, token := offline(t).alone(), "--token-command=sh -c 'echo token-number-$$'"
	s.run(2, "send", url, "hello", token).says("Unauthenticated")
	s.run(2, "task", "get", url, "t", token).says("Unauthenticated")
	if sent, asked := calls["SendMessage"].Load(), calls["GetTask"].Load(); sent != 1 || asked != 2 {
		t.Errorf("the task was sent %d times, and the harmless question %d", sent, asked)
	}
}

func TestTheConsoleSavesARequestUnderItsTargetsName(t *testing.T) {
	t.Parallel()
	weather := peers.Weather()
	s := offline(t).configured("targets: {rater: {url: '" + listen(t, weather.Handler(weather.Card("/"))) + "'}}")
	s.open(100, 24, "inspect", "rater").sees("Its card suggests").press("hi", "enter").sees("✓ completed").press("ctrl-r").sees("HISTORY", "w save").press("w", "enter", "enter")
	if saved := s.read("kelpie-requests.yaml"); !strings.Contains(saved, "target: rater") {
		t.Errorf("it saved:\n%s", saved)
	}
}
