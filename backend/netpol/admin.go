package netpol

import (
	"cmp"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// AdminSpec is the spec of an AdminNetworkPolicy, a BaselineAdminNetworkPolicy or a ClusterNetworkPolicy.
type AdminSpec struct {
	Tier     string      `json:"tier,omitempty"`
	Priority int         `json:"priority"`
	Subject  AdminPeer   `json:"subject"`
	Ingress  []AdminRule `json:"ingress,omitempty"`
	Egress   []AdminRule `json:"egress,omitempty"`
}

// AdminRule is one rule of an AdminSpec.
type AdminRule struct {
	Action    string          `json:"action"`
	From      []AdminPeer     `json:"from,omitempty"`
	To        []AdminPeer     `json:"to,omitempty"`
	Ports     []adminPort     `json:"ports,omitempty"`     // AdminNetworkPolicy
	Protocols []adminProtocol `json:"protocols,omitempty"` // ClusterNetworkPolicy
}

// AdminPeer has exactly one of its fields set.
type AdminPeer struct {
	Namespaces  *metav1.LabelSelector `json:"namespaces,omitempty"`
	Pods        *AdminPods            `json:"pods,omitempty"`
	Nodes       *metav1.LabelSelector `json:"nodes,omitempty"`
	Networks    []string              `json:"networks,omitempty"`
	DomainNames []string              `json:"domainNames,omitempty"`
}

// AdminPods selects pods across namespaces.
type AdminPods struct {
	NamespaceSelector metav1.LabelSelector `json:"namespaceSelector"`
	PodSelector       metav1.LabelSelector `json:"podSelector"`
}

type portSpan struct {
	Protocol string `json:"protocol"`
	Port     int32  `json:"port"`
	Start    int32  `json:"start"`
	End      int32  `json:"end"`
}

type adminPort struct {
	PortNumber *portSpan `json:"portNumber"`
	PortRange  *portSpan `json:"portRange"`
	NamedPort  string    `json:"namedPort"`
}

type adminProtocol struct {
	TCP       *destination `json:"tcp"`
	UDP       *destination `json:"udp"`
	SCTP      *destination `json:"sctp"`
	NamedPort string       `json:"destinationNamedPort"`
}

type destination struct {
	Port struct {
		Number int32    `json:"number"`
		Range  portSpan `json:"range"`
	} `json:"destinationPort"`
}

// FromAdminPolicy reads a policy of one of the three cluster-wide kinds.
func FromAdminPolicy(kind, name string, spec AdminSpec) *Policy {
	p := &Policy{Kind: kind, Name: name, Tier: Admin, Priority: spec.Priority, Subject: spec.Subject.peers()[0]}
	if spec.Tier == "Baseline" || kind == "BaselineAdminNetworkPolicy" {
		p.Tier = Baseline
	}
	for direction, rules := range [][]AdminRule{Ingress: spec.Ingress, Egress: spec.Egress} {
		for _, from := range rules {
			p.Rules[direction] = append(p.Rules[direction], from.rule())
		}
	}
	return p
}

func (r AdminRule) rule() Rule {
	// Allow is spelt Accept in ClusterNetworkPolicy. An action that is new to us counts as one too, so that it cannot hide a leak.
	rule := Rule{Action: map[string]Action{"Deny": Deny, "Pass": Pass}[r.Action]}
	for _, peer := range append(r.From[:len(r.From):len(r.From)], r.To...) {
		rule.Peers = append(rule.Peers, peer.peers()...)
	}
	for _, port := range r.Ports {
		if span := cmp.Or(port.PortNumber, port.PortRange); span != nil {
			rule.Ports = append(rule.Ports, span.port())
		} else {
			rule.Ports = append(rule.Ports, Port{Name: port.NamedPort})
		}
	}
	for _, protocol := range r.Protocols {
		port := Port{Name: protocol.NamedPort}
		for name, to := range map[string]*destination{"TCP": protocol.TCP, "UDP": protocol.UDP, "SCTP": protocol.SCTP} {
			if to != nil {
				port = portSpan{name, to.Port.Number, to.Port.Range.Start, to.Port.Range.End}.port()
			}
		}
		rule.Ports = append(rule.Ports, port)
	}
	return rule
}

func (s portSpan) port() Port {
	return Port{Protocol: cmp.Or(s.Protocol, "TCP"), First: cmp.Or(s.Port, s.Start, 1), Last: cmp.Or(s.Port, s.End, maxPort)}
}

func (p AdminPeer) peers() []Peer {
	switch {
	case p.Namespaces != nil:
		return []Peer{{Kind: Pods, Namespaces: NewSelector(p.Namespaces)}}
	case p.Pods != nil:
		return []Peer{{Kind: Pods, Namespaces: NewSelector(&p.Pods.NamespaceSelector), Pods: NewSelector(&p.Pods.PodSelector)}}
	case p.Nodes != nil:
		return []Peer{{Kind: Other, Text: "nodes" + labelled(NewSelector(p.Nodes))}}
	case len(p.Networks) > 0:
		var peers []Peer
		for _, cidr := range p.Networks {
			peers = append(peers, addresses(cidr))
		}
		return peers
	}
	return []Peer{{Kind: Other, Text: cmp.Or(strings.Join(p.DomainNames, ", "), "a kind of peer that kelpie does not know")}}
}
