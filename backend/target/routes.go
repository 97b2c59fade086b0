package target

import (
	"context"
	"slices"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"

	"github.com/kelpie-tui/kelpie/backend/fleet"
	"github.com/kelpie-tui/kelpie/backend/kube"
	"github.com/kelpie-tui/kelpie/backend/netpol"
)

// Routes is the Services and pods of one namespace, read once for the routes to many of its workloads.
type Routes struct {
	client   *kube.Client
	services []*corev1.Service
	pods     []*fleet.Pod
}

// ReadRoutes lists a namespace's Services and pods.
func ReadRoutes(ctx context.Context, c *kube.Client, namespace string) (*Routes, error) {
	r := &Routes{client: c}
	var group errgroup.Group
	group.Go(func() (err error) {
		r.services, err = kube.List[corev1.Service](ctx, c, kube.Services.In(namespace))
		return err
	})
	group.Go(func() (err error) {
		r.pods, err = fleet.ListPods(ctx, c, namespace, netpol.Selector{})
		return err
	})
	return r, group.Wait()
}

// To returns the route to one workload.
func (r *Routes) To(w *fleet.Spec) (*Route, error) {
	return newRoute(r.client, w,
		slices.DeleteFunc(slices.Clone(r.services), func(s *corev1.Service) bool { return !w.FrontedBy(s) }),
		slices.DeleteFunc(slices.Clone(r.pods), func(p *fleet.Pod) bool { return !w.Owns(p) || !w.Selector.Matches(p.Labels) }))
}
