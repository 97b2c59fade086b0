package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/kelpie-tui/kelpie/backend/kube"
	"github.com/kelpie-tui/kelpie/internal/fixture"
	"github.com/kelpie-tui/kelpie/sandbox"
	"github.com/kelpie-tui/kelpie/sandbox/peers"
)

func agent(name string) sandbox.Workload { return sandbox.Workload{Name: name, Agent: peers.Weather()} }

func fenced(name, kind string) sandbox.Workload {
	return sandbox.Workload{Name: name, Kind: kind, Agent: peers.InvoiceReader(), Seal: sandbox.Tampered, Policy: true}
}

func TestTheWholeJobByKeys(t *testing.T) {
	t.Parallel()
	s := demo(t).own(agent("weather"), fenced("invoice-reader", ""), sandbox.Workload{Name: "forecast", Tool: peers.Forecast()})
	term := s.open(80, 24)

	term.sees("AGENTS [2]", "● live", "does not match its content").row(`▌.*invoice-reader +1/1 +× failed`).row(`weather +1/1 +✓ verified \(operator\)`)
	term.press(":tools", "enter").sees("TOOLS [1]", "forecast")

	term.press("enter").sees("get_forecast", "list_cities", "read-only")
	term.press("enter").sees("CALL get_forecast").press("Oslo", "tab", "2", "enter").sees("✓ result", `"city": "Oslo"`, "tools/call get_forecast")
	term.press(".5", "enter").sees("Not sent", "days must be a whole number")
	term.press("\x10").sees(`"days": 2.5`).press("enter").sees("! tool error", "1 warning").press("pgdn").sees("! The arguments: /days: got number, want integer")

	term.press("esc", "esc", ":agents", "enter").choose("weather")
	term.press("enter").sees("as served", "✓ verified The served card is verified", "Weather Assistant", "A2A 1.0", "✓ streaming")
	term.press("2").sees("VERDICTS", "by JWS", "✓ as expected").press("4").sees(`"defaultInputModes": [`)

	term.press("i").sees("INSPECT", "Its card suggests").press("Will it rain in Porto?", "enter")
	term.sees("submitted › working › ✓ completed", "Porto will be", "status completed")

	// Four keys and the reason, from the first screen.
	term.press("esc", "esc", ":agents", "enter").row(`▌.*invoice-reader`)
	term.press("x").sees("QUARANTINE "+s.namespace+"/invoice-reader", "sandbox", "Would be ■ quarantined", "Dry run")
	s.expect(s.object(kube.NetworkPolicies, "kelpie-invoice-reader"), "", "-")
	term.press("card changed", "tab", "tab", "enter").sees("Now ■ quarantined", "unproven")
	s.expect(s.object(kube.NetworkPolicies, "kelpie-invoice-reader"),
		"spec", "map[podSelector:map[matchLabels:map[app.kubernetes.io/name:invoice-reader]] policyTypes:[Ingress Egress]]",
		"metadata.annotations[kelpie/reason]", "card changed", "metadata.annotations[kelpie/by]", "on-call", "metadata.ownerReferences", "-")
	term.press("enter").row(`▌.*invoice-reader.*■ quarantined`)

	term.press("i").sees("A port-forward bypasses network policies").press("x", "enter").sees("✓ completed").press("esc")
	term.press("ctrl-x").sees("RELEASE", "Its card still fails").press("tab", "tab", "enter").sees("✓ released")
	term.press("esc").row(`▌.*invoice-reader.*restricted`)
	s.expect(s.object(kube.NetworkPolicies, "kelpie-invoice-reader"), "", "-")
	if term.press(":q", "enter").exits(0); !strings.Contains(term.output(), "\x1b[?1049l") {
		t.Error("the program left the terminal on its alternate screen")
	}
}

