package fleet

import (
	"context"
	"reflect"
	"slices"
	"sync"

	"github.com/kelpie-tui/kelpie/backend/kube"
	"github.com/kelpie-tui/kelpie/backend/netpol"
	"github.com/kelpie-tui/kelpie/backend/trust"
	"github.com/kelpie-tui/kelpie/internal/latch"
	"github.com/kelpie-tui/kelpie/internal/quickstart"
)

// Scope says which workloads are wanted, and how much about them.
type Scope struct {
	Namespaces []string // none means all that can be read
	Name       string
	Labels     string
	Unlabelled bool // with Name: also a workload that has lost the platform's labels

	NoReports  bool // leave Signature unchecked
	NoPolicies bool // leave Network unknown
	Sidecars   bool // give every workload its Auth, not only those of WatchSidecars
	Pods       bool // read the pods of every workload, not only of those with a record
}

// Store keeps a fleet current. It is safe for concurrent use.
type Store struct {
	ctx      context.Context
	client   *kube.Client
	scope    Scope
	trust    *trust.Source
	live     bool
	loads    sync.WaitGroup // of a Store that is not live
	changed  latch.Latch
	unjudged latch.Latch
	readable func() []string
	listing  context.Context // ends when a snapshot has had all the rows
	listed   context.CancelFunc

	sidecarsAsked sync.Map // of podsOf

	mu       sync.Mutex
	sources  []*source
	narrowed []string // the namespaces in use when all were wanted but not allowed
	entries  map[string]map[Key]*entry
	sidecars sidecars
	policies netpol.Set
	policy   *trust.Policy

	// What must be joined again for the next snapshot.
	dirty         []*entry
	dirtyPolicies map[string]*netpol.Set
	rejoinAll     bool

	order   []*entry
	orphans map[*entry]*Quarantine
	queue   []*entry // whose stored copies are not yet judged
	judging int      // those, and the ones that have been taken from the queue
}

// entry gathers the objects about one workload, in whatever order they arrive.
// Two lists can hold the same workload, and two reports can name it, so each is a slice.
type entry struct {
	key     Key
	specs   []*Spec
	reports []*Report
	records []*Record
	pods    *podWatch
	served  servedCheck
	stored  storedCheck

	dirty    bool
	workload *Workload // as last joined
}

// Watch returns a Store that follows the cluster until ctx ends.
func (c Cluster) Watch(ctx context.Context, scope Scope) *Store {
	s := newStore(ctx, c, scope, true)
	go s.keepJudging()
	return s
}

func newStore(ctx context.Context, c Cluster, scope Scope, live bool) *Store {
	if scope.Name == "" {
		quickstart.Unlimit() // a fleet is as large as it is
	}
	s := &Store{
		ctx: ctx, client: c.Client, scope: scope, trust: c.Trust, live: live, changed: latch.New(), unjudged: latch.New(), policy: c.Trust.Named(),
		entries: map[string]map[Key]*entry{}, dirtyPolicies: map[string]*netpol.Set{}, orphans: map[*entry]*Quarantine{},
		sidecars: sidecars{map[podsOf]*source{}, map[Key]*[2]int{}, make(chan struct{}, 2)},
		readable: sync.OnceValue(func() []string { return readableNamespaces(ctx, c.Client) }),
	}
	s.listing, s.listed = context.WithCancel(ctx)
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, namespace := range scope.Namespaces {
		s.openSources(namespace)
	}
	if len(scope.Namespaces) == 0 {
		s.openSources("")
	}
	if !scope.NoPolicies {
		s.openAdminSources()
	}
	return s
}

// Changed is ready when Snapshot would differ from the last one.
func (s *Store) Changed() <-chan struct{} { return s.changed }

func (s *Store) update(change func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	change()
	s.changed.Set()
}

// touch returns the entry for key, marked to be joined again.
func (s *Store) touch(key Key) *entry {
	if s.entries[key.Namespace] == nil {
		s.entries[key.Namespace] = map[Key]*entry{}
	}
	e := s.entries[key.Namespace][key]
	if e == nil {
		e = &entry{key: key}
		s.entries[key.Namespace][key] = e
	}
	s.mark(e)
	return e
}

func (s *Store) mark(e *entry) {
	if !e.dirty {
		e.dirty, s.dirty = true, append(s.dirty, e)
	}
}

func without[T comparable](items []T, item T) []T {
	return slices.DeleteFunc(items, func(other T) bool { return other == item })
}

func (s *Store) putSpec(old, spec *Spec) {
	if old != nil {
		e := s.touch(old.Key)
		e.specs = without(e.specs, old)
	}
	if spec != nil {
		e := s.touch(spec.Key)
		e.specs = append(e.specs, spec)
	}
}

func (s *Store) putReport(old, report *Report) {
	if old != nil {
		e := s.touch(old.Target)
		e.reports = without(e.reports, old)
	}
	if report != nil {
		e := s.touch(report.Target)
		e.reports = append(e.reports, report)
	}
}

func (s *Store) putPolicy(old, p *policy) {
	if old != nil && p != nil && reflect.DeepEqual(old, p) {
		*p = *old // the operator rewrites its policies all the time, mostly to no effect
		return
	}
	if old != nil {
		s.policies.Remove(old.Policy)
		s.touchSelected(old.Policy)
		if old.record != nil {
			e := s.touch(old.record.Workload)
			e.records = without(e.records, old.record)
		}
	}
	if p != nil {
		s.policies.Add(p.Policy)
		s.touchSelected(p.Policy)
		if p.record != nil {
			e := s.touch(p.record.Workload)
			e.records = append(e.records, p.record)
		}
	}
}

// touchSelected notes a changed policy. Snapshot then finds the workloads that it selects, once for the whole batch.
func (s *Store) touchSelected(p *netpol.Policy) {
	if p.Tier != netpol.Namespaced {
		s.rejoinAll = true
		s.openNamespaces()
		return
	}
	if s.dirtyPolicies[p.Namespace] == nil {
		s.dirtyPolicies[p.Namespace] = new(netpol.Set)
	}
	s.dirtyPolicies[p.Namespace].Add(p)
}

func (s *Store) putNamespace(old, n *namespace) {
	if n == nil {
		n = &namespace{name: old.name}
	}
	s.policies.SetNamespace(n.name, n.labels)
	s.markIn(n.name)
}

// markIn marks the entries of a namespace, or of all for "".
func (s *Store) markIn(namespace string) {
	s.rejoinAll = s.rejoinAll || namespace == ""
	for _, e := range s.entries[namespace] {
		s.mark(e)
	}
}
