package card

import (
	"crypto/x509"
	"encoding/base64"
	"errors"
	"fmt"
	"time"

	"github.com/spiffe/go-spiffe/v2/bundle/x509bundle"
	"github.com/spiffe/go-spiffe/v2/spiffeid"
	"github.com/spiffe/go-spiffe/v2/svid/x509svid"
)

const (
	maxChain         = 10
	maxOperatorChain = 3
	// A pod signs as soon as it has its certificate, and the reader's clock may be behind.
	clockSkew = 5 * time.Minute
)

// chain returns the certificates of the x5c header, leaf first.
func (s Signature) chain() ([]*x509.Certificate, error) {
	if s.Certificates > maxChain {
		return nil, fmt.Errorf("its chain is longer than the limit of %d certificates", maxChain)
	}
	var chain []*x509.Certificate
	for i, item := range s.header.Get("x5c").Items() {
		der, err := base64.StdEncoding.DecodeString(item.Str())
		if err != nil {
			return nil, fmt.Errorf("certificate %d of its chain is not base64", i+1)
		}
		cert, err := x509.ParseCertificate(der)
		if err != nil {
			return nil, fmt.Errorf("certificate %d of its chain cannot be read: %w", i+1, err)
		}
		chain = append(chain, cert)
	}
	return chain, nil
}

// signerOf returns the one SPIFFE ID of a leaf certificate, or "".
func signerOf(leaf *x509.Certificate) string {
	id, err := x509svid.IDFromCert(leaf)
	if err != nil {
		return ""
	}
	return id.String()
}

// issued returns the path from the leaf to a root of the bundle, at a time when the leaf was valid.
// A pod signs once and may outlive its certificate, so expiry alone is only a warning.
func (b *Bundle) issued(chain []*x509.Certificate, now time.Time) (path []*x509.Certificate, operatorAgrees bool, err error) {
	leaf := chain[0]
	id, _ := spiffeid.FromString(signerOf(leaf))
	// The roots vouch for whatever domain the leaf names; Bind then judges that domain.
	roots := x509bundle.FromX509Authorities(id.TrustDomain(), b.Roots)
	latest := now
	if latest.After(leaf.NotAfter) {
		latest = leaf.NotAfter
	}
	for i, at := range []time.Time{leaf.NotBefore.Add(time.Second), latest} {
		_, paths, failed := x509svid.Verify(chain, roots, x509svid.WithTime(at))
		if failed == nil {
			return paths[0], i == 0 && len(chain) <= maxOperatorChain, nil
		}
		if _, unknown := errors.AsType[x509.UnknownAuthorityError](failed); unknown {
			return nil, false, fmt.Errorf("its certificate comes from %q, which is not in the trust bundle", chain[len(chain)-1].Issuer)
		}
		err = fmt.Errorf("its certificate chain is not valid: %w", failed)
	}
	return nil, false, err
}
