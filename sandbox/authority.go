package sandbox

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/sha256"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/base64"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"net/url"
	"strings"
	"time"

	"github.com/go-jose/go-jose/v4"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/kelpie-tui/kelpie/card"
)

// Authority stands in for SPIRE: it issues workload certificates under a root that is made anew for each run.
type Authority struct {
	Domain string
	root   *x509.Certificate
	key    *ecdsa.PrivateKey
}

// NewAuthority returns the authority of a trust domain.
func NewAuthority(domain string) (a *Authority, err error) {
	a = &Authority{Domain: domain}
	a.root, a.key, err = a.issue(&x509.Certificate{
		Subject: pkix.Name{CommonName: "kelpie demo root"}, URIs: []*url.URL{{Scheme: "spiffe", Host: domain}},
		NotBefore: time.Now().AddDate(0, -1, 0), NotAfter: time.Now().AddDate(1, 0, 0),
		IsCA: true, BasicConstraintsValid: true, KeyUsage: x509.KeyUsageCertSign,
	})
	return a, err
}

func (a *Authority) issue(template *x509.Certificate) (*x509.Certificate, *ecdsa.PrivateKey, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, nil, err
	}
	parent, signer := a.root, a.key
	if parent == nil {
		parent, signer = template, key
	}
	der, err := x509.CreateCertificate(rand.Reader, template, parent, key.Public(), signer)
	if err != nil {
		return nil, nil, err
	}
	cert, err := x509.ParseCertificate(der)
	return cert, key, err
}

// Bundle returns the trust bundle in PEM.
func (a *Authority) Bundle() string {
	return string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: a.root.Raw}))
}

// ID returns the SPIFFE ID of a service account.
func (a *Authority) ID(namespace, account string) string {
	return fmt.Sprintf("spiffe://%s/ns/%s/sa/%s", a.Domain, namespace, account)
}

// Signing says how to sign a card.
type Signing struct {
	ID           string
	Expired      bool
	OperatorOnly bool // leave out the second signature, which covers the whole card
}

// Sign returns the card with its signatures, and the key's id.
func (a *Authority) Sign(unsigned []byte, how Signing) (signed []byte, keyID string, err error) {
	id, err := url.Parse(how.ID)
	if err != nil {
		return nil, "", err
	}
	from, lifetime := time.Now().Add(-10*time.Minute), 24*time.Hour
	if how.Expired {
		from, lifetime = time.Now().Add(-7*time.Hour), 4*time.Hour
	}
	leaf, key, err := a.issue(&x509.Certificate{URIs: []*url.URL{id}, NotBefore: from, NotAfter: from.Add(lifetime), KeyUsage: x509.KeyUsageDigitalSignature})
	if err != nil {
		return nil, "", err
	}
	keyID = fmt.Sprintf("%.8x", sha256.Sum256(leaf.Raw))
	signer, err := jose.NewSigner(jose.SigningKey{Algorithm: jose.ES256, Key: key},
		new(jose.SignerOptions).WithType("JOSE").WithHeader("kid", keyID).WithHeader("x5c", []string{base64.StdEncoding.EncodeToString(leaf.Raw)}))
	if err != nil {
		return nil, "", err
	}

	parsed, err := card.Parse(unsigned)
	if err != nil {
		return nil, "", err
	}
	operators, err := parsed.OperatorPayload()
	if err != nil {
		return nil, "", err
	}
	payloads := [][]byte{operators}
	if whole := jsontext.Value(unsigned).Clone(); !how.OperatorOnly {
		if err := whole.Canonicalize(); err != nil {
			return nil, "", err
		}
		payloads = append(payloads, whole)
	}
	var signatures []signature
	for _, payload := range payloads {
		jws, err := signer.Sign(payload)
		if err != nil {
			return nil, "", err
		}
		detached, err := jws.DetachedCompactSerialize()
		if err != nil {
			return nil, "", err
		}
		protected, value, _ := strings.Cut(detached, "..")
		signatures = append(signatures, signature{protected, value})
	}
	list, err := json.Marshal(signatures)
	return fmt.Appendf(nil, `%s,"signatures":%s}`, unsigned[:len(unsigned)-1], list), keyID, err
}

type signature struct {
	Protected string `json:"protected"`
	Signature string `json:"signature"`
}
