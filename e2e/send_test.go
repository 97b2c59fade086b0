package e2e

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/kelpie-tui/kelpie/backend/kube"
	"github.com/kelpie-tui/kelpie/internal/fixture"
	"github.com/kelpie-tui/kelpie/sandbox"
	"github.com/kelpie-tui/kelpie/sandbox/peers"
)

func TestSend(t *testing.T) {
	t.Parallel()
	s := demo(t)
	s.expect(s.json(0, "send", "team1/weather", "Rain in Oslo?"),
		"state", "completed", "dialect", "1.0", "text", "~Oslo will be", "data.0.city", "Oslo", "artifacts.0.name", "forecast", "refusal", "-")
	s.expect(s.json(0, "send", "translator", "hello", "-n", "team1"), "state", "completed", "dialect", "0.3", "text", "olá", "taskId", "")
	s.expect(s.json(1, "send", "team1/code-runner", "x"), "state", "failed", "text", "~did not answer")
	if o := s.feed("\ufeffthank you\r\n", "send", "team1/translator", "-"); o.stdout != "obrigado\n" {
		t.Errorf("from stdin: %+v", o)
	}

	asked := s.json(0, "send", "team1/trip-planner", "A weekend in Porto")
	s.expect(asked, "state", "input-required")
	task := asked.at("taskId").String()
	s.expect(s.json(0, "send", "team1/trip-planner", "Friday", "--task", task), "state", "completed", "taskId", task, "text", "~Porto, leaving Friday")
	s.run(2, "send", "team1/weather", "hi", "--dialect", "0.3").says("JSON-RPC error -32601")
	s.run(2, "send", "team1/weather", "--data", "{").says("--data is not valid JSON")
}

func TestAURLNeedsNoClusterAndKeepsItsToken(t *testing.T) {
	t.Parallel()
	const token = "tok-0123456789"
	echo := peers.Clerk("Echo", "Repeats.", "words")
	echo.Answer = func(r *peers.Reply) {
		header, _ := r.ServiceParams.Get("authorization")
		r.Say(strings.Join(header, ""))
	}
	inner := echo.Handler(echo.Card("http://elsewhere.invalid/rpc"))
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "Bearer "+token {
			http.Error(w, `{"error":"auth.unauthorized"}`, http.StatusUnauthorized)
			return
		}
		inner.ServeHTTP(w, r)
	}))
	t.Cleanup(server.Close)
	s := offline(t)
	s.run(2, "send", server.URL, "hi").says("HTTP 401", "auth.unauthorized", "--token-env")
	s.expect(s.json(0, "send", server.URL, "hi", "-H", "Authorization: Bearer "+token), "text", "Bearer ••••••")
	s.expect(s.json(0, "card", server.URL, "-H", "Authorization: Bearer "+token), "problems.0.message", "~names elsewhere.invalid")
	if o := s.run(2, "send", server.URL, "hi", "-H", token); strings.Contains(o.stderr, token) {
		t.Errorf("a mistyped header was repeated: %s", o.stderr)
	}
}

// listen serves an agent on loopback, and returns its URL.
func listen(t testing.TB, handler http.Handler) string {
	server := peers.Listen(handler)
	t.Cleanup(func() { _ = server.Config.Close() })
	return server.URL
}

