package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kelpie-tui/kelpie/backend/fleet"
	"github.com/kelpie-tui/kelpie/backend/kube"
	"github.com/kelpie-tui/kelpie/sandbox"
	"github.com/kelpie-tui/kelpie/sandbox/peers"
)

var (
	alphaSandboxes = kube.Resource{Group: "agents.x-k8s.io", Version: "v1alpha1", Kind: "Sandbox"}
	registrations  = kube.Resource{Group: "mcp.kuadrant.io", Version: "v1alpha1", Kind: "MCPServerRegistration"}
)

const allowAll = "{apiVersion: networking.k8s.io/v1, kind: NetworkPolicy, metadata: {name: allow-all}, spec: {podSelector: {}, ingress: [{from: [{podSelector: {}}]}], egress: [{}]}}"

func (s *site) quarantine(code int, name string, more ...string) document {
	s.t.Helper()
	return s.json(code, append([]string{"quarantine", name, "--reason", "a test", "--yes"}, more...)...).at("0")
}

func (s *site) release(code int, name string, more ...string) document {
	s.t.Helper()
	return s.json(code, append([]string{"release", name, "--yes"}, more...)...).at("0")
}

// asItWas returns a check that an object's spec and annotations are back to what they are now, and that no record is left.
func (s *site) asItWas(r kube.Resource, name string) func() {
	s.t.Helper()
	before := s.object(r, name)
	return func() {
		s.t.Helper()
		s.expect(s.object(r, name), "spec", before.at("spec").String(), "metadata.annotations", before.at("metadata.annotations").String())
		if policies := s.names(kube.NetworkPolicies); slices.ContainsFunc(policies, func(name string) bool { return strings.HasPrefix(name, "kelpie-") }) {
			s.t.Errorf("policies are left: %v", policies)
		}
	}
}

func TestEveryKindIsCutOffAndPutBack(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		workload sandbox.Workload
		resource kube.Resource
		steps    string
	}{
		"Deployment":          {agent("w"), kube.Deployments, "[deny-all event]"},
		"fenced Deployment":   {fenced("w", ""), kube.Deployments, "[deny-all fence event]"},
		"paused Deployment":   {sandbox.Workload{Name: "w", Agent: peers.Weather(), Policy: true, Spec: "paused: true"}, kube.Deployments, "[deny-all fence event]"},
		"fenced StatefulSet":  {sandbox.Workload{Name: "w", Kind: "StatefulSet", Replicas: 3, Agent: peers.Weather(), Policy: true, Spec: "updateStrategy: {rollingUpdate: {partition: 1}}"}, kube.StatefulSets, "[deny-all fence event]"},
		"Sandbox":             {sandbox.Workload{Name: "w", Kind: "Sandbox", Agent: peers.Weather()}, alphaSandboxes, "[deny-all event]"},
		"Job":                 {sandbox.Workload{Name: "w", Kind: "Job", Agent: peers.Weather()}, kube.Jobs, "[deny-all event]"},
		"tool":                {sandbox.Workload{Name: "w", Kind: "StatefulSet", Tool: peers.Maps(), Registered: true}, kube.StatefulSets, "[deny-all registration event]"},
		"name of 63 letters":  {fenced(strings.Repeat("n", 63), ""), kube.Deployments, "[deny-all fence event]"},
		"name of 253 letters": {sandbox.Workload{Name: strings.Repeat("n", 253), Agent: peers.Weather(), Seal: sandbox.Unreported}, kube.Deployments, "[deny-all event]"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s, name := demo(t).own(c.workload), c.workload.Name
			restored, pods := s.asItWas(c.resource, name), fmt.Sprint(s.names(kube.Pods))
			s.expect(s.json(0, "quarantine", name, "--dry-run").at("0"), "network", "quarantined", "dryRun", "true", "command", "~kelpie quarantine "+s.namespace)
			restored()

			s.expect(s.quarantine(0, name), "network", "quarantined", "steps.*.action", c.steps, "stillAllowed", "[]", "enforcement", "unproven", "caveats", "~Only new connections")
			if again := s.quarantine(0, name).at("steps.*.result").String(); strings.Contains(again, "done") {
				t.Errorf("a second run changed something: %s", again)
			}
			s.expect(s.json(0, "get", "quarantines"), "0.network", "quarantined", "0.by", "on-call", "0.reason", "a test")
			s.release(0, name, "--reason", "cleared")
			restored()
			if now := fmt.Sprint(s.names(kube.Pods)); now != pods {
				t.Errorf("the pods were %s, and are now %s", pods, now)
			}
			s.expect(s.release(0, name), "steps", "[]")
			var messages []string
			for _, event := range s.names(kube.Events) {
				if strings.HasPrefix(event, "kelpie-") { // a busy API server writes some of its own
					messages = append(messages, s.object(kube.Events, event).at("message").String())
				}
			}
			slices.Sort(messages)
			if want := []string{"Quarantined by on-call: a test (network: quarantined)", "Released by on-call: cleared (quarantined by on-call: a test)"}; !slices.Equal(messages, want) {
				t.Errorf("the events say %q", messages)
			}

			s.expect(s.quarantine(0, name, "--stop"), "network", "stopped")
			s.release(0, name)
			restored()
		})
	}
}

