package cli

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/kelpie-tui/kelpie/backend/traffic"
	"github.com/kelpie-tui/kelpie/ui"
	"github.com/kelpie-tui/kelpie/views/page"
)

func (e *env) traffic() *cobra.Command {
	var content bool
	cmd := &cobra.Command{Use: "traffic TARGET", Short: "List the calls that a workload's sidecars have seen, and their denials", Args: takes(1, 1), Example: "  kelpie traffic team2/payments"}
	cmd.Flags().BoolVar(&content, "content", false, "with -o, also what users and agents have said")
	return waits(cmd, time.Minute, func(ctx context.Context, args []string) error {
		if content && e.format == "" {
			return errors.New("--content needs -o json or -o yaml")
		}
		cluster, w, err := e.workload(ctx, args[0], "", quick)
		if err != nil {
			return err
		}
		pods, err := w.OwnPods(ctx, cluster.Client)
		if err != nil {
			return err
		}
		seen := traffic.Read(ctx, cluster.Client, pods)
		if !seen.Loaded {
			return fmt.Errorf("%s: %w", w.Key, seen.Err)
		}
		for i := 0; i < len(seen.Calls) && !content; i++ {
			seen.Calls[i].Content = nil
		}
		if len(seen.Calls) == 0 {
			e.note("Its sidecar has recorded no call yet.")
		}
		err = e.print(seen, func() {
			table(e.stdout, page.CallColumns, seen.Calls, len(seen.Calls) > 0)
			show(e.stdout, ui.Doc{{Text: page.Denials(seen)}})
		})
		if seen.Err != nil {
			return e.late(seen.Err)
		}
		return err
	})
}
