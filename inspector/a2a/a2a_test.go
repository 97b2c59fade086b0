package a2a

import (
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	sdk "github.com/a2aproject/a2a-go/v2/a2a"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/kelpie-tui/kelpie/card"
	"github.com/kelpie-tui/kelpie/inspector/content"
	"github.com/kelpie-tui/kelpie/inspector/wire"
	"github.com/kelpie-tui/kelpie/internal/fixture"
	"github.com/kelpie-tui/kelpie/sandbox/peers"
)

func init() { slog.SetDefault(slog.New(slog.DiscardHandler)) }

func listen(t *testing.T, handler http.Handler) string {
	server := peers.Listen(handler)
	t.Cleanup(func() { _ = server.Config.Close() })
	return server.URL
}

func connectTo(t *testing.T, address string, header http.Header, choice Choice) *Client {
	t.Helper()
	parsed, _ := url.Parse(address)
	client, err := Connect(t.Context(), wire.NewClient(wire.Endpoint{URL: parsed}, header), choice)
	if err != nil {
		t.Fatal(err)
	}
	return client
}

func connect(t *testing.T, handler http.Handler) *Client {
	t.Helper()
	return connectTo(t, listen(t, handler)+"/", nil, Choice{})
}

func serve(t *testing.T, agent *peers.Agent) *Client {
	t.Helper()
	return connect(t, agent.Handler(agent.Card("http://0.0.0.0/")))
}

// ways are every dialect and binding that has a server.
var ways = []Choice{
	{Dialect: card.V10, Binding: card.JSONRPC}, {Dialect: card.V10, Binding: card.HTTPJSON}, {Dialect: card.V10, Binding: card.GRPC},
	{Dialect: card.V03, Binding: card.JSONRPC}, {Dialect: card.V03, Binding: card.HTTPJSON}, {Dialect: card.V03, Binding: card.GRPC},
	{Dialect: card.V01, Binding: card.JSONRPC},
}

func everyWay(t *testing.T, test func(t *testing.T, as func(*peers.Agent) *peers.Agent, way Choice)) {
	for _, way := range ways {
		for _, way.NoStream = range []bool{false, true} {
			t.Run(fmt.Sprint(way), func(way Choice) func(*testing.T) {
				return func(t *testing.T) {
					t.Parallel()
					test(t, func(a *peers.Agent) *peers.Agent {
						a.Dialect, a.Binding, a.Streaming = way.Dialect, way.Binding, !way.NoStream
						return a
					}, way)
				}
			}(way))
		}
	}
}

// ends waits for a turn, which must end in that state with no fault.
func ends(t *testing.T, turn *Turn, state State) Progress {
	t.Helper()
	p := turn.Wait()
	if p.State != state || p.Err != nil || len(p.Flags) > 0 {
		t.Fatalf("%s ended %q, want %q: %v; flags %q", turn.Action, p.State, state, p.Err, p.Flags)
	}
	return p
}

func TestEveryKindOfPartThereAndBack(t *testing.T) {
	everyWay(t, func(t *testing.T, as func(*peers.Agent) *peers.Agent, way Choice) {
		client := serve(t, as(&peers.Agent{Answer: func(r *peers.Reply) {
			r.Give("echo", sdk.NewTextPart(fmt.Sprint(r.Message.Metadata["ticket"], " ")))
			for _, part := range r.Message.Parts {
				r.Give("echo", part)
			}
			r.State(sdk.TaskStateCompleted, "")
		}}))
		file := content.File{Name: "a.bin", MediaType: "application/octet-stream", Bytes: []byte{0, 0xff, 'x'}}
		turn := client.Send(t.Context(), Message{Text: "olá", Data: []jsontext.Value{[]byte(`{"n":1.5}`)}, Files: []content.File{file}, Metadata: []byte(`{"ticket":"T-1"}`)})
		p := ends(t, turn, Completed)
		for _, p := range []Progress{p, ends(t, client.Get(t.Context(), p.ID), Completed)} {
			parts := p.Parts()
			if len(parts) != 3 || parts[0].Text != "T-1 olá" || string(parts[1].Data) != `{"n":1.5}` || fmt.Sprint(*parts[2].File) != fmt.Sprint(file) || !slices.Equal(parts[2].File.Bytes, file.Bytes) {
				t.Errorf("got %+v", parts)
			}
		}
		if p.Dialect != way.Dialect || p.Binding != way.Binding || len(p.Timeline) > 1 == way.NoStream {
			t.Errorf("it went by %s %s, with the timeline %v", p.Dialect, p.Binding, p.Timeline)
		}
		if !slices.ContainsFunc(client.Wire.Log.Entries(), func(e *wire.Entry) bool { return strings.Contains(e.Header.Get("Traceparent"), turn.Trace) }) {
			t.Errorf("no request carried the trace %s", turn.Trace)
		}
	})
}

