package schema

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/google/jsonschema-go/jsonschema"

	"github.com/kelpie-tui/kelpie/internal/jsondoc"
	"github.com/kelpie-tui/kelpie/internal/words"
)

const (
	maxWarnings = 10
	checkBudget = 2_000_000 // steps, each about the work of reading one keyword
	maxNesting  = 10_000    // of schemas within schemas; only a loop of references gets there
)

// Check returns warnings about how a value does not fit a schema, or nil if it fits or there is no schema.
// If it needs a part of the schema that it cannot use, the one warning says so. Nothing is fetched.
func Check(schema, value jsontext.Value) []string {
	if text := bytes.TrimSpace(schema); len(text) == 0 || string(text) == "null" {
		return nil
	}
	root, err := jsondoc.Parse(schema)
	if err != nil {
		return []string{"not checked: the schema is " + err.Error()}
	}
	instance, err := jsondoc.Parse(value)
	if err != nil {
		return []string{"not checked: the value is " + err.Error()}
	}
	c := newChecker(newDocument(root), checkBudget)
	var found faults
	if c.check(root, place{value: instance}, &found); c.err != nil {
		return []string{"not checked: " + c.err.Error()}
	}
	var warnings []string
	for _, f := range found.first {
		if text := f.String(); !slices.Contains(warnings, text) {
			warnings = append(warnings, text)
		}
	}
	if more := found.count - len(found.first); more > 0 {
		warnings = append(warnings, fmt.Sprintf("and %d more", more))
	}
	return warnings
}

// place is a part of the value under check.
type place struct {
	value  *node
	parent *place
	index  int
	seen   map[*node]bool // the children that a schema has covered; nil unless an unevaluated keyword will ask
}

func (p *place) child(i int) place { return place{value: p.value.Children[i], parent: p, index: i} }

func (p *place) cover(i int) {
	if p.seen != nil {
		p.seen[p.value.Children[i]] = true
	}
}

func (p *place) pointer() (pointer string) {
	for ; p.parent != nil && len(pointer) < 200; p = p.parent {
		token := strconv.Itoa(p.index)
		if p.parent.value.Is(jsondoc.Object) {
			token = words.Clip(p.value.Name, 60)
		}
		pointer = string(jsontext.Pointer("").AppendToken(token)) + pointer
	}
	if p.parent != nil {
		return "…" + pointer
	}
	return pointer
}

// fault is worded only if it is shown, as most are those of a union's other variants.
type fault struct {
	at   place
	word func() string
}

func (f fault) String() string {
	if f.at.parent == nil {
		return f.word()
	}
	return f.at.pointer() + ": " + f.word()
}

type faults struct {
	of     *node // the value that a variant is being tried on
	first  []fault
	count  int
	types  []*node // set if the value itself is of none of these types
	tagged bool    // the value, or a member of it, is not the constant that it should be
}

func (f *faults) add(at place, word func() string) {
	if f.count++; len(f.first) < maxWarnings {
		f.first = append(f.first, fault{at, word})
	}
}

func (f *faults) say(at place, text string) { f.add(at, func() string { return text }) }

// checker walks a schema and a value together. The validator cannot be given the whole job: it stops at the first fault,
// does not say where in the value that is, rounds bounds to float64, and overflows the stack on a loop of references.
type checker struct {
	*document
	steps, nesting int
	err            error // why there is no answer
	oldRefs        bool  // up to draft 7, a $ref hides the keywords beside it
	embedded       bool  // within a schema that has an $id of its own, where a reference means something else
	rules          map[rule]*jsonschema.Resolved
	enums          map[*node]map[string]bool
	patterns       map[string]int // the size of each
}

func newChecker(d *document, steps int) *checker {
	return &checker{
		document: d, steps: steps, oldRefs: strings.Contains(d.get(d.root, "$schema").Str(), "/draft-0"),
		rules: map[rule]*jsonschema.Resolved{}, enums: map[*node]map[string]bool{}, patterns: map[string]int{},
	}
}

func (c *checker) fail(err error) {
	if c.err == nil {
		c.err = err
	}
}

func (c *checker) misread(keyword *node) {
	c.fail(fmt.Errorf("the schema has %s as its %s", brief(keyword), words.Clip(keyword.Name, 60)))
}

// spend reports whether the check may go on.
func (c *checker) spend(steps int) bool {
	if c.steps -= steps; c.steps < 0 && c.err == nil {
		c.err = errors.New("it would take too long")
	}
	return c.err == nil
}

