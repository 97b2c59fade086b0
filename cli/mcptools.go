package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/spf13/cobra"

	"github.com/kelpie-tui/kelpie/backend/catalog"
	"github.com/kelpie-tui/kelpie/backend/fleet"
	"github.com/kelpie-tui/kelpie/backend/target"
	"github.com/kelpie-tui/kelpie/inspector/mcp"
	"github.com/kelpie-tui/kelpie/inspector/wire"
	"github.com/kelpie-tui/kelpie/internal/words"
	"github.com/kelpie-tui/kelpie/views/page"
)

// toolsCommand lists, pins or compares the tools of one server or of the fleet.
type toolsCommand struct {
	*env
	flags             serverFlags
	filter, pin, diff string
	pins              *mcp.Pins
}

func (e *env) mcpTools() *cobra.Command {
	c := &toolsCommand{env: e}
	cmd := &cobra.Command{
		Use: "tools TARGET|-A", Short: "List the tools that a server offers now, or that the whole fleet does", Args: takes(0, 1),
		Long: "List the tools that a server offers now. With -A or -n and no TARGET, it asks every tool workload there, and exits 2 if one does not answer. " +
			"With --diff it exits 1 if a tool was added, removed or changed.",
		Example: "  kelpie mcp tools team1/forecast\n  kelpie mcp tools -A --filter forecast\n  kelpie mcp tools @gateway --pin tools.json",
	}
	c.flags.add(e, cmd)
	cmd.Flags().StringVar(&c.filter, "filter", "", filterHelp)
	cmd.Flags().StringVar(&c.pin, "pin", "", "record the definitions in this `file`")
	cmd.Flags().StringVar(&c.diff, "diff", "", "show how the definitions differ from those pinned in this `file`")
	cmd.MarkFlagsMutuallyExclusive("pin", "diff", "filter")
	return waits(cmd, time.Minute, func(ctx context.Context, args []string) (err error) {
		if c.diff != "" {
			if c.pins, err = mcp.LoadPins(c.diff); errors.Is(err, fs.ErrNotExist) {
				return fmt.Errorf("there is no file %s; --pin writes one", c.diff)
			} else if err != nil {
				return err
			}
		}
		switch {
		case len(args) == 1:
			return e.visit(ctx, args[0], &c.flags, func(s server) error { return c.one(ctx, s) })
		case !e.kube.AllNamespaces && len(e.kube.Namespaces) == 0:
			return usage(cmd, errors.New("name a TARGET, or ask the fleet with -A or -n"))
		case c.flags != serverFlags{}:
			return errors.New("--revision, --transport, --verbose, --curl and --wire are for one TARGET")
		case len(e.headers) > 0:
			return errors.New("-H is for one TARGET: here it would go to every tool")
		}
		return c.fleet(ctx)
	})
}

func (c *toolsCommand) one(ctx context.Context, s server) error {
	tools, err := s.List(ctx, mcp.Tools)
	name := s.target.Name
	switch {
	case err != nil:
		return err
	case c.pin != "":
		if err := c.record(map[string][]*mcp.Item{name: tools}); err != nil {
			return err
		}
	case c.pins != nil:
		pinned, servers := name, slices.Sorted(maps.Keys(c.pins.Servers))
		if len(servers) == 1 && servers[0] != name { // as when a server in CI gets a new port each time
			pinned = servers[0]
			c.note("Compared with the pins of " + pinned + ".")
		} else if !slices.Contains(servers, name) {
			return fmt.Errorf("%s has no pins for it, but for %s", c.diff, cmp.Or(words.Some(servers, 5), "none"))
		}
		return c.printDrift(mcp.Drifted(name, c.pins.Tools(pinned), tools), true)
	}
	return c.printItems(mcp.Tools, tools, c.filter)
}

func (c *toolsCommand) record(servers map[string][]*mcp.Item) error {
	err, count := mcp.Pin(c.pin, servers), 0
	for _, tools := range servers {
		count += len(tools)
	}
	if err == nil {
		c.note("Pinned " + words.Count(count, "tool") + " in " + c.pin + ".")
	}
	return err
}

func (c *toolsCommand) printDrift(drifts []mcp.Drift, complete bool) error {
	if len(drifts) == 0 && complete {
		c.note("Nothing has changed.")
	}
	err := c.print(drifts, func() { show(c.stdout, page.Drifts(drifts, "pinned")) })
	if err == nil && len(drifts) == 0 && !complete {
		return errUnanswered
	}
	return answer(len(drifts) == 0, err)
}

