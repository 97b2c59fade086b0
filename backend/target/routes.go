package target

import (
	"context"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"

	"github.com/kelpie-tui/kelpie/backend/fleet"
	"github.com/kelpie-tui/kelpie/backend/kube"
	"github.com/kelpie-tui/kelpie/backend/netpol"
)

const (
	// Concurrency is how many workloads are asked about at once, as each costs the API server a request or a tunnel.
	Concurrency = 24
	// From this many workloads on, listing their whole namespace is cheaper than asking for each one's Service and pods.
	many = 6
)

// Finder returns the route to one workload.
type Finder func(context.Context) (*Route, error)

// Each visits the workloads of one type, several at once, and hands over the results one at a time as they come. It returns early when ctx ends.
func Each[T any](ctx context.Context, c *kube.Client, workloads []*fleet.Workload, t fleet.Type, visit func(*fleet.Workload, Finder) T, each func(T)) {
	byNamespace := map[string][]*fleet.Workload{}
	for _, w := range workloads {
		if w.Type == t {
			byNamespace[w.Namespace] = append(byNamespace[w.Namespace], w)
		}
	}
	var mu sync.Mutex
	var group errgroup.Group
	group.SetLimit(Concurrency)
	for namespace, neighbours := range byNamespace {
		read := sync.OnceValues(func() (*routes, error) { return readRoutes(ctx, c, namespace) })
		for _, w := range neighbours {
			if ctx.Err() != nil {
				break
			}
			group.Go(func() error {
				result := visit(w, func(ctx context.Context) (*Route, error) {
					if len(neighbours) < many {
						return FindRoute(ctx, c, w.Spec)
					}
					all, err := read()
					if err != nil {
						return nil, err
					}
					return all.to(w.Spec)
				})
				mu.Lock()
				defer mu.Unlock()
				if ctx.Err() == nil {
					each(result)
				}
				return nil
			})
		}
	}
	_ = group.Wait()
}

// routes is the Services and pods of one namespace, read once for the routes to many of its workloads.
type routes struct {
	client   *kube.Client
	services []*corev1.Service
	pods     []*fleet.Pod
}

// readRoutes lists a namespace's Services and pods.
func readRoutes(ctx context.Context, c *kube.Client, namespace string) (*routes, error) {
	r := &routes{client: c}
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

// to returns the route to one workload.
func (r *routes) to(w *fleet.Spec) (*Route, error) {
	return newRoute(r.client, w,
		slices.DeleteFunc(slices.Clone(r.services), func(s *corev1.Service) bool { return !w.FrontedBy(s) }),
		slices.DeleteFunc(slices.Clone(r.pods), func(p *fleet.Pod) bool { return !w.Owns(p) || !w.Selector.Matches(p.Labels) }))
}