func TestALeakIsNeverCalledQuarantined(t *testing.T) {
	t.Parallel()
	s := demo(t).own(fenced("w", ""), sandbox.Workload{Name: "host", Agent: peers.Weather(), PodSpec: "hostNetwork: true"})
	s.expect(s.quarantine(1, "host"), "network", "leaking", "stillAllowed.0", "~host's network")

	s.quarantine(0, "w")
	s.apply(allowAll)
	s.expect(s.json(0, "get", "agents"), "[name=w].network", "leaking")
	s.expect(s.json(1, "network", "w"), "allowed.*.policy", "~/allow-all")
	s.expect(s.quarantine(1, "w"), "network", "leaking", "stillAllowed", "~egress to anywhere, allowed by NetworkPolicy "+s.namespace+"/allow-all")
	s.run(1, "quarantine", "w", "--dry-run").says("--stop")
	s.expect(s.quarantine(0, "w", "--stop"), "network", "stopped")
}

func TestATerminatingPodIsNotStopped(t *testing.T) {
	t.Parallel()
	s := demo(t).own(agent("w"))
	s.apply(allowAll)
	pod := s.names(kube.Pods)[0]
	s.patch(kube.Pods, pod, `{"metadata":{"finalizers":["example.com/slow"]}}`)
	s.expect(s.quarantine(1, "w", "--stop", "--timeout", "6s"), "network", "leaking", "steps.1.detail", "~Terminating")
	s.patch(kube.Pods, pod, `{"metadata":{"finalizers":null}}`)
	s.becomes("w", "network", "stopped")
}

func TestRepairs(t *testing.T) {
	t.Parallel()
	for name, damage := range map[string]func(*site){
		"resumed":          func(s *site) { s.patch(kube.Deployments, "w", `{"spec":{"paused":false}}`) },
		"deny-all deleted": func(s *site) { s.remove(kube.NetworkPolicies, "kelpie-w") },
		"deny-all edited":  func(s *site) { s.patch(kube.NetworkPolicies, "kelpie-w", `{"spec":{"egress":[{}]}}`) },
		"selector edited": func(s *site) {
			s.patch(kube.NetworkPolicies, "kelpie-w", `{"spec":{"podSelector":{"matchLabels":{"a":"b"}}}}`)
		},
	} {
		for _, then := range []string{"quarantine", "release"} {
			t.Run(name+" then "+then, func(t *testing.T) {
				t.Parallel()
				s := demo(t).own(fenced("w", ""))
				restored := s.asItWas(kube.Deployments, "w")
				s.quarantine(0, "w")
				damage(s)
				s.becomes("w", "network", "leaking")
				if then == "quarantine" {
					s.eventually([]string{"quarantine", "w", "--reason", "repair", "--yes"}, "0.network", "quarantined")
					s.expect(s.json(0, "get", "quarantines"), "0.reason", "a test")
				}
				s.expect(s.release(0, "w"), "network", "restricted")
				restored()
			})
		}
	}
}

