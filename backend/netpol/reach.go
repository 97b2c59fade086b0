package netpol

import (
	"net/netip"
	"slices"
)

// Allowance is traffic that can pass in one direction.
type Allowance struct {
	Direction Direction
	Peer      Peer
	Ports     []Port  // none means all
	Policy    *Policy // nil when it passes because no policy stops it
}

// Reach is what the policies leave possible for one pod.
// It errs one way only: traffic is left out of Allowed when it is surely denied, and never when it merely may be.
type Reach struct {
	Allowed     []Allowance
	Policies    []*Policy // all that apply to the pod
	Open        bool      // nothing at all is stopped
	HostNetwork bool      // policies cannot apply
}

// Reach works out who can reach the pod and what it can reach.
func (s *Set) Reach(pod Pod) Reach {
	reach := Reach{Policies: s.Selecting(pod), Open: true, HostNetwork: pod.HostNetwork}
	for _, direction := range Directions {
		w := walk{set: s, pod: pod, direction: direction, policies: reach.Policies}
		w.tier(Admin)
		if !w.namespaced() {
			w.tier(Baseline)
			w.allow(nil, Rule{Peers: []Peer{{Kind: Anywhere}}}, w.denied)
		}
		reach.Open = reach.Open && !w.limited && slices.ContainsFunc(w.allowed, Allowance.everything)
		reach.Allowed = append(reach.Allowed, w.allowed...)
	}
	return reach
}

func (a Allowance) everything() bool { return a.Peer.Kind == Anywhere && len(a.Ports) == 0 }

// walk goes through the tiers for one pod and direction.
type walk struct {
	set       *Set
	pod       Pod
	direction Direction
	policies  []*Policy

	allowed []Allowance
	denied  []Rule // denials that no later tier can undo
	limited bool   // some rule denies something
}

// tier walks the rules of a cluster-wide tier, where the first match decides.
func (w *walk) tier(tier Tier) {
	denied, passed := slices.Clone(w.denied), false
	for i, p := range w.policies {
		if p.Tier != tier {
			continue
		}
		for _, rule := range p.Rules[w.direction] {
			switch rule.Action {
			case Allow:
				w.allow(p, rule, denied)
			case Pass:
				// What passes skips the later denials of this tier, so they no longer bind the next one.
				passed = passed || len(remainder(rule, denied)) > 0
			case Deny:
				w.limited = true
				if w.set.selects(p.Subject, w.pod) == yes && !w.outranked(i) {
					if denied = append(denied, rule); !passed {
						w.denied = append(w.denied, rule)
					}
				}
			}
		}
	}
}

// outranked reports whether a policy of the same priority, which a network plugin may ask first, lets something through.
func (w *walk) outranked(i int) bool {
	p := w.policies[i]
	return slices.ContainsFunc(w.policies[i+1:], func(other *Policy) bool {
		return other.Tier == p.Tier && other.Priority == p.Priority &&
			slices.ContainsFunc(other.Rules[w.direction], func(r Rule) bool { return r.Action != Deny })
	})
}

// namespaced adds what the NetworkPolicies allow, and reports whether they isolate the pod and so have the last word.
func (w *walk) namespaced() (isolated bool) {
	for _, p := range w.policies {
		if p.Tier == Namespaced && p.Isolates[w.direction] {
			isolated = true
			for _, rule := range p.Rules[w.direction] {
				w.allow(p, rule, w.denied)
			}
		}
	}
	return isolated
}

func (w *walk) allow(p *Policy, rule Rule, denied []Rule) {
	for _, peer := range remainder(rule, denied) {
		w.allowed = append(w.allowed, Allowance{w.direction, peer, rule.Ports, p})
	}
}

// remainder returns the rule's peers that the denials do not wholly cover.
func remainder(rule Rule, denied []Rule) []Peer {
	var blocked []Peer
	for _, denial := range denied {
		if coversPorts(denial.Ports, rule.Ports) {
			blocked = append(blocked, denial.Peers...)
		}
	}
	covered := func(peer Peer) bool {
		return slices.ContainsFunc(blocked, func(b Peer) bool { return b.covers(peer) })
	}
	if len(blocked) == 0 {
		return rule.Peers
	}
	// Address blocks take in pods as well.
	if covered(Peer{Kind: Addresses, Block: netip.PrefixFrom(netip.IPv4Unspecified(), 0)}) &&
		covered(Peer{Kind: Addresses, Block: netip.PrefixFrom(netip.IPv6Unspecified(), 0)}) {
		return nil
	}
	var rest []Peer
	for _, peer := range rule.Peers {
		if peer.Kind == Anywhere && covered(Peer{Kind: Pods}) {
			peer.Kind = Outside
		}
		if !covered(peer) {
			rest = append(rest, peer)
		}
	}
	return rest
}

func (p Peer) covers(other Peer) bool {
	if p.Kind != other.Kind {
		return false
	}
	if p.Kind == Addresses {
		return p.Block.Bits() <= other.Block.Bits() && p.Block.Contains(other.Block.Addr())
	}
	return p.Kind == Pods && (p.Pods.Empty() || p.Pods.String() == other.Pods.String()) &&
		(p.Namespaces.Empty() || p.Namespaces.String() == other.Namespaces.String() ||
			other.Namespace != "" && p.Namespaces.onlyAbout(nameLabel) && p.Namespaces.Matches(map[string]string{nameLabel: other.Namespace}))
}

func coversPorts(outer, inner []Port) bool {
	if len(outer) == 0 || len(inner) == 0 {
		return len(outer) == 0
	}
	return !slices.ContainsFunc(inner, func(port Port) bool {
		return !slices.ContainsFunc(outer, func(o Port) bool { return o.contains(port) })
	})
}

func (p Port) contains(other Port) bool {
	return (p.Protocol == "" || p.Protocol == other.Protocol) && p.Name == other.Name && p.First <= other.First && other.Last <= p.Last
}
