package fleet

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"

	"github.com/kelpie-tui/kelpie/backend/kube"
	"github.com/kelpie-tui/kelpie/backend/platform"
)

// role is what a source's objects are needed for.
type role int

const (
	workloads role = iota
	cards
	runtimes
	policies
	adminPolicies // these three are optional: lacking the right to read them is no fault
	namespaceLabels
	pods
)

// source is one list or watch, and how it is doing. The Store's lock guards it.
type source struct {
	role   role
	query  kube.Query
	loaded bool
	err    error
	since  time.Time // of err
}

func (src *source) known() known {
	return known{pending: !src.loaded && src.err == nil, stale: src.loaded, err: src.err}
}

// openSources starts every list at once, with no discovery first: an API that is not served answers quickly.
func (s *Store) openSources(namespace string) {
	in := func(r kube.Resource, labels string) kube.Query {
		q := r.In(namespace).Labelled(labels).Labelled(s.scope.Labels)
		if s.scope.Name != "" {
			q.Fields = "metadata.name=" + s.scope.Name
		}
		return q
	}
	openKinds := func(labels string, put func(old, spec *Spec)) {
		sandboxes := in(Sandboxes, labels)
		sandboxes.Older = []string{"v1alpha1"}
		open(s, workloads, in(kube.Deployments, labels), fromDeployment, put)
		open(s, workloads, in(kube.StatefulSets, labels), fromStatefulSet, put)
		open(s, workloads, in(kube.Jobs, labels), fromJob, put)
		open(s, workloads, sandboxes, fromSandbox, put)
	}
	if s.scope.Name != "" {
		// A name finds so little that it is cheaper to look at the labels here.
		wanted := func(spec *Spec) *Spec {
			if spec == nil || !s.scope.Unlabelled && !spec.isLabelled() {
				return nil
			}
			return spec
		}
		openKinds("", func(old, spec *Spec) { s.putSpec(wanted(old), wanted(spec)) })
	} else {
		// A selector cannot say "or" across keys, so each spelling is a list of its own.
		for _, spelling := range platform.Spellings {
			openKinds(spelling.Key("type")+" in (agent,tool)", s.putSpec)
		}
		// The platform's own Jobs get no type label.
		open(s, workloads, in(kube.Jobs, componentLabel+"=agent"), fromJob, s.putSpec)
	}
	for _, spelling := range platform.Spellings {
		if s.scope.Sidecars {
			s.openSidecars(podsOf{namespace, spelling.Key("type")})
		}
	}
	if !s.scope.NoPolicies {
		open(s, policies, kube.NetworkPolicies.In(namespace), fromNetworkPolicy, s.putPolicy)
	}
	if !s.scope.NoReports {
		for _, spelling := range platform.Spellings {
			open(s, cards, spelling.AgentCards().In(namespace), fromAgentCard, s.putReport)
			open(s, runtimes, spelling.AgentRuntimes().In(namespace), fromAgentRuntime, s.putReport)
		}
	}
}

// isLabelled reports whether the selectors of openSources would find the workload.
func (s *Spec) isLabelled() bool {
	return s.Kind == kube.Jobs.Kind && s.Labels[componentLabel] == string(Agent) || slices.ContainsFunc(platform.Spellings, func(spelling platform.Spelling) bool {
		t := Type(s.Labels[spelling.Key("type")])
		return t == Agent || t == Tool
	})
}

func (s *Store) openAdminSources() {
	for _, q := range append(slices.Clip(AdminPolicies), BaselinePolicies) {
		open(s, adminPolicies, q, fromAdminPolicy, s.putPolicy)
	}
}

// openNamespaces is put off until there is a cluster-wide policy, as only those pick their subjects by namespace label.
func (s *Store) openNamespaces() {
	if !slices.ContainsFunc(s.sources, func(src *source) bool { return src.role == namespaceLabels }) {
		open(s, namespaceLabels, kube.Namespaces.In(""), func(_ kube.Resource, n *corev1.Namespace) *namespace { return &namespace{n.Name, n.Labels} }, s.putNamespace)
	}
}

