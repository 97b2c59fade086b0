package views

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/kelpie-tui/kelpie/backend/access"
	"github.com/kelpie-tui/kelpie/backend/fleet"
	"github.com/kelpie-tui/kelpie/backend/kube"
	"github.com/kelpie-tui/kelpie/backend/logs"
	"github.com/kelpie-tui/kelpie/backend/target"
	"github.com/kelpie-tui/kelpie/inspector/a2a"
	"github.com/kelpie-tui/kelpie/inspector/content"
	"github.com/kelpie-tui/kelpie/inspector/mcp"
	"github.com/kelpie-tui/kelpie/internal/fixture"
	"github.com/kelpie-tui/kelpie/internal/jsondoc"
	"github.com/kelpie-tui/kelpie/ui"
	"github.com/kelpie-tui/kelpie/ui/form"
)

// keyTable is a screen's keys in each of its modes.
type keyTable struct {
	screen string
	modes  [][]ui.Binding
}

// formModes returns a form's keys on each kind of row, and then on raw JSON.
func formModes(app *ui.App) (modes [][]ui.Binding) {
	f := form.New(app, []byte(`{"properties":{"text":{"type":"string","default":"x"},"choice":{"type":"boolean"},
		"list":{"type":"array"},"map":{"type":"object"},"again":{"$ref":"#"}}}`))
	_ = f.Set([]byte(`{"list":[1]}`))
	for more := true; more; more = f.Step(1) {
		modes = append(modes, f.Keys())
	}
	keys := f.Keys()
	keys[slices.IndexFunc(keys, func(b ui.Binding) bool { return b.Keys == "ctrl+p" })].Do()
	return append(modes, f.Keys())
}

func keyTables() []keyTable {
	c := (&window{App: ui.NewApp(), untilQuit: context.Background()}).newConsole(Options{Keyring: &access.Keyring{Cluster: fleet.Cluster{Client: new(kube.Client)}}})
	w := &fleet.Workload{Spec: new(fleet.Spec)}
	c.Push(new(textScreen))
	listOf := func(t fleet.Type) []ui.Binding {
		s := newFleetScreen(c, "")
		s.filter = "x"
		s.table.SetRows([]*fleet.Workload{{Spec: &fleet.Spec{Type: t}}})
		return s.Keys()
	}
	server := c.server(Subject{Workload: &fleet.Workload{Spec: new(fleet.Spec)}})
	var serverModes, callModes [][]ui.Binding
	for server.tab = range logTab + 1 {
		serverModes = append(serverModes, server.Keys())
	}
	var call *callScreen
	for _, kind := range mcp.Kinds {
		call = server.callOf(&mcp.Item{Kind: kind, InputSchema: []byte(`{"additionalProperties":false}`)})
		callModes = append(callModes, call.Keys())
	}
	c.Push(call)
	call.pose(&mcp.Question{Schema: call.item.InputSchema})
	callModes = append(callModes, call.Keys())
	server.refocus(false)
	callModes = append(callModes, call.Keys())
	server.refocus(false)
	link := &replyPart{Part: content.Part{File: &content.File{URL: "x:y"}}}
	address, _ := target.FromURL("http://localhost", target.Options{})
	subject := Subject{URL: address}
	login, _ := c.newLogin(address.Place)
	agent := newAgentScreen(c, subject)
	agent.client = new(a2a.Client)
	var agentModes [][]ui.Binding
	for range 3 {
		agentModes = append(agentModes, agent.Keys())
		agent.refocus(true)
	}
	outline, _ := jsondoc.NewOutline([]byte("[1]"))
	viewer := &viewerScreen{console: c, tree: ui.NewTree(outline), viewed: viewed{keys: server.wire.requestKeys(c, nil, "")}}
	one := func(s ui.Screen) [][]ui.Binding { return [][]ui.Binding{s.Keys()} }
	dialog := &ui.Dialog{Confirm: "x", Input: ui.NewInput(""), Toggles: []*ui.Toggle{{}}}
	c.Open(dialog)
	var dialogModes [][]ui.Binding
	for range 4 {
		dialogModes = append(dialogModes, dialog.Keys())
		dialog.Keys()[0].Do()
	}
	return []keyTable{
		{"Everywhere", [][]ui.Binding{c.globalKeys()}},
		{"Agents, tools and all", [][]ui.Binding{listOf(fleet.Agent), listOf(fleet.Tool)}},
		{"+Quarantines", [][]ui.Binding{newQuarantinesScreen(c).Keys()}},
		{"+Skills", one(newAbilitiesScreen(c))},
		{"+The graph", one(newGraphScreen(c))},
		{"+Pods", one(c.newPods(w))},
		{"+Events", one(c.newEvents(w))},
		{"+Objects", one(c.newObjects(w))},
		{"+Traffic", one(c.newTraffic(w))},
		{"+Namespaces, contexts and themes", one(c.newChoice("namespaces", "choose", nil, nil))},
		{"A card", [][]ui.Binding{(&cardScreen{console: c, workload: &fleet.Workload{Spec: new(fleet.Spec)}}).Keys()}},
		{"The inspector for an agent", agentModes[:1]},
		{"Its wire", agentModes[1:2]},
		{"Its conversation", agentModes[2:]},
		{"Its skills", one(agent.newSkills())},
		{"Its attachments", one(agent.newAttachments())},
		{"Its replies' parts", one(c.newParts("", nil, nil))},
		{"Its history", one(agent.newHistory(nil, nil))},
		{"Its tasks", one(agent.newTasks())},
		{"Its dialect", one(agent.newDialects())},
		{"Its card", one(agent.newServedCard())},
		{"Data, and an entry of the wire", one(viewer)},
		{"The inspector for an MCP server", serverModes},
		{"Its wire", [][]ui.Binding{server.Keys(), call.Keys()}},
		{"A call, a resource or a prompt", callModes},
		{"Its result's parts", append(one(call.newParts()), c.newParts("", []*replyPart{link}, func(string) {}).Keys())},
		{"Its comparison with the gateway", one(call.newCompare(nil))},
		{"Functions", one(newFunctionsScreen(c))},
		{"The gateway", one(newGatewayScreen(c))},
		{"A token", one(c.newToken("", address.Place, nil, "", nil))},
		{"Its login", one(login)},
		{"A check", one(c.newCheck(subject))},
		{"The proxy", one(c.newProxy(subject))},
		{"A form", formModes(c.App)},
		{"YAML and other text", [][]ui.Binding{(&textScreen{console: c}).Keys()}},
		{"+Logs", one(c.newLogs(w, logs.Choice{}))},
		{"+The timeline", one(c.newTimeline(w, nil))},
		{"Dialogs", dialogModes},
	}
}