func TestAReplyKeepsTheTaskAndTheContext(t *testing.T) {
	everyWay(t, func(t *testing.T, as func(*peers.Agent) *peers.Agent, _ Choice) {
		client := serve(t, as(peers.TripPlanner()))
		asked := ends(t, client.Send(t.Context(), Message{Text: "A day in Porto"}), InputRequired)
		reply := Message{Text: "Friday"}
		reply.After(asked.Task)
		done := ends(t, client.Send(t.Context(), reply), Completed)
		if done.ID != asked.ID || done.ContextID != asked.ContextID || asked.ContextID == "" || !strings.HasPrefix(done.Text(), "Porto, leaving Friday") {
			t.Errorf("asked %+v, then %+v", asked, done)
		}
	})
}

func reaches(t *testing.T, turn *Turn, text string) Progress {
	t.Helper()
	fixture.Eventually(t, func() error {
		if p := turn.Progress(); !strings.Contains(p.Text(), text) {
			return fmt.Errorf("the reply is %q: %w", p.Text(), errors.Join(p.Err, io.ErrNoProgress))
		}
		return nil
	})
	return turn.Progress()
}

func TestWatchListAndCancel(t *testing.T) {
	everyWay(t, func(t *testing.T, as func(*peers.Agent) *peers.Agent, way Choice) {
		if way.Dialect == card.V01 && way.NoStream {
			t.Skip("in 0.1 a send without a stream returns only when its task has ended")
		}
		client := serve(t, as(peers.TideWatch()))
		sent := client.Send(t.Context(), Message{Text: "Watch", NoWait: way.NoStream})
		if !way.NoStream {
			reaches(t, sent, "| 1 |")
			sent.Stop()
		}
		p := sent.Wait()
		if way.NoStream == (p.State == Interrupted) || p.ID == "" {
			t.Fatalf("the send ended as %+v", p)
		}
		watch := client.Watch(t.Context(), p.ID)
		reaches(t, watch, "| 4 |")

		tasks, err := client.List(t.Context(), "")
		if lists := way.Dialect == card.V10 || way.Binding != card.JSONRPC; lists && (err != nil || len(tasks) != 1 || tasks[0].ID != p.ID || tasks[0].State != Working) || !lists && !errors.Is(err, ErrNoList) {
			t.Errorf("the list is %+v, %v", tasks, err)
		}
		ends(t, client.Cancel(t.Context(), p.ID), Canceled)
		if text := ends(t, watch, Canceled).Text(); strings.Count(text, "| 1 |") != 1 || strings.Count(text, "| 3 |") != 1 {
			t.Errorf("the watch saw %q", text)
		}
		if missing := client.Get(t.Context(), "../no such?task").Wait(); missing.Err == nil || !strings.Contains(missing.Err.Error(), "not found") || strings.Contains(missing.Err.Error(), "either") {
			t.Errorf("a task that is not there gives %+v", missing)
		}
	})
}

func TestACardThatIsWrongAboutTheWay(t *testing.T) {
	for _, actual := range ways {
		for _, claimed := range ways {
			if actual.Binding == card.GRPC != (claimed.Binding == card.GRPC) {
				continue
			}
			var runs atomic.Int64
			agent := &peers.Agent{Dialect: actual.Dialect, Binding: actual.Binding, Answer: func(r *peers.Reply) { r.Say(fmt.Sprint(runs.Add(1))) }}
			served := (&peers.Agent{Dialect: claimed.Dialect, Binding: claimed.Binding, Streaming: true, Skills: []peers.Skill{}}).Card("/")
			path := map[bool]string{true: `"/rpc"`, false: `"/"`}[actual.Dialect == card.V01] // it is right about that
			client := connect(t, agent.Handler([]byte(strings.NewReplacer(`"/rpc"`, path, `"/"`, path).Replace(string(served)))))
			p := client.Send(t.Context(), Message{Text: "hi"}).Wait()
			if route := client.Route(); p.Err != nil || p.Text() != "1" || route.Dialect != actual.Dialect || route.Binding != actual.Binding {
				t.Errorf("%v that claims %v: %q by %s, %v", actual, claimed, p.Text(), route, p.Err)
			}
		}
	}
}

