package quarantine

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/kelpie-tui/kelpie/backend/fleet"
	"github.com/kelpie-tui/kelpie/backend/kube"
	"github.com/kelpie-tui/kelpie/backend/rollout"
	"github.com/kelpie-tui/kelpie/internal/words"
)

// A pod gets 30 seconds to end, unless it asks for more.
const podPatience = 90 * time.Second

// stopping fills in the step that ends the workload's pods, and notes in the record how to bring them back.
func stopping(step *Step, c *kube.Client, w *fleet.Workload, record *fleet.Record) {
	spec, text := rollout.Scaled(w.Spec, 0)
	step.Text = text + ", which ends its pods and loses their state"
	step.await = ended(func(ctx context.Context) ([]*fleet.Pod, error) { return w.OwnPods(ctx, c) })
	if w.Replicas == 0 {
		if step.Text = "Wait for its pods to end; it is " + w.Idle; !slices.ContainsFunc(w.Pods, unfinished) {
			step.Text, step.Outcome = "Stop its pods; it is "+w.Idle, InPlace
		}
		return
	}
	record.Undo.Stop = &fleet.Stop{Replicas: w.Replicas}
	step.write = func(ctx context.Context, writer kube.Writer) error {
		annotations := kube.Merge{fleet.StopAnnotation: w.UID}
		if w.Fenced {
			annotations[fleet.BackupAnnotation] = record.Backup()
		}
		return patchWorkload(ctx, writer, w.Spec, annotations, spec)
	}
}

// ended returns a wait for the end of all the pods that list returns.
func ended(list func(context.Context) ([]*fleet.Pod, error)) func(context.Context) error {
	return func(ctx context.Context) error {
		return until(ctx, podPatience, func() error {
			pods, err := list(ctx)
			if pods = where(pods, unfinished); err == nil && len(pods) > 0 {
				return fmt.Errorf("%s still there: %s is %s", words.Count(len(pods), "pod"), pods[0].Name, pods[0].Condition())
			}
			return err
		})
	}
}