func TestWithTheOperatorDownTheDenyAllStays(t *testing.T) {
	t.Parallel()
	s := demo(t).own(fenced("w", ""))
	s.quarantine(0, "w")
	s.SetOperatorDown(s.namespace, true)
	s.expect(s.release(1, "w"), "network", "quarantined", "error", "~is it running?", "steps.*.result", "[failed skipped]")
	s.SetOperatorDown(s.namespace, false)
	s.expect(s.release(0, "w"), "network", "restricted")

	s.SetOperatorDown(s.namespace, true)
	s.expect(s.quarantine(1, "w"), "network", "leaking", "steps.1.detail", "~is it running?")
	s.SetOperatorDown(s.namespace, false)
	s.becomes("w", "network", "quarantined")
	s.SetOperatorDown(s.namespace, true)
	s.expect(s.release(0, "w", "--force"), "network", "open")
}

func TestAWorkloadMadeAnew(t *testing.T) {
	t.Parallel()
	remake := func(s *site, r kube.Resource, w sandbox.Workload) {
		s.must(s.Delete(t.Context(), s.ref(r, w.Name), client.PropagationPolicy("Background")))
		s.expect(s.json(0, "get", "quarantines"), "0.workloadGone", "true")
		s.add(w)
	}
	s, w := demo(t).own(fenced("w", "")), fenced("w", "")
	s.quarantine(0, "w", "--stop")
	w.Replicas, w.Spec = 2, "paused: true"
	remake(s, kube.Deployments, w)
	s.becomes("w", "network", "leaking")
	untouched := s.asItWas(kube.Deployments, "w")
	s.expect(s.release(0, "w"), "steps.*.action", "[deny-all event]", "caveats", "~made anew")
	untouched()

	job := sandbox.Workload{Name: "job", Kind: "Job", Agent: peers.Weather()}
	s.add(job).quarantine(0, "job")
	remake(s, kube.Jobs, job)
	s.becomes("job", "network", "quarantined")
}

func TestAWorkloadReplacedBeforeTheConfirmationIsLeftAlone(t *testing.T) {
	t.Parallel()
	s := demo(t).own(agent("w"))
	prompt := s.open(120, 30, "quarantine", "w", "--reason", "x").sees("Quarantine " + s.namespace + "/w in context sandbox? [y/N]")
	console := s.open(120, 30).row(`▌.* w `).press("x").sees("Would be")
	s.remove(kube.Deployments, "w")
	s.add(agent("w"))
	prompt.press("y", "enter").exits(2).sees("was replaced after the plan was made")
	console.press("x", "tab", "tab", "enter").sees("was replaced after the plan was made")
	s.open(120, 30, "quarantine", "w", "--reason", "x").sees("[y/N]").press("enter").exits(2)
	if policies := s.names(kube.NetworkPolicies); policies != nil {
		t.Errorf("policies were made: %v", policies)
	}
}

func TestReleaseLeavesOthersChangesAlone(t *testing.T) {
	t.Parallel()
	s := demo(t).own(fenced("w", ""), sandbox.Workload{Name: "tool", Tool: peers.Maps(), Registered: true})
	s.quarantine(0, "w", "--stop")
	s.patch(kube.Deployments, "w", `{"metadata":{"labels":{"rossoctl.io/type":null}},"spec":{"replicas":4}}`)
	s.release(0, "w")
	s.expect(s.object(kube.Deployments, "w"), "spec.replicas", "4", "spec.paused", "-", "spec.template.metadata.labels[kelpie/fence]", "-")

	s.patch(registrations, "tool", `{"spec":{"state":"Disabled"}}`)
	s.quarantine(0, "tool")
	s.release(0, "tool")
	s.expect(s.object(registrations, "tool"), "spec.state", "Disabled")
}

