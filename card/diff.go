package card

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/kelpie-tui/kelpie/internal/jsondoc"
)

// Difference is one field in which the operator's stored copy and the served card differ.
type Difference struct {
	Field  string `json:"field"`
	Stored string `json:"stored"` // as JSON; empty when absent
	Served string `json:"served"`
	Note   string `json:"note,omitempty"` // set when storing explains it, so that it is no sign of a change
}

// Diff compares a stored copy with the served card. urlReplaced says that the copy is an AgentCard's, whose url is the operator's own.
func Diff(stored, served *Card, urlReplaced bool) []Difference {
	if !stored.body.Is(jsondoc.Object) || !served.body.Is(jsondoc.Object) {
		return []Difference{{Field: "(the whole card)", Stored: "a card", Served: "not a JSON object"}}
	}
	view := served.operatorView()
	differences := diff(nil, nil, dropHollow(stored.operatorView().kept), dropHollow(view.kept))
	for i, d := range differences {
		if d.Field == "url" && urlReplaced {
			differences[i].Note = "the operator puts the Service's address here"
		}
	}
	if before, after := fingerprints(stored), fingerprints(served); !slices.Equal(before, after) {
		differences = append(differences, Difference{Field: "signatures", Stored: summarise(stored), Served: summarise(served)})
	}
	for _, field := range view.uncovered[:min(len(view.uncovered), maxListed)] {
		differences = append(differences, Difference{Field: field.field(true), Served: string(field.value.JSON()), Note: "the operator does not store this field"})
	}
	return differences
}

// Changed reports whether any difference is more than what storing does to a card.
func Changed(differences []Difference) bool {
	return slices.ContainsFunc(differences, func(d Difference) bool { return d.Note == "" })
}

// Digest identifies what is left of a card once the operator has stored it.
func (c *Card) Digest() [sha256.Size]byte {
	payload, _ := c.OperatorPayload() // a card that cannot be stored has only its signatures to go by
	return sha256.Sum256(append(payload, strings.Join(fingerprints(c), " ")...))
}

// diff compares two values at one place; either may be nil.
func diff(out []Difference, at *place, stored, served *jsondoc.Node) []Difference {
	before, after := keyed(at, stored), keyed(at, served)
	if before == nil || after == nil || stored.Kind != served.Kind {
		if a, b := written(stored), written(served); !bytes.Equal(a, b) && len(out) < maxListed {
			out = append(out, Difference{Field: at.field(true), Stored: string(a), Served: string(b)})
		}
		return out
	}
	either := maps.Clone(before)
	maps.Copy(either, after)
	for _, key := range slices.Sorted(maps.Keys(either)) {
		out = diff(out, either[key], before[key].node(), after[key].node())
	}
	return out
}

func (p *place) node() *jsondoc.Node {
	if p == nil {
		return nil
	}
	return p.value
}

// keyed returns the children of an object by name, and those of a list by id if all have their own:
// then one new skill does not make all the later ones differ. Other values are compared whole.
func keyed(at *place, node *jsondoc.Node) map[string]*place {
	if !node.Is(jsondoc.Object) && !node.Is(jsondoc.Array) {
		return nil
	}
	children := map[string]*place{}
	for i, child := range node.Children {
		key := child.Name
		if node.Kind == jsondoc.Array {
			if key = child.Get("id").Str(); key == "" || children[key] != nil {
				return nil
			}
		}
		children[key] = at.child(node, i)
	}
	return children
}

func written(node *jsondoc.Node) []byte {
	if node == nil {
		return nil
	}
	text, _ := canonical(node) // a value that has no canonical form is compared as it is
	return text
}

func fingerprints(c *Card) []string {
	var all []string
	for _, s := range c.Signatures {
		all = append(all, s.protected+"."+s.value)
	}
	return all
}

func summarise(c *Card) string {
	var all []*jsondoc.Node
	for _, s := range c.Signatures {
		all = append(all, &jsondoc.Node{Kind: jsondoc.String, Text: fmt.Sprintf("%s by key %s: %.8s…", s.Algorithm, s.KeyID, s.value)})
	}
	if all == nil {
		return ""
	}
	return string((&jsondoc.Node{Kind: jsondoc.Array, Children: all}).JSON())
}
