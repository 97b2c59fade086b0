package card

import (
	"cmp"
	"crypto/x509"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/kelpie-tui/kelpie/internal/jsondoc"
	"github.com/kelpie-tui/kelpie/internal/words"
)

// maxSignatures bounds the work on one card, as each signature is tried against every form.
const maxSignatures = 16

// Verify judges a card from its exact bytes. With several signatures, the best verdict wins.
func (t Trust) Verify(c *Card, want Identity, now time.Time) Verdict {
	var none Verdict
	switch {
	case !c.body.Is(jsondoc.Object):
		return none.fail(Unreadable, "it is %s", strings.TrimPrefix(c.Problems[0].Message, "is "))
	case !utf8.Valid(c.Raw):
		return none.fail(Ambiguous, "it is not valid UTF-8, which readers repair in different ways")
	case repeatedKey(c.document, nil) != "":
		return none.fail(Ambiguous, "it repeats the key %s, so different readers see different cards", repeatedKey(c.document, nil))
	case !c.body.Get("signatures").Empty() && len(c.Signatures) == 0:
		return none.fail(Malformed, "its signatures are not a list")
	case len(c.Signatures) == 0:
		return Verdict{State: Unsigned, Cause: NoSignature, Reason: "it has no signature"}
	case len(c.Signatures) > maxSignatures:
		return none.fail(Malformed, "it has more signatures than the limit of %d", maxSignatures)
	case !jsontext.Value(c.Raw).IsValid():
		return none.fail(Ambiguous, "it holds half of a surrogate pair, which readers repair in different ways")
	}

	check := check{Trust: t, want: want, now: now, payloads: c.payloads(), outside: c.envelopeFields()}
	var best Verdict
	for i, signature := range c.Signatures {
		if v := check.signature(signature); i == 0 || v.rank() < best.rank() || v.rank() == best.rank() && v.tellsMoreThan(best) {
			best = v
		}
	}
	if best.Authentic() && len(best.Chain) > 0 && !check.operatorAccepts {
		best.Warnings = append(best.Warnings, "the operator would reject it, as "+check.operatorObjects)
	}
	return best
}

// repeatedKey returns the first field that an object has twice, or "".
func repeatedKey(node *jsondoc.Node, path *place) string {
	seen := map[string]bool{}
	for i, child := range node.Children {
		below := path.child(node, i)
		if node.Kind == jsondoc.Object {
			if seen[child.Name] {
				return cmp.Or(below.field(false), `""`)
			}
			seen[child.Name] = true
		}
		if field := repeatedKey(child, below); field != "" {
			return field
		}
	}
	return ""
}

// check is one run through a card's signatures.
type check struct {
	Trust
	want     Identity
	now      time.Time
	payloads []payload
	outside  []*place

	// What the operator would do: it takes the signatures in order, and stops at the first success or bad chain.
	operatorAccepts, operatorStops bool
	operatorObjects                string
}

func (c *check) signature(s Signature) Verdict {
	v := Verdict{KeyID: s.KeyID, Algorithm: s.Algorithm}
	chain, err := s.chain()
	var signed *jws
	if err == nil {
		signed, err = s.parse()
	}
	if err != nil {
		return v.fail(Malformed, "its signature cannot be checked: %v", err)
	}
	if keys := c.Keys.named(s.KeyID); len(keys) > 0 && (len(chain) == 0 || c.Bundle == nil || signerOf(chain[0]) == "") {
		for _, key := range keys {
			if signed.fits(key.Key) && cmp.Or(key.Algorithm, s.Algorithm) == s.Algorithm {
				if held := signed.holdsFor(key.Key, c.payloads); len(held) > 0 {
					return c.byKey(v, signed, held)
				}
			}
		}
		return v.fail(Mismatch, "its signature by key %s does not match its content", s.KeyID)
	}
	if len(chain) == 0 {
		v.State, v.Cause, v.Reason = Unchecked, NoKey, "its signature has no certificate, and names no key"
		if s.KeyID != "" {
			v.Reason = fmt.Sprintf("it is signed with key %s, which kelpie does not have", s.KeyID)
		}
		return v
	}
	return c.byChain(v, signed, chain)
}

// byKey finishes the verdict on a signature that a key of the JWKS made.
func (c *check) byKey(v Verdict, signed *jws, held []payload) Verdict {
	if len(held) > 1 && held[0].form == FormOperator {
		held = held[1:] // the same bytes by chance: the operator checks only certificates
	}
	v.TrustedBy = c.Keys.Source
	if v = c.covering(v, signed, held); c.want.ID != "" && v.State != Failed {
		return v.fail(NoIdentity, "it was signed with key %s, which carries no SPIFFE ID to compare with %s", v.KeyID, c.want.ID)
	}
	if c.want.Namespace != "" {
		v.Notes = append(v.Notes, "a key from a JWKS names no workload, so it may sign for any")
	}
	return v
}

