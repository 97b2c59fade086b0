package fleet

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/kelpie-tui/kelpie/backend/kube"
	"github.com/kelpie-tui/kelpie/card"
)

// Condition is one entry of an object's status.conditions.
type Condition struct {
	Type    string    `json:"type"`
	Status  string    `json:"status"`
	Reason  string    `json:"reason"`
	Message string    `json:"message"`
	Since   time.Time `json:"lastTransitionTime"`
}

// Conditions is an object's status.conditions.
type Conditions []Condition

// Find returns the condition of that type, or the zero value.
func (all Conditions) Find(kind string) Condition {
	for _, c := range all {
		if c.Type == kind {
			return c
		}
	}
	return Condition{}
}

// Report is what the operator recorded about a workload, in an AgentCard or an AgentRuntime.
type Report struct {
	Ref        kube.Ref
	Target     Key
	Conditions Conditions

	Card    []byte // the stored copy, or nil
	Signed  bool
	Skills  []Skill
	Changed time.Time // when the stored copy last changed

	ValidSignature         *bool
	Details, KeyID, Signer string
	Peer                   string // the SPIFFE ID that it saw over mTLS
	MutualTLS              bool

	Bound        *bool
	BoundMessage string
	Strict       bool
	Domain       string // the trust domain that the AgentCard binds to
	Sigstore     Sigstore
}

// Sigstore is what the operator recorded of a card's Sigstore bundle.
type Sigstore struct {
	Verified   bool           `json:"sigstoreBundleVerified"`
	Identity   string         `json:"sigstoreIdentity"`
	LogIndex   jsontext.Value `json:"rekorLogIndex"`
	Repository string         `json:"slsaRepository"`
	Commit     string         `json:"slsaCommitSHA"`
}

type targetRef struct {
	Kind string `json:"kind"`
	Name string `json:"name"`
}

type agentCard struct {
	kube.Meta `json:"metadata"`
	Spec      struct {
		TargetRef       targetRef `json:"targetRef"`
		IdentityBinding struct {
			Strict      bool   `json:"strict"`
			TrustDomain string `json:"trustDomain"`
		} `json:"identityBinding"`
	} `json:"spec"`
	Status struct {
		Sigstore
		Card           jsontext.Value `json:"card"`
		Conditions     Conditions     `json:"conditions"`
		ValidSignature *bool          `json:"validSignature"`
		Details        string         `json:"signatureVerificationDetails"`
		KeyID          string         `json:"signatureKeyId"`
		Signer         string         `json:"signatureSpiffeId"`
		Peer           string         `json:"attestedAgentSpiffeId"`
		LastSync       time.Time      `json:"lastSyncTime"`
		Binding        *struct {
			Bound   bool   `json:"bound"`
			Message string `json:"message"`
		} `json:"bindingStatus"`
	} `json:"status"`
}

func fromAgentCard(r kube.Resource, from *agentCard) *Report {
	status := &from.Status
	report := &Report{
		Ref: r.Named(from.Namespace, from.Name), Target: Key{from.Namespace, from.Spec.TargetRef.Name, from.Spec.TargetRef.Kind},
		Conditions: status.Conditions.interned(), Changed: status.LastSync, Sigstore: status.Sigstore,
		ValidSignature: status.ValidSignature, Details: status.Details, KeyID: status.KeyID, Signer: status.Signer,
		Peer: status.Peer, MutualTLS: status.Conditions.Find("Verified").Reason == "mTLSVerified",
		Strict: from.Spec.IdentityBinding.Strict, Domain: from.Spec.IdentityBinding.TrustDomain,
	}
	if binding := status.Binding; binding != nil {
		report.Bound, report.BoundMessage = &binding.Bound, binding.Message
	}
	report.store(status.Card)
	return report
}

type agentRuntime struct {
	kube.Meta `json:"metadata"`
	Spec      struct {
		TargetRef targetRef `json:"targetRef"`
	} `json:"spec"`
	Status struct {
		Conditions Conditions `json:"conditions"`
		// The card's own fields stand beside the operator's; whatever is not named here is the card.
		Card struct {
			ValidSignature *bool          `json:"validSignature"`
			Details        string         `json:"signatureVerificationDetails"`
			KeyID          string         `json:"signatureKeyID"`
			Peer           string         `json:"attestedAgentSpiffeID"`
			Security       string         `json:"transportSecurity"`
			Fetched        time.Time      `json:"lastCardFetchTime"`
			Hash           string         `json:"cardHash"`
			Protocol       string         `json:"protocol"`
			Fields         jsontext.Value `json:",embed"`
		} `json:"card"`
	} `json:"status"`
}

