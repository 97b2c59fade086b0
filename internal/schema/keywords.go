package schema

import (
	"encoding/json"
	"fmt"
	"regexp/syntax"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/kelpie-tui/kelpie/internal/jsondoc"
	"github.com/kelpie-tui/kelpie/internal/words"
)

// descend handles the keywords that apply schemas to members and items.
func (c *checker) descend(schema, keyword *node, at *place, found *faults) bool {
	each := func(children []*node, schemaOf func(i int, child *node) *node) {
		for i := 0; i < len(children) && c.spend(1); i++ {
			if sub := schemaOf(i, children[i]); sub != nil {
				at.cover(i)
				c.check(sub, at.child(i), found)
			}
		}
	}
	members, items := at.value.Members(), at.value.Items()
	switch keyword.Name {
	case "properties":
		if !keyword.Is(jsondoc.Object) {
			c.misread(keyword)
		}
		each(members, func(_ int, member *node) *node { return c.get(keyword, member.Name) })
	case "patternProperties":
		for _, pattern := range c.children(keyword, jsondoc.Object) {
			each(members, func(_ int, member *node) *node { return only(c.matches(pattern.Name, member.Name), pattern) })
		}
	case "additionalProperties":
		named, patterns := c.get(schema, "properties"), c.get(schema, "patternProperties").Members()
		each(members, func(_ int, member *node) *node {
			return only(c.get(named, member.Name) == nil && !slices.ContainsFunc(patterns, func(p *node) bool { return c.matches(p.Name, member.Name) }), keyword)
		})
	case "propertyNames":
		for i := 0; i < len(members) && c.spend(1); i++ {
			if c.try(keyword, place{value: &node{Kind: jsondoc.String, Text: members[i].Name}}).count > 0 {
				found.say(at.child(i), "this name is not allowed")
			}
		}
	case "items", "prefixItems":
		if keyword.Name == "prefixItems" && c.get(schema, "items") != nil {
			break // one pass does both
		}
		first, rest := c.tuple(schema)
		each(items, func(i int, _ *node) *node {
			if i < len(first) {
				return first[i]
			}
			return rest
		})
	case "contains":
		if at.value.Is(jsondoc.Array) {
			c.contains(schema, keyword, at, found)
		}
	default:
		return false
	}
	return true
}

func only(condition bool, schema *node) *node {
	if condition {
		return schema
	}
	return nil
}

func (c *checker) contains(schema, keyword *node, at *place, found *faults) {
	count := 0
	for i := 0; i < len(at.value.Children) && c.spend(1); i++ {
		if c.try(keyword, at.child(i)).count == 0 {
			at.cover(i)
			count++
		}
	}
	got := &node{Kind: jsondoc.Number, Text: fmt.Sprint(count)}
	least, most := c.get(schema, "minContains"), c.get(schema, "maxContains")
	if least == nil && count == 0 || least != nil && c.compare(got, least) < 0 {
		found.say(*at, "has too few items of the kind that it must contain")
	} else if most != nil && c.compare(got, most) > 0 {
		found.say(*at, "has too many items of the kind that it must contain")
	}
}

// assert handles the keywords that judge the value itself. As the specification has it, format only describes.
func (c *checker) assert(schema, keyword *node, at place, found *faults) {
	value := at.value
	want := func(what func() string) {
		found.add(at, func() string { return "got " + brief(value) + ", want " + what() })
	}
	switch keyword.Name {
	case "type":
		if types := oneOrMany(keyword); c.spend(len(types)) && !slices.ContainsFunc(types, func(name *node) bool { return c.hasType(value, name) }) {
			wrongType(types, at, found)
		}
	case "const":
		if c.key(keyword) != c.key(value) {
			want(func() string { return brief(keyword) })
			found.tagged = found.tagged || value == found.of || at.parent != nil && at.parent.value == found.of
		}
	case "enum":
		if !c.enum(keyword)[c.key(value)] {
			want(func() string { return "one of " + some(keyword.Children) })
			found.tagged = found.tagged || len(keyword.Children) == 1 && at.parent != nil && at.parent.value == found.of
		}
	case "required":
		if !keyword.Is(jsondoc.Bool) { // draft 3 has it on the property, and some generators still do
			c.require(keyword, at, found)
		}
	case "uniqueItems":
		if keyword.True() {
			c.unique(at, found)
		}
	case "pattern":
		if !keyword.Is(jsondoc.String) {
			c.misread(keyword)
		} else if value.Is(jsondoc.String) && !c.matches(keyword.Text, value.Text) {
			want(func() string { return "a match for " + words.Clip(keyword.Text, 60) })
		}
	case "minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf":
		if bound := c.outside(schema, keyword, value); bound != "" {
			want(func() string { return bound + " " + brief(keyword) })
		}
	case "minLength", "maxLength", "minItems", "maxItems", "minProperties", "maxProperties":
		c.length(keyword, at, found)
	}
}

