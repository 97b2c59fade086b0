// Package page lays out what both the console and the subcommands show.
package page

import (
	"cmp"
	"fmt"
	"strconv"
	"time"

	"github.com/kelpie-tui/kelpie/backend/fleet"
	"github.com/kelpie-tui/kelpie/backend/kube"
	"github.com/kelpie-tui/kelpie/card"
	"github.com/kelpie-tui/kelpie/inspector/history"
	"github.com/kelpie-tui/kelpie/internal/words"
	"github.com/kelpie-tui/kelpie/themes"
	"github.com/kelpie-tui/kelpie/ui"
)

// Badge is a state as a glyph, a word and a colour, so that it reads without any one of them.
type Badge struct {
	Glyph, Word string
	Tone        themes.Tone
}

// Line returns the glyph and the word.
func (b Badge) Line() ui.Line {
	if b.Glyph == "" {
		return ui.Toned(b.Tone, b.Word)
	}
	return ui.Toned(b.Tone, b.Glyph+" "+b.Word)
}

// Mark returns the glyph alone, to stand before a sentence.
func (b Badge) Mark() ui.Line { return ui.Toned(b.Tone, cmp.Or(b.Glyph, " ")+" ") }

var (
	none    = Badge{Word: "-", Tone: themes.Dim}
	loading = Badge{"…", "loading", themes.Dim}
)

func plain(word string) Badge { return Badge{Word: word} }

// State returns the badge of a signature state.
func State(state card.State) Badge {
	switch state {
	case card.Verified:
		return Badge{"✓", "verified", themes.Good}
	case card.Partial:
		return Badge{"!", "partial", themes.Warn}
	case card.Failed:
		return Badge{"×", "failed", themes.Bad}
	case card.Unsigned:
		return Badge{"○", "unsigned", themes.Warn}
	}
	return Badge{"?", "not checked", themes.Dim}
}

// Signature returns a workload's signature state. Where the platform checks nothing, an unsigned card is the norm and stays quiet.
func Signature(w *fleet.Workload, checksOff bool) Badge {
	s := w.Signature
	badge := State(s.State)
	switch {
	case w.Type == fleet.Tool:
		return none
	case s.State == card.Failed && s.Operator.Audit:
		badge.Word += " (audit)"
	case s.State == card.Unsigned && checksOff:
		badge.Tone = themes.Dim
	case s.OnOperatorsWord() && s.Stale:
		return Badge{"!", "verified (stale)", themes.Warn}
	case s.OnOperatorsWord():
		badge.Word += " (operator)"
	case s.State != card.Unchecked:
	case s.Pending:
		return loading
	case kube.IsForbidden(s.Unreadable):
		return Badge{"?", "forbidden", themes.Warn}
	case s.Unreadable != nil:
		return Badge{"?", "unreadable", themes.Warn}
	case s.SyncFailed:
		badge.Word = "sync failed"
	}
	if s.State == card.Verified && len(s.Warnings()) > 0 {
		badge.Glyph, badge.Tone = "!", themes.Warn
	}
	return badge
}

// Identity returns how the card's signer compares with the workload.
func Identity(w *fleet.Workload, checksOff bool) Badge {
	switch s := w.Signature; {
	case w.Type == fleet.Tool, s.Signer == "" && (checksOff || s.State == card.Unsigned):
		return none
	case s.Signer == "" && s.Pending:
		return Badge{Word: "…", Tone: themes.Dim}
	}
	return map[fleet.Identity]Badge{
		fleet.OwnSigner: {"✓", "bound", themes.Good}, fleet.AcceptedSigner: {"○", "accepted", themes.Plain},
		fleet.ForeignSigner: {"×", "foreign", themes.Bad}, fleet.UnknownSigner: {"?", "unknown", themes.Dim},
	}[w.Signature.Identity()]
}

// NetworkState returns the badge of a network state.
func NetworkState(state fleet.NetworkState) Badge {
	switch state {
	case fleet.Quarantined, fleet.Stopped:
		return Badge{"■", string(state), themes.Held}
	case fleet.Leaking:
		return Badge{"×", string(state), themes.Bad}
	case fleet.Unknown:
		return Badge{"?", string(state), themes.Warn}
	}
	return plain(string(state))
}

// Network is NetworkState, but tells waiting from not knowing.
func Network(n fleet.Network) Badge {
	if n.Pending {
		return loading
	}
	return NetworkState(n.State)
}

// Ready returns the count of ready pods.
func Ready(w *fleet.Workload) Badge {
	badge := plain(fmt.Sprintf("%d/%d", w.Ready, w.Replicas))
	if w.Ready < w.Replicas {
		badge.Tone = themes.Warn
	} else if w.Replicas == 0 {
		badge.Tone = themes.Dim
	}
	return badge
}

// Age returns how old something is.
func Age(t time.Time) Badge { return Badge{Word: words.Span(time.Since(t)), Tone: themes.Dim} }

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
		column{"KIND", func(w *fleet.Workload) Badge { return Badge{Word: w.Kind, Tone: themes.Dim} }, 0, 9},
		column{"LAST CALL", func(w *fleet.Workload) Badge { return LastCall(last(w)) }, 0, 5},
		column{"AGE", func(w *fleet.Workload) Badge { return Age(w.Created) }, 0, 6})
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
			return Badge{Word: q.Key().Name + " (gone)", Tone: themes.Dim}
		}
		return plain(q.Key().Name)
	}, 20, 0},
	{"NETWORK", func(q *fleet.Quarantine) Badge { return Network(q.Network) }, 0, 0},
	{"ENFORCEMENT", func(q *fleet.Quarantine) Badge { return Enforcement(q.Record.Enforcement()) }, 0, 2},
	{"BY", func(q *fleet.Quarantine) Badge { return plain(q.Record.By) }, 10, 0},
	{"AGE", func(q *fleet.Quarantine) Badge { return Age(q.Record.At) }, 0, 0},
	{"REASON", func(q *fleet.Quarantine) Badge { return plain(q.Record.Reason) }, 12, 1},
}

// Enforcement returns the badge of a proof's result.
func Enforcement(e fleet.Enforcement) Badge {
	switch e {
	case fleet.Enforced:
		return Badge{"✓", string(e), themes.Good}
	case fleet.Ignored:
		return Badge{"×", string(e), themes.Bad}
	}
	return Badge{"?", string(fleet.Unproven), themes.Dim}
}
