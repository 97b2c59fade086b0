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
// They are filed by label, so that a workload looks at only a few.
type routes struct {
	client   *kube.Client
	services []*corev1.Service
	pods     []*fleet.Pod

	selecting map[label][]int // the Services, each under the rarest of its selector
	labelled  map[label][]int // the pods, under every label
}

type label struct{ key, value string }

func rarest(labels map[string]string, filed map[label][]int) (best label) {
	for key, value := range labels {
		if l := (label{key, value}); best == (label{}) || len(filed[l]) < len(filed[best]) {
			best = l
		}
	}
	return best
}

// readRoutes lists a namespace's Services and pods.
func readRoutes(ctx context.Context, c *kube.Client, namespace string) (*routes, error) {
	r := &routes{client: c, selecting: map[label][]int{}, labelled: map[label][]int{}}
	var group errgroup.Group
	group.Go(func() (err error) {
		r.services, err = kube.List[corev1.Service](ctx, c, kube.Services.In(namespace))
		for i, service := range r.services {
			l := rarest(service.Spec.Selector, r.selecting)
			r.selecting[l] = append(r.selecting[l], i)
		}
		return err
	})
	group.Go(func() (err error) {
		r.pods, err = fleet.ListPods(ctx, c, namespace, netpol.Selector{})
		for i, pod := range r.pods {
			r.labelled[label{}] = append(r.labelled[label{}], i) // for a selector of only expressions
			for key, value := range pod.Labels {
				r.labelled[label{key, value}] = append(r.labelled[label{key, value}], i)
			}
		}
		return err
	})
	return r, group.Wait()
}

// to returns the route to one workload.
func (r *routes) to(w *fleet.Spec) (*Route, error) {
	var candidates []int
	for key, value := range w.Template.Labels {
		candidates = append(candidates, r.selecting[label{key, value}]...)
	}
	slices.Sort(candidates)
	return newRoute(r.client, w, pick(r.services, candidates, w.FrontedBy),
		pick(r.pods, r.labelled[rarest(w.Selector.MatchLabels, r.labelled)], func(p *fleet.Pod) bool { return w.Owns(p) && w.Selector.Matches(p.Labels) }))
}

func pick[T any](all []T, candidates []int, wanted func(T) bool) (picked []T) {
	for _, i := range candidates {
		if wanted(all[i]) {
			picked = append(picked, all[i])
		}
	}
	return picked
}
