package e2e

import (
	"bufio"
	"bytes"
	"cmp"
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/kelpie-tui/kelpie/backend/kube"
	"github.com/kelpie-tui/kelpie/backend/platform"
	"github.com/kelpie-tui/kelpie/internal/fixture"
	"github.com/kelpie-tui/kelpie/sandbox"
	"github.com/kelpie-tui/kelpie/sandbox/peers"
)

func TestVerifyFiles(t *testing.T) {
	t.Parallel()
	s, bundle := offline(t), fixture.Path("operator/bundle.spiffe.json")
	for _, row := range fixture.Table(t, "operator/expected.tsv") {
		code := map[bool]int{false: 1}[row["kelpie_state"] == "verified"]
		signer := fmt.Sprintf("spiffe://example.org/ns/%s/sa/%s", row["namespace"], row["service_account"])
		s.expect(s.json(code, "verify", fixture.Path("operator/"+row["card"]), "--bundle", bundle, "--signer", signer), "state", row["kelpie_state"])
	}
	jwks, partial := fixture.Path("a2a/jwks.json"), fixture.Path("a2a/js-unknown-added.json")
	s.expect(s.json(1, "verify", partial, "--jwks", jwks), "state", "partial", "keyId", "es-1", "form", "pruned", "uncovered", "[/url]", "warnings", "[]")
	s.run(0, "verify", partial, "--jwks", jwks, "--accept", "verified,partial")
	s.run(0, "verify", partial, "--jwks", jwks, "--allow-uncovered", "url").says("You allow /url to be unsigned")
	s.run(1, "verify", partial).says("not checked", "--jwks")
	s.run(1, "verify", fixture.Path("cards/16-not-json.json")).says("failed", "line 3")
	s.run(2, "verify", partial, "--bundle", jwks).says("as a trust bundle")
	s.run(2, "verify", partial, "--accept", "fine").says("is not a state")
	s.run(2, "verify", partial, "--signer", "weather").says("not a SPIFFE ID")
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	t.Parallel()
	s := offline(t)
	crlf := func(text []byte) []byte { return bytes.ReplaceAll(text, []byte("\n"), []byte("\r\n")) }
	for _, save := range []func([]byte) []byte{
		func(text []byte) []byte { return append([]byte("\ufeff"), crlf(text)...) },
		func(text []byte) []byte {
			wide, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().Bytes(crlf(text))
			return wide
		},
	} {
		saved := func(name string) string { return writeFile(t, "saved", save(fixture.Read(t, name))) }
		s.run(0, "verify", saved("operator/cards/unicode-html.json"), "--bundle", saved("operator/bundle.pem"))
		s.run(0, "verify", saved("operator/cards/valid-rs256.json"), "--bundle", saved("operator/bundle.spiffe.json"))
		s.run(0, "verify", saved("a2a/js-nonascii.json"), "--jwks", saved("a2a/jwks.json"))
	}
}

func TestVerifyTheDemo(t *testing.T) {
	t.Parallel()
	s := demo(t)
	s.expect(s.json(1, "verify", "-n", "team1,team2,legacy"),
		"*.name", "[invoice-reader refunds support-chat translator mail-triage nightly-report scheduler faq code-runner news research tide-watch trip-planner weather billing credit-check expenses orders payments risk-score]",
		"*.state", "[failed failed failed partial unsigned unchecked unchecked verified verified verified verified verified verified verified verified verified verified verified verified verified]",
		"2.operator", "verified", "2.differsFromStored", "true", "2.about", "served card", "6.error", "~CrashLoopBackOff", "10.warnings", "~expired",
		"0.imageChange.to", "~invoice-reader:1.4.0", "12.trustedBy", "ConfigMap spire-system/spire-bundle, as the operator is set up")
	s.expect(s.json(0, "verify", "team1/weather"), "state", "verified", "signer", "spiffe://example.org/ns/team1/sa/weather", "uncovered", "[]")
	s.run(0, "get", "agents", "-n", "team1", "--filter", "research").says("verified (operator) !")
	s.run(0, "verify", "team1/translator", "--allow-uncovered", "protocolVersion,preferredTransport")
	s.run(0, "verify", "team2/refunds", "--signer", "spiffe://example.org/ns/team2/sa/billing")
	s.run(1, "verify", "team1/weather", "--signer", "spiffe://example.org/ns/team2/sa/billing")
	s.run(2, "verify", "team1/scheduler").says("cannot fetch the card")
	s.run(2, "verify", "-n", "team1", "--accept", "verified,partial").says("2 unreachable")
	s.run(0, "verify", "-n", "team1", "-l", "app.kubernetes.io/name in (weather,nightly-report)").says("no Service")
	s.run(2, "verify", "-n", "default").says("no agent to verify")
	s.expect(s.json(0, "card", "team2/support-chat", "--diff"), "diff.0.field", "skills[export]", "diff.0.stored", "")
	s.expect(s.json(0, "card", "team2/support-chat", "--stored"), "skills.*.id", "[find-tickets]", "stored", "true")

	// With the wrong bundle everything fails, and that is said before anything else.
	o := s.run(1, "verify", "-n", "team1", "--bundle", fixture.Path("operator/bundle.pem"))
	if first, _, _ := strings.Cut(o.stderr, "\n"); !strings.Contains(first, "probably not the agents: check the trust bundle") {
		t.Errorf("stderr starts with %q", first)
	}
	s.open(120, 30, "-n", "team1", "--bundle", fixture.Path("operator/bundle.pem")).sees("7 of 7 signed cards fail for one cause").
		press("x").sees("QUARANTINE", "Would be").row(`│ ! 7 of 7 signed cards fail`)
	s.run(0, "quarantine", "--failed", "--dry-run", "-n", "legacy,team1", "--bundle", fixture.Path("operator/bundle.pem")).says("probably not the agents")
}

