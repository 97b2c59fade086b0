package views

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/kelpie-tui/kelpie/backend/fleet"
	"github.com/kelpie-tui/kelpie/ui"
)

// alarm is a turn for the worse.
type alarm struct {
	fleet.Key
	leak bool // of its quarantine; else its card has failed
}

// alarms announce what goes wrong after the first look at the fleet.
type alarms struct {
	known     map[alarm]bool     // nil until that look
	held      map[fleet.Key]bool // the quarantines that have been seen to hold; a new one leaks until its last step
	releasing []fleet.Key        // by this console, so their leaks are meant
	announced []alarm
}

func (c *console) raiseAlarms() {
	a, t := &c.alarms, c.tally
	if a.known == nil && !c.snapshot.Settled {
		return
	}
	var fresh []alarm
	for _, now := range t.alarms {
		if a.known != nil && !a.known[now] && (!now.leak || a.held[now.Key] && !slices.Contains(a.releasing, now.Key)) {
			fresh = append(fresh, now)
		}
	}
	held := map[fleet.Key]bool{}
	for _, q := range t.quarantines {
		held[q.Key()] = a.held[q.Key()] || q.Network.State == fleet.Quarantined || q.Network.State == fleet.Stopped
	}
	a.known, a.held = make(map[alarm]bool, len(t.alarms)), held
	for _, now := range t.alarms {
		a.known[now] = true
	}
	if fresh != nil {
		a.announced = fresh
		c.Alert(announce(fresh))
	} else if a.announced != nil && !slices.ContainsFunc(a.announced, func(old alarm) bool { return a.known[old] }) {
		a.announced = nil
		c.Alert(nil)
	}
}

func announce(fresh []alarm) ui.Line {
	text := "× The card of " + fresh[0].String() + " has failed"
	if fresh[0].leak {
		text = "× The quarantine of " + fresh[0].String() + " leaks"
	}
	return ui.Spaced(2, ui.Bad(text+when(len(fresh) > 1, fmt.Sprintf(", and %d more", len(fresh)-1))+"."), ui.Hint(cmp.Or(when(fresh[0].leak, ":quarantines"), ":failures"), "says why."))
}
