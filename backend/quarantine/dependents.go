package quarantine

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/kelpie-tui/kelpie/backend/fleet"
	"github.com/kelpie-tui/kelpie/backend/wiring"
)

// tracingTime bounds the reading of Services and ConfigMaps, as a quarantine cannot wait for a whole fleet's.
const tracingTime = 3 * time.Second

// dependents returns the agents that call this tool, directly or through the gateway, and says in doubt who else may.
func (p *Plan) dependents(ctx context.Context) (names []string, doubt string) {
	if p.Workload.Type != fleet.Tool {
		return nil, ""
	}
	scope := fleet.Scope{NoReports: true, NoPolicies: true}
	snapshot, err := p.cluster.Read(ctx, scope)
	if scope.Namespaces = []string{p.Namespace}; err != nil {
		if snapshot, err = p.cluster.Read(ctx, scope); err != nil {
			return nil, "Who uses it is not known: " + err.Error() + "."
		}
	}
	ctx, cancel := context.WithTimeout(ctx, tracingTime)
	defer cancel()
	agents := wiring.NewTracer(p.cluster, snapshot).Map(ctx, snapshot.Workloads)
	for _, agent := range agents {
		if slices.ContainsFunc(agent.Tools, func(l wiring.Link) bool { return !l.Through && l.Workload != nil && l.Workload.Key == p.Workload.Key }) {
			names = append(names, agent.Key.String())
		} else if len(p.registrations) > 0 && slices.ContainsFunc(agent.Tools, func(l wiring.Link) bool { return l.End == wiring.Gateway }) {
			names = append(names, agent.Key.String()+" (through the gateway)")
		}
	}
	if doubt = wiring.Unknowns(agents); snapshot.Namespaces != nil {
		doubt = strings.TrimSpace(doubt + " Only the agents in " + fleet.Where(snapshot.Namespaces) + " are looked at for its users.")
	}
	return names, doubt
}