func TestTheBundleComesOnlyFromThePlatform(t *testing.T) {
	t.Parallel()
	s := otherVersions(t).own(sandbox.Workload{Name: "plain", Agent: peers.Weather(), Seal: sandbox.Unreported})
	bundle := fmt.Sprintf("{apiVersion: v1, kind: ConfigMap, metadata: {name: spire-bundle}, data: {bundle.crt: %q}}", s.Authority.Bundle())
	s.apply(bundle)
	s.add(agent("reported"))
	s.expect(s.json(1, "verify"), "*.state", "[unchecked unchecked]", "*.cause", "[no key no key]")
	s.expect(s.json(0, "get", "agents"), "*.signature.state", "[unchecked verified]")
	if o := s.run(1, "verify", "reported"); !strings.HasPrefix(o.stdout, "? not checked") {
		t.Errorf("it exits 1, but says %s", o.stdout)
	}

	s.must(sandbox.Apply(t.Context(), s, "", sandbox.Namespace("spire-system")))
	s.must(sandbox.Apply(t.Context(), s, "spire-system", bundle))
	defer func() { // the cluster outlasts this test
		shared := s.ref(kube.ConfigMaps, "spire-bundle")
		shared.SetNamespace("spire-system")
		s.must(s.Delete(t.Context(), shared))
		s.patch(kube.Namespaces, "spire-system", `{"metadata":{"labels":{"rossoctl-enabled":"true"}}}`)
	}()
	s.run(1, "verify", "plain").says("namespace spire-system holds agents")

	// No operator, no AgentCard: a label and SPIRE's own ConfigMap are enough.
	s.patch(kube.Namespaces, "spire-system", `{"metadata":{"labels":null}}`)
	s.expect(s.json(0, "verify", "plain"), "state", "verified", "operator", "unchecked", "trustedBy", "ConfigMap spire-system/spire-bundle")
}

func TestOneSilentAgentStallsNoOther(t *testing.T) {
	t.Parallel()
	silent := sandbox.Workload{Name: "a-silent", Agent: peers.Weather(), Wrap: func(http.Handler) http.Handler {
		return http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() })
	}}
	s := demo(t).own(silent, agent("bravo"), agent("charlie"))
	term := s.open(120, 24).sees("AGENTS [3]").press("v").sees("verifying 2/3").row(`charlie +1/1 +✓ verified +✓`)
	term.press("v").sees("Stopped after 2 agents")
	s.expect(s.json(2, "verify"), "*.state", "[unchecked verified verified]", "0.error", "~within 10s")
}

