package cli

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/kelpie-tui/kelpie/backend/fleet"
	"github.com/kelpie-tui/kelpie/backend/target"
	"github.com/kelpie-tui/kelpie/backend/timeline"
	"github.com/kelpie-tui/kelpie/inspector/history"
	"github.com/kelpie-tui/kelpie/views/page"
)

func (e *env) why() *cobra.Command {
	var faults bool
	cmd := &cobra.Command{
		Use: "why TARGET [TASK]", Short: "Show the logs, events and calls around your last task or tool call, on one timeline", Args: takes(1, 2),
		Long:    "Show the logs, events and calls around your last task or tool call, or around the task with that id, on one timeline. The likely cause comes first. With no call in the history, it shows the last hour.",
		Example: "  kelpie why team1/news",
	}
	cmd.Flags().BoolVar(&faults, "faults", false, "in text, only errors, warnings and the call's own lines")
	return waits(cmd, time.Minute, func(ctx context.Context, args []string) error {
		cluster, w, err := e.workload(ctx, args[0], "", fleet.Scope{NoReports: true})
		if err != nil {
			return err
		}
		sent := history.Sent(e.records(history.For(target.KeyOf(cluster.Client, w.Key.String()))))
		i := slices.IndexFunc(sent, func(r history.Record) bool { return len(args) == 1 || strings.HasSuffix(r.TaskID, args[1]) })
		var call history.Record
		if i >= 0 {
			call = sent[i]
		} else if len(args) > 1 {
			return fmt.Errorf("the history has no such call to %s; `kelpie history` lists those from this machine", w.Key)
		}
		t := timeline.Gather(ctx, cluster, w, call, nil)
		return e.print(t, func() { show(e.stdout, page.Timeline(t, call, faults)) })
	})
}
