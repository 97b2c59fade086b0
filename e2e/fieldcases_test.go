package e2e

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/kelpie-tui/kelpie/sandbox"
	"github.com/kelpie-tui/kelpie/sandbox/peers"
)

func TestNoKeyWaitsForADistantServer(t *testing.T) {
	t.Parallel()
	var stalled atomic.Bool
	s, _ := demo(t).own(agent("alpha"), agent("bravo"), sandbox.Workload{Name: "maps", Tool: peers.Maps()}).behind(func(w http.ResponseWriter, r *http.Request, server http.Handler) {
		if stalled.Load() {
			<-r.Context().Done()
			return
		}
		if query := r.URL.Query(); (strings.HasSuffix(r.URL.Path, "/deployments") || strings.HasSuffix(r.URL.Path, "/pods")) && !query.Has("labelSelector") {
			t.Errorf("it lists with no label: %s", r.URL)
		}
		server.ServeHTTP(w, r)
	})
	term := s.open(120, 30).sees("AGENTS [2]", "● live")
	stalled.Store(true)
	term.choose("bravo")
	for _, screen := range [][2]string{{"d", "DESCRIBE"}, {"l", "LOGS"}, {"i", "INSPECT"}, {"x", "QUARANTINE"}} {
		term.press(screen[0]).sees(screen[1]).press("esc").lacks(screen[1]).row(`▌.* bravo `)
	}
	term.press(":tools", "enter").sees("TOOLS [1]", "maps").press("ctrl-c").exits(0)
}

func TestTheCardsPathIsShownAndAFaultyCardBlocksNoCall(t *testing.T) {
	t.Parallel()
	const newer, older = "/.well-known/agent-card.json", "/.well-known/agent.json"
	s, app := offline(t).alone(), peers.Translator().Handler(nil)
	serving := func(cards map[string][]byte) string {
		return listen(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			switch {
			case r.Method != http.MethodGet:
				app.ServeHTTP(w, r)
			case cards[r.URL.Path] == nil:
				http.NotFound(w, r)
			default:
				_, _ = w.Write(cards[r.URL.Path])
			}
		}))
	}
	s.run(0, "card", serving(map[string][]byte{older: []byte(`{"name":"Older"}`)})).says("Older", older)
	s.run(0, "card", serving(map[string][]byte{older: []byte(`{"name":"Older"}`), newer: []byte(`{"name":"Newer"}`)})).says("Newer", newer)
	s.run(2, "card", serving(nil)).says(newer+" gave 404", older+" gave 404")
	for _, text := range []string{`{"name": // to do`, `[]`, `{"name":7,"url":null,"skills":"many","capabilities":[],"protocolVersion":{}}`} {
		s.run(0, "send", serving(map[string][]byte{newer: []byte(text)}), "hello").says("olá")
	}
}

func TestACardThatTheOperatorCannotFetchIsNoBadSignature(t *testing.T) {
	t.Parallel()
	s := upstream(t).own(sandbox.Workload{Name: "w", Agent: peers.Weather(), Seal: sandbox.Unreported})
	s.apply(`
apiVersion: agent.rossoctl.dev/v1alpha1
kind: AgentCard
metadata: {name: w}
spec: {targetRef: {apiVersion: apps/v1, kind: Deployment, name: w}}
status:
  card: {name: The old name, signatures: [{protected: e30, signature: AA}]}
  lastSyncTime: "2020-01-01T00:00:00Z"
  conditions: [{type: Synced, status: "False", reason: FetchFailed, message: unexpected status code 503, lastTransitionTime: "2021-01-01T00:00:00Z"}]`)
	term := s.open(140, 50).sees("The operator cannot fetch the card (FetchFailed: unexpected status code 503)").press("enter").sees("as served", "Weather Assistant")
	term.press("2").sees("? sync failed", "Synced False FetchFailed unexpected status code 503").row(`Changed +\d+y ago`).lacks("× failed")
	term.press("1", "t").sees("as stored in its AgentCard", "The old name")
}