func TestReplaceEndsTheSuspectPodsFirst(t *testing.T) {
	t.Parallel()
	s := demo(t).own(fenced("w", ""))
	suspect := s.names(kube.Pods)[0]
	s.quarantine(0, "w")
	s.patch(kube.Deployments, "w", `{"spec":{"template":{"spec":{"containers":[{"name":"agent","image":"fixed:2"}]}}}}`)
	s.patch(kube.Pods, suspect, `{"metadata":{"finalizers":["example.com/slow"]}}`)
	s.expect(s.release(1, "w", "--replace", "--timeout", "6s"), "network", "quarantined", "caveats", "~Its card still fails")
	s.patch(kube.Pods, suspect, `{"metadata":{"finalizers":null}}`)
	s.release(0, "w", "--replace")
	s.becomes("w", "ready", "1", "network", "restricted")
	s.expect(s.object(kube.Pods, s.names(kube.Pods)[0]), "spec.containers.0.image", "fixed:2")
}

func TestAStatefulSetThatCannotBeHeld(t *testing.T) {
	t.Parallel()
	w := fenced("w", "StatefulSet")
	w.Spec = "updateStrategy: {type: OnDelete}"
	s := demo(t).own(w, fenced("zero", "StatefulSet"))
	s.expect(s.quarantine(0, "w"), "network", "quarantined", "caveats", "~any new pod falls under the operator's policy")
	s.expect(s.object(kube.StatefulSets, "w"), "spec.updateStrategy", "map[type:OnDelete]")
	s.expect(s.quarantine(0, "w"), "steps.*.result", "[in-place in-place]")

	s.patch(kube.StatefulSets, "zero", `{"spec":{"replicas":0}}`)
	s.becomes("zero", "ready", "0")
	s.expect(s.quarantine(0, "zero"), "network", "stopped", "caveats", "~any new pod falls under")
	s.expect(s.object(kube.StatefulSets, "zero"), "spec.updateStrategy.rollingUpdate.partition", "0")
	s.patch(kube.StatefulSets, "zero", `{"spec":{"replicas":1}}`)
	s.becomes("zero", "network", "leaking")
}

func TestThePlanNamesWhatMayGoWrong(t *testing.T) {
	t.Parallel()
	user := agent("user")
	user.Uses = []string{"tool"}
	s := demo(t).own(fenced("w", ""), user, sandbox.Workload{Name: "job", Kind: "Job", Agent: peers.Weather()},
		sandbox.Workload{Name: "box", Kind: "Sandbox", Agent: peers.Weather()}, sandbox.Workload{Name: "tool", Tool: peers.Maps()})
	s.patch(kube.Deployments, "w", `{"metadata":{"annotations":{"argocd.argoproj.io/tracking-id":"x"}},"spec":{"template":{
		"metadata":{"annotations":{"ambient.istio.io/redirection":"enabled"}},
		"spec":{"containers":[{"name":"agent","image":"next","livenessProbe":{"tcpSocket":{"port":8000}}}]}}}}`)
	s.apply(`{apiVersion: autoscaling/v2, kind: HorizontalPodAutoscaler, metadata: {name: scaler}, spec: {maxReplicas: 3, scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: w}}}`)
	s.run(1, "verify", "w", "--wait")
	s.run(0, "quarantine", "w", "--dry-run").says("kubectl rollout resume", "Argo CD", "liveness probe", "ambient mesh", "own node is never filtered")
	s.run(0, "quarantine", "w", "--dry-run", "--stop").says("autoscaler " + s.namespace + "/scaler")
	s.run(0, "quarantine", "job", "--dry-run").says("may fail for good", "batch.kubernetes.io/job-name=job")
	s.run(0, "quarantine", "box", "--dry-run", "--stop").says("starts a stopped Sandbox again")
	s.expect(s.json(0, "quarantine", "tool", "--dry-run"), "0.dependents", "["+s.namespace+"/user]")

	// No controller sees this one, so its rollout never ends.
	s.apply(`{apiVersion: apps/v1, kind: Deployment, metadata: {name: rolling, labels: {rossoctl.io/type: agent, kustomize.toolkit.fluxcd.io/name: apps}},
  spec: {selector: {matchLabels: {a: b}}, template: {metadata: {labels: {a: b}}, spec: {containers: [{name: a, image: a}]}}}}`)
	s.run(0, "quarantine", "rolling", "--dry-run", "--stop").says("only the newest revision comes back", "Flux manages")

	// A missing right shows in the plan, and the forecast does not count on that step.
	limited := s.as(readWorkloads + `, {apiGroups: ["", networking.k8s.io], resources: [pods, networkpolicies], verbs: [get, list, watch, create]}`)
	limited.expect(limited.json(1, "quarantine", "w", "--dry-run"), "0.network", "leaking", "0.steps.1.detail", "~you may not patch deployments")
}

