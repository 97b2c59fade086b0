package fleet

import (
	"cmp"
	"slices"
	"strings"
)

// Skill is as much of one as the lists need.
type Skill struct {
	ID   string   `json:"id"`
	Name string   `json:"name"`
	Tags []string `json:"tags"`
}

// Title is its name, or else its id.
func (s Skill) Title() string { return cmp.Or(s.Name, s.ID) }

// Skills returns those in the stored card, or else those that the workload declares.
func (w *Workload) Skills() (skills []Skill, known bool) {
	if stored := w.Stored(); stored != nil {
		return stored.Skills, true
	}
	for _, name := range w.DeclaredSkills {
		skills = append(skills, Skill{Name: name})
	}
	return skills, w.DeclaredSkills != nil
}

// Ability is one skill of one agent.
type Ability struct {
	Skill
	Agent *Workload
}

// Abilities returns the skills of all these agents by name, so that those who do the same stand together.
func Abilities(workloads []*Workload) (all []Ability) {
	for _, w := range workloads {
		skills, _ := w.Skills()
		for _, skill := range skills {
			all = append(all, Ability{skill, w})
		}
	}
	slices.SortFunc(all, func(a, b Ability) int {
		return cmp.Or(strings.Compare(a.Title(), b.Title()), compareKeys(a.Agent.Key, b.Agent.Key))
	})
	return all
}
