package a2a

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/kelpie-tui/kelpie/card"
	"github.com/kelpie-tui/kelpie/inspector/wire"
	"github.com/kelpie-tui/kelpie/internal/fixture"
	"github.com/kelpie-tui/kelpie/sandbox/peers"
)

func init() { slog.SetDefault(slog.New(slog.DiscardHandler)) }

func connect(t *testing.T, handler http.Handler) *Client {
	t.Helper()
	server := httptest.NewServer(handler)
	t.Cleanup(func() { _ = server.Config.Close() })
	address, _ := url.Parse(server.URL + "/")
	client, err := Connect(t.Context(), wire.NewClient(wire.Endpoint{URL: address}), "")
	if err != nil {
		t.Fatal(err)
	}
	return client
}

func send(ctx context.Context, c *Client, m Message) (Task, error) {
	turn := c.Send(ctx, m)
	<-turn.Done()
	return turn.Task()
}

func TestEveryDialectAndBinding(t *testing.T) {
	for i := range 8 {
		agent := peers.Weather()
		agent.Legacy, agent.REST, agent.Streaming = i&1 != 0, i&2 != 0, i&4 != 0
		task, err := send(t.Context(), connect(t, agent.Handler(agent.Card("http://0.0.0.0:1/"))), Message{Text: "Rain in Oslo?"})
		parts := task.Parts()
		if err != nil || task.State != Completed || (task.Dialect == card.V03) != agent.Legacy || len(parts) != 2 ||
			!strings.HasPrefix(parts[0].Text, "Oslo") || !strings.Contains(string(parts[1].Data), `"Oslo"`) || len(task.Timeline) > 1 != agent.Streaming {
			t.Errorf("0.3 %t, REST %t, streaming %t: %+v, %v", agent.Legacy, agent.REST, agent.Streaming, task, err)
		}
	}
}

func TestACardThatIsWrongAboutTheDialect(t *testing.T) {
	for i := range 4 {
		agent, claimed := peers.Weather(), peers.Weather()
		agent.Legacy, claimed.Legacy, claimed.Streaming = i&1 != 0, i&1 == 0, i&2 != 0
		var runs atomic.Int64
		agent.Answer = func(r *peers.Reply) { r.Say(fmt.Sprint(runs.Add(1))) }
		client := connect(t, agent.Handler(claimed.Card("/")))
		task, err := send(t.Context(), client, Message{Text: "hi"})
		if err != nil || task.Message[0].Text != "1" || (client.Route().Dialect == card.V03) != agent.Legacy {
			t.Errorf("case %d: %+v, %v", i, task, err)
		}
	}
}

// scripted is a 0.3 agent whose card is at the old path.
func scripted(streaming bool, answer http.HandlerFunc) http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /.well-known/agent.json", func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintf(w, `{"protocolVersion":"0.3.0","url":"http://elsewhere.invalid/rpc","capabilities":{"streaming":%t}}`, streaming)
	})
	mux.Handle("POST /rpc", answer)
	mux.Handle("/", http.NotFoundHandler())
	return mux
}

func result(state, more string) string {
	return `{"jsonrpc":"2.0","id":"1","result":{"kind":"task","id":"t","contextId":"c","status":{"state":"` + state + `"}` + more + `}}`
}

func withData(data string) string {
	return `,"artifacts":[{"artifactId":"a","parts":[{"kind":"data","data":` + data + `}]}]`
}