func TestKovrexAndGRPCInTheCluster(t *testing.T) {
	t.Parallel()
	s := demo(t).alone()
	s.expect(s.json(0, "send", "team2/credit-check", "--data", `{"company":"Acme","country":"PT","amount":0}`),
		"state", "completed", "dialect", "0.1", "data.0.registryId", "9007199254740993", "warnings.0", "~/amount", "flags", "[]")
	s.expect(s.json(1, "send", "team2/credit-check", "--data", `{"company":"Acme","country":"NO"}`), "state", "refused", "refusal.refusal_code", "OUT_OF_SCOPE")
	s.expect(s.json(1, "task", "get", "team2/credit-check"), "state", "refused")
	s.expect(s.json(0, "task", "list", "team2/credit-check"), "*.state", "[refused completed]", "0.listed", "false")

	s.expect(s.json(1, "send", "team2/expenses", "a yacht"), "state", "rejected", "binding", "GRPC")
	s.expect(s.json(0, "send", "team2/expenses", "a taxi"), "state", "input-required")
	s.expect(s.json(1, "send", "team2/expenses", "Apollo", "--continue"), "state", "auth-required")
	s.eventually([]string{"task", "get", "team2/expenses", "--save-files", "out"}, "state", "completed", "saved.0", "out/receipt.csv")
	if got := s.read("out/receipt.csv"); !strings.Contains(got, "a taxi") {
		t.Errorf("the file holds %q", got)
	}
	s.expect(s.json(0, "card", "team2/expenses", "--extended"), "skills.*.id", "[claim approve]")
	s.expect(s.json(0, "history", "team2/expenses"), "*.request.text", "[Apollo a taxi a yacht]")
	s.expect(s.json(0, "history", "team2/expenses", "--clear"), "", "[]")
}

func TestSendStreamsAsEventsArrive(t *testing.T) {
	t.Parallel()
	for _, c := range [][2]string{{"--no-history", "the first half"}, {"--events", `"text":"the first half"`}} {
		seen := make(chan struct{})
		agent := &peers.Agent{Streaming: true, Answer: func(r *peers.Reply) {
			r.Write("the first half")
			<-seen
			r.Write(", and \x1b[2J")
			r.Done()
		}}
		term := offline(t).open(300, 30, "send", listen(t, agent.Handler(agent.Card("/"))), "hi", c[0]).sees(c[1])
		close(seen)
		if term.exits(0).sees(map[bool]string{true: `"event":"result"`, false: `the first half, and \x1b[2J`}[c[0] == "--events"]); strings.Contains(term.output(), "\x1b[2J") {
			t.Error("an escape code reached the terminal")
		}
	}
}

func TestAPodThatIsReplacedMidCall(t *testing.T) {
	t.Parallel()
	var runs atomic.Int64
	tide := peers.TideWatch()
	answer := tide.Answer
	tide.Answer = func(r *peers.Reply) { runs.Add(1); answer(r) }
	s := demo(t).own(sandbox.Workload{Name: "tide", Agent: tide}).alone()
	term := s.open(200, 40, "send", "tide", "Watch").sees("| 2 |")
	s.patch(kube.Deployments, "tide", `{"spec":{"template":{"metadata":{"labels":{"release":"2"}}}}}`)
	term.exits(1).sees("interrupted", "The stream was cut", "kelpie task watch").row("The pod was replaced|has no (running )?pod")
	s.run(0, "verify", "tide", "--wait")
	s.expect(s.json(0, "task", "cancel", "tide"), "state", "canceled", "text", "~| 2 |")
	if runs.Load() != 1 {
		t.Errorf("the task ran %d times", runs.Load())
	}
}

func TestAServerThatNeverAnswersAndAnEndlessStream(t *testing.T) {
	t.Parallel()
	s, tide := offline(t), peers.TideWatch()
	s.run(2, "send", listen(t, http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() })), "hi", "--timeout", "200ms").says("did not finish in time; allow longer with --timeout")
	term := s.open(200, 40, "send", listen(t, tide.Handler(tide.Card("/"))), "Watch").sees("| 2 |")
	term.press("ctrl-c").exits(1).sees("| 2 |", "interrupted", "kelpie task watch")
}

func TestTheWireFromAScript(t *testing.T) {
	t.Parallel()
	const token = "tok-0123456789"
	agent := peers.Translator()
	s, address := offline(t).alone(), listen(t, agent.Handler(agent.Card("http://0.0.0.0:1/")))
	o := s.run(0, "send", address, "hello 'you'\n$(x)", "-v", "--curl", "--wire", "wire.jsonl", "-H", "X-Api-Key: "+token, "-H", "traceparent: 00-4bf92f3577b34da6a3ce929d0e0e4736-00f067aa0ba902b7-01")
	o.says("> message/send", "< 200 message", "an address to listen on", "trace 4bf92f3577b34da6a3ce929d0e0e4736")
	saved := s.read("wire.jsonl")
	if strings.Contains(o.stderr+saved+s.read(".local/state/kelpie/history/*/*.json"), token) || strings.Count(saved, "\n") != 4 {
		t.Errorf("%s\n%s", o.stderr, saved)
	}
	if _, err := exec.LookPath("curl"); err != nil {
		t.Skip("the rest needs curl")
	}
	commands := regexp.MustCompile(`(?m)^curl .*`).FindAllString(o.stderr, -1)
	if reply, err := exec.Command("bash", "-c", commands[1]).Output(); err != nil || !strings.Contains(string(reply), `olá 'you'\n$(x)`) {
		t.Errorf("%s gave %s, %v", commands[1], reply, err)
	}
}

