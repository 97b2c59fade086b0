package quarantine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/kelpie-tui/kelpie/backend/fleet"
	"github.com/kelpie-tui/kelpie/backend/kube"
	"github.com/kelpie-tui/kelpie/backend/rollout"
	"github.com/kelpie-tui/kelpie/backend/sweep"
	"github.com/kelpie-tui/kelpie/backend/target"
	"github.com/kelpie-tui/kelpie/card"
	"github.com/kelpie-tui/kelpie/internal/words"
)

// ReleaseOptions are the user's choices for a release.
type ReleaseOptions struct {
	Replace bool // end the suspect pods before anything is reconnected
	Force   bool // remove the deny-all although the operator's policy is not back, or the record is damaged
}

// ReleasePlan undoes what a quarantine's record lists, and nothing else.
type ReleasePlan struct {
	draft
	Workload *fleet.Workload // nil when it is gone
	Record   *fleet.Record   // nil when there is nothing to release
	Options  ReleaseOptions

	loose []*fleet.Pod
}

func prepareRelease(ctx context.Context, c fleet.Cluster, name fleet.Name, o ReleaseOptions) (*ReleasePlan, error) {
	p, err := planRelease(ctx, c, name, o, fleet.Scope{})
	if err != nil || p.Record == nil {
		return p, err
	}
	if w := p.Workload; w != nil && w.Type == fleet.Agent {
		p.Caveats = append(recheck(ctx, c, w, o), p.Caveats...)
	}
	p.rehearse(ctx)
	if i := slices.IndexFunc(p.Steps, func(s *Step) bool { return s.Outcome == Failed }); i >= 0 && !o.Force {
		p.Refusal = cmp.Or(p.Refusal, fmt.Errorf("it cannot be released whole: %w", p.Steps[i].err))
	}
	if p.Refusal != nil {
		p.Error = p.Refusal.Error()
	}
	return p, nil
}

func recheck(ctx context.Context, c fleet.Cluster, w *fleet.Workload, o ReleaseOptions) []string {
	checked := sweep.One(ctx, c, w, target.Options{})
	switch signature := checked.Workload.Signature; {
	case signature.State == card.Failed && (o.Replace || w.Network.State == fleet.Stopped):
		return []string{"Its card still fails; check it again once the new pods run. " + signature.Why()}
	case signature.State == card.Failed:
		return []string{"Its card still fails, and this reconnects the same pods; --replace ends them first. " + signature.Why()}
	case checked.Err != nil:
		return []string{fmt.Sprintf("Its card could not be checked again: %v.", checked.Err)}
	}
	return nil
}

// locate finds a record by name. Its workload may be gone, or may have lost the labels that make it an agent or a tool.
func locate(ctx context.Context, c fleet.Cluster, name fleet.Name, scope fleet.Scope) (*fleet.Quarantine, *fleet.Snapshot, error) {
	scope.Unlabelled = true
	snapshot, err := c.Read(ctx, name.Scope(c, scope))
	if err != nil {
		return nil, nil, err
	}
	found := slices.DeleteFunc(snapshot.Quarantines(), func(q *fleet.Quarantine) bool { return !name.Matches(q.Record.Workload) })
	if len(found) == 1 {
		return found[0], snapshot, nil
	}
	if len(found) > 1 {
		return nil, nil, fmt.Errorf("more than one workload named %s is quarantined; write NAMESPACE/KIND/NAME", name.Name)
	}
	w, err := snapshot.Pick(name)
	if err != nil {
		return nil, nil, err
	}
	if w.Network.State == fleet.Unknown {
		return nil, nil, fmt.Errorf("cannot tell whether %s is quarantined: %s", w.Key, w.Network.Detail)
	}
	return w.Quarantine(), snapshot, nil
}

func planRelease(ctx context.Context, c fleet.Cluster, name fleet.Name, o ReleaseOptions, scope fleet.Scope) (*ReleasePlan, error) {
	q, snapshot, err := locate(ctx, c, name, scope)
	if err != nil {
		return nil, err
	}
	w, key := q.Workload, q.Key()
	p := &ReleasePlan{Workload: w, Record: q.Record, Options: o}
	p.draft = newDraft(c, snapshot, key)
	if p.show(q.Network, q.Record); q.Record == nil {
		if admin := p.liveAdmin(); admin != nil {
			p.Caveats = append(p.Caveats, fmt.Sprintf("%s %s has outlived its record, and still cuts it off. To remove it, quarantine and then release again.", admin.Kind, admin.Name))
		}
		return p, nil
	}
	p.Pods, p.loose = liveNames(q.Pods), loosePods(q)
	if p.record = new(*q.Record); w != nil {
		p.record = continued(w)
	}
	if damage := q.Record.Damage; damage != nil && !o.Force {
		p.Refusal = &NeedsForce{damage.Error() + ", so what was done cannot all be undone"}
	}
	if w != nil && q.Record.UID != w.UID && q.Record.Damage == nil {
		p.Caveats = append(p.Caveats, "The workload was made anew after the quarantine, so it is left as it is.")
	}
	if p.planLoosePods(q.PodsErr); w != nil {
		p.planWorkload()
	}
	for _, registration := range p.record.Undo.Registrations {
		p.planRestore(ctx, registration)
	}
	p.planAdmin(ctx)
	p.add(DenyAll, fmt.Sprintf("Delete NetworkPolicy %s, with the record", p.record.Policy)).write = func(ctx context.Context, writer kube.Writer) error {
		return writer.Delete(ctx, policyRef(p.record), p.record.Version)
	}
	return p, nil
}

