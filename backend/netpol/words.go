package netpol

import (
	"fmt"
	"slices"
	"strings"

	"github.com/kelpie-tui/kelpie/internal/words"
)

// meshPort is where Istio's ambient mesh tunnels the traffic for every other port.
const meshPort = 15008

func (a Allowance) String() string {
	return a.Direction.String() + [...]string{" from ", " to "}[a.Direction] + a.Traffic() + ", " + a.Cause()
}

// Traffic says with whom, and on which ports.
func (a Allowance) Traffic() string {
	if len(a.Ports) == 0 {
		return a.Peer.String()
	}
	var ports []string
	for _, port := range a.Ports {
		ports = append(ports, port.String())
	}
	text := a.Peer.String() + " on " + words.List(ports)
	if slices.ContainsFunc(a.Ports, func(p Port) bool {
		return p.contains(Port{Protocol: "TCP", First: meshPort, Last: meshPort}) && p.First > 1
	}) {
		text += fmt.Sprintf(" (in an ambient mesh, %d carries every port)", meshPort)
	}
	return text
}

// Cause says why the traffic passes.
func (a Allowance) Cause() string {
	if a.Policy == nil {
		return "as no policy stops it"
	}
	return "allowed by " + a.Policy.String()
}

func (p Peer) String() string {
	switch p.Kind {
	case Anywhere:
		return "anywhere"
	case Outside:
		return "anywhere outside the pod network"
	case Addresses:
		var holes []string
		for _, hole := range p.Except {
			holes = append(holes, hole.String())
		}
		return strings.TrimSuffix(p.Block.String()+" except "+words.List(holes), " except ")
	case Pods:
		pods := "all pods"
		if !p.Pods.Empty() {
			pods = "pods" + labelled(p.Pods)
		}
		return pods + " in " + p.where()
	}
	return p.Text
}

func (p Peer) where() string {
	switch name, named := p.Namespaces.MatchLabels[nameLabel]; {
	case p.Namespace != "":
		return p.Namespace
	case p.Namespaces.Empty():
		return "any namespace"
	case named && p.Namespaces.onlyAbout(nameLabel):
		return name
	}
	return "namespaces" + labelled(p.Namespaces)
}

func labelled(s Selector) string {
	if s.Empty() {
		return ""
	}
	return " labelled " + s.String()
}

func (p Port) String() string {
	switch {
	case p.Name != "":
		return "the port named " + p.Name
	case p.First == p.Last:
		return fmt.Sprintf("%s %d", p.Protocol, p.First)
	case p.First <= 1 && p.Last == maxPort:
		return "any " + p.Protocol + " port"
	}
	return fmt.Sprintf("%s %d-%d", p.Protocol, p.First, p.Last)
}
