package card

import "slices"

// State is a verdict on a card's signature.
type State string

// The signature states.
const (
	Verified  State = "verified"  // a trusted key signed all of the card, and the signer is who it should be
	Partial   State = "partial"   // the signature holds, but fields outside it carry values
	Failed    State = "failed"    // the signature, its chain or its signer is wrong
	Unsigned  State = "unsigned"  // the card has no signature
	Unchecked State = "unchecked" // nobody has judged it
)

// States lists every state, worst first. Unchecked is last because it gives way to any verdict.
var States = []State{Failed, Partial, Unsigned, Verified, Unchecked}

// Worse returns the worse of two states.
func Worse(a, b State) State {
	if slices.Index(States, b) < slices.Index(States, a) {
		return b
	}
	return a
}
