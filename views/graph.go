package views

import (
	"cmp"
	"slices"
	"time"

	"github.com/kelpie-tui/kelpie/backend/fleet"
	"github.com/kelpie-tui/kelpie/backend/wiring"
	"github.com/kelpie-tui/kelpie/ui"
	"github.com/kelpie-tui/kelpie/views/page"
)

// retraceGap spares the API server while the fleet keeps changing.
const retraceGap = 3 * time.Second

// wired is where the agents' addresses lead. It is worked out only while a screen asks for it.
type wired struct {
	store   *fleet.Store
	shape   shape // of the fleet that was traced
	at      time.Time
	tracing bool
	traced  bool // else it is only what the templates say

	agents    []*wiring.Agent
	workloads []*fleet.Workload
	unknowns  string
	tools     func(*fleet.Workload) []string
}

// trace returns the map as far as it is known, and has it brought up to date. The pointer changes when the map does.
func (c *console) trace() *wired {
	snapshot := c.snapshot
	if c.wired == nil || c.wired.store != c.store || !c.wired.traced && !c.wired.tracing && c.wired.shape != c.tally.shape {
		agents := wiring.Sketch(snapshot.Workloads)
		c.wired = &wired{store: c.store, shape: c.tally.shape, agents: agents, workloads: snapshot.Workloads, tools: wiring.ToolNames(agents)}
	}
	known := c.wired
	if known.tracing || !snapshot.Listed || known.traced && known.shape == c.tally.shape {
		return known
	} else if wait := retraceGap - time.Since(known.at); wait > 0 {
		c.RedrawIn(wait)
		return known
	}
	known.tracing = true
	fresh := &wired{store: c.store, shape: c.tally.shape, traced: true, workloads: snapshot.Workloads}
	ui.Go(c.App, func() (*wired, error) {
		fresh.agents = wiring.NewTracer(c.cluster, snapshot).Map(c.ctx, snapshot.Workloads)
		if fresh.tools, fresh.unknowns = wiring.ToolNames(fresh.agents), wiring.Unknowns(fresh.agents); snapshot.Settled {
			fresh.at = time.Now()
		}
		return fresh, nil
	}, func(fresh *wired, _ error) {
		if c.wired == known {
			c.wired = fresh
		}
	})
	return known
}

// graphScreen is the map of agents, tools and models.
type graphScreen struct {
	*console
	list[page.Branch, page.BranchPlace]
	reverse, faultsOnly bool
	only                *fleet.Key // the one tree to show
	shown               *wired
}

func newGraphScreen(c *console) *graphScreen {
	s := &graphScreen{console: c}
	s.table.Columns, s.table.Key, s.table.Fixed = columns(c, page.BranchColumns), func(b page.Branch) page.BranchPlace { return b.Place }, true
	for i, column := range s.table.Columns {
		s.table.Columns[i].Cell = func(b page.Branch) ui.Line { return column.Cell(s.live(b)) }
	}
	c.retrace()
	return s
}

// retrace has the addresses followed again. Services and ConfigMaps are not watched.
func (c *console) retrace() {
	if c.wired != nil && !c.wired.tracing {
		c.wired.at, c.wired.shape = time.Time{}, shape{}
	}
}

// live returns a branch with its workload as it is now.
func (s *graphScreen) live(b page.Branch) page.Branch {
	if b.Workload != nil {
		b.Workload, _ = s.current(b.Workload)
	}
	return b
}

func (c *console) showUses(w *fleet.Workload) {
	s := newGraphScreen(c)
	s.only, s.reverse = &w.Key, w.Type == fleet.Tool
	c.Push(s)
}

func (s *graphScreen) refresh() {
	s.shown = s.trace()
	filter := s.parse(s.console)
	trees := page.Map(s.shown.agents, s.shown.workloads, s.reverse, s.only)
	s.total = len(trees)
	trees = slices.DeleteFunc(trees, func(tree page.Tree) bool {
		return !tree.Passes(filter) || s.faultsOnly && !slices.ContainsFunc(tree, page.Branch.Faulty)
	})
	s.counted = len(trees)
	s.table.SetRows(slices.Concat(trees...))
}

func (s *graphScreen) subject() Subject {
	b, _ := s.table.Selected()
	return Subject{Workload: s.live(b).Workload}
}

func (s *graphScreen) Keys() []ui.Binding {
	w, hold := s.subject().Workload, s.table.Hold
	return slices.Concat(
		[]ui.Binding{
			{Keys: "tab", Help: "reverse: what each agent calls, or who calls each tool", Hint: true, Do: func() {
				s.reverse, s.only = !s.reverse, nil
				s.refresh()
				s.table.Reset()
			}},
			hinted(rowKey("enter", "open: an agent's card, or a tool's tools", w, hold, "", s.showWorkload)),
			hinted(rowKey("i", "inspect", w, hold, "", s.inspect)),
			{Keys: "ctrl+z", Help: "faults: only where something is wrong", Hint: true, Do: func() { s.faultsOnly = !s.faultsOnly; s.refresh() }},
			{Keys: "ctrl+r", Help: "read again: the Services and ConfigMaps", Hint: true, Do: s.retrace},
			notHere,
			{Keys: "0", Help: "all namespaces", Do: func() { s.showNamespaces(nil) }},
		},
		s.filterKeys(s.App, s.refresh), s.lookKeys(w, hold), s.table.Keys())
}

func (s *graphScreen) View(width, height int) []ui.Line {
	if s.shown != s.trace() {
		s.refresh()
	}
	p := pane{title: title(cmp.Or(when(s.reverse, "used by"), "graph"), ""), empty: s.unlisted()}
	p.right = ui.Spaced(2, ui.Dim(when(s.shown.tracing, "… following addresses")), ui.Warn(when(s.faultsOnly, "faults only")))
	p.uncounted = s.only != nil
	if namespaces := s.snapshot.Namespaces; s.reverse && (namespaces != nil || s.shown.unknowns != "") {
		p.head = ui.Join(ui.Warn("? "), ui.Spaced(1, ui.Dim(s.shown.unknowns), ui.Dim(when(namespaces != nil, "Only the agents in "+fleet.Where(namespaces)+" are looked at."))))
	}
	if p.empty == nil {
		p.empty = ui.Doc{{Text: ui.Plain(cmp.Or(when(s.total > 0, "Nothing on the map is in trouble."), "There is nothing to map in "+fleet.Where(s.snapshot.Namespaces)+"."))}}
	}
	if b, ok := s.table.Selected(); ok {
		p.subject, p.detail = b.Name(), s.live(b).Detail()
	}
	banner := s.banner(fleet.Tool, width)
	return append(banner, s.view(width, height-len(banner), p)...)
}
