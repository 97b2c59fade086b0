package fleet

import (
	"fmt"
	"iter"
	"maps"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/kelpie-tui/kelpie/card"
	"github.com/kelpie-tui/kelpie/internal/words"
)

// Filter is a parsed filter: terms that must all hold. docs/triage.md has the language.
type Filter struct {
	// Tools names what a workload calls, for uses:. It must be set if the filter Has that field.
	Tools func(*Workload) []string

	terms []term
}

// term is one word of a filter.
type term struct {
	negated  bool
	field    string
	values   []string // any of them
	pattern  *regexp.Regexp
	selector labels.Selector
}

// row is what a term is tried on. The workload is nil for a quarantine whose own is gone.
type row struct {
	*Workload
	key     Key
	network NetworkState
	skills  []Skill
	more    []string // other text to look in
}

// field gives the values of a row that a term of that name looks at. If it has states, a term must be the start of one.
type field struct {
	of     func(*Filter, row) []string
	states []string
}

func one(of func(*Workload) string, states ...string) field {
	return field{func(_ *Filter, r row) []string { return []string{of(r.Workload)} }, states}
}

func ofSkills(of func(Skill) []string) field {
	return field{of: func(_ *Filter, r row) (all []string) {
		for _, skill := range r.skills {
			all = append(all, of(skill)...)
		}
		return all
	}}
}

func signatureOf(w *Workload) string {
	if w.Type == Tool {
		return ""
	}
	return string(w.Signature.State)
}

var filterFields = map[string]field{
	"sig":       one(signatureOf, string(card.Verified), string(card.Partial), string(card.Failed), string(card.Unsigned), string(card.Unchecked)),
	"net":       one(func(w *Workload) string { return string(w.Network.State) }, "open", "restricted", "quarantined", "leaking", "stopped", "unknown"),
	"auth":      one(func(w *Workload) string { return string(w.Auth) }, "sidecar", "partial", "none", "unknown"),
	"type":      one(func(w *Workload) string { return string(w.Type) }, string(Agent), string(Tool)),
	"protocol":  one(func(w *Workload) string { return w.Protocol + " " + w.Transport }),
	"framework": one(func(w *Workload) string { return w.Framework }),
	"kind":      one(func(w *Workload) string { return w.Kind }),
	"ns":        one(func(w *Workload) string { return w.Namespace }),
	"image":     {of: func(_ *Filter, r row) []string { return r.Images }},
	"uses":      {of: func(f *Filter, r row) []string { return f.Tools(r.Workload) }},
	"skill":     ofSkills(func(s Skill) []string { return append([]string{s.ID, s.Name}, s.Tags...) }),
	"tag":       ofSkills(func(s Skill) []string { return s.Tags }),
}

// FilterFields returns the names that a term may have before a colon, besides label.
func FilterFields() []string { return slices.Sorted(maps.Keys(filterFields)) }

// asShown reads the states that the list writes in two words, and k9s's way to start a selector.
var asShown = strings.NewReplacer("not checked", "unchecked", "sync failed", "sync", " -l ", " label:")

// quoteSets keeps a selector such as app in (a, b) in one term.
func quoteSets(text string) string {
	if !strings.Contains(text, "in (") || strings.Contains(text, `"`) {
		return text
	}
	return regexp.MustCompile(`(?:label:)?([\w./-]+ (?:not)?in \([^)]*\))`).ReplaceAllString(text, `label:"$1"`)
}

// ParseFilter reads a filter.
func ParseFilter(text string) (*Filter, error) {
	f, quoted := new(Filter), false
	for word := range strings.FieldsFuncSeq(quoteSets(asShown.Replace(" "+text)), func(r rune) bool {
		quoted = quoted != (r == '"')
		return r == ' ' && !quoted
	}) {
		word, negated := strings.CutPrefix(strings.ReplaceAll(word, `"`, ""), "!")
		t, err := parseTerm(word)
		if err != nil {
			return nil, err
		} else if t.negated = negated; t.values != nil || t.pattern != nil || t.selector != nil { // else it is still being typed
			f.terms = append(f.terms, t)
		}
	}
	return f, nil
}

