package views

import (
	"cmp"
	"slices"
	"strings"

	"github.com/kelpie-tui/kelpie/backend/fleet"
	"github.com/kelpie-tui/kelpie/ui"
	"github.com/kelpie-tui/kelpie/views/page"
)

// quarantinesScreen lists the records, with those whose workload is gone.
type quarantinesScreen struct {
	*console
	list[*fleet.Quarantine, fleet.Key]
}

func newQuarantinesScreen(c *console) *quarantinesScreen {
	c.Alert(nil) // it has been heeded
	s := &quarantinesScreen{console: c}
	s.table.Columns, s.table.Key = columns(c, page.QuarantineColumns), (*fleet.Quarantine).Key
	return s
}

func (s *quarantinesScreen) refresh() {
	rows := s.snapshot.Quarantines()
	s.total = len(rows)
	s.table.SetRows(s.parse(s.console).Quarantines(rows))
}

func (s *quarantinesScreen) subject() Subject {
	q, _ := s.table.Selected()
	return Subject{Workload: cmp.Or(q, new(fleet.Quarantine)).Workload}
}

func (s *quarantinesScreen) Keys() []ui.Binding {
	q, _ := s.table.Selected()
	w := s.subject().Workload
	hold, noRow := s.table.Hold, when(q == nil, "There is no row.")
	return slices.Concat([]ui.Binding{
		hinted(rowKey("enter n", "network: who can reach it, and what it can reach", w, hold, "", s.showReach)),
		{Keys: "ctrl+x", Help: "release", Hint: true, WhyNot: cmp.Or(noRow, s.cannotWrite()), Do: func() {
			var keys []fleet.Key
			for _, q := range s.table.Chosen() {
				keys = append(keys, q.Key())
			}
			s.askRelease(keys)
		}},
		hinted(rowKey("x", "repair: quarantine it again", w, hold, s.cannotWrite(), func(w *fleet.Workload) { s.askQuarantine([]*fleet.Workload{w}) })),
		hinted(rowKey("i", "inspect", w, hold, "", s.inspect)),
		{Keys: "space", Help: "mark, to release several", WhyNot: noRow, Do: s.table.ToggleMark},
		{Keys: "0", Help: "all namespaces", Do: func() { s.showNamespaces(nil) }},
	}, s.filterKeys(s.App, s.refresh), s.lookKeys(w, hold), s.table.Keys())
}

func (s *quarantinesScreen) View(width, height int) []ui.Line {
	if s.outdated(s.console) {
		s.refresh()
	}
	p := pane{title: title("quarantines", ""), empty: s.unlisted()}
	switch {
	case p.empty != nil:
	case len(s.snapshot.Faults) > 0:
		p.empty = ui.Doc{{Text: ui.Plain("None is known, but not everything can be read.")}}
	case !s.snapshot.Loaded:
		p.empty = waitingFor("loading")
	default:
		p.empty = ui.Doc{{Text: ui.Join(ui.Plain("Nothing is quarantined in "+fleet.Where(s.snapshot.Namespaces)+". "), ui.Hint("x", "on a workload's row does it."))}}
	}
	if q, ok := s.table.Selected(); ok {
		p.subject = q.Key().String()
		p.detail.Labelled(page.Network(q.Network).Mark(), ui.Plain(q.Network.Why(q.Record)))
		if q.Workload == nil {
			page.Caution(&p.detail, "Its "+q.Key().Kind+" is gone, or has lost its type label. The deny-all holds its pods, and any new ones, until you release it.")
		} else if q.Network.State == fleet.Leaking {
			p.detail.Labelled(ui.Spaces(2), ui.Dim(strings.Join(q.Network.StillAllowed(), "; ")))
		}
	}
	banner := s.banner(fleet.Tool, width)
	return append(banner, s.view(width, height-len(banner), p)...)
}
