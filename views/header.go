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
	alarms      []alarm
	quarantines []*fleet.Quarantine
	shape       shape
}

// shape changes when the map may have.
type shape struct{ workloads, generations, down, marked int }

type counted struct {
	*fleet.Snapshot
	tally tally
}

func count(s *fleet.Snapshot) counted {
	t := tally{checksOff: s.ChecksOff(), quarantines: s.Quarantines()}
	for _, q := range t.quarantines {
		if q.Network.State == fleet.Leaking {
			t.alarms = append(t.alarms, alarm{q.Key(), true})
		}
	}
	for _, w := range s.Workloads {
		if t.shape.generations += int(w.Generation); w.Ready == 0 {
			t.shape.down++
		}
		if w.Type == fleet.Agent {
			t.agents++
		} else {
			t.tools++
		}
		switch w.Signature.State {
		case card.Verified:
			t.verified++
		case card.Failed:
			t.failed, t.alarms = t.failed+1, append(t.alarms, alarm{Key: w.Key})
		}
		switch w.Network.State {
		case fleet.Quarantined, fleet.Stopped:
			t.isolated++
		case fleet.Leaking:
			t.leaking++
		}
	}
	t.shape.workloads, t.shape.marked = len(s.Workloads), len(t.alarms)+len(t.quarantines)+t.isolated
	if 2*t.failed > t.verified && s.Loaded {
		t.commonCause = sweep.CommonCause(s.Workloads)
	}
	return counted{s, t}
}

func (c *console) header(width int) ui.Line {
	if !c.hasCluster() {
		return ui.Ends(width, ui.Spaced(2, ui.Title("kelpie"), ui.Join(ui.Bold(c.options.Inspect.name()), c.crumbs(1))), c.modes())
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
	name, where := ui.Title("kelpie"), ui.Join(c.contextName().Clip(width/3), ui.Dim(" › "), ui.Plain(cmp.Or(strings.Join(c.snapshot.Namespaces, ","), "all namespaces")).Clip(width/4))
	verified, alarms, isolated := number(t.verified, page.State(card.Verified)),
		ui.Spaced(2, number(t.failed, page.State(card.Failed)), number(t.leaking, page.NetworkState(fleet.Leaking))), number(t.isolated, page.NetworkState(fleet.Quarantined))

	// On a narrow screen the good news goes first.
	var left ui.Line
	trail, counts := ui.Join(where, c.crumbs(0)), ui.Spaced(2, verified, alarms, isolated)
	for _, parts := range [][]ui.Line{{trail, size, counts}, {trail, counts}, {trail, ui.Spaced(2, alarms, isolated)}, {trail, alarms}, {ui.Join(where, c.crumbs(len(c.Trail())-1)), alarms}, {where, alarms}, {where}} {
		if left = ui.Spaced(2, name, ui.Spaced(3, parts...)); left.Width()+2+status.Width() <= width {
			break
		}
	}
	return ui.Ends(width, left.Clip(width-status.Width()-1), status)
}

// crumbs is the way to the current screen, from the screen of that depth on.
func (c *console) crumbs(from int) (line ui.Line) {
	if trail := c.Trail(); len(trail) > 1 {
		for _, title := range trail[max(from, len(trail)-3):] {
			line = ui.Join(line, ui.Dim(" › "+title))
		}
	}
	return line
}

// underway counts the tasks and the calls that go on, out of sight or anywhere.
func (c *console) underway(hidden bool) (tasks, calls int) {
	for _, s := range c.servers {
		if !hidden || !c.Shows(s) {
			calls += s.running()
		}
	}
	for _, s := range c.agents {
		if !hidden || !c.Shows(s) {
			tasks += s.running()
		}
	}
	return tasks, calls
}

// modes says what holds on every screen: the tasks that go on out of sight, and read-only.
func (c *console) modes() ui.Line {
	running, calls := c.underway(true)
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
	case c.alarms.known == nil:
		return ui.Dim("… checking cards")
	}
	return ui.Good("● live")
}
