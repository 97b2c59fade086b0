package views

import (
	"slices"

	"github.com/kelpie-tui/kelpie/backend/fleet"
	"github.com/kelpie-tui/kelpie/ui"
	"github.com/kelpie-tui/kelpie/views/page"
)

// abilityKey tells one agent's skill from all others.
type abilityKey struct {
	fleet.Key
	id, name string
}

// abilitiesScreen lists what the fleet can do, and who does it.
type abilitiesScreen struct {
	*console
	list[fleet.Ability, abilityKey]
	all []fleet.Ability
}

func newAbilitiesScreen(c *console) *abilitiesScreen {
	s := &abilitiesScreen{console: c}
	s.table.Columns = columns(c, page.SkillColumns(func() bool { return c.tally.checksOff }))
	s.table.Key = func(a fleet.Ability) abilityKey { return abilityKey{a.Agent.Key, a.ID, a.Name} }
	return s
}

func (s *abilitiesScreen) refresh() {
	s.total = len(s.all)
	s.table.SetRows(s.parse(s.console).Abilities(s.all))
}

func (s *abilitiesScreen) subject() Subject {
	a, _ := s.table.Selected()
	return Subject{Workload: a.Agent}
}

func (s *abilitiesScreen) Keys() []ui.Binding {
	w, hold := s.subject().Workload, s.table.Hold
	return slices.Concat([]ui.Binding{
		hinted(rowKey("enter", "card: of the agent that does it", w, hold, "", s.showCard)),
		hinted(rowKey("i", "inspect", w, hold, "", s.inspect)),
		{Keys: "0", Help: "all namespaces", Do: func() { s.showNamespaces(nil) }},
		notHere,
	}, s.filterKeys(s.App, s.refresh), s.lookKeys(w, hold), s.table.Keys())
}

func (s *abilitiesScreen) View(width, height int) []ui.Line {
	if s.outdated(s.console) {
		s.all = fleet.Abilities(s.snapshot.Workloads)
		s.refresh()
	}
	p := pane{title: title("skills", ""), empty: s.unlisted()}
	if p.empty == nil && !s.snapshot.Loaded {
		p.empty = waitingFor("loading")
	} else if p.empty == nil {
		p.empty = ui.Doc{{Text: ui.Plain("No stored card in " + fleet.Where(s.snapshot.Namespaces) + " has a skill.")}}
	}
	if a, ok := s.table.Selected(); ok {
		p.subject, p.detail = a.Agent.Key.String(), page.Why(a.Agent, s.tally.checksOff)
	}
	banner := s.banner(fleet.Agent, width)
	return append(banner, s.view(width, height-len(banner), p)...)
}
