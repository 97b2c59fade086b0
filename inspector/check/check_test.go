package check

import (
	"bytes"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/kelpie-tui/kelpie/inspector/auth"
	"github.com/kelpie-tui/kelpie/inspector/wire"
	"github.com/kelpie-tui/kelpie/sandbox/peers"
)

// A fault changes a server that keeps every rule.
type fault func(http.Handler) http.Handler

func requestText(r *http.Request) string {
	body, _ := io.ReadAll(r.Body)
	r.Body = io.NopCloser(bytes.NewReader(body))
	return r.Method + " " + r.URL.Path + " " + string(body) + "\n"
}

// answering gives its own answer to each request that has a text.
func answering(text string, status int, body string) fault {
	return func(good http.Handler) http.Handler {
		return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if !strings.Contains(requestText(r), text) {
				good.ServeHTTP(w, r)
				return
			}
			w.Header().Set("Content-Type", "application/json")
			w.WriteHeader(status)
			fmt.Fprint(w, body)
		})
	}
}

// editing replaces text in the answers to the requests that have a text.
func editing(text string, pairs ...string) fault {
	return func(good http.Handler) http.Handler {
		return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if !strings.Contains(requestText(r), text) {
				good.ServeHTTP(w, r)
				return
			}
			recorded := httptest.NewRecorder()
			good.ServeHTTP(recorded, r)
			for name, values := range recorded.Header() {
				w.Header()[name] = values
			}
			w.WriteHeader(recorded.Code)
			fmt.Fprint(w, strings.NewReplacer(pairs...).Replace(recorded.Body.String()))
		})
	}
}

func unchanged(good http.Handler) http.Handler { return good }

func client(t *testing.T, server *httptest.Server, path string, credentials *auth.Credentials) *wire.Client {
	t.Cleanup(func() { _ = server.Config.Close() })
	address, _ := url.Parse(server.URL + path)
	return wire.NewClient(wire.Endpoint{URL: address, Credentials: credentials}, nil)
}

// expect compares the lines that did not pass, and wants a fix for each.
func expect(t *testing.T, name string, lines []Line, want string) {
	t.Helper()
	var got []string
	for _, line := range lines {
		if line.Result != Pass {
			got = append(got, line.ID+":"+string(line.Result))
		}
		if line.Detail == "" || (line.Fix == "") != (line.Result == Pass) {
			t.Errorf("%s: %+v", name, line)
		}
	}
	if strings.Join(got, " ") != want {
		t.Errorf("%s: got %v, want %s\n%+v", name, got, want, slices.DeleteFunc(lines, func(l Line) bool { return l.Result == Pass }))
	}
}

// counted counts the tasks that reach an agent.
func counted(agent *peers.Agent) *atomic.Int64 {
	runs, answer := new(atomic.Int64), agent.Answer
	agent.Answer = func(r *peers.Reply) {
		runs.Add(1)
		answer(r)
	}
	return runs
}

func TestRossoctl(t *testing.T) {
	agent := peers.Payments(nil)
	runs := counted(agent)
	good := func(inner http.Handler) http.Handler {
		return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if id, ok := strings.CutPrefix(r.URL.Path, "/tasks/"); ok {
				fmt.Fprintf(w, `{"id":%q}`, id)
				return
			}
			inner.ServeHTTP(w, r)
		})
	}
	run := func(f fault, send bool) []Line {
		server := httptest.NewUnstartedServer(nil)
		server.Config.Handler = f(good(agent.Handler(agent.Card("https://agent.example.com/"))))
		server.Start()
		return Agent(t.Context(), client(t, server, "/", nil), Options{Send: send})
	}
	if expect(t, "without --send", run(unchanged, false), "send:skip get-task:skip streaming:skip"); runs.Load() != 0 {
		t.Error("the agent ran")
	}
	const unknownMethod = `{"jsonrpc":"2.0","id":"check","error":{"code":-32601,"message":"no"}}`
	for _, c := range []struct {
		want  string
		fault fault
	}{
		{"", unchanged},
		{"card:fail streaming:skip", answering("agent-card.json", 404, "")},
		{"card:fail streaming:skip", answering("agent-card.json", 200, "<html>")},
		{"card:warn", editing("agent-card.json", `"name":"Payments",`, "")},
		{"post:fail", answering("tasks/get", 500, "oops")},
		{"post:warn", answering("tasks/get", 200, unknownMethod)},
		{"send:fail", editing("message/send", "completed", "failed")},
		{"send:warn", editing("message/send", `"contextId"`, `"context_id"`)},
		{"get-task:warn", answering("GET /tasks/", 404, "")},
		{"streaming:fail", answering("message/stream", 200, unknownMethod)},
		{"streaming:fail", editing("message/stream", "completed", "working")},
		{"post:skip send:skip get-task:skip streaming:skip", answering("POST", 401, "")},
	} {
		expect(t, c.want, run(c.fault, true), c.want)
	}
}

