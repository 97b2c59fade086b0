package fleet

import (
	"slices"
	"strings"
)

// Filter returns the workloads that have every word of the filter in their namespace/name, or as their type or a state.
// A word after ! must be absent.
func Filter(workloads []*Workload, filter string) []*Workload {
	return keep(workloads, filter, func(w *Workload, word string) bool {
		return w.Key.mentions(word) || word == string(w.Type) || word == string(w.Network.State) ||
			w.Type == Agent && word == string(w.Signature.State) || word == "sync" && w.Signature.SyncFailed
	})
}

// FilterQuarantines is Filter for records, which also looks at who and why.
func FilterQuarantines(all []*Quarantine, filter string) []*Quarantine {
	return keep(all, filter, func(q *Quarantine, word string) bool {
		return q.Key().mentions(word) || word == string(q.Network.State) || strings.Contains(strings.ToLower(q.Record.By+" "+q.Record.Reason), word)
	})
}

// asShown reads the states that the list writes in two words.
var asShown = strings.NewReplacer("not checked", "unchecked", "sync failed", "sync")

func keep[T any](rows []T, filter string, mentions func(T, string) bool) []T {
	terms := strings.Fields(asShown.Replace(strings.ToLower(filter)))
	if len(terms) == 0 {
		return rows
	}
	var kept []T
	for _, row := range rows {
		if !slices.ContainsFunc(terms, func(term string) bool {
			word, negated := strings.CutPrefix(term, "!")
			return word != "" && mentions(row, word) == negated
		}) {
			kept = append(kept, row)
		}
	}
	return kept
}

func (k Key) mentions(word string) bool {
	if namespace, name, both := strings.Cut(word, "/"); both {
		return strings.HasSuffix(k.Namespace, namespace) && strings.HasPrefix(k.Name, name)
	}
	return strings.Contains(k.Name, word) || strings.Contains(k.Namespace, word)
}
