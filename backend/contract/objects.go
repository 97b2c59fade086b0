package contract

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/kelpie-tui/kelpie/backend/fleet"
	"github.com/kelpie-tui/kelpie/backend/platform"
	"github.com/kelpie-tui/kelpie/backend/target"
	"github.com/kelpie-tui/kelpie/backend/wiring"
	"github.com/kelpie-tui/kelpie/inspector/check"
	"github.com/kelpie-tui/kelpie/internal/words"
)

const labels, service, ports, tools, secrets check.Rule = "labels", "service", "ports", "mcp-urls", "shared-secrets"

// objects checks what the cluster holds of a workload, which is nil for any other target.
func objects(ctx context.Context, c fleet.Cluster, w *fleet.Spec, t *target.Target, noRoute error) (lines []check.Line) {
	if w == nil {
		for _, r := range []check.Rule{labels, service, ports, tools, secrets} {
			lines = append(lines, r.Skip("it takes a workload", "name it as NAMESPACE/NAME"))
		}
		return lines
	}
	lines = append([]check.Line{labelsOf(w)}, serviceOf(ctx, w, t, noRoute)...)
	if w.Type == fleet.Tool {
		return lines
	}
	links := wiring.NewTracer(c, nil).Tools(ctx, w)
	return append(lines, toolsOf(links), secretsOf(w, links))
}

func labelsOf(w *fleet.Spec) check.Line {
	protocol := map[fleet.Type]string{fleet.Agent: "a2a", fleet.Tool: "mcp"}[w.Type]
	switch {
	case platform.Lookup(w.Labels, "type") == "":
		return labels.Fail("it has no label rossoctl.io/type", "create an AgentRuntime for it, from which the operator sets that")
	case platform.Lookup(w.Template.Labels, "type") == "":
		return labels.Fail("its pods have no label rossoctl.io/type", "create an AgentRuntime for it, from which the operator sets that")
	case w.Protocol != protocol:
		return labels.Fail("it has no label protocol.rossoctl.io/"+protocol, "add it, with an empty value")
	}
	return labels.Pass(fmt.Sprintf("it is labelled as %s, speaking %s", w.Type, protocol))
}

func serviceOf(ctx context.Context, w *fleet.Spec, t *target.Target, noRoute error) []check.Line {
	want := w.ServiceNames()[0]
	if errors.Is(noRoute, target.ErrNoService) {
		return []check.Line{service.Fail("no Service selects its pods", "create one named "+want), ports.Skip("it has no Service", "create one")}
	} else if t == nil {
		return []check.Line{service.Skip(noRoute.Error(), "get a pod running"), ports.Skip(noRoute.Error(), "get a pod running")}
	}
	route := t.Route()
	named, port := service.Pass("the Service "+want+" selects its pods"), ports.Pass("by "+route.String())
	if route.Service.Name != want {
		named = service.Warn("its Service is "+route.Service.Name+", but the platform looks for "+want, "name it so")
	}
	if first := route.Service.Spec.Ports[0]; route.Skips().ForAll {
		port = ports.Fail(route.Skips().Why, "give the targetPort as a number, as the port's name moves with the app")
	} else if err := check.Listens(ctx, t.Client); err != nil {
		port = ports.Fail(err.Error(), "point the targetPort at the port that the app listens on")
	} else if w.Type == fleet.Agent && first.Port != route.Port().Port {
		port = ports.Warn(fmt.Sprintf("the operator reads the card from the Service's first port, %d, and the agent is on %d", first.Port, route.Port().Port), "put that port first")
	}
	return []check.Line{named, port}
}

func toolsOf(links []wiring.Link) check.Line {
	why := map[wiring.End][]string{}
	for _, link := range links {
		if trouble := link.Trouble(); trouble != "" {
			link.End, link.Why = wiring.Nowhere, trouble
		}
		why[link.End] = append(why[link.End], cmp.Or(link.URL, link.From, "its value")+": "+cmp.Or(link.Why, "it is not a Service of the cluster"))
	}
	switch untold := slices.Concat(why[wiring.Unknown], why[wiring.External], why[wiring.Local]); {
	case why[wiring.Nowhere] != nil:
		return tools.Fail(words.Some(why[wiring.Nowhere], 4), "correct MCP_URL or MCP_URLS, or bring the tool up")
	case untold != nil:
		return tools.Skip(words.Some(untold, 4), "try it from the agent's pod")
	case len(links) == 0:
		return tools.Pass("it names no tool")
	}
	return tools.Pass("it names " + words.Count(len(links), "tool") + ", and each has a Service with pods")
}

func secretsOf(w *fleet.Spec, links []wiring.Link) check.Line {
	var shared []string
	unseen := false
	for _, link := range links {
		unseen = unseen || link.End == wiring.Unknown || link.End == wiring.Gateway
		if tool := link.Workload; tool != nil && tool.Namespace == w.Namespace {
			for _, name := range slices.Compact(slices.Sorted(slices.Values(w.Env.Secrets))) {
				if slices.Contains(tool.Env.Secrets, name) {
					shared = append(shared, "it and its tool "+tool.Name+" both refer to the Secret "+name)
				}
			}
		}
	}
	if shared != nil {
		return secrets.Fail(words.Some(slices.Compact(shared), 4), "leave the tool's credentials to the tool, so that the agent cannot go round it")
	} else if unseen && len(w.Env.Secrets) > 0 {
		return secrets.Skip("not all of its tools are known, as one is behind the gateway or cannot be read", "compare "+words.Some(w.Env.Secrets, 4)+" with those tools' Secrets")
	}
	return secrets.Pass("it refers to no Secret that one of its tools does")
}