func TestAForcedWayIsTheOnlyOneTried(t *testing.T) {
	client := serve(t, peers.Translator())
	client.Choose(Choice{Dialect: card.V10, Binding: card.JSONRPC})
	before := len(client.Wire.Log.Entries())
	if p := client.Send(t.Context(), Message{Text: "hello"}).Wait(); p.Err == nil || len(client.Wire.Log.Entries()) != before+2 {
		t.Errorf("got %+v", p)
	}
}

func TestTheExtendedCard(t *testing.T) {
	everyWay(t, func(t *testing.T, as func(*peers.Agent) *peers.Agent, way Choice) {
		client := serve(t, as(peers.Expenses()))
		extended, err := client.ExtendedCard(t.Context())
		if way.Dialect == card.V01 != (err != nil) || err == nil && (len(extended.Skills) != 2 || client.Skills()[1].ID != "approve") {
			t.Errorf("got %+v, %v", extended, err)
		}
	})
}

func TestAnOpenStreamGoesOnAfterAuthRequired(t *testing.T) {
	approved := make(chan struct{})
	client := serve(t, &peers.Agent{Streaming: true, Answer: func(r *peers.Reply) {
		r.State(sdk.TaskStateAuthRequired, "Log in.")
		<-approved
		r.State(sdk.TaskStateCompleted, "Thanks.")
	}})
	ends(t, client.Send(t.Context(), Message{Text: "from a script"}), AuthRequired)
	client.Listen = true
	turn := client.Send(t.Context(), Message{Text: "from the console"})
	if p := reaches(t, turn, "Log in."); p.State != AuthRequired || p.Running() {
		t.Errorf("it does not prompt: %+v", p)
	}
	close(approved)
	ends(t, turn, Completed)
}

func TestSchemasWarnAndNeverBlock(t *testing.T) {
	agent := peers.CreditCheck()
	client := serve(t, agent)
	send := func(data string, state State) string {
		p := ends(t, client.Send(t.Context(), Message{Data: []jsontext.Value{[]byte(data)}}), state)
		return strings.Join(p.Warnings, "; ") + string(p.Data()[0])
	}
	if got := send(`{"company":"Acme","country":"PT"}`, Completed); !strings.HasPrefix(got, "{") || !strings.Contains(got, "9007199254740993") {
		t.Errorf("a good call gives %s", got)
	}
	if got := send(`{"company":"Acme","country":"SE"}`, Refused); !strings.Contains(got, "inputSchema of Rate a company: /country") || strings.Contains(got, "outputSchema") {
		t.Errorf("a refusal gives %s", got)
	}
	agent.Answer = func(r *peers.Reply) {
		r.Give("rating", sdk.NewDataPart(map[string]any{"rating": "Z", "limit": 1}))
		r.State(sdk.TaskStateCompleted, "")
	}
	if got := send(`{"company":"Acme","country":"PT"}`, Completed); !strings.Contains(got, "outputSchema of Rate a company: /rating") {
		t.Errorf("a bad reply gives %s", got)
	}
	for number, rounded := range map[string]bool{"9007199254740993": true, "9007199254740992": false, "0.10000000000000000": false} {
		if got := serve(t, peers.Expenses()).Check(Message{Data: []jsontext.Value{[]byte(`{"n":` + number + `}`)}}); len(got) > 0 != rounded {
			t.Errorf("%s over gRPC gives %q", number, got)
		}
	}
}

func TestASecretStaysOffAPortThatOnlyTheCardNames(t *testing.T) {
	agent := peers.Translator()
	agent.Dialect, agent.Binding = card.V10, card.GRPC
	var calls atomic.Int64
	inner := agent.Handler(nil)
	other := listen(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		calls.Add(1)
		inner.ServeHTTP(w, r)
	}))
	named := listen(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodGet {
			http.NotFound(w, r)
			return
		}
		_, _ = w.Write(agent.Card(strings.TrimPrefix(other, "http://")))
	}))
	token := http.Header{"Authorization": {"Bearer tok-0123456789"}}
	if p := connectTo(t, named, token, Choice{}).Send(t.Context(), Message{Text: "hello"}).Wait(); !errors.Is(p.Err, wire.ErrWithheld) || calls.Load() != 0 {
		t.Errorf("after %d calls: %v", calls.Load(), p.Err)
	}
	ends(t, connectTo(t, named, nil, Choice{}).Send(t.Context(), Message{Text: "hello"}), Completed)
	ends(t, connectTo(t, other, token, Choice{Binding: card.GRPC}).Send(t.Context(), Message{Text: "hello"}), Completed)
}

