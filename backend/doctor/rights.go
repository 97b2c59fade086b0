package doctor

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/kelpie-tui/kelpie/backend/kube"
	"github.com/kelpie-tui/kelpie/backend/target"
	"github.com/kelpie-tui/kelpie/inspector/check"
	"github.com/kelpie-tui/kelpie/internal/words"
)

// Rule is one of a Role. Its fields are lists, with spaces between.
type Rule struct{ Groups, Resources, Verbs string }

// Use is what a user does with kelpie, and the rights that it takes besides those of the uses before it.
type Use struct {
	Name  string
	Rules []Rule
}

const (
	watch    = "get list watch"
	platform = "agent.rossoctl.dev agent.kagenti.dev"
	gateways = "mcp.kuadrant.io mcp.kagenti.com"
	core     = `""`
)

// Uses are the source of docs/roles.
var Uses = []Use{
	{"read", []Rule{
		{"apps", "deployments statefulsets", watch}, {"batch", "jobs", watch}, {"agents.x-k8s.io", "sandboxes", watch}, {platform, "agentcards agentruntimes", watch},
		{"networking.k8s.io", "networkpolicies", watch}, {core, "pods services events", watch}, {"apps", "replicasets controllerrevisions", "list"},
		{gateways, "mcpserverregistrations mcpvirtualservers mcpgatewayextensions", "get list"}, {"gateway.networking.k8s.io", "httproutes gateways", "get list"},
	}},
	{"inspect", []Rule{{core, "pods/portforward", "create get"}, {core, "pods/log configmaps", "get"}}},
	{"quarantine", []Rule{
		{"networking.k8s.io", "networkpolicies", "create patch delete"}, {"apps", "deployments statefulsets", "patch"}, {"batch", "jobs", "patch"}, {"agents.x-k8s.io", "sandboxes", "patch"},
		{platform, "agentcards agentruntimes", "patch"}, {gateways, "mcpserverregistrations", "patch"}, {core, "events", "create"}, {"autoscaling", "horizontalpodautoscalers", "list"},
	}},
	{"prove", []Rule{{core, "pods", "create delete"}}},
	{"shell", []Rule{{core, "pods/exec", "create get"}}},
}

// rights asks the server about each right of a use, in the groups that it serves.
func rights(ctx context.Context, c *kube.Client, use Use, namespaces, unserved []string) check.Line {
	rule := check.Rule("may-" + use.Name)
	var mu sync.Mutex
	lacking := map[string][]string{}
	var group errgroup.Group
	group.SetLimit(target.Concurrency)
	for _, r := range use.Rules {
		for apiGroup := range strings.FieldsSeq(r.Groups) {
			for resource := range strings.FieldsSeq(r.Resources) {
				for verb := range strings.FieldsSeq(r.Verbs) {
					for _, namespace := range namespaces {
						group.Go(func() error {
							if slices.Contains(unserved, apiGroup) {
								return nil
							}
							allowed, err := c.Allowed(ctx, verb, strings.Trim(apiGroup, `"`), resource, namespace)
							if mu.Lock(); !allowed {
								lacking[namespace] = append(lacking[namespace], verb+" "+resource)
							}
							mu.Unlock()
							return err
						})
					}
				}
			}
		}
	}
	if err := group.Wait(); err != nil {
		return rule.Skip(err.Error(), "try `kubectl auth can-i --list`")
	}
	var said []string
	for _, namespace := range namespaces {
		if lacks := slices.Compact(slices.Sorted(slices.Values(lacking[namespace]))); lacks != nil {
			said = append(said, fmt.Sprintf("in %s you may not %s", where(namespace), words.Some(lacks, 12)))
		}
	}
	switch {
	case said == nil:
		return rule.Pass("you have every right that it takes")
	case use.Name == Uses[0].Name:
		return rule.Fail(strings.Join(said, "; "), "ask for the Role in docs/roles/read.yaml, or name your namespaces with -n")
	}
	return rule.Warn(strings.Join(said, "; "), "docs/rights.md has what to ask for")
}

func where(namespace string) string {
	if namespace == "" {
		return "the whole cluster"
	}
	return namespace
}
