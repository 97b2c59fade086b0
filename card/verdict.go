package card

import (
	"crypto/x509"
	"fmt"
	"slices"
	"time"

	"github.com/kelpie-tui/kelpie/internal/words"
)

// Cause is the kind of reason why a card is not verified. Cards with one cause usually need one fix.
type Cause string

// The causes.
const (
	Unreadable    Cause = "unreadable"
	Ambiguous     Cause = "ambiguous document"
	Malformed     Cause = "malformed signature"
	Mismatch      Cause = "signature mismatch"
	Untrusted     Cause = "untrusted authority"
	NotYetValid   Cause = "certificate not yet valid"
	NoIdentity    Cause = "no SPIFFE ID"
	OtherDomain   Cause = "another trust domain"
	OtherWorkload Cause = "another workload's signature"
	NoKey         Cause = "no key"
	NoSignature   Cause = "no signature"
	Uncovered     Cause = "uncovered fields"
)

// Verdict is kelpie's judgement of one copy of a card.
type Verdict struct {
	State     State         `json:"state"`
	Cause     Cause         `json:"cause,omitempty"`
	Reason    string        `json:"reason"` // a clause about the card: "it has no signature"
	Signer    string        `json:"signer"` // the SPIFFE ID in the certificate; only a claim unless Authentic
	KeyID     string        `json:"keyId"`
	Algorithm string        `json:"algorithm,omitempty"`
	Form      Form          `json:"form"`
	Forms     []Form        `json:"forms"`     // every form that the signature holds for
	Uncovered []string      `json:"uncovered"` // JSON Pointers, with those that the user allows
	Warnings  []string      `json:"warnings"`
	Notes     []string      `json:"notes"`
	Chain     []Certificate `json:"chain,omitempty"`
	TrustedBy string        `json:"trustedBy,omitempty"` // the source of the bundle or keys that vouch for the signer
	Binding   Binding       `json:"-"`
}

// Authentic reports whether a trusted key really made the signature, whoever it belongs to.
func (v Verdict) Authentic() bool { return v.TrustedBy != "" && v.Form != "" }

// Certificate is one link of a signer's chain.
type Certificate struct {
	Subject   string    `json:"subject"`
	Issuer    string    `json:"issuer"`
	NotBefore time.Time `json:"notBefore"`
	NotAfter  time.Time `json:"notAfter"`
	Root      bool      `json:"root,omitzero"` // from the trust bundle
}

func describeChain(chain []*x509.Certificate, rooted bool) []Certificate {
	out := make([]Certificate, len(chain))
	for i, cert := range chain {
		out[i] = Certificate{cert.Subject.String(), cert.Issuer.String(), cert.NotBefore, cert.NotAfter, rooted && i == len(chain)-1}
		if len(cert.URIs) == 1 && (!cert.IsCA || out[i].Subject == "") {
			out[i].Subject = cert.URIs[0].String()
		}
	}
	return out
}

func (v Verdict) fail(cause Cause, format string, args ...any) Verdict {
	v.State, v.Cause, v.Reason = Failed, cause, fmt.Sprintf(format, args...)
	return v
}

// rank orders the verdicts on a card's several signatures, best first. One by an unknown key ranks below one that is
// wrong, or adding it would hide the wrong one. One that holds, and lacks only a bundle, may be as good as any.
func (v Verdict) rank() int {
	return slices.Index([]bool{
		v.State == Verified, v.State == Partial, v.State == Unchecked && v.Form != "", v.State == Failed && v.Cause != Malformed, v.State == Unchecked, true,
	}, true)
}

func (v Verdict) tellsMoreThan(other Verdict) bool {
	return v.Form != "" && (other.Form == "" || len(v.Uncovered) < len(other.Uncovered))
}

// Advice returns what to do about a cause.
func (c Cause) Advice() string {
	switch c {
	case Mismatch:
		return "The card changed after it was signed. If no release explains that, quarantine the agent; otherwise restart it so that it signs again."
	case Untrusted:
		return "If other agents fail alike, check the trust bundle. If only this one does, restart it to sign again, and quarantine it if that does not help."
	case OtherWorkload, OtherDomain:
		return "Quarantine the agent. If this signer may sign for any workload, list it under trust.signers in the config file instead."
	case NotYetValid:
		return "Check the clocks of this machine and of the SPIRE server."
	case Unreadable, Ambiguous, Malformed, NoIdentity:
		return "Fix what serves or signs the card. Until then nothing in it can be trusted."
	case NoKey:
		return "Give kelpie the trust bundle (--bundle) or the signer's keys (--jwks)."
	case NoSignature:
		return "Have the agent sign its card, for instance with the platform's signing init container."
	case Uncovered:
		return "Read the uncovered fields yourself. Sign the whole card to cover them, or accept them with --allow-uncovered."
	}
	return ""
}

func expiryWarning(leaf Certificate, now time.Time) []string {
	if !now.After(leaf.NotAfter) {
		return nil
	}
	return []string{fmt.Sprintf("its signing certificate expired %s ago", words.Span(now.Sub(leaf.NotAfter)))}
}
