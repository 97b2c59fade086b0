// Package gateway reads the MCP Gateway's registrations.
package gateway

import (
	"cmp"
	"context"
	"errors"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/kelpie-tui/kelpie/backend/kube"
)

// Where the platform installs the gateway.
const (
	Namespace = "gateway-system"
	Service   = "mcp-gateway-istio"
)

var (
	// Generations are the APIs that registrations have had, the newest first.
	Generations = []kube.Query{
		{Resource: kube.Resource{Group: "mcp.kuadrant.io", Version: "v1", Kind: "MCPServerRegistration", Plural: "mcpserverregistrations"}, Older: []string{"v1alpha1"}},
		{Resource: kube.Resource{Group: "mcp.kagenti.com", Version: "v1alpha1", Kind: "MCPServerRegistration", Plural: "mcpserverregistrations"}},
	}
	httpRoutes = kube.Resource{Group: "gateway.networking.k8s.io", Version: "v1", Kind: "HTTPRoute", Plural: "httproutes"}
)

// The values of a registration's spec.state, which exists from release 0.7 on.
const (
	Enabled  = "Enabled"
	Disabled = "Disabled"
)

// Registration is an MCPServerRegistration of any generation.
type Registration struct {
	kube.Meta `json:"metadata"`
	Spec      struct {
		TargetRef reference `json:"targetRef"`
		State     string    `json:"state"` // empty where the API has none
	} `json:"spec"`
	Ref kube.Ref `json:"-"`
}

type reference struct {
	Kind      string `json:"kind"`
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
}

type httpRoute struct {
	kube.Meta `json:"metadata"`
	Spec      struct {
		Rules []struct {
			BackendRefs []reference `json:"backendRefs"`
		} `json:"rules"`
	} `json:"spec"`
}

// RegistrationsOf returns the registrations that lead to any of these Services, which share a namespace.
func RegistrationsOf(ctx context.Context, c *kube.Client, services []*corev1.Service) ([]*Registration, error) {
	if len(services) == 0 {
		return nil, nil
	}
	var all []*Registration
	for _, q := range Generations {
		q.Namespace = services[0].Namespace
		served, err := c.Served(ctx, q)
		if errors.Is(err, kube.ErrNotServed) {
			continue
		} else if err != nil {
			return nil, err
		}
		found, err := listWidely[Registration](ctx, c, served, q.Namespace)
		if err != nil {
			return nil, err
		}
		for _, r := range found {
			r.Ref, all = served.Named(r.Namespace, r.Name), append(all, r)
		}
	}
	if len(all) == 0 {
		return nil, nil
	}
	routes, err := listWidely[httpRoute](ctx, c, httpRoutes, services[0].Namespace)
	routes = slices.DeleteFunc(routes, func(route *httpRoute) bool { return !route.leadsTo(services) })
	return slices.DeleteFunc(all, func(r *Registration) bool {
		target := r.Spec.TargetRef
		return !slices.ContainsFunc(routes, func(route *httpRoute) bool {
			return route.Name == target.Name && route.Namespace == cmp.Or(target.Namespace, r.Namespace)
		})
	}), err
}

// listWidely lists across the cluster, as these objects may refer across namespaces, or else in the one that matters most.
func listWidely[T any](ctx context.Context, c *kube.Client, r kube.Resource, namespace string) ([]*T, error) {
	items, err := kube.List[T](ctx, c, r.In(""))
	if kube.IsForbidden(err) {
		items, err = kube.List[T](ctx, c, r.In(namespace))
	}
	return kube.Optional(items, err)
}

func (route *httpRoute) leadsTo(services []*corev1.Service) bool {
	for _, rule := range route.Spec.Rules {
		for _, backend := range rule.BackendRefs {
			if cmp.Or(backend.Kind, "Service") == "Service" && slices.ContainsFunc(services, func(s *corev1.Service) bool {
				return s.Name == backend.Name && s.Namespace == cmp.Or(backend.Namespace, route.Namespace)
			}) {
				return true
			}
		}
	}
	return false
}
