package mcp

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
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

	"github.com/kelpie-tui/kelpie/inspector/wire"
	"github.com/kelpie-tui/kelpie/internal/fixture"
	"github.com/kelpie-tui/kelpie/sandbox/peers"
)

func open(t *testing.T, handler http.Handler, path string, o Options) (*Session, error) {
	t.Helper()
	server := httptest.NewServer(handler)
	t.Cleanup(func() { _ = server.Config.Close() })
	address, _ := url.Parse(server.URL + path)
	session, err := Connect(t.Context(), wire.NewClient(wire.Endpoint{URL: address}, nil), o)
	if err == nil {
		t.Cleanup(session.Close)
	}
	return session, err
}

func connect(t *testing.T, handler http.Handler, o Options) *Session {
	t.Helper()
	session, err := open(t, handler, "/mcp", o)
	if err != nil {
		t.Fatal(err)
	}
	return session
}

func tool(definition string) *Item { return readItem(Tools, []byte(definition)) }

func start(t *testing.T, s *Session, name, arguments string) *Call {
	return s.Start(t.Context(), Request{Item: tool(`{"name":"` + name + `","inputSchema":{"type":"object"}}`), Arguments: []byte(arguments)})
}

func TestEveryTransport(t *testing.T) {
	sse := peers.Search("pages", true)
	atMCP := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		r.URL.Path = "/sse"
		sse.ServeHTTP(w, r)
	})
	for want, c := range map[string]struct {
		handler         http.Handler
		path, arguments string
	}{
		"2025-11-25 streamable HTTP": {peers.Forecast(), "/mcp", `{"city":"Oslo"}`},
		"2026-07-28 streamable HTTP": {peers.Maps(), "/mcp", `{"from":"a","to":"b"}`},
		" SSE":                       {sse, "/sse", `{"query":"a"}`},
		"SSE":                        {atMCP, "/mcp", `{"query":"a"}`},
	} {
		session, err := open(t, c.handler, c.path, Options{Listen: true})
		if err != nil {
			t.Fatalf("%s: %v", want, err)
		}
		tools, err := session.List(t.Context(), Tools)
		if got := session.Info().Revision + " " + session.Info().Transport; err != nil || !strings.HasSuffix(got, want) || !tools[0].ReadOnly {
			t.Fatalf("got %s, %v; want %s", got, err, want)
		}
		if s := session.Start(t.Context(), Request{Item: tools[0], Arguments: []byte(c.arguments)}).Wait(); s.Outcome != OK || len(s.Result.Data()) != 1 || s.Warnings != nil {
			t.Errorf("%s: %+v", want, s)
		}
	}
}

// exchange is one request to a scripted server.
type exchange struct {
	http.ResponseWriter
	ctx        context.Context
	ID, Params json.RawMessage
	Method     string
}

func (x exchange) event(message string) {
	x.Header().Set("Content-Type", "text/event-stream")
	fmt.Fprintf(x, "data: %s\n\n", message)
	_ = http.NewResponseController(x.ResponseWriter).Flush()
}

// scripted is a server of 2025 that refuses GET. Its results for all but the handshake come from a function, unless that returns "".
func scripted(answer func(exchange) string) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		x := exchange{ResponseWriter: w, ctx: r.Context()}
		_ = json.NewDecoder(r.Body).Decode(&x)
		w.Header().Set("Content-Type", "application/json")
		result := `{"protocolVersion":"2025-06-18","capabilities":{"tools":{}},"serverInfo":{"name":"s","version":"1"}}`
		switch {
		case r.Method != http.MethodPost:
			w.WriteHeader(http.StatusMethodNotAllowed)
			return
		case x.ID == nil:
			w.WriteHeader(http.StatusAccepted)
			return
		case x.Method == "server/discover":
			fmt.Fprintf(w, `{"jsonrpc":"2.0","id":%s,"error":{"code":-32601,"message":"no"}}`, x.ID)
			return
		case x.Method == "initialize":
			w.Header().Set("Mcp-Session-Id", "session-1")
		default:
			result = answer(x)
		}
		if result != "" {
			fmt.Fprintf(w, `{"jsonrpc":"2.0","id":%s,"result":%s}`, x.ID, result)
		}
	})
}

