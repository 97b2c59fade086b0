package views

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/kelpie-tui/kelpie/backend/fleet"
	"github.com/kelpie-tui/kelpie/backend/logs"
	"github.com/kelpie-tui/kelpie/backend/target"
	"github.com/kelpie-tui/kelpie/internal/words"
	"github.com/kelpie-tui/kelpie/themes"
	"github.com/kelpie-tui/kelpie/ui"
)

// command is one entry of the command line.
type command struct {
	names    []string // the first is the full one
	argument string
	help     string
	view     func(*console) ui.Screen // a list that replaces the screens
	run      func(*console)           // with no argument
	take     func(*console, string) error
	choices  func(*console) []string // for the argument
	anywhere bool                    // it needs no cluster
}

func viewCommand[S ui.Screen](names, help string, open func(*console) S) command {
	return command{names: strings.Fields(names), argument: "[NS] [/FILTER]", help: help, choices: (*console).namespacesInView, view: func(c *console) ui.Screen { return open(c) }}
}

func workloadCommand(names, help string, do func(*console, *fleet.Workload)) command {
	return command{names: strings.Fields(names), help: help, run: func(c *console) {
		if w := c.inHand().Workload; w != nil {
			do(c, w)
		} else {
			c.Flash(ui.Warn("Select a workload first."))
		}
	}}
}

func commands() []command {
	list := func(t fleet.Type) func(*console) *fleetScreen {
		return func(c *console) *fleetScreen { return newFleetScreen(c, t) }
	}
	return []command{
		viewCommand("agents agent a", "list the agents", list(fleet.Agent)),
		viewCommand("tools tool t", "list the tools", list(fleet.Tool)),
		viewCommand("all deploy dp", "list both", list("")),
		viewCommand("quarantines quarantine qs", "list who quarantined what, and whether it holds", newQuarantinesScreen),
		viewCommand("skills skill", "list what the fleet can do, and who does it", newAbilitiesScreen),
		viewCommand("graph map xray", "map the agents to their tools and models", newGraphScreen),
		viewCommand("functions function fn", "ask every MCP server which tools it offers", newFunctionsScreen),
		viewCommand("gateway gw", "list the MCP Gateway's registrations beside what it serves", newGatewayScreen),
		{names: []string{"failures"}, help: "group the failed cards by cause", run: (*console).showFailures},
		{names: []string{"doctor"}, help: "what kelpie finds here, and which rights you lack", run: (*console).showDoctor},
		workloadCommand("pods pod po", "the pods of the workload that is selected or inspected", (*console).showPods),
		workloadCommand("logs", "its logs", func(c *console, w *fleet.Workload) { c.showLogs(w, logs.Choice{}) }),
		workloadCommand("events ev", "its events", (*console).showEvents),
		workloadCommand("why", "its last hour, and that of its tools, on one timeline", func(c *console, w *fleet.Workload) { c.showTimeline(w, noCall) }),
		workloadCommand("traffic", "the calls that its sidecar sees", (*console).showTraffic),
		{names: []string{"check"}, help: "check it against its contract", run: func(c *console) { c.withSubject(c.showCheck) }, anywhere: true},
		{names: []string{"proxy"}, help: "give other clients a local URL for it", run: func(c *console) { c.withSubject(func(s Subject) { c.showProxy(s, 0) }) }, anywhere: true},
		{names: []string{"login"}, help: "log in to the cluster's issuer", run: func(c *console) { c.showLogin(c.home(), func() {}) }, anywhere: true},
		{names: []string{"logout"}, help: "remove that login", run: func(c *console) { c.logOut(c.home(), func() {}) }, anywhere: true},
		{names: []string{"token"}, help: "decode its token", run: func(c *console) { c.showToken("", c.home()) }, anywhere: true},
		{names: []string{"ns", "namespace", "namespaces"}, argument: "[NS]", help: "show these namespaces: a comma list, or all",
			run: (*console).chooseNamespaces, take: (*console).useNamespaces, choices: (*console).namespacesInView},
		{names: []string{"ctx", "context", "contexts"}, argument: "[NAME]", help: "switch to another context of the kubeconfig",
			run: (*console).chooseContext, take: (*console).useContext, choices: func(c *console) []string { return c.cluster.Contexts }},
		{names: []string{"sort"}, argument: "COLUMN", help: "sort by that column; again, the other way round", take: (*console).sortTop, anywhere: true},
		{names: []string{"theme", "skin"}, argument: "[NAME|FILE]", help: "change the colours",
			run: (*console).chooseTheme, take: (*console).useTheme, choices: func(*console) []string { return themes.Names() }, anywhere: true},
		{names: []string{"mouse"}, help: "switch the wheel and clicks on or off", anywhere: true, run: func(c *console) {
			c.Mouse = !c.Mouse
			c.Flash(ui.Plain(cmp.Or(when(c.Mouse, "The mouse is on; with shift, it selects text."), "The mouse is off.")))
		}},
		{names: []string{"save"}, help: "write what was last copied to a file", anywhere: true, run: func(c *console) { c.spill(c.Copied) }},
		{names: []string{"help"}, help: "the keys and commands", run: (*console).showHelp, anywhere: true},
		{names: []string{"quit", "q", "q!", "qa", "exit"}, help: "quit, as ctrl-c does", run: (*console).Quit, anywhere: true},
	}
}

