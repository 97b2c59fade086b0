package e2e

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/kelpie-tui/kelpie/backend/kube"
	"github.com/kelpie-tui/kelpie/internal/fixture"
	"github.com/kelpie-tui/kelpie/sandbox"
	"github.com/kelpie-tui/kelpie/sandbox/peers"
)

// holding returns the site as a user who has only a Role of docs/roles, in the site's namespace.
func (s *site) holding(role string) *site {
	s.t.Helper()
	manifest, err := os.ReadFile(filepath.Join(fixture.Root(), "docs", "roles", role+".yaml"))
	s.must(err)
	s.must(sandbox.Apply(s.t.Context(), s, "", string(manifest)))
	return s.bound("ClusterRole", "kelpie-"+role)
}

func TestEachRoleDoesItsJobAndNoMore(t *testing.T) {
	t.Parallel()
	admin := demo(t).own(agent("weather"), fenced("invoice-reader", ""), sandbox.Workload{Name: "almanac", Tool: peers.Forecast(), Registered: true}).alone()
	results := []string{"checks.[id=may-read].result", "checks.[id=may-inspect].result", "checks.[id=may-quarantine].result"}
	judged := func(s *site, want ...string) {
		t.Helper()
		report := s.json(0, "doctor")
		for i, path := range results {
			s.expect(report, path, want[i])
		}
	}

	s := admin.holding("read")
	judged(s, "pass", "warn", "warn")
	term := s.open(120, 30, "-c", "all").sees("ALL [3]", "● live").row(`▌.*invoice-reader.*× failed.*restricted`).lacks("orbidden")
	term.press("d").sees("PODS", "Running").lacks("orbidden").press("esc", "Y").row(`Service +invoice-reader`).lacks("orbidden").press("esc", "n").sees("WHO CAN REACH IT")
	s.expect(s.json(0, "card", "weather", "--stored"), "name", "Weather Assistant")
	s.run(2, "send", "weather", "hi").says("you may not", "portforward")
	s.run(2, "logs", "weather").says("you may not")
	s.run(0, "doctor").says("you may not create pods/portforward")

	s = admin.holding("inspect")
	judged(s, "pass", "pass", "warn")
	s.expect(s.json(0, "send", "weather", "hi"), "state", "completed")
	s.run(0, "mcp", "call", "almanac", "list_cities")
	s.run(0, "logs", "weather").says("starting weather")
	s.expect(s.json(0, "why", "weather"), "missing", "[]")
	s.expect(s.json(0, "verify", "weather", "--bundle", writeFile(t, "bundle.pem", []byte(s.Authority.Bundle()))), "state", "verified")
	s.run(2, "quarantine", "weather", "--reason", "x", "--yes").says("you may not create networkpolicies")
	s.run(2, "restart", "weather", "--yes").says("you may not patch")

	s = admin.holding("quarantine")
	judged(s, "pass", "pass", "pass")
	s.expect(s.quarantine(0, "invoice-reader"), "network", "quarantined", "steps.*.action", "[deny-all fence event]")
	s.expect(s.quarantine(0, "almanac", "--stop"), "network", "stopped", "steps.*.action", "~registration")
	s.run(0, "release", "invoice-reader", "almanac", "--yes")
	s.run(0, "scale", "weather", "2", "--yes")
	s.expect(s.object(kube.NetworkPolicies, "kelpie-almanac"), "", "-")

	admin.expect(admin.as(readWorkloads).json(1, "doctor"), results[0], "fail", "checks.[id=may-read].detail", "~get networkpolicies")
}

func TestDoctorSaysWhatItFinds(t *testing.T) {
	t.Parallel()
	s := demo(t)
	s.expect(s.json(0, "doctor"), "checks.[id=apis].detail", "~agent.rossoctl.dev/v1alpha1", "checks.[id=operator].detail", "~checks signatures",
		"checks.[id=trust-bundle].detail", "~spire-system/spire-bundle", "checks.[id=gateway].result", "pass", "checks.[id=network-plugin].result", "skip")
	bare := upstream(t).own()
	bare.apply(`{apiVersion: apps/v1, kind: DaemonSet, metadata: {name: kube-flannel-ds}, spec: {selector: {matchLabels: {a: b}}, template: {metadata: {labels: {a: b}}, spec: {containers: [{name: a, image: a}]}}}}`)
	bare.expect(bare.json(0, "doctor"), "checks.[id=operator].result", "warn", "checks.[id=trust-bundle].result", "warn", "checks.[id=network-plugin].detail", "~may not enforce")
}
