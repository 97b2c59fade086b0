package card

import (
	"bytes"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/go-jose/go-jose/v4"
	"github.com/spiffe/go-spiffe/v2/bundle/spiffebundle"
	"github.com/spiffe/go-spiffe/v2/bundle/x509bundle"
	"github.com/spiffe/go-spiffe/v2/spiffeid"

	"github.com/kelpie-tui/kelpie/internal/jsondoc"
)

// Trust is what the user trusts. With the zero value nothing is verified, but a card can still fail.
type Trust struct {
	Bundle         *Bundle
	Keys           *Keys
	Signers        []string // SPIFFE IDs that may sign for any workload
	AllowUncovered []string // fields that may stay outside the signature
}

// Bundle is the root certificates of a SPIFFE trust domain.
type Bundle struct {
	Source string // where it came from, for people
	Roots  []*x509.Certificate
}

// ParseBundle reads a trust bundle in PEM or in SPIFFE's JSON form.
func ParseBundle(data []byte, source string) (*Bundle, error) {
	// Neither form names its trust domain, but the library wants one.
	domain := spiffeid.RequireTrustDomainFromString("unnamed")
	var parsed interface{ X509Authorities() []*x509.Certificate }
	var err error
	if marks := bytes.Count(data, []byte("-----BEGIN")); marks > 0 {
		// The PEM decoder passes over a damaged block, and a root lost that way would fail good cards.
		if parsed, err = x509bundle.Parse(domain, data); err == nil && pemBlocks(data) < marks {
			err = errors.New("one of its PEM blocks is damaged")
		}
	} else if _, err = jsondoc.Parse(data); err != nil {
		err = fmt.Errorf("it is not PEM, and %w", err)
	} else {
		parsed, err = spiffebundle.Parse(domain, data)
	}
	if err == nil && len(parsed.X509Authorities()) == 0 {
		err = errors.New("it holds no X.509 root certificate")
	}
	if err != nil {
		return nil, fmt.Errorf("cannot use %s as a trust bundle: %w", source, err)
	}
	return &Bundle{source, parsed.X509Authorities()}, nil
}

func pemBlocks(data []byte) (n int) {
	for block, rest := pem.Decode(data); block != nil; block, rest = pem.Decode(rest) {
		n++
	}
	return n
}

// Domain returns the trust domain that all the roots name, or "" when they do not agree on one.
func (b *Bundle) Domain() string {
	if b == nil {
		return ""
	}
	var domains []string
	for _, root := range b.Roots {
		if len(root.URIs) != 1 || root.URIs[0].Scheme != "spiffe" {
			return ""
		}
		domains = append(domains, root.URIs[0].Host)
	}
	if len(slices.Compact(domains)) != 1 {
		return ""
	}
	return domains[0]
}

// Keys is a set of public keys that may sign cards.
type Keys struct {
	Source string
	keys   []jose.JSONWebKey
}

// ParseKeys reads a JSON Web Key Set.
func ParseKeys(data []byte, source string) (*Keys, error) {
	fail := func(err error) (*Keys, error) { return nil, fmt.Errorf("cannot use %s as a JWKS: %w", source, err) }
	document, err := jsondoc.Parse(data)
	if err != nil {
		return fail(err)
	}
	set := &Keys{Source: source}
	for i, item := range document.Get("keys").Items() {
		var key jose.JSONWebKey
		// RFC 7517 section 5: a key of an unknown type is passed over.
		if err := key.UnmarshalJSON(item.JSON()); err != nil && !errors.Is(err, jose.ErrUnsupportedKeyType) {
			return fail(fmt.Errorf("keys[%d]: %s", i, strings.TrimPrefix(err.Error(), "go-jose/go-jose: ")))
		}
		if public := key.Public(); public.Valid() && key.Use != "enc" {
			set.keys = append(set.keys, public)
		}
	}
	if len(set.keys) == 0 {
		return fail(errors.New(`it has no public signing key in a "keys" list`))
	}
	return set, nil
}

func (k *Keys) named(id string) []jose.JSONWebKey {
	if k == nil || id == "" {
		return nil
	}
	return (&jose.JSONWebKeySet{Keys: k.keys}).Key(id)
}

// allows reports whether the user accepts that the value at a JSON Pointer is not signed.
// An entry is a field name or a pointer, in which * stands for any one step.
func (t Trust) allows(pointer string) bool {
	steps := strings.Split(pointer, "/")[1:]
	return slices.ContainsFunc(t.AllowUncovered, func(entry string) bool {
		want := strings.Split(strings.TrimPrefix(strings.TrimSpace(entry), "/"), "/")
		return len(want) <= len(steps) && slices.EqualFunc(want, steps[:len(want)], func(w, s string) bool { return w == s || w == "*" })
	})
}
