// Package netpol works out what traffic a cluster's network policies allow. It does no I/O.
package netpol

import (
	"cmp"
	"net/netip"
	"slices"

	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
)

// Direction is seen from the pod that a policy selects.
type Direction int

// The two directions, which index Policy.Rules.
const (
	Ingress Direction = iota
	Egress
)

// Directions lists both.
var Directions = []Direction{Ingress, Egress}

func (d Direction) String() string { return [...]string{"ingress", "egress"}[d] }

// Tier decides which policies are asked first.
type Tier int

// The tiers, in the order that they are asked.
const (
	Admin Tier = iota
	Namespaced
	Baseline
)

// Action is what a rule does with the traffic that it matches.
type Action int

// The actions. A NetworkPolicy has only Allow.
const (
	Allow Action = iota
	Deny
	Pass // leave it to the next tier
)

// Policy is a NetworkPolicy, AdminNetworkPolicy or ClusterNetworkPolicy.
type Policy struct {
	Kind, Namespace, Name string
	Tier                  Tier
	Priority              int  // within the tier; low goes first
	Subject               Peer // the pods that it applies to
	Isolates              [2]bool
	Rules                 [2][]Rule
	Operator              bool // the Rossoctl operator owns it and keeps its selector on the pod template
}

func (p *Policy) String() string {
	if p.Namespace == "" {
		return p.Kind + " " + p.Name
	}
	return p.Kind + " " + p.Namespace + "/" + p.Name
}

// Rule matches traffic with any of Peers on any of Ports. No ports means all.
type Rule struct {
	Action Action
	Peers  []Peer
	Ports  []Port
}

// PeerKind says which fields of a Peer count.
type PeerKind int

// The kinds of peer.
const (
	Anywhere  PeerKind = iota
	Pods               // Namespace or Namespaces, and Pods
	Addresses          // Block and Except
	Outside            // anything that is not a pod
	Other              // nodes or domain names, which Text describes
)

// Peer is the other end of a connection.
type Peer struct {
	Kind       PeerKind
	Namespace  string // when set, only this one
	Namespaces Selector
	Pods       Selector
	Block      netip.Prefix
	Except     []netip.Prefix
	Text       string
}

// Port is a range of ports, or a port by the name that the receiving pod gives it.
type Port struct {
	Protocol    string // empty means any
	First, Last int32
	Name        string
}

// FromNetworkPolicy reads a NetworkPolicy.
func FromNetworkPolicy(from *networkingv1.NetworkPolicy) *Policy {
	p := &Policy{
		Kind: "NetworkPolicy", Namespace: from.Namespace, Name: from.Name, Tier: Namespaced,
		Subject: Peer{Kind: Pods, Namespace: from.Namespace, Pods: NewSelector(&from.Spec.PodSelector)},
	}
	// The API server fills in policyTypes the same way.
	types := from.Spec.PolicyTypes
	p.Isolates[Ingress] = len(types) == 0 || slices.Contains(types, networkingv1.PolicyTypeIngress)
	p.Isolates[Egress] = len(types) == 0 && len(from.Spec.Egress) > 0 || slices.Contains(types, networkingv1.PolicyTypeEgress)
	for _, rule := range from.Spec.Ingress {
		p.allow(Ingress, rule.From, rule.Ports)
	}
	for _, rule := range from.Spec.Egress {
		p.allow(Egress, rule.To, rule.Ports)
	}
	return p
}

func (p *Policy) allow(d Direction, peers []networkingv1.NetworkPolicyPeer, ports []networkingv1.NetworkPolicyPort) {
	if !p.Isolates[d] {
		return
	}
	var rule Rule
	if len(peers) == 0 {
		rule.Peers = []Peer{{Kind: Anywhere}}
	}
	for _, from := range peers {
		peer := Peer{Kind: Pods, Namespaces: NewSelector(from.NamespaceSelector), Pods: NewSelector(from.PodSelector)}
		if from.IPBlock != nil {
			peer = addresses(from.IPBlock.CIDR, from.IPBlock.Except...)
		} else if from.NamespaceSelector == nil {
			peer.Namespace = p.Namespace
		}
		rule.Peers = append(rule.Peers, peer)
	}
	for _, from := range ports {
		port := Port{Protocol: "TCP", First: 1, Last: maxPort}
		if from.Protocol != nil {
			port.Protocol = string(*from.Protocol)
		}
		if from.Port != nil && from.Port.Type == intstr.String {
			port = Port{Protocol: port.Protocol, Name: from.Port.StrVal}
		} else if from.Port != nil {
			port.First, port.Last = from.Port.IntVal, *cmp.Or(from.EndPort, &from.Port.IntVal)
		}
		rule.Ports = append(rule.Ports, port)
	}
	p.Rules[d] = append(p.Rules[d], rule)
}

const maxPort = 65535

func addresses(cidr string, except ...string) Peer {
	block, err := netip.ParsePrefix(cidr)
	if err != nil {
		return Peer{Kind: Other, Text: cidr} // older servers accept forms such as 010.0.0.0/8
	}
	peer := Peer{Kind: Addresses, Block: block.Masked()}
	for _, text := range except {
		if hole, err := netip.ParsePrefix(text); err == nil {
			peer.Except = append(peer.Except, hole.Masked())
		}
	}
	return peer
}