func TestWhereACallGoes(t *testing.T) {
	for _, c := range [][4]string{
		// The user's URL, where the card is, the card's URL, and where the call goes.
		{"/", "/.well-known/agent.json", "http://0.0.0.0:8000/rpc", "/rpc"},
		{"/", "/.well-known/agent-card.json", "", "/"},
		{"/a2a/slug", "/a2a/slug/.well-known/agent.json", "https://agent.invalid/rpc", "/a2a/slug"},
		{"/a2a/slug", "/a2a/slug/.well-known/agent-card.json", "https://gateway.invalid/a2a/slug/rpc", "/a2a/slug/rpc"},
		{"/a2a/slug/.well-known/agent.json", "/a2a/slug/.well-known/agent.json", "https://agent.invalid/", "/a2a/slug"},
		{"/a2a/slug", "/a2a/slug/.well-known/agent.json", "/a2a/slug/%2e%2e/other", "/a2a/slug"},
		{"/rpc", "/.well-known/agent-card.json", "https://agent.invalid/", "/rpc"},
		{"/cards/one.json", "/cards/one.json", "/agents/one", "/agents/one"},
		{"/?code=k", "/.well-known/agent.json", "/rpc", "/rpc?code=k"},
	} {
		var got atomic.Value
		address := listen(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			switch {
			case r.Method == http.MethodPost:
				got.Store(r.URL.RequestURI())
				fmt.Fprint(w, result("completed", ""))
			case r.URL.Path == c[1]:
				fmt.Fprintf(w, `{"protocolVersion":"0.3.0","url":%q}`, c[2])
			default:
				http.NotFound(w, r)
			}
		}))
		if p := connectTo(t, address+c[0], nil, Choice{}).Send(t.Context(), Message{Text: "hi"}).Wait(); p.Err != nil || got.Load() != c[3] {
			t.Errorf("%q: it went to %v: %v", c, got.Load(), p.Err)
		}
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
	if p := ends(t, client.Send(t.Context(), Message{Text: "hello"}), Completed); p.Text() != "olá" || !strings.Contains(client.Cautions()[0], "agent-card.json gave 404, /.well-known/agent.json gave 404") {
		t.Errorf("got %+v; the card: %v", p, client.CardErr)
	}
}

func TestEditAndResend(t *testing.T) {
	everyWay(t, func(t *testing.T, as func(*peers.Agent) *peers.Agent, _ Choice) {
		const token = "tok-0123456789"
		agent := as(&peers.Agent{Answer: func(r *peers.Reply) {
			sent, _ := r.ServiceParams.Get("authorization")
			extra, _ := r.ServiceParams.Get("x-extra")
			r.Say(fmt.Sprint(r.Asked, slices.Equal(sent, []string{"Bearer " + token}), extra))
		}})
		client := connectTo(t, listen(t, agent.Handler(agent.Card("/")))+"/", http.Header{"Authorization": {"Bearer " + token}}, Choice{})
		ends(t, client.Send(t.Context(), Message{Text: "first "}), Completed)
		entries := client.Wire.Log.Entries()
		last := entries[len(entries)-1]
		text := last.Editable()
		draft, err := client.Wire.Edited(last, strings.NewReplacer("first ", "second ", "\nAuthorization", "\nX-Extra: 1\nAuthorization", `"id": "`, `"id": "2`).Replace(text))
		if err != nil || strings.Contains(text+draft.Text+client.Wire.Curl(last), token) {
			t.Fatalf("%v, from %s", err, text)
		}
		if got := ends(t, client.Resend(t.Context(), draft), Completed).Text(); got != "second true [1]" {
			t.Errorf("got %q", got)
		}
		client.Wire.ReadOnly = true
		for _, turn := range []*Turn{client.Resend(t.Context(), draft), client.Send(t.Context(), Message{Text: "x"}), client.Cancel(t.Context(), "t")} {
			if err := turn.Wait().Err; err == nil || !strings.Contains(err.Error(), "read-only") {
				t.Errorf("%s in read-only mode: %v", turn.Action, err)
			}
		}
	})
}