func (c *toolsCommand) fleet(ctx context.Context) error {
	cluster, snapshot, err := c.workloads(ctx)
	if err != nil {
		return err
	}
	_, options, err := c.keyring(cluster, nil)
	if err != nil {
		return err
	}
	var offers []catalog.Offer
	servers, complete := map[string][]*mcp.Item{}, len(snapshot.Faults) == 0
	catalog.Offers(ctx, cluster.Client, snapshot.Workloads, options, func(o catalog.Offer) {
		if offers = append(offers, o); o.Err == nil {
			servers[o.Workload.Key.String()] = o.Tools
			return
		}
		complete = complete && o.Idle() && c.pins == nil
		c.note("? " + o.Workload.Key.String() + ": " + o.Err.Error() + ".")
	})
	switch {
	case ctx.Err() != nil:
		return new(wire.Call).Explain(ctx, nil)
	case c.pins != nil:
		return c.printDrift(c.fleetDrift(snapshot, servers), complete)
	case c.pin != "":
		if err := c.record(servers); err != nil {
			return err
		}
	}
	functions := catalog.Filter(catalog.Functions(offers), c.filter)
	objects := make([]jsontext.Value, len(functions))
	for i, f := range functions {
		c.noteFlags(f.Workload.Key.String()+" ", f.Item)
		objects[i] = f.JSON()
	}
	if len(functions) == 0 {
		c.note("No tool in " + fleet.Where(snapshot.Namespaces) + " offers that.")
	}
	if err := c.print(objects, func() { table(c.stdout, page.FunctionColumns, functions, len(functions) > 0) }); err != nil || complete {
		return err
	}
	return errUnanswered
}

// fleetDrift compares the servers that answered, and those in view that were pinned and are gone.
func (c *toolsCommand) fleetDrift(snapshot *fleet.Snapshot, servers map[string][]*mcp.Item) (drifts []mcp.Drift) {
	for pinned := range c.pins.Servers {
		name, err := fleet.ParseName(pinned)
		inView := err == nil && !target.IsGateway(pinned) && (len(snapshot.Namespaces) == 0 || slices.Contains(snapshot.Namespaces, name.Namespace))
		if inView && len(snapshot.Faults) == 0 && !slices.ContainsFunc(snapshot.Workloads, func(w *fleet.Workload) bool { return name.Matches(w.Key) }) {
			servers[pinned] = nil
		}
	}
	for _, name := range slices.Sorted(maps.Keys(servers)) {
		drifts = append(drifts, mcp.Drifted(name, c.pins.Tools(name), servers[name])...)
	}
	return drifts
}

// workloads reads those in view, without their verdicts.
func (e *env) workloads(ctx context.Context) (fleet.Cluster, *fleet.Snapshot, error) {
	cluster, err := e.cluster()
	if err != nil {
		return cluster, nil, err
	}
	snapshot, err := e.read(ctx, cluster, fleet.Scope{Namespaces: cluster.Namespaces, NoReports: true, NoPolicies: true})
	return cluster, snapshot, err
}

func (e *env) getGateway(ctx context.Context, filter string) error {
	cluster, snapshot, err := e.workloads(ctx)
	if err != nil {
		return err
	}
	_, options, err := e.keyring(cluster, &target.Place{Gateway: target.Gateway})
	if err != nil {
		return err
	}
	listing, err := catalog.Gateway(ctx, cluster.Client, cluster.Namespaces, snapshot.Workloads, options)
	if err != nil {
		return err
	}
	entries := page.Filter(page.GatewayColumns, listing.Entries, filter)
	if len(entries) == 0 {
		e.note("No registration is listed in " + fleet.Where(cluster.Namespaces) + ".")
	} else if listing.LiveErr != nil {
		e.note("? The live counts are unknown: " + withAdvice(listing.LiveErr).Error() + ".")
	}
	err = e.print(entries, func() { table(e.stdout, page.GatewayColumns, entries, len(entries) > 0) })
	for _, entry := range entries {
		for _, problem := range entry.Problems {
			e.note("! " + entry.Namespace + "/" + entry.Name + ": " + problem + ".")
		}
	}
	return err
}
