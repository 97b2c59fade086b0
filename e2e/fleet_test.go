package e2e

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"golang.org/x/sync/errgroup"
	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kelpie-tui/kelpie/internal/fixture"
	"github.com/kelpie-tui/kelpie/sandbox"
)

// fleetSize is a fleet as tuibench seeds it: agents with a card each, and a fifth as many tools.
// A full one also has the operator, 10,000 pods of others, and for each agent a signed AgentRuntime, a policy and two pods.
type fleetSize struct {
	agents int
	full   bool
}

func (f fleetSize) String() string {
	return map[bool]string{false: "plain", true: "full"}[f.full] + "_" + strconv.Itoa(f.agents)
}

func (f fleetSize) rows() int { return f.agents + f.agents/5 }

func (s *site) execute(name string, args ...string) []byte {
	s.t.Helper()
	var stderr bytes.Buffer
	cmd := exec.Command(name, args...)
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		s.t.Fatalf("%s: %v: %s", name, err, &stderr)
	}
	return out
}

// outside returns the site of a cluster that another program has started.
func outside(t testing.TB, kubeconfig string) *site {
	t.Helper()
	s := &site{t: t, Cluster: new(sandbox.Cluster), kubeconfig: kubeconfig}
	var err error
	s.Config, err = clientcmd.BuildConfigFromFlags("", kubeconfig)
	s.must(err)
	s.Config.QPS = -1
	s.WithWatch, err = client.NewWithWatch(s.Config, client.Options{})
	s.must(err)
	return s
}

func tuibench(t testing.TB) string {
	path := filepath.Join(home, "tuibench")
	offline(t).execute("go", "build", "-C", fixture.Shared(t, "tuibench"), "-o", path, ".")
	return path
}

// freePorts returns the first of that many in a row, below those that the kernel hands to clients.
func freePorts(n int) int {
	first := 16420
	for port := first; port < first+n; port++ {
		if listener, err := net.Listen("tcp", fmt.Sprint("127.0.0.1:", port)); err != nil {
			first = port + 1
		} else {
			listener.Close()
		}
	}
	return first
}

// start runs an API server with that fleet and no controllers, until the benchmark ends. Under $KELPIE_FLEETS its data is kept for the next run.
func (f fleetSize) start(t testing.TB) *site {
	t.Helper()
	dir, kubeUp := filepath.Join(cmp.Or(os.Getenv("KELPIE_FLEETS"), home), f.String()), fixture.Shared(t, "kube-up")
	t.Cleanup(func() { offline(t).execute(kubeUp, dir, "down") })
	s := outside(t, strings.TrimSpace(string(offline(t).execute(kubeUp, dir, strconv.Itoa(freePorts(3))))))
	if _, err := os.Stat(filepath.Join(dir, "seeded")); err != nil {
		s.execute(tuibench(t), "seed", "--kubeconfig", s.kubeconfig, "--agents", strconv.Itoa(f.agents), "--crd", fixture.Shared(t, "crds/rossoctl/agent.rossoctl.dev_agentcards.yaml"))
		if f.full {
			s.fill()
		}
		s.must(os.WriteFile(filepath.Join(dir, "seeded"), nil, 0o600))
	}
	s = s.alone()
	fixture.Eventually(t, func() error { return s.try("get", "all", "-A").check(0) }) // until the server's caches are full
	return s
}

