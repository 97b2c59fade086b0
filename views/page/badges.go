// Package page lays out what both the console and the subcommands show.
package page

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/kelpie-tui/kelpie/backend/fleet"
	"github.com/kelpie-tui/kelpie/backend/kube"
	"github.com/kelpie-tui/kelpie/card"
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
	none    = dim("-")
	loading = Badge{"…", "loading", themes.Dim}
)

func plain(word string) Badge { return Badge{Word: word} }

func dim(word string) Badge { return Badge{Word: word, Tone: themes.Dim} }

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

// Bare returns the badge for a table with no glyphs and no colour, where a warning must still show.
func (b Badge) Bare() string {
	if b.Glyph == "!" && strings.HasPrefix(b.Word, string(card.Verified)) {
		return b.Word + " !"
	}
	return b.Word
}

// Identity returns how the card's signer compares with the workload.
func Identity(w *fleet.Workload, checksOff bool) Badge {
	switch s := w.Signature; {
	case w.Type == fleet.Tool, s.Signer == "" && (checksOff || s.State == card.Unsigned):
		return none
	case s.Signer == "" && s.Pending:
		return dim("…")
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

// Age returns how old something is. It counts no seconds, which would stand still on a screen that is redrawn only on a change.
func Age(t time.Time) Badge {
	if age := time.Since(t); age >= time.Minute {
		return dim(words.Span(age))
	}
	return dim("<1m")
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
