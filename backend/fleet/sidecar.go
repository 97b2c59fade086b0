package fleet

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/kelpie-tui/kelpie/backend/kube"
	"github.com/kelpie-tui/kelpie/backend/platform"
)

// Sidecar is the AuthBridge container of a pod. It is injected, so no template shows it.
type Sidecar struct {
	Container string
	Guarded   bool    // it listens in the app's place, and not behind a redirect that a port-forward skips
	AppPorts  []int32 // which lead past it
}

// transparentPort is where the sidecar listens when inbound traffic is redirected to it.
const transparentPort = 8083

func sidecarOf(spec *corev1.PodSpec) *Sidecar {
	var sidecar *Sidecar
	var ports []int32
	for _, c := range slices.Concat(spec.Containers, spec.InitContainers) {
		switch c.Name {
		case "authbridge-proxy":
			sidecar = &Sidecar{Container: c.Name, Guarded: !slices.ContainsFunc(c.Ports, func(p corev1.ContainerPort) bool { return p.ContainerPort == transparentPort })}
		case "envoy-proxy":
			sidecar = &Sidecar{Container: c.Name}
		default:
			for _, port := range c.Ports {
				ports = append(ports, port.ContainerPort)
			}
		}
	}
	if sidecar != nil {
		sidecar.AppPorts = ports
	}
	return sidecar
}

// Auth says whether a workload's pods have the sidecar.
type Auth string

// The states. AuthPending also stands where nobody has asked.
const (
	AuthPending Auth = ""
	AuthSidecar Auth = "sidecar"
	AuthPartial Auth = "partial" // only some of them
	AuthNone    Auth = "none"
	AuthUnknown Auth = "unknown" // it has no pod, or they cannot be read
)

// sidecars counts, by owner, the pods that have the platform's label. The Store's lock guards it.
type sidecars struct {
	sources map[podsOf]*source
	counts  map[Key]*[2]int // without, and with
	reading chan struct{}   // holds one for each page that is being read; pods are large
}

func (all *sidecars) turn(bool) (done func()) {
	all.reading <- struct{}{}
	return func() { <-all.reading }
}

// podsOf is the pods of a namespace, or of all for "", that have a label.
type podsOf struct{ namespace, label string }

type podMark struct {
	owner Key
	has   int
}

func markOf(r kube.Resource, from *corev1.Pod) *podMark {
	switch pod := fromPod(r, from); {
	case pod.Finished:
		return &podMark{}
	case pod.Sidecar != nil:
		return &podMark{pod.Owner, 1}
	default:
		return &podMark{owner: pod.Owner}
	}
}

// typeLabel returns the key by which the workload's pods can be found, or "".
func (s *Spec) typeLabel() string {
	for _, spelling := range platform.Spellings {
		if key := spelling.Key("type"); s.Template.Labels[key] != "" {
			return key
		}
	}
	return ""
}

// WatchSidecars gives Auth to these workloads and their neighbours. It is for those in sight, as clusters have very many pods.
func (s *Store) WatchSidecars(workloads []*Workload) {
	for _, w := range workloads {
		if w.Auth != AuthPending {
			continue
		}
		of := podsOf{w.Namespace, w.typeLabel()}
		if _, asked := s.sidecarsAsked.LoadOrStore(of, true); !asked {
			go func() { // a key must not wait for the lock
				s.mu.Lock()
				defer s.mu.Unlock()
				s.openSidecars(of)
			}()
		}
	}
}

func (s *Store) openSidecars(of podsOf) {
	if s.sidecars.sources[of] != nil || s.sidecars.sources[podsOf{"", of.label}] != nil {
		return
	}
	src := new(source)
	s.sidecars.sources[of] = src
	mirror(s.ctx, s, kube.Pods.In(of.namespace).Labelled(of.label), s.sidecars.turn, markOf, func(old, mark *podMark) {
		if old == nil || mark == nil || *old != *mark {
			s.countPod(old, -1)
			s.countPod(mark, 1)
		}
	}, func(err error) {
		var readable []string
		if kube.IsForbidden(err) && of.namespace == "" {
			readable = s.readable()
		}
		s.update(func() {
			if src.report(err) {
				s.markIn(of.namespace)
			}
			if readable != nil {
				delete(s.sidecars.sources, of)
			}
			for _, namespace := range readable {
				s.openSidecars(podsOf{namespace, of.label})
			}
		})
	})
}

func (s *Store) countPod(mark *podMark, by int) {
	if mark == nil || mark.owner == (Key{}) {
		return
	}
	counts := cmp.Or(s.sidecars.counts[mark.owner], new([2]int))
	if counts[mark.has] += by; *counts == [2]int{} {
		delete(s.sidecars.counts, mark.owner)
	} else {
		s.sidecars.counts[mark.owner] = counts
	}
	s.touch(mark.owner)
}

func (s *Store) authOf(spec *Spec) Auth {
	label := spec.typeLabel()
	src, counts := cmp.Or(s.sidecars.sources[podsOf{spec.Namespace, label}], s.sidecars.sources[podsOf{"", label}]), s.sidecars.counts[spec.Key]
	switch {
	case label == "":
		return AuthUnknown
	case src == nil || src.known().pending:
		return AuthPending
	case counts == nil || !src.loaded:
		return AuthUnknown
	case counts[1] == 0:
		return AuthNone
	case counts[0] == 0:
		return AuthSidecar
	}
	return AuthPartial
}
