package quarantine

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	corev1 "k8s.io/api/core/v1"

	"github.com/kelpie-tui/kelpie/backend/fleet"
	"github.com/kelpie-tui/kelpie/backend/netpol"
)

// Apply releases the workload, and reports the state that the live objects then show.
// It stops at the first step that fails, which leaves the deny-all in place; the Result then has an Error.
func (p *ReleasePlan) Apply(ctx context.Context, reason string) *Result {
	result := p.Result
	if result.DryRun = false; p.Refusal != nil || p.Record == nil {
		return &result
	}
	run, err := p.run(ctx)
	for attempt := 1; raced(err) && attempt < attempts; attempt++ {
		run, err = p.run(ctx)
	}
	if result.Steps = nil; run != nil {
		result.Steps = run.Steps
	}
	released := &fleet.Spec{Key: p.Key(), UID: p.Record.UID}
	if p.Workload != nil {
		released = p.Workload.Spec
	}
	if err == nil && p.Workload == nil {
		run.showLeftovers(&result)
	} else if after := result.readBack(ctx, p.cluster); err == nil && after != nil && after.Record != nil {
		err = errors.New("it still has a record: a step has failed, or it was quarantined anew meanwhile")
	}
	if err != nil {
		result.Error = err.Error()
		return &result
	}
	message := fmt.Sprintf("Released by %s: %s (quarantined by %s: %s)", userOf(ctx, p.cluster.Client), cmp.Or(reason, "no reason given"), p.Record.By, p.Record.Reason)
	result.announce(ctx, p.cluster.Client, released, corev1.EventTypeNormal, "Released", message)
	return &result
}

// showLeftovers stands in for readBack where neither workload nor record is left to read.
func (p *ReleasePlan) showLeftovers(result *Result) {
	if p.Options.Replace {
		p.loose = nil
	}
	for _, lifted := range []*netpol.Policy{p.policies.Find(p.Namespace, p.record.Policy), p.liveAdmin()} {
		if lifted != nil {
			p.policies.Remove(lifted)
		}
	}
	network := fleet.Network{Reach: fleet.ReachOf(p.policies, networks(p.loose)), State: fleet.Restricted}
	switch {
	case p.Network == fleet.Unknown:
		network = fleet.Network{State: fleet.Unknown, Detail: "its pods or policies cannot be read"}
	case len(p.loose) == 0:
		network.State = fleet.Stopped
	case network.Open:
		network.State = fleet.Open
	}
	result.show(network, nil)
	result.Pods = liveNames(p.loose)
}

// run plans again from the live objects, and takes the steps. It returns that plan, or nil if it took none.
func (p *ReleasePlan) run(ctx context.Context) (*ReleasePlan, error) {
	run, err := planRelease(ctx, p.cluster, p.Key().Exact(), p.Options, fleet.Scope{NoReports: true})
	if err != nil {
		return nil, err
	}
	if run.Workload != nil && (p.Workload == nil || run.Workload.UID != p.Workload.UID) || run.Record != nil && run.Record.Run != p.Record.Run {
		return nil, fmt.Errorf("%s was replaced or quarantined anew after the plan was made, so it stays as it is; look at it again", p.Key())
	}
	if run.Refusal != nil {
		return nil, run.Refusal
	}
	return run, run.takeAll(ctx)
}

func (p *ReleasePlan) takeAll(ctx context.Context) error {
	for i, step := range p.Steps {
		err := cmp.Or(step.take(ctx, p.cluster.Client), step.err)
		// Force never skips the end of the suspect pods, nor the step that says whether it is released.
		if err == nil || p.Options.Force && !raced(err) && step.Action != Replace && step.Action != DenyAll {
			continue
		}
		for _, later := range p.Steps[i+1:] {
			if later.Outcome == Planned {
				later.Outcome, later.Detail = Skipped, "an earlier step failed"
			}
		}
		if step.Action == Fence && errors.Is(err, errWaited) {
			return &NeedsForce{fmt.Sprintf("the deny-all stays, or its pods would be fully open: %v", err)}
		}
		return fmt.Errorf("the deny-all stays: %w", err)
	}
	return nil
}
