package schema

import (
	"fmt"
	"net/url"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/kelpie-tui/kelpie/internal/jsondoc"
	"github.com/kelpie-tui/kelpie/internal/words"
)

type node = jsondoc.Node

// document is the text of a schema, with indexes that are built when first needed.
type document struct {
	root    *node
	members map[*node]map[string]*node
	targets map[*node]*node // by $ref
	anchors map[string]*node

	schemas map[*node]*Schema
	budget  int // what is left for resolving; see resolve
}

func newDocument(root *node) *document {
	return &document{root: root, members: map[*node]map[string]*node{}, targets: map[*node]*node{}, schemas: map[*node]*Schema{}, budget: resolveBudget}
}

// get is Node.Get without a search through thousands of members.
func (d *document) get(object *node, name string) *node {
	if len(object.Members()) <= 16 {
		return object.Get(name)
	}
	index := d.members[object]
	if index == nil {
		index = make(map[string]*node, len(object.Children))
		for _, member := range object.Children {
			index[member.Name] = member
		}
		d.members[object] = index
	}
	return index[name]
}

// first returns a keyword from the first of the schemas that has it.
func (d *document) first(schemas []*node, keyword string) *node {
	for _, schema := range schemas {
		if found := d.get(schema, keyword); found != nil {
			return found
		}
	}
	return nil
}

// follow returns what a $ref names within the document. Nothing else is ever read.
func (d *document) follow(ref *node) (*node, error) {
	if target := d.targets[ref]; target != nil {
		return target, nil
	}
	base, fragment, _ := strings.Cut(ref.Str(), "#")
	if base != "" && base != strings.TrimSuffix(d.get(d.root, "$id").Str(), "#") {
		return nil, notFetched(base)
	}
	if plain, err := url.PathUnescape(fragment); err == nil {
		fragment = plain
	}
	target := d.root
	if fragment != "" && fragment[0] != '/' {
		target, fragment = d.anchor(fragment), ""
	}
	for token := range jsontext.Pointer(fragment).Tokens() {
		if i, err := strconv.Atoi(token); err == nil && i >= 0 && i < len(target.Items()) {
			target = target.Children[i]
		} else if target = d.get(target, token); target == nil {
			break
		}
	}
	if target == nil || !ref.Is(jsondoc.String) {
		return nil, fmt.Errorf("the schema refers to %s, which it does not have", brief(ref))
	}
	d.targets[ref] = target
	return target, nil
}

func notFetched(address string) error {
	return fmt.Errorf("the schema refers to %s, which kelpie does not fetch", words.Clip(address, 80))
}

func (d *document) anchor(name string) *node {
	if d.anchors == nil {
		d.anchors = map[string]*node{}
		d.findAnchors(d.root)
	}
	return d.anchors[name]
}

func (d *document) findAnchors(n *node) {
	for _, child := range n.Children {
		if name, old := strings.CutPrefix(child.Str(), "#"); child.Name == "$anchor" || child.Name == "$dynamicAnchor" || child.Name == "$id" && old {
			d.anchors[name] = n
		}
		if id := d.get(child, "$id").Str(); id == "" || id[0] == '#' { // another $id starts another document
			d.findAnchors(child)
		}
	}
}

// forbids reports whether a schema is one of the usual ways to say that no value fits.
func (d *document) forbids(schema *node) bool {
	not := d.get(schema, "not")
	return schema.Is(jsondoc.Bool) && !schema.True() || not.True() || not.Is(jsondoc.Object) && not.Empty()
}
