package card

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/agnivade/levenshtein"

	"github.com/kelpie-tui/kelpie/internal/jsondoc"
)

// object reads the members of one JSON object, and reports those that are missing, mistyped or misspelt.
type object struct {
	*reader
	node *jsondoc.Node
	path string
}

func (o object) at(name string) string {
	if o.path == "" {
		return name
	}
	return o.path + "." + name
}

// get returns a member under its own name or its snake_case twin. Null reads as absent.
func (o object) get(name string) *jsondoc.Node {
	if member := o.node.Get(name); !member.Is(jsondoc.Null) {
		return member
	}
	for _, member := range o.node.Members() {
		if !member.Is(jsondoc.Null) && strings.Contains(member.Name, "_") && camelCase(member.Name) == name {
			o.snakeCase = true
			return member
		}
	}
	return nil
}

func camelCase(name string) string {
	parts := strings.Split(name, "_")
	for i, part := range parts {
		if i > 0 && part != "" {
			parts[i] = strings.ToUpper(part[:1]) + part[1:]
		}
	}
	return strings.Join(parts, "")
}

// typed returns a member if it has the wanted kind.
func (o object) typed(name string, want jsondoc.Kind) *jsondoc.Node {
	member := o.get(name)
	if member != nil && member.Kind != want {
		o.problem(o.at(name), "is %s; it must be %s", member.Kind, want)
		return nil
	}
	return member
}

func (o object) text(name string) string {
	if member := o.get(name); member.Is(jsondoc.Number) {
		o.problem(o.at(name), "is a number; it must be a string")
		return member.Text
	}
	return o.typed(name, jsondoc.String).Str()
}

func (o object) flag(name string) bool {
	if member := o.get(name); member.Is(jsondoc.String) {
		if value, err := strconv.ParseBool(member.Text); err == nil {
			o.problem(o.at(name), "is the string %q; it must be a boolean, and is read as %t", member.Text, value)
			return value
		}
	}
	return o.typed(name, jsondoc.Bool).True()
}

// texts returns a list of strings, with any other item as its JSON.
func (o object) texts(name string) []string {
	var out []string
	for i, item := range o.typed(name, jsondoc.Array).Items() {
		if item.Kind != jsondoc.String {
			o.problem(fmt.Sprintf("%s[%d]", o.at(name), i), "is %s; it must be a string", item.Kind)
		}
		out = append(out, item.Display())
	}
	return out
}

func (o object) object(name string) object {
	return object{o.reader, o.typed(name, jsondoc.Object), o.at(name)}
}

// maxItems is how much of a list is read. An empty item takes three bytes in a card, and a thousand to show.
const maxItems = 10_000

// objects returns the items of a list. One that is no object has no members.
func (o object) objects(name string) []object {
	var out []object
	items := o.typed(name, jsondoc.Array).Items()
	if len(items) > maxItems {
		o.problem(o.at(name), "has %d items, of which only the first %d are read", len(items), maxItems)
	}
	for i, item := range items[:min(len(items), maxItems)] {
		path := fmt.Sprintf("%s[%d]", o.at(name), i)
		if item.Kind != jsondoc.Object {
			o.problem(path, "is %s; it must be an object", item.Kind)
		}
		out = append(out, object{o.reader, item, path})
	}
	return out
}

// require reports the members that are absent; who says whose rule that breaks.
func (o object) require(who string, names ...string) {
	for _, name := range names {
		if o.node.Is(jsondoc.Object) && o.get(name) == nil {
			o.problem(o.at(name), "is missing; %s requires it", who)
		}
	}
}

// spellCheck reports members that are nearly one of the known names. Others are private, which is allowed.
func (o object) spellCheck(known ...string) {
members:
	for _, member := range o.node.Members() {
		name, meant := camelCase(member.Name), ""
		for _, candidate := range known {
			slips := 1 + len(candidate)/6
			switch {
			case name == candidate:
				continue members
			case len(name) > len(candidate)+slips:
			case strings.EqualFold(name, candidate), len(candidate) > 3 && levenshtein.ComputeDistance(name, candidate) <= slips:
				meant = candidate
			}
		}
		if meant != "" {
			o.problem(o.at(member.Name), "is not a field of a card; did you mean %s?", meant)
		}
	}
}