func TestASelectorThatHitsAnotherWorkload(t *testing.T) {
	t.Parallel()
	s := demo(t).own(agent("w"))
	s.apply(`
apiVersion: v1
kind: Pod
metadata: {name: db-0, labels: {app.kubernetes.io/name: w}, ownerReferences: [{apiVersion: apps/v1, kind: StatefulSet, name: db, uid: "1", controller: true}]}
spec: {containers: [{name: a, image: a}]}
---
{apiVersion: agents.x-k8s.io/v1alpha1, kind: Sandbox, metadata: {name: bare, labels: {rossoctl.io/type: agent}}, spec: {podTemplate: {spec: {containers: [{name: a, image: a}]}}}}`)
	s.run(2, "quarantine", "w", "--reason", "x", "--yes").says("also picks db-0 of StatefulSet db", "--force")
	s.run(2, "quarantine", "bare", "--reason", "x", "--yes", "--force").says("whole namespace")
	s.open(120, 30).choose("w").press("x").sees("Refused", "[ ] force")
	s.expect(s.quarantine(0, "w", "--force"), "pods", "~db-0")
}

func TestAllFailedAtOnce(t *testing.T) {
	t.Parallel()
	borrowed := agent("borrowed")
	borrowed.Seal = sandbox.Borrowed
	s := demo(t).own(fenced("tampered", ""), borrowed, agent("fine"))
	s.open(120, 50, "quarantine", "--failed", "--reason", "x").sees("/borrowed and "+s.namespace+"/tampered", "Quarantine 2 workloads in context sandbox?").press("y", "enter").exits(0)
	s.expect(s.json(0, "get", "agents"), "*.network", "[quarantined quarantined open]")
	s.expect(s.json(0, "release", "borrowed", "tampered", "borrowed", "--yes"), "*.network", "[open restricted]")
	s.run(2, "quarantine", "fine", "--yes").says("a reason is needed")
}

func TestFailedMeansWhatTheAgentServes(t *testing.T) {
	t.Parallel()
	swapped := agent("swapped")
	swapped.Seal = sandbox.Swapped
	s := demo(t).own(swapped, agent("fine"))
	s.expect(s.json(0, "quarantine", "--failed", "--dry-run"), "*.name", "[swapped]")
}

