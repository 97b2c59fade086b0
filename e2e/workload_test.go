package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kelpie-tui/kelpie/backend/kube"
	"github.com/kelpie-tui/kelpie/internal/fixture"
	"github.com/kelpie-tui/kelpie/sandbox"
	"github.com/kelpie-tui/kelpie/sandbox/peers"
)

func TestPodsEventsAndObjects(t *testing.T) {
	t.Parallel()
	term := demo(t).open(140, 30, "-n", "team1").choose("scheduler")
	term.press("ctrl-p").sees("agents › pods", "PODS team1/scheduler").row(`▌ scheduler-\S+ +agent .*CrashLoopBackOff`)
	term.press("s").sees("The container is not running").press("p").sees("PREVIOUS LOGS", "CALENDAR_URL is not set")
	term.press("esc", "y").sees("kind: Pod").press("esc", "esc", "ctrl-e").sees("EVENTS team1/scheduler", "BackOff")
	term.press("esc").choose("weather").press("Y").row(`Deployment +weather`).row(`Service +weather`).row(`AgentCard +weather`).row(`Pod +weather-`)
	term.press("/", "AgentCard", "enter", "enter").sees("kind: AgentCard")
}

func TestLogsFollowAcrossPodsAndContainers(t *testing.T) {
	t.Parallel()
	w := guardedAgent("payments", peers.InPlace)
	w.Journal = new(peers.Journal)
	s := demo(t).own(w).alone()
	term := s.open(80, 24).choose("payments").press("l").sees("LOGS", "starting payments")
	w.Journal.Add("ERROR upstream said: Authorization: Bearer abcdefghijklmnopqrstuvwx", strings.Repeat("wide ", 20)+"edge", "\x1b[32ma\x1b[0m\x1b[2Jb")
	term.sees("upstream said", "edge", `a\x1b[2Jb`).lacks("abcdefghijklmnopqrstuvwx")
	term.press("j", "w").lacks("edge").lacks("paused").press("right", "right").sees("edge").lacks("starting").press("w", "t").row(`\d\d:\d\d:\d\d.* INFO  starting`)
	term.press("ctrl-s").sees("Saved")
	if saved := s.read("*payments-logs.txt"); !strings.Contains(saved, "wide edge") || strings.Contains(saved, "abcdefghijklmnopqrstuvwx") {
		t.Errorf("it saved:\n%s", saved)
	}

	// What is being read stays while more comes.
	term.press("s").sees("paused")
	for i := range 100 {
		w.Journal.Add(fmt.Sprintf("INFO  step %d of many", i))
	}
	term.sees("more ↓").lacks("step 99").press("G").sees("step 99").press("/", "step 50 ", "enter").sees("step 50 of").lacks("step 99")

	w.Sidecar.Log.Add("INFO  the sidecar speaks")
	term.press("tab").sees("the sidecar speaks").lacks("step 99").press("tab").sees("all containers", "the sidecar speaks", "step 99")
	term.press("p").sees("No container has restarted")

	following := s.open(100, 200, "logs", "payments", "-f", "--tail", "1").sees("step 99").lacks("step 98")
	s.run(0, "restart", "payments", "--yes")
	following.sees("A new pod has started")
	s.expect(s.json(0, "logs", "payments", "--tail", "2"), "*.text", "[INFO  step 98 of many INFO  step 99 of many]")
	s.expect(s.json(0, "logs", "payments", "--tail", "0"), "", "[]")
	s.run(0, "logs", "payments", "--tail", "-1").says("starting payments")
	s.run(2, "logs", "payments", "-f", "-p").says("no container has restarted")
	s.run(2, "logs", "payments", "-f", "-c", "nobody").says("no container nobody; they have agent")
}

