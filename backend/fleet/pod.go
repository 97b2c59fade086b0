package fleet

import (
	"cmp"
	"context"
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kelpie-tui/kelpie/backend/kube"
	"github.com/kelpie-tui/kelpie/backend/netpol"
)

// Pod is one pod of a workload.
type Pod struct {
	netpol.Pod
	Name, Node  string
	Created     time.Time
	Status      string // as kubectl shows it: Running, CrashLoopBackOff, Terminating, ...
	Message     string
	Running     bool
	Ready       bool
	Finished    bool // it has ended, so it has no network
	Terminating bool
	Restarts    int
	Containers  []string    // the default one first
	States      []Container // of those, and of the init containers
	Images      []string
	Sidecar     *Sidecar
	Owner       Key  // the workload that made it; zero for a bare pod
	Probed      bool // a failing liveness probe restarts it
	Stray       bool // it was quarantined with the workload, and has since lost the labels of its selector
	Meshed      bool // Istio's ambient mesh carries its traffic
}

func fromPod(_ kube.Resource, from *corev1.Pod) *Pod {
	phase := from.Status.Phase
	p := &Pod{
		Pod: networkOf(from.Namespace, from.Labels, &from.Spec), Name: from.Name, Node: from.Spec.NodeName, Created: from.CreationTimestamp.Time,
		Status: cmp.Or(string(phase), "Pending"), Running: phase == corev1.PodRunning, Finished: phase == corev1.PodSucceeded || phase == corev1.PodFailed,
		Terminating: from.DeletionTimestamp != nil, Meshed: from.Annotations["ambient.istio.io/redirection"] == "enabled", Sidecar: sidecarOf(&from.Spec),
	}
	p.IP, _ = netip.ParseAddr(from.Status.PodIP) // none until it is placed
	for _, c := range from.Status.Conditions {
		p.Ready = p.Ready || c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue
		if c.Type == corev1.PodScheduled && c.Status == corev1.ConditionFalse {
			p.Status, p.Message = c.Reason, c.Message
		}
	}
	for _, status := range from.Status.ContainerStatuses {
		if p.Restarts += int(status.RestartCount); status.State.Waiting != nil {
			p.Status, p.Message = status.State.Waiting.Reason, status.State.Waiting.Message
		}
	}
	p.States = statesOf(from)
	if p.Terminating {
		p.Status = "Terminating"
	}
	for _, container := range from.Spec.Containers {
		p.Containers, p.Images = append(p.Containers, container.Name), append(p.Images, container.Image)
		p.Probed = p.Probed || container.LivenessProbe != nil
	}
	if len(p.Containers) > 1 && p.Sidecar != nil && p.Containers[0] == p.Sidecar.Container {
		p.Containers[0], p.Containers[1] = p.Containers[1], p.Containers[0]
	}
	if i := slices.Index(p.Containers, from.Annotations["kubectl.kubernetes.io/default-container"]); i > 0 {
		p.Containers[0], p.Containers[i] = p.Containers[i], p.Containers[0]
	}
	if owner := metav1.GetControllerOf(from); owner != nil {
		p.Owner = Key{from.Namespace, owner.Name, owner.Kind}
		// A Deployment names each ReplicaSet after itself and the hash that it puts on the pods.
		if name, ok := strings.CutSuffix(owner.Name, "-"+from.Labels["pod-template-hash"]); ok && owner.Kind == "ReplicaSet" {
			p.Owner = Key{from.Namespace, name, kube.Deployments.Kind}
		}
	}
	return p
}

// Container is how one container of a pod is doing.
type Container struct {
	Name, Image    string
	State, Message string // Running, or why not
	Ready, Started bool   // Started says that it has a log
	Init           bool
	Restarts       int
	Last           string // how its previous run ended
}