func (c *checker) hasType(value, name *node) bool {
	kind, known := kinds[name.Str()]
	if !known {
		c.fail(fmt.Errorf("the schema has %s as a type", brief(name)))
	}
	return kind == value.Kind && (name.Text != "integer" || c.spend(len(value.Text)/64) && whole(value.Text) || c.number(value).IsInt())
}

func wrongType(types []*node, at place, found *faults) {
	if at.value == found.of {
		found.types = types
	}
	found.add(at, func() string {
		var names []string
		for _, name := range types {
			if slices.Contains(typeNames, name.Str()) && !slices.Contains(names, name.Text) {
				names = append(names, name.Text)
			}
		}
		got := [...]string{"null", "boolean", "number", "string", "array", "object"}[at.value.Kind]
		return "got " + got + ", want " + strings.Join(names, " or ")
	})
}

func (c *checker) require(names *node, at place, found *faults) {
	for _, name := range c.children(names, jsondoc.Array) {
		if at.value.Is(jsondoc.Object) && c.get(at.value, name.Text) == nil {
			found.say(place{value: &node{Name: name.Text}, parent: &at}, "required, but missing")
		}
	}
}

func (c *checker) enum(keyword *node) map[string]bool {
	if c.enums[keyword] == nil {
		c.enums[keyword] = map[string]bool{}
		for _, choice := range c.children(keyword, jsondoc.Array) {
			c.enums[keyword][c.key(choice)] = true
		}
	}
	return c.enums[keyword]
}

func (c *checker) unique(at place, found *faults) {
	first := map[string]int{}
	for i := 0; i < len(at.value.Items()) && c.spend(1); i++ {
		key := c.key(at.value.Children[i])
		if j, repeated := first[key]; repeated {
			found.say(at.child(i), fmt.Sprintf("repeats item %d", j))
		} else {
			first[key] = i
		}
	}
}

// rule is one keyword with its argument as JSON.
type rule struct{ keyword, argument string }

// obeys asks the validator about one keyword.
func (c *checker) obeys(r rule, instance any) bool {
	if c.rules[r] == nil && c.spend(100) {
		var one jsonschema.Schema
		err := json.Unmarshal(fmt.Appendf(nil, "{%q:%s}", r.keyword, r.argument), &one)
		if err == nil {
			c.rules[r], err = one.Resolve(nil)
		}
		if err != nil {
			c.fail(fmt.Errorf("the schema has %s as its %s", words.Clip(r.argument, 60), r.keyword))
		}
	}
	return !c.spend(4) || c.rules[r].Validate(instance) == nil
}

func (c *checker) length(keyword *node, at place, found *faults) {
	var instance any
	value, count, unit := at.value, len(at.value.Children), "item"
	switch measured := keyword.Name[len("min"):]; {
	case !keyword.Is(jsondoc.Number):
		c.misread(keyword)
		return
	case !c.spend(count/4 + (len(value.Text)+len(keyword.Text))/16):
		return
	case measured == "Length" && value.Is(jsondoc.String):
		instance, count, unit = value.Text, utf8.RuneCountInString(value.Text), "character"
	case measured == "Items" && value.Is(jsondoc.Array):
		instance = make([]any, count)
	case measured == "Properties" && value.Is(jsondoc.Object):
		members := map[string]any{}
		for _, member := range value.Children {
			members[member.Name] = nil
		}
		instance, unit = members, "member"
	default:
		return
	}
	// The validator takes no limit past 32 bits, and no value that kelpie reads is so long.
	if limit := keyword.Text; len(limit) > 9 && whole(limit) && keyword.Name[:3] == "max" || c.obeys(rule{keyword.Name, limit}, instance) {
		return
	}
	bound := map[string]string{"min": "at least", "max": "at most"}[keyword.Name[:3]]
	found.say(at, fmt.Sprintf("got %s, want %s %s", words.Count(count, unit), bound, brief(keyword)))
}

func (c *checker) matches(pattern, text string) bool {
	if !c.spend(1 + len(pattern)/16) {
		return true
	}
	r := rule{"pattern", string((&node{Kind: jsondoc.String, Text: pattern}).JSON())}
	size, known := c.patterns[pattern]
	if !known && c.spend(len(pattern)) {
		parsed, err := syntax.Parse(pattern, syntax.Perl)
		if err != nil {
			c.fail(fmt.Errorf("kelpie cannot run the pattern %s", words.Clip(pattern, 60)))
			return true
		}
		size = programSize(parsed)
		c.patterns[pattern] = size
		c.spend(4 * size)
	}
	// A match cannot be interrupted, so its worst case is paid for first.
	return !c.spend(size*len(text)/32) || c.obeys(r, text)
}

func programSize(re *syntax.Regexp) int {
	size := 1
	if re.Op == syntax.OpLiteral {
		size = len(re.Rune)
	}
	for _, sub := range re.Sub {
		size += programSize(sub)
	}
	return size * max(re.Min, re.Max, 1)
}
