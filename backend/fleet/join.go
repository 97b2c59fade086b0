package fleet

import (
	"cmp"
	"errors"
	"slices"

	"github.com/kelpie-tui/kelpie/card"
)

// knowledge is what can be relied on in one namespace.
type knowledge struct{ workloads, cards, runtimes, policies, admin known }

var errNotRead = errors.New("they were not read")

func (s *Store) knowledgeOf(namespace string) knowledge {
	k := knowledge{
		s.knownIn(workloads, namespace), s.knownIn(cards, namespace), s.knownIn(runtimes, namespace),
		s.knownIn(policies, namespace), s.knownIn(adminPolicies, namespace),
	}
	// Without the namespaces' labels netpol assumes the worst, so only the wait counts.
	k.admin.pending = k.admin.pending || s.knownIn(namespaceLabels, namespace).pending
	if s.scope.NoPolicies {
		k.policies.err = errNotRead
	}
	return k
}

// join makes the entry's Workload anew, or its orphaned quarantine.
func (s *Store) join(e *entry, k knowledge) {
	e.workload = nil
	delete(s.orphans, e)
	w := new(Workload)
	if len(e.specs) > 0 {
		w.Spec = e.specs[len(e.specs)-1]
		w.Record = w.backup
	}
	if len(e.records) > 0 {
		w.Record = slices.MinFunc(e.records, func(a, b *Record) int { return cmp.Compare(a.Policy, b.Policy) })
	}
	if w.Spec == nil && (k.workloads.pending || k.workloads.err != nil || s.scope.Labels != "" || cmp.Or(s.scope.Name, e.key.Name) != e.key.Name) {
		w.Record = nil // the workload may be there after all
	}
	s.watchPods(e, w)
	if e.pods != nil {
		strays, sought := s.findStrays(e, w.Record)
		w.Pods, w.PodsErr = slices.SortedFunc(slices.Values(append(strays, e.pods.pods...)), comparePods), cmp.Or(e.pods.err, sought.err)
		w.isolation = k.policies.and(k.admin).and(e.pods.known()).and(sought)
	}
	if w.Record != nil {
		w.Network = judgeQuarantine(&s.policies, w.Spec, w.Record, w.Pods, w.isolation)
	}
	if w.Spec == nil {
		if w.Record != nil {
			s.orphans[e] = &Quarantine{Record: w.Record, Network: w.Network, Pods: w.Pods, PodsErr: w.PodsErr}
		} else if len(e.reports)+len(e.records) == 0 {
			delete(s.entries[e.key.Namespace], e.key)
		}
		return
	}
	if w.Record == nil {
		w.Network = judgeNetwork(&s.policies, w.Spec, k.policies.and(known{pending: k.admin.pending}))
	}
	s.joinSignature(e, w, k)
	w.Auth = s.authOf(w.Spec)
	e.workload = w
}

func (s *Store) joinSignature(e *entry, w *Workload, k knowledge) {
	// The AgentCard wins, as it alone drives the operator's labels and policies. Of two, the worse counts.
	for _, report := range e.reports {
		slot := &w.Report
		if report.IsRuntime() {
			slot = &w.Runtime
		}
		if *slot == nil || card.Worse((*slot).Finding().State, report.Finding().State) != (*slot).Finding().State {
			*slot = report
		}
	}
	missing := known{}
	if w.Report == nil {
		if missing = k.cards; !missing.pending && w.Runtime == nil {
			missing = missing.and(k.runtimes)
		}
		if !missing.pending {
			w.Report = w.Runtime
		}
	}
	w.Signature = judge(w, s.policy, e.served.validFor(w, s.policy), s.storedVerdict(e, w))
	if w.Signature.Unreachable = e.served.err; w.Type == Agent {
		if w.Signature.Pending = missing.pending; !missing.stale {
			w.Signature.Unreadable = missing.err
		}
	}
}