func TestRun(t *testing.T) {
	t.Parallel()
	s, file := demo(t).alone("TOKEN=tok-0123456789"), fixture.Path("formats/requests-1.yaml")
	s.expect(s.json(0, "run", file), "*.result", "[pass pass pass pass]", "3.reply.text", "~Porto")
	s.expect(s.json(0, "run", file, "--only", "its date"), "*.name", "[a trip its date]")
	s.expect(s.json(1, "run", file, "--target", "team1/translator"), "*.result", "[fail error fail skip]", "0.reasons.0", "~lacks \"Oslo\"")
	s.run(2, "run", file, "-H", "Authorization: Bearer x").says("credentials would go to")
	demo(t).run(2, "run", file).says("needs the variable TOKEN", "3 of 4 requests passed")

	s.run(0, "send", "team1/trip-planner", "A day in Faro")
	s.run(0, "send", "team1/trip-planner", "Monday", "--continue", "--save", "Faro")
	s.run(2, "send", "team1/trip-planner", "again", "--save", "Faro").says("already has a request")
	s.expect(s.json(0, "run"), "*.name", "[Faro, step 1 Faro]", "1.reply.text", "~Faro, leaving Monday")
}

func TestTheJavaScriptSDKs(t *testing.T) {
	t.Parallel()
	for _, dialect := range []string{"1.0", "0.3"} {
		s, address, attachment := offline(t).alone(), listening(t, peer(t, "node", "agent.mjs", dialect)), writeFile(t, "a.txt", []byte("attached\n"))
		for _, flags := range [][]string{nil, {"--no-stream"}, {"--binding", "http+json"}, {"--binding", "http+json", "--no-stream"}, {"--binding", "grpc"}} {
			call := func(code int, args ...string) document {
				t.Helper()
				return s.json(code, slices.Concat(args[:1+strings.Count(args[0], "task")], []string{address}, args[1+strings.Count(args[0], "task"):], flags)...)
			}
			echo := call(0, "send", "hi", "--data", `{"n":1}`, "--file", attachment, "--metadata", `{"ticket":"T-1"}`)
			s.expect(echo, "dialect", dialect, "text", "~You said hi", "data.0.n", "1", "artifacts.0.parts.2.file.bytes", "YXR0YWNoZWQK", "flags", "[]")
			s.expect(call(0, "task", "get"), "taskId", echo.at("taskId").String(), "text", "~You said hi", "flags", "[]")

			asked := call(0, "send", "ask")
			s.expect(asked, "state", "input-required", "text", "Which one?")
			s.expect(call(0, "send", "that", "--task", asked.at("taskId").String()), "state", "completed", "taskId", asked.at("taskId").String(), "contextId", asked.at("contextId").String())

			id := call(0, "send", "wait", "--no-wait").at("taskId").String()
			watch := s.open(200, 30, slices.Concat([]string{"task", "watch", address, id, "-v"}, flags)...).sees("working")
			s.expect(call(0, "task", "list"), "[taskId="+id+"].listed", fmt.Sprint(dialect == "1.0"))
			s.expect(call(0, "task", "cancel"), "state", "canceled")
			watch.exits(1).sees("canceled")
		}
		for _, binding := range []string{"jsonrpc", "http+json", "grpc"} {
			s.expect(s.json(0, "card", address, "--extended", "--binding", binding), "skills.*.id", "[echo private]")
		}
		s.expect(s.json(0, "send", address+"/rpc", "hi", "-H", "Host: localhost"), "dialect", dialect)
	}
}
