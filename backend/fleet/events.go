package fleet

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/kelpie-tui/kelpie/backend/kube"
)

// Event is a Kubernetes Event about a workload or one of its pods.
type Event struct {
	At                       time.Time
	Severity, Reason, Object string
	Message                  string
}

// Events returns the events about the workload and its known Pods, the oldest first.
func (w *Workload) Events(ctx context.Context, c *kube.Client) ([]Event, error) {
	names := []string{w.Name}
	for _, pod := range w.Pods {
		names = append(names, pod.Name)
	}
	// A field selector cannot name several objects, and a namespace's events live only an hour.
	all, err := kube.List[corev1.Event](ctx, c, kube.Events.In(w.Namespace))
	var events []Event
	for _, e := range all {
		if about := e.InvolvedObject; slices.Contains(names, about.Name) {
			at := cmp.Or(e.LastTimestamp.Time, e.EventTime.Time, e.CreationTimestamp.Time)
			events = append(events, Event{at, e.Type, e.Reason, strings.ToLower(about.Kind) + "/" + about.Name, e.Message})
		}
	}
	slices.SortStableFunc(events, func(a, b Event) int { return a.At.Compare(b.At) })
	return events, err
}