func fromAgentRuntime(r kube.Resource, from *agentRuntime) *Report {
	status := &from.Status.Card
	report := &Report{
		Ref: r.Named(from.Namespace, from.Name), Target: Key{from.Namespace, from.Spec.TargetRef.Name, from.Spec.TargetRef.Kind},
		Conditions: from.Status.Conditions.interned(), Changed: status.Fetched,
		ValidSignature: status.ValidSignature, Details: status.Details, KeyID: status.KeyID, Peer: status.Peer, MutualTLS: status.Security == "mtls",
	}
	report.store(status.Fields)
	return report
}

// store keeps the card, and reads only what the list shows: a full parse of thousands would delay every verdict.
func (r *Report) store(raw jsontext.Value) {
	if raw.Kind() != '{' {
		return
	}
	var glance struct {
		Signatures []struct{} `json:"signatures"`
		Skills     []Skill    `json:"skills"`
	}
	_ = json.Unmarshal(raw, &glance) // the CRD's schema has checked the types
	r.Card, r.Signed, r.Skills = raw, len(glance.Signatures) > 0, glance.Skills
}

// IsRuntime reports whether this is an AgentRuntime, whose stored copy is the only one that can be verified again.
func (r *Report) IsRuntime() bool { return r.Ref.Kind == "AgentRuntime" }

// Method is the check behind the operator's verdict.
type Method string

// The operator's checks.
const (
	JWS        Method = "jws"
	MutualTLS  Method = "mtls"
	BySigstore Method = "sigstore"
)

// Finding is the operator's verdict on a card.
type Finding struct {
	State  card.State
	Method Method
	Detail string    // its own words
	Since  time.Time // when it came to this verdict
	Audit  bool      // a failure that it only reports
}

// Finding reads the verdict from the whole status. The Verified condition alone will not do:
// it flickers on some installs, and is absent on others.
func (r *Report) Finding() Finding {
	if r == nil {
		return Finding{State: card.Unchecked}
	}
	signature, verified, sigstore := r.Conditions.Find("SignatureVerified"), r.Conditions.Find("Verified"), r.Conditions.Find("SigstoreVerified")
	by := func(state card.State, method Method, c Condition, detail string) Finding {
		return Finding{state, method, cmp.Or(detail, c.Message), cmp.Or(c.Since, r.Changed), state == card.Failed && strings.HasSuffix(c.Reason, "Audit")}
	}
	checked := r.ValidSignature != nil
	switch {
	case strings.HasPrefix(sigstore.Reason, "SigstoreVerificationFailed"):
		return by(card.Failed, BySigstore, sigstore, "")
	case verified.Reason == "FetchFailed":
		return by(card.Failed, MutualTLS, verified, "")
	case r.MutualTLS:
		return by(card.Verified, MutualTLS, verified, "")
	case checked && *r.ValidSignature && r.Strict && (r.Bound == nil || !*r.Bound):
		return by(card.Failed, JWS, r.Conditions.Find("Bound"), r.BoundMessage)
	case checked && *r.ValidSignature:
		return by(card.Verified, JWS, signature, r.Details)
	case checked && r.Signed:
		return by(card.Failed, JWS, signature, r.Details)
	case r.Sigstore.Verified:
		return by(card.Verified, BySigstore, sigstore, "")
	case r.Card != nil && !r.Signed:
		return Finding{State: card.Unsigned, Since: r.Changed}
	}
	return Finding{State: card.Unchecked}
}

// Synced returns the Synced condition's status, or nil when there is none.
func (r *Report) Synced() *bool {
	if r == nil || r.Conditions.Find("Synced").Status == "" {
		return nil
	}
	return new(r.Conditions.Find("Synced").Status == "True")
}

// SyncFailure returns the Synced condition when the operator could not fetch the card at all, which says nothing of its signature.
func (r *Report) SyncFailure() (Condition, bool) {
	if r == nil {
		return Condition{}, false
	}
	synced := r.Conditions.Find("Synced")
	return synced, synced.Status == "False" && !slices.Contains([]string{"SignatureInvalid", "SigstoreVerificationFailed"}, synced.Reason)
}