func parseTerm(word string) (t term, err error) {
	name, value, named := strings.Cut(word, ":")
	if name = strings.ToLower(name); !named || strings.Trim(name, "abcdefghijklmnopqrstuvwxyz") != "" {
		name, value = "", word
	}
	known, isField := filterFields[name]
	switch t.field = name; {
	case name != "" && name != "label" && !isField:
		return t, fmt.Errorf("a filter has no field %s; it has label, %s", name, words.List(FilterFields()))
	case value == "" || value == "-l":
	case name == "label" || name == "" && strings.Contains(value, "="):
		if t.selector, err = labels.Parse(value); err != nil {
			return t, fmt.Errorf("%s is not a label selector, such as team=billing", value)
		}
	case strings.ContainsAny(value, `^$|*+?()[]{}\`):
		if t.pattern, err = regexp.Compile("(?i)" + value); err != nil {
			return t, fmt.Errorf("%s is not a regular expression: %s", value, strings.Split(err.Error(), ": ")[1])
		}
	default:
		t.values = strings.FieldsFunc(strings.ToLower(value), func(r rune) bool { return r == ',' })
	}
	for _, value := range t.values {
		if known.states != nil && !slices.ContainsFunc(known.states, func(state string) bool { return strings.HasPrefix(state, value) }) {
			return t, fmt.Errorf("the field %s is never %s; it is one of %s", name, value, strings.Join(known.states, ", "))
		}
	}
	return t, nil
}

// Has reports whether a term is about that field.
func (f *Filter) Has(field string) bool {
	return slices.ContainsFunc(f.terms, func(t term) bool { return t.field == field })
}

func (f *Filter) holds(t term, r row) bool {
	switch {
	case t.field == "" && t.pattern != nil:
		return t.pattern.MatchString(r.key.Name) || t.pattern.MatchString(r.key.String()) || slices.ContainsFunc(r.more, t.pattern.MatchString)
	case t.field == "" && t.selector == nil:
		return slices.ContainsFunc(t.values, r.mentions)
	case r.Workload == nil:
		return false
	case t.selector != nil:
		return t.selector.Matches(labels.Set(r.Labels))
	}
	field := filterFields[t.field]
	if r.skills == nil {
		r.skills, _ = r.Skills()
	}
	return slices.ContainsFunc(field.of(f, r), func(text string) bool {
		text = strings.ToLower(text)
		return t.pattern != nil && t.pattern.MatchString(text) || slices.ContainsFunc(t.values, func(value string) bool {
			return strings.HasPrefix(text, value) || field.states == nil && strings.Contains(text, value)
		})
	})
}

// mentions reports whether a plain word is in the row's name or other text, or is its type or one of its states.
func (r row) mentions(word string) bool {
	if namespace, name, both := strings.Cut(word, "/"); both && strings.HasSuffix(r.key.Namespace, namespace) && strings.HasPrefix(r.key.Name, name) {
		return true
	}
	return strings.Contains(r.key.Name, word) || strings.Contains(r.key.Namespace, word) || word == string(r.network) ||
		r.Workload != nil && (word == string(r.Type) || word == signatureOf(r.Workload) || word == "sync" && r.Signature.SyncFailed) ||
		slices.ContainsFunc(r.more, func(text string) bool { return strings.Contains(strings.ToLower(text), word) })
}

func (f *Filter) passes(r row) bool {
	return !slices.ContainsFunc(f.terms, func(t term) bool { return f.holds(t, r) == t.negated })
}

func keep[T any](f *Filter, all []T, rowOf func(T) row) (kept []T) {
	if len(f.terms) == 0 {
		return all
	}
	for _, item := range all {
		if f.passes(rowOf(item)) {
			kept = append(kept, item)
		}
	}
	return kept
}

// Workloads returns those that pass.
func (f *Filter) Workloads(all []*Workload) []*Workload {
	return keep(f, all, func(w *Workload) row { return row{Workload: w, key: w.Key, network: w.Network.State} })
}

// Quarantines returns those that pass. A plain word may also be in who made one, or why.
func (f *Filter) Quarantines(all []*Quarantine) []*Quarantine {
	return keep(f, all, func(q *Quarantine) row {
		return row{Workload: q.Workload, key: q.Key(), network: q.Network.State, more: []string{q.Record.By, q.Record.Reason}}
	})
}

// Passes reports whether something passes that has these names, and is that workload unless it is nil.
func (f *Filter) Passes(w *Workload, names iter.Seq[string]) bool {
	if len(f.terms) == 0 {
		return true
	}
	r := row{Workload: w, more: slices.Collect(names)}
	if w != nil {
		r.key, r.network = w.Key, w.Network.State
	}
	return f.passes(r)
}

// Abilities returns those that pass. A plain word may also be in the skill's name, id or tags.
func (f *Filter) Abilities(all []Ability) []Ability {
	return keep(f, all, func(a Ability) row {
		return row{a.Agent, a.Agent.Key, a.Agent.Network.State, []Skill{a.Skill}, append([]string{a.ID, a.Name}, a.Tags...)}
	})
}