func TestWhatTheSDKWouldLoseIsKept(t *testing.T) {
	const arguments = `{"z":9007199254740993,"a":""}`
	session := connect(t, scripted(func(x exchange) string {
		switch {
		case x.Method == "tools/call":
			return `{"content":[{"type":"hologram"}],"structuredContent":` + string(x.Params) + `}`
		case strings.Contains(string(x.Params), "cursor"):
			return `{"tools":[null,{"name":"second","inputSchema":{"type":"object","properties":{"z":{},"a":{}}}}]}`
		}
		return `{"tools":[{"name":"odd","annotations":{"readOnlyHint":"yes"},"inputSchema":true}],"nextCursor":"2"}`
	}), Options{})
	tools, err := session.List(t.Context(), Tools)
	if err != nil || len(tools) != 3 || tools[0].ReadOnly || len(tools[0].Flags) != 2 || tools[2].Flags != nil || tools[2].Input.Synopsis() != "[z] [a]" {
		t.Fatalf("got %+v, %v", tools, err)
	}
	if s := start(t, session, "second", arguments).Wait(); s.Outcome != OK || !strings.Contains(string(s.Result.Raw), arguments) || !strings.Contains(string(s.Result.Blocks[0].Data), "hologram") {
		t.Errorf("got %+v", s)
	}
}

func TestPagesThatNeverEnd(t *testing.T) {
	var pages atomic.Int64
	for want, next := range map[string]func() string{"loop": func() string { return "again" }, "limit of 1000": func() string { return fmt.Sprint(pages.Add(1)) }} {
		session := connect(t, scripted(func(exchange) string { return `{"tools":[{"name":"t"}],"nextCursor":"` + next() + `"}` }), Options{})
		if tools, err := session.List(t.Context(), Tools); err == nil || !strings.Contains(err.Error(), want) || len(tools) != 1 {
			t.Errorf("got %d tools and %v, want %s", len(tools), err, want)
		}
	}
}

func TestOnlyACallThatDidNotRunIsMadeAgain(t *testing.T) {
	refuse := func(status int, body string) func(exchange) {
		return func(x exchange) {
			x.WriteHeader(status)
			fmt.Fprint(x, strings.ReplaceAll(body, ":ID", ":"+string(x.ID)))
		}
	}
	for name, c := range map[string]struct {
		fault   func(exchange)
		faults  int64
		outcome Outcome
		calls   int64
	}{
		"a bare 404":              {refuse(404, ""), 1, OK, 2},
		"Python's 404":            {refuse(404, `{"jsonrpc":"2.0","id":"server-error","error":{"code":-32600,"message":"Session not found"}}`), 1, OK, 2},
		"JavaScript's 400":        {refuse(400, `{"jsonrpc":"2.0","id":ID,"error":{"code":-32000,"message":"Bad Request: No valid session ID provided"}}`), 1, OK, 2},
		"a 404 each time":         {refuse(404, ""), 2, TransportError, 2},
		"a 400 that mentions one": {refuse(400, `{"jsonrpc":"2.0","id":ID,"error":{"code":-32603,"message":"charged, but the session id is taken"}}`), 1, ProtocolError, 1},
		"a 404 of the tool's own": {refuse(404, `{"jsonrpc":"2.0","id":ID,"error":{"code":-32000,"message":"no such order"}}`), 1, ProtocolError, 1},
		"another 400":             {refuse(400, "bad input"), 1, TransportError, 1},
		"a 401":                   {refuse(401, "token expired"), 1, TransportError, 1},
		"a 502":                   {refuse(502, "<html>session</html>"), 1, TransportError, 1},
		"a JSON-RPC error":        {refuse(200, `{"jsonrpc":"2.0","id":ID,"error":{"code":-32603,"message":"no session with the database"}}`), 1, ProtocolError, 1},
		"a result that is none":   {refuse(200, `{"jsonrpc":"2.0","id":ID,"result":7}`), 1, ProtocolError, 1},
		"a tool's error":          {refuse(200, `{"jsonrpc":"2.0","id":ID,"result":{"isError":true,"content":[]}}`), 1, ToolError, 1},
		"a stream that is cut":    {func(x exchange) { x.event(`{"jsonrpc":"2.0","method":"notifications/message","params":{}}`) }, 1, TransportError, 1},
		"a connection that dies":  {func(exchange) { panic(http.ErrAbortHandler) }, 1, TransportError, 1},
	} {
		var calls atomic.Int64
		session := connect(t, scripted(func(x exchange) string {
			if calls.Add(1) > c.faults {
				return `{"content":[]}`
			}
			c.fault(x)
			return ""
		}), Options{})
		s := start(t, session, "t", "{}").Wait()
		if s.Outcome != c.outcome || calls.Load() != c.calls {
			t.Errorf("%s: %s (%v) after %d calls", name, s.Outcome, s.Err, calls.Load())
		}
		if told := strings.Contains(fmt.Sprint(s.Notices), "opened a new one"); told != (c.calls == 2) {
			t.Errorf("%s: the notices are %v", name, s.Notices)
		}
		if s := start(t, session, "t", "{}").Wait(); s.Outcome != OK {
			t.Errorf("%s: the next call gave %v", name, s.Err)
		}
	}
}

