package quarantine

import (
	"slices"

	"github.com/kelpie-tui/kelpie/backend/fleet"
	"github.com/kelpie-tui/kelpie/backend/kube"
)

// caveats returns what the plan cannot promise, the particular before the general.
func (p *Plan) caveats(autoscaler string) []string {
	w := p.Workload
	fenced, stopped := p.takes(Fence), p.takes(Stop)
	anyPod := func(is func(*fleet.Pod) bool) bool { return !stopped && slices.ContainsFunc(w.Pods, is) }
	var all []string
	for _, c := range []struct {
		applies bool
		text    string
	}{
		{fenced && w.Kind == kube.Deployments.Kind,
			"The Deployment stays paused. `kubectl rollout resume`, which kubectl itself may suggest, ends the isolation; use `kelpie release`."},
		{fenced && w.Kind == kube.StatefulSets.Kind && canFreeze(w.Spec) && !stopped,
			"The StatefulSet's partition holds back its rollout. Lowering it, or scaling to zero and back, ends the isolation."},
		{fenced && w.Kind == kube.StatefulSets.Kind && (!canFreeze(w.Spec) || stopped),
			"This StatefulSet cannot be held to its revision, so any new pod falls under the operator's policy again and leaks."},
		{w.GitOps != "" && (fenced || stopped),
			w.GitOps + " manages this workload and may undo the changes to it; suspend its sync."},
		{autoscaler != "" && stopped,
			"The autoscaler " + autoscaler + " may start its pods again."},
		{stopped && w.Kind == fleet.Sandboxes.Kind && w.Resource != fleet.Sandboxes,
			"The operator starts a stopped Sandbox again when the platform's config changes."},
		{stopped && w.RollingOut,
			"A rollout is under way: after the release, only the newest revision comes back."},
		{w.Kind == kube.Jobs.Kind && !stopped,
			"A Job that cannot reach its tools may fail for good; save evidence first."},
		{anyPod(func(pod *fleet.Pod) bool { return pod.Probed }),
			"If its liveness probe needs a tool, the pod will restart and lose its state; save evidence first."},
		{anyPod(func(pod *fleet.Pod) bool { return pod.Meshed }),
			"In the ambient mesh a deny-all can fail health probes, so pods may restart, and open mesh tunnels stay up."},
		{p.moreDependents != "", p.moreDependents},
		{p.takes(AdminDeny),
			"A network plugin can enforce NetworkPolicies and still ignore cluster-wide ones; --prove tests only the former."},
		{!stopped,
			"Only new connections are blocked: open ones go on until the pod ends (--stop), a new pod is unfiltered for a moment, and its own node is never filtered."},
		{stopped,
			"A pod keeps its open connections until it has ended. A pod that starts later is unfiltered for a moment, and its own node is never filtered."},
	} {
		if c.applies {
			all = append(all, c.text)
		}
	}
	return all
}
