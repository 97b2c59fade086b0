package views

import (
	"maps"
	"slices"
	"strings"

	"github.com/kelpie-tui/kelpie/backend/fleet"
	"github.com/kelpie-tui/kelpie/backend/kube"
	"github.com/kelpie-tui/kelpie/internal/words"
	"github.com/kelpie-tui/kelpie/themes"
	"github.com/kelpie-tui/kelpie/ui"
	"github.com/kelpie-tui/kelpie/views/page"
)

// newChoice returns a list of names to choose among. note says more about each.
func (c *console) newChoice(name, what string, note func(string) string, choose func(chosen []string)) *picker[string, string] {
	p := newPicker(c.App, title(name, ""), []page.Column[string]{
		{Title: "NAME", Min: 20, Badge: func(v string) page.Badge { return page.Badge{Word: v} }},
		{Title: "NOTE", Badge: func(v string) page.Badge { return page.Badge{Word: note(v), Tone: themes.Dim} }},
	}, itself)
	p.keys = func(_, none string) []ui.Binding {
		return []ui.Binding{
			{Keys: "enter", Help: what, Hint: true, WhyNot: none, Do: func() {
				// A mark counts though a search has hidden its row.
				if marked := slices.Sorted(maps.Keys(p.table.Marks)); marked != nil {
					choose(marked)
				} else {
					choose(p.table.Chosen())
				}
			}},
			{Keys: "space", Help: "mark: to see several", Hint: true, Inactive: name != "namespaces", WhyNot: none, Do: p.table.ToggleMark},
		}
	}
	return p
}

// namespacesInView returns "all", and then those that have a workload.
func (c *console) namespacesInView() []string {
	names := slices.Clone(c.snapshot.Namespaces)
	for _, w := range c.snapshot.Workloads {
		names = append(names, w.Namespace)
	}
	return append([]string{"all"}, slices.Compact(slices.Sorted(slices.Values(names)))...)
}

func (c *console) chooseNamespaces() {
	counts := map[string]int{}
	for _, w := range c.snapshot.Workloads {
		counts[w.Namespace]++
	}
	p, known := c.newChoice("namespaces", "show", func(name string) string {
		return when(counts[name] > 0, words.Count(counts[name], "workload"))
	}, func(chosen []string) { c.tell("", c.useNamespaces(strings.Join(chosen, ","))) }), c.namespacesInView()
	p.set(known)
	c.Push(p)
	ui.Go(c.App, func() ([]string, error) { return fleet.Namespaces(c.ctx, c.cluster.Client) }, func(all []string, err error) {
		if p.set(append(known, slices.DeleteFunc(all, func(name string) bool { return slices.Contains(known, name) })...)); err != nil {
			p.pane.head = ui.Join(ui.Warn("? "), ui.Plain("The others cannot be listed; "), ui.Hint(":ns NAME", "shows any."))
		}
	})
}

func (c *console) useNamespaces(list string) error {
	names := strings.Fields(strings.ReplaceAll(list, ",", " "))
	if slices.Contains(names, "all") {
		names = nil
	}
	namespaces, err := kube.CheckNamespaces(names)
	if err == nil {
		c.showNamespaces(namespaces)
	}
	return err
}

func (c *console) showNamespaces(namespaces []string) {
	for c.Depth() > 1 {
		c.Remove(c.Top())
	}
	c.watch(namespaces)
}

func (c *console) chooseContext() {
	p := c.newChoice("contexts", "switch", func(name string) string {
		return strings.TrimSpace(when(name == c.cluster.Context, "in use") + when(c.options.Keyring.File.Contexts[name].ReadOnly, "  read-only"))
	}, func(chosen []string) { c.tell("", c.useContext(chosen[0])) })
	p.set(c.cluster.Contexts)
	c.Push(p)
}

// useContext starts afresh on another cluster, so that nothing of this one can be taken for that one's.
func (c *console) useContext(name string) error {
	options, err := c.options.Connect(name)
	if err != nil {
		return err
	}
	leave := func() {
		c.stop()
		c.Alert(nil)
		options.View = c.view
		c.tell("", c.start(options))
	}
	if tasks, calls := c.underway(false); tasks+calls == 0 {
		leave()
		return nil
	}
	d := &ui.Dialog{Title: title("switch to", name), Right: c.contextName(), Confirm: "Switch", OnConfirm: leave}
	var doc ui.Doc
	page.Caution(&doc, "A task or a call is still running here. It goes on, but kelpie stops following it.")
	d.Body.Set(doc)
	c.Open(d)
	return nil
}

func (c *console) chooseTheme() {
	var p *picker[string, string]
	p = c.newChoice("themes", "use", func(name string) string {
		palette, _ := themes.Load(name) // it is built in
		return palette.Kind() + when(palette == c.palette, ", in use")
	}, func(chosen []string) {
		c.tell("", c.useTheme(chosen[0]))
		c.Remove(p)
	})
	p.set(themes.Names())
	c.Push(p)
}

func (c *console) useTheme(name string) error {
	palette, err := themes.Load(homely(name))
	if err == nil {
		c.palette = palette
		c.paint()
	}
	return err
}

// paint gives the console its theme, and the context its colour.
func (c *console) paint() {
	palette := c.palette
	if c.hasCluster() {
		palette.Context = c.options.Keyring.File.Contexts[c.cluster.Context].Color
	}
	c.SetPalette(palette)
}
