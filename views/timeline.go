package views

import (
	"cmp"

	"github.com/kelpie-tui/kelpie/backend/fleet"
	"github.com/kelpie-tui/kelpie/backend/logs"
	"github.com/kelpie-tui/kelpie/backend/timeline"
	"github.com/kelpie-tui/kelpie/inspector/a2a"
	"github.com/kelpie-tui/kelpie/inspector/history"
	"github.com/kelpie-tui/kelpie/ui"
	"github.com/kelpie-tui/kelpie/views/page"
)

// whyKey opens the timeline of a call. last returns the call as it stands, and is not used if there is none.
func (l *link) whyKey(none string, hint bool, last func() (history.Record, []a2a.Moment)) ui.Binding {
	return ui.Binding{Keys: "ctrl+z", Help: "why: the logs, events and calls around it, on one timeline", Hint: hint,
		WhyNot: cmp.Or(none, when(l.Workload == nil, "Only a workload has logs and events.")), Do: func() { l.owner.showTimeline(l.Workload, last) }}
}

func noCall() (history.Record, []a2a.Moment) { return history.Record{}, nil }

func (c *console) showTimeline(w *fleet.Workload, last func() (history.Record, []a2a.Moment)) {
	s := c.newTimeline(w, last)
	s.gather()
	c.Push(s)
}

// timelineScreen shows why a call went as it did.
type timelineScreen struct {
	*textScreen
	workload   *fleet.Workload
	last       func() (history.Record, []a2a.Moment)
	record     history.Record
	timeline   *timeline.Timeline
	faultsOnly bool
}

func (c *console) newTimeline(w *fleet.Workload, last func() (history.Record, []a2a.Moment)) *timelineScreen {
	s := &timelineScreen{textScreen: c.newText("WHY", w.Key.String()), workload: w, last: last}
	s.pager.Set(waitingFor("reading the logs of it and its tools"))
	s.keys = func() []ui.Binding {
		return []ui.Binding{
			{Keys: "ctrl+z", Help: "faults: only errors, warnings and the call's own", Hint: true, Do: func() { s.faultsOnly = !s.faultsOnly; s.layOut() }},
			{Keys: "ctrl+r", Help: "read again", Hint: true, Do: s.gather},
			{Keys: "l", Help: "logs", Hint: true, Do: func() { c.showLogs(w, logs.Choice{}) }},
		}
	}
	return s
}

func (s *timelineScreen) gather() {
	w, _ := s.current(s.workload)
	record, moments := s.last()
	s.right = ui.Dim("… reading")
	ui.Go(s.App, func() (*timeline.Timeline, error) { return timeline.Gather(s.ctx, s.cluster, w, record, moments), nil }, func(t *timeline.Timeline, _ error) {
		s.record, s.timeline = record, t
		s.layOut()
	})
}

func (s *timelineScreen) layOut() {
	if s.timeline != nil {
		s.right = ui.Warn(when(s.faultsOnly, "faults only"))
		s.pager.Set(page.Timeline(s.timeline, s.record, s.faultsOnly))
	}
}
