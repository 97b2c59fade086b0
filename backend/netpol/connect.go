package netpol

import (
	"net/netip"
	"slices"
)

// Admits reports whether the policies on one end let a new connection pass: Egress asks the sender's, Ingress
// the receiver's. It returns the policy that decides, or nil when none has a rule for it.
func (s *Set) Admits(d Direction, from, to Pod, protocol string, port int32) (bool, *Policy) {
	subject, peer := to, from
	if d == Egress {
		subject, peer = from, to
	}
	matches := func(rule Rule) bool {
		return slices.ContainsFunc(rule.Peers, func(p Peer) bool { return s.includes(p, peer) }) &&
			(len(rule.Ports) == 0 || slices.ContainsFunc(rule.Ports, func(p Port) bool { return p.opens(to, protocol, port) }))
	}
	isolated, passed := false, map[Tier]bool{}
	for _, p := range s.Selecting(subject) {
		if passed[p.Tier] || p.Tier == Baseline && isolated {
			continue
		}
		isolated = isolated || p.Isolates[d]
		if i := slices.IndexFunc(p.Rules[d], matches); i >= 0 {
			if action := p.Rules[d][i].Action; action != Pass {
				return action == Allow, p
			}
			passed[p.Tier] = true
		}
	}
	return !isolated, nil
}

func (s *Set) includes(peer Peer, pod Pod) bool {
	switch peer.Kind {
	case Anywhere:
		return true
	case Pods:
		return s.selects(peer, pod) != no
	case Addresses:
		return peer.Block.Contains(pod.IP) && !slices.ContainsFunc(peer.Except, func(hole netip.Prefix) bool { return hole.Contains(pod.IP) })
	}
	return false
}

// opens reports whether p takes in that port of the receiving pod.
func (p Port) opens(to Pod, protocol string, port int32) bool {
	if p.Name == "" {
		return p.contains(Port{Protocol: protocol, First: port, Last: port})
	}
	return (p.Protocol == "" || p.Protocol == protocol) && slices.Contains(to.Ports, Port{protocol, port, port, p.Name})
}
