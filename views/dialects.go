package views

import (
	"github.com/kelpie-tui/kelpie/inspector/a2a"
	"github.com/kelpie-tui/kelpie/themes"
	"github.com/kelpie-tui/kelpie/ui"
	"github.com/kelpie-tui/kelpie/views/page"
)

// newDialects returns the screen that forces how the agent is spoken to.
func (s *agentScreen) newDialects() ui.Screen {
	rows := []a2a.Choice{{}}
	for _, dialect := range a2a.Dialects {
		for _, binding := range a2a.Bindings {
			if choice := (a2a.Choice{Dialect: dialect, Binding: binding}); choice.Exists() {
				rows = append(rows, choice)
			}
		}
	}
	p := newPicker(s.App, title("dialect", s.name()), []page.Column[a2a.Choice]{
		{Title: "SPEAK", Badge: func(c a2a.Choice) page.Badge {
			if c.Dialect == "" {
				return page.Badge{Word: "as the card says, then what it understands"}
			}
			return page.Badge{Word: a2a.Route{Dialect: c.Dialect, Binding: c.Binding}.String()}
		}},
		{Badge: func(c a2a.Choice) page.Badge {
			if s.client == nil {
				return page.Badge{}
			} else if route := s.client.Route(); route.Dialect == c.Dialect && route.Binding == c.Binding {
				return page.Badge{Glyph: "●", Word: "in use", Tone: themes.Good}
			}
			return page.Badge{Word: when(s.client.Offers(c), "on the card"), Tone: themes.Dim}
		}},
	}, itself)
	p.set(rows)
	p.update = func() { p.pane.right = s.route() }
	choose := func(choice a2a.Choice) {
		if s.Choice = choice; s.client == nil {
			s.dial()
			return
		}
		s.client.Choose(choice)
		s.redraft(s.draft)
	}
	p.keys = func(row a2a.Choice, none string) []ui.Binding {
		toggled := s.Choice
		row.NoStream, toggled.NoStream = toggled.NoStream, !toggled.NoStream
		return []ui.Binding{
			{Keys: "enter", Help: "speak it", Hint: true, WhyNot: none, Do: func() { choose(row); s.compose() }},
			{Keys: "s", Help: "streaming: off, or as the card says", Hint: true, Do: func() { choose(toggled) }},
		}
	}
	return p
}
