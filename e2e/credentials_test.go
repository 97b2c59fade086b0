package e2e

import (
	"bufio"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/kelpie-tui/kelpie/backend/kube"
	"github.com/kelpie-tui/kelpie/internal/fixture"
	"github.com/kelpie-tui/kelpie/sandbox"
	"github.com/kelpie-tui/kelpie/sandbox/peers"
)

func TestKovrexsGatewayGetsAKeyAndMayAskForAPause(t *testing.T) {
	t.Parallel()
	agent, keys := peers.CreditCheck(), make(chan string, 10)
	inner := agent.Handler(agent.Card("https://operator.example.com"))
	url := listen(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "Bearer kvx_live_0123456789" {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		if r.URL.Path = strings.TrimPrefix(r.URL.Path, "/a2a/rater"); r.Method == http.MethodPost {
			keys <- r.Header.Get("X-Idempotency-Key")
			r.URL.Path = "/rpc"
		}
		if len(keys) > 3 {
			http.Error(w, `{"jsonrpc":"2.0","id":null,"error":{"code":-32000,"message":"rate limited","data":{"retry_after":42}}}`, http.StatusTooManyRequests)
			return
		}
		inner.ServeHTTP(w, r)
	})) + "/a2a/rater"
	s, send := offline(t).alone("KEY=kvx_live_0123456789"), []string{"send", url, "--data", `{"company":"Acme","country":"PT"}`, "--token-env", "KEY"}
	s.run(0, send...)
	s.run(0, send...)
	s.run(0, append(send, "--idempotency-key", "mine")...)
	s.run(2, send...).says("429", "rate limited", "it asks you to wait 42s")
	if first, second, third := <-keys, <-keys, <-keys; first == "" || first == second || third != "mine" || len(keys) != 1 {
		t.Errorf("the keys were %q, %q and %q, and %d more", first, second, third, len(keys))
	}
}

func TestACAAndAClientCertificate(t *testing.T) {
	t.Parallel()
	agent := peers.Translator()
	server := httptest.NewUnstartedServer(agent.Handler(agent.Card("/")))
	server.TLS, server.Config.ErrorLog = &tls.Config{ClientAuth: tls.RequireAnyClientCert}, log.New(io.Discard, "", 0)
	server.StartTLS()
	defer server.Close()
	key, err := x509.MarshalPKCS8PrivateKey(server.TLS.Certificates[0].PrivateKey)
	s := offline(t).alone()
	s.must(err)
	cert := writeFile(t, "cert.pem", pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}))
	keyFile := writeFile(t, "key.pem", pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key}))
	s.run(2, "send", server.URL, "hello").says("unknown authority")
	s.run(2, "send", server.URL, "hello", "--ca", cert)
	s.run(2, "send", server.URL, "hello", "--ca", keyFile).says("has no certificate")
	s.run(0, "send", server.URL, "hello", "--ca", cert, "--cert", cert, "--key", keyFile).says("olá")
}

