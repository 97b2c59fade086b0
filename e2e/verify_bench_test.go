package e2e

import (
	"fmt"
	"os/exec"
	"strings"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/kelpie-tui/kelpie/sandbox"
)

// This file sorts last, as its fleets stay in the sandbox that the other benchmarks share.

// BenchmarkSweep times `kelpie verify` on 200 agents, and a shell loop that only fetches the cards of 20 of them.
func BenchmarkSweep(b *testing.B) {
	const agents, looped = 200, 20
	var fleet []sandbox.Workload
	for i := range agents {
		fleet = append(fleet, agent(fmt.Sprint("agent-", i)))
	}
	s := demo(b).own(fleet...)
	perAgent := medians(5, func() { s.run(0, "verify") })[0] / agents
	if _, err := exec.LookPath("kubectl"); err != nil {
		b.Skip("the comparison needs kubectl and curl")
	}
	started := time.Now()
	// It waits for kubectl's first line, and never sleeps.
	output, err := exec.Command("bash", "-ec", fmt.Sprintf(`for i in $(seq 0 %d); do
		coproc forward { exec kubectl --kubeconfig %s -n %s port-forward svc/agent-$i :8080; }
		read -r _ _ address _ <&"${forward[0]}"
		curl -sf "http://$address/.well-known/agent-card.json"
		kill $forward_PID; wait || true
	done`, looped-1, s.kubeconfig, s.namespace)).Output()
	if err != nil || strings.Count(string(output), "Weather Assistant") != looped {
		b.Fatalf("the loop failed: %v", err)
	}
	compare(b, "for each agent", "ms", perAgent, ms(time.Since(started))/looped, 0.5)
}

// BenchmarkQuarantine times the whole command, with its fence, among 1,000 agents that each have a card and a policy, all in its namespace.
func BenchmarkQuarantine(b *testing.B) {
	s := demo(b).own(fenced("suspect", ""))
	var group errgroup.Group
	group.SetLimit(8)
	for i := range 1000 {
		group.Go(func() error {
			return sandbox.Apply(b.Context(), s, s.namespace, fmt.Sprintf(`
{apiVersion: apps/v1, kind: Deployment, metadata: {name: a%d, labels: {rossoctl.io/type: agent}},
 spec: {selector: {matchLabels: {app: a%[1]d}}, template: {metadata: {labels: {app: a%[1]d}}, spec: {containers: [{name: a, image: a}]}}}}
---
{apiVersion: agent.rossoctl.dev/v1alpha1, kind: AgentCard, metadata: {name: a%[1]d}, spec: {targetRef: {kind: Deployment, name: a%[1]d}}}
---
{apiVersion: networking.k8s.io/v1, kind: NetworkPolicy, metadata: {name: a%[1]d-signature-policy}, spec: {podSelector: {matchLabels: {app: a%[1]d}}, egress: [{}]}}`, i))
		})
	}
	s.must(group.Wait())
	compare(b, "among 1000", "ms", medians(9, func() { s.quarantine(0, "suspect") }, func() { s.release(0, "suspect") })[0], 0, 0)
}