func TestTokensMustBeDemanded(t *testing.T) {
	issuer, agent := peers.NewIssuer("http://localhost"), peers.Weather()
	sidecar := &peers.Sidecar{Issuer: issuer, Audience: "own"}
	anyToken := func(app http.Handler) http.Handler {
		return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if r.Header.Get("Authorization") == "" {
				w.WriteHeader(http.StatusUnauthorized)
				return
			}
			app.ServeHTTP(w, r)
		})
	}
	for want, f := range map[string]fault{"": sidecar.Guard, "other:fail": anyToken, "none:fail other:fail": unchanged, "none:skip other:skip": answering("POST", 503, "")} {
		for isTool, handler := range map[bool]http.Handler{false: agent.Handler(agent.Card("/")), true: peers.Forecast()} {
			// The user's own token must play no part.
			c := client(t, httptest.NewServer(f(handler)), map[bool]string{true: "/mcp"}[isTool], &auth.Credentials{Token: auth.Fixed("own", issuer.Mint(time.Hour, "own"))})
			expect(t, want, []Line{Rule("none").Refuses(t.Context(), c, isTool, "", "fix"), Rule("other").Refuses(t.Context(), c, isTool, issuer.Mint(time.Hour, "account"), "fix")}, want)
		}
	}
}

func TestOtherWaysToDemandAToken(t *testing.T) {
	agent := peers.Payments(nil)
	keyed := func(app http.Handler) http.Handler {
		return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			map[bool]http.Handler{true: app, false: answering("POST", 401, "")(app)}[r.URL.Query().Has("api_key")].ServeHTTP(w, r)
		})
	}
	const rpcError = `{"jsonrpc":"2.0","id":1,"error":{"code":%d,"message":%q}}`
	for i, f := range []fault{keyed, answering("POST", 200, fmt.Sprintf(rpcError, -32000, "Unauthorized")), answering("POST", 200, fmt.Sprintf(rpcError, -32601, "no"))} {
		c := client(t, httptest.NewServer(f(agent.Handler(agent.Card("/")))), "/?api_key=0123456789", nil)
		expect(t, fmt.Sprint(i), []Line{Rule("none").Refuses(t.Context(), c, false, "", "fix")}, []string{"", "", "none:skip"}[i])
	}
}

func TestKovrex(t *testing.T) {
	const secret = "the-right-secret"
	agent, public := peers.CreditCheck(), Site{Addresses: []netip.Addr{netip.MustParseAddr("203.0.113.7")}}
	runs := counted(agent)
	type setup struct {
		outer, inner      fault // of the check of signatures
		secret            string
		site              *Site
		plain, unsent     bool
		unsigned, foreign bool
	}
	run := func(s setup) []Line {
		server := httptest.NewUnstartedServer(nil)
		server.Config.ErrorLog = log.New(io.Discard, "", 0)
		handler := agent.Handler(agent.Card("https://" + server.Listener.Addr().String()))
		for _, f := range []fault{s.inner, peers.BehindKovrex(secret), s.outer} {
			if f != nil {
				handler = f(handler)
			}
		}
		server.Config.Handler = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if r.Header.Get("Authorization") != "" {
				t.Error("Kovrex sends no token")
			}
			handler.ServeHTTP(w, r)
		})
		credentials := &auth.Credentials{Token: auth.Fixed("own", "the-users-token"), TLS: &tls.Config{RootCAs: x509.NewCertPool()}}
		if !s.unsigned {
			credentials.Kovrex = auth.Fixed("the secret", secret+s.secret)
		}
		if s.plain {
			server.Start()
		} else if server.StartTLS(); !s.foreign {
			credentials.TLS.RootCAs.AddCert(server.Certificate())
		}
		c := client(t, server, "/", credentials)
		credentials.TLS = nil // the transport keeps it, as if the system trusted that authority
		if s.site == nil {
			s.site = &public
		}
		return Kovrex(t.Context(), c, *s.site, Options{Send: !s.unsent})
	}
	if expect(t, "without --send", run(setup{unsent: true}), "send:skip output-schema:skip"); runs.Load() != 0 {
		t.Error("the agent ran")
	}
	signsAll := func(good http.Handler) http.Handler {
		return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			_, body, _ := strings.Cut(requestText(r), r.URL.Path+" ")
			auth.Sign(r.Header, secret, []byte(strings.TrimSuffix(body, "\n")), time.Now())
			good.ServeHTTP(w, r)
		})
	}
	const noGet = `{"jsonrpc":"2.0","id":"check","error":{"code":-32601,"message":"no"}}`
	for _, c := range []struct {
		want string
		setup
	}{
		{"", setup{}},
		{"card-fields:fail", setup{inner: editing("agent.json", "1.4.0", "latest")}},
		{"card-fields:fail", setup{inner: editing("agent.json", `"description":"Rates`, `"about":"Rates`)}},
		{"skill-fields:fail", setup{inner: editing("agent.json", "rate_company", "rateCompany")}},
		{"skill-fields:fail output-schema:skip", setup{inner: editing("agent.json", "outputSchema", "output")}},
		{"skill-fields:fail", setup{inner: editing("agent.json", `"minimum":1`, `"minimum":"one"`)}},
		{"card-url:fail", setup{inner: editing("agent.json", "127.0.0.1", "elsewhere.example.com")}},
		{"card-url:fail", setup{inner: editing("agent.json", "https:", "http:")}},
		{"reachable:fail", setup{site: &Site{Addresses: []netip.Addr{netip.MustParseAddr("10.1.2.3")}}}},
		{"card-url:skip reachable:skip https:skip", setup{site: &Site{}}},
		{"card-url:skip reachable:skip https:skip sidecar:fail", setup{site: &Site{Sidecar: true}}},
		{"https:fail", setup{plain: true}},
		{"cors:fail", setup{outer: answering("OPTIONS", 405, "")}},
		{"health:warn", setup{outer: answering("GET /health", 404, "")}},
		{"errors:fail", setup{inner: answering("{\n", 500, "Traceback")}},
		{"signature:fail", setup{outer: signsAll}},
		{"signature:fail", setup{outer: func(good http.Handler) http.Handler {
			return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				map[bool]http.Handler{true: signsAll(good), false: good}[r.Header.Get(auth.SignatureHeader) == ""].ServeHTTP(w, r)
			})
		}}},
		{"errors:skip signature:fail send:fail output-schema:skip", setup{outer: answering("tasks/get", 200, noGet), secret: "-not"}},
		{"signature:skip", setup{inner: answering("tasks/get", 500, "oops")}},
		{"", setup{outer: answering("tasks/get", 200, noGet)}},
		{"signature:skip send:skip output-schema:skip", setup{outer: answering("tasks/get", 200, noGet), unsent: true}},
		{"errors:skip signature:fail send:fail output-schema:skip", setup{secret: "-not"}},
		{"errors:skip signature:skip send:skip output-schema:skip", setup{unsigned: true}},
		{"sidecar:fail errors:skip signature:skip send:fail output-schema:skip", setup{outer: answering("POST", 401, `{"error":"auth.unauthorized"}`)}},
		{"send:fail output-schema:skip", setup{inner: answering("tasks/send", 200, noGet)}},
		{"output-schema:fail", setup{inner: editing("tasks/send", `"limit"`, `"ceiling"`)}},
	} {
		expect(t, c.want, run(c.setup), c.want)
	}
	for id, s := range map[string]setup{"card": {inner: answering("agent.json", 404, "")}, "https": {foreign: true}} {
		if lines := run(s); !slices.ContainsFunc(lines, func(l Line) bool { return l.ID == id && l.Result == Fail }) {
			t.Errorf("%s did not fail: %+v", id, lines)
		}
	}
}

