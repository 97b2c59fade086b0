package card

import (
	"bytes"
	"slices"

	"github.com/kelpie-tui/kelpie/internal/jsondoc"
)

// Form is one of the ways in which signers turn a card into the bytes that they sign.
type Form string

// The known forms.
const (
	FormOperator    Form = "operator"     // the Rossoctl operator: a fixed list of fields
	FormRaw         Form = "raw"          // a2a-go: the whole card
	FormSpec        Form = "spec"         // A2A 8.4.1: without default values
	FormPruned      Form = "pruned"       // the JavaScript SDK: known fields that are not empty
	FormPrunedASCII Form = "pruned-ascii" // the Python SDK: the same, escaped to ASCII
)

// payload is the card in one form.
type payload struct {
	form      Form
	bytes     []byte
	uncovered []*place // the values that are not in it
	ambiguous string   // a field that readers of this form and of the card would read differently
}

// payloads returns the card in every form that it has.
func (c *Card) payloads() []payload {
	var all []payload
	view := c.operatorView()
	if signed, err := view.payload(); err == nil {
		all = append(all, payload{FormOperator, signed, view.uncovered, view.ambiguous})
	}
	raw := withoutSignatures(c.body)
	spec := specForm(raw, protoCard)
	var lost []*place
	pruned := prunedForm(spec, protoCard, nil, &lost)
	for _, p := range []struct {
		form      Form
		node      *jsondoc.Node
		uncovered []*place
	}{{FormRaw, raw, nil}, {FormSpec, spec, nil}, {FormPruned, pruned, lost}} {
		signed, err := canonical(p.node)
		if err != nil {
			continue
		}
		all = append(all, payload{form: p.form, bytes: signed, uncovered: p.uncovered})
		if p.form != FormPruned {
			continue
		}
		if escaped := asciiOnly(signed); !bytes.Equal(escaped, signed) {
			all = append(all, payload{form: FormPrunedASCII, bytes: escaped, uncovered: lost})
		}
	}
	return all
}

// envelopeFields returns what an envelope holds beside the card. No signature in the card covers
// it, and a client that does not open the envelope would take it for the card.
func (c *Card) envelopeFields() []*place {
	var outside []*place
	for i, member := range c.document.Members() {
		if c.body != c.document && !member.Empty() && !slices.Contains([]string{"agentCard", "attestations", "verificationMaterial"}, member.Name) {
			outside = append(outside, (*place)(nil).child(c.document, i))
		}
	}
	return outside
}
