package fleet

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/fields"

	"github.com/kelpie-tui/kelpie/backend/kube"
)

// podWatch follows the pods of one workload, or one pod that has left them.
type podWatch struct {
	source
	pods   []*Pod
	strays map[string]*podWatch // by name; they end with this one
	ctx    context.Context
	stop   context.CancelFunc
}

// watchPods starts or stops following the entry's pods. Few workloads need it, and clusters have very many pods.
func (s *Store) watchPods(e *entry, w *Workload) {
	q, wanted := kube.Pods.In(e.key.Namespace), w.Record != nil || w.Spec != nil && s.scope.Pods
	if wanted && w.Spec != nil {
		q.Labels = w.Selector.String()
	} else if wanted {
		q.Labels = w.Record.Selector.String()
	}
	if e.pods != nil && (!wanted || e.pods.query.Labels != q.Labels) {
		e.pods.stop()
		e.pods = nil
	}
	if wanted && e.pods == nil {
		e.pods = s.newPodWatch(s.ctx, e.key, q, fromPod)
	}
}

// findStrays returns the recorded pods that the selector no longer picks. To a watch by label,
// a pod that was relabelled looks deleted, so each that goes missing is asked for by name.
func (s *Store) findStrays(e *entry, record *Record) (strays []*Pod, k known) {
	selected := e.pods
	if record == nil || !selected.loaded {
		return nil, k
	}
	for _, name := range record.Pods {
		watch := selected.strays[name]
		if slices.ContainsFunc(selected.pods, func(p *Pod) bool { return p.Name == name }) {
			if watch != nil {
				watch.stop()
				delete(selected.strays, name)
			}
			continue
		}
		if watch == nil {
			q := kube.Pods.In(e.key.Namespace)
			q.Fields = fields.OneTermEqualSelector("metadata.name", name).String()
			watch = s.newPodWatch(selected.ctx, e.key, q, fromStray)
			selected.strays[name] = watch
		}
		if watch.loaded && len(watch.pods) == 0 {
			watch.stop() // it really is gone
			continue
		}
		strays, k = append(strays, watch.pods...), k.and(watch.known())
	}
	return strays, k
}

func fromStray(r kube.Resource, from *corev1.Pod) *Pod {
	pod := fromPod(r, from)
	pod.Stray = true
	return pod
}

func (s *Store) newPodWatch(ctx context.Context, key Key, q kube.Query, reduce func(kube.Resource, *corev1.Pod) *Pod) *podWatch {
	watch := &podWatch{source: source{role: pods, query: q}, strays: map[string]*podWatch{}}
	watch.ctx, watch.stop = context.WithCancel(ctx)
	mirror(watch.ctx, s, q, nil, reduce, func(old, pod *Pod) {
		if watch.pods = without(watch.pods, old); pod != nil {
			watch.pods = append(watch.pods, pod)
		}
		s.touch(key)
	}, func(err error) {
		s.update(func() {
			watch.report(err)
			s.touch(key)
		})
	})
	return watch
}
