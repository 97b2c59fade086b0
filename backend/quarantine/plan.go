package quarantine

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/kelpie-tui/kelpie/backend/fleet"
	"github.com/kelpie-tui/kelpie/backend/gateway"
	"github.com/kelpie-tui/kelpie/backend/netpol"
	"github.com/kelpie-tui/kelpie/backend/rollout"
	"github.com/kelpie-tui/kelpie/internal/words"
)

// Options are the user's choices for a quarantine.
type Options struct {
	Stop  bool // also end the pods
	Force bool // go on although the selector picks another workload's pods
}

// draft is the part that plans in both directions share.
type draft struct {
	Result
	Refusal error // why it must not be applied

	cluster  fleet.Cluster
	policies *netpol.Set // a copy of its own, which planning changes into the forecast
	record   *fleet.Record
}

func newDraft(c fleet.Cluster, snapshot *fleet.Snapshot, key fleet.Key) draft {
	return draft{Result: Result{Namespace: key.Namespace, Name: key.Name, Kind: key.Kind, argument: snapshot.Shortest(key)}, cluster: c, policies: snapshot.Policies}
}

func (d *draft) drafted() *draft { return d }

func (d *draft) add(action Action, text string) *Step {
	step := &Step{Action: action, Text: text, Outcome: Planned}
	d.Steps = append(d.Steps, step)
	return step
}

// rehearse sends every step as a dry run, so that a missing right or an admission rule shows before anything changes.
func (d *draft) rehearse(ctx context.Context) {
	var wg sync.WaitGroup
	for _, step := range d.Steps {
		wg.Go(func() { step.rehearse(ctx, d.cluster.Client) })
	}
	wg.Wait()
	d.DryRun = true
}

// Plan is the least steps that leave nothing allowed. Its Result is a forecast.
type Plan struct {
	draft
	Workload *fleet.Workload
	Options  Options

	fenced         *netpol.Policy // the operator's policy, once the forecast counts on the fence
	autoscaler     string
	moreDependents string // who else may use it, in a sentence
	registrations  []*gateway.Registration
}

func prepare(ctx context.Context, c fleet.Cluster, name fleet.Name, o Options) (*Plan, error) {
	p, err := plan(ctx, c, name, o)
	if err != nil {
		return nil, err
	}
	var wg sync.WaitGroup
	wg.Go(func() { p.Dependents, p.moreDependents = p.dependents(ctx) })
	wg.Go(func() { p.autoscaler = rollout.Autoscaler(ctx, c.Client, p.Workload.Spec) })
	p.rehearse(ctx)
	wg.Wait()

	for _, step := range p.Steps {
		switch {
		case step.Outcome != Failed:
		case step.Action == DenyAll:
			p.Refusal = fmt.Errorf("the deny-all cannot be written: %w", step.err) // no --force gets past this one
		case step.Action == Fence && p.fenced != nil:
			p.policies.Add(p.fenced)
		}
	}
	if p.Refusal != nil {
		p.Error = p.Refusal.Error()
	}
	p.Caveats = p.caveats(p.autoscaler)
	p.show(p.forecast(), nil)
	p.Enforcement, p.Proof = p.record.Enforcement(), p.record.Proof.Detail
	return p, nil
}

