package card

import (
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/kelpie-tui/kelpie/internal/jsondoc"
)

// layout is a type of the operator's AgentCardData, which decides what it stores and signs.
type layout struct {
	kind   jsondoc.Kind
	fields map[string]*layout // of an object; nil means free-form
	item   *layout            // of a list
}

var operatorCard = func() *layout {
	type fields = map[string]*layout
	text, flag := &layout{kind: jsondoc.String}, &layout{kind: jsondoc.Bool}
	object := func(f fields) *layout { return &layout{kind: jsondoc.Object, fields: f} }
	list := func(item *layout) *layout { return &layout{kind: jsondoc.Array, item: item} }
	texts := list(text)
	return object(fields{
		"name": text, "description": text, "version": text, "url": text, "documentationUrl": text, "iconUrl": text,
		"defaultInputModes": texts, "defaultOutputModes": texts, "supportsAuthenticatedExtendedCard": flag,
		"provider": object(fields{"organization": text, "url": text}),
		"capabilities": object(fields{"streaming": flag, "pushNotifications": flag, "extensions": list(object(fields{
			"uri": text, "description": text, "required": flag, "params": object(nil),
		}))}),
		"skills": list(object(fields{
			"id": text, "name": text, "description": text, "tags": texts, "examples": texts, "inputModes": texts, "outputModes": texts,
			"parameters": list(object(fields{"name": text, "type": text, "description": text, "required": flag, "default": text})),
		})),
	})
}()

// operatorView is a card as the Rossoctl operator reads it.
type operatorView struct {
	kept      *jsondoc.Node // the fields that it stores, without the signatures
	uncovered []*place      // fields with a value that it ignores, or reads under another spelling
	ambiguous string        // a field that is there in two spellings, which it takes for one
	err       error         // why it would refuse to read the card
}

func (c *Card) operatorView() operatorView {
	var v operatorView
	v.kept = v.keep(withoutSignatures(c.body), operatorCard, nil)
	return v
}

func withoutSignatures(body *jsondoc.Node) *jsondoc.Node {
	var members []*jsondoc.Node
	for _, member := range body.Members() {
		if member.Name != "signatures" {
			members = append(members, member)
		}
	}
	return body.With(members)
}

func (v *operatorView) keep(node *jsondoc.Node, want *layout, path *place) *jsondoc.Node {
	if node.Kind != want.kind && node.Kind != jsondoc.Null && v.err == nil {
		v.err = fmt.Errorf("%s is %s, not %s", path.field(false), node.Kind, want.kind)
	}
	if node.Kind != want.kind || want.item == nil && want.fields == nil {
		return node
	}
	var kept []*jsondoc.Node
	position := map[string]int{}
	for i, child := range node.Children {
		below := path.child(node, i)
		if want.item != nil {
			kept = append(kept, v.keep(child, want.item, below))
			continue
		}
		name := want.field(child.Name)
		if (name != child.Name || name == "") && !child.Empty() {
			v.uncovered = append(v.uncovered, below)
		}
		if name == "" {
			continue
		}
		member := *v.keep(child, want.fields[name], below)
		member.Name = name
		if earlier, repeated := position[name]; repeated {
			v.ambiguous, kept[earlier] = below.field(false), &member
			continue
		}
		position[name] = len(kept)
		kept = append(kept, &member)
	}
	return node.With(kept)
}

// field returns the field that encoding/json would fill from a member of that name, or "".
func (l *layout) field(name string) string {
	if l.fields[name] != nil {
		return name
	}
	for field := range l.fields {
		if strings.EqualFold(field, name) {
			return field
		}
	}
	return ""
}

// OperatorPayload returns the bytes that the Rossoctl operator signs and verifies for this card.
func (c *Card) OperatorPayload() ([]byte, error) {
	if !c.body.Is(jsondoc.Object) {
		return nil, errors.New("the card is not a JSON object")
	}
	return c.operatorView().payload()
}

func (v operatorView) payload() ([]byte, error) {
	if v.err != nil {
		return nil, v.err
	}
	// The operator's bytes are whatever encoding/json writes, so that is what writes them here.
	return json.Marshal(goValue(dropHollow(v.kept)))
}

// dropHollow removes empty values from the inside out. The operator does not look into a list within a list.
func dropHollow(node *jsondoc.Node) *jsondoc.Node {
	var kept []*jsondoc.Node
	for _, child := range node.Children {
		if node.Kind == jsondoc.Array && child.Kind == jsondoc.Array {
			kept = append(kept, child)
		} else if child = dropHollow(child); !child.Empty() {
			kept = append(kept, child)
		}
	}
	return node.With(kept)
}

// goValue returns what encoding/json would decode node to.
func goValue(node *jsondoc.Node) any {
	switch node.Kind {
	case jsondoc.Object:
		members := make(map[string]any, len(node.Children))
		for _, member := range node.Children {
			members[member.Name] = goValue(member)
		}
		return members
	case jsondoc.Array:
		items := make([]any, len(node.Children))
		for i, item := range node.Children {
			items[i] = goValue(item)
		}
		return items
	case jsondoc.Number:
		number, _ := strconv.ParseFloat(node.Text, 64) // out of range gives an infinity, which Marshal refuses
		return number
	case jsondoc.Bool:
		return node.True()
	case jsondoc.String:
		return node.Text
	}
	return nil
}
