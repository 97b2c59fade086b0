package sweep

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/kelpie-tui/kelpie/backend/fleet"
	"github.com/kelpie-tui/kelpie/backend/kube"
)

// Reports returns the objects in which the operator keeps a workload's card.
func Reports(w *fleet.Workload) ([]kube.Ref, error) {
	var refs []kube.Ref
	for _, report := range []*fleet.Report{w.Report, w.Runtime} {
		if report != nil {
			refs = append(refs, report.Ref)
		}
	}
	if len(refs) == 0 || w.Type != fleet.Agent {
		return nil, fmt.Errorf("the operator keeps no card for %s, so there is nothing to read again", w.Key)
	}
	return slices.Compact(refs), nil
}

// Resync asks the operator to fetch and check a card again. It acknowledges nothing: only a changed card shows in the status.
func Resync(ctx context.Context, c *kube.Client, reports []kube.Ref) error {
	for _, ref := range reports {
		// Any edit makes it sync an AgentCard. For an AgentRuntime it must forget which generation it has fetched.
		annotations := kube.Merge{"kelpie/resync": time.Now().UTC().Format(time.RFC3339Nano)}
		if ref.Kind == "AgentRuntime" {
			annotations = kube.Merge{ref.Group + "/last-card-fetch-hash": nil}
		}
		if _, err := c.Write().Patch(ctx, ref, kube.Merge{"metadata": kube.Merge{"annotations": annotations}}); err != nil {
			return fmt.Errorf("ask for a new fetch of %s: %w", ref, err)
		}
	}
	return nil
}
