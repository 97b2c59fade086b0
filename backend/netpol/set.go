package netpol

import (
	"cmp"
	"maps"
	"net/netip"
	"slices"
)

// nameLabel is on every namespace, so a selector on it can be judged without reading any.
const nameLabel = "kubernetes.io/metadata.name"

// Pod is what policies look at in a pod, or in the template of one.
type Pod struct {
	Namespace   string
	Labels      map[string]string
	HostNetwork bool
	IP          netip.Addr
	Ports       []Port // the named ones
}

// Set is the policies of a cluster, indexed so that asking about a pod costs little however many there are.
// The zero value is an empty set.
type Set struct {
	// Each NetworkPolicy is filed under one of the labels that it asks for.
	filed       map[label][]*Policy
	clusterWide []*Policy
	namespaces  map[string]map[string]string
}

type label struct{ namespace, key, value string }

func (p *Policy) labels() []label {
	if len(p.Subject.Pods.MatchLabels) == 0 {
		return []label{{namespace: p.Namespace}}
	}
	var all []label
	for key, value := range p.Subject.Pods.MatchLabels {
		all = append(all, label{p.Namespace, key, value})
	}
	return all
}

// Add puts a policy in the set.
func (s *Set) Add(p *Policy) {
	if p.Tier != Namespaced {
		s.clusterWide = append(s.clusterWide, p)
		return
	}
	if s.filed == nil {
		s.filed = map[label][]*Policy{}
	}
	rarest := slices.MinFunc(p.labels(), func(a, b label) int { return len(s.filed[a]) - len(s.filed[b]) })
	s.filed[rarest] = append(s.filed[rarest], p)
}

// Remove takes out a policy that was added.
func (s *Set) Remove(p *Policy) {
	same := func(other *Policy) bool { return other == p }
	s.clusterWide = slices.DeleteFunc(s.clusterWide, same)
	for _, l := range p.labels() {
		if rest := slices.DeleteFunc(s.filed[l], same); len(rest) > 0 {
			s.filed[l] = rest
		} else {
			delete(s.filed, l)
		}
	}
}

// SetNamespace records a namespace's labels, or forgets them when they are nil.
func (s *Set) SetNamespace(name string, labels map[string]string) {
	if s.namespaces == nil {
		s.namespaces = map[string]map[string]string{}
	}
	if s.namespaces[name] = labels; labels == nil {
		delete(s.namespaces, name)
	}
}

// Selecting returns the policies that apply to the pod, or may, in the order that they are asked.
func (s *Set) Selecting(pod Pod) []*Policy {
	var found []*Policy
	keep := func(candidates []*Policy) {
		for _, p := range candidates {
			if s.selects(p.Subject, pod) != no {
				found = append(found, p)
			}
		}
	}
	keep(s.clusterWide)
	if len(s.filed) > 0 {
		keep(s.filed[label{namespace: pod.Namespace}])
		for key, value := range pod.Labels {
			keep(s.filed[label{pod.Namespace, key, value}])
		}
	}
	slices.SortFunc(found, func(a, b *Policy) int {
		return cmp.Or(cmp.Compare(a.Tier, b.Tier), cmp.Compare(a.Priority, b.Priority), cmp.Compare(a.Name, b.Name))
	})
	return found
}

type answer int

const (
	no    answer = iota
	maybe        // it depends on the labels of a namespace that could not be read
	yes
)

// selects reports whether a peer of kind Pods includes the pod. No selector reaches a pod on the host's network.
func (s *Set) selects(peer Peer, pod Pod) answer {
	if pod.HostNetwork || peer.Namespace != "" && peer.Namespace != pod.Namespace || !peer.Pods.Matches(pod.Labels) {
		return no
	}
	if peer.Namespaces.Empty() {
		return yes
	}
	labels, known := s.namespaces[pod.Namespace]
	if !known {
		if !peer.Namespaces.onlyAbout(nameLabel) {
			return maybe
		}
		labels = map[string]string{nameLabel: pod.Namespace}
	}
	if peer.Namespaces.Matches(labels) {
		return yes
	}
	return no
}

// Find returns the policy of that name, or nil. A cluster-wide one has no namespace.
func (s *Set) Find(namespace, name string) *Policy {
	for _, policies := range append(slices.Collect(maps.Values(s.filed)), s.clusterWide) {
		for _, p := range policies {
			if p.Namespace == namespace && p.Name == name {
				return p
			}
		}
	}
	return nil
}
