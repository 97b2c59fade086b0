package card

import (
	"crypto"
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/rsa"
	"encoding/asn1"
	"encoding/base64"
	"errors"
	"fmt"
	"math/big"
	"slices"
	"strings"

	"github.com/go-jose/go-jose/v4"
)

// Only public-key algorithms: with none or an HMAC, anyone who can check a card could sign one.
var algorithms = []jose.SignatureAlgorithm{
	jose.ES256, jose.ES384, jose.ES512, jose.RS256, jose.RS384, jose.RS512, jose.PS256, jose.PS384, jose.PS512, jose.EdDSA,
}

var curveBits = map[string]int{"ES256": 256, "ES384": 384, "ES512": 521}

// jws is a signature that is ready to be checked against payloads.
type jws struct {
	*jose.JSONWebSignature
	algorithm string
	der       bool // its ECDSA value was ASN.1, which the operator accepts and JWS does not
}

// parse returns the entry as a JWS, or a clause that says why it is none.
func (s Signature) parse() (*jws, error) {
	value, err := base64.RawURLEncoding.DecodeString(s.value)
	switch {
	case s.err != nil:
		return nil, fmt.Errorf("its protected header %w", s.err)
	case repeatedKey(s.header, nil) != "":
		return nil, errors.New("its protected header repeats a key")
	case !slices.Contains(algorithms, jose.SignatureAlgorithm(s.Algorithm)):
		return nil, fmt.Errorf("its algorithm %q is not a public-key signature that A2A allows", s.Algorithm)
	case s.header.Get("crit") != nil || s.header.Get("b64") != nil:
		return nil, errors.New("its header asks for a JWS extension (crit or b64), which cards do not use")
	case err != nil || len(value) == 0:
		return nil, errors.New("its value is empty or not unpadded base64url")
	}
	parsed := &jws{algorithm: s.Algorithm}
	if size := (curveBits[s.Algorithm] + 7) / 8; size > 0 && len(value) != 2*size {
		var point struct{ R, S *big.Int }
		if rest, err := asn1.Unmarshal(value, &point); err == nil && len(rest) == 0 && max(point.R.BitLen(), point.S.BitLen()) <= 8*size {
			value, parsed.der = append(point.R.FillBytes(make([]byte, size)), point.S.FillBytes(make([]byte, size))...), true
		}
	}
	if parsed.JSONWebSignature, err = jose.ParseSignedCompact(s.protected+".."+base64.RawURLEncoding.EncodeToString(value), algorithms); err != nil {
		return nil, fmt.Errorf("its header cannot be read: %s", strings.TrimPrefix(err.Error(), "go-jose/go-jose: "))
	}
	return parsed, nil
}

// fits reports whether key is of the type and strength that the algorithm needs.
func (j *jws) fits(key crypto.PublicKey) bool {
	switch key := key.(type) {
	case *ecdsa.PublicKey:
		return key.Curve.Params().BitSize == curveBits[j.algorithm]
	case *rsa.PublicKey:
		return key.N.BitLen() >= 2048 && key.N.BitLen() <= 16384 && (j.algorithm[0] == 'R' || j.algorithm[0] == 'P')
	case ed25519.PublicKey:
		return j.algorithm == string(jose.EdDSA)
	}
	return false
}

// holdsFor returns the payloads that key signed.
func (j *jws) holdsFor(key crypto.PublicKey, payloads []payload) []payload {
	var held []payload
	tried := map[string]bool{} // most cards are the same bytes in several forms
	for _, p := range payloads {
		holds, known := tried[string(p.bytes)]
		if !known && len(held) == 0 { // one signature cannot hold for other bytes too
			holds = j.DetachedVerify(p.bytes, key) == nil
			tried[string(p.bytes)] = holds
		}
		if holds {
			held = append(held, p)
		}
	}
	return held
}