func plan(ctx context.Context, c fleet.Cluster, name fleet.Name, o Options) (*Plan, error) {
	w, snapshot, err := c.Find(ctx, name, fleet.Scope{Pods: true, NoReports: true})
	if err != nil {
		return nil, err
	}
	p := &Plan{Workload: w, Options: o}
	p.draft = newDraft(c, snapshot, w.Key)
	p.record, p.Pods = continued(w), liveNames(w.Pods)
	p.Refusal = p.refusal()

	first := p.add(DenyAll, fmt.Sprintf("Create NetworkPolicy %s: no ingress and no egress for pods labelled %s", p.record.Policy, w.Selector))
	standing := intact(p.record, p.policies)
	if live := p.policies.Find(w.Namespace, p.record.Policy); live != nil && p.record.Version == "" {
		p.Refusal = fmt.Errorf("a NetworkPolicy named %s is already there, and is not kelpie's record of this workload; rename it", live.Name)
	} else if live != nil {
		first.Text = strings.Replace(first.Text, "Create", map[bool]string{true: "Keep", false: "Restore"}[standing], 1)
		p.policies.Remove(live)
	}
	p.policies.Add(netpol.FromNetworkPolicy(denyAll(p.record)))
	first.write = p.save

	p.planFence()
	p.planAdmin(ctx)
	p.planRegistrations(ctx)
	if o.Stop {
		stopping(p.add(Stop, ""), c.Client, w, p.record)
	}
	writes := slices.ContainsFunc(p.Steps[1:], func(s *Step) bool { return s.Outcome == Planned && s.write != nil })
	if standing && !writes && p.record.UID == w.Record.UID && sameJSON(p.record.Undo, w.Record.Undo) {
		first.Outcome = InPlace
		return p, nil
	}
	if standing {
		first.Text = "Update the record in NetworkPolicy " + p.record.Policy
	}
	p.record.Run, p.record.Pods = token(), liveNames(where(w.Pods, w.Owns))
	return p, nil
}

// continued returns the record to write: a new one, or the workload's own brought up to date.
func continued(w *fleet.Workload) *fleet.Record {
	record := &fleet.Record{Workload: w.Key, At: time.Now()}
	if w.Record != nil {
		*record = *w.Record
	}
	if record.UID != w.UID {
		// They were done to an earlier workload of this name, and must never be undone on this one.
		record.UID, record.Undo.Fence, record.Undo.Stop = w.UID, nil, nil
	}
	if record.Selector = w.Selector; record.Policy == "" {
		record.Policy = w.PolicyName()
	}
	return record
}

func (p *Plan) refusal() error {
	w := p.Workload
	var foreign []string
	for _, pod := range w.Pods {
		if !pod.Finished && !pod.Stray && !w.Owns(pod) {
			foreign = append(foreign, fmt.Sprintf("%s of %s %s", pod.Name, pod.Owner.Kind, pod.Owner.Name))
		}
	}
	switch {
	case w.Selector.Empty():
		return fmt.Errorf("the pods of %s have no label to select them by, so a deny-all would cut off the whole namespace", w.Key)
	case p.record.Damage != nil && p.record.Version != "":
		return fmt.Errorf("%s is quarantined, but %w", w.Key, p.record.Damage)
	case p.Options.Force:
		return nil
	case w.PodsErr != nil:
		return &NeedsForce{"kelpie cannot see which pods its selector picks (" + w.PodsErr.Error() + ")"}
	case len(foreign) > 0:
		return &NeedsForce{fmt.Sprintf("its selector %s also picks %s", w.Selector, words.Some(foreign, 3))}
	}
	return nil
}

// NeedsForce is a refusal that the user may overrule.
type NeedsForce struct{ Why string }

func (e *NeedsForce) Error() string { return e.Why + "; use --force to go on anyway" }

// live returns the pods that the selector picks and that have a network now.
func (p *Plan) live() []netpol.Pod {
	return networks(where(p.Workload.Pods, func(pod *fleet.Pod) bool { return !pod.Stray }))
}

// judged returns the live pods, or else the one that would come.
func (p *Plan) judged() []netpol.Pod {
	if pods := p.live(); len(pods) > 0 {
		return pods
	}
	return []netpol.Pod{p.Workload.NextPod()}
}

func (p *Plan) forecast() fleet.Network {
	w, record := p.Workload, *p.record
	spec, pods := *w.Spec, w.Pods
	if p.takes(Stop) {
		spec.Replicas, pods = 0, where(pods, stray)
	}
	record.Version = "planned"
	return w.Forecast(p.policies, &spec, &record, pods)
}

// takes reports whether the plan has a step of that kind that is, or will be, in effect.
func (d *draft) takes(action Action) bool {
	return slices.ContainsFunc(d.Steps, func(s *Step) bool {
		return s.Action == action && s.Outcome != Skipped && (s.Outcome != Failed || errors.Is(s.err, errWaited))
	})
}
