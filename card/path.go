package card

import (
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/kelpie-tui/kelpie/internal/jsondoc"
)

// maxListed and maxName keep a report short and quick, though a card may have a million faults below one key of a megabyte.
const maxListed, maxName = 200, 100

// place is where a value is in a document; nil is the top. It is written out only if it is reported.
type place struct {
	parent *place
	value  *jsondoc.Node
	index  int // -1 for a member of an object
}

// child returns the place of the i-th child of node, which is at p.
func (p *place) child(node *jsondoc.Node, i int) *place {
	below := &place{p, node.Children[i], i}
	if node.Kind == jsondoc.Object {
		below.index = -1
	}
	return below
}

func (p *place) name() string {
	name := p.value.Name
	if len(name) > maxName {
		return strings.ToValidUTF8(name[:maxName], "") + "…"
	}
	return name
}

func (p *place) write(out *strings.Builder, step func(*place) string) string {
	if p != nil {
		p.parent.write(out, step)
		out.WriteString(step(p))
	}
	return out.String()
}

// field writes the place for people: skills[0].name. A list item with an id goes by that if byID is set.
func (p *place) field(byID bool) string {
	return strings.TrimPrefix(p.write(new(strings.Builder), func(p *place) string {
		if p.index < 0 {
			return "." + p.name()
		}
		if id := p.value.Get("id").Str(); byID && id != "" && len(id) <= maxName {
			return "[" + id + "]"
		}
		return "[" + strconv.Itoa(p.index) + "]"
	}), ".")
}

// pointer writes the place as a JSON Pointer: /skills/0/name.
func (p *place) pointer() string {
	return p.write(new(strings.Builder), func(p *place) string {
		if p.index >= 0 {
			return "/" + strconv.Itoa(p.index)
		}
		return string(jsontext.Pointer("").AppendToken(p.name()))
	})
}