// Views returns the names that -c takes.
func Views() []string {
	var names []string
	for _, command := range commands() {
		if command.view != nil {
			names = append(names, command.names[0])
		}
	}
	return names
}

// lookUp returns the command that a line starts with, and the rest of the line.
func lookUp(line string) (_ command, argument string, found bool) {
	name, argument, _ := strings.Cut(strings.TrimSpace(line), " ")
	for _, command := range commands() {
		if slices.Contains(command.names, strings.ToLower(name)) {
			return command, strings.TrimSpace(argument), true
		}
	}
	return command{}, "", false
}

func (c *console) unalias(line string) string {
	name, rest, _ := strings.Cut(strings.TrimSpace(line), " ")
	if alias, ok := c.options.Keyring.File.Aliases[name]; ok {
		return strings.TrimPrefix(alias.Value, ":") + " " + rest
	}
	return line
}

func (c *console) command(line string) error {
	command, argument, found := lookUp(c.unalias(line))
	switch {
	case !found || c.Depth() == 0 && command.view == nil:
		return fmt.Errorf("there is no view named %q; the views are %s", strings.Fields(line + " ?")[0], words.List(Views()))
	case !c.hasCluster() && !command.anywhere:
		return errors.New("that needs a cluster, and this console was opened on a URL")
	case command.view != nil:
		return c.showView(command, argument)
	case argument != "" && command.take != nil:
		return command.take(c, argument)
	case argument != "" || command.run == nil:
		return errors.New(strings.TrimSpace("write :" + command.names[0] + " " + command.argument))
	}
	command.run(c)
	return nil
}

func (c *console) showView(command command, argument string) error {
	namespaces, filter, _ := strings.Cut(argument, "/")
	if strings.TrimSpace(namespaces) != "" {
		if err := c.useNamespaces(namespaces); err != nil {
			return err
		}
	}
	screen := command.view(c)
	screen.(interface{ setFilter(string) }).setFilter(filter) // every view is a list
	c.view = command.names[0]
	c.Reset(screen)
	return nil
}

// suggest completes a command's name, or its argument.
func (c *console) suggest(typed string) string {
	var candidates []string
	for _, command := range commands() {
		candidates = append(candidates, command.names[0])
	}
	candidates = append(candidates, slices.Sorted(maps.Keys(c.options.Keyring.File.Aliases))...)
	if i := strings.LastIndexAny(typed, " ,"); i >= 0 {
		command, _, _ := lookUp(c.unalias(typed))
		if typed, candidates = typed[i+1:], nil; command.choices != nil && (command.anywhere || c.hasCluster()) {
			candidates = command.choices(c)
		}
	} else if command, _, found := lookUp(typed); found && !strings.HasPrefix(command.names[0], typed) || typed == "q" {
		return "" // enter would not run what was shown
	}
	for _, candidate := range candidates {
		if rest, ok := strings.CutPrefix(candidate, typed); ok && typed != "" {
			return rest
		}
	}
	return ""
}

func (c *console) askCommand() {
	c.Ask(ui.Prompt{Label: ":", Placeholder: "agents  tools  graph  skills  quarantines  ns  ctx  help  q", Suggest: c.suggest, History: c.typed, Accept: func(line string) {
		if line = strings.TrimSpace(line); line == "" {
			return
		} else if _, _, found := lookUp(c.unalias(line)); !found {
			line += c.suggest(line)
		}
		c.typed = append(slices.DeleteFunc(c.typed, func(earlier string) bool { return earlier == line }), line)
		if err := c.command(line); err != nil {
			c.Flash(ui.Warn(words.Sentence(err.Error())))
		}
	}})
}

// home returns what a login is for: the cluster, or else the URL that the console was opened on.
func (c *console) home() target.Place {
	if c.hasCluster() {
		return target.Place{}
	}
	return c.options.Inspect.place()
}

// inHand returns what is being inspected, or else the selected row.
func (c *console) inHand() Subject {
	if s, ok := ui.Find[interface{ subject() Subject }](c.App); ok {
		return s.subject()
	}
	return Subject{}
}

func (c *console) withSubject(do func(Subject)) {
	if s := c.inHand(); s.name() != "" {
		do(s)
	} else {
		c.Flash(ui.Warn("Select a workload first."))
	}
}

func (c *console) sortTop(column string) error {
	if table, ok := c.Top().(interface{ sortBy(string) bool }); !ok || !table.sortBy(column) {
		return fmt.Errorf("this screen cannot be sorted by %s", column)
	}
	return nil
}

func (c *console) back() {
	if c.Depth() > 1 {
		c.Remove(c.Top())
	} else {
		c.Flash(ui.Dim("This is the first screen. "), ui.Hint(":q", "quits."))
	}
}

func (c *console) globalKeys() []ui.Binding {
	return []ui.Binding{
		{Keys: "esc q", Help: "back", Hint: c.Depth() > 1, Do: c.back},
		{Keys: ":", Help: "command: tab completes it, and ↑ recalls", Hint: c.Depth() == 1, Do: c.askCommand},
		{Keys: "?", Help: "help", Hint: true, Do: c.showHelp},
	}
}
