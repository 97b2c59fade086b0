package fleet

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/kelpie-tui/kelpie/backend/trust"
	"github.com/kelpie-tui/kelpie/card"
	"github.com/kelpie-tui/kelpie/internal/words"
)

// Copy says what one of kelpie's verdicts is about.
type Copy string

// What kelpie can judge.
const (
	Served         Copy = "served card"
	StoredCopy     Copy = "stored copy"
	RecordedSigner Copy = "recorded signer"
)

// Check is kelpie's verdict on one copy of a card.
type Check struct {
	card.Verdict
	Of     Copy
	At     time.Time
	Digest [32]byte // of what the operator would store of that copy
}

// Signature is the operator's verdict and kelpie's, side by side.
type Signature struct {
	State    card.State // the worse of the two
	Operator Finding
	Kelpie   card.State
	Since    time.Time // when the cluster first showed State; zero if only the served card does
	Decisive *Check    // the check behind Kelpie, or nil

	Served, Stored *Check // nil until that copy has been checked
	Expected       card.Identity
	Signer         string
	Binding        card.Binding // of Signer, when there is one

	Pending     bool  // the operator's verdict has not arrived
	Unreadable  error // why it cannot be read
	Unreachable error // why kelpie's last attempt got no card
	SyncFailed  bool  // the operator cannot fetch the card
	Stale       bool  // its verdict is left from an earlier fetch, or from when checks were on
}

// judge puts together what is known of a workload's signature.
func judge(w *Workload, policy *trust.Policy, served, stored *Check) Signature {
	s := Signature{Operator: w.Report.Finding(), Kelpie: card.Unchecked, Served: served, Stored: stored, Expected: w.expected(policy)}
	_, s.SyncFailed = w.Report.SyncFailure()
	switchedOff := policy.Operator != nil && !policy.Operator.Checks && s.Operator.Method != ""
	s.Stale = s.SyncFailed && w.Report.Card != nil || switchedOff

	var recorded *Check
	if r := w.Report; r != nil {
		if r.MutualTLS {
			s.Signer = r.Peer
		}
		if s.Signer = cmp.Or(s.Signer, r.Signer); s.Signer != "" {
			recorded = judgeSigner(&s, r, policy)
		}
	}
	for _, check := range []*Check{stored, served} {
		if check != nil && check.Authentic() && check.Signer != "" && (check == served || s.Signer == "") && recorded == nil {
			s.Signer, s.Binding = check.Signer, check.Binding
		}
	}

	// Storing drops fields, which can break a signature. So the served bytes overrule the stored copy of the same card.
	if stored != nil && (stored.State == card.Verified || served != nil && served.Digest == stored.Digest) {
		stored = nil // and a stored copy never confirms
	}
	for _, check := range []*Check{served, recorded, stored} {
		if check != nil && card.Worse(s.Kelpie, check.State) != s.Kelpie {
			s.Kelpie, s.Decisive = check.State, check
		}
	}
	switch s.State = card.Worse(s.Operator.State, s.Kelpie); {
	case s.State == s.Operator.State || recorded != nil:
		s.Since = s.Operator.Since
	case s.Stored != nil && s.Stored.State == s.State && s.Stored.Cause != card.Untrusted && s.Stored.Cause != card.OtherDomain: // those may be the bundle's doing
		s.Since = w.Runtime.Changed
	}
	return s
}

// judgeSigner fails a card whose recorded signer may not sign for it. The operator accepts any in the trust domain.
func judgeSigner(s *Signature, r *Report, policy *trust.Policy) *Check {
	s.Binding = policy.Bind(s.Signer, s.Expected)
	if s.Expected.Domain == "" && s.Binding.Cause == "" && r.Bound != nil && !*r.Bound && strings.Contains(r.BoundMessage, s.Signer) {
		// The operator knows the trust domain even when kelpie does not.
		s.Binding = card.Binding{Cause: card.OtherDomain, Note: "its signer is in another trust domain: " + r.BoundMessage}
	}
	if s.Binding.Cause == "" {
		return nil
	}
	return &Check{Of: RecordedSigner, At: r.Changed, Verdict: card.Verdict{State: card.Failed, Cause: s.Binding.Cause, Reason: s.Binding.Note, Signer: s.Signer}}
}

func (w *Workload) expected(policy *trust.Policy) card.Identity {
	var boundTo string
	if w.Report != nil {
		boundTo = w.Report.Domain
	}
	return policy.Identity(w.Namespace, w.ServiceAccount, boundTo)
}

// WithServed returns the workload as it stands once its served card has been judged.
func (w *Workload) WithServed(policy *trust.Policy, served *Check) *Workload {
	checked := *w
	checked.Signature = judge(w, policy, served, w.Signature.Stored)
	checked.Signature.Pending, checked.Signature.Unreadable = w.Signature.Pending, w.Signature.Unreadable
	return &checked
}

// Verify judges one copy of the workload's card.
func (w *Workload) Verify(policy *trust.Policy, c *card.Card, of Copy) *Check {
	rules := policy.Trust
	if of == StoredCopy {
		rules.Keys = nil // the A2A forms cover fields that storing drops
	}
	now := time.Now()
	return &Check{rules.Verify(c, w.expected(policy), now), of, now, c.Digest()}
}

