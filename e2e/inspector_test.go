package e2e

import (
	"encoding/base64"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/kelpie-tui/kelpie/backend/kube"
	"github.com/kelpie-tui/kelpie/sandbox"
	"github.com/kelpie-tui/kelpie/sandbox/peers"
)

func TestAFormATreeAndARefusal(t *testing.T) {
	t.Parallel()
	s := demo(t).alone()
	term := s.open(140, 44, "inspect", "team2/credit-check").sees("A2A 0.1 JSON-RPC", "ctrl-s opens a skill's form")
	term.press("ctrl-s").sees("its form").press("enter", "Acme", "tab", "space", "tab", "0", "enter").sees(`+ data {"company":"Acme","country":"PT","amount":0}`, "/amount: got 0")
	term.press("enter").sees("✓ completed", `"registryId": 9007199254740993`)
	term.press("ctrl-d", "enter").sees("5 keys").press("-").sees("▸ factors").press("/", "YEARS", "enter").sees(".factors[1].name")
	if got := term.copied("c"); got != `"years trading"` {
		t.Errorf("it copied %s", got)
	}
	term.press("esc", "esc", "ctrl-s", "j", "j", "enter", "enter").sees("○ refused", "I rate only companies")
	term.press("ctrl-r").sees("HISTORY", "[2]").press("w", "Norway", "enter", "enter").sees(`Saved "Norway"`)
	term.press("esc", "esc").sees("AGENTS").press("ctrl-c").exits(0)

	s.expect(s.json(0, "run"), "*.result", "[pass pass]", "1.reply.state", "refused")
	term = s.open(140, 44, "inspect", "team2/credit-check").sees("Its card suggests").press("ctrl-t").sees("TASKS", "[4]", "○ refused", "Timeline")
	term.press("esc", "up").sees(`+ data {"company":"Fjord Cargo"`)
}

func TestAConversationOverGRPC(t *testing.T) {
	t.Parallel()
	s := demo(t).alone()
	term := s.open(140, 44, "inspect", "team2/expenses").sees("A2A 1.0 gRPC").press("a yacht", "enter").sees("! rejected")
	term.press("ctrl-n").sees("new context").press("a taxi", "enter").sees("● input-required", "reply to task")
	term.press("Apollo", "enter").sees("Approve the claim").sees("auth-required › ✓ completed", "Claim 7", "receipt.csv").lacks("**")
	term.press("ctrl-v").sees("Claim **7").press("ctrl-d", "w").sees("Saved")
	if got := s.read("receipt.csv"); !strings.Contains(got, "a taxi") {
		t.Errorf("the file holds %q", got)
	}
	term.press("esc", "ctrl-y", "a").sees("EXTENDED CARD", "Approve a claim").press("esc", "esc", "ctrl-s").sees("Approve the open claims")
}

func TestATaskGoesOnOutOfSight(t *testing.T) {
	t.Parallel()
	s := demo(t).own(sandbox.Workload{Name: "tide", Agent: peers.TideWatch()}).alone()
	term := s.open(140, 30, "inspect", "tide").sees("Its card suggests").press("Watch", "enter").sees("Leixões")
	term.press("esc").sees("AGENTS", "… 1 task")
	s.eventually([]string{"history", "tide"}, "0.state", "working")
	s.run(0, "task", "cancel", "tide")
	term.sees("○ canceled Watch").press("i", "ctrl-n", "Watch again", "enter").sees("events").press("ctrl-g").sees("cancel task", "○ canceled")

	id := s.json(0, "send", "tide", "Watch from a script", "--no-wait").at("taskId").String()
	term.press("ctrl-t").sees("TASKS", "[3]").row(`▌.*working.*from a script`).sees(id).press("w").sees("watch task", "events")
	term.press("ctrl-t").row(`▌.*from a script`).press("ctrl-g", "enter").sees("Nothing was changed").press("ctrl-g", "tab", "enter").sees("cancel task")
	s.expect(s.json(1, "task", "watch", "tide", id), "state", "canceled")
}

func TestALongConversationKeepsItsLastHundredMessages(t *testing.T) {
	t.Parallel()
	agent := &peers.Agent{Name: "Echo", Answer: func(r *peers.Reply) { r.Say("Heard " + r.Asked) }}
	term := offline(t).alone().open(120, 30, "inspect", listen(t, agent.Handler(agent.Card("/")))).sees("A2A 1.0")
	for i := range 103 {
		if i == 2 {
			term.press("ctrl-n")
		}
		term.press(fmt.Sprintf("no. %d.", i), "enter").row(fmt.Sprintf(`(?s)Heard no\. %d\..*├─ ✓ completed`, i))
	}
	term.press("tab", "tab", "g").sees("3 earlier messages, which ctrl-r lists", "Heard no. 3.").lacks("Heard no. 2.")
	term.press("ctrl-r").sees("103 calls").press("G").sees("no. 0.")
}