func TestALogThatIsCutLosesAndRepeatsNothing(t *testing.T) {
	t.Parallel()
	w := agent("chatty")
	w.Journal = new(peers.Journal)
	written := make(chan struct{})
	var streams atomic.Int64
	s, proxy := demo(t).own(w).behind(func(w http.ResponseWriter, r *http.Request, server http.Handler) {
		if r.URL.Query().Get("follow") == "true" && streams.Add(1) > 1 {
			<-written
		}
		server.ServeHTTP(w, r)
	})
	term := s.open(100, 24, "logs", "chatty", "-f", "--tail", "1").sees("listening on")
	proxy.CloseClientConnections()
	for i := range 700 {
		w.Journal.Add(fmt.Sprintf("step %d.", i))
	}
	close(written)
	if output := term.sees("step 699.").output(); strings.Count(output, "step ") != 700 || strings.Count(output, "listening on") != 1 {
		t.Errorf("it printed %d of 700 lines, and the one before %d times", strings.Count(output, "step "), strings.Count(output, "listening on"))
	}
}

// A kubelet serves the new run before the pod's status tells of it.
func TestARestartThatIsToldLateDoublesNoLine(t *testing.T) {
	t.Parallel()
	w := agent("chatty")
	w.Journal = new(peers.Journal)
	s := demo(t).own(w)
	term := s.open(100, 24, "logs", "chatty", "-f").sees("listening on")
	restarted := `[{"op": "replace", "path": "/status/containerStatuses/0/restartCount", "value": 1}]`
	s.must(s.Status().Patch(t.Context(), s.ref(kube.Pods, s.names(kube.Pods)[0]), client.RawPatch(types.JSONPatchType, []byte(restarted))))
	term.sees("after 1 restart")
	for i := range 20 {
		w.Journal.Add(fmt.Sprintf("step %d.", i))
		term.sees(fmt.Sprintf("step %d.", i))
	}
	if output := term.output(); strings.Count(output, "step ") != 20 || strings.Count(output, "listening on") != 1 {
		t.Errorf("it printed:\n%s", output)
	}
}

func TestRestartAndScaleRespectAQuarantine(t *testing.T) {
	t.Parallel()
	s := demo(t).own(agent("alpha"), sandbox.Workload{Name: "batch", Kind: "Job", Agent: peers.Weather()})
	term := s.open(100, 24).choose("alpha")
	term.press("s", "two", "enter").sees(`"two" is not a number of pods`)
	term.press("s", "3", "enter").sees("SCALE "+s.namespace+"/alpha", "sandbox", "from 1 to 3").press("enter").sees("Cancelled")
	s.expect(s.object(kube.Deployments, "alpha"), "spec.replicas", "1")
	term.press("s", "3", "enter").sees("from 1 to 3").press("tab", "enter").row(`▌.*alpha +3/3`)
	term.press("r").sees("Replace the 3 pods").press("tab", "enter").sees("Done")
	stamp := s.object(kube.Deployments, "alpha").at("spec.template.metadata.annotations[kubectl.kubernetes.io/restartedAt]").String()
	if stamp == "-" {
		t.Error("the template has no stamp")
	}

	// A quarantine that comes while the dialog is open counts too.
	term.press("s", "5", "enter").sees("from 3 to 5")
	s.quarantine(0, "alpha")
	term.press("tab", "enter").sees("is under quarantine").press("r").sees("RESTART", "is under quarantine")
	s.run(2, "scale", "alpha", "0", "--yes").says("under quarantine")
	s.run(2, "restart", "alpha", "--yes").says("under quarantine")
	s.expect(s.object(kube.Deployments, "alpha"), "spec.replicas", "3")

	s.run(2, "restart", "batch", "--yes").says("a Job has no rollout")
	s.run(2, "scale", "batch", "0").says("--yes")
	s.run(2, "scale", "batch", "0", "--yes", "--readonly").says("read-only")
	s.as(readWorkloads).run(2, "scale", "batch", "0", "--yes").says("cannot tell whether")
	s.run(0, "scale", "batch", "0", "--yes")
	s.expect(s.object(kube.Jobs, "batch"), "spec.suspend", "true")
}

