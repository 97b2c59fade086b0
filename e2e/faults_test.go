package e2e

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/kelpie-tui/kelpie/backend/kube"
	"github.com/kelpie-tui/kelpie/sandbox"
	"github.com/kelpie-tui/kelpie/sandbox/peers"
)

func TestWithNoClusterEachFaultSaysWhatToDo(t *testing.T) {
	t.Parallel()
	s := offline(t)
	s.run(2, "get", "all").says("no kubeconfig", "--kubeconfig")
	s.open(100, 24).exits(2).sees("no kubeconfig")
	s.with(writeFile(t, "broken", []byte("{{"))).run(2, "get", "all").says("cannot read the kubeconfig")
	s.expect(s.json(2, "get", "all"), "error", "~no kubeconfig")
	s.expect(s.json(2, "--bogus"), "error", "~unknown flag")
	s.run(2, "quarantin").says("did you mean quarantine?")
	s.run(2, "send").says("usage: kelpie send TARGET")
	s.run(2, "mcp", "cal", "x").says("tools or call")
	s.expect(s.json(0, "version"), "version", "~")

	closed := httptest.NewServer(nil)
	closed.Close()
	refused := s.at(closed.URL)
	refused.run(2, "get", "all").says("cannot reach the API server at "+closed.URL, "connection refused", "--context")
	refused.run(2, "get", "all", "--context", "prod").says(`no context "prod"`, "other")
	refused.run(2, "doctor").says("cannot reach")
	refused.run(2).says("needs a terminal", "kelpie get")
	refused.open(80, 24, "-c", "pods").exits(2).sees(`no view named "pods"`)
	refused.open(80, 24).sees("Cannot reach the API server", "keeps trying", "× no data").lacks("[0]")

	silent := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }))
	t.Cleanup(func() { _ = silent.Config.Close() })
	s.at(silent.URL).run(2, "get", "all", "--timeout", "200ms").says("did not answer in time")
	s.at(silent.URL).open(80, 24).sees("waiting for "+silent.URL).press(":q", "enter").exits(0)

	expired := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusUnauthorized) }))
	t.Cleanup(expired.Close)
	s.at(expired.URL).run(2, "get", "all").says("refused the credentials", "log in")
}

const readWorkloads = `{apiGroups: [apps, batch, agents.x-k8s.io], resources: [deployments, statefulsets, jobs, sandboxes], verbs: [get, list, watch]}`

func TestAForbiddenKindIsNeverAnEmptyOrAFineOne(t *testing.T) {
	t.Parallel()
	s := demo(t).own(fenced("invoice-reader", "")).as(readWorkloads)
	s.run(0, "get", "agents").says("you may not list networkpolicies, agentcards and agentruntimes in namespace "+s.namespace, "forbidden   ", "unknown")
	s.open(120, 24).sees("Forbidden: you may not list", "! incomplete").row(`invoice-reader +1/1 +\? forbidden.*\? unknown`).lacks("checks no signatures")
	s.run(2, "send", "invoice-reader", "hi").says("forbidden: you may not")
	s.run(2, "get", "quarantines").says("cannot tell what is quarantined")
	s.run(2, "quarantine", "--failed", "--reason", "x", "--yes").says("cannot tell which cards fail")
	s.run(2, "quarantine", "invoice-reader", "--reason", "x", "--yes").says("you may not create networkpolicies")

	// One forbidden namespace does not blank the other, and with none named the user is told to name one.
	s.run(0, "get", "agents", "-n", "team1,"+s.namespace).says("invoice-reader", "in namespace team1")
	s.run(2, "verify", "-n", "team1,"+s.namespace).says("not every agent can be listed")
	s.run(2, "get", "agents", "-A").says("across the cluster")
	s.open(100, 24, "-A").sees("across the cluster", ":ns NAME").press(":ns "+s.namespace, "enter").row(`▌.*invoice-reader`)
}

func TestWithNoNamespaceAllThatCanBeReadIsShown(t *testing.T) {
	t.Parallel()
	admin := demo(t).own(agent("mine"))
	s := admin.as(readWorkloads)
	user := strings.TrimSuffix(s.kubeconfig[strings.LastIndex(s.kubeconfig, "/")+1:], ".kubeconfig")
	admin.must(sandbox.Apply(t.Context(), admin, "", strings.ReplaceAll(`
{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: USER}, rules: [{apiGroups: [""], resources: [namespaces], verbs: [list]}]}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRoleBinding, metadata: {name: USER}, subjects: [{kind: User, name: USER}],
 roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: USER}}`, "USER", user)))
	s.eventually([]string{"get", "all", "-A"}, "*.name", "[mine]")
}

func TestTargetsThatCannotBeReached(t *testing.T) {
	t.Parallel()
	s := demo(t)
	s.run(2, "send", "team1/nobody", "hi").says("no agent or tool named nobody in namespace team1")
	s.run(2, "send", "team1/forecast", "hi").says("is a tool, not an agent")
	s.run(2, "mcp", "tools", "team1/weather").says("is an agent, not a tool")
	s.run(2, "send", "team1/scheduler", "hi").says("CrashLoopBackOff")
	s.run(2, "send", "team1/nightly-report", "hi").says("no Service selects")
	s.run(2, "card", "team1/scheduler").says("no running pod")

	own := s.own(agent("twin"), sandbox.Workload{Name: "twin", Kind: "Job", Agent: peers.Weather()}, agent("moved"))
	own.run(2, "card", "twin").says("/deployment/twin", "/job/twin")
	own.patch(kube.Services, "moved", `{"spec":{"ports":[{"name":"metrics","port":9090,"targetPort":8000},{"name":"a2a","port":8080,"targetPort":8001}]}}`)
	own.run(2, "send", "moved", "hi").says(":8001", "connection refused")
	own.patch(kube.Services, "moved", `{"spec":{"ports":[{"name":"agent-tls","port":8443},{"name":"web","port":80,"targetPort":"http"}]}}`)
	own.run(0, "card", "moved").says(":8000, the target of Service moved:80.")
}
