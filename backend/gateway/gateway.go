// Package gateway reads the MCP Gateway's registrations.
package gateway

import (
	"cmp"
	"context"
	"errors"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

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
	// Routes are what registrations point at.
	Routes = kube.Resource{Group: "gateway.networking.k8s.io", Version: "v1", Kind: "HTTPRoute", Plural: "httproutes"}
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
		TargetRef  reference `json:"targetRef"`
		State      string    `json:"state"` // empty where the API has none
		Prefix     string    `json:"prefix"`
		ToolPrefix string    `json:"toolPrefix"` // before release 0.7
	} `json:"spec"`
	Status struct {
		Conditions []metav1.Condition `json:"conditions"`
		Discovered *int               `json:"discoveredTools"` // gone from release 0.8
	} `json:"status"`
	Ref      kube.Ref  `json:"-"`
	Backends []Backend `json:"-"` // of its route; none if that is missing
}

// Prefix returns what the gateway puts before the name of each of its tools.
func (r *Registration) Prefix() string { return cmp.Or(r.Spec.Prefix, r.Spec.ToolPrefix) }

// Backend is where a route leads: a Service, or a Hostname outside the cluster.
type Backend struct{ Kind, Namespace, Name string }

type reference struct {
	Kind      string `json:"kind"`
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
	Section   string `json:"sectionName"`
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
	all, err := Registrations(ctx, c, services[0].Namespace)
	return slices.DeleteFunc(all, func(r *Registration) bool {
		return !slices.ContainsFunc(services, func(s *corev1.Service) bool {
			return slices.Contains(r.Backends, Backend{"Service", s.Namespace, s.Name})
		})
	}), err
}

// Registrations returns those of every generation, with their backends. They come from the whole cluster, or else from the namespace.
func Registrations(ctx context.Context, c *kube.Client, namespace string) ([]*Registration, error) {
	all, err := listEvery(ctx, c, Generations[0].Resource, namespace, func(r *Registration, served kube.Resource) { r.Ref = served.Named(r.Namespace, r.Name) })
	if err != nil {
		return nil, err
	}
	if len(all) == 0 {
		return nil, nil
	}
	routes, err := listWidely[httpRoute](ctx, c, Routes, namespace)
	backends := map[[2]string][]Backend{}
	for _, route := range routes {
		key := [2]string{route.Namespace, route.Name}
		for _, rule := range route.Spec.Rules {
			for _, to := range rule.BackendRefs {
				backends[key] = append(backends[key], Backend{cmp.Or(to.Kind, "Service"), cmp.Or(to.Namespace, route.Namespace), to.Name})
			}
		}
	}
	for _, r := range all {
		r.Backends = backends[[2]string{cmp.Or(r.Spec.TargetRef.Namespace, r.Namespace), r.Spec.TargetRef.Name}]
	}
	return all, err
}

// listEvery is listWidely in every generation. each is told the one that an object is of.
func listEvery[T any](ctx context.Context, c *kube.Client, like kube.Resource, namespace string, each func(*T, kube.Resource)) (all []*T, _ error) {
	for _, q := range Generations {
		q.Kind, q.Plural, q.Namespace = like.Kind, like.Plural, namespace
		served, err := c.Served(ctx, q)
		if errors.Is(err, kube.ErrNotServed) {
			continue
		}
		var found []*T
		if err == nil {
			found, err = listWidely[T](ctx, c, served, namespace)
		}
		if err != nil {
			return all, err
		}
		for _, object := range found {
			each(object, served)
		}
		all = append(all, found...)
	}
	return all, nil
}

// listWidely lists across the cluster, as these objects may refer across namespaces, or else in the one that matters most.
func listWidely[T any](ctx context.Context, c *kube.Client, r kube.Resource, namespace string) ([]*T, error) {
	items, err := kube.List[T](ctx, c, r.In(""))
	if kube.IsForbidden(err) {
		items, err = kube.List[T](ctx, c, r.In(namespace))
	}
	return kube.Optional(items, err)
}