// OnOperatorsWord reports whether the card counts as verified only because the operator says so.
func (s Signature) OnOperatorsWord() bool {
	return s.State == card.Verified && s.Kelpie != card.Verified
}

// Identity is how a card's signer compares with its workload.
type Identity string

// The identities.
const (
	OwnSigner      Identity = "bound"    // it is the workload
	AcceptedSigner Identity = "accepted" // it may sign, though it is not the workload
	ForeignSigner  Identity = "foreign"
	UnknownSigner  Identity = "unknown"
)

// Identity compares the signer with the workload. A good signer of some other copy says nothing for a served card that nobody trusted has signed.
func (s Signature) Identity() Identity {
	switch {
	case s.Signer != "" && s.Binding.Cause != "":
		return ForeignSigner
	case s.Signer == "", s.Kelpie == card.Failed && !s.Decisive.Authentic():
		return UnknownSigner
	case s.Binding.Exact:
		return OwnSigner
	}
	return AcceptedSigner
}

// Warnings returns what is odd about a signature that holds.
func (s Signature) Warnings() []string {
	if check := cmp.Or(s.Served, s.Stored); check != nil && check.Authentic() {
		return check.Warnings
	}
	return nil
}

// Cause returns the kind of reason for the state.
func (s Signature) Cause() card.Cause {
	detail := s.Operator.Detail
	switch {
	case s.Decisive != nil && s.Kelpie == s.State:
		return s.Decisive.Cause
	case s.State == card.Unsigned:
		return card.NoSignature
	case s.State != card.Failed:
		return ""
	case s.Operator.Method != JWS:
		return card.Cause("the operator's " + s.Operator.Method.Title() + " check")
	case strings.Contains(detail, "unknown authority"):
		return card.Untrusted
	case strings.Contains(detail, "does not belong to trust domain"):
		return card.OtherDomain
	case strings.Contains(detail, "SAN validation"):
		return card.NoIdentity
	case strings.HasPrefix(detail, "No signature verified") && s.Kelpie == card.Unchecked:
		return card.Mismatch
	}
	return "rejected by the operator"
}

// Title is the method as people write it.
func (m Method) Title() string {
	return map[Method]string{JWS: "JWS", MutualTLS: "mTLS", BySigstore: "Sigstore"}[m]
}

// Why says in a sentence or two what the state rests on.
func (s Signature) Why() string {
	operator, check := s.Operator, s.Decisive
	switch {
	case check != nil && s.Kelpie == s.State:
		text := words.Sentence(fmt.Sprintf("%s: %s", check.subject(), check.Reason))
		switch {
		case operator.State == card.Verified && s.State != card.Verified:
			text += " The operator calls it verified."
		case operator.Audit:
			text += " The operator rejected it too, but in audit mode it is still serving."
		case operator.State == card.Failed:
			text += " The operator rejected it too."
		case check.Of == StoredCopy && check.Cause == card.Mismatch && s.Served == nil:
			text += " Storing breaks some signatures, so check the served card before you act."
		}
		if check.Of == Served && time.Since(check.At) > time.Minute {
			text += " Checked " + words.Ago(check.At) + "."
		}
		return text
	case operator.State == card.Failed:
		text := fmt.Sprintf("The operator rejected this card%s: %s.", when(operator.Since), operator.Said())
		if operator.Audit {
			text += " Audit mode: it is still serving."
		}
		return text
	case operator.State == card.Verified && s.Served != nil:
		return fmt.Sprintf("The operator verified this card by %s, but kelpie cannot: %s.", operator.Method.Title(), s.Served.Reason)
	case operator.State == card.Verified:
		return fmt.Sprintf("The operator verified this card by %s. kelpie has not checked what the agent serves.", operator.Method.Title())
	case operator.State == card.Unsigned:
		return "The card has no signature, so nothing vouches for it."
	case s.Pending:
		return "The operator's verdict has not arrived yet."
	case s.Unreadable != nil:
		return words.Sentence("the operator's verdict cannot be read: " + s.Unreadable.Error())
	case s.Served != nil:
		return words.Sentence("the served card cannot be judged: " + s.Served.Reason)
	case s.Stored != nil && s.Stored.State == card.Verified:
		return "The stored copy's signature holds, but nobody has checked what the agent serves."
	}
	return "Nobody has checked this card's signature."
}

func (c *Check) subject() string {
	outcome := map[card.State]string{card.Failed: "fails", card.Partial: "is partly signed", card.Unsigned: "is not vouched for", card.Verified: "is verified"}[c.State]
	if c.Of == RecordedSigner {
		return "this card " + outcome
	}
	return fmt.Sprintf("the %s %s", c.Of, outcome)
}

// Said returns the operator's words on one line.
func (f Finding) Said() string {
	return strings.TrimSuffix(words.Clip(cmp.Or(f.Detail, "it gave no reason"), 300), ".")
}

func when(t time.Time) string {
	if t.IsZero() {
		return ""
	}
	return " " + words.Ago(t)
}