func statesOf(pod *corev1.Pod) (all []Container) {
	statuses := slices.Concat(pod.Status.ContainerStatuses, pod.Status.InitContainerStatuses)
	ending := func(t *corev1.ContainerStateTerminated) string {
		return fmt.Sprintf("%s (exit %d)", cmp.Or(t.Reason, "Ended"), t.ExitCode)
	}
	for i, spec := range slices.Concat(pod.Spec.Containers, pod.Spec.InitContainers) {
		c := Container{Name: spec.Name, Image: spec.Image, State: "Pending", Init: i >= len(pod.Spec.Containers)}
		if at := slices.IndexFunc(statuses, func(s corev1.ContainerStatus) bool { return s.Name == spec.Name }); at >= 0 {
			status := statuses[at]
			c.Ready, c.Restarts, c.Started = status.Ready, int(status.RestartCount), status.State.Waiting == nil || status.RestartCount > 0
			switch state := status.State; {
			case state.Running != nil:
				c.State = string(corev1.PodRunning)
			case state.Waiting != nil:
				c.State, c.Message = state.Waiting.Reason, state.Waiting.Message
			case state.Terminated != nil:
				c.State, c.Message = ending(state.Terminated), state.Terminated.Message
			}
			if last := status.LastTerminationState.Terminated; last != nil {
				c.Last, c.Started = ending(last), true
			}
		}
		all = append(all, c)
	}
	return all
}

func networkOf(namespace string, labels map[string]string, spec *corev1.PodSpec) netpol.Pod {
	pod := netpol.Pod{Namespace: namespace, Labels: labels, HostNetwork: spec.HostNetwork}
	for _, containers := range [][]corev1.Container{spec.Containers, spec.InitContainers} {
		for i := range containers {
			for _, port := range containers[i].Ports {
				if port.Name != "" {
					pod.Ports = append(pod.Ports, netpol.Port{Protocol: cmp.Or(string(port.Protocol), "TCP"), Name: port.Name, First: port.ContainerPort, Last: port.ContainerPort})
				}
			}
		}
	}
	return pod
}

// Owns reports whether the pod is the workload's own, and not another's that its selector happens to match.
func (s *Spec) Owns(p *Pod) bool {
	// The name of a ReplicaSet is cut short when its Deployment's is long.
	cut := p.Owner.Kind == s.Kind && len(p.Owner.Name) > 200 && strings.HasPrefix(s.Name, p.Owner.Name)
	return p.Owner == s.Key || p.Owner == Key{} || cut
}

// ListPods returns the pods that a selector picks: ready ones first, then running ones, the oldest first.
func ListPods(ctx context.Context, c *kube.Client, namespace string, selector netpol.Selector) ([]*Pod, error) {
	objects, err := kube.List[corev1.Pod](ctx, c, kube.Pods.In(namespace).Labelled(selector.String()))
	pods := make([]*Pod, len(objects))
	for i, object := range objects {
		pods[i] = fromPod(kube.Pods, object)
	}
	slices.SortFunc(pods, comparePods)
	return pods, err
}

func comparePods(a, b *Pod) int {
	worth := func(p *Pod) int {
		return slices.Index([]bool{p.Ready && !p.Terminating, p.Running && !p.Terminating, p.Running, true}, true)
	}
	return cmp.Or(worth(a)-worth(b), a.Created.Compare(b.Created), cmp.Compare(a.Name, b.Name))
}

// OwnPods returns the workload's pods, the best to talk to first.
func (s *Spec) OwnPods(ctx context.Context, c *kube.Client) ([]*Pod, error) {
	pods, err := ListPods(ctx, c, s.Namespace, s.Selector)
	return slices.DeleteFunc(pods, func(p *Pod) bool { return !s.Owns(p) }), err
}

// FollowPods hands over the workload's pods, the best first, whenever they change, until ctx ends. With an error they are as last seen.
func (s *Spec) FollowPods(ctx context.Context, c *kube.Client, each func([]*Pod, error)) {
	kube.FollowAll(ctx, c, kube.Pods.In(s.Namespace).Labelled(s.Selector.String()), func(r kube.Resource, from *corev1.Pod) *Pod {
		if pod := fromPod(r, from); s.Owns(pod) {
			return pod
		}
		return nil
	}, func(pods []*Pod, err error) {
		slices.SortFunc(pods, comparePods)
		each(pods, err)
	})
}

// Condition says in a few words how the pod is doing.
func (p *Pod) Condition() string {
	switch {
	case p.Message != "":
		return fmt.Sprintf("%s (%s)", p.Status, p.Message)
	case p.Status == string(corev1.PodRunning) && !p.Ready:
		return "Running, not ready"
	}
	return p.Status
}
