package quarantine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kelpie-tui/kelpie/backend/fleet"
	"github.com/kelpie-tui/kelpie/backend/kube"
	"github.com/kelpie-tui/kelpie/internal/words"
)

// maxReason keeps the record far below the limit on an object's annotations.
const maxReason = 1000

// CheckReason says what is wrong with a reason, if anything.
func CheckReason(reason string) error {
	switch {
	case strings.TrimSpace(reason) == "":
		return errors.New("a reason is needed: colleagues will read it before they release the workload")
	case len([]rune(reason)) > maxReason:
		return fmt.Errorf("the reason is longer than the limit of %d characters", maxReason)
	}
	return nil
}

// Apply carries the plan out, and reports the state that the live objects then show.
// The error is for a run that did not get as far as the deny-all; later failures are in the steps.
func (p *Plan) Apply(ctx context.Context, reason string) (*Result, error) {
	if err := cmp.Or(p.Refusal, CheckReason(reason)); err != nil {
		return nil, err
	}
	by := userOf(ctx, p.cluster.Client)
	for attempt := 1; ; attempt++ {
		run, err := p.replan(ctx, by, reason)
		if err == nil {
			err = run.Steps[0].take(ctx, p.cluster.Client)
		}
		if (raced(err) || kube.IsNotFound(err)) && attempt < attempts {
			continue
		} else if err != nil {
			return nil, err
		}
		for _, step := range run.Steps[1:] {
			_ = step.take(ctx, p.cluster.Client) // each of the others narrows the leak even if this one fails
		}
		result := p.Result
		result.DryRun, result.Steps, result.Caveats = false, run.Steps, run.caveats(p.autoscaler)
		// A release that ran meanwhile may have taken the deny-all from under the fence.
		if after := result.readBack(ctx, p.cluster); after != nil && (after.Record == nil || after.Record.Version == "") && attempt < attempts {
			continue
		}
		result.announce(ctx, p.cluster.Client, p.Workload.Spec, corev1.EventTypeWarning, "Quarantined", fmt.Sprintf("Quarantined by %s: %s (network: %s)", by, reason, result.Network))
		return &result, nil
	}
}

// replan plans again from the live objects, which may have changed while the user read the first plan.
func (p *Plan) replan(ctx context.Context, by, reason string) (*Plan, error) {
	run, err := plan(ctx, p.cluster, p.Workload.Key.Exact(), p.Options)
	switch {
	case err != nil:
		return nil, err
	case run.Workload.UID != p.Workload.UID:
		return nil, fmt.Errorf("%s was replaced after the plan was made, so nothing was changed; look at the new one first", p.Workload.Key)
	case run.Refusal != nil:
		return nil, run.Refusal
	}
	// The first to quarantine a workload stays on the record. A repair is in the Event.
	if run.record.By == "" {
		run.record.By, run.record.Reason = by, reason
	}
	for _, step := range run.Steps {
		if step.Outcome == Planned && !slices.ContainsFunc(p.Steps, func(shown *Step) bool { return shown.Action == step.Action }) {
			step.Outcome, step.Detail = Skipped, "it was not in the plan that was confirmed; quarantine again to take it"
		}
	}
	return run, nil
}

func (d *draft) save(ctx context.Context, writer kube.Writer) error {
	version, err := save(ctx, writer, d.record)
	if err == nil && !writer.IsDryRun() {
		d.record.Version = version
	}
	return err
}

const readBackTimeout = 20 * time.Second

// readBack fills in the state that the live objects show, also after an interrupt. It returns nil if they cannot be read.
func (r *Result) readBack(ctx context.Context, c fleet.Cluster) *fleet.Quarantine {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), readBackTimeout)
	defer cancel()
	live, _, err := locate(ctx, c, r.Key().Exact(), fleet.Scope{NoReports: true, Pods: true})
	if err != nil {
		r.show(fleet.Network{State: fleet.Unknown, Detail: err.Error()}, nil)
		return nil
	}
	r.show(live.Network, live.Record)
	r.Pods = liveNames(live.Pods)
	return live
}

func userOf(ctx context.Context, c *kube.Client) string {
	if name, err := c.User(ctx); err == nil && name != "" {
		return name
	}
	return "a user of context " + c.Context // clusters before 1.28 do not tell
}

// announce writes a Kubernetes Event if the run changed anything.
func (r *Result) announce(ctx context.Context, c *kube.Client, w *fleet.Spec, severity, reason, message string) {
	if !slices.ContainsFunc(r.Steps, func(s *Step) bool { return s.Outcome == Done }) {
		return
	}
	now := metav1.NewTime(time.Now())
	event := &corev1.Event{
		ObjectMeta:     metav1.ObjectMeta{GenerateName: "kelpie-"},
		InvolvedObject: corev1.ObjectReference{APIVersion: w.Resource.APIVersion(), Kind: w.Kind, Namespace: w.Namespace, Name: w.Name, UID: w.UID},
		Type:           severity, Reason: reason, Message: words.Clip(message, maxReason), Source: corev1.EventSource{Component: "kelpie"},
		FirstTimestamp: now, LastTimestamp: now, Count: 1,
	}
	step := &Step{Action: Announce, Text: "Write an Event with the user and the reason", Outcome: Done}
	if _, err := c.Write().Create(ctx, kube.Events, w.Namespace, event); err != nil {
		step.Outcome, step.Detail = Skipped, err.Error()
	}
	r.Steps = append(slices.Clip(r.Steps), step)
}
