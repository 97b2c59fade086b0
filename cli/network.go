package cli

import (
	"context"
	"errors"
	"time"

	"github.com/spf13/cobra"

	"github.com/kelpie-tui/kelpie/backend/fleet"
	"github.com/kelpie-tui/kelpie/views/page"
)

type networkOutput struct {
	Namespace string             `json:"namespace"`
	Name      string             `json:"name"`
	Network   fleet.NetworkState `json:"network"`
	Allowed   []allowanceOutput  `json:"allowed"`
	Policies  []string           `json:"policies"`
}

type allowanceOutput struct {
	Direction string `json:"direction"`
	Traffic   string `json:"traffic"`
	Policy    string `json:"policy"` // empty when no policy stops it
}

func (e *env) network() *cobra.Command {
	cmd := &cobra.Command{Use: "network TARGET", Short: "Say who can reach a workload, what it can reach, and which policy allows each", Args: takes(1, 1),
		Example: "  kelpie network team1/weather"}
	return waits(cmd, 30*time.Second, func(ctx context.Context, args []string) error {
		_, w, err := e.workload(ctx, args[0], "", fleet.Scope{NoReports: true})
		if err != nil {
			return err
		}
		if w.Network.State == fleet.Unknown {
			return errors.New("cannot tell what traffic is allowed: " + w.Network.Detail)
		}
		out := networkOutput{Namespace: w.Namespace, Name: w.Name, Network: w.Network.State}
		for _, a := range w.Network.Allowed {
			row := allowanceOutput{Direction: a.Direction.String(), Traffic: a.Traffic()}
			if a.Policy != nil {
				row.Policy = a.Policy.String()
			}
			out.Allowed = append(out.Allowed, row)
		}
		for _, policy := range w.Network.Policies {
			out.Policies = append(out.Policies, policy.String())
		}
		return answer(w.Network.State != fleet.Leaking, e.print(out, func() { show(e.stdout, page.Reach(w.Network, w.Record)) }))
	})
}