func TestTheDemoAtStartUp(t *testing.T) {
	t.Parallel()
	term := demo(t).open(140, 40, "-n", "team1,team2,legacy", "-c", "all")
	term.sees("ALL [28]", "20 agents 8 tools", "× 2 failed").row(`▌ team2 +invoice-reader.*\n.*refunds.*× failed +× foreign`)
	term.press("j").sees("signed by service account team2/billing", "The operator calls it verified")
	term.row(`research.*! verified \(operator\)`).row(`scheduler +agent +0/1 +\? sync failed`).row(`faq.*\? not checked`).row(`mail-triage.*○ unsigned`)

	term.press("v").sees("Checked 20 agents", "× 3 failed", "! 1 partial", "? 2 unreachable")
	term.row(`support-chat.*× failed`).row(`translator.*! partial`).row(`weather.*✓ verified +✓`).row(`▌ team2 +refunds`)
	term.press("f").sees("SIGNATURE MISMATCH 2 cards", "ANOTHER WORKLOAD'S SIGNATURE 1 card", "same image for").press("esc")
	term.press("ctrl-z").sees("faults only", "ALL [5]").press("ctrl-z")

	term.choose("support-chat").press("enter", "2").sees("Why they differ The operator judged another copy")
	term.press("3").sees("serves a different card", "skills[export]").press("1", "t").sees("as stored in its AgentCard").lacks("Export records").press("esc")
	term.choose("billing").press("n").sees("WHO CAN REACH IT", "All pods in rossoctl-system", "billing-signature-policy").press("esc")
	term.press("y").sees("kind: Deployment", "name: billing").press("/", "LLM_API", "enter").sees("value: ••••••").lacks("demo-only").press("esc")
	term.press("d").sees("DESCRIBE", "the target of Service billing:8080", "PODS", "Running").press("esc")
	term.choose("scheduler").press("l").sees("CALENDAR_URL is not set").press("esc", "p").sees("PREVIOUS LOGS", "CALENDAR_URL is not set").press("esc")
	term.press("enter").sees("The served card cannot be fetched", "CrashLoopBackOff").press("esc")
	term.choose("ledger").press("u").sees("USED BY", "team2/refunds").press("esc")
	term.press("?").sees("THIS SCREEN", "quarantine: cut it off").press("G").sees(":quarantines")
}

func TestAConversation(t *testing.T) {
	t.Parallel()
	s := demo(t).own(sandbox.Workload{Name: "planner", Agent: peers.TripPlanner()})
	term := s.open(120, 36).row(`▌.*planner`).press("i").sees("A2A 0.3 JSON-RPC")
	term.press("up", "enter").sees("● input-required", "When would you like to leave?", "reply to task")
	term.press("esc").sees("AGENTS").press("i").sees("reply to task").press("Friday", "enter").sees("Porto, leaving Friday")
	term.press("tab", "g", "j", "j", "enter").sees("POST /", "Content-Type: application/json", `method: "message/stream"`)
	// In an empty composer, :q quits and is not a task.
	term.press("esc", "shift-tab", ":q", "enter").exits(0)
}

func TestAToolThatWritesAsksOnce(t *testing.T) {
	t.Parallel()
	term := demo(t).open(120, 30, "-n", "team2", "-c", "tools").choose("ledger").press("i").sees("WIRE", "close_account")
	term.press("enter", "7", "enter").sees("does not mark this tool read-only", `{"account":"7"}`)
	term.press("enter").sees("Cancelled").lacks("tools/call")
	term.press("enter", "tab", "enter").sees("× tool error", "account 7 still has open invoices")
	term.press("8", "enter").sees("account 78 still has open invoices")
	term.press("esc", "G", "enter", "tab", "1.5", "enter").sees("cents must be a whole number")
}

func TestRowsFollowTheCluster(t *testing.T) {
	t.Parallel()
	s := demo(t).own(agent("bravo"), agent("delta"))
	term := s.open(100, 24).row(`▌.*bravo`)
	// Until the user moves it, the cursor stays on the first row; then it follows its object.
	s.add(agent("alpha"))
	term.row(`▌.*alpha`).press("G").row(`▌.*delta`)
	s.add(fenced("zulu", ""), agent("echo"))
	term.row(`NAME.*\n.*zulu`).row(`▌.*delta.*\n.*echo`)
	s.patch(kube.Deployments, "delta", `{"spec":{"replicas":3}}`)
	term.row(`▌.*delta +3/3`)
	s.remove(kube.Deployments, "alpha")
	term.sees("AGENTS [4]").lacks("alpha").row(`▌.*delta`)

	term.resize(60, 14).row(`▌.*delta`).row(`─ \d/4 ─╯`).resize(30, 8).sees("too small").resize(200, 50).row(`delta.*Deployment`)
}

