package card

import (
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/kelpie-tui/kelpie/internal/jsondoc"
)

// step leads from a value to one of its children. Paths are written out only when they are reported.
type step struct {
	name  string
	index int // -1 for a member of an object
}

// located is a value and the path to it.
type located struct {
	path  []step
	value *jsondoc.Node
}

func stepTo(parent *jsondoc.Node, i int) step {
	if parent.Kind == jsondoc.Object {
		return step{parent.Children[i].Name, -1}
	}
	return step{index: i}
}

// fieldName writes a path for people: skills[0].name.
func fieldName(path []step) string {
	var out strings.Builder
	for _, s := range path {
		if s.index >= 0 {
			out.WriteString("[" + strconv.Itoa(s.index) + "]")
		} else {
			out.WriteString("." + s.name)
		}
	}
	return strings.TrimPrefix(out.String(), ".")
}

// pointer writes a path as a JSON Pointer: /skills/0/name.
func pointer(path []step) string {
	var out strings.Builder
	for _, s := range path {
		if s.index >= 0 {
			s.name = strconv.Itoa(s.index)
		}
		out.WriteString(string(jsontext.Pointer("").AppendToken(s.name)))
	}
	return out.String()
}
