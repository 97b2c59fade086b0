package cli

import (
	"context"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/kelpie-tui/kelpie/backend/fleet"
	"github.com/kelpie-tui/kelpie/backend/kube"
	"github.com/kelpie-tui/kelpie/backend/wiring"
	"github.com/kelpie-tui/kelpie/views/page"
)

type branchOutput struct {
	Name    string         `json:"name"`
	Role    string         `json:"role"`
	End     wiring.End     `json:"end"`
	Trouble string         `json:"trouble"`
	URL     string         `json:"url,omitempty"`
	From    string         `json:"from,omitempty"`
	Gateway bool           `json:"throughGateway,omitzero"`
	Note    string         `json:"note,omitempty"`
	Links   []branchOutput `json:"links,omitzero"`
}

func branchOf(b page.Branch) branchOutput {
	return branchOutput{Name: b.Name(), Role: b.Role, End: b.End, Trouble: b.Trouble(), URL: b.URL, From: b.From, Gateway: b.Through || b.Relayed, Note: b.Remark()}
}

func (e *env) graph() *cobra.Command {
	var reverse, mermaid bool
	var expression string
	cmd := &cobra.Command{
		Use: "graph [TARGET]", Short: "Map the agents to their tools and models, or in reverse", Args: takes(0, 1),
		Long:    "Map the agents to their tools and models, or in reverse. For a TARGET that is a tool, it shows who in any namespace depends on it.",
		Example: "  kelpie graph -n team1\n  kelpie graph team2/ledger\n  kelpie graph -A --mermaid",
	}
	cmd.Flags().BoolVar(&reverse, "reverse", false, "with no TARGET, start from each tool and model")
	cmd.Flags().BoolVar(&mermaid, "mermaid", false, "print a Mermaid flowchart")
	filterFlag(cmd, &expression)
	return waits(cmd, time.Minute, func(ctx context.Context, args []string) error {
		filter, err := fleet.ParseFilter(expression)
		if err != nil {
			return err
		}
		cluster, err := e.cluster()
		if err != nil {
			return err
		}
		scope, only := fleet.Scope{Namespaces: cluster.Namespaces}, (*fleet.Key)(nil)
		if len(args) > 0 {
			w, err := find(ctx, cluster, args[0], "", fleet.Scope{})
			if err != nil {
				return err
			} else if w.Type == fleet.Agent {
				agents := wiring.NewTracer(cluster, nil).Map(ctx, []*fleet.Workload{w})
				return e.printMap(page.Map(agents, nil, false, nil), false, mermaid)
			}
			only, reverse, scope.Namespaces = &w.Key, true, nil
			// Who may not look everywhere gets what they can see, and is told so.
			if _, err := cluster.Served(ctx, kube.Deployments.In("")); kube.IsForbidden(err) {
				scope.Namespaces = slices.Compact(slices.Sorted(slices.Values(append([]string{w.Namespace}, cluster.Namespaces...))))
				e.note("Only the agents in " + fleet.Where(scope.Namespaces) + " are looked at.")
			}
		}
		snapshot, err := e.read(ctx, cluster, scope)
		if err != nil {
			return err
		}
		agents := wiring.NewTracer(cluster, snapshot).Map(ctx, snapshot.Workloads)
		filter.Tools = wiring.ToolNames(agents)
		trees := slices.DeleteFunc(page.Map(agents, snapshot.Workloads, reverse, only), func(t page.Tree) bool { return !t.Passes(filter) })
		if len(trees) == 0 && expression != "" {
			e.note("Nothing on the map matches the filter.")
		} else if len(trees) == 0 {
			e.note("There is nothing to map in " + fleet.Where(snapshot.Namespaces) + ".")
		}
		if unknowns := wiring.Unknowns(agents); unknowns != "" && (reverse || expression != "") {
			e.note(unknowns)
		}
		return e.printMap(trees, reverse, mermaid)
	})
}

func (e *env) printMap(trees []page.Tree, reverse, mermaid bool) error {
	out := make([]branchOutput, len(trees))
	for i, tree := range trees {
		out[i] = branchOf(tree[0])
		out[i].Links = []branchOutput{}
		for _, b := range tree[1:] {
			out[i].Links = append(out[i].Links, branchOf(b))
		}
	}
	return e.print(out, func() {
		if mermaid {
			e.say(page.Mermaid(trees, reverse))
		} else {
			table(e.stdout, page.BranchColumns, slices.Concat(trees...), len(trees) > 0)
		}
	})
}