func TestACallTakesNoReplyFromAnotherSession(t *testing.T) {
	begun, cut := make(chan struct{}), make(chan struct{})
	var forgotten atomic.Bool
	session := connect(t, scripted(func(x exchange) string {
		if strings.Contains(string(x.Params), "slow") {
			close(begun)
			<-cut
			panic(http.ErrAbortHandler)
		} else if !forgotten.Swap(true) {
			x.WriteHeader(http.StatusNotFound)
			return ""
		}
		return `{"content":[]}`
	}), Options{})
	slow := start(t, session, "slow", "{}")
	<-begun
	quick := start(t, session, "quick", "{}").Wait() // in a new session, which gives it the same id
	if close(cut); quick.Outcome != OK || slow.Wait().Outcome != TransportError {
		t.Errorf("got %+v and %+v", quick, slow.Status())
	}
}

func question(t *testing.T, call *Call) *Question {
	t.Helper()
	fixture.Eventually(t, func() error {
		if call.Status().Question == nil {
			return errors.New("no question yet")
		}
		return nil
	})
	return call.Status().Question
}

func TestAQuestionGoesToItsOwnCallAndKeepsItsDigits(t *testing.T) {
	gate, documents := make(chan struct{}), peers.Documents()
	session := connect(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		switch r.Body = io.NopCloser(bytes.NewReader(body)); {
		case bytes.Contains(body, []byte(`"shred"`)):
			<-gate
		case bytes.Contains(body, []byte(`"reindex"`)):
			close(gate)
		case bytes.Contains(body, []byte(`"broken"`)):
			http.Error(w, "no", http.StatusInternalServerError)
			return
		}
		documents.ServeHTTP(w, r)
	}), Options{Elicits: true})
	asking := start(t, session, "shred", `{"report":"tides"}`)
	start(t, session, "broken", "{}").Wait()
	defer start(t, session, "reindex", `{"shelves":10000}`).Cancel()
	q := question(t, asking)
	if err := q.Answer(`{"reason":"old","keepDays":92233720368547758071}`); err == nil {
		t.Error("an answer that would be rounded was taken")
	}
	if err := q.Answer(`{"reason":"old","keepDays":9007199254740993}`); err != nil || asking.Wait().Outcome != OK ||
		!slices.ContainsFunc(session.Wire.Log.Entries(), func(e *wire.Entry) bool { return bytes.Contains(e.Body, []byte(":9007199254740993")) }) {
		t.Errorf("got %v and %+v", err, asking.Status())
	}
}

func TestASecretArgumentChangesNoDefinition(t *testing.T) {
	session := connect(t, scripted(func(exchange) string { return `{"tools":[{"name":"t","inputSchema":{"properties":{"password":{}}}}]}` }), Options{})
	start(t, session, "t", `{"password":"password"}`).Wait()
	if tools, err := session.List(t.Context(), Tools); err != nil || tools[0].Input.Synopsis() != "[password]" {
		t.Errorf("got %s, %v", tools[0].Raw, err)
	}
}

func TestAnEndpointOnAnotherHostIsRefused(t *testing.T) {
	var reached atomic.Bool
	other := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { reached.Store(true) }))
	defer other.Close()
	_, err := open(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "text/event-stream")
		fmt.Fprintf(w, "event: endpoint\ndata: %s/messages\n\n", other.URL)
		_ = http.NewResponseController(w).Flush()
		<-r.Context().Done()
	}), "/sse", Options{})
	if err == nil || !strings.Contains(err.Error(), "another host") || reached.Load() {
		t.Errorf("got %v; the other host was reached: %t", err, reached.Load())
	}
}

func TestResultsAreCheckedAndNoReferenceIsFetched(t *testing.T) {
	var reached atomic.Bool
	other := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { reached.Store(true) }))
	defer other.Close()
	for _, c := range [][3]string{
		{`{"properties":{"n":{"type":"integer"}}}`, `{"structuredContent":{"n":1}}`, "[]"},
		{`{"properties":{"n":{"type":"integer"}}}`, `{"structuredContent":{"n":"1"}}`, "by the outputSchema: /n"},
		{`{"type":"object"}`, `{"content":[]}`, "no structuredContent"},
		{`{"type":"object"}`, `{"content":[],"isError":true}`, "[]"},
		{`{"$ref":"` + other.URL + `/schema"}`, `{"structuredContent":{}}`, "not checked"},
	} {
		session := connect(t, scripted(func(exchange) string { return c[1] }), Options{})
		s := session.Start(t.Context(), Request{Item: tool(`{"name":"t","inputSchema":{},"outputSchema":` + c[0] + `}`), Arguments: []byte("{}")}).Wait()
		if got := fmt.Sprint(s.Warnings); !strings.Contains(got, c[2]) || reached.Load() {
			t.Errorf("%s: got %s, want %s; fetched: %t", c[1], got, c[2], reached.Load())
		}
	}
}