func TestALeakRisesAndIsRepaired(t *testing.T) {
	t.Parallel()
	s := demo(t).own(agent("alpha"), sandbox.Workload{Name: "zulu", Agent: peers.Weather(), Policy: true})
	s.run(0, "quarantine", "zulu", "--reason", "odd traffic", "--yes")
	term := s.open(120, 36).row(`▌.*alpha`).row(`zulu.*■ quarantined`)
	s.patch(kube.Deployments, "zulu", `{"spec":{"paused":false}}`)
	term.row(`▌.*zulu.*× leaking`).sees("its rollout was resumed")
	term.press(":quarantines", "enter").row(`▌.*zulu +× leaking +\? unproven +on-call +<1m +odd traffic`)
	term.press("x").sees("Would be ■ quarantined", "Record by on-call", "Now The quarantine leaks").press("resumed by mistake", "tab", "tab", "enter").sees("Now ■ quarantined")
	term.press("esc").row(`zulu +■ quarantined.*odd traffic`)
	s.remove(kube.Deployments, "zulu")
	term.row(`zulu \(gone\) +■ stopped`).press("ctrl-x").sees("Delete NetworkPolicy kelpie-zulu").press("tab", "tab", "enter").sees("✓ released")
	term.press("esc").sees("Nothing is quarantined")
}

func TestMarkedRowsShareOneConfirmation(t *testing.T) {
	t.Parallel()
	s := demo(t).own(agent("alpha"), agent("bravo"), agent("charlie"))
	term := s.open(120, 40).sees("AGENTS [3]", "● live").press("space", "G", "space").sees("2 marked")
	term.press("x").sees("QUARANTINE 2 workloads", "/alpha and "+s.namespace+"/charlie")
	term.press("tab", "tab", "enter").sees("A reason is needed")
	term.press("up", "space").sees("Would be ■ stopped", "--stop").press("up", "up", "space").sees("[x] save evidence first", "--evidence").press("space")
	term.press("down", "down", "down", "both", "tab", "tab", "enter").sees("Now ■ stopped")
	s.expect(s.json(0, "get", "agents"), "*.network", "[stopped open stopped]")
}

func TestNoHabitWrites(t *testing.T) {
	t.Parallel()
	var writes atomic.Int64
	s, _ := demo(t).own(agent("weather"), fenced("invoice-reader", ""), sandbox.Workload{Name: "forecast", Tool: peers.Forecast()}).
		behind(func(w http.ResponseWriter, r *http.Request, server http.Handler) {
			if changesCluster(r) {
				writes.Add(1)
			}
			server.ServeHTTP(w, r)
		})
	term := s.open(100, 30, "-c", "all").sees("ALL [3]", "● live")
	term.press("e").sees("kelpie does not edit objects. Use: kubectl --context other").press("ctrl-d").sees("does not delete").press("r").sees("RESTART").press("enter").sees("Cancelled")
	term.press("x").sees("Would be").press("a reason", "enter", "enter").sees("Cancelled: nothing was changed")
	term.press("ctrl-k").sees("does not delete")
	term.press("ctrl-c").exits(0)
	if writes.Load() != 0 {
		t.Errorf("the console made %d writes with no confirmation", writes.Load())
	}
}

func TestReadOnly(t *testing.T) {
	t.Parallel()
	s := demo(t).own(agent("weather"), sandbox.Workload{Name: "forecast", Tool: peers.Forecast()})
	term := s.open(100, 24, "--readonly").sees("read-only").row(`▌.*weather`).lacks("x quarantine")
	term.press("x").sees("changes nothing").press("i").sees("Its card suggests").press("hi", "enter").sees("sends no task")
	for _, args := range [][]string{
		{"send", "weather", "hi"}, {"mcp", "call", "forecast", "list_cities"}, {"quarantine", "weather", "--reason=x", "--yes"},
		{"release", "weather", "--yes"}, {"resync", "weather", "--yes"}, {"prove", "weather", "--yes"},
	} {
		s.run(2, append(args, "--readonly")...).says("read-only")
	}
	s.run(0, "quarantine", "weather", "--dry-run", "--readonly")
	if policies := s.names(kube.NetworkPolicies); policies != nil {
		t.Errorf("policies were made: %v", policies)
	}
}