func TestTheTimelineShowsTheCauseOnItsFirstScreen(t *testing.T) {
	t.Parallel()
	s := demo(t).alone()
	s.run(2, "why", "team1/news", "123").says("no such call")
	s.run(0, "why", "team1/scheduler").says("The last hour", "0 of 1 pods are ready", "CALENDAR_URL is not set", "BackOff")
	term := s.open(80, 24, "inspect", "team1/news").sees("Its card suggests").press("ctrl-z").sees("WHY team1/news", "The last hour")
	term.press("esc", "hi", "enter").sees("× failed", "ctrl-z why").press("ctrl-z")
	term.sees("WHY team1/news", "LIKELY CAUSE", "APIConnectionError", "the Service team1/ollama selects no pod", "sent hi")
	term.press("ctrl-z").sees("faults only", "retrying POST").lacks("INFO  POST /")

	term = s.open(80, 24, "inspect", "team2/orders").sees("Its card suggests").press("hi", "enter").sees("× failed").press("ctrl-z")
	term.row(`LIKELY CAUSE.*\n.*× +\+\d+ms stock tool +ERROR query failed`)
	s.eventually([]string{"why", "team2/orders"}, "failed", "true", "leads.0.source", "team2/stock", "leads.0.text", "~stock_levels", "missing", "[]")
}

func TestTheTimelineHasTheSidecarAndSaysWhatItLacks(t *testing.T) {
	t.Parallel()
	admin := demo(t).own(guardedAgent("payments", peers.InPlace)).alone()
	admin.run(2, "send", "payments", "hi").says("401")
	admin.expect(admin.json(0, "why", "payments"), "leads.*.kind", "[call]", "leads.*.text", "~no_header")
	admin.expect(admin.as(readWorkloads+`, {apiGroups: [""], resources: [pods], verbs: [list]}`).json(0, "why", "payments"), "missing", "~forbidden")
}

// recorded serves what a real sidecar answered, and then streams a file of its events once that is asked for.
func recorded(t *testing.T, folder, events string, later <-chan struct{}) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		name := strings.NewReplacer("/v1/sessions/", "session-", "/v1/", "", "/", "").Replace(r.URL.Path)
		if name != "events" {
			http.ServeFile(w, r, fixture.Path("traffic/"+folder+"/"+name+".json"))
			return
		}
		_ = http.NewResponseController(w).Flush()
		select {
		case <-later:
			_, _ = w.Write(fixture.Read(t, "traffic/"+folder+"/"+events))
			_ = http.NewResponseController(w).Flush()
		case <-r.Context().Done():
		}
		<-r.Context().Done()
	})
}

func TestTrafficAsTheRealSidecarReportsIt(t *testing.T) {
	t.Parallel()
	later := make(chan struct{})
	plain, parsed, broken := guardedAgent("plain", peers.InPlace), guardedAgent("parsed", peers.InPlace), guardedAgent("broken", peers.InPlace)
	plain.Sessions, parsed.Sessions, broken.Sessions = recorded(t, "default", "events.sse", later), recorded(t, "parsers", "events-a2a-1.0.sse", later), http.NotFoundHandler()
	s := demo(t).own(plain, parsed, broken, agent("bare"))

	s.expect(s.json(0, "traffic", "plain"), "calls.*.direction", "[inbound outbound inbound]", "calls.*.user", "[alice  ]", "calls.*.status", "[200 0 401]",
		"calls.0.tookMs", "8", "denials", "[map[count:1 direction:inbound reason:jwt_failed]]")
	s.expect(s.json(0, "traffic", "parsed"), "calls.*.method", "[message/send tools/call get_time ]", "calls.*.status", "[200 200 401]", "calls.0.content", "-")
	s.expect(s.json(0, "traffic", "parsed", "--content"), "calls.0.content.0.parts.0.content", "what time is it?")
	s.run(2, "traffic", "bare").says("no running pod with the AuthBridge sidecar")
	s.run(2, "traffic", "broken").says("404")

	term := s.open(120, 24).choose("parsed").press("ctrl-t").sees("TRAFFIC", "[3]", "× 1 jwt_failed inbound").row(`← in +alice +echo.team1.svc:8080/ +message/send +✓ 200 +4`)
	close(later)
	term.sees("[5]", "SendMessage")
	if strings.Contains(term.output(), "what time") {
		t.Error("a user's words were shown unasked")
	}
	term.press("g", "enter").sees("what time is it?").press("esc", "esc").choose("bare").press("ctrl-t").sees("no sidecar", "nothing records its traffic")
	// The stream repeats what the sessions hold.
	term.press("esc").choose("plain").press("ctrl-t").sees("[3]", "not recorded").press("esc").choose("broken").press("ctrl-t").sees("! incomplete", "404").lacks("was denied")
}
