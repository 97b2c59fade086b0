//go:build node

// These tests need a real node, with a network plugin: see `make test-node`.

package e2e

import (
	"context"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kelpie-tui/kelpie/backend/kube"
	"github.com/kelpie-tui/kelpie/internal/fixture"
	"github.com/kelpie-tui/kelpie/sandbox"
)

const nodeImage = "localhost/busybox:1"

// node returns a new namespace on the cluster that node-run has started.
func node(t *testing.T) *site {
	t.Helper()
	s := outside(t, os.Getenv("KUBECONFIG"))
	s.namespace = fmt.Sprintf("test-%d", namespaces.Add(1))
	s.must(sandbox.Apply(t.Context(), s, "", sandbox.Namespace(s.namespace)))
	t.Cleanup(func() { _ = s.Delete(context.Background(), s.ref(kube.Namespaces, s.namespace)) })
	return s
}

func podSpec() string {
	return fmt.Sprintf(`{containers: [{name: peer, image: %q, command: [/host/peer, serve], ports: [{name: http, containerPort: 8000}],
  readinessProbe: {tcpSocket: {port: 8000}, periodSeconds: 1}, volumeMounts: [{name: host, mountPath: /host}]}],
  volumes: [{name: host, hostPath: {path: %q}}]}`, nodeImage, filepath.Dir(binary))
}

// deploy starts real pods of an agent or a tool, and waits for them.
func (s *site) deploy(kind, name, role string) {
	s.t.Helper()
	service := name + map[string]string{"tool": "-mcp"}[role]
	s.apply(fmt.Sprintf(`
apiVersion: apps/v1
kind: %s
metadata: {name: %s, labels: {rossoctl.io/type: %s}}
spec:
  selector: {matchLabels: {app.kubernetes.io/name: %[2]s}}
  template: {metadata: {labels: {app.kubernetes.io/name: %[2]s, rossoctl.io/type: %[3]s}}, spec: %s}
---
{apiVersion: v1, kind: Service, metadata: {name: %s}, spec: {selector: {app.kubernetes.io/name: %[2]s}, ports: [{port: 8080, targetPort: 8000}]}}`,
		kind, name, role, podSpec(), service))
}

// pod waits until a workload has exactly one pod, which is ready, and returns it.
func (s *site) pod(name string) (pod corev1.Pod) {
	s.t.Helper()
	fixture.Eventually(s.t, func() error {
		var pods corev1.PodList
		s.must(s.List(s.t.Context(), &pods, client.InNamespace(s.namespace), client.MatchingLabels{"app.kubernetes.io/name": name}))
		if len(pods.Items) != 1 || pods.Items[0].DeletionTimestamp != nil || len(pods.Items[0].Status.ContainerStatuses) == 0 || !pods.Items[0].Status.ContainerStatuses[0].Ready {
			return fmt.Errorf("%s has no single ready pod: %+v", name, pods.Items)
		}
		pod = pods.Items[0]
		return nil
	})
	return pod
}

// dial returns "open" or "shut" for each address, as real packets from the pod find it.
func (s *site) dial(from corev1.Pod, addresses ...string) []string {
	s.t.Helper()
	out, err := exec.Command("kubectl", append([]string{"exec", "-n", from.Namespace, from.Name, "--", "/host/peer", "dial"}, addresses...)...).CombinedOutput()
	if err != nil {
		s.t.Fatalf("the probe could not run: %v: %s", err, out)
	}
	return strings.Fields(string(out))
}

// packets waits until the client's connection to the agent, and the agent's to the tool, are both as wanted.
func (s *site) packets(want string, caller, agent, tool corev1.Pod) {
	s.t.Helper()
	fixture.Eventually(s.t, func() error {
		if in, out := s.dial(caller, agent.Status.PodIP+":8000")[0], s.dial(agent, tool.Status.PodIP+":8000")[0]; in != want || out != want {
			return fmt.Errorf("to the agent is %s and from it is %s, want both %s", in, out, want)
		}
		return nil
	})
}