type namespace struct {
	name   string
	labels map[string]string
}

// open starts a source that the whole fleet depends on. The caller holds the lock.
func open[T any, P kube.Object[T], V any](s *Store, r role, q kube.Query, reduce func(kube.Resource, P) *V, put func(old, value *V)) {
	src := &source{role: r, query: q}
	s.sources = append(s.sources, src)
	ctx, cancel := context.WithCancel(s.ctx)
	var turn kube.Turn
	if r != workloads && s.live {
		// The rows come first. The server's time is what limits both.
		turn = func(first bool) func() {
			if !first {
				<-s.listing.Done()
			}
			return func() {}
		}
	}
	mirror(ctx, s, q, turn, reduce, put, func(err error) {
		var readable []string
		if kube.IsForbidden(err) && q.Namespace == "" && r < adminPolicies {
			readable = s.readable()
		}
		s.update(func() {
			s.rejoinAll = src.report(err) || s.rejoinAll
			if len(readable) == 0 {
				return
			}
			cancel()
			s.sources = slices.DeleteFunc(s.sources, func(other *source) bool { return other == src })
			s.narrowed = readable
			for _, q.Namespace = range readable {
				open(s, r, q, reduce, put)
			}
		})
	})
}

// report takes note of how a source is doing, and says whether that has changed.
func (src *source) report(err error) (changed bool) {
	if errors.Is(err, kube.ErrNotServed) {
		err = nil
	}
	before := src.known()
	if src.loaded = src.loaded || err == nil; src.err == nil {
		src.since = time.Now()
	}
	src.err = err
	return before.pending || (before.err == nil) != (err == nil)
}

func mirror[T any, P kube.Object[T], V any](ctx context.Context, s *Store, q kube.Query, turn kube.Turn, reduce func(kube.Resource, P) *V, put func(old, value *V), status func(error)) {
	m := &kube.Mirror[T, P, V]{Client: s.client, Query: q, Turn: turn, Reduce: reduce, Status: status, Apply: func(changes []kube.Change[V]) {
		if len(changes) == 0 {
			return
		}
		s.update(func() {
			for _, change := range changes {
				put(change.Old, change.New)
			}
		})
	}}
	if s.live {
		go m.Follow(ctx)
	} else {
		s.loads.Go(func() { m.Load(ctx) })
	}
}

// knownIn returns whether the objects of one role can be relied on in a namespace.
func (s *Store) knownIn(r role, namespace string) known {
	var k known
	for _, src := range s.sources {
		if src.role == r && cmp.Or(src.query.Namespace, namespace) == namespace {
			k = k.and(src.known())
		}
	}
	return k
}

// readableNamespaces is for a user with no rights across the cluster. It returns the
// namespaces whose Deployments they may list, if they may list namespaces to find out.
func readableNamespaces(ctx context.Context, c *kube.Client) []string {
	mayList := func(namespace string) bool {
		_, err := c.Served(ctx, kube.Deployments.In(namespace))
		return !kube.IsForbidden(err)
	}
	if mayList("") {
		return nil
	}
	all, _ := Namespaces(ctx, c) // the caller reports the first refusal
	var readable []string
	var mu sync.Mutex
	var group errgroup.Group
	group.SetLimit(16)
	for _, name := range all {
		group.Go(func() error {
			if mayList(name) {
				mu.Lock()
				defer mu.Unlock()
				readable = append(readable, name)
			}
			return nil
		})
	}
	_ = group.Wait()
	slices.Sort(readable)
	return readable
}

// Namespaces returns the names of all that the cluster has.
func Namespaces(ctx context.Context, c *kube.Client) (names []string, _ error) {
	all, err := kube.List[corev1.Namespace](ctx, c, kube.Namespaces.In(""))
	for _, n := range all {
		names = append(names, n.Name)
	}
	return names, err
}
