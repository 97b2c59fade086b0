package proxy

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/kelpie-tui/kelpie/card"
	"github.com/kelpie-tui/kelpie/inspector/a2a"
	"github.com/kelpie-tui/kelpie/inspector/auth"
	"github.com/kelpie-tui/kelpie/inspector/history"
	"github.com/kelpie-tui/kelpie/inspector/mcp"
	"github.com/kelpie-tui/kelpie/inspector/wire"
	"github.com/kelpie-tui/kelpie/sandbox/peers"
)

const token, secret = "the-users-own-token", "the-kovrex-secret"

func to(address string, credentials *auth.Credentials) *wire.Client {
	u, _ := url.Parse(address)
	return wire.NewClient(wire.Endpoint{URL: u, Credentials: credentials}, nil)
}

// front starts a proxy for a server, and returns it, the server's URL, and the calls that it keeps.
func front(t testing.TB, handler http.Handler, path string) (*Proxy, string, chan history.Record) {
	server, kept := httptest.NewServer(handler), make(chan history.Record, 1000)
	t.Cleanup(func() { _ = server.Config.Close() })
	p, err := Start(to(server.URL+path, &auth.Credentials{Token: auth.Fixed("", token), Kovrex: auth.Fixed("", secret)}), 0, func(r history.Record) {
		select {
		case kept <- r:
		default:
		}
	})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(p.Close)
	return p, server.URL, kept
}

func guarded(app http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "Bearer "+token {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		app.ServeHTTP(w, r)
	})
}

func fetch(t testing.TB, method, address, body string, header ...string) (int, string) {
	t.Helper()
	request, _ := http.NewRequestWithContext(t.Context(), method, address, strings.NewReader(body))
	request.Header, _ = wire.ParseHeaders(header)
	request.Host = request.Header.Get("Host")
	response, err := http.DefaultTransport.RoundTrip(request)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	text, _ := io.ReadAll(response.Body)
	return response.StatusCode, fmt.Sprint(response.Header, string(text))
}

func TestAClientThatFollowsTheCardStaysOnTheProxy(t *testing.T) {
	rest := peers.Weather()
	rest.Binding = card.HTTPJSON
	for want, agent := range map[a2a.State][]*peers.Agent{a2a.Completed: {peers.Weather(), peers.Payments(nil), rest}, a2a.Refused: {peers.CreditCheck()}} {
		for _, agent := range agent {
			served := strings.Replace(string(agent.Card("https://inside.example.com/")), "{", `{"signatures":[{}],`, 1)
			p, _, kept := front(t, guarded(peers.BehindKovrex(secret)(agent.Handler([]byte(served)))), "/")
			for _, name := range []string{"agent.json", "agent-card.json"} {
				if _, text := fetch(t, "GET", p.URL+".well-known/"+name, ""); !strings.Contains(text, `"url":"`+p.URL) || strings.Contains(text, "inside") || strings.Contains(text, "signatures") {
					t.Errorf("%s is %s", name, text)
				}
			}
			client, err := a2a.Connect(t.Context(), to(p.URL, &auth.Credentials{Token: auth.Fixed("", "a-placeholder")}), a2a.Choice{})
			if err != nil {
				t.Fatal(err)
			}
			if got := client.Send(t.Context(), a2a.Message{Text: "private words"}).Wait(); got.State != want {
				t.Fatalf("%s: %s, %v", agent.Name, got.State, got.Err)
			}
			if r := <-kept; r.State != want || strings.Contains(fmt.Sprint(r), "private") {
				t.Errorf("%s: it kept %+v", agent.Name, r)
			}
		}
	}
}

func TestMCPOnBothTransports(t *testing.T) {
	for path, sse := range map[string]bool{"/mcp": false, "/sse": true} {
		p, _, kept := front(t, guarded(peers.Search("pages", sse)), path)
		session, err := mcp.Connect(t.Context(), to(p.URL, nil), mcp.Options{Listen: true})
		if err != nil {
			t.Fatal(err)
		}
		defer session.Close()
		for arguments, want := range map[string]mcp.Outcome{`{"query":"a"}`: mcp.OK, "{}": mcp.ToolError} {
			if s := session.Start(t.Context(), mcp.Request{Item: mcp.Tool("search_pages"), Arguments: []byte(arguments)}).Wait(); s.Outcome != want || !sse && (<-kept).Outcome != want {
				t.Errorf("%s: got %+v", path, s)
			}
		}
	}
}