func (s *site) fill() {
	s.t.Helper()
	ctx := s.t.Context()
	crd, err := os.ReadFile(fixture.Shared(s.t, "crds/rossoctl/agent.rossoctl.dev_agentruntimes.yaml"))
	s.must(err)
	s.apply(string(crd))
	s.Authority, err = sandbox.NewAuthority("example.org")
	s.must(err)
	s.must(s.InstallOperator(ctx))
	var group errgroup.Group
	group.SetLimit(16)
	for i := range 10_000 {
		labels := fmt.Sprintf(`{"app": "web-%d", "pod-template-hash": "6d5f7c9b84"}`, i/2)
		group.Go(func() error {
			return sandbox.Apply(ctx, s, fmt.Sprintf("team-%02d", i/2%20), fullPod(fmt.Sprint("web-", i/2), i%2, labels, `{"containers": [{"name": "web", "image": "web"}]}`))
		})
	}
	var agents appsv1.DeploymentList
	s.must(s.List(ctx, &agents, client.MatchingLabels{"rossoctl.io/type": "agent"}))
	for _, d := range agents.Items {
		group.Go(func() error {
			signed, keyID, err := s.Authority.Sign(fmt.Appendf(nil, fullCard, d.Name, d.Namespace), sandbox.Signing{ID: s.Authority.ID(d.Namespace, d.Name), OperatorOnly: true})
			if err != nil {
				return err
			}
			text := func(value any) string { data, _ := json.Marshal(value); return string(data) }
			manifests := fmt.Sprintf(fullObjects, d.Name, signed[1:len(signed)-1], keyID, text(d.Spec.Template.Labels))
			pod, sidecar := d.Spec.Template.Spec, d.Spec.Template.Spec.Containers[0]
			sidecar.Name, sidecar.Ports = "authbridge-proxy", nil
			pod.Containers, d.Spec.Template.Labels["pod-template-hash"] = append(pod.Containers, sidecar), "6d5f7c9b84"
			for i := range 2 {
				manifests += fullPod(d.Name, i, text(d.Spec.Template.Labels), text(pod))
			}
			return sandbox.Apply(ctx, s, d.Namespace, manifests)
		})
	}
	s.must(group.Wait())
}

func fullPod(owner string, n int, labels, spec string) string {
	return fmt.Sprintf(`
---
apiVersion: v1
kind: Pod
metadata:
  name: %[1]s-6d5f7c9b84-pod%[2]d
  labels: %[3]s
  ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: %[1]s-6d5f7c9b84, uid: %[1]s, controller: true}]
spec: %[4]s
status:
  phase: Running
  podIP: 10.244.0.7
  conditions: [{type: Initialized, status: "True"}, {type: Ready, status: "True"}, {type: ContainersReady, status: "True"}, {type: PodScheduled, status: "True"}]
  containerStatuses: [{name: agent, image: agent, imageID: "", ready: true, restartCount: 0, state: {running: {}}}]`, owner, n, labels, spec)
}

// The card and the objects follow testdata/objects/rossoctl/verified.yaml.
const (
	fullCard = `{"name":%q,"description":"Answers questions, and acts on them with the user's delegated permissions.","version":"1.4.0",
"url":"http://%[1]s.%s.svc.cluster.local:8080/","capabilities":{"streaming":true},"defaultInputModes":["text/plain"],"defaultOutputModes":["text/plain"],
"skills":[{"id":"search","name":"Search","description":"Searches the records, and explains the result.","tags":["records"],"examples":["Search last week's records"]}]}`

	fullObjects = `
apiVersion: agent.rossoctl.dev/v1alpha1
kind: AgentRuntime
metadata: {name: %[1]s}
spec: {type: agent, targetRef: {apiVersion: apps/v1, kind: Deployment, name: %[1]s}}
status:
  card: {%[2]s, lastCardFetchTime: "2026-01-01T00:00:00Z", protocol: a2a, transportSecurity: http, validSignature: true, signatureKeyID: "%[3]s"}
  conditions:
  - {type: TargetResolved, status: "True", reason: TargetFound, message: Deployment %[1]s resolved, lastTransitionTime: "2026-01-01T00:00:00Z"}
  - {type: ConfigResolved, status: "True", reason: ConfigResolved, message: Configuration resolved successfully, lastTransitionTime: "2026-01-01T00:00:00Z"}
  - {type: Ready, status: "True", reason: Configured, message: Workload %[1]s configured, lastTransitionTime: "2026-01-01T00:00:00Z"}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: %[1]s-signature-policy, labels: {managed-by: rossoctl-operator}}
spec:
  podSelector: {matchLabels: %[4]s}
  ingress: [{from: [{podSelector: {matchLabels: {agent.rossoctl.dev/signature-verified: "true"}}}, {namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: rossoctl-system}}}]}]
  egress: [{}]`
)