func (c *checker) check(schema *node, at place, found *faults) {
	if !c.spend(2 + len(schema.Children)) {
		return
	}
	if c.forbids(schema) {
		found.say(at, "not allowed")
		return
	} else if !schema.Is(jsondoc.Object) && !schema.True() {
		c.fail(fmt.Errorf("%s is not a schema", brief(schema)))
		return
	}
	if c.nesting++; c.nesting > maxNesting {
		c.fail(errors.New("the schema's references go round in a loop"))
	}
	if id := c.get(schema, "$id").Str(); id != "" && id[0] != '#' && schema != c.root && !c.embedded {
		c.embedded = true
		defer func() { c.embedded = false }()
	}
	keywords, outer := schema.Children, at.seen
	if ref := c.get(schema, "$ref"); ref != nil && c.oldRefs {
		keywords = []*node{ref}
	}
	rest := c.get(schema, "unevaluatedProperties")
	if at.value.Is(jsondoc.Array) {
		rest = c.get(schema, "unevaluatedItems")
	}
	if rest != nil {
		at.seen = map[*node]bool{}
	}
	for _, keyword := range keywords {
		if c.err == nil && !c.combine(schema, keyword, at, found) && !c.descend(schema, keyword, &at, found) {
			c.assert(schema, keyword, at, found)
		}
	}
	if rest != nil && c.spend(len(at.value.Children)) {
		covered := at.seen
		at.seen = outer
		for i, child := range at.value.Children {
			if at.cover(i); !covered[child] {
				c.check(rest, at.child(i), found)
			}
		}
	}
	c.nesting--
}

// try checks without reporting. Only a schema that fits covers anything.
func (c *checker) try(schema *node, at place) (found faults) {
	outer := at.seen
	if found.of = at.value; outer != nil {
		at.seen = map[*node]bool{}
	}
	if c.check(schema, at, &found); found.count == 0 && c.spend(len(at.seen)) {
		for child := range at.seen {
			outer[child] = true
		}
	}
	return found
}

// combine handles the keywords that apply other schemas to the same value.
func (c *checker) combine(schema, keyword *node, at place, found *faults) bool {
	switch keyword.Name {
	case "$ref":
		if target, err := c.follow(keyword); err != nil {
			c.fail(err)
		} else if c.embedded {
			c.fail(errors.New("kelpie does not follow references within a schema that has its own $id"))
		} else {
			c.check(target, at, found)
		}
	case "$dynamicRef", "$recursiveRef":
		c.fail(fmt.Errorf("kelpie does not follow %s", keyword.Name))
	case "allOf":
		for _, part := range c.children(keyword, jsondoc.Array) {
			c.check(part, at, found)
		}
	case "anyOf", "oneOf":
		c.union(keyword, at, found)
	case "not":
		if at.seen = nil; c.try(keyword, at).count == 0 {
			found.say(at, "has a form that the schema rules out")
		}
	case "if":
		if branch := c.get(schema, map[bool]string{true: "then", false: "else"}[c.try(keyword, at).count == 0]); branch != nil {
			c.check(branch, at, found)
		}
	case "dependentSchemas", "dependentRequired", "dependencies":
		for _, dependency := range c.children(keyword, jsondoc.Object) {
			if c.get(at.value, dependency.Name) == nil {
				continue
			}
			if dependency.Is(jsondoc.Array) {
				c.require(dependency, at, found)
			} else {
				c.check(dependency, at, found)
			}
		}
	default:
		return false
	}
	return true
}

// children returns what a keyword lists, if it is of the right kind and there is time.
func (c *checker) children(keyword *node, kind jsondoc.Kind) []*node {
	if !keyword.Is(kind) {
		c.misread(keyword)
	}
	if !c.spend(len(keyword.Children)) {
		return nil
	}
	return keyword.Children
}

// union reports the faults of the variant that was most likely meant: one of the right type, with the right tag.
func (c *checker) union(keyword *node, at place, found *faults) {
	var fitting int
	var near []faults
	var types []*node
	for _, option := range c.children(keyword, jsondoc.Array) {
		switch tried := c.try(option, at); {
		case tried.count == 0:
			if fitting++; keyword.Name == "anyOf" && at.seen == nil {
				return
			}
		case tried.types != nil:
			types = append(types, tried.types[:min(len(tried.types), len(typeNames))]...)
		case !tried.tagged:
			near = append(near, tried)
		default:
			types = append(types, nil)
		}
	}
	switch {
	case fitting > 1 && keyword.Name == "oneOf":
		found.say(at, fmt.Sprintf("fits %d variants, want exactly one", fitting))
	case fitting > 0:
	case len(near) == 1:
		for _, f := range near[0].first {
			found.add(f.at, f.word)
		}
		found.count += near[0].count - len(near[0].first)
	case len(near) > 1:
		nearest := slices.MinFunc(near, func(a, b faults) int { return a.count - b.count }).first[0]
		found.add(nearest.at, func() string {
			const advice = " (or use another variant)"
			return strings.TrimSuffix(nearest.word(), advice) + advice
		})
	case len(types) > 0 && !slices.Contains(types, nil):
		wrongType(types, at, found)
	default:
		found.say(at, "fits none of the "+words.Count(len(keyword.Children), "variant"))
	}
}