// loosePods returns the suspect pods that no change to the workload can end: they have left it, or outlived it.
func loosePods(q *fleet.Quarantine) []*fleet.Pod {
	gone := fleet.Spec{Key: q.Key()}
	return where(q.Pods, func(pod *fleet.Pod) bool { return !pod.Finished && (pod.Stray || q.Workload == nil) && gone.Owns(pod) })
}

func (p *ReleasePlan) planLoosePods(podsErr error) {
	if len(p.loose) == 0 {
		if p.Options.Replace && p.Workload == nil && podsErr != nil {
			p.add(Replace, "Delete any pod that has outlived the workload").fail(podsErr)
		}
		return
	}
	named := words.Some(liveNames(p.loose), 3)
	if !p.Options.Replace {
		p.Caveats = append(p.Caveats, "No workload controls pod "+named+" any more, and it goes on running; --replace deletes it first.")
		return
	}
	step := p.add(Replace, "Delete pod "+named+", which no workload controls any more")
	step.write = func(ctx context.Context, writer kube.Writer) error {
		_, err := each(p.loose, func(pod *fleet.Pod) (struct{}, error) {
			return struct{}{}, writer.Delete(ctx, kube.Pods.Named(p.Namespace, pod.Name), "")
		})
		return err
	}
	step.await = ended(func(ctx context.Context) ([]*fleet.Pod, error) {
		q, _, err := locate(ctx, p.cluster, p.Key().Exact(), fleet.Scope{NoReports: true})
		if err != nil {
			return nil, err
		}
		return loosePods(q), q.PodsErr
	})
}

// planWorkload plans the changes to the workload itself. They all come before any policy is lifted.
func (p *ReleasePlan) planWorkload() {
	w, record := p.Workload, p.record
	replacing := p.Options.Replace && w.Replicas > 0
	if record.Version == "" || replacing {
		p.add(DenyAll, "Write the record, so that anyone can finish this release").write = p.save
	}
	if p.Options.Replace {
		stopping(p.add(Replace, ""), p.cluster.Client, w, record)
	}
	if w.Fenced || record.Undo.Fence != nil {
		p.planUnfence()
	}
	if stop := record.Undo.Stop; stop != nil && (w.Stopped || replacing) {
		spec, text := rollout.Scaled(&fleet.Spec{Key: w.Key, Resource: w.Resource}, stop.Replicas)
		if w.Replicas > 0 && !replacing {
			spec, text = kube.Merge{}, "Leave its scale alone, as someone has changed it since"
		}
		p.add(Stop, text).write = func(ctx context.Context, writer kube.Writer) error {
			return patchWorkload(ctx, writer, w.Spec, kube.Merge{fleet.StopAnnotation: nil}, spec)
		}
	}
}

func (p *ReleasePlan) planUnfence() {
	w, fence := p.Workload, cmp.Or(p.record.Undo.Fence, new(fleet.Fence))
	step := p.add(Fence, "Wait until the operator's policy covers its pods again")
	if w.Fenced {
		spec, lift := templateLabel(nil), ""
		if heldByFence(w.Spec) {
			if setRollout(spec, w.Spec, fence.WasPaused, fence.Partition); !fence.WasPaused {
				lift = ", let rollouts go on"
			}
		}
		step.Text = "Remove the label from the pod template" + lift + ", and wait until the operator's policy covers its pods again"
		step.write = func(ctx context.Context, writer kube.Writer) error {
			return patchWorkload(ctx, writer, w.Spec, kube.Merge{fleet.BackupAnnotation: nil}, spec)
		}
	}
	step.await = func(ctx context.Context) error {
		// Pods that must roll first take longer than the operator does.
		err := until(ctx, operatorPatience, func() error { return p.covered(ctx, false) })
		if err == nil {
			err = until(ctx, podPatience, func() error { return p.covered(ctx, true) })
		}
		return err
	}
}

// covered returns nil once the operator's policy has let go of the fence, and, if asked, selects every live pod.
// Without the deny-all, a pod that it misses would be fully open.
func (p *ReleasePlan) covered(ctx context.Context, everyPod bool) error {
	w, snapshot, err := p.cluster.Find(ctx, p.Key().Exact(), fleet.Scope{Unlabelled: true, NoReports: true, Pods: true})
	if err != nil {
		return err
	}
	policy := operatorPolicy(w, snapshot.Policies)
	switch {
	case policy == nil && p.record.Undo.Fence != nil:
		return errors.New("the operator's policy, which limited it before, is missing or does not select it; is the operator running?")
	case policy != nil && policy.Subject.Pods.MatchLabels[fleet.FenceLabel] != "":
		return fmt.Errorf("the operator has not taken the label out of its policy %s; is it running?", policy.Name)
	case !everyPod:
		return nil
	case w.Replicas == 0 && w.RollingOut && p.Options.Replace:
		return errors.New("its controller has not seen the new revision, and would start the old one")
	}
	for _, pod := range w.Pods {
		if policy != nil && !pod.Finished && !pod.Stray && w.Owns(pod) && !policy.Subject.Pods.Matches(pod.Labels) {
			return fmt.Errorf("the operator's policy %s does not select pod %s", policy.Name, pod.Name)
		}
	}
	return w.PodsErr
}
