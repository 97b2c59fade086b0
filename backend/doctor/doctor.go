// Package doctor reports what kelpie finds in a cluster, and which rights the user lacks.
package doctor

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"sync"

	appsv1 "k8s.io/api/apps/v1"

	"github.com/kelpie-tui/kelpie/backend/fleet"
	"github.com/kelpie-tui/kelpie/backend/gateway"
	"github.com/kelpie-tui/kelpie/backend/kube"
	rossoctl "github.com/kelpie-tui/kelpie/backend/platform"
	"github.com/kelpie-tui/kelpie/backend/target"
	"github.com/kelpie-tui/kelpie/inspector/check"
	"github.com/kelpie-tui/kelpie/internal/config"
	"github.com/kelpie-tui/kelpie/internal/words"
)

// Examine returns a line for each thing, in these namespaces or in all. Its error means that the server does not answer.
func Examine(ctx context.Context, c fleet.Cluster, file *config.File, namespaces []string) ([]check.Line, error) {
	version, err := c.Version(ctx)
	if err != nil {
		return nil, err
	}
	user, _ := c.User(ctx) // an old server does not say
	if len(namespaces) == 0 {
		namespaces = []string{""}
	}
	found, unserved := apis(ctx, c.Client, namespaces[0])
	steps := []func() check.Line{
		func() check.Line { return operator(ctx, c.Client) }, func() check.Line { return bundle(ctx, c) },
		func() check.Line { return entrance(ctx, c.Client) }, func() check.Line { return plugin(ctx, c.Client) },
	}
	for _, use := range Uses {
		steps = append(steps, func() check.Line { return rights(ctx, c.Client, use, namespaces, unserved) })
	}
	lines := make([]check.Line, len(steps))
	var work sync.WaitGroup
	for i, step := range steps {
		work.Go(func() { lines[i] = step() })
	}
	work.Wait()
	server := check.Rule("server").Pass("Kubernetes " + version + " at " + c.Server() + ", as " + cmp.Or(user, "a user that it does not name"))
	return append([]check.Line{server, contexts(c.Contexts, file), found}, lines...), nil
}

// contexts finds a slip in a name, which would leave a context without its read-only mode.
func contexts(known []string, file *config.File) check.Line {
	const rule check.Rule = "config"
	if unknown := slices.DeleteFunc(slices.Sorted(maps.Keys(file.Contexts)), func(name string) bool { return slices.Contains(known, name) }); len(unknown) > 0 {
		return rule.Warn("it has settings for "+words.List(unknown)+", which this kubeconfig has no context for", "check the spelling against "+words.Some(known, 5))
	}
	return rule.Pass("it has settings for " + cmp.Or(words.List(slices.Sorted(maps.Keys(file.Contexts))), "no context"))
}

func apis(ctx context.Context, c *kube.Client, namespace string) (_ check.Line, unserved []string) {
	const rule check.Rule = "apis"
	queries := slices.Concat([]kube.Query{{Resource: fleet.Sandboxes, Older: []string{"v1alpha1"}}}, gateway.Generations, fleet.AdminPolicies, []kube.Query{gateway.Routes.In("")})
	for _, spelling := range rossoctl.Spellings {
		queries = append(queries, spelling.AgentCards().In(""), spelling.AgentRuntimes().In(""))
	}
	var served, groups []string
	for _, q := range queries {
		if !strings.HasPrefix(q.Group, "policy.") {
			q.Namespace = namespace
		}
		if r, err := c.Served(ctx, q); errors.Is(err, kube.ErrNotServed) {
			unserved = append(unserved, q.Group)
		} else {
			served, groups = append(served, r.APIVersion()), append(groups, q.Group)
		}
	}
	served, unserved = slices.Compact(slices.Sorted(slices.Values(served))), slices.DeleteFunc(unserved, func(group string) bool { return slices.Contains(groups, group) })
	if !slices.ContainsFunc(groups, func(group string) bool { return strings.HasPrefix(group, "agent.") }) {
		return rule.Warn("it serves no AgentCard or AgentRuntime; of the rest, "+cmp.Or(words.List(served), "nothing"), "without Rossoctl, only labelled workloads are listed, with no stored cards"), unserved
	}
	return rule.Pass("it serves " + words.List(served)), unserved
}

func operator(ctx context.Context, c *kube.Client) check.Line {
	const rule check.Rule = "operator"
	o, err := rossoctl.FindOperator(ctx, c)
	switch {
	case err != nil:
		return rule.Skip(err.Error(), "ask for get on its Deployment, or name the trust bundle yourself")
	case o == nil:
		return rule.Warn("there is no Deployment of Rossoctl's operator", "`kelpie verify` still checks cards, with a bundle that you name")
	case !o.Checks:
		return rule.Warn(o.Deployment.String()+" checks no signatures, as by default", "`kelpie verify -A` checks them")
	case o.Audit:
		return rule.Warn(o.Deployment.String()+" is in audit mode, so an agent whose card fails still serves", "quarantine those yourself")
	}
	return rule.Pass(o.Deployment.String() + " checks signatures, in the trust domain " + cmp.Or(o.Domain, "of its bundle"))
}

func bundle(ctx context.Context, c fleet.Cluster) check.Line {
	const rule check.Rule = "trust-bundle"
	policy := c.Trust.Current(ctx)
	if policy.Bundle == nil {
		return rule.Warn("there is none: "+policy.NoBundle, "name one with --bundle, or in the config file")
	}
	return rule.Pass(words.Count(len(policy.Bundle.Roots), "root") + " from " + policy.Bundle.Source)
}

func entrance(ctx context.Context, c *kube.Client) check.Line {
	const rule check.Rule = "gateway"
	t, err := target.FromGateway(ctx, c, target.Gateway, target.Options{})
	if err != nil {
		return rule.Skip(err.Error(), "only the gateway view and comparisons need it")
	}
	return rule.Pass("by " + t.Via() + ", with the Host " + t.Routing.Get("Host"))
}

// plugins are told by the start of a DaemonSet's name. The value is whether one enforces NetworkPolicies as it is installed by default.
var plugins = []struct {
	name     string
	enforces bool
}{
	{"calico-node", true}, {"cilium", true}, {"anetd", true}, {"canal", true}, {"antrea-agent", true}, {"ovnkube-node", true}, {"kube-router", true}, {"kube-ovn-cni", true},
	{"weave-net", true}, {"azure-npm", true}, {"kube-network-policies", true}, {"kindnet", false}, {"aws-node", false}, {"kube-flannel", false},
}

func plugin(ctx context.Context, c *kube.Client) check.Line {
	const rule, prove = check.Rule("network-plugin"), "`kelpie prove TARGET` finds out with real packets"
	sets, err := kube.List[appsv1.DaemonSet](ctx, c, kube.Resource{Group: "apps", Version: "v1", Kind: "DaemonSet", Plural: "daemonsets"}.In(""))
	if err != nil {
		return rule.Skip(err.Error(), prove)
	}
	for _, known := range plugins {
		if i := slices.IndexFunc(sets, func(set *appsv1.DaemonSet) bool { return strings.HasPrefix(set.Name, known.name) }); i >= 0 && known.enforces {
			return rule.Pass("by its name, the DaemonSet " + sets[i].Namespace + "/" + sets[i].Name + " enforces network policies")
		} else if i >= 0 {
			return rule.Warn("the DaemonSet "+sets[i].Namespace+"/"+sets[i].Name+" may not enforce network policies", prove)
		}
	}
	return rule.Skip("no DaemonSet has the name of one that kelpie knows", prove)
}