func TestARecordThatKelpieCannotRead(t *testing.T) {
	t.Parallel()
	s := demo(t).own(agent("w"), agent("taken"))
	s.quarantine(0, "w")
	s.patch(kube.NetworkPolicies, "kelpie-w", `{"metadata":{"annotations":{"kelpie/format":"2"}}}`)
	s.becomes("w", "network", "quarantined")
	s.run(2, "release", "w", "--yes").says("upgrade kelpie", "--force")
	s.release(0, "w", "--force")

	s.apply("{apiVersion: networking.k8s.io/v1, kind: NetworkPolicy, metadata: {name: kelpie-taken}, spec: {podSelector: {matchLabels: {a: b}}}}")
	s.run(2, "quarantine", "taken", "--reason", "x", "--yes").says("is not kelpie's record")
}

func TestAClusterWidePolicyOverrulesTheRest(t *testing.T) {
	t.Parallel()
	for kind, cluster := range map[string]func(testing.TB) *site{"ClusterNetworkPolicy": upstream, "AdminNetworkPolicy": otherVersions} {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			s := cluster(t).own(sandbox.Workload{Name: "w", Agent: peers.Weather(), Seal: sandbox.Unreported})
			s.apply(allowAll)
			s.expect(s.quarantine(0, "w"), "network", "quarantined", "steps.1.description", "~Create "+kind, "caveats", "~ignore cluster-wide ones")
			s.expect(s.quarantine(0, "w"), "steps.*.result", "[in-place in-place]")

			// Without the right to read them, nobody can say what they allow.
			limited := s.as(readWorkloads + `, {apiGroups: ["", networking.k8s.io], resources: [pods, networkpolicies], verbs: ["*"]}`)
			limited.expect(limited.json(0, "get", "all"), "0.network", "unknown")
			s.release(0, "w")
			s.expect(s.json(0, "network", "w"), "policies", "[NetworkPolicy "+s.namespace+"/allow-all]")
			limited.expect(limited.quarantine(1, "w"), "steps.1.result", "skipped", "steps.1.detail", "~forbidden")
		})
	}
}

func TestAClusterWideAllowIsALeak(t *testing.T) {
	t.Parallel()
	s := upstream(t).own(sandbox.Workload{Name: "w", Agent: peers.Weather(), Seal: sandbox.Unreported})
	s.quarantine(0, "w")
	s.apply(fmt.Sprintf(`
apiVersion: policy.networking.k8s.io/v1alpha1
kind: AdminNetworkPolicy
metadata: {name: dns-%s}
spec:
  priority: 10
  subject: {namespaces: {matchLabels: {tier: %[1]s}}}
  egress: [{action: Allow, to: [{namespaces: {}}], ports: [{portNumber: {protocol: UDP, port: 53}}]}]`, s.namespace))
	s.becomes("w", "network", "quarantined")
	s.patch(kube.Namespaces, s.namespace, `{"metadata":{"labels":{"tier":"`+s.namespace+`"}}}`)
	s.expect(s.json(0, "get", "quarantines"), "0.network", "leaking", "0.stillAllowed", "~on UDP 53, allowed by AdminNetworkPolicy dns-")
	s.expect(s.quarantine(0, "w"), "network", "quarantined")
}

