package page

import (
	"cmp"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/kelpie-tui/kelpie/backend/fleet"
	"github.com/kelpie-tui/kelpie/inspector/history"
	"github.com/kelpie-tui/kelpie/internal/words"
)

// Column is a column of a list, for the console and for `get` alike.
type Column[T any] struct {
	Title      string
	Badge      func(T) Badge
	Min, Spare int // as in ui.Column
}

// WorkloadColumns returns the columns for the workloads of one type, or of all.
func WorkloadColumns(t fleet.Type, checksOff func() bool, last func(*fleet.Workload) *history.Record) []Column[*fleet.Workload] {
	type column = Column[*fleet.Workload]
	columns := []column{
		{"NAMESPACE", func(w *fleet.Workload) Badge { return plain(w.Namespace) }, 12, 0},
		{"NAME", func(w *fleet.Workload) Badge { return plain(w.Name) }, 20, 0},
	}
	if t == "" {
		columns = append(columns, column{"TYPE", func(w *fleet.Workload) Badge { return plain(string(w.Type)) }, 0, 2})
	}
	columns = append(columns, column{"READY", Ready, 0, 0})
	if t != fleet.Tool {
		columns = append(columns,
			column{"SIGNATURE", func(w *fleet.Workload) Badge { return Signature(w, checksOff()) }, 0, 0},
			column{"IDENTITY", func(w *fleet.Workload) Badge { return Identity(w, checksOff()) }, 0, 3})
	}
	columns = append(columns,
		column{"NETWORK", func(w *fleet.Workload) Badge { return Network(w.Network) }, 0, 0},
		column{"AUTH", Auth, 0, 4},
		column{"PROTOCOL", protocol, 0, 8})
	if t != fleet.Tool {
		columns = append(columns, column{"SKILLS", skills, 0, 7})
	}
	return append(columns,
		column{"KIND", func(w *fleet.Workload) Badge { return dim(w.Kind) }, 0, 9},
		column{"LAST CALL", func(w *fleet.Workload) Badge { return LastCall(last(w)) }, 0, 5},
		column{"AGE", func(w *fleet.Workload) Badge { return Age(w.Created) }, 0, 6})
}

// Wide returns the columns with those that are seldom needed, to which the others give way.
func Wide(columns []Column[*fleet.Workload]) []Column[*fleet.Workload] {
	for i := 2; i < len(columns); i++ {
		if columns[i].Title != "SIGNATURE" {
			columns[i].Spare += 5
		}
	}
	text := func(of func(*fleet.Workload) string) func(*fleet.Workload) Badge {
		return func(w *fleet.Workload) Badge { return plain(cmp.Or(of(w), "-")) }
	}
	return append(columns, []Column[*fleet.Workload]{
		{"FRAMEWORK", text(func(w *fleet.Workload) string { return w.Framework }), 0, 2},
		{"IMAGE", text(func(w *fleet.Workload) string { return path.Base(append(slices.Clip(w.Images), "-")[0]) }), 20, 1},
		{"SIGNER", text(func(w *fleet.Workload) string { return strings.TrimPrefix(w.Signature.Signer, "spiffe://") }), 30, 3},
	}...)
}

// SkillColumns are the columns of the list of what the fleet can do.
func SkillColumns(checksOff func() bool) []Column[fleet.Ability] {
	return []Column[fleet.Ability]{
		{"SKILL", func(a fleet.Ability) Badge { return plain(words.Clip(a.Title(), 60)) }, 18, 0},
		{"NAMESPACE", func(a fleet.Ability) Badge { return plain(a.Agent.Namespace) }, 10, 0},
		{"AGENT", func(a fleet.Ability) Badge { return plain(a.Agent.Name) }, 16, 0},
		{"READY", func(a fleet.Ability) Badge { return Ready(a.Agent) }, 0, 2},
		{"SIGNATURE", func(a fleet.Ability) Badge { return Signature(a.Agent, checksOff()) }, 0, 0},
		{"TAGS", func(a fleet.Ability) Badge { return dim(words.Clip(strings.Join(a.Tags, ", "), 100)) }, 10, 1},
	}
}

func protocol(w *fleet.Workload) Badge {
	switch {
	case w.Protocol == "":
		return none
	case w.Transport == "sse":
		return plain(w.Protocol + " (sse)")
	}
	return plain(w.Protocol)
}

func skills(w *fleet.Workload) Badge {
	if names, known := w.Skills(); known {
		return plain(strconv.Itoa(len(names)))
	}
	return none
}

// QuarantineColumns are the columns of the list of quarantines.
var QuarantineColumns = []Column[*fleet.Quarantine]{
	{"NAMESPACE", func(q *fleet.Quarantine) Badge { return plain(q.Key().Namespace) }, 12, 0},
	{"NAME", func(q *fleet.Quarantine) Badge {
		if q.Workload == nil && len(q.Pods) > 0 {
			return plain(q.Key().Name + " (only pods)")
		} else if q.Workload == nil {
			return dim(q.Key().Name + " (gone)")
		}
		return plain(q.Key().Name)
	}, 20, 0},
	{"NETWORK", func(q *fleet.Quarantine) Badge { return Network(q.Network) }, 0, 0},
	{"ENFORCEMENT", func(q *fleet.Quarantine) Badge { return Enforcement(q.Record.Enforcement()) }, 0, 2},
	{"BY", func(q *fleet.Quarantine) Badge { return plain(q.Record.By) }, 10, 0},
	{"AGE", func(q *fleet.Quarantine) Badge { return Age(q.Record.At) }, 0, 0},
	{"REASON", func(q *fleet.Quarantine) Badge { return plain(q.Record.Reason) }, 12, 1},
}
