package sweep

import (
	"crypto/sha256"
	"fmt"
	"strings"
	"time"

	"github.com/kelpie-tui/kelpie/backend/fleet"
	"github.com/kelpie-tui/kelpie/card"
)

// History remembers what each agent last served, to tell what changes from sweep to sweep.
type History struct {
	seen map[fleet.Key]sighting
}

type sighting struct {
	state       card.State
	card        [sha256.Size]byte // zero until a card has been served
	unreachable bool
}

// Change is news of one agent.
type Change struct {
	At          time.Time  `json:"at"`
	Was         card.State `json:"was,omitempty"` // empty the first time
	CardChanged bool       `json:"cardChanged"`
	Report
}

// Note takes in a sweep, and returns the agents that are new, or whose card, state or reachability differs from the last.
func (h *History) Note(results []Result) []Change {
	var changes []Change
	seen := map[fleet.Key]sighting{}
	for _, r := range results {
		report, before := r.Report(), h.seen[r.Workload.Key]
		now := sighting{report.State, before.card, r.Err != nil}
		if r.Served != nil {
			now.card = sha256.Sum256(r.Served.Raw)
		}
		if seen[r.Workload.Key] = now; now != before {
			changes = append(changes, Change{time.Now(), before.state, before.card != now.card && before.card != [sha256.Size]byte{}, report})
		}
	}
	h.seen = seen
	return changes
}

func (c Change) String() string {
	text := fmt.Sprintf("%s/%s  %s", c.Namespace, c.Name, c.State)
	if c.Was != "" && c.Was != c.State {
		text += fmt.Sprintf(" (was %s)", c.Was)
	}
	if c.CardChanged {
		text += "  its card changed"
	}
	return strings.TrimSpace(text + "  " + c.Gist())
}
