package fleet

import (
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"sigs.k8s.io/yaml"

	"github.com/kelpie-tui/kelpie/backend/platform"
	"github.com/kelpie-tui/kelpie/backend/trust"
	"github.com/kelpie-tui/kelpie/card"
)

func reported(t *testing.T, status string) *Workload {
	t.Helper()
	var object agentCard
	text, err := yaml.YAMLToJSON([]byte("status: {" + status + "}"))
	if err != nil || json.Unmarshal(text, &object) != nil {
		t.Fatalf("cannot read %s: %v", status, err)
	}
	return &Workload{Spec: &Spec{Key: Key{"team1", "w", "Deployment"}, Type: Agent, ServiceAccount: "w"}, Report: fromAgentCard(platform.Spellings[0].AgentCards(), &object)}
}

const (
	signedCard = "card: {signatures: [{}]}, "
	ownSigner  = "validSignature: true, signatureSpiffeId: 'spiffe://example.org/ns/team1/sa/w'"
)

// The real operator's objects cover the other rows of its table.
func TestFindingsThatNoRecordedObjectHas(t *testing.T) {
	for status, want := range map[string]Finding{
		signedCard + ownSigner + ", conditions: [{type: SigstoreVerified, reason: SigstoreVerificationFailedAudit}]": {State: card.Failed, Method: BySigstore, Audit: true},
		signedCard + ownSigner + ", conditions: [{type: Verified, reason: FetchFailed}]":                             {State: card.Failed, Method: MutualTLS},
		signedCard + "validSignature: false, conditions: [{type: SignatureVerified, reason: SignatureInvalidAudit}]": {State: card.Failed, Method: JWS, Audit: true},
		"card: {name: x}, sigstoreBundleVerified: true":                                                              {State: card.Verified, Method: BySigstore},
		signedCard + "conditions: [{type: Verified, status: 'True', reason: SignatureVerified}]":                     {State: card.Unchecked},
	} {
		if got := reported(t, status).Report.Finding(); got != want {
			t.Errorf("%s: got %+v, want %+v", status, got, want)
		}
	}
}

func TestWhichCopyDecides(t *testing.T) {
	check := func(of Copy, state card.State, digest byte) *Check {
		return &Check{Verdict: card.Verdict{State: state, Reason: "x"}, Of: of, Digest: [32]byte{digest}}
	}
	for name, c := range map[string]struct {
		status         string
		served, stored *Check
		state, kelpie  card.State
	}{
		"a stored copy never confirms":             {signedCard, nil, check(StoredCopy, card.Verified, 1), card.Unchecked, card.Unchecked},
		"but it lowers":                            {signedCard + ownSigner, nil, check(StoredCopy, card.Failed, 1), card.Failed, card.Failed},
		"the same card as served overrules it":     {signedCard, check(Served, card.Verified, 1), check(StoredCopy, card.Failed, 1), card.Verified, card.Verified},
		"another card does not":                    {signedCard, check(Served, card.Verified, 2), check(StoredCopy, card.Failed, 1), card.Failed, card.Failed},
		"kelpie does not overrule the operator":    {signedCard + "validSignature: false", check(Served, card.Verified, 1), nil, card.Failed, card.Verified},
		"unchecked gives way":                      {signedCard + ownSigner, check(Served, card.Unchecked, 1), nil, card.Verified, card.Unchecked},
		"the recorded signer is enough":            {signedCard + strings.Replace(ownSigner, "sa/w", "sa/x", 1), nil, nil, card.Failed, card.Failed},
		"and so is the peer that was seen by mTLS": {"attestedAgentSpiffeId: 'spiffe://example.org/ns/b/sa/w', conditions: [{type: Verified, reason: mTLSVerified}]", nil, nil, card.Failed, card.Failed},
	} {
		w := reported(t, c.status)
		w.Runtime = new(Report)
		if s := judge(w, new(trust.Policy), c.served, c.stored); s.State != c.state || s.Kelpie != c.kelpie {
			t.Errorf("%s: state %s, kelpie %s", name, s.State, s.Kelpie)
		}
	}
}

func TestAVerdictFromWhenChecksWereOnIsStale(t *testing.T) {
	for _, checks := range []bool{true, false} {
		if s := judge(reported(t, signedCard+ownSigner), &trust.Policy{Operator: &platform.Operator{Checks: checks}}, nil, nil); s.Stale == checks {
			t.Errorf("with checks %t, stale is %t", checks, s.Stale)
		}
	}
}

func TestAChangeVoidsAPassButNotAFailure(t *testing.T) {
	policy := new(trust.Policy)
	for name, c := range map[string]struct {
		change        func(*Workload)
		policy        *trust.Policy
		pass, failure bool
	}{
		"nothing":       {func(*Workload) {}, policy, true, true},
		"a rollout":     {func(w *Workload) { w.Generation++ }, policy, false, true},
		"a pod":         {func(w *Workload) { w.Ready++ }, policy, false, true},
		"the card":      {func(w *Workload) { w.Report.Card = []byte("{}") }, policy, false, true},
		"the bundle":    {func(*Workload) {}, new(trust.Policy), false, true},
		"a replacement": {func(w *Workload) { w.UID = "other" }, policy, false, false},
	} {
		for state, want := range map[card.State]bool{card.Verified: c.pass, card.Failed: c.failure} {
			served, now := servedCheck{check: &Check{Verdict: card.Verdict{State: state}}, of: reported(t, signedCard), policy: policy}, reported(t, signedCard)
			if c.change(now); (served.validFor(now, c.policy) != nil) != want {
				t.Errorf("after a change of %s, %s stands: %t", name, state, !want)
			}
		}
	}
}