// operate keeps a permissive policy on every label of the agent's pod template, as the operator does.
func (s *site) operate(workload client.Object, template func() map[string]string) {
	s.apply(`
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: agent-signature-policy, labels: {managed-by: rossoctl-operator}}
spec: {podSelector: {matchLabels: {app.kubernetes.io/name: agent, rossoctl.io/type: agent}}, ingress: [{from: [{podSelector: {}}]}], egress: [{}]}`)
	ctx := s.t.Context()
	go func() {
		for ; ctx.Err() == nil; time.Sleep(50 * time.Millisecond) {
			var policy networkingv1.NetworkPolicy
			if s.Get(ctx, client.ObjectKey{Namespace: s.namespace, Name: "agent"}, workload) == nil &&
				s.Get(ctx, client.ObjectKey{Namespace: s.namespace, Name: "agent-signature-policy"}, &policy) == nil {
				// Like the real one, it writes whether or not anything has changed.
				policy.Spec.PodSelector.MatchLabels, policy.Annotations = maps.Clone(template()), map[string]string{"synced": time.Now().Format(time.Stamp)}
				_ = s.Update(ctx, &policy)
			}
		}
	}()
}

func (s *site) trio(kind string) (caller, agent, tool corev1.Pod) {
	s.t.Helper()
	s.deploy("Deployment", "caller", "agent")
	s.deploy(kind, "agent", "agent")
	s.deploy("Deployment", "tool", "tool")
	caller, agent, tool = s.pod("caller"), s.pod("agent"), s.pod("tool")
	s.packets("open", caller, agent, tool)
	return caller, agent, tool
}

func TestNodeWithNoOtherPolicy(t *testing.T) {
	s := node(t)
	caller, agent, tool := s.trio("Deployment")
	s.expect(s.json(0, "send", "agent", "Rain in Oslo?"), "state", "completed", "text", "~Oslo will be")
	s.expect(s.json(0, "mcp", "call", "tool", "get_forecast", "city=Porto", "days=2"), "structuredContent.days.1.city", "Porto")
	s.open(120, 24).choose("caller").press("l").sees("LOGS", "serving")

	s.expect(s.quarantine(0, "agent", "--prove", "--probe-image", nodeImage), "network", "quarantined", "enforcement", "enforced")
	s.packets("shut", caller, agent, tool)
	s.run(0, "send", "agent", "still there?").says("port-forward bypasses")
	s.expect(s.json(0, "get", "quarantines"), "0.enforcement", "enforced")
	s.release(0, "agent")
	s.packets("open", caller, agent, tool)
	if policies := s.names(kube.NetworkPolicies); policies != nil || len(s.names(kube.Pods)) != 3 {
		t.Errorf("left: %v, %v", policies, s.names(kube.Pods))
	}

	s.patch(kube.Services, "agent", `{"spec":{"ports":[{"port":8080,"targetPort":9}]}}`)
	s.run(2, "card", "agent").says("did not take the connection", "connection refused")
}

func TestNodeBehindAnOperatorsPolicy(t *testing.T) {
	for _, r := range []kube.Resource{kube.Deployments, kube.StatefulSets} {
		t.Run(r.Kind, func(t *testing.T) {
			s := node(t)
			if deployment, set := new(appsv1.Deployment), new(appsv1.StatefulSet); r == kube.Deployments {
				s.operate(deployment, func() map[string]string { defer deployment.Reset(); return deployment.Spec.Template.Labels })
			} else {
				s.operate(set, func() map[string]string { defer set.Reset(); return set.Spec.Template.Labels })
			}
			caller, agent, tool := s.trio(r.Kind)
			s.expect(s.quarantine(0, "agent"), "network", "quarantined", "steps.*.action", "[deny-all fence event]")
			s.packets("shut", caller, agent, tool)
			s.expect(s.release(0, "agent"), "network", "restricted")
			s.packets("open", caller, agent, tool)
			if now := s.pod("agent"); now.UID != agent.UID {
				t.Error("the pod was replaced")
			}

			// A replacement stays behind the fence.
			s.quarantine(0, "agent")
			s.remove(kube.Pods, agent.Name)
			agent = s.pod("agent")
			s.packets("shut", caller, agent, tool)
			s.becomes("agent", "network", "quarantined")

			// Lifting the hold ends the isolation, kelpie says so, and running it again repairs that.
			s.patch(r, "agent", map[string]string{"Deployment": `{"spec":{"paused":false}}`, "StatefulSet": `{"spec":{"updateStrategy":{"rollingUpdate":{"partition":0}}}}`}[r.Kind])
			s.run(1, "verify", "agent", "--wait")
			agent = s.pod("agent")
			s.packets("open", caller, agent, tool)
			s.becomes("agent", "network", "leaking")
			s.quarantine(0, "agent")
			s.packets("shut", caller, agent, tool)

			// With a fix waiting in the template, no pod of the old revision comes back.
			s.patch(r, "agent", `{"spec":{"template":{"metadata":{"labels":{"fixed":"yes"}}}}}`)
			s.release(0, "agent", "--replace")
			if agent = s.pod("agent"); agent.Labels["fixed"] != "yes" || agent.Labels["kelpie/fence"] != "" {
				t.Errorf("the new pod has labels %v", agent.Labels)
			}
			s.packets("open", caller, agent, tool)
		})
	}
}

