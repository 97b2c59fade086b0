package views

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/kelpie-tui/kelpie/backend/fleet"
	"github.com/kelpie-tui/kelpie/backend/sweep"
	"github.com/kelpie-tui/kelpie/card"
	"github.com/kelpie-tui/kelpie/internal/words"
	"github.com/kelpie-tui/kelpie/ui"
	"github.com/kelpie-tui/kelpie/views/page"
)

// tally is what takes a pass over the whole fleet, worked out once for each snapshot and off the drawing goroutine.
type tally struct {
	agents, tools, verified, failed, isolated, leaking int

	checksOff   bool
	commonCause string
}

type counted struct {
	*fleet.Snapshot
	tally tally
}

func count(s *fleet.Snapshot) counted {
	t := tally{checksOff: s.ChecksOff()}
	for _, w := range s.Workloads {
		if w.Type == fleet.Agent {
			t.agents++
		} else {
			t.tools++
		}
		switch w.Signature.State {
		case card.Verified:
			t.verified++
		case card.Failed:
			t.failed++
		}
		switch w.Network.State {
		case fleet.Quarantined, fleet.Stopped:
			t.isolated++
		case fleet.Leaking:
			t.leaking++
		}
	}
	if 2*t.failed > t.verified && s.Loaded {
		t.commonCause = sweep.CommonCause(s.Workloads)
	}
	return counted{s, t}
}

func (c *console) header(width int) ui.Line {
	if !c.hasCluster() {
		return ui.Ends(width, ui.Spaced(2, ui.Title("kelpie"), ui.Bold(c.options.Inspect.name())), c.modes())
	}
	t := c.tally
	number := func(n int, badge page.Badge) ui.Line {
		if badge.Word = fmt.Sprintf("%d %s", n, badge.Word); n == 0 {
			return nil
		}
		return badge.Line()
	}
	var size ui.Line
	if len(c.snapshot.Workloads) > 0 {
		size = ui.Dim(words.Count(t.agents, "agent") + "  " + words.Count(t.tools, "tool"))
	}
	status := ui.Spaced(2, c.modes(), c.status())
	name, where := ui.Title("kelpie"), ui.Join(ui.Bold(c.cluster.Context).Clip(width/3), ui.Dim(" › "), ui.Plain(cmp.Or(strings.Join(c.snapshot.Namespaces, ","), "all namespaces")).Clip(width/4))
	verified, alarms, isolated := number(t.verified, page.State(card.Verified)),
		ui.Spaced(2, number(t.failed, page.State(card.Failed)), number(t.leaking, page.NetworkState(fleet.Leaking))), number(t.isolated, page.NetworkState(fleet.Quarantined))

	// On a narrow screen the good news goes first.
	var left ui.Line
	for _, parts := range [][]ui.Line{{size, ui.Spaced(2, verified, alarms, isolated)}, {ui.Spaced(2, verified, alarms, isolated)}, {ui.Spaced(2, alarms, isolated)}, {alarms}, nil} {
		if left = ui.Spaced(3, append([]ui.Line{ui.Spaced(2, name, where)}, parts...)...); left.Width()+2+status.Width() <= width {
			break
		}
	}
	return ui.Ends(width, left.Clip(width-status.Width()-1), status)
}

// modes says what holds on every screen: the tasks that go on out of sight, and read-only.
func (c *console) modes() ui.Line {
	running, calls := 0, 0
	for _, s := range c.servers {
		if !c.Shows(s) {
			calls += s.running()
		}
	}
	for _, s := range c.agents {
		if !c.Shows(s) {
			running += s.running()
		}
	}
	return ui.Spaced(2, ui.Dim(when(running > 0, "… "+words.Count(running, "task"))), ui.Dim(when(calls > 0, "… "+words.Count(calls, "call"))),
		ui.Warn(when(c.options.Target.ReadOnly, "read-only")))
}

// stale returns the fault that has cut the rows off from the cluster, or nil.
func (c *console) stale() *fleet.Fault {
	if i := slices.IndexFunc(c.snapshot.Faults, func(f fleet.Fault) bool { return f.Stale }); i >= 0 {
		return &c.snapshot.Faults[i]
	}
	return nil
}

func (c *console) status() ui.Line {
	switch stale := c.stale(); {
	case stale != nil:
		c.RedrawIn(time.Second)
		return ui.Bad("× stale for " + words.Span(time.Since(stale.Since)))
	case c.sweep != nil:
		return ui.Warn(fmt.Sprintf("… verifying %d/%d", c.sweep.done.Load(), c.sweep.total))
	case len(c.snapshot.Faults) > 0 && len(c.snapshot.Workloads) == 0:
		return ui.Bad("× no data")
	case !c.snapshot.Loaded:
		return ui.Dim("… loading")
	case len(c.snapshot.Faults) > 0:
		return ui.Warn("! incomplete")
	}
	return ui.Good("● live")
}
