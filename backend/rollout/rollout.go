// Package rollout restarts and scales workloads, unless that would disturb a quarantine.
package rollout

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/kelpie-tui/kelpie/backend/fleet"
	"github.com/kelpie-tui/kelpie/backend/kube"
	"github.com/kelpie-tui/kelpie/internal/words"
)

// Scaled returns the spec of a patch that gives the workload that many pods, and the change in words.
func Scaled(w *fleet.Spec, replicas int) (kube.Merge, string) {
	verb, mode := "Resume", "Running"
	if replicas == 0 {
		verb, mode = "Suspend", "Suspended"
	}
	switch w.Resource {
	case kube.Jobs:
		return kube.Merge{"suspend": replicas == 0}, verb + " the " + w.Kind
	case fleet.Sandboxes:
		return kube.Merge{"operatingMode": mode}, verb + " the " + w.Kind
	}
	return kube.Merge{"replicas": replicas}, fmt.Sprintf("Scale the %s from %d to %d", w.Kind, w.Replicas, replicas)
}

// Autoscaler names the HorizontalPodAutoscaler of a workload, if there is one that the user may see.
func Autoscaler(ctx context.Context, c *kube.Client, w *fleet.Spec) string {
	resource := kube.Resource{Group: "autoscaling", Version: "v2", Kind: "HorizontalPodAutoscaler", Plural: "horizontalpodautoscalers"}
	all, _ := kube.List[struct {
		kube.Meta `json:"metadata"`
		Spec      struct {
			Target struct {
				Kind string `json:"kind"`
				Name string `json:"name"`
			} `json:"scaleTargetRef"`
		} `json:"spec"`
	}](ctx, c, resource.In(w.Namespace))
	for _, scaler := range all {
		if scaler.Spec.Target.Kind == w.Kind && scaler.Spec.Target.Name == w.Name {
			return fmt.Sprintf("%s/%s", scaler.Namespace, scaler.Name)
		}
	}
	return ""
}

// Change is a restart or a scaling that the server has accepted as a dry run.
type Change struct {
	Workload    *fleet.Spec
	Description string
	Caveats     []string

	cluster fleet.Cluster
	spec    kube.Merge
}

// free reads a workload, and refuses one that is or may be under quarantine.
func free(ctx context.Context, c fleet.Cluster, name fleet.Name) (*fleet.Spec, error) {
	w, _, err := c.Find(ctx, name, fleet.Scope{NoReports: true})
	switch {
	case err != nil:
		return nil, err
	case w.Record != nil:
		return nil, fmt.Errorf("%s is under quarantine, and this would lose its pods or start ones that escape it; release it first, or end its pods with `kelpie quarantine --stop`", w.Key)
	case w.Network.State == fleet.Unknown:
		return nil, fmt.Errorf("kelpie cannot tell whether %s is under quarantine: %s", w.Key, w.Network.Why(nil))
	}
	return w.Spec, nil
}

func (ch *Change) tried(ctx context.Context) (*Change, error) {
	if ch.cluster.Options.ReadOnly {
		return nil, kube.ErrReadOnly
	} else if ch.Workload.GitOps != "" {
		ch.Caveats = append(ch.Caveats, ch.Workload.GitOps+" keeps it as its repository says, and may undo this.")
	}
	return ch, ch.patch(ctx, ch.cluster.DryRun())
}

const podsEnd = "The pods that end take their logs with them, and the tasks that they hold in memory."

// Restart plans what kubectl rollout restart does.
func Restart(ctx context.Context, c fleet.Cluster, name fleet.Name) (*Change, error) {
	w, err := free(ctx, c, name)
	switch {
	case err != nil:
		return nil, err
	case w.Resource != kube.Deployments && w.Resource != kube.StatefulSets:
		return nil, fmt.Errorf("a %s has no rollout; scale it to 0 and back", w.Kind)
	case w.Replicas == 0:
		return nil, fmt.Errorf("%s is scaled to 0, so it has no pod to replace", w.Key)
	case w.Frozen || w.Resource == kube.StatefulSets && w.Partition == nil:
		return nil, errors.New("its rollouts are paused, partitioned or OnDelete, so a restart would replace no pod")
	}
	stamp := kube.Merge{"kubectl.kubernetes.io/restartedAt": time.Now().Format(time.RFC3339)}
	return (&Change{
		Workload: w, Description: "Replace the " + words.Count(w.Replicas, "pod") + " of the " + w.Kind + ", by its own rollout", cluster: c,
		spec: kube.Merge{"template": kube.Merge{"metadata": kube.Merge{"annotations": stamp}}}, Caveats: []string{podsEnd},
	}).tried(ctx)
}

// ParseReplicas reads a number of pods.
func ParseReplicas(text string) (int, error) {
	replicas, err := strconv.ParseUint(strings.TrimSpace(text), 10, 31)
	if err != nil {
		return 0, fmt.Errorf("%q is not a number of pods", text)
	}
	return int(replicas), nil
}

// Scale plans a change to the number of pods.
func Scale(ctx context.Context, c fleet.Cluster, name fleet.Name, replicas int) (*Change, error) {
	w, err := free(ctx, c, name)
	if err != nil {
		return nil, err
	} else if replicas > 1 && w.Resource != kube.Deployments && w.Resource != kube.StatefulSets {
		return nil, fmt.Errorf("a %s cannot be scaled to %d", w.Kind, replicas)
	}
	ch := &Change{Workload: w, cluster: c}
	if ch.spec, ch.Description = Scaled(w, replicas); replicas < w.Replicas {
		ch.Caveats = append(ch.Caveats, podsEnd)
	} else if replicas == w.Replicas && (w.Resource == kube.Deployments || w.Resource == kube.StatefulSets) {
		ch.Description = fmt.Sprintf("Keep the %s at %s", w.Kind, words.Count(replicas, "pod"))
	}
	if scaler := Autoscaler(ctx, c.Client, w); scaler != "" && replicas > 0 {
		ch.Caveats = append(ch.Caveats, "The autoscaler "+scaler+" will set its own number.")
	}
	return ch.tried(ctx)
}

func (ch *Change) patch(ctx context.Context, writer kube.Writer) error {
	_, err := writer.Patch(ctx, ch.Workload.Ref(), kube.Merge{"metadata": kube.Merge{"uid": ch.Workload.UID}, "spec": ch.spec})
	return err
}

// Apply makes the change, unless the workload has been quarantined, changed or made again since it was planned.
func (ch *Change) Apply(ctx context.Context) error {
	now, err := free(ctx, ch.cluster, ch.Workload.Exact())
	if err != nil || now.UID != ch.Workload.UID || now.Generation != ch.Workload.Generation {
		return cmp.Or(err, errors.New("the workload has changed since you were asked, so nothing was done"))
	}
	return ch.patch(ctx, ch.cluster.Write())
}