func TestOnlyWhatIsServedIsAdvertised(t *testing.T) {
	for want, o := range map[string]Options{`"capabilities":{}`: {}, `"capabilities":{"elicitation":{"form":{}}}`: {Elicits: true}} {
		entries := connect(t, peers.Forecast(), o).Wire.Log.Entries()
		var sent string
		for _, e := range entries {
			if e.Kind == wire.Request && e.Gist == "initialize" {
				sent = string(e.Body)
			}
		}
		if !strings.Contains(sent, want) {
			t.Errorf("got %s, want %s", sent, want)
		}
	}
}

func TestCancelTellsTheServer(t *testing.T) {
	session := connect(t, peers.Documents(), Options{LogLevel: "info"})
	call := start(t, session, "reindex", `{"shelves":10000}`)
	fixture.Eventually(t, func() error {
		if s := call.Status(); s.Progress == nil || s.Progress.Total != 10000 || len(s.Notices) == 0 {
			return fmt.Errorf("no progress and log yet: %+v", s)
		}
		return nil
	})
	call.Cancel()
	if s := call.Wait(); s.Outcome != Canceled || !strings.Contains(fmt.Sprint(gists(session)), "notifications/cancelled") {
		t.Errorf("got %+v after %v", s, gists(session))
	}
}

func gists(s *Session) (all []string) {
	for _, e := range s.Wire.Log.Entries() {
		all = append(all, e.Gist)
	}
	return all
}

func TestProgressPutsOffTheTimeout(t *testing.T) {
	const idle = time.Second
	var reported sync.Mutex
	var last time.Time
	session := connect(t, scripted(func(x exchange) string {
		var params struct {
			Meta struct{ ProgressToken json.RawMessage } `json:"_meta"`
		}
		_ = json.Unmarshal(x.Params, &params)
		for started := time.Now(); time.Since(started) < idle; time.Sleep(idle / 50) {
			reported.Lock()
			last = time.Now()
			reported.Unlock()
			x.event(fmt.Sprintf(`{"jsonrpc":"2.0","method":"notifications/progress","params":{"progressToken":%s,"progress":1}}`, params.Meta.ProgressToken))
		}
		<-x.ctx.Done()
		return ""
	}), Options{})
	s := session.Start(t.Context(), Request{Item: tool(`{"name":"t"}`), Arguments: []byte("{}"), Idle: idle}).Wait()
	reported.Lock()
	defer reported.Unlock()
	if !errors.Is(s.Err, wire.ErrTimeout) || time.Since(last) < idle {
		t.Errorf("got %v, %s after the last progress", s.Err, time.Since(last))
	}
}

func TestAQuestionTakesOnlyAnAnswerThatFits(t *testing.T) {
	session := connect(t, peers.Documents(), Options{Elicits: true})
	for answer, want := range map[Answer]string{`{"reason":"old"}`: "kept for 30 days", Decline: "was decline", Dismiss: "was cancel"} {
		call := start(t, session, "shred", `{"report":"tides"}`)
		q := question(t, call)
		if err := q.Answer(`{"keepDays":"many"}`); err == nil || !strings.Contains(err.Error(), "reason") || strings.Index(string(q.Schema), `"reason":`) > strings.Index(string(q.Schema), `"keepDays":`) {
			t.Errorf("got %v for %s", err, q.Schema)
		}
		if err := q.Answer(answer); err != nil || !strings.Contains(call.Wait().Result.Text, want) {
			t.Errorf("%s: got %v and %+v", answer, err, call.Status())
		}
	}
}

func TestTheSampleSchemasAreListed(t *testing.T) {
	for name, want := range map[string]string{"08-no-arguments": " 0", "09-boolean-subschema": "job [payload] [extra] 0", "10-root-union": "id | slug 1"} {
		item := tool(`{"name":"t","inputSchema":` + string(fixture.Read(t, "schemas/"+name+".json")) + `}`)
		if got := fmt.Sprint(item.Input.Synopsis(), " ", len(item.Flags)); got != want {
			t.Errorf("%s: got %q, want %q", name, got, want)
		}
	}
}
