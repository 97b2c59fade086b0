// Package sweep checks the cards that agents really serve.
package sweep

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/kelpie-tui/kelpie/backend/fleet"
	"github.com/kelpie-tui/kelpie/backend/kube"
	"github.com/kelpie-tui/kelpie/backend/target"
	"github.com/kelpie-tui/kelpie/backend/trust"
	"github.com/kelpie-tui/kelpie/card"
	"github.com/kelpie-tui/kelpie/inspector/a2a"
)

// cardTimeout is as long as the operator gives a card.
const cardTimeout = 10 * time.Second

// Result is the outcome for one agent.
type Result struct {
	Workload *fleet.Workload // with the served card's verdict, unless Err is set
	Trust    *trust.Policy
	Served   *a2a.Served
	Via      string
	Err      error // why the card could not be fetched
}

// One fetches and verifies the card that an agent serves. It runs no task.
func One(ctx context.Context, c fleet.Cluster, w *fleet.Workload, o target.Options) Result {
	return check(ctx, c, w, o, func(ctx context.Context) (*target.Route, error) { return target.FindRoute(ctx, c.Client, w.Spec) })
}

func check(ctx context.Context, c fleet.Cluster, w *fleet.Workload, o target.Options, find target.Finder) Result {
	result := Result{Workload: w, Trust: c.Trust.Current(ctx)}
	limited, cancel := context.WithTimeout(ctx, cardTimeout)
	defer cancel()
	route, err := find(limited)
	if err == nil {
		agent := route.Target(o.Looking())
		defer agent.Close()
		result.Served, err = a2a.FetchCard(limited, agent.Client)
		result.Via = agent.Via()
	}
	if result.Err = err; err == nil {
		result.Workload = w.WithServed(result.Trust, w.Verify(result.Trust, result.Served.Card, fleet.Served))
	} else if limited.Err() != nil && ctx.Err() == nil {
		result.Err = fmt.Errorf("it did not serve its card within %s", cardTimeout)
	}
	return result
}

// All checks the agents among the workloads, and hands over the results one at a time as they come. It returns early when ctx ends.
func All(ctx context.Context, c fleet.Cluster, workloads []*fleet.Workload, o target.Options, each func(Result)) {
	target.Each(ctx, c.Client, workloads, fleet.Agent, func(w *fleet.Workload, find target.Finder) Result { return check(ctx, c, w, o, find) }, each)
}

// ServesNothing reports whether the agent has no card to serve by design: it is stopped, or a Job with no Service.
func (r Result) ServesNothing() bool {
	return r.Err != nil && (r.Workload.Replicas == 0 || r.Workload.Resource == kube.Jobs && errors.Is(r.Err, target.ErrNoService))
}

// Diff compares the served card with the operator's copy. It returns false when either is missing.
func (r Result) Diff() ([]card.Difference, bool) {
	report := r.Workload.Stored()
	if report == nil || r.Served == nil {
		return nil, false
	}
	stored, _ := card.Parse(report.Card) // the API server keeps only JSON
	return card.Diff(stored, r.Served.Card, !report.IsRuntime()), true
}

// Tally counts the results of a sweep.
type Tally struct {
	States      map[card.State]int
	Unreachable int
}

// Add counts one result.
func (t *Tally) Add(r Report) {
	if t.States == nil {
		t.States = map[card.State]int{}
	}
	if r.Error != "" {
		t.Unreachable++
	} else {
		t.States[r.State]++
	}
}
