package views

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/kelpie-tui/kelpie/backend/fleet"
	"github.com/kelpie-tui/kelpie/backend/kube"
	"github.com/kelpie-tui/kelpie/backend/target"
	"github.com/kelpie-tui/kelpie/internal/words"
	"github.com/kelpie-tui/kelpie/ui"
)

// command is one entry of the command line.
type command struct {
	names    []string // the first is the full one
	argument string
	help     string
	view     func(*console) ui.Screen // a list that replaces the screens
	run      func(*console)
	anywhere bool // it needs no cluster
}

func commands() []command {
	list := func(t fleet.Type) func(*console) ui.Screen {
		return func(c *console) ui.Screen { return newFleetScreen(c, t) }
	}
	const namespaces = "[NAMESPACES]"
	return []command{
		{names: []string{"agents", "agent", "a"}, argument: namespaces, help: "list the agents", view: list(fleet.Agent)},
		{names: []string{"tools", "tool", "t"}, argument: namespaces, help: "list the tools", view: list(fleet.Tool)},
		{names: []string{"all"}, argument: namespaces, help: "list both", view: list("")},
		{names: []string{"quarantines", "quarantine", "qs"}, argument: namespaces, help: "list who quarantined what, and whether it holds",
			view: func(c *console) ui.Screen { return newQuarantinesScreen(c) }},
		{names: []string{"functions", "function", "fn"}, argument: namespaces, help: "ask every MCP server which tools it offers",
			view: func(c *console) ui.Screen { return newFunctionsScreen(c) }},
		{names: []string{"gateway", "gw"}, argument: namespaces, help: "list the MCP Gateway's registrations beside what it serves",
			view: func(c *console) ui.Screen { return newGatewayScreen(c) }},
		{names: []string{"failures"}, help: "group the failed cards by cause", run: (*console).showFailures},
		{names: []string{"login"}, help: "log in to the cluster's issuer", run: func(c *console) { c.showLogin(c.home(), func() {}) }, anywhere: true},
		{names: []string{"logout"}, help: "remove that login", run: func(c *console) { c.logOut(c.home(), func() {}) }, anywhere: true},
		{names: []string{"token"}, help: "decode its token", run: func(c *console) { c.showToken("", c.home()) }, anywhere: true},
		{names: []string{"check"}, help: "check what is being inspected against its contract", run: func(c *console) { c.withInspected(c.showCheck) }, anywhere: true},
		{names: []string{"proxy"}, help: "give other clients a local URL for it", run: func(c *console) { c.withInspected(func(s Subject) { c.showProxy(s, 0) }) }, anywhere: true},
		{names: []string{"ns", "namespace"}, argument: "NAMESPACES", help: "show these namespaces: a comma list, or all"},
		{names: []string{"help"}, help: "the keys and commands", run: (*console).showHelp, anywhere: true},
		{names: []string{"quit", "q", "q!", "qa", "exit"}, help: "quit, as ctrl-c does", run: (*console).Quit, anywhere: true},
	}
}

// home returns what a login is for: the cluster, or else the URL that the console was opened on.
func (c *console) home() target.Place {
	if c.hasCluster() {
		return target.Place{}
	}
	return c.options.Inspect.place()
}

func (c *console) withInspected(do func(Subject)) {
	switch s := c.Top().(type) {
	case *agentScreen:
		do(s.Subject)
	case *serverScreen:
		do(s.Subject)
	case *callScreen:
		do(s.server.Subject)
	default:
		c.Flash(ui.Warn("That is for an inspector. On a row, K checks and F starts a proxy."))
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

func (c *console) command(line string) error {
	name, argument, _ := strings.Cut(strings.TrimSpace(line), " ")
	all := commands()
	i := slices.IndexFunc(all, func(command command) bool { return slices.Contains(command.names, strings.ToLower(name)) })
	if i < 0 || c.Depth() == 0 && all[i].view == nil {
		return fmt.Errorf("there is no view named %q; the views are %s", name, words.List(Views()))
	}
	command := all[i]
	if !c.hasCluster() && !command.anywhere {
		return errors.New("that needs a cluster, and this console was opened on a URL")
	}
	if command.run != nil {
		command.run(c)
		return nil
	}
	if argument = strings.TrimSpace(argument); argument == "all" {
		c.showNamespaces(nil)
	} else if argument != "" {
		namespaces, err := kube.CheckNamespaces(strings.Fields(strings.ReplaceAll(argument, ",", " ")))
		if err != nil {
			return err
		}
		c.showNamespaces(namespaces)
	} else if command.view == nil {
		return errors.New("name the namespaces: `:ns team1`, `:ns team1,team2` or `:ns all`")
	}
	if command.view != nil {
		c.Reset(command.view(c))
	}
	return nil
}

func (c *console) showNamespaces(namespaces []string) {
	for c.Depth() > 1 {
		c.Remove(c.Top())
	}
	c.watch(namespaces)
}

// suggest completes a command's name, or a namespace that is in view.
func (c *console) suggest(typed string) string {
	var candidates []string
	for _, command := range commands() {
		candidates = append(candidates, command.names[0])
	}
	if i := strings.LastIndexAny(typed, " ,"); i >= 0 {
		typed, candidates = typed[i+1:], []string{"all"}
		for _, w := range c.snapshot.Workloads {
			candidates = append(candidates, w.Namespace)
		}
	}
	for _, candidate := range candidates {
		if rest, ok := strings.CutPrefix(candidate, typed); ok && typed != "" && typed != "q" {
			return rest
		}
	}
	return ""
}

func (c *console) askCommand() {
	c.Ask(ui.Prompt{Label: ":", Placeholder: strings.Join(Views(), "  ") + "  failures  ns NAME  q", Suggest: c.suggest, Accept: func(line string) {
		if strings.TrimSpace(line) == "" {
			return
		}
		if err := c.command(line); err != nil {
			c.Flash(ui.Warn(words.Sentence(err.Error())))
		}
	}})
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
		{Keys: ":", Help: "command", Hint: c.Depth() == 1, Do: c.askCommand},
		{Keys: "?", Help: "help", Hint: true, Do: c.showHelp},
	}
}
