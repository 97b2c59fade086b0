package schema

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/santhosh-tekuri/jsonschema/v6/kind"

	"github.com/kelpie-tui/kelpie/internal/words"
)

// fault is worded only if it is shown, as most are those of a union's other variants.
type fault struct {
	at     []string
	kind   jsonschema.ErrorKind
	text   string // in place of a kind
	unsure bool   // other variants are as likely as the one that has this fault
}

// faults flattens the validator's tree of errors, and sorts them, as it visits members in no set order.
func (b *budget) faults(e *jsonschema.ValidationError) []fault {
	found := b.collect(nil, e, nil)
	slices.SortStableFunc(found, byPlace)
	return found
}

func byPlace(a, b fault) int {
	return slices.CompareFunc(a.at, b.at, func(x, y string) int {
		if x == y {
			return 0
		}
		return cmp.Or(cmp.Compare(index(x), index(y)), cmp.Compare(x, y))
	})
}

// index returns the number of an item, or 0 for a name.
func index(token string) int {
	i, _ := strconv.Atoi(token)
	return i
}

// collect appends the faults in an error. around is the place of the error that it is a cause of.
func (b *budget) collect(found []fault, e *jsonschema.ValidationError, around []string) []fault {
	at := e.InstanceLocation
	members := func(text string, names ...string) []fault {
		b.spend(len(names) * (1 + len(at)/4))
		for _, name := range names {
			found = append(found, fault{at: append(slices.Clip(at), name), text: text})
		}
		return found
	}
	const missing = "required, but missing"
	switch k := e.ErrorKind.(type) {
	case *kind.Schema, *kind.Group, *kind.Reference, *kind.AllOf:
		for _, cause := range e.Causes {
			found = b.collect(found, cause, at)
		}
		return found
	case *kind.AnyOf, *kind.OneOf:
		if len(e.Causes) > 0 {
			return append(found, b.likeliest(e)...)
		}
	case *kind.RefCycle:
		panic("the schema's references go round in a loop")
	case *kind.Required:
		return members(missing, k.Missing...)
	case *kind.Dependency:
		return members(missing, k.Missing...)
	case *kind.DependentRequired:
		return members(missing, k.Missing...)
	case *kind.AdditionalProperties:
		return members("not allowed", k.Properties...)
	case *kind.PropertyNames:
		at = around // the validator overwrites this error's own place as it goes on
		return members("this name is not allowed", k.Property)
	}
	return append(found, fault{at: at, kind: e.ErrorKind})
}

// likeliest returns the faults of the variant that was most likely meant: one of the right type, with the right tag.
func (b *budget) likeliest(union *jsonschema.ValidationError) []fault {
	at := union.InstanceLocation
	var near [][]fault
	var types kind.Type
	tagged := false
	for _, variant := range union.Causes {
		found := b.collect(nil, variant, at)
		b.spend(len(found))
		if i := slices.IndexFunc(found, func(f fault) bool { return f.wrongType(len(at)) != nil }); i >= 0 {
			wrong := found[i].wrongType(len(at))
			types.Got = wrong.Got
			for _, name := range wrong.Want {
				if !slices.Contains(types.Want, name) {
					types.Want = append(types.Want, name)
				}
			}
		} else if slices.ContainsFunc(found, func(f fault) bool { return f.wrongTag(len(at)) }) {
			tagged = true
		} else {
			near = append(near, found)
		}
	}
	switch {
	case len(near) == 1:
		return near[0]
	case len(near) > 1:
		nearest := slices.MinFunc(slices.MinFunc(near, func(a, b []fault) int { return len(a) - len(b) }), byPlace)
		nearest.unsure = true
		return []fault{nearest}
	case tagged:
		return []fault{{at: at, text: fitsNone(len(union.Causes))}}
	}
	return []fault{{at: at, kind: &types}}
}

func fitsNone(variants int) string { return "fits none of the " + words.Count(variants, "variant") }

// wrongType returns the fault's kind if the value at that depth is itself of the wrong type.
func (f fault) wrongType(depth int) *kind.Type {
	if k, ok := f.kind.(*kind.Type); ok && len(f.at) == depth {
		return k
	}
	return nil
}

// wrongTag reports whether the value at that depth, or a member of it, is not the constant that it should be.
func (f fault) wrongTag(depth int) bool {
	switch k := f.kind.(type) {
	case *kind.Const:
		return len(f.at) <= depth+1
	case *kind.Enum:
		return len(f.at) == depth+1 && len(k.Want) == 1
	}
	return false
}
