package evidence

import (
	"context"
	"slices"

	"github.com/kelpie-tui/kelpie/backend/fleet"
	"github.com/kelpie-tui/kelpie/backend/kube"
	"github.com/kelpie-tui/kelpie/backend/netpol"
	"github.com/kelpie-tui/kelpie/backend/sweep"
)

// Related returns a workload's own object, its reports, Services, policies and known Pods. Its error is why the Services are missing.
func Related(ctx context.Context, c *kube.Client, w *fleet.Workload) ([]kube.Ref, error) {
	reports, _ := sweep.Reports(w) // a workload may have none
	refs := append([]kube.Ref{w.Ref()}, reports...)
	services, err := w.Services(ctx, c)
	for _, service := range services {
		refs = append(refs, kube.Services.Named(w.Namespace, service.Name))
	}
	for _, policy := range w.Network.Policies {
		refs = append(refs, policyRef(ctx, c, policy))
	}
	for _, pod := range w.Pods {
		refs = append(refs, kube.Pods.Named(w.Namespace, pod.Name))
	}
	return refs, err
}

func policyRef(ctx context.Context, c *kube.Client, policy *netpol.Policy) kube.Ref {
	for _, q := range append(slices.Clip(fleet.AdminPolicies), fleet.BaselinePolicies) {
		if q.Kind == policy.Kind {
			served, _ := c.Served(ctx, q) // reading the object reports any fault
			return served.Named("", policy.Name)
		}
	}
	return kube.NetworkPolicies.Named(policy.Namespace, policy.Name)
}
