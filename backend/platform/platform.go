// Package platform knows how Rossoctl names things, and reads its operator's settings.
package platform

import (
	"context"
	"strconv"
	"strings"

	appsv1 "k8s.io/api/apps/v1"

	"github.com/kelpie-tui/kelpie/backend/kube"
)

// Spelling is the platform's name as it stands in labels, API groups and namespaces.
type Spelling string

// Spellings has the current name first; older clusters have the other.
var Spellings = []Spelling{"rossoctl", "kagenti"}

// Key returns the label or annotation key of that name, such as rossoctl.io/type.
func (s Spelling) Key(name string) string { return string(s) + ".io/" + name }

// Namespace returns the namespace that the platform itself runs in.
func (s Spelling) Namespace() string { return string(s) + "-system" }

// Group returns the API group of AgentCard and AgentRuntime.
func (s Spelling) Group() string { return "agent." + string(s) + ".dev" }

// AgentCards returns that resource.
func (s Spelling) AgentCards() kube.Resource {
	return kube.Resource{Group: s.Group(), Version: "v1alpha1", Kind: "AgentCard", Plural: "agentcards"}
}

// AgentRuntimes returns that resource.
func (s Spelling) AgentRuntimes() kube.Resource {
	return kube.Resource{Group: s.Group(), Version: "v1alpha1", Kind: "AgentRuntime", Plural: "agentruntimes"}
}

// Lookup returns a label or annotation of the platform in either spelling.
func Lookup(set map[string]string, name string) string {
	for _, s := range Spellings {
		if value := set[s.Key(name)]; value != "" {
			return value
		}
	}
	return ""
}

// Operator is how the platform's operator is set up.
type Operator struct {
	Deployment kube.Ref
	Checks     bool // it checks signatures, mTLS or Sigstore
	Audit      bool // it reports a failure, but lets the agent serve
	Domain     string
	Bundle     kube.Ref // the ConfigMap of its trust bundle; the name is empty when it has none
	BundleKey  string
}

// FindOperator reads the operator's Deployment. It returns nil when the cluster has none.
func FindOperator(ctx context.Context, c *kube.Client) (*Operator, error) {
	var failure error
	for _, s := range Spellings {
		ref := kube.Deployments.Named(s.Namespace(), string(s)+"-controller-manager")
		deployment, err := kube.Get[appsv1.Deployment](ctx, c, ref)
		if err == nil {
			return readOperator(s, ref, deployment), nil
		}
		if !kube.IsNotFound(err) && failure == nil {
			failure = err
		}
	}
	return nil, failure
}

func readOperator(s Spelling, ref kube.Ref, deployment *appsv1.Deployment) *Operator {
	o := &Operator{Deployment: ref}
	flags := map[string]string{}
	for _, container := range deployment.Spec.Template.Spec.Containers {
		if container.Name != "manager" {
			continue
		}
		flags = parseFlags(append(container.Command, container.Args...))
		for _, env := range container.Env {
			if env.Name == strings.ToUpper(string(s))+"_SPIRE_TRUST_DOMAIN" {
				o.Domain = env.Value
			}
		}
	}
	on := func(name string) bool {
		value, _ := strconv.ParseBool(flags[name])
		return value
	}
	o.Checks = on("require-a2a-signature") || on("enable-verified-fetch") || on("enable-sigstore-verification")
	o.Audit = on("signature-audit-mode")
	const bundle = "spire-trust-bundle-configmap"
	if flags[bundle] != "" && flags[bundle+"-namespace"] != "" {
		o.Bundle, o.BundleKey = kube.ConfigMaps.Named(flags[bundle+"-namespace"], flags[bundle]), flags[bundle+"-key"]
	}
	return o
}

// parseFlags reads -name=value, -name value and a bare -name, which is true.
func parseFlags(args []string) map[string]string {
	flags := map[string]string{}
	for i, arg := range args {
		if !strings.HasPrefix(arg, "-") {
			continue
		}
		name, value, joined := strings.Cut(strings.TrimLeft(arg, "-"), "=")
		if !joined {
			if value = "true"; i+1 < len(args) && !strings.HasPrefix(args[i+1], "-") {
				value = args[i+1]
			}
		}
		flags[name] = value
	}
	return flags
}
