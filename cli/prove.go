package cli

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/kelpie-tui/kelpie/backend/fleet"
	"github.com/kelpie-tui/kelpie/backend/kube"
	"github.com/kelpie-tui/kelpie/backend/quarantine"
	"github.com/kelpie-tui/kelpie/views/page"
)

func (e *env) prove() *cobra.Command {
	var image string
	var yes bool
	cmd := &cobra.Command{
		Use: "prove TARGET", Short: "Test with two scratch pods that a workload's node enforces network policies", Args: takes(1, 1),
		Long:    "Test with two scratch pods that a workload's node enforces network policies. It exits 0 for enforced, 1 for ignored and 2 for unproven.",
		Example: "  kelpie prove team2/invoice-reader",
	}
	probeImageFlag(cmd, &image)
	cmd.Flags().BoolVarP(&yes, "yes", "y", false, "do not ask for confirmation")
	return waits(cmd, 5*time.Minute, func(ctx context.Context, args []string) error {
		cluster, w, err := e.workload(ctx, args[0], "", fleet.Scope{NoReports: true, NoPolicies: true})
		if e.kube.ReadOnly {
			return kube.ErrReadOnly
		} else if err == nil && !yes {
			err = e.confirm(ctx, fmt.Sprintf("Start two scratch pods beside %s in context %s?", w.Key, cluster.Context))
		}
		if err != nil {
			return err
		}
		proof := quarantine.Prove(ctx, cluster, w.Key, image, func(text string) { e.note("… " + text) })
		if proof.Result == fleet.Unproven {
			return errors.New("unproven: " + proof.Detail)
		}
		return answer(proof.Result == fleet.Enforced, e.print(proof, func() { show(e.stdout, page.Proof(proof)) }))
	})
}
