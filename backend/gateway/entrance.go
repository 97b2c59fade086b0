package gateway

import (
	"cmp"
	"context"
	"strings"

	"github.com/kelpie-tui/kelpie/backend/kube"
)

const defaultHost = "mcp.127-0-0-1.sslip.io"

// The other kinds of the gateway, in its newest API.
var (
	VirtualServers = kube.Resource{Group: "mcp.kuadrant.io", Version: "v1", Kind: "MCPVirtualServer", Plural: "mcpvirtualservers"}
	Extensions     = kube.Resource{Group: "mcp.kuadrant.io", Version: "v1", Kind: "MCPGatewayExtension", Plural: "mcpgatewayextensions"}
	gateways       = kube.Resource{Group: Routes.Group, Version: "v1", Kind: "Gateway", Plural: "gateways"}
)

// VirtualServer is a named part of the gateway's tools.
type VirtualServer struct {
	kube.Meta `json:"metadata"`
	Spec      struct {
		Description string   `json:"description"`
		Tools       []string `json:"tools"`
	} `json:"spec"`
	Ref kube.Ref `json:"-"`
}

// ListVirtualServers returns those of the whole cluster, or else of the namespace.
func ListVirtualServers(ctx context.Context, c *kube.Client, namespace string) ([]*VirtualServer, error) {
	return listEvery(ctx, c, VirtualServers, namespace, func(v *VirtualServer, served kube.Resource) { v.Ref = served.Named(v.Namespace, v.Name) })
}

// Entrance is where callers reach the gateway, and the Host that they must send.
type Entrance struct{ Namespace, Service, Host string }

type extension struct {
	kube.Meta `json:"metadata"`
	Spec      struct {
		PublicHost string    `json:"publicHost"`
		TargetRef  reference `json:"targetRef"`
	} `json:"spec"`
}

type listeners struct {
	Spec struct {
		Listeners []struct {
			Name     string `json:"name"`
			Hostname string `json:"hostname"`
		} `json:"listeners"`
	} `json:"spec"`
}

// FindEntrance reads the gateway's extension. What cannot be read is as the platform installs it.
func FindEntrance(ctx context.Context, c *kube.Client) Entrance {
	extensions, _ := listEvery(ctx, c, Extensions, "mcp-system", func(*extension, kube.Resource) {})
	if len(extensions) == 0 {
		return Entrance{Namespace, Service, defaultHost}
	}
	first := extensions[0]
	target := first.Spec.TargetRef
	e := Entrance{Namespace: cmp.Or(target.Namespace, first.Namespace), Service: target.Name + "-istio", Host: first.Spec.PublicHost} // as Istio names a Gateway's Service
	if e.Host != "" {
		return e
	}
	if gateway, err := kube.Get[listeners](ctx, c, gateways.Named(e.Namespace, target.Name)); err == nil {
		for _, listener := range gateway.Spec.Listeners {
			if listener.Name == target.Section {
				e.Host = strings.Replace(listener.Hostname, "*", "mcp", 1)
			}
		}
	}
	e.Host = cmp.Or(e.Host, defaultHost)
	return e
}