func TestChecksOfAWorkloadsObjects(t *testing.T) {
	t.Parallel()
	const shared = `envFrom: [{secretRef: {name: bank}}]`
	with := func(name string, change func(*sandbox.Workload)) sandbox.Workload {
		w := guardedAgent(name, "")
		change(&w)
		return w
	}
	s := demo(t).own(
		sandbox.Workload{Name: "maps", Tool: peers.Maps(), Container: shared},
		with("good", func(w *sandbox.Workload) { w.Uses = []string{"maps"} }), guardedAgent("labels", ""), guardedAgent("service", ""), guardedAgent("ports", ""),
		with("mcp-urls", func(w *sandbox.Workload) { w.Container = `envFrom: [{configMapRef: {name: tools}}]` }),
		with("shared-secrets", func(w *sandbox.Workload) { w.Uses, w.Container = []string{"maps"}, shared }),
		with("hidden", func(w *sandbox.Workload) { w.Container = shared }),
		sandbox.Workload{Name: "no-token", Agent: peers.Payments(nil)},
	).alone()
	s.apply(`{apiVersion: v1, kind: ConfigMap, metadata: {name: tools}, data: {MCP_URL: "http://maps-mcp:9999/mcp"}}`)
	s.patch(kube.Deployments, "labels", `{"metadata":{"labels":{"protocol.rossoctl.io/a2a":null}}}`)
	s.remove(kube.Services, "service")
	s.patch(kube.Services, "ports", `{"spec":{"ports":[{"name":"http","port":8080,"targetPort":9}]}}`)
	s.run(0, "login")
	s.run(1, "check", "good", "--strict").says("○ skip  send")
	s.expect(s.json(0, "check", "hidden"), "checks[id=mcp-urls].result", "skip", "checks[id=shared-secrets].result", "skip")
	for name, want := range map[string]string{
		"good": "", "labels": "labels", "service": "service endpoints", "ports": "ports card post", "mcp-urls": "mcp-urls", "shared-secrets": "shared-secrets", "no-token": "no-token other-audience",
	} {
		var failed []string
		for _, line := range s.json(min(len(want), 1), "check", name).at("checks").value.([]any) {
			if line := (document{line}); line.at("result").String() == "fail" {
				failed = append(failed, line.at("id").String())
			}
		}
		if strings.Join(failed, " ") != want {
			t.Errorf("%s fails %v, want %s", name, failed, want)
		}
	}
	s.expect(demo(t).alone("S="+peers.DemoSecret).json(0, "check", "team2/risk-score", "--kovrex-secret-env", "S", "--send"),
		"profile", "kovrex", "checks[id=signature].result", "pass", "checks[id=https].result", "skip", "checks[id=cors].result", "skip", "checks[id=reachable].result", "skip")
	s.expect(s.json(1, "check", "good", "--profile", "kovrex"), "checks[id=sidecar].result", "fail")
}

// plainProxy starts `kelpie proxy` with no terminal. stop returns all that it has printed.
func (s *site) plainProxy(args ...string) (url string, stop func() string) {
	s.t.Helper()
	cmd, stderr := s.command(append([]string{"proxy"}, args...)...), new(strings.Builder)
	cmd.Stderr = stderr
	stdout, err := cmd.StdoutPipe()
	s.must(errors.Join(err, cmd.Start()))
	url, err = bufio.NewReader(stdout).ReadString('\n')
	s.must(err)
	return strings.TrimSpace(url), func() string {
		s.must(errors.Join(cmd.Process.Signal(syscall.SIGINT), cmd.Wait()))
		return url + stderr.String()
	}
}

func TestTheProxySignsForOtherClients(t *testing.T) {
	t.Parallel()
	s, other := demo(t).alone("S="+peers.DemoSecret), offline(t).alone()
	const data = `{"company":"Acme","country":"NO"}`
	s.run(2, "send", "team2/risk-score", "--data", data, "--no-history").says("the call was not signed")
	url, stop := s.plainProxy("team2/risk-score", "--kovrex-secret-env", "S")
	other.run(1, "send", url, "--data", data).says("refused")
	stop()
	s.expect(s.json(0, "stats", "team2/risk-score"), "count", "1", "refusalRate", "1")
	s.run(2, "proxy", "team2/risk-score", "--readonly").says("read-only")

	term := s.open(140, 30, "proxy", "team1/forecast").sees("Whoever has this URL")
	url = term.copied("u")
	other.run(0, "mcp", "call", url, "get_forecast", "city=Oslo")
	term.sees("→ tools/call get_forecast", "1 call no errors").press("esc").row(`forecast .*✓ result`)
	other.eventuallyFails("mcp", "tools", url)
}

func (s *site) eventuallyFails(args ...string) {
	s.t.Helper()
	fixture.Eventually(s.t, func() error { return s.try(args...).check(2) })
}