func TestAURLWithNoClusterFromA401ToAnEditedRequest(t *testing.T) {
	t.Parallel()
	token := "e30." + base64.RawURLEncoding.EncodeToString([]byte(`{"exp":4102444800}`)) + ".c2ln"
	var runs atomic.Int64
	agent := &peers.Agent{Name: "Echo", Answer: func(r *peers.Reply) {
		runs.Add(1)
		r.Say(fmt.Sprintf("`%q` %d parts, %v", r.Asked, len(r.Message.Parts), r.Message.Metadata))
	}}
	inner := agent.Handler(agent.Card("/"))
	address := listen(t, http.StripPrefix("/a2a/echo", http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "Bearer "+token {
			http.Error(w, `{"error":"auth.unauthorized","message":"token validation failed"}`, http.StatusUnauthorized)
			return
		}
		inner.ServeHTTP(w, r)
	}))) + "/a2a/echo"
	s := offline(t).alone("EDITOR=sed -i -e s/first/edited/")
	s.must(os.WriteFile(filepath.Join(s.dir, "notes.txt"), []byte("x"), 0o600))

	term := s.open(160, 40, "inspect", address).sees("HTTP 401", "no token was sent").paste("first\r\n\tline").press("ctrl-j", "last")
	term.press("ctrl-p", "h", "Authorization: Bearer e30.eyJleHAiOjF9.c2ln", "enter").sees("the token expired")
	term.press("ctrl-p", "h", "Authorization: Bearer "+token, "enter").sees("Echo", "A2A 1.0 JSON-RPC")
	term.press("ctrl-p", "f", "not", "tab", "enter").sees("+ file notes.txt text/plain 1 B").press("ctrl-p", "m", `{"a":1}`, "enter").sees(`+ metadata {"a":1}`)
	term.press("enter").sees(`"first\n\tline\nlast" 2 parts, map[a:1]`)

	command := binary + strings.TrimPrefix(strings.Replace(term.press("tab").copied("C"), "••••••", token, 1), "kelpie")
	again := s.command()
	again.Path, _ = exec.LookPath("bash")
	again.Args = []string{"bash", "-c", command}
	if out, err := again.Output(); err != nil || !strings.Contains(string(out), `"first\n\tline\nlast"`+"` 2 parts, map[a:1]") {
		t.Errorf("%s gave %s, %v", command, out, err)
	}

	term.press("e").sees("RESEND TO", `"text": "edited`).press("enter").sees("Cancelled").press("e").sees("RESEND TO").press("tab", "enter").sees(`"edited\n\tline\nlast" 2 parts`)
	term.press("/", "401", "enter").lacks("SendMessage").press("w").sees("Saved")
	if saved := s.read("wire-*.jsonl"); runs.Load() != 3 || !strings.Contains(saved, "401 Unauthorized") || strings.Contains(saved+term.output(), token) {
		t.Errorf("after %d runs it saved %s", runs.Load(), saved)
	}
	term.press("esc", "shift-tab", "first", "ctrl-o").sees("› edited").press("ctrl-u", ":agents", "enter").sees("needs a cluster").press(":q", "enter").exits(0)
}

func TestEscWorksAndFlagsShowWhileAnAgentMisbehaves(t *testing.T) {
	t.Parallel()
	var sent atomic.Int64
	s := demo(t).own(sandbox.Workload{Name: "odd", Agent: peers.Weather(), Wrap: func(inner http.Handler) http.Handler {
		return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			body, _ := io.ReadAll(r.Body)
			switch text := string(body); {
			case r.Method == http.MethodGet:
				inner.ServeHTTP(w, r)
			case strings.Contains(text, "silence"):
				sent.Add(1)
				<-r.Context().Done()
			case strings.Contains(text, "cut"):
				sent.Add(1)
				w.Header().Set("Content-Type", "text/event-stream")
				fmt.Fprint(w, `data: {"jsonrpc":"2.0","id":1,"result":{"artifactUpdate":{"taskId":"t1","contextId":"c","artifact":{"artifactId":"a","parts":[{"text":"half an answer"}]}}}}`+"\n\ndata: {")
			default:
				http.Error(w, "<html>", http.StatusBadGateway)
			}
		})
	}}).alone()
	term := s.open(160, 40, "inspect", "odd").sees("Its card suggests").press("silence", "enter").sees("waiting for", "→ SendStreamingMessage")
	term.press("esc").sees("AGENTS").press("i", "ctrl-g").sees("You stopped waiting")
	term.press("cut", "enter").sees("? interrupted", "half an answer", "in the middle of an event", "1 flagged", "enter follow")
	term.press("tab", "ctrl-z", "g", "j").sees("faults", "Against the protocol: its JSON-RPC id is not the request's")
	term.press("ctrl-l", "j", "j", "enter").sees("A2A 1.0 HTTP+JSON forced").press("hi", "enter").sees("× call failed", "HTTP 502")
	if sent.Load() != 2 {
		t.Errorf("%d messages were sent", sent.Load())
	}
}

func TestTheInspectorMovesToANewPod(t *testing.T) {
	t.Parallel()
	s := demo(t).own(agent("weather"))
	term := s.open(160, 30).row(`▌.*weather`).press("i").sees("Its card suggests").press("Rain in Oslo?", "enter").sees("Oslo will be")
	s.patch(kube.Deployments, "weather", `{"spec":{"template":{"metadata":{"labels":{"release":"2"}}}}}`)
	s.run(0, "verify", "weather", "--wait")
	term.press("Rain in Porto?", "enter").sees("Porto will be", "(the earlier pod is gone)")
}
