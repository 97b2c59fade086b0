package e2e

import (
	"bufio"
	"fmt"
	"strings"
	"testing"

	"github.com/kelpie-tui/kelpie/backend/kube"
	"github.com/kelpie-tui/kelpie/internal/fixture"
	"github.com/kelpie-tui/kelpie/sandbox"
	"github.com/kelpie-tui/kelpie/sandbox/peers"
)

// The objects were left by the real operator, and are loaded under its real CRDs.
func TestTheOperatorsObjects(t *testing.T) {
	t.Parallel()
	for _, spelling := range []string{"rossoctl", "kagenti"} {
		for _, want := range fixture.Table(t, "objects/expected.tsv") {
			t.Run(spelling+"/"+want["file"], func(t *testing.T) {
				t.Parallel()
				s := upstream(t).own()
				// Some files reuse a name, so each gets a namespace, and the identities that the operator recorded move with it.
				s.apply(strings.ReplaceAll(string(fixture.Read(t, "objects/"+spelling+"/"+want["file"])), "/ns/team1/", "/ns/"+s.namespace+"/"))
				network := "restricted"
				if want["operator_policy"] == "none" || want["file"] == "sandbox.yaml" {
					network = "open"
				}
				row := s.json(0, "get", "all").at("0")
				s.expect(row, "name", want["workload"], "type", want["type"], "signature.operator", want["signature"],
					"signature.method", strings.TrimPrefix(want["method"], "-"), "bound", want["bound"], "synced", want["synced"],
					"network", network, "signature.stale", fmt.Sprint(want["file"] == "sync-failed-stale.yaml"))
			})
		}
	}
}

func TestWhatKelpieAddsToTheOperatorsVerdict(t *testing.T) {
	t.Parallel()
	s := upstream(t)
	s.must(sandbox.Apply(t.Context(), s, "", sandbox.Namespace("team1")))
	s.namespace = "team1"
	for _, file := range []string{"verified", "other-workload", "unbound", "expired-leaf", "dropped-fields", "default-install", "mtls"} {
		s.apply(string(fixture.Read(t, "objects/rossoctl/"+file+".yaml")))
	}
	states := func(args ...string) document { return s.json(0, append([]string{"get", "agents"}, args...)...) }
	s.expect(states(), "*.name", "[other-workload tampered wrong-trust-domain dropped-fields expired-leaf untrusted-ca valid-es256]",
		"*.signature.state", "[failed failed failed verified verified verified verified]",
		// A stored copy never confirms.
		"*.signature.kelpie", "[failed failed failed unchecked unchecked unchecked unchecked]",
		"0.signature.signer", "spiffe://example.org/ns/team2/sa/billing-agent", "6.skills", "[Next tide]", "6.ready", "1", "6.replicas", "1", "6.kind", "Deployment")

	bundle := fixture.Path("operator/bundle.pem")
	s.expect(states("--bundle", bundle), "[name=untrusted-ca].signature.state", "failed", "[name=valid-es256].signature.kelpie", "unchecked",
		"[name=expired-leaf].signature.warnings", "~expired")
	config := writeFile(t, "config.yaml", []byte("trust: {signers: [spiffe://example.org/ns/team2/sa/billing-agent]}"))
	s.expect(states("--config", config), "[name=other-workload].signature.state", "verified")
}

func TestEveryKindAndSpelling(t *testing.T) {
	t.Parallel()
	s := demo(t)
	s.expect(s.json(0, "get", "all", "-n", "team1,legacy"),
		"[name=research].kind", "StatefulSet", "[name=code-runner].kind", "Sandbox", "[name=nightly-report].kind", "Job",
		"[name=nightly-report].ready", "1", "[name=code-runner].ready", "1", "[name=faq].type", "agent", "[name=wiki].protocol", "mcp", "[name=faq].skills", "[Find questions]")
	s.expect(s.json(0, "get", "tools", "-n", "team1"), "*.name", "[documents forecast maps]")
	s.expect(s.json(0, "get", "agents", "-n", "team2", "--filter", "failed !ref"), "*.name", "[invoice-reader]")
	s.expect(s.json(0, "get", "agents", "-n", "team1", "--filter", "not checked !sync failed"), "*.name", "[nightly-report]")
	s.expect(s.json(0, "get", "all", "-n", "team1", "-l", "app.kubernetes.io/name in (maps,weather)"), "*.name", "[weather maps]")
	s.run(0, "get", "agent", "-n", "team1", "-o", "yaml").says("- namespace: team1\n  name: ")

	beta := otherVersions(t).own()
	beta.apply(`
apiVersion: agents.x-k8s.io/v1beta1
kind: Sandbox
metadata: {name: newer, labels: {kagenti.io/type: agent, kagenti.io/protocol: a2a}, annotations: {kagenti.io/skills: '["one","two"]'}}
spec: {operatingMode: Suspended, podTemplate: {spec: {containers: [{name: a, image: a}]}}}`)
	beta.expect(beta.json(0, "get", "agents"), "0.name", "newer", "0.replicas", "0", "0.protocol", "a2a", "0.skills", "[one two]")
}

func TestGetWatch(t *testing.T) {
	t.Parallel()
	s := demo(t).own(agent("alpha"))
	cmd := s.command("get", "all", "-w", "-o", "json")
	stdout, err := cmd.StdoutPipe()
	s.must(err)
	s.must(cmd.Start())
	lines := bufio.NewScanner(stdout)
	await := func(pairs ...string) {
		t.Helper()
		for lines.Scan() {
			if (outcome{t: t, stdout: lines.Text()}).document().mismatch(pairs...) == nil {
				return
			}
		}
		t.Fatalf("the watch ended before %v", pairs)
	}
	await("name", "alpha")
	s.add(sandbox.Workload{Name: "maps", Tool: peers.Maps()})
	await("name", "maps", "ready", "1")
	s.remove(kube.Deployments, "alpha")
	await("name", "alpha", "deleted", "true")
}
