package cli

import (
	"context"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/kelpie-tui/kelpie/backend/fleet"
	"github.com/kelpie-tui/kelpie/backend/rollout"
	"github.com/kelpie-tui/kelpie/views/page"
)

func (e *env) restart() *cobra.Command {
	cmd := &cobra.Command{Use: "restart TARGET", Short: "Replace a workload's pods, unless it is under quarantine", Args: takes(1, 1), Example: "  kelpie restart team1/weather"}
	return e.changes(cmd, func(ctx context.Context, c fleet.Cluster, name fleet.Name, _ []string) (*rollout.Change, error) {
		return rollout.Restart(ctx, c, name)
	})
}

func (e *env) scale() *cobra.Command {
	cmd := &cobra.Command{Use: "scale TARGET PODS", Short: "Set the number of a workload's pods, unless it is under quarantine", Args: takes(2, 2), Example: "  kelpie scale team1/weather 3"}
	return e.changes(cmd, func(ctx context.Context, c fleet.Cluster, name fleet.Name, args []string) (*rollout.Change, error) {
		replicas, err := rollout.ParseReplicas(args[1])
		if err != nil {
			return nil, err
		}
		return rollout.Scale(ctx, c, name, replicas)
	})
}

func (e *env) changes(cmd *cobra.Command, plan func(context.Context, fleet.Cluster, fleet.Name, []string) (*rollout.Change, error)) *cobra.Command {
	var yes bool
	cmd.Flags().BoolVarP(&yes, "yes", "y", false, "do not ask for confirmation")
	return waits(cmd, time.Minute, func(ctx context.Context, args []string) error {
		name, err := fleet.ParseName(args[0])
		if err != nil {
			return err
		}
		cluster, err := e.cluster()
		if err != nil {
			return err
		}
		change, err := plan(ctx, cluster, name, args)
		if err != nil {
			return err
		}
		w := change.Workload
		if show(e.stderr, page.Change(change)); !yes {
			err = e.confirm(ctx, fmt.Sprintf("Do this to %s, in context %s?", w.Key, cluster.Context))
		}
		if err == nil {
			err = change.Apply(ctx)
		}
		if err != nil {
			return err
		}
		return e.print(struct {
			Namespace string   `json:"namespace"`
			Name      string   `json:"name"`
			Change    string   `json:"change"`
			Caveats   []string `json:"caveats"`
		}{w.Namespace, w.Name, change.Description, change.Caveats}, func() { e.say("Done; `kelpie get all -w` shows how it goes.") })
	})
}
