package cli

import (
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/kelpie-tui/kelpie/backend/fleet"
	"github.com/kelpie-tui/kelpie/backend/kube"
	"github.com/kelpie-tui/kelpie/inspector/mcp"
	"github.com/kelpie-tui/kelpie/internal/safetext"
	"github.com/kelpie-tui/kelpie/views"
)

// completer returns what may stand where a word has been begun. A shell has nowhere to show an error, so a fault gives nothing.
type completer func(ctx context.Context, cmd *cobra.Command, args []string, begun string) []string

func (find completer) complete(cmd *cobra.Command, args []string, begun string) ([]string, cobra.ShellCompDirective) {
	ctx, cancel := context.WithTimeout(cmd.Context(), 5*time.Second)
	defer cancel()
	// A line break or a tab in a server's name for a tool would end the word.
	words := slices.DeleteFunc(find(ctx, cmd, args, begun), func(word string) bool { return !strings.HasPrefix(word, begun) || safetext.Line(word) != word })
	slices.Sort(words)
	switch {
	case len(words) == 0 && strings.Contains(cmd.Use, "FILE"):
		return nil, cobra.ShellCompDirectiveDefault
	case len(words) > 0 && strings.HasSuffix(words[0], "/"):
		return words, cobra.ShellCompDirectiveNoFileComp | cobra.ShellCompDirectiveNoSpace
	}
	return slices.Compact(words), cobra.ShellCompDirectiveNoFileComp
}

// addCompletions teaches the shell the flags of the root, and the arguments of every command, by their usage.
func (e *env) addCompletions(root *cobra.Command) {
	for flag, find := range map[string]cobra.CompletionFunc{
		"context": completer(e.contexts).complete, "namespace": completer(e.namespaceList).complete,
		"output":  cobra.FixedCompletions([]string{"json", "yaml"}, cobra.ShellCompDirectiveNoFileComp),
		"command": cobra.FixedCompletions(views.Views(), cobra.ShellCompDirectiveNoFileComp),
	} {
		_ = root.RegisterFlagCompletionFunc(flag, find) // the root has each
	}
	root.ValidArgsFunction = completer(func(ctx context.Context, cmd *cobra.Command, args []string, begun string) []string {
		if len(args) > 0 || !strings.Contains(begun, "/") { // it is a command
			return nil
		}
		return e.targets(ctx, cmd, begun)
	}).complete
	for commands := root.Commands(); len(commands) > 0; commands = slices.Concat(commands[1:], commands[0].Commands()) {
		if strings.Contains(commands[0].Use, "TARGET") {
			commands[0].ValidArgsFunction = completer(e.arguments).complete
		}
	}
}

func (e *env) contexts(context.Context, *cobra.Command, []string, string) []string {
	return kube.Contexts(e.kube.Kubeconfig)
}

func (e *env) namespaceList(ctx context.Context, _ *cobra.Command, _ []string, begun string) (names []string) {
	e.kube.Namespaces = nil
	if cluster, err := e.cluster(); err == nil {
		names, _ = fleet.Namespaces(ctx, cluster.Client)
	}
	for i := range names {
		names[i] = begun[:strings.LastIndexByte(begun, ',')+1] + names[i]
	}
	return names
}

func (e *env) arguments(ctx context.Context, cmd *cobra.Command, args []string, begun string) (names []string) {
	kind := map[string]mcp.Kind{"call": mcp.Tools, "prompt": mcp.Prompts, "read": mcp.Resources}[cmd.Name()]
	if len(args) == 0 || strings.Contains(cmd.Use, "TARGET...") {
		return e.targets(ctx, cmd, begun)
	} else if len(args) == 1 && kind != "" && e.unalias(cmd, args) == nil {
		e.login = false // no browser opens for a tab
		_ = e.visit(ctx, args[0], new(serverFlags), func(s server) error {
			items, err := s.List(ctx, kind)
			for _, item := range items {
				names = append(names, item.ID())
			}
			return err
		})
	}
	return names
}

// targets offers the workloads of the namespace that is typed or in use. With none it offers namespaces, and so never reads a whole fleet.
func (e *env) targets(ctx context.Context, cmd *cobra.Command, begun string) (names []string) {
	if file, err := e.config(); err == nil {
		names = slices.Collect(maps.Keys(file.Targets))
	}
	cluster, err := e.cluster()
	if err != nil || strings.ContainsAny(begun, ":@") {
		return names
	}
	scope, prefix := quick, ""
	if namespace, _, typed := strings.Cut(begun, "/"); typed {
		if scope.Namespaces, err = kube.CheckNamespaces([]string{namespace}); err != nil {
			return names
		}
		prefix = namespace + "/"
	} else if scope.Namespaces = cluster.Namespaces; scope.Namespaces == nil {
		all, _ := fleet.Namespaces(ctx, cluster.Client)
		for _, namespace := range all {
			names = append(names, namespace+"/")
		}
		return names
	}
	wanted := map[string]fleet.Type{"mcp": fleet.Tool, "send": fleet.Agent, "task": fleet.Agent, "card": fleet.Agent, "verify": fleet.Agent, "resync": fleet.Agent}
	if cmd.HasParent() && cmd.Parent().HasParent() {
		cmd = cmd.Parent()
	}
	if snapshot, err := cluster.Read(ctx, scope); err == nil {
		for _, w := range snapshot.Of(wanted[cmd.Name()]) {
			names = append(names, prefix+w.Name)
		}
	}
	return names
}