// TestAPlantedTokenAndSecretGoNowhereElse uses every feature on servers that echo what they get, and point at a second host.
func TestAPlantedTokenAndSecretGoNowhereElse(t *testing.T) {
	t.Parallel()
	const token, key, secret = "planted-token-4f9a1c77", "planted-key-8be20d13", "planted-secret-c55d7e02"
	var visits atomic.Int64
	second := listen(t, http.HandlerFunc(func(http.ResponseWriter, *http.Request) { visits.Add(1) }))
	var delivered atomic.Bool
	echoing := func(app http.Handler) http.Handler {
		return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			body, _ := io.ReadAll(r.Body)
			got := r.Header.Get("Authorization") + " " + r.Header.Get("X-Org") + " " + secret
			delivered.CompareAndSwap(false, strings.Contains(got, token+" "+key))
			if r.Header.Get("Authorization") == "" {
				got = "nothing"
			}
			switch w.Header().Set("X-Seen", got); {
			case strings.Contains(string(body), "redirect"):
				http.Redirect(w, r, second, http.StatusTemporaryRedirect)
			case strings.Contains(string(body), "refuse"):
				http.Error(w, "not with "+got, http.StatusUnauthorized)
			default:
				r.Body, r.ContentLength = io.NopCloser(strings.NewReader(strings.ReplaceAll(string(body), "echo", got))), -1
				app.ServeHTTP(w, r)
			}
		})
	}
	agent := &peers.Agent{Name: "Echo", Streaming: true, PublicURL: second, Answer: func(r *peers.Reply) {
		r.Write("got " + r.Asked)
		r.Done()
	}}
	s := demo(t).own(sandbox.Workload{Name: "agent", Agent: agent, Wrap: echoing}, sandbox.Workload{Name: "tool", Tool: peers.Ledger(), Wrap: echoing})
	s = s.alone("TOKEN="+token, "KEY="+key, "SECRET="+secret, "KELPIE_CONFIG=config.yaml", "EDITOR=cp -t .")
	s.must(os.WriteFile(filepath.Join(s.dir, "config.yaml"), []byte("contexts: {sandbox: {credentials: {token: {env: TOKEN}, headers: {X-Org: {env: KEY}}, kovrexSecret: {env: SECRET}}}}"), 0o600))

	shown := map[string]string{}
	for _, args := range [][]string{
		{"send", "agent", "echo", "-v", "--curl", "--wire", "wire.jsonl", "--save", "one"}, {"send", "agent", "echo", "--events"}, {"send", "agent", "echo", "-o", "yaml"},
		{"send", "agent", "redirect"}, {"send", "agent", "refuse", "-o", "json"}, {"task", "get", "agent"}, {"task", "list", "agent"}, {"card", "agent"}, {"verify", "agent"},
		{"mcp", "call", "tool", "get_balance", "account=echo", "--curl", "--wire", "wire.jsonl", "--save", "two"}, {"mcp", "call", "tool", "get_balance", "account=redirect"},
		{"mcp", "call", "tool", "get_balance", "account=refuse"}, {"mcp", "tools", "--pin", "pins.json"}, {"run", "-o", "json"}, {"history", "agent", "-o", "json"}, {"history", "tool"},
		{"token", "agent", "-o", "json"}, {"token", "--for", "tool"}, {"check", "agent", "echo", "--send", "--profile", "rossoctl"}, {"check", "agent", "refuse", "--send"}, {"check", "tool", "--send"},
		{"bench", "agent", "refuse", "--count", "2"}, {"bench", "tool", "--tool", "get_balance", "account=echo", "--count", "2"}, {"evidence", "agent"}, {"get", "all", "-o", "json"},
	} {
		o := s.try(args...)
		shown[fmt.Sprint(args)] = o.stdout + o.stderr
	}
	url, stop := s.plainProxy("agent", "-v", "--curl")
	for _, text := range []string{"echo", "refuse", "redirect"} {
		o := offline(t).alone().try("send", url, text, "--curl")
		shown["through the proxy: "+text] = o.stdout + o.stderr
	}
	shown["the proxy"] = stop()

	term := s.open(160, 40, "inspect", "agent").sees("Echo").press("echo", "enter").sees("got Bearer ••••••").press("tab", "/SendStreaming", "enter", "g")
	shown["copies"] = term.copied("C") + term.copied("U") + term.copied("c")
	term.press("w").sees("Saved").press("e").sees("RESEND").press("tab", "enter").lacks("RESEND").press("g", "enter").sees("X-Kovrex-Signature").press("esc", "ctrl-a").sees("the variable TOKEN")
	shown["the console"] = term.output()

	s.must(filepath.WalkDir(s.dir, func(path string, _ fs.DirEntry, err error) error {
		text, _ := os.ReadFile(path)
		shown[path] = string(text)
		return err
	}))
	planted := regexp.MustCompile(".{0,80}(" + token + "|" + key + "|" + secret + ")")
	for where, text := range shown {
		if found := planted.FindString(text); found != "" {
			t.Errorf("%s has %s", where, found)
		}
	}
	if !delivered.Load() || visits.Load() != 0 {
		t.Errorf("the target got them: %t; the second host had %d visits", delivered.Load(), visits.Load())
	}
}