func (c *check) byChain(v Verdict, signed *jws, chain []*x509.Certificate) Verdict {
	leaf := chain[0]
	v.Signer, v.Chain = signerOf(leaf), describeChain(chain, false)
	if v.Signer == "" {
		c.operatorRefuses("an earlier signature has no SPIFFE ID")
		return v.fail(NoIdentity, "its certificate does not carry exactly one SPIFFE ID")
	}
	if c.Bundle != nil {
		path, operatorAgrees, err := c.Bundle.issued(chain, c.now)
		if err != nil {
			c.operatorRefuses("it stops at an earlier signature, whose chain is not trusted")
			return v.fail(Untrusted, "%v", err)
		}
		if v.Chain, v.TrustedBy = describeChain(path, true), c.Bundle.Source; !operatorAgrees {
			c.operatorRefuses(fmt.Sprintf("it takes at most %d certificates, all valid when the first was issued", maxOperatorChain))
		}
	}
	if !signed.fits(leaf.PublicKey) {
		return v.fail(Mismatch, "the key in its certificate is too weak for %s, or of another type", v.Algorithm)
	}
	held := signed.holdsFor(leaf.PublicKey, c.payloads)
	if len(held) == 0 {
		return v.fail(Mismatch, "its signature does not match its content")
	}
	if held[0].form == FormOperator && v.Algorithm != "EdDSA" {
		c.operatorAccepts = c.operatorAccepts || !c.operatorStops
	}
	c.operatorObjects = cmp.Or(c.operatorObjects, "it checks only its own form, with RSA or ECDSA")

	v = c.covering(v, signed, held)
	v.Binding, v.Warnings = c.Bind(v.Signer, c.want), append(v.Warnings, expiryWarning(v.Chain[0], c.now)...)
	switch {
	case v.State == Failed:
	case leaf.NotBefore.After(c.now.Add(clockSkew)):
		return v.fail(NotYetValid, "its certificate is not valid before %s", leaf.NotBefore.Format(time.RFC3339))
	case v.Binding.Cause != "":
		return v.fail(v.Binding.Cause, "%s", v.Binding.Note)
	case c.Bundle == nil:
		v.State, v.Cause, v.Reason = Unchecked, NoKey, "it matches its own certificate, but there is no trust bundle to check that against"
	case v.Binding.Note != "":
		v.Notes = append(v.Notes, v.Binding.Note)
	}
	return v
}

func (c *check) operatorRefuses(why string) {
	if !c.operatorStops {
		c.operatorStops, c.operatorObjects = true, why
	}
}

// covering judges how much of the card a good signature covers.
func (c *check) covering(v Verdict, signed *jws, held []payload) Verdict {
	for _, p := range held {
		v.Forms = append(v.Forms, p.form)
	}
	fullest := slices.MinFunc(held, func(a, b payload) int { return min(len(a.uncovered), 1) - min(len(b.uncovered), 1) })
	uncovered := slices.Concat(fullest.uncovered, c.outside)
	for _, field := range uncovered[:min(len(uncovered), maxListed)] {
		v.Uncovered = append(v.Uncovered, field.pointer())
	}
	v.Form = fullest.form
	slices.Sort(v.Uncovered)
	if fullest.ambiguous != "" {
		return v.fail(Ambiguous, "it has %s in two spellings; the signature covers one, and other readers take the other", fullest.ambiguous)
	}
	if signed.der {
		v.Warnings = append(v.Warnings, "its ECDSA value is in ASN.1 form, which other JWS verifiers reject")
	}
	refused := slices.DeleteFunc(slices.Clone(v.Uncovered), c.allows)
	switch v.State = Verified; {
	case len(uncovered) > maxListed:
		v.State, v.Cause, v.Reason = Partial, Uncovered, fmt.Sprintf("its signature holds, but leaves %d fields uncovered, which is too many to list or allow", len(uncovered))
	case len(refused) > 0:
		v.State, v.Cause, v.Reason = Partial, Uncovered, "its signature holds, but does not cover "+words.Some(refused, 3)
	case len(v.Uncovered) > 0:
		v.Reason = "a trusted key signed all of it but the fields that you allow"
		v.Notes = append(v.Notes, "you allow "+words.Some(v.Uncovered, 5)+" to be unsigned")
	default:
		v.Reason = "a trusted key signed all of it"
	}
	return v
}
