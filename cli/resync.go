package cli

import (
	"context"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/kelpie-tui/kelpie/backend/fleet"
	"github.com/kelpie-tui/kelpie/backend/sweep"
	"github.com/kelpie-tui/kelpie/internal/words"
)

func (e *env) resync() *cobra.Command {
	var yes bool
	cmd := &cobra.Command{Use: "resync TARGET", Short: "Ask the operator to read an agent's card again", Args: takes(1, 1), Example: "  kelpie resync team1/weather"}
	cmd.Flags().BoolVarP(&yes, "yes", "y", false, "do not ask for confirmation")
	return waits(cmd, time.Minute, func(ctx context.Context, args []string) error {
		cluster, w, err := e.workload(ctx, args[0], fleet.Agent, fleet.Scope{NoPolicies: true})
		if err != nil {
			return err
		}
		reports, err := sweep.Reports(w)
		if err == nil && !yes && !e.kube.ReadOnly {
			err = e.confirm(ctx, fmt.Sprintf("Have the operator read the card of %s again, in context %s?", w.Key, cluster.Context))
		}
		if err == nil {
			err = sweep.Resync(ctx, cluster.Client, reports)
		}
		if err != nil {
			return err
		}
		var out struct {
			Annotated []string `json:"annotated"`
		}
		for _, ref := range reports {
			out.Annotated = append(out.Annotated, ref.String())
		}
		return e.print(out, func() {
			e.say("Asked, through " + words.List(out.Annotated) + ". The operator gives no receipt: its status changes if the card has.")
		})
	})
}
