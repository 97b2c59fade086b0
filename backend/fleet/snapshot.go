package fleet

import (
	"cmp"
	"slices"
	"sync"
	"time"

	"github.com/kelpie-tui/kelpie/backend/kube"
	"github.com/kelpie-tui/kelpie/backend/netpol"
	"github.com/kelpie-tui/kelpie/backend/trust"
	"github.com/kelpie-tui/kelpie/card"
)

// Snapshot is the fleet at one moment.
type Snapshot struct {
	Workloads  []*Workload   // the least trusted first
	Orphans    []*Quarantine // records whose workload is gone
	Namespaces []string      // none means all
	Faults     []Fault
	Listed     bool // every list of workloads has answered, if only with a fault
	Loaded     bool // and so has every other
	Settled    bool // and no verdict is still being worked out
	Trust      *trust.Policy

	Policies *netpol.Set // only from Read

	indexed sync.Once
	index   map[Key]*Workload
}

// Fault is something that could not be read.
type Fault struct {
	Err       error
	Since     time.Time
	Stale     bool // it was read before, and those rows are kept
	Workloads bool // rows may be missing, and not only some of their columns
}

// Quarantine is a record and the state that it is in.
type Quarantine struct {
	Record   *Record
	Network  Network
	Pods     []*Pod
	PodsErr  error
	Workload *Workload // nil when it is gone
}

// Snapshot returns the fleet as it is now. It joins only what has changed since the last one.
func (s *Store) Snapshot() *Snapshot {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.markAffected()
	s.rejoin()

	snapshot := &Snapshot{Workloads: make([]*Workload, len(s.order)), Namespaces: s.scope.Namespaces, Listed: true, Loaded: true, Trust: s.policy}
	waiting := false
	for i, e := range s.order {
		snapshot.Workloads[i] = e.workload
		waiting = waiting || e.workload.Network.Pending || s.scope.Sidecars && e.workload.Auth == AuthPending
	}
	for _, orphan := range s.orphans {
		snapshot.Orphans = append(snapshot.Orphans, orphan)
	}
	if s.narrowed != nil {
		snapshot.Namespaces = s.narrowed
	}
	for _, src := range s.sources {
		pending := src.known().pending
		snapshot.Listed = snapshot.Listed && (!pending || src.role != workloads)
		snapshot.Loaded = snapshot.Loaded && !pending
		if src.err != nil && (src.role < adminPolicies || !kube.IsForbidden(src.err)) &&
			!slices.ContainsFunc(snapshot.Faults, func(f Fault) bool { return f.Err.Error() == src.err.Error() }) {
			snapshot.Faults = append(snapshot.Faults, Fault{src.err, src.since, src.loaded, src.role == workloads})
		}
	}
	if snapshot.Listed {
		s.listed()
	}
	unjudged := len(s.order) > 0 && (s.judging > 0 || s.policy == s.trust.Named())
	if snapshot.Listed && unjudged && (len(s.queue) > 0 || s.judging == 0) {
		s.unjudged.Set()
	}
	snapshot.Settled = snapshot.Loaded && !unjudged && !waiting
	return snapshot
}

func (s *Store) markAffected() {
	for namespace, entries := range s.entries {
		changed := s.dirtyPolicies[namespace]
		if changed == nil && !s.rejoinAll {
			continue
		}
		for _, e := range entries {
			if s.rejoinAll || e.pods != nil || e.workload != nil && len(changed.Selecting(e.workload.Template)) > 0 {
				s.mark(e)
			}
		}
	}
	s.rejoinAll = false
	clear(s.dirtyPolicies)
}

// rejoin joins the dirty entries and merges them back into the order.
func (s *Store) rejoin() {
	rest := slices.DeleteFunc(s.order, func(e *entry) bool { return e.dirty })
	byNamespace := map[string]knowledge{}
	var fresh []*entry
	for _, e := range s.dirty {
		k, ok := byNamespace[e.key.Namespace]
		if !ok {
			k = s.knowledgeOf(e.key.Namespace)
			byNamespace[e.key.Namespace] = k
		}
		e.dirty = false
		if s.join(e, k); e.workload != nil {
			fresh = append(fresh, e)
		}
	}
	s.dirty = nil
	byWorkload := func(a, b *entry) int { return Compare(a.workload, b.workload) }
	slices.SortFunc(fresh, byWorkload)

	// From the back, so that it needs no second slice.
	end := len(rest)
	s.order = append(rest, fresh...) //nolint:gocritic // rest is the front of s.order
	for i := len(fresh) - 1; i >= 0; i-- {
		at, _ := slices.BinarySearchFunc(s.order[:end], fresh[i], byWorkload)
		copy(s.order[at+i+1:], s.order[at:end])
		s.order[at+i], end = fresh[i], at
	}
}

// Trouble says in a clause what could not be read.
func (s *Snapshot) Trouble() string {
	errs := make([]error, len(s.Faults))
	for i, fault := range s.Faults {
		errs[i] = fault.Err
	}
	return kube.Summary(errs)
}

// Find returns the workload with that key, or nil.
func (s *Snapshot) Find(key Key) *Workload {
	s.indexed.Do(func() {
		s.index = make(map[Key]*Workload, len(s.Workloads))
		for _, w := range s.Workloads {
			s.index[w.Key] = w
		}
	})
	return s.index[key]
}

// Of returns the workloads of one type, or all of them for "".
func (s *Snapshot) Of(t Type) []*Workload {
	if t == "" {
		return s.Workloads
	}
	return slices.DeleteFunc(slices.Clone(s.Workloads), func(w *Workload) bool { return w.Type != t })
}

// Quarantines returns every record, those that leak first.
func (s *Snapshot) Quarantines() []*Quarantine {
	all := slices.Clone(s.Orphans)
	for _, w := range s.Workloads {
		if w.Record != nil {
			all = append(all, w.Quarantine())
		}
	}
	urgency := map[NetworkState]int{Leaking: 2, Unknown: 1}
	slices.SortFunc(all, func(a, b *Quarantine) int {
		return cmp.Or(urgency[b.Network.State]-urgency[a.Network.State], compareKeys(a.Record.Workload, b.Record.Workload))
	})
	return all
}

// Quarantine returns the workload's record and state.
func (w *Workload) Quarantine() *Quarantine {
	return &Quarantine{w.Record, w.Network, w.Pods, w.PodsErr, w}
}

// Key names the workload.
func (q *Quarantine) Key() Key {
	if q.Workload != nil {
		return q.Workload.Key
	}
	return q.Record.Workload
}

// ChecksOff reports whether the platform checks no signature here, as a default install does not.
func (s *Snapshot) ChecksOff() bool {
	if operator := s.Trust.Operator; operator != nil {
		return !operator.Checks
	}
	sawCard, sawReport := false, false
	for _, w := range s.Workloads {
		if r := w.Report; w.Signature.Unreadable != nil || r != nil && (r.ValidSignature != nil || w.Signature.Operator.Method != "") {
			return false
		} else if r != nil && w.Type == Agent {
			sawReport, sawCard = true, sawCard || r.Card != nil
		}
	}
	// Reports that hold no card yet say nothing either way.
	return s.Loaded && (sawCard || !sawReport) && slices.ContainsFunc(s.Workloads, func(w *Workload) bool { return w.Type == Agent })
}

// Failed returns the workloads whose card has failed.
func Failed(workloads []*Workload) []*Workload {
	return slices.DeleteFunc(slices.Clone(workloads), func(w *Workload) bool { return w.Signature.State != card.Failed })
}
