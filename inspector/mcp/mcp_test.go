package mcp

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/kelpie-tui/kelpie/inspector/wire"
	"github.com/kelpie-tui/kelpie/sandbox/peers"
)

func connect(t *testing.T, handler http.Handler, path string) (*Session, error) {
	t.Helper()
	server := httptest.NewServer(handler)
	t.Cleanup(func() { _ = server.Config.Close() })
	address, _ := url.Parse(server.URL + path)
	session, err := Connect(t.Context(), wire.NewClient(wire.Endpoint{URL: address}, nil))
	if err == nil {
		t.Cleanup(session.Close)
	}
	return session, err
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
		session, err := connect(t, c.handler, c.path)
		if err != nil {
			t.Fatalf("%s: %v", want, err)
		}
		tools, err := session.Tools(t.Context())
		if got := session.Info.Revision + " " + session.Info.Transport; err != nil || !strings.HasSuffix(got, want) || !tools[0].ReadOnly {
			t.Fatalf("got %s, %v; want %s", got, err, want)
		}
		if result, err := session.Call(t.Context(), tools[0].Name, []byte(c.arguments)); err != nil || result.IsError || !strings.HasPrefix(result.Text(), "{\n") {
			t.Errorf("%s: %+v, %v", want, result, err)
		}
	}
}

// scripted is a server of 2025 whose answers to everything but the handshake come from a function.
func scripted(answer func(w http.ResponseWriter, method string, params json.RawMessage) string) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var request struct {
			ID, Params json.RawMessage
			Method     string
		}
		_ = json.NewDecoder(r.Body).Decode(&request)
		w.Header().Set("Content-Type", "application/json")
		result := `{"protocolVersion":"2025-06-18","capabilities":{"tools":{}},"serverInfo":{"name":"s","version":"1"}}`
		switch {
		case request.ID == nil:
			w.WriteHeader(http.StatusAccepted)
			return
		case request.Method == "server/discover":
			fmt.Fprintf(w, `{"jsonrpc":"2.0","id":%s,"error":{"code":-32601,"message":"no"}}`, request.ID)
			return
		case request.Method != "initialize":
			result = answer(w, request.Method, request.Params)
		}
		if result != "" {
			fmt.Fprintf(w, `{"jsonrpc":"2.0","id":%s,"result":%s}`, request.ID, result)
		}
	})
}

func TestWhatTheSDKWouldLoseIsKept(t *testing.T) {
	const arguments = `{"z":9007199254740993,"a":""}`
	session, err := connect(t, scripted(func(_ http.ResponseWriter, method string, params json.RawMessage) string {
		switch {
		case method == "tools/call":
			return `{"content":[{"type":"hologram"}],"structuredContent":` + string(params) + `}`
		case strings.Contains(string(params), "cursor"):
			return `{"tools":[{"name":"second","inputSchema":{"properties":{"z":{},"a":{}}}}]}`
		}
		return `{"tools":[{"name":"odd","annotations":{"readOnlyHint":"yes"},"inputSchema":true}],"nextCursor":"2"}`
	}), "/mcp")
	if err != nil {
		t.Fatal(err)
	}
	tools, err := session.Tools(t.Context())
	if err != nil || len(tools) != 2 || tools[0].ReadOnly || tools[1].Input.Synopsis() != "[z] [a]" {
		t.Fatalf("got %+v, %v", tools, err)
	}
	if result, err := session.Call(t.Context(), "second", []byte(arguments)); err != nil || !strings.Contains(string(result.Raw), arguments) || !strings.Contains(result.Text(), "hologram") {
		t.Errorf("got %+v, %v", result, err)
	}
}

func TestALoopOfPagesEnds(t *testing.T) {
	session, _ := connect(t, scripted(func(http.ResponseWriter, string, json.RawMessage) string { return `{"tools":[],"nextCursor":"again"}` }), "/mcp")
	if _, err := session.Tools(t.Context()); err == nil || !strings.Contains(err.Error(), "loop") {
		t.Errorf("got %v", err)
	}
}

func TestAFailedCallIsNotRepeatedAndTheNextOneWorks(t *testing.T) {
	var calls atomic.Int64
	session, _ := connect(t, scripted(func(w http.ResponseWriter, _ string, _ json.RawMessage) string {
		if calls.Add(1) == 1 {
			http.Error(w, "token expired", http.StatusUnauthorized)
			return ""
		}
		return `{"content":[]}`
	}), "/mcp")
	if _, err := session.Call(t.Context(), "t", []byte("{}")); err == nil || !strings.Contains(err.Error(), "401 Unauthorized: token expired") || calls.Load() != 1 {
		t.Errorf("got %v after %d calls", err, calls.Load())
	}
	if _, err := session.Call(t.Context(), "t", []byte("{}")); err != nil {
		t.Error(err)
	}
}

func TestAnEndpointOnAnotherHostIsRefused(t *testing.T) {
	var reached atomic.Bool
	other := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { reached.Store(true) }))
	defer other.Close()
	_, err := connect(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "text/event-stream")
		fmt.Fprintf(w, "event: endpoint\ndata: %s/messages\n\n", other.URL)
		_ = http.NewResponseController(w).Flush()
		<-r.Context().Done()
	}), "/sse")
	if err == nil || !strings.Contains(err.Error(), "another host") || reached.Load() {
		t.Errorf("got %v; the other host was reached: %t", err, reached.Load())
	}
}