func TestAPagedListIsFilteredWholeAndARefusedGETIsNotTriedAgain(t *testing.T) {
	t.Parallel()
	var gets atomic.Int64
	url := listen(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var request struct {
			ID     json.RawMessage
			Method string
			Params struct{ Cursor, Name string }
		}
		_ = json.NewDecoder(r.Body).Decode(&request)
		answer := `"error":{"code":-32601,"message":"no"}`
		switch w.Header().Set("Content-Type", "application/json"); {
		case r.Method == http.MethodGet:
			gets.Add(1)
			w.WriteHeader(http.StatusMethodNotAllowed)
			return
		case request.ID == nil:
			w.WriteHeader(http.StatusAccepted)
			return
		case request.Method == "initialize":
			answer = `"result":{"protocolVersion":"2025-06-18","capabilities":{"tools":{"listChanged":true}},"serverInfo":{"name":"s","version":"1"}}`
		case request.Method == "tools/list":
			next := map[string]string{"": "b", "b": "c"}[request.Params.Cursor]
			answer = fmt.Sprintf(`"result":{"tools":[{"name":"find_%s","inputSchema":{"type":"object"},"annotations":{"readOnlyHint":true}},{"name":"other_%[1]s"}],"nextCursor":%q}`, request.Params.Cursor, next)
		case request.Method == "tools/call":
			<-r.Context().Done()
		}
		fmt.Fprintf(w, `{"jsonrpc":"2.0","id":%s,%s}`, request.ID, answer)
	})) + "/mcp"
	s := offline(t).alone()
	s.expect(s.json(0, "mcp", "tools", url, "--filter", "find"), "*.name", "[find_ find_b find_c]")
	s.expect(s.json(0, "mcp", "info", url), "revision", "2025-06-18", "transport", "streamable HTTP")

	// The time of a call goes on with no key and no message.
	before := gets.Load()
	term := s.open(140, 30, "inspect", url).sees("tools·6", "2025-06-18", "streamable HTTP").press("/find_c", "enter").lacks("find_b")
	term.press("enter").sees("CALL find_c").press("enter").row(`running +([2-9]|\d\d)(\.\d+)?s`)
	if tries := gets.Load() - before; tries > 1 {
		t.Errorf("it tried GET %d times", tries)
	}
}

func TestTheOperatorsPolicyIsNeverEdited(t *testing.T) {
	t.Parallel()
	s, _ := demo(t).own(fenced("w", "")).behind(func(w http.ResponseWriter, r *http.Request, server http.Handler) {
		if r.Method != http.MethodGet && strings.HasSuffix(r.URL.Path, "-signature-policy") {
			t.Errorf("it asked to %s %s", r.Method, r.URL)
		}
		server.ServeHTTP(w, r)
	})
	s.becomes("w", "network", "restricted")
	s.expect(s.quarantine(0, "w"), "network", "quarantined", "caveats", "~open ones go on until the pod ends (--stop)")
	s.expect(s.quarantine(0, "w", "--stop"), "steps.*.description", "~ends its pods and loses their state")
	s.expect(s.release(0, "w"), "network", "restricted")
}

func TestTheSelectionAndTheOrderOfTiesOutlastChanges(t *testing.T) {
	t.Parallel()
	s := demo(t).own(agent("bravo"), agent("delta"), sandbox.Workload{Name: "charlie", Agent: peers.Weather(), Replicas: 2}, agent("echo"))
	order := func(names string) string { return strings.ReplaceAll(names, " ", `.*\n.*`) }
	term := s.open(140, 30).sees("AGENTS [4]", "● live").press("j", "j").row(`▌.*delta`).press("y").sees("kind: Deployment")
	s.add(agent("alpha"))
	term.press("esc").sees("AGENTS [5]").row(`▌.*delta`)
	term.press(":sort ready", "enter").row(order("alpha bravo delta echo charlie")).press("I").row(order("charlie alpha bravo delta echo")).row(`▌.*delta`)
}