func TestNodeWithANamespaceWideAllow(t *testing.T) {
	s := node(t)
	s.apply(allowAll)
	caller, agent, tool := s.trio("Deployment")
	s.expect(s.quarantine(1, "agent", "--prove", "--probe-image", nodeImage), "network", "leaking", "enforcement", "unproven", "proof", "~allow-all allows the scratch pods")
	s.packets("open", caller, agent, tool)
	s.expect(s.quarantine(0, "agent", "--stop"), "network", "stopped")
	if got := s.dial(caller, agent.Status.PodIP+":8000", tool.Status.PodIP+":8000"); !slices.Equal(got, []string{"shut", "open"}) {
		t.Errorf("the stopped agent and the tool are %v", got)
	}
	s.release(0, "agent")
	s.packets("open", caller, s.pod("agent"), tool)
}

func TestNodeAnInterruptedProofTidiesUp(t *testing.T) {
	s := node(t)
	s.deploy("Deployment", "agent", "agent")
	s.pod("agent")
	s.patch(kube.Namespaces, s.namespace, `{"metadata":{"labels":{"pod-security.kubernetes.io/enforce":"restricted"}}}`)
	term := s.open(120, 24, "prove", "agent", "--yes", "--probe-image", nodeImage).sees("checking that one reaches the other")
	s.must(term.cmd.Process.Signal(syscall.SIGINT))
	term.exits(2).sees("interrupted")
	if policies := s.names(kube.NetworkPolicies); policies != nil || len(s.names(kube.Pods)) != 1 {
		t.Errorf("left: %v, %v", policies, s.names(kube.Pods))
	}
}

func TestNodeLogsAndAShell(t *testing.T) {
	s := node(t)
	s.deploy("Deployment", "agent", "agent")
	first := s.pod("agent")
	term := s.open(120, 30).choose("agent").press("ctrl-p").row(`▌.*` + first.Name + ` +peer.*Running`)
	term.press("s").sees("exit comes back to kelpie", "# ").press("echo $((6*7)) $(hostname) $(stty size)", "enter").sees("42 " + first.Name + " 30 120")
	term.resize(100, 26).press("until [ \"$(stty size)\" = '26 100' ]; do usleep 10000; done; echo re$()sized", "enter").sees("resized")
	term.press("echo last words >/proc/1/fd/1; exit", "enter").sees("PODS").press("esc", "l").sees("LOGS", "serving", "last words")

	// It follows a restart of the container, and then a new pod.
	if out, err := exec.Command("kubectl", "exec", "-n", s.namespace, first.Name, "--", "sh", "-c", "kill 1").CombinedOutput(); err != nil {
		t.Logf("%v: %s", err, out) // the command may end with its container
	}
	term.row(`(?s)last words.*again, after 1 restart.*serving`)
	s.run(0, "logs", "agent", "--previous").says("last words")
	s.run(0, "restart", "agent", "--yes")
	term.row(`(?s)after 1 restart.*serving.*new pod has started.*serving`)
	if screen := term.screen(); strings.Count(screen, "serving") != 3 || strings.Count(screen, "last words") != 1 {
		t.Errorf("a line is lost or doubled:\n%s", screen)
	}
}

func TestNoFirewall(t *testing.T) {
	s := node(t)
	caller, agent, tool := s.trio("Deployment")
	s.expect(s.quarantine(1, "agent", "--prove", "--probe-image", nodeImage), "enforcement", "ignored", "network", "leaking")
	s.packets("open", caller, agent, tool)
	s.expect(s.json(0, "get", "quarantines"), "0.network", "leaking", "0.stillAllowed", "~ignores policies")
}