func TestMCP(t *testing.T) {
	var calls atomic.Int64
	run := func(f fault, send bool) []Line {
		return MCP(t.Context(), client(t, httptest.NewServer(f(peers.Counter(2, "Counts.", &calls))), "/mcp", nil), Options{Send: send})
	}
	expect(t, "without --send", run(unchanged, false), "bad-arguments:skip")
	const unstarted = " lists:skip schemas:skip definitions:skip unknown-tool:skip broken-json:skip bad-arguments:skip"
	for _, c := range []struct {
		want  string
		fault fault
	}{
		{"", unchanged},
		{"handshake:fail" + unstarted, answering("initialize", 500, "")},
		{"handshake:skip" + unstarted, answering("POST", 401, "")},
		{"handshake:warn", editing("initialize", `"name":"counter"`, `"name":""`)},
		{"lists:fail", editing("initialize", `"tools"`, `"experimental"`, `{"listChanged":true}`, "{}")},
		{"lists:fail", editing("tools/list", `"tools":`, `"nextCursor":"x","tools":`)},
		{"schemas:fail", editing("tools/list", `"type":"integer"`, `"type":"whole"`)},
		{"schemas:fail", editing("tools/list", `"inputSchema":{"type":"object",`, `"inputSchema":{`)},
		{"schemas:warn", editing("tools/list", `"type":"integer"`, `"$ref":"https://example.com/n"`)},
		{"definitions:fail", editing("tools/list", "Counts.", `Counts.\u200b`)},
		{"unknown-tool:fail", answering("kelpie-check", 500, "")},
		{"broken-json:fail", answering("{\n", 500, "Traceback")},
		{"bad-arguments:fail", editing(`"count_0"`, `"isError":true`, `"isError":false`)},
	} {
		expect(t, c.want, run(c.fault, true), c.want)
	}
	if calls.Load() != 0 {
		t.Error("a tool ran")
	}
}

func TestStrictFailsOnAnythingButAPass(t *testing.T) {
	for result, want := range map[Result][2]bool{Pass: {true, true}, Warn: {true, false}, Skip: {true, false}, Fail: {}} {
		if lines := []Line{{Result: Pass}, {Result: result}}; [2]bool{Passed(lines, false), Passed(lines, true)} != want {
			t.Errorf("%s is judged wrongly", result)
		}
	}
}