func TestOnlyItsOwnClientsReachOnlyItsOwnTarget(t *testing.T) {
	var reached atomic.Int64
	p, _, _ := front(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		reached.Add(1)
		w.Header().Set("X-Echo", r.Header.Get("Authorization"))
		w.Header().Set("Content-Type", r.URL.Query().Get("as"))
		fmt.Fprintf(w, "data: %v\n\n", r.Header)
	}), "/a2a/mine")
	root := strings.TrimSuffix(p.URL, "/a2a/mine")
	for _, request := range [][]string{
		{p.URL, "Host: evil.example.com"}, {p.URL, "Origin: https://evil.example.com"}, {p.URL, "Origin: null"}, {"http://" + p.hosts[0] + "/a2a/mine"}, {root + "x/a2a/mine"},
		{root + "/a2a/other"}, {root + "/a2a/mine2"}, {p.URL + "/../other"}, {p.URL + "/%2e%2e/other"},
	} {
		if status, _ := fetch(t, "POST", request[0], "{}", request[1:]...); status != http.StatusForbidden && status != http.StatusNotFound || reached.Load() != 0 {
			t.Errorf("%v: got %d", request, status)
		}
	}
	for _, media := range []string{"text/plain", "text/event-stream"} {
		status, text := fetch(t, "POST", p.URL+"?as="+media, "{}", "Cookie: mine=1", "Traceparent: 00-theirs-1-01")
		if status != http.StatusOK || strings.Contains(text, token) || strings.Contains(text, "mine=1") || !strings.Contains(text, "00-theirs") || !strings.Contains(text, "X-Kovrex-Request-Id") {
			t.Errorf("got %d, %s", status, text)
		}
	}
}

// streams opens that many at once, and has each event read on all of them before the next is written.
func streams(t testing.TB, count, events int) {
	ticks := make([]chan struct{}, events)
	for i := range ticks {
		ticks[i] = make(chan struct{})
	}
	p, _, _ := front(t, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "text/event-stream")
		for i, tick := range ticks {
			fmt.Fprintf(w, "data: %s\n\n", peers.Chunk("word ", i > 0))
			_ = http.NewResponseController(w).Flush()
			<-tick
		}
	}), "/")
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	readers := make([]*bufio.Reader, count)
	var opening sync.WaitGroup
	for i := range readers {
		opening.Go(func() {
			request, _ := http.NewRequestWithContext(ctx, http.MethodPost, p.URL, strings.NewReader(`{"jsonrpc":"2.0","id":1,"method":"SendStreamingMessage"}`))
			if response, err := http.DefaultTransport.RoundTrip(request); err == nil { //nolint:bodyclose // ctx ends it
				readers[i] = bufio.NewReader(response.Body)
			}
		})
	}
	if opening.Wait(); slices.Contains(readers, nil) {
		t.Fatal("a stream did not open")
	}
	for _, tick := range ticks {
		for _, reader := range readers {
			if line, err := reader.ReadString('\n'); !strings.Contains(line, "word") {
				t.Fatalf("got %q, %v", line, err)
			}
			_, _ = reader.ReadString('\n')
		}
		close(tick)
	}
}

func Test200StreamsPassUnbuffered(t *testing.T) { streams(t, 200, 3) }

func Benchmark200StreamsOf100Events(b *testing.B) {
	for b.Loop() {
		streams(b, 200, 100)
	}
}

// BenchmarkAddedLatency sends one task to an agent that answers at once, in turn direct and through the proxy, with a token and a signature.
func BenchmarkAddedLatency(b *testing.B) {
	answer := `{"jsonrpc":"2.0","id":1,"result":{"kind":"task","id":"t","contextId":"c","status":{"state":"completed"},"artifacts":[{"artifactId":"a","parts":[{"kind":"text","text":"` + strings.Repeat("word ", 200) + `"}]}]}}`
	p, direct, _ := front(b, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprint(w, answer)
	}), "/")
	var times [2][]time.Duration
	for b.Loop() {
		for i, address := range []string{direct, p.URL} {
			started := time.Now()
			if status, _ := fetch(b, "POST", address, `{"jsonrpc":"2.0","id":1,"method":"message/send","params":{}}`); status != http.StatusOK {
				b.Fatal(status)
			}
			times[i] = append(times[i], time.Since(started))
		}
	}
	slices.Sort(times[0])
	slices.Sort(times[1])
	b.ReportMetric((times[1][len(times[1])/2]-times[0][len(times[0])/2]).Seconds()*1000, "added-ms")
}
