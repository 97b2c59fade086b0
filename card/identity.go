package card

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/spiffe/go-spiffe/v2/spiffeid"
)

// Identity is who should have signed a card. Whatever is empty is not checked.
type Identity struct {
	ID                        string // one exact SPIFFE ID, in place of the rest
	Domain                    string
	Namespace, ServiceAccount string
}

// ParseIdentity returns the Identity that only this SPIFFE ID has.
func ParseIdentity(id string) (Identity, error) {
	parsed, err := spiffeid.FromString(id)
	if err != nil {
		return Identity{}, fmt.Errorf("%q is not a SPIFFE ID such as spiffe://example.org/ns/team1/sa/weather: %w", id, err)
	}
	return Identity{ID: id, Domain: parsed.TrustDomain().Name()}, nil
}

func (i Identity) String() string {
	if i.ID != "" || i.Namespace == "" {
		return i.ID
	}
	return fmt.Sprintf("spiffe://%s/ns/%s/sa/%s", cmp.Or(i.Domain, "*"), i.Namespace, i.ServiceAccount)
}

// Binding is how a signer compares with who should have signed.
type Binding struct {
	Cause Cause  // why it may not sign; empty when it may
	Exact bool   // it is the very identity that was expected
	Note  string // the detail, as a clause
}

// Bind compares a signer's SPIFFE ID with the identity that was expected.
func (t Trust) Bind(signer string, want Identity) Binding {
	id, err := spiffeid.FromString(signer)
	if err != nil {
		return Binding{Cause: NoIdentity, Note: fmt.Sprintf("its signer %q is not a SPIFFE ID", signer)}
	}
	domain, wantDomain := id.TrustDomain().Name(), cmp.Or(want.Domain, t.Bundle.Domain())
	steps := strings.Split(id.Path(), "/")
	isWorkload := len(steps) == 5 && steps[1] == "ns" && steps[3] == "sa"
	isOwn := isWorkload && steps[2] == want.Namespace && steps[4] == want.ServiceAccount
	switch {
	case signer == want.ID, want.ID == "" && isOwn && (wantDomain == "" || domain == wantDomain):
		return Binding{Exact: true}
	case want.ID == "" && slices.Contains(t.Signers, signer):
		return Binding{Note: "its signer " + signer + " is trusted by the config file"}
	case wantDomain != "" && domain != wantDomain:
		return Binding{Cause: OtherDomain, Note: fmt.Sprintf("it was signed in trust domain %s, not %s", domain, wantDomain)}
	case want.ID != "":
		return Binding{Cause: OtherWorkload, Note: fmt.Sprintf("it was signed by %s, not by %s", signer, want.ID)}
	case want.Namespace == "":
		return Binding{Note: "its signer was not compared with a workload; name one with --signer"}
	case isWorkload:
		return Binding{Cause: OtherWorkload, Note: fmt.Sprintf("it was signed by service account %s/%s, not by its own, %s/%s",
			steps[2], steps[4], want.Namespace, want.ServiceAccount)}
	}
	return Binding{Note: "its signer " + signer + " is in the trust domain, but names no workload to compare"}
}