func TestOtherReleasesOfTheAPIs(t *testing.T) {
	t.Parallel()
	s := upstream(t).own(sandbox.Workload{Name: "tool", Tool: peers.Maps(), Registered: true})
	s.quarantine(0, "tool")
	s.expect(s.object(registrations, "tool"), "spec.state", "Disabled")
	s.release(0, "tool")
	s.expect(s.object(registrations, "tool"), "spec.state", "Enabled")

	old, oldRegistrations := otherVersions(t).own(sandbox.Workload{Name: "tool", Tool: peers.Maps(), Seal: sandbox.Unreported}), registrations
	oldRegistrations.Group = "mcp.kagenti.com"
	old.apply(`
{apiVersion: gateway.networking.k8s.io/v1, kind: HTTPRoute, metadata: {name: route}, spec: {rules: [{backendRefs: [{name: tool-mcp, port: 8000}]}]}}
---
{apiVersion: mcp.kagenti.com/v1alpha1, kind: MCPServerRegistration, metadata: {name: tool, annotations: {a: b}}, spec: {toolPrefix: t_, targetRef: {name: route}}}
---
apiVersion: agents.x-k8s.io/v1beta1
kind: Sandbox
metadata: {name: box, labels: {rossoctl.io/type: agent}}
spec: {podTemplate: {metadata: {labels: {app.kubernetes.io/name: box}}, spec: {containers: [{name: a, image: a}]}}}`)
	restored := old.asItWas(oldRegistrations, "tool")
	old.quarantine(0, "tool")
	old.expect(old.object(oldRegistrations, "tool"), "", "-")
	old.release(0, "tool")
	restored()

	old.quarantine(0, "box", "--stop")
	old.expect(old.object(fleet.Sandboxes, "box"), "spec.operatingMode", "Suspended")
	old.release(0, "box")
	old.expect(old.object(fleet.Sandboxes, "box"), "spec.operatingMode", "Running")
}

func TestAProofThatCannotRunLeavesNothing(t *testing.T) {
	t.Parallel()
	s := demo(t).own(agent("w"))
	s.patch(kube.Namespaces, s.namespace, `{"metadata":{"labels":{"pod-security.kubernetes.io/enforce":"restricted"}}}`)
	s.expect(s.quarantine(0, "w", "--prove", "--probe-image", "mine:1"), "enforcement", "unproven", "proof", "~did not start with image mine:1")
	s.open(120, 30).row(`▌.* w `).press("P").sees("two small pods").press("tab", "enter").sees("? unproven", "runs no containers")
	if pods, policies := s.names(kube.Pods), s.names(kube.NetworkPolicies); len(pods) != 1 || len(policies) != 1 {
		t.Errorf("left: %v, %v", pods, policies)
	}
}

func TestEvidence(t *testing.T) {
	t.Parallel()
	const key = "demo-only-not-a-real-key" // the value of LLM_API_KEY in every sandbox agent
	w := fenced("w", "")
	w.Log = []string{"DEBUG using " + key, "DEBUG Authorization: Bearer abcdef0123456789", "\x1b[31mred"}
	s, dir := demo(t).own(w), t.TempDir()
	s.quarantine(0, "w", "--evidence", dir)
	folder := s.json(0, "evidence", "w", "--dir", dir)
	s.expect(folder, "missing", "[]")
	for _, want := range []string{"summary.md", "card-served.json", "card-stored.json", "verdicts.json", "events.txt", "logs/w-", "objects/pod-w-",
		"objects/deployment-w.yaml", "objects/agentcard-w-card.yaml", "objects/networkpolicy-kelpie-w.yaml", "objects/service-w.yaml"} {
		s.expect(folder, "files", "~"+want)
	}
	var all strings.Builder
	s.must(filepath.Walk(dir, func(path string, info os.FileInfo, err error) error {
		if err == nil && !info.IsDir() {
			var text []byte
			text, err = os.ReadFile(path)
			if all.Write(text); info.Mode().Perm() != 0o600 {
				t.Errorf("%s has mode %s", path, info.Mode())
			}
		}
		return err
	}))
	for text, want := range map[string]bool{key: false, "abcdef0123456789": false, "\x1b": false, "DEBUG using ••••••": true, "## Signature: failed": true, "by on-call: a test": true} {
		if strings.Contains(all.String(), text) != want {
			t.Errorf("the evidence holds %q: %t", text, !want)
		}
	}
	if folders, _ := os.ReadDir(dir); len(folders) != 2 {
		t.Errorf("got %d folders, want one from each command", len(folders))
	}
	s.expect(s.json(1, "verify", filepath.Join(folder.at("path").String(), "card-served.json")), "cause", "signature mismatch")
	s.open(120, 24).row(`▌.* w `).press("E").sees("✓ Saved", "kelpie-"+s.namespace+"-w-")
}