func TestVerifyEveryReportsAChange(t *testing.T) {
	t.Parallel()
	var served atomic.Pointer[string]
	w := agent("weather")
	w.Wrap = func(inner http.Handler) http.Handler {
		return http.HandlerFunc(func(rw http.ResponseWriter, r *http.Request) {
			if card := served.Load(); card != nil {
				fmt.Fprint(rw, *card)
			} else {
				inner.ServeHTTP(rw, r)
			}
		})
	}
	s := demo(t).own(w)
	cmd := s.command("verify", "--every", "20ms")
	stdout, err := cmd.StdoutPipe()
	s.must(err)
	s.must(cmd.Start())
	lines := bufio.NewScanner(stdout)
	for _, want := range []string{"weather  verified", "weather  unsigned (was verified)  its card changed"} {
		if !lines.Scan() || !strings.Contains(lines.Text(), want) {
			t.Fatalf("got %q, want %q", lines.Text(), want)
		}
		served.Store(new(`{"name":"other"}`))
	}
}

func TestVerifyWaitsForARollout(t *testing.T) {
	t.Parallel()
	s := demo(t)
	s.run(2, "verify", "team1/scheduler", "--wait", "--timeout", "2s").says("Waiting for the rollout of team1/scheduler", "did not finish in time")

	own := s.own(fenced("reader", ""))
	own.patch(kube.Deployments, "reader", `{"spec":{"template":{"spec":{"containers":[{"name":"agent","image":"reader:2"}]}}}}`)
	own.run(1, "verify", "--wait").says("image changed just now, from registry.example.com/", "to reader:2")
}

func TestResync(t *testing.T) {
	t.Parallel()
	s := demo(t).own(agent("first"), agent("second"))
	spelling := platform.Spellings[0]
	asked := func(name string) error {
		return cmp.Or(s.object(spelling.AgentCards(), name+"-card").mismatch("metadata.annotations[kelpie/resync]", "~Z"),
			s.object(spelling.AgentRuntimes(), name).mismatch("metadata.annotations", "-"))
	}
	s.run(2, "resync", "first").says("add --yes")
	if asked("first") == nil {
		t.Error("it asked with no confirmation")
	}
	s.run(0, "resync", "first", "--yes")
	s.must(asked("first"))
	s.open(100, 24).choose("second").press("o").sees("READ AGAIN").press("tab", "enter").sees("✓ Asked")
	s.must(asked("second"))
}

func TestWhatOnlyTheOperatorKnowsIsLabelledSo(t *testing.T) {
	t.Parallel()
	s := upstream(t).own(sandbox.Workload{Name: "w", Agent: peers.Weather(), Seal: sandbox.Unreported})
	s.apply(`
apiVersion: agent.rossoctl.dev/v1alpha1
kind: AgentCard
metadata: {name: w}
spec: {targetRef: {apiVersion: apps/v1, kind: Deployment, name: w}}
status:
  card: {name: w, signatures: [{protected: e30, signature: AA}]}
  attestedAgentSpiffeId: spiffe://example.org/ns/x/sa/peer
  sigstoreIdentity: https://example.org/workflows/release
  rekorLogIndex: "4711"
  conditions: [{type: SigstoreVerified, status: "False", reason: SigstoreVerificationFailedAudit, message: no matching identity, lastTransitionTime: "2027-01-01T00:00:00Z"}]`)
	s.open(120, 60).row(`▌.* w +1/1 +× failed \(audit\)`).sees("Audit mode: it is still serving").press("enter", "2").
		sees("by Sigstore: no matching identity (audit mode)", "AS THE OPERATOR RECORDED IT kelpie has not checked these", "mTLS peer spiffe://example.org/ns/x/sa/peer",
			"Sigstore not verified https://example.org/workflows/release", "Rekor index 4711")
}

func TestSampleCards(t *testing.T) {
	t.Parallel()
	s := offline(t)
	for _, want := range fixture.Table(t, "cards/expected.tsv") {
		code := map[bool]int{true: 1}[want["file"] == "16-not-json.json"]
		got := s.json(code, "card", fixture.Path("cards/"+want["file"]))
		s.expect(got, "name", strings.TrimPrefix(want["name"], "-"), "dialect", want["dialect"])
		if skills, _ := got.at("skills").value.([]any); skills == nil || want["skills"] != string(rune('0'+len(skills))) {
			t.Errorf("%s has skills %v, want %s", want["file"], skills, want["skills"])
		}
	}
	s.run(1, "card", fixture.Path("cards/16-not-json.json")).says("not valid JSON at line 3", "// fill in before release")
	s.run(2, "card", "missing.json").says("no such file")
	s.feed(strings.Repeat(" ", 5<<20), "card", "-").says("limit of 4 MiB")
}
