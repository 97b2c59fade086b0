package fleet

import (
	"cmp"
	"context"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/kelpie-tui/kelpie/backend/kube"
	"github.com/kelpie-tui/kelpie/internal/secret"
)

// Event is a Kubernetes Event about a workload or one of its pods.
type Event struct {
	Name     string    `json:"-"`
	At       time.Time `json:"at"`
	Severity string    `json:"type"`
	Reason   string    `json:"reason"`
	Object   string    `json:"object"`
	Message  string    `json:"message"`
	Count    int       `json:"count"`
}

// generated is what controllers add to a workload's name for its ReplicaSets and pods, which an event outlives.
var generated = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^(-[bcdfghjklmnpqrstvwxz2456789]{5,10}){1,2}$|^-\d+$`)
})

// event returns nil for one that is about something else. A field selector cannot name several objects.
func (w *Workload) event(_ kube.Resource, e *corev1.Event) *Event {
	about := e.InvolvedObject
	suffix, named := strings.CutPrefix(about.Name, w.Name)
	made := named && (about.Kind == kube.Pods.Kind || about.Kind == "ReplicaSet") && generated().MatchString(suffix)
	if about.Name != w.Name && !made && !slices.ContainsFunc(w.Pods, func(p *Pod) bool { return p.Name == about.Name }) {
		return nil
	}
	at := cmp.Or(e.LastTimestamp.Time, e.EventTime.Time, e.CreationTimestamp.Time)
	return &Event{e.Name, at, e.Type, e.Reason, strings.ToLower(about.Kind) + "/" + about.Name, secret.Scrub(e.Message), max(int(e.Count), 1)}
}

func inOrder(events []*Event) []*Event {
	slices.SortFunc(events, func(a, b *Event) int { return cmp.Or(a.At.Compare(b.At), strings.Compare(a.Name, b.Name)) })
	return events
}

// Events returns the events about the workload and its pods, the oldest first.
func (w *Workload) Events(ctx context.Context, c *kube.Client) (events []*Event, _ error) {
	all, err := kube.List[corev1.Event](ctx, c, kube.Events.In(w.Namespace))
	for _, from := range all {
		if e := w.event(kube.Events, from); e != nil {
			events = append(events, e)
		}
	}
	return inOrder(events), err
}

// FollowEvents hands them over whenever they change, until ctx ends.
func (w *Workload) FollowEvents(ctx context.Context, c *kube.Client, each func([]*Event, error)) {
	kube.FollowAll(ctx, c, kube.Events.In(w.Namespace), w.event, func(events []*Event, err error) { each(inOrder(events), err) })
}
