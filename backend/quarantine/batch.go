package quarantine

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/kelpie-tui/kelpie/backend/evidence"
	"github.com/kelpie-tui/kelpie/backend/fleet"
	"github.com/kelpie-tui/kelpie/backend/kube"
	"github.com/kelpie-tui/kelpie/internal/words"
)

// each calls f for several items at a time. It returns the results in order, and the first error.
func each[T, R any](items []T, f func(T) (R, error)) ([]R, error) {
	results := make([]R, len(items))
	var group errgroup.Group
	group.SetLimit(8)
	for i, item := range items {
		group.Go(func() (err error) {
			results[i], err = f(item)
			return err
		})
	}
	return results, group.Wait()
}

// eitherPlan is a *Plan or a *ReleasePlan.
type eitherPlan interface{ drafted() *draft }

func forecasts[P eitherPlan](plans []P) (all []*Result) {
	for _, p := range plans {
		all = append(all, &p.drafted().Result)
	}
	return all
}

func refusalOfAll[P eitherPlan](plans []P) error {
	if slices.ContainsFunc(plans, func(p P) bool { return p.drafted().Refusal == nil }) {
		return nil
	}
	return plans[0].drafted().Refusal
}

// distinct drops the plans for a workload that was named twice.
func distinct[P interface{ Key() fleet.Key }](plans []P) []P {
	seen := map[fleet.Key]bool{}
	return slices.DeleteFunc(plans, func(p P) bool {
		repeated := seen[p.Key()]
		seen[p.Key()] = true
		return repeated
	})
}

// Plans are the quarantines that one confirmation covers.
type Plans []*Plan

// Prepare plans the quarantine of each workload. It changes nothing.
func Prepare(ctx context.Context, c fleet.Cluster, names []fleet.Name, o Options) (Plans, error) {
	plans, err := each(names, func(name fleet.Name) (*Plan, error) { return prepare(ctx, c, name, o) })
	if err != nil {
		return nil, err
	}
	return distinct(plans), nil
}

// Run is what goes with applying the plans.
type Run struct {
	Reason     string
	Evidence   string // a directory to save evidence in first; empty for none
	Prove      bool
	ProbeImage string
	Progress   func(string) // may be called from several goroutines
}

// Apply carries out every plan. One that fails has an Error in its Result, and stops no other.
func (plans Plans) Apply(ctx context.Context, run Run) []*Result {
	results, _ := each(plans, func(p *Plan) (*Result, error) {
		var saved []*Step
		if run.Evidence != "" && p.Refusal == nil {
			run.Progress("saving evidence on " + p.Key().String())
			saved = []*Step{p.saveEvidence(ctx, run.Evidence)}
		}
		run.Progress("quarantining " + p.Key().String())
		result, err := p.Apply(ctx, run.Reason)
		if err != nil {
			result = &Result{Namespace: p.Namespace, Name: p.Name, Kind: p.Kind, Error: err.Error()}
			result.readBack(ctx, p.cluster)
		} else if run.Prove {
			result.Proven(Prove(ctx, p.cluster, p.Key(), run.ProbeImage, run.Progress))
		}
		result.Steps = append(saved, result.Steps...)
		return result, nil
	})
	return results
}

// saveEvidence never holds up the isolation for long, nor stops it by failing.
func (p *Plan) saveEvidence(ctx context.Context, dir string) *Step {
	ctx, cancel := context.WithTimeout(ctx, readBackTimeout)
	defer cancel()
	step := &Step{Action: Evidence, Text: "Save evidence", Outcome: Done}
	if folder, err := evidence.Save(ctx, p.cluster, p.Key().Exact(), dir); err != nil {
		step.fail(err)
	} else {
		step.Text += " in " + folder.Path
	}
	return step
}

// Forecasts returns what each plan expects.
func (plans Plans) Forecasts() []*Result { return forecasts(plans) }

// Refusal returns why nothing would be done, or nil if at least one plan can be applied.
func (plans Plans) Refusal() error { return refusalOfAll(plans) }

// Command returns the command line that does the same.
func (plans Plans) Command(run Run) string {
	o, more := plans[0].Options, []string{"--reason", cmp.Or(run.Reason, "REASON")}
	if run.Evidence != "" {
		more = append(more, "--evidence", run.Evidence)
	}
	return command("quarantine", plans[0].cluster.Client, plans.Forecasts(), map[string]bool{"--stop": o.Stop, "--force": o.Force, "--prove": run.Prove}, more...)
}

// Releases are the releases that one confirmation covers.
type Releases []*ReleasePlan

// PrepareRelease reads each record, checks the served card again, and plans the release. It changes nothing.
func PrepareRelease(ctx context.Context, c fleet.Cluster, names []fleet.Name, o ReleaseOptions) (Releases, error) {
	plans, err := each(names, func(name fleet.Name) (*ReleasePlan, error) { return prepareRelease(ctx, c, name, o) })
	if err != nil {
		return nil, err
	}
	return distinct(plans), nil
}

// Apply carries out every release. One that fails has an Error in its Result, and stops no other.
func (plans Releases) Apply(ctx context.Context, run Run) []*Result {
	results, _ := each(plans, func(p *ReleasePlan) (*Result, error) {
		if p.Record != nil {
			run.Progress("releasing " + p.Key().String())
		}
		return p.Apply(ctx, run.Reason), nil
	})
	return results
}

// Forecasts returns each plan's steps, and the state before them.
func (plans Releases) Forecasts() []*Result { return forecasts(plans) }

// Refusal returns why nothing would be done, or nil if at least one plan can be applied.
func (plans Releases) Refusal() error { return refusalOfAll(plans) }

// Command returns the command line that does the same.
func (plans Releases) Command(Run) string {
	o := plans[0].Options
	return command("release", plans[0].cluster.Client, plans.Forecasts(), map[string]bool{"--replace": o.Replace, "--force": o.Force})
}

// Batch is Plans or Releases.
type Batch interface {
	Forecasts() []*Result
	Refusal() error
	Command(Run) string
	Apply(context.Context, Run) []*Result
}

func command(verb string, c *kube.Client, targets []*Result, flags map[string]bool, more ...string) string {
	args := []string{"kelpie", verb}
	for _, target := range targets {
		args = append(args, target.argument)
	}
	args = append(args, "--context", c.Context)
	if c.Options.As != "" {
		args = append(args, "--as", c.Options.As)
	}
	for _, flag := range slices.Sorted(maps.Keys(flags)) {
		if flags[flag] {
			args = append(args, flag)
		}
	}
	return words.Command(append(args, more...)...)
}

// Subject names what a batch is about, for a title or a question.
func Subject(results []*Result) string {
	if len(results) == 1 {
		return results[0].Key().String()
	}
	return fmt.Sprintf("%d workloads", len(results))
}