func TestWhatCanGoWrong(t *testing.T) {
	event := func(w http.ResponseWriter, data string) {
		w.Header().Set("Content-Type", "text/event-stream")
		fmt.Fprint(w, "data: "+data+"\r\n\r\n")
		_ = http.NewResponseController(w).Flush()
	}
	for name, c := range map[string]struct {
		answer http.HandlerFunc
		state  State
		cause  string
	}{
		"a page":        {func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "<html>hello</html>") }, "", "not JSON: an HTML page"},
		"an HTTP error": {func(w http.ResponseWriter, _ *http.Request) { http.Error(w, "bad gateway", http.StatusBadGateway) }, "", "HTTP 502 Bad Gateway: bad gateway"},
		"an error code": {func(w http.ResponseWriter, _ *http.Request) {
			fmt.Fprint(w, `{"error":{"code":-32000,"message":"no","data":{"details":"why"}}}`)
		}, "", `-32000: no {"details":"why"}`},
		"a redirect": {func(w http.ResponseWriter, r *http.Request) {
			http.Redirect(w, r, "http://elsewhere.invalid/", http.StatusTemporaryRedirect)
		}, "", "another host"},
		"an early end": {func(w http.ResponseWriter, _ *http.Request) { event(w, result("working", "")) }, Interrupted, "ended before the task did"},
		"a cut": {func(w http.ResponseWriter, _ *http.Request) {
			event(w, result("working", ""))
			panic(http.ErrAbortHandler)
		}, Interrupted, "the stream was cut"},
		"a huge event": {func(w http.ResponseWriter, _ *http.Request) { event(w, strings.Repeat(" ", wire.MaxEvent)+"{}") }, "", "limit of 10 MiB"},
		"a huge reply": {func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, strings.Repeat(" ", wire.MaxReply+1)) }, "", "limit of 32 MiB"},
		"a large event": {func(w http.ResponseWriter, _ *http.Request) {
			event(w, result("completed", withData(`{"a":"`+strings.Repeat("x", 2<<20)+`"}`)))
		}, Completed, ""},
		"a refusal": {func(w http.ResponseWriter, _ *http.Request) {
			event(w, result("completed", withData(`{"refused":true}`)))
		}, Refused, ""},
		"an open stream": {func(w http.ResponseWriter, r *http.Request) {
			event(w, result("input-required", ""))
			<-r.Context().Done()
		}, InputRequired, ""},
	} {
		var calls atomic.Int64
		task, err := send(t.Context(), connect(t, scripted(true, func(w http.ResponseWriter, r *http.Request) {
			calls.Add(1)
			_, _ = io.Copy(io.Discard, r.Body)
			c.answer(w, r)
		})), Message{Text: "hi"})
		if task.State != c.state || (err == nil) != (c.cause == "") || err != nil && !strings.Contains(err.Error(), c.cause) || calls.Load() != 1 {
			t.Errorf("%s: state %q after %d calls, %v; want %q, %s", name, task.State, calls.Load(), err, c.state, c.cause)
		}
	}
}

func TestDigitsAreExactAndASlowTaskIsFollowed(t *testing.T) {
	const data = `{"z":9007199254740993,"a":1.50}`
	client := connect(t, scripted(false, func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		switch text := string(body); {
		case strings.Contains(text, "tasks/get"):
			fmt.Fprint(w, result("completed", withData(data)))
		case strings.Contains(text, `"z":9007199254740993`):
			fmt.Fprint(w, result("working", ""))
		default:
			http.Error(w, text, http.StatusBadRequest)
		}
	}))
	if task, err := send(t.Context(), client, Message{Data: []byte(data)}); err != nil || len(task.Timeline) != 2 || string(task.Parts()[0].Data) != data {
		t.Errorf("got %+v, %v", task, err)
	}
}

func TestStoppingKeepsWhatArrived(t *testing.T) {
	agent := peers.Research()
	ctx, stop := context.WithCancel(t.Context())
	turn := connect(t, agent.Handler(agent.Card("/"))).Send(ctx, Message{Text: "x"})
	fixture.Eventually(t, func() error {
		if task, _ := turn.Task(); len(task.Artifacts) == 0 || len(task.Artifacts[0].Parts) < 3 {
			return io.ErrNoProgress
		}
		return nil
	})
	stop()
	<-turn.Done()
	if task, err := turn.Task(); task.State != Interrupted || err == nil || len(task.Parts()) != 1 || !strings.Contains(task.Parts()[0].Text, "documents bear") {
		t.Errorf("got %+v, %v", task, err)
	}
}

func TestAnAgentWithNoCardCanStillBeCalled(t *testing.T) {
	inner := peers.Translator().Handler(nil)
	client := connect(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodGet {
			http.NotFound(w, r)
		} else {
			inner.ServeHTTP(w, r)
		}
	}))
	task, err := send(t.Context(), client, Message{Text: "hello"})
	if err != nil || task.Message[0].Text != "olá" || !strings.Contains(client.CardErr.Error(), "agent-card.json gave 404, /.well-known/agent.json gave 404") {
		t.Errorf("got %+v, %v; the card: %v", task, err, client.CardErr)
	}
}
