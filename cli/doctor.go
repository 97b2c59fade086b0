package cli

import (
	"context"
	"time"

	"github.com/spf13/cobra"

	"github.com/kelpie-tui/kelpie/backend/doctor"
	"github.com/kelpie-tui/kelpie/inspector/check"
	"github.com/kelpie-tui/kelpie/views"
	"github.com/kelpie-tui/kelpie/views/page"
)

func (e *env) doctor() *cobra.Command {
	cmd := &cobra.Command{Use: "doctor", Short: "Show what kelpie finds in the cluster, and which rights you lack", Args: takes(0, 0), Example: "  kelpie doctor -n team1"}
	e.trustFlags(cmd)
	return waits(cmd, time.Minute, func(ctx context.Context, _ []string) error {
		cluster, err := e.cluster()
		if err != nil {
			return err
		}
		if err := views.CheckConfig(e.file); err != nil {
			return err
		}
		lines, err := doctor.Examine(ctx, cluster, e.file, cluster.Namespaces)
		if err != nil {
			return err
		}
		return answer(check.Passed(lines, false), e.print(struct {
			Checks []check.Line `json:"checks"`
		}{lines}, func() { show(e.stdout, page.Checks(lines)) }))
	})
}
