package jsondoc

import (
	"slices"
	"strconv"
	"strings"
)

// Change is one place at which two documents differ.
type Change struct {
	Path   string `json:"path"`
	Before string `json:"before"` // as JSON; empty when absent
	After  string `json:"after"`
}

// maxChanges is as many as anyone reads.
const maxChanges = 100

// Diff lists where two values differ. The order of keys and the spelling of a number do not count. Either may be nil, for absent.
func Diff(before, after *Node) []Change { return diff(nil, "", before, after) }

func diff(changes []Change, path string, before, after *Node) []Change {
	switch {
	case len(changes) >= maxChanges || before == nil && after == nil:
	case before.Is(Object) && after.Is(Object):
		was, is := byName(before), byName(after)
		for _, member := range slices.Concat(before.Children, after.Children) {
			if name := member.Name; was[name] != nil || is[name] != nil {
				changes = diff(changes, strings.TrimPrefix(path+"."+name, "."), was[name], is[name])
				was[name], is[name] = nil, nil
			}
		}
	case before.Is(Array) && after.Is(Array) && len(before.Children) == len(after.Children):
		for i, item := range before.Children {
			changes = diff(changes, path+"["+strconv.Itoa(i)+"]", item, after.Children[i])
		}
	case before == nil || after == nil || before.Kind != after.Kind || before.Kind == Array ||
		before.Text != after.Text && (before.Kind != Number || !SameNumber(before.Text, after.Text)):
		changes = append(changes, Change{path, written(before), written(after)})
	}
	return changes
}

func byName(object *Node) map[string]*Node {
	members := make(map[string]*Node, len(object.Children))
	for _, member := range object.Children {
		members[member.Name] = member
	}
	return members
}

func written(n *Node) string {
	if n == nil {
		return ""
	}
	return string(n.JSON())
}
