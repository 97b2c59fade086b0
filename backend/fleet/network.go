package fleet

import (
	"maps"
	"slices"

	"github.com/kelpie-tui/kelpie/backend/kube"
	"github.com/kelpie-tui/kelpie/backend/netpol"
	"github.com/kelpie-tui/kelpie/internal/words"
)

// NetworkState is how far a workload is cut off, as the live objects show it.
type NetworkState string

// The network states.
const (
	Open        NetworkState = "open"        // no policy limits it
	Restricted  NetworkState = "restricted"  // some policy limits it
	Quarantined NetworkState = "quarantined" // ours, and nothing is allowed
	Leaking     NetworkState = "leaking"     // ours, but something is allowed
	Stopped     NetworkState = "stopped"     // ours, and no pod is left
	Unknown     NetworkState = "unknown"     // the policies or pods cannot be read, or have not arrived
)

// Network is what the policies allow a workload.
type Network struct {
	netpol.Reach
	State   NetworkState
	Pending bool   // State is Unknown only because something has not arrived
	Stray   bool   // a pod has left the workload, so that stopping the workload does not end the leak
	Detail  string // a clause on what the allowances alone do not explain
}

// known is whether a kind of object can be relied on.
type known struct {
	pending bool
	stale   bool // it was read, but is no longer followed
	err     error
}

func (k known) and(other known) known {
	if k.err == nil {
		k.err, k.stale = other.err, other.stale
	}
	k.pending = k.pending || other.pending
	return k
}

func unknownNetwork(k known) Network {
	if k.err != nil {
		return Network{State: Unknown, Detail: k.err.Error()}
	}
	return Network{State: Unknown, Pending: true, Detail: "the policies and pods have not all arrived yet"}
}

// judgeNetwork judges a workload that has no record, by its template.
func judgeNetwork(policies *netpol.Set, spec *Spec, k known) Network {
	if k.pending || k.err != nil && !k.stale {
		return unknownNetwork(k)
	}
	n := Network{Reach: policies.Reach(spec.Template), State: Restricted}
	if n.Open {
		n.State = Open
	}
	return n
}

// judgeQuarantine judges a workload that has a record, by its live pods: a fence makes them differ from the template.
// spec is nil when the workload is gone.
func judgeQuarantine(policies *netpol.Set, spec *Spec, record *Record, pods []*Pod, k known) Network {
	if k.pending {
		return unknownNetwork(k)
	}
	var live []netpol.Pod
	var strays []string
	for _, pod := range pods {
		if pod.Finished {
			continue
		}
		if live = append(live, pod.Pod); pod.Stray && len(policies.Reach(pod.Pod).Allowed) > 0 {
			strays = append(strays, pod.Name)
		}
	}
	n := Network{State: Quarantined}
	if len(live) == 0 {
		if n.State = Stopped; spec != nil && spec.Replicas > 0 {
			live = append(live, spec.NextPod())
		}
	}
	if n.Reach = ReachOf(policies, live); k.err != nil && (len(n.Allowed) == 0 || len(n.Policies) == 0 || record.Undo.Admin != nil) {
		return unknownNetwork(k) // what cannot be read may hide a leak, or be what stops it
	}
	switch {
	case record.Version == "" && len(live) > 0:
		n.State, n.Detail = Leaking, "its deny-all policy has been deleted"
	case len(strays) > 0:
		n.State, n.Stray, n.Detail = Leaking, true, "pod "+words.Some(strays, 2)+" has lost the labels that the deny-all selects (put them back, or delete the pod)"
	case n.HostNetwork:
		n.State, n.Detail = Leaking, "its pods use the host's network, where no policy applies"
	case spec != nil && spec.Kind == kube.Deployments.Kind && spec.Fenced && !spec.Frozen &&
		slices.ContainsFunc(n.Allowed, func(a netpol.Allowance) bool { return a.Policy != nil && a.Policy.Operator }):
		n.State, n.Detail = Leaking, "its rollout was resumed, which put its pods back under the operator's policy"
	case len(n.Allowed) > 0:
		n.State = Leaking
	case record.Enforcement() == Ignored && len(live) > 0:
		n.State, n.Detail = Leaking, "the network plugin ignores policies, as a test with real packets showed"
	}
	return n
}

// Forecast judges a quarantine as it would be, knowing no more than is known now.
func (w *Workload) Forecast(policies *netpol.Set, spec *Spec, record *Record, pods []*Pod) Network {
	return judgeQuarantine(policies, spec, record, pods, w.isolation)
}

// NextPod returns the pod that the workload's controller would make now.
func (s *Spec) NextPod() netpol.Pod {
	pod := s.Template
	if s.Frozen {
		pod.Labels = maps.Clone(pod.Labels)
		delete(pod.Labels, FenceLabel)
	}
	return pod
}

// ReachOf returns what any of the pods can reach or be reached by.
func ReachOf(policies *netpol.Set, pods []netpol.Pod) netpol.Reach {
	var all netpol.Reach
	said := map[string]bool{}
	for i, pod := range pods {
		if i > 0 && maps.Equal(pod.Labels, pods[i-1].Labels) && pod.HostNetwork == pods[i-1].HostNetwork {
			continue
		}
		reach := policies.Reach(pod)
		all.Open, all.HostNetwork = all.Open || reach.Open, all.HostNetwork || reach.HostNetwork
		for _, allowance := range reach.Allowed {
			if text := allowance.String(); !said[text] {
				said[text], all.Allowed = true, append(all.Allowed, allowance)
			}
		}
		for _, p := range reach.Policies {
			if !slices.Contains(all.Policies, p) {
				all.Policies = append(all.Policies, p)
			}
		}
	}
	return all
}

// StillAllowed returns each way in which traffic can pass, in words.
func (n Network) StillAllowed() []string {
	var all []string
	if n.State == Leaking && n.Detail != "" {
		all = append(all, "traffic, as "+n.Detail)
	}
	for _, allowance := range n.Allowed {
		all = append(all, allowance.String())
	}
	return all
}

// Why says in a sentence what the state rests on. record may be nil.
func (n Network) Why(record *Record) string {
	var by string
	if record != nil {
		by = record.String() + "."
	}
	var names []string
	for _, allowance := range n.Allowed {
		if allowance.Policy != nil && !slices.Contains(names, allowance.Policy.Name) {
			names = append(names, allowance.Policy.Name)
		}
	}
	switch {
	case n.State == Leaking && n.Detail != "":
		return "The quarantine leaks: " + n.Detail + "."
	case n.State == Leaking && len(names) > 0:
		return "The quarantine leaks: traffic is still allowed by " + words.Some(names, 2) + "."
	case n.State == Leaking:
		return "The quarantine leaks: its deny-all policy does not cover every pod in both directions."
	case n.State == Quarantined:
		return "Quarantined " + by + " Enforcement is " + map[Enforcement]string{Enforced: "proven.", Unproven: "unproven."}[record.Enforcement()]
	case n.State == Stopped:
		return "Quarantined " + by + " No pod is left."
	case n.State == Unknown && record != nil:
		return "It has a quarantine record, but kelpie cannot tell whether that holds: " + n.Detail + "."
	case n.State == Unknown:
		return "kelpie cannot tell what traffic is allowed: " + n.Detail + "."
	case n.HostNetwork:
		return "Its pods use the host's network, where no policy applies."
	case n.State == Open:
		return "No policy limits its traffic."
	}
	return "Its traffic is limited by " + words.Count(len(n.Policies), "policy") + "."
}