func TestRemoteTextNeverReachesTheTerminal(t *testing.T) {
	t.Parallel()
	const hostile = "a\x1b]0;owned\a\x1b[8m\u009b31m\u202eb\rc"
	lamp := peers.Clerk(hostile, hostile, "lamps")
	lamp.Skills[0].Examples, lamp.Answer = []string{hostile}, func(r *peers.Reply) { r.Say(hostile) }
	s := demo(t).own(sandbox.Workload{Name: "lamp", Agent: lamp, Seal: sandbox.Unreported})
	s.run(0, "quarantine", "lamp", "--reason", hostile, "--yes")

	const shown = `a\x1b]0;owned\a\x1b[8m\u009b31m\u202eb`
	term := s.open(160, 40).sees(shown).press("enter").sees("PROBLEMS", "control or invisible characters", shown)
	term.press("4").sees(`\u001b]0;owned`).press("d").sees("EVENTS", shown).press("esc", "y").sees("owned").press("esc")
	term.press("i").sees("Its card suggests").press("hi", "enter").sees("✓ completed", shown).press("tab", "enter").sees("200 OK")
	outputs := []string{term.output()}
	for _, args := range [][]string{{"card", "lamp"}, {"send", "lamp", "hi"}, {"get", "quarantines"}, {"card", fixture.Path("cards/15-terminal-escapes.json")}} {
		for _, format := range [][]string{nil, {"-o", "json"}, {"-o", "yaml"}} {
			o := s.run(0, append(args, format...)...)
			if outputs = append(outputs, o.stdout+o.stderr); strings.ContainsAny(o.stdout, "\x1b\r") {
				t.Errorf("%v printed a control character: %q", o.args, o.stdout)
			}
		}
	}
	for _, output := range outputs {
		for _, unsafe := range []string{"\x1b]0;", "\x1b[8m", "\u009b", "\u202e"} {
			if strings.Contains(output, unsafe) {
				t.Errorf("%q reached the terminal", unsafe)
			}
		}
	}
}

func TestADefaultInstallIsSaidOnce(t *testing.T) {
	t.Parallel()
	s := upstream(t).own()
	s.apply(string(fixture.Read(t, "objects/kagenti/default-install.yaml")))
	s.add(sandbox.Workload{Name: "plain", Agent: peers.Weather(), Seal: sandbox.Unreported})
	term := s.open(100, 24).sees("The platform checks no signatures here").row(`plain +1/1 +\? not checked`)
	// Its stored copy is all that it takes to see that this one was edited.
	term.row(`▌.*tampered +1/1 +× failed`)
	if screen := term.screen(); strings.Count(screen, "checks no signatures") != 1 {
		t.Errorf("the banner is not there exactly once:\n%s", screen)
	}
	s.run(0, "get", "agents").says("The platform checks no signatures")
}

func TestAnEmptyNamespaceSaysWhereTheAgentsAre(t *testing.T) {
	t.Parallel()
	s := demo(t)
	s.run(0, "get", "agents", "-n", "default").says("no agents in namespace default", "team1 (9)")
	s.expect(s.json(0, "get", "tools", "-n", "default"), "", "[]")
	term := s.open(80, 24, "-n", "default").sees("There are no agents in namespace default. They are in", "team1 (9)")
	term.press("0").sees("› all namespaces", "team2", "AGENTS [", "● live").press(":ns leg", "tab", "enter").sees("› legacy", "AGENTS [1]")
	term.press(":bogus", "enter").sees(`There is no view named "bogus"`).press(":ns Bad_Name", "enter").sees("cannot be a namespace")
}

func TestTheConsoleOutlivesItsServer(t *testing.T) {
	t.Parallel()
	direct := demo(t).own(agent("alpha"), agent("bravo"))
	var down atomic.Bool
	s, proxy := direct.behind(func(w http.ResponseWriter, r *http.Request, server http.Handler) {
		if down.Load() {
			http.Error(w, "no upstream", http.StatusBadGateway)
		} else {
			server.ServeHTTP(w, r)
		}
	})
	direct.run(0, "quarantine", "alpha", "--reason", "x", "--yes")
	term := s.open(100, 24).sees("● live", "AGENTS [2]", "■ quarantined")
	down.Store(true)
	proxy.CloseClientConnections()
	term.sees("× stale for", "AGENTS [2]").row(`alpha.*\? unknown`)
	direct.remove(kube.Deployments, "bravo")
	direct.add(agent("charlie"))
	down.Store(false)
	term.sees("● live", "charlie", "■ quarantined").lacks("bravo")
}

func TestAFleetOfManyPages(t *testing.T) {
	t.Parallel()
	s := upstream(t).own()
	var manifests strings.Builder
	for i := range 130 {
		fmt.Fprintf(&manifests, `---
{apiVersion: apps/v1, kind: Deployment, metadata: {name: agent-%03d, labels: {rossoctl.io/type: agent}},
 spec: {selector: {matchLabels: {app: x%[1]d}}, template: {metadata: {labels: {app: x%[1]d}}, spec: {containers: [{name: a, image: a}]}}}}
`, i)
	}
	s.apply(manifests.String())
	s.open(80, 24).sees("AGENTS [130]").press("G").row(`▌.*agent-129 +0/1`).sees("130/130")
}
