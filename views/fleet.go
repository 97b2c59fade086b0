package views

import (
	"cmp"
	"slices"

	"github.com/kelpie-tui/kelpie/backend/fleet"
	"github.com/kelpie-tui/kelpie/ui"
	"github.com/kelpie-tui/kelpie/views/page"
)

// fleetScreen lists the agents, the tools or both.
type fleetScreen struct {
	*console
	list[*fleet.Workload, fleet.Key]
	kind       fleet.Type
	faultsOnly bool
	wide       bool

	searched  *fleet.Store // whose emptiness elsewhere explains
	elsewhere ui.Doc
}

func newFleetScreen(c *console, t fleet.Type) *fleetScreen {
	s := &fleetScreen{console: c, kind: t}
	s.setColumns()
	s.table.Key = func(w *fleet.Workload) fleet.Key { return w.Key }
	return s
}

func (s *fleetScreen) setColumns() {
	from := page.WorkloadColumns(s.kind, func() bool { return s.tally.checksOff }, s.lastCall)
	if s.wide {
		from = page.Wide(from)
	}
	all := columns(s.console, from)
	all[slices.IndexFunc(from, func(c page.Column[*fleet.Workload]) bool { return c.Title == "AGE" })].Compare = func(a, b *fleet.Workload) int { return b.Created.Compare(a.Created) }
	s.table.SetColumns(all)
}

func (s *fleetScreen) subject() Subject {
	w, _ := s.table.Selected()
	return Subject{Workload: w}
}

func (s *fleetScreen) refresh() {
	rows := s.snapshot.Of(s.kind)
	if s.total = len(rows); s.faultsOnly {
		rows = slices.DeleteFunc(slices.Clone(rows), func(w *fleet.Workload) bool { return !w.Faulty() })
	}
	s.table.SetRows(s.parse(s.console).Workloads(rows))
}

func (s *fleetScreen) Keys() []ui.Binding {
	w, _ := s.table.Selected()
	noRow := when(w == nil, "There is no row.")
	hold, isTool := s.table.Hold, w != nil && w.Type == fleet.Tool
	return slices.Concat(
		ui.When(!isTool, hinted(rowKey("enter", "card: an agent's card and signature", w, hold, "", s.showCard))),
		ui.When(isTool, hinted(rowKey("enter", "tools: what a tool offers now", w, hold, "", s.showWorkload))),
		s.workloadKeys(w, hold, s.table.Chosen),
		s.filterKeys(s.App, s.refresh),
		[]ui.Binding{
			{Keys: "v", Help: "verify: the served cards of the marked agents, else of all listed; again to stop", Hint: true, Inactive: s.kind == fleet.Tool,
				WhyNot: noRow, Do: func() { s.toggleSweep(s.sweepable()) }},
			hinted(rowKey("n", "network: who can reach it, and what it can reach", w, hold, "", s.showReach)),
		},
		s.lookKeys(w, hold),
		[]ui.Binding{
			{Keys: "f", Help: "failures: the failed cards by cause", Do: s.showFailures},
			{Keys: "ctrl+z", Help: "faults: only the rows with something wrong", Hint: true, Do: func() { s.faultsOnly = !s.faultsOnly; s.refresh() }},
			{Keys: "ctrl+w", Help: "wide: the framework, the image and the signer", Do: func() { s.wide = !s.wide; s.setColumns() }},
			{Keys: "N", Help: "sort by name", Do: func() { s.table.SortBy("NAME") }},
			{Keys: "A", Help: "sort by age", Do: func() { s.table.SortBy("AGE") }},
			{Keys: "space", Help: "mark: for x, ctrl-x and v to act on several", WhyNot: noRow, Do: s.table.ToggleMark},
			{Keys: "c", Help: "copy its name", WhyNot: noRow, Do: func() { s.Copy("its name", w.Key.String()) }},
			{Keys: "0", Help: "all namespaces", Do: func() { s.showNamespaces(nil) }},
		},
		s.table.Keys(),
	)
}

func (s *fleetScreen) sweepable() []*fleet.Workload {
	if len(s.table.Marks) > 0 {
		return s.table.Chosen()
	}
	return s.table.Rows()
}

func (c *console) showWorkload(w *fleet.Workload) {
	if w.Type == fleet.Tool {
		c.showServer(Subject{Workload: w}, false)
	} else {
		c.showCard(w)
	}
}

func (s *fleetScreen) View(width, height int) []ui.Line {
	if s.outdated(s.console) {
		s.refresh()
	}
	p := pane{title: title(cmp.Or(map[fleet.Type]string{fleet.Agent: "agents", fleet.Tool: "tools"}[s.kind], "all"), "")}
	p.right = ui.Spaced(2, ui.Dim(when(s.wide, "wide")), ui.Warn(when(s.faultsOnly, "faults only")))
	if w, ok := s.table.Selected(); ok {
		p.subject, p.detail = w.Key.String(), page.Why(w, s.tally.checksOff)
	} else {
		p.empty = s.whyEmpty()
	}
	banner := s.banner(s.kind, width)
	lines := append(banner, s.view(width, height-len(banner), p)...) //nolint:gocritic // banner is not used again
	if visible := s.table.Visible(); s.snapshot.Loaded {
		s.store.WatchSidecars(visible)
		s.readLastCalls(visible)
	}
	return lines
}

func (s *fleetScreen) whyEmpty() ui.Doc {
	switch doc := s.unlisted(); {
	case doc != nil:
		return doc
	case s.total > 0:
		return ui.Doc{{Text: ui.Join(ui.Plain("Nothing is wrong with any row. "), ui.Hint("ctrl-z", "shows them all."))}}
	}
	if store, cluster, ctx, kind, here := s.store, s.cluster, s.ctx, s.kind, s.snapshot.Namespaces; s.searched != store {
		s.searched, s.elsewhere = store, waitingFor("none here; looking in other namespaces")
		ui.Go(s.App, func() (ui.Doc, error) {
			sentence, best := cluster.Elsewhere(ctx, kind, here)
			doc := ui.Doc{{Text: ui.Plain(sentence)}, {}}
			if best != "" {
				doc.Add(ui.Spaced(3, ui.Hint("0", "shows all namespaces"), ui.Hint(":ns "+best, "shows that one")))
			}
			return doc, nil
		}, func(doc ui.Doc, _ error) {
			if s.searched == store {
				s.elsewhere = doc
			}
		})
	}
	return s.elsewhere
}
