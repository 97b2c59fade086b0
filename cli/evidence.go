package cli

import (
	"context"
	"time"

	"github.com/spf13/cobra"

	"github.com/kelpie-tui/kelpie/backend/evidence"
	"github.com/kelpie-tui/kelpie/backend/fleet"
)

func (e *env) evidence() *cobra.Command {
	var parent string
	cmd := &cobra.Command{
		Use: "evidence TARGET", Short: "Save a workload's objects, cards, verdicts, policies, events and logs in a new folder", Args: takes(1, 1),
		Example: "  kelpie evidence team2/invoice-reader --dir incidents",
	}
	cmd.Flags().StringVar(&parent, "dir", ".", "the `directory` to make the folder in")
	e.trustFlags(cmd)
	return waits(cmd, 2*time.Minute, func(ctx context.Context, args []string) error {
		name, err := fleet.ParseName(args[0])
		if err != nil {
			return err
		}
		cluster, err := e.cluster()
		if err != nil {
			return err
		}
		folder, err := evidence.Save(ctx, cluster, name, parent)
		if err != nil {
			return err
		}
		for _, missing := range folder.Missing {
			e.note("Not saved: " + missing)
		}
		return e.print(folder, func() { e.say(folder.Path) })
	})
}
