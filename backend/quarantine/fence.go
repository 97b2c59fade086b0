package quarantine

import (
	"context"
	"crypto/rand"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	networkingv1 "k8s.io/api/networking/v1"

	"github.com/kelpie-tui/kelpie/backend/fleet"
	"github.com/kelpie-tui/kelpie/backend/kube"
	"github.com/kelpie-tui/kelpie/backend/netpol"
)

// The operator's policy allows traffic, cannot be edited, and selects every label of the pod template.
// The fence adds a template label and holds back the rollout: the policy follows, and no pod does.

// The operator follows within a second when it runs at all.
var operatorPatience = 10 * time.Second

const everyOrdinal = math.MaxInt32

// operatorPolicy returns the operator's policy for the workload, or nil.
func operatorPolicy(w *fleet.Workload, policies *netpol.Set) *netpol.Policy {
	if named := policies.Find(w.Namespace, w.Name+"-signature-policy"); named != nil && named.Operator && named.Subject.Pods.MatchLabels[fleet.FenceLabel] != "" {
		return named // still on an earlier fence
	}
	for _, p := range policies.Selecting(w.Template) {
		if p.Operator {
			return p
		}
	}
	return nil
}

// canFreeze reports whether the workload can be made to keep to its present revision.
// A StatefulSet with no replicas adopts any new revision, and OnDelete has no partition.
func canFreeze(w *fleet.Spec) bool {
	return w.Kind == kube.Deployments.Kind || w.Partition != nil && w.Replicas > 0
}

func (p *Plan) planFence() {
	w, undo := p.Workload, &p.record.Undo
	policy := operatorPolicy(w, p.policies)
	if policy == nil || w.Kind != kube.Deployments.Kind && w.Kind != kube.StatefulSets.Kind {
		return
	}
	step := p.add(Fence, fmt.Sprintf("Take its pods out of the operator's policy %s: add a label to the pod template, and hold back the rollout", policy.Name))
	if !canFreeze(w.Spec) {
		step.Text = strings.TrimSuffix(step.Text, ", and hold back the rollout")
	}

	// A value is spent once a pod has it, or could have been made with it.
	applied := undo.Fence != nil && w.Template.Labels[fleet.FenceLabel] == undo.Fence.Value
	spent := undo.Fence == nil || applied && canFreeze(w.Spec) && !w.Frozen ||
		slices.ContainsFunc(p.live(), func(pod netpol.Pod) bool { return pod.Labels[fleet.FenceLabel] == undo.Fence.Value })
	if spent {
		undo.Fence = nextFence(w.Spec, undo.Fence)
	}
	fence := *undo.Fence
	step.await = func(ctx context.Context) error {
		return until(ctx, operatorPatience, func() error {
			live, err := kube.Get[networkingv1.NetworkPolicy](ctx, p.cluster.Client, kube.NetworkPolicies.Named(w.Namespace, policy.Name))
			if kube.IsNotFound(err) || err == nil && live.Spec.PodSelector.MatchLabels[fleet.FenceLabel] == fence.Value {
				return nil
			} else if err != nil {
				return err
			}
			return fmt.Errorf("the operator has not put the label in its policy %s; is it running?", policy.Name)
		})
	}
	if applied && !spent {
		// The patch is there. If the operator has not followed it so far, the plan must not count on it.
		if policy.Subject.Pods.MatchLabels[fleet.FenceLabel] == fence.Value {
			step.Outcome = InPlace
		}
		return
	}
	step.write = func(ctx context.Context, writer kube.Writer) error {
		spec := templateLabel(fence.Value)
		if canFreeze(w.Spec) {
			setRollout(spec, w.Spec, true, everyOrdinal)
		}
		return patchWorkload(ctx, writer, w.Spec, kube.Merge{fleet.BackupAnnotation: p.record.Backup()}, spec)
	}
	p.fenced = policy
	p.policies.Remove(policy)
}

// nextFence returns a fence with a fresh value. What an earlier one replaced is kept, unless someone has lifted that hold since.
func nextFence(w *fleet.Spec, earlier *fleet.Fence) *fleet.Fence {
	fence := &fleet.Fence{Value: token()}
	switch {
	case earlier != nil && w.Fenced && heldByFence(w):
		fence.WasPaused, fence.Partition = earlier.WasPaused, earlier.Partition
	case w.Partition != nil:
		fence.Partition = *w.Partition
	default:
		fence.WasPaused = w.Frozen
	}
	return fence
}

// token returns a value that no earlier run has used.
func token() string { return strings.ToLower(rand.Text()[:10]) }

func heldByFence(w *fleet.Spec) bool {
	return w.Kind == kube.Deployments.Kind && w.Frozen || w.Partition != nil && *w.Partition == everyOrdinal
}

// templateLabel returns the spec of a patch that sets the fence's label, or removes it for nil.
func templateLabel(value any) kube.Merge {
	return kube.Merge{"template": kube.Merge{"metadata": kube.Merge{"labels": kube.Merge{fleet.FenceLabel: value}}}}
}

func setRollout(spec kube.Merge, w *fleet.Spec, paused bool, partition int32) {
	if w.Kind == kube.Deployments.Kind {
		spec["paused"] = paused
	} else {
		spec["updateStrategy"] = kube.Merge{"rollingUpdate": kube.Merge{"partition": partition}}
	}
}

// patchWorkload changes the workload, and fails on another of the same name.
func patchWorkload(ctx context.Context, writer kube.Writer, w *fleet.Spec, annotations, spec kube.Merge) error {
	_, err := writer.Patch(ctx, w.Ref(), kube.Merge{"metadata": kube.Merge{"uid": w.UID, "annotations": annotations}, "spec": spec})
	return err
}