func TestNoTwoBindingsShareAKey(t *testing.T) {
	tables := keyTables()
	for _, table := range tables[1:] {
		for _, mode := range table.modes {
			seen := map[string]bool{}
			for _, b := range slices.Concat(mode, tables[0].modes[0]) {
				for _, key := range b.Names() {
					// A screen may take esc first, to clear what it has before it goes back.
					if !b.Inactive && seen[key] && key != "esc" {
						t.Errorf("%s: %s is bound twice", table.screen, key)
					}
					seen[key] = seen[key] || !b.Inactive
				}
			}
		}
	}
}

func TestTheKeyReference(t *testing.T) {
	var page strings.Builder
	page.WriteString(`# Keys

<!-- Generated by make docs. -->
` + "`?` shows the keys of the screen that you are on, and why any is off. `ctrl-c` always quits.\n" +
		"`e`, `ctrl-d` and `ctrl-k` change nothing: they say what to use instead.\n")
	// The screens of one family start with "Its" or "+", and do not repeat the keys that all of it has.
	var family []string
	for _, table := range keyTables() {
		fmt.Fprintf(&page, "\n## %s\n\n| Key | Does |\n|---|---|\n", strings.TrimPrefix(table.screen, "+"))
		var rows []string
		if !strings.HasPrefix(table.screen, "Its ") && table.screen[0] != '+' {
			family = nil
		}
		for _, b := range slices.Concat(table.modes...) {
			if row := fmt.Sprintf("| `%s` | %s |\n", strings.Join(b.Names(), "` `"), b.Help); b.Help != "" && !b.Inactive && !slices.Contains(family, row) {
				rows, family = append(rows, row), append(family, row)
			}
		}
		page.WriteString(strings.Join(rows, ""))
	}
	page.WriteString("\n## The command line\n\n| Command | Also | Does |\n|---|---|---|\n")
	for _, command := range commands() {
		fmt.Fprintf(&page, "| `%s` | %s | %s |\n", strings.TrimSpace(":"+command.names[0]+" "+command.argument), strings.Join(command.names[1:], ", "), command.help)
	}
	fixture.Generated(t, "docs/keys.md", page.String())
}
