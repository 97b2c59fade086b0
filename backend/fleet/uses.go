package fleet

import (
	"context"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/kelpie-tui/kelpie/backend/kube"
	"github.com/kelpie-tui/kelpie/backend/netpol"
)

// ToolVariables name an agent's tools.
var ToolVariables = []string{"MCP_URL", "MCP_URLS"}

// The variables of an agent's model.
const (
	ModelURLVariable = "LLM_API_BASE"
	ModelVariable    = "LLM_MODEL"
)

// SplitURLs returns those in the value of a variable.
func SplitURLs(value string) []string { return strings.Fields(strings.ReplaceAll(value, ",", " ")) }

// Env is what a template's containers are told of their tools and their model, and the names of the Secrets that they get.
type Env struct {
	Vars    []corev1.EnvVar
	From    []corev1.EnvFromSource
	Secrets []string
}

func envOf(spec *corev1.PodSpec) (e Env) {
	for _, container := range slices.Concat(spec.Containers, spec.InitContainers) {
		for _, env := range container.Env {
			if slices.Contains(ToolVariables, env.Name) || env.Name == ModelURLVariable || env.Name == ModelVariable {
				e.Vars = append(e.Vars, env)
			}
			if env.ValueFrom != nil && env.ValueFrom.SecretKeyRef != nil {
				e.Secrets = append(e.Secrets, env.ValueFrom.SecretKeyRef.Name)
			}
		}
		for _, from := range container.EnvFrom {
			if e.From = append(e.From, from); from.SecretRef != nil {
				e.Secrets = append(e.Secrets, from.SecretRef.Name)
			}
		}
	}
	for _, volume := range spec.Volumes {
		if volume.Secret != nil {
			e.Secrets = append(e.Secrets, volume.Secret.SecretName)
		} else if volume.Projected != nil {
			for _, source := range volume.Projected.Sources {
				if source.Secret != nil {
					e.Secrets = append(e.Secrets, source.Secret.Name)
				}
			}
		}
	}
	return e
}

// ServiceNames returns what the platform would name the workload's Service, the likeliest first.
func (s *Spec) ServiceNames() []string {
	if s.Type == Tool {
		return []string{s.Name + "-mcp", s.Name}
	}
	return []string{s.Name}
}

// FrontedBy reports whether the Service sends traffic to the workload's pods.
func (s *Spec) FrontedBy(service *corev1.Service) bool {
	return service.Namespace == s.Namespace && len(service.Spec.Selector) > 0 && len(service.Spec.Ports) > 0 &&
		netpol.Selecting(service.Spec.Selector).Matches(s.Template.Labels)
}

// Services returns the Services in front of the workload.
func (s *Spec) Services(ctx context.Context, c *kube.Client) ([]*corev1.Service, error) {
	all, err := kube.List[corev1.Service](ctx, c, kube.Services.In(s.Namespace))
	return slices.DeleteFunc(all, func(service *corev1.Service) bool { return !s.FrontedBy(service) }), err
}
