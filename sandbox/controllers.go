package sandbox

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"hash/fnv"
	"maps"
	"slices"
	"strconv"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/rand"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kelpie-tui/kelpie/backend/fleet"
	"github.com/kelpie-tui/kelpie/backend/kube"
	"github.com/kelpie-tui/kelpie/sandbox/peers"
)

// simulated marks the workloads that the stand-ins act on, and the pods that they make. Its value on a pod is the workload's UID.
const simulated = "sandbox.kelpie/simulated"

var workloadKinds = []kube.Resource{kube.Deployments, kube.StatefulSets, kube.Jobs, sandboxes, fleet.Sandboxes}

func listOf(r kube.Resource) *unstructured.UnstructuredList {
	list := new(unstructured.UnstructuredList)
	list.SetGroupVersionKind(schema.GroupVersionKind{Group: r.Group, Version: r.Version, Kind: r.Kind + "List"})
	return list
}

// controller keeps pods and operator policies in step with the simulated workloads.
type controller struct {
	*Cluster
	revisions map[types.UID][]corev1.PodTemplateSpec // the last is the one that pods are made from
	reported  map[types.UID]string                   // the status last written
}

func (c *Cluster) control(ctx context.Context) {
	changed := c.changed
	var served []kube.Resource
	for _, r := range append(slices.Clip(workloadKinds), kube.Pods) {
		if meta.IsNoMatchError(c.List(ctx, listOf(r), client.Limit(1))) {
			continue
		}
		if r != kube.Pods {
			served = append(served, r)
		}
		c.running.Go(func() {
			for ctx.Err() == nil {
				if watcher, err := c.Watch(ctx, listOf(r)); err == nil {
					for range watcher.ResultChan() {
						changed.Set()
					}
				}
				time.Sleep(50 * time.Millisecond)
			}
		})
	}
	ctl := &controller{c, map[types.UID][]corev1.PodTemplateSpec{}, map[types.UID]string{}}
	for {
		select {
		case <-changed:
		case <-ctx.Done():
			return
		}
		if err := ctl.reconcile(ctx, served); err != nil {
			time.AfterFunc(50*time.Millisecond, changed.Set)
		}
	}
}

// SetOperatorDown stops or starts the operator's stand-in for one namespace.
func (c *Cluster) SetOperatorDown(namespace string, down bool) {
	c.operatorDown.Store(namespace, down)
	c.changed.Set()
}

// managed is the fields that the stand-ins read, of any workload kind.
type managed struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata"`
	Spec              struct {
		Replicas       *int                             `json:"replicas"`
		Paused         bool                             `json:"paused"`
		Suspend        bool                             `json:"suspend"`
		OperatingMode  string                           `json:"operatingMode"`
		UpdateStrategy appsv1.StatefulSetUpdateStrategy `json:"updateStrategy"`
		Selector       *metav1.LabelSelector            `json:"selector"`
		Template       *corev1.PodTemplateSpec          `json:"template"`
		PodTemplate    *corev1.PodTemplateSpec          `json:"podTemplate"`
	} `json:"spec"`
}

func (c *controller) reconcile(ctx context.Context, kinds []kube.Resource) error {
	var pods corev1.PodList
	var policies networkingv1.NetworkPolicyList
	if err := errors.Join(c.List(ctx, &pods), c.List(ctx, &policies, client.HasLabels{simulated})); err != nil {
		return err
	}
	byOwner := map[string][]corev1.Pod{}
	for _, pod := range pods.Items {
		byOwner[pod.Labels[simulated]] = append(byOwner[pod.Labels[simulated]], pod)
	}
	failures := []error{c.refuse(ctx, byOwner[""])}
	delete(byOwner, "")
	for _, kind := range kinds {
		list := listOf(kind)
		if err := c.List(ctx, list, client.HasLabels{simulated}); err != nil {
			return err
		}
		for _, object := range list.Items {
			var w managed
			if err := runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, &w); err != nil {
				return err
			}
			w.Spec.Template = cmp.Or(w.Spec.Template, w.Spec.PodTemplate)
			failures = append(failures, c.follow(ctx, &w, policies.Items), c.scale(ctx, &w, &object, byOwner[string(w.UID)]))
			delete(byOwner, string(w.UID))
		}
	}
	for _, orphans := range byOwner {
		failures = append(failures, c.remove(ctx, orphans))
	}
	return errors.Join(failures...)
}

// follow keeps the operator's policy on every label of the pod template, as the operator does.
func (c *controller) follow(ctx context.Context, w *managed, policies []networkingv1.NetworkPolicy) error {
	if down, _ := c.operatorDown.Load(w.Namespace); down == true {
		return nil
	}
	for _, policy := range policies {
		if policy.Namespace == w.Namespace && policy.Name == w.Name+"-signature-policy" && !maps.Equal(policy.Spec.PodSelector.MatchLabels, w.Spec.Template.Labels) {
			policy.Spec.PodSelector.MatchLabels = w.Spec.Template.Labels
			return c.Update(ctx, &policy)
		}
	}
	return nil
}

// refuse says why a pod that is not the sandbox's own does not start.
func (c *controller) refuse(ctx context.Context, pods []corev1.Pod) error {
	for _, pod := range pods {
		if pod.Spec.NodeName == nodeName && pod.Status.ContainerStatuses == nil {
			pod.Status.ContainerStatuses = []corev1.ContainerStatus{{Name: pod.Spec.Containers[0].Name, State: corev1.ContainerState{
				Waiting: &corev1.ContainerStateWaiting{Reason: "ErrImageNeverPull", Message: "the sandbox runs no containers"},
			}}}
			return client.IgnoreNotFound(c.Status().Update(ctx, &pod))
		}
	}
	return nil
}

func (c *controller) remove(ctx context.Context, pods []corev1.Pod) error {
	for _, pod := range pods {
		if err := client.IgnoreNotFound(c.Delete(ctx, &pod, client.GracePeriodSeconds(0))); err != nil {
			return err
		}
		c.kubelet.endPod(pod.Namespace + "/" + pod.Name)
	}
	return nil
}

func hashOf(template corev1.PodTemplateSpec) string {
	hash := fnv.New32a()
	fmt.Fprint(hash, labels.Set(template.Labels).String(), template.Annotations["kubectl.kubernetes.io/restartedAt"], template.Spec.Containers[0].Image)
	return rand.SafeEncodeString(strconv.Itoa(int(hash.Sum32())))
}

// scale makes the workload's pods what its spec asks for. A paused or partitioned one keeps to its last revision.
func (c *controller) scale(ctx context.Context, w *managed, object *unstructured.Unstructured, pods []corev1.Pod) error {
	want := *cmp.Or(w.Spec.Replicas, new(1))
	if w.Spec.Suspend || w.Spec.OperatingMode == "Suspended" {
		want = 0
	}
	update, history := w.Spec.UpdateStrategy.RollingUpdate, c.revisions[w.UID]
	held := w.Spec.Paused || want > 0 && update != nil && update.Partition != nil && int(*update.Partition) >= want
	if len(history) == 0 || !held && hashOf(history[len(history)-1]) != hashOf(*w.Spec.Template) {
		history = append(history, *w.Spec.Template)
		if err := c.keepRevision(ctx, w, len(history)); err != nil {
			return err
		}
		c.revisions[w.UID] = history
	}
	template := history[len(history)-1]

	var kept, surplus []corev1.Pod
	for _, pod := range pods {
		if current := pod.Labels["pod-template-hash"] == hashOf(template); len(kept) < want && pod.DeletionTimestamp == nil && (current || w.Spec.UpdateStrategy.Type == appsv1.OnDeleteStatefulSetStrategyType) {
			kept = append(kept, pod)
		} else {
			surplus = append(surplus, pod)
		}
	}
	if err := c.remove(ctx, surplus); err != nil {
		return err
	}
	ready := 0
	for i := range want {
		if i >= len(kept) {
			pod := newPod(w, template)
			if err := c.Create(ctx, pod); err != nil {
				return err
			}
			kept = append(kept, *pod)
		}
		running, err := c.start(ctx, w, &kept[i])
		if err != nil {
			return err
		} else if running {
			ready++
		}
	}
	return c.report(ctx, w, object, want, ready)
}

func (c *controller) keepRevision(ctx context.Context, w *managed, number int) error {
	if w.Kind != kube.Deployments.Kind {
		return nil
	}
	return client.IgnoreAlreadyExists(c.Create(ctx, &appsv1.ReplicaSet{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: w.Namespace, Name: fmt.Sprintf("%.240s-%s", w.Name, hashOf(*w.Spec.Template)), Labels: w.Spec.Template.Labels,
			Annotations: map[string]string{"deployment.kubernetes.io/revision": strconv.Itoa(number)},
		},
		Spec: appsv1.ReplicaSetSpec{Selector: w.Spec.Selector, Template: *w.Spec.Template},
	}))
}

func newPod(w *managed, template corev1.PodTemplateSpec) *corev1.Pod {
	hash := hashOf(template)
	owner := metav1.NewControllerRef(w, w.GroupVersionKind())
	if w.Kind == kube.Deployments.Kind {
		owner.Kind, owner.Name = "ReplicaSet", fmt.Sprintf("%.240s-%s", w.Name, hash)
	}
	pod := &corev1.Pod{Spec: *template.Spec.DeepCopy(), ObjectMeta: metav1.ObjectMeta{
		Namespace: w.Namespace, GenerateName: fmt.Sprintf("%.57s-", owner.Name), OwnerReferences: []metav1.OwnerReference{*owner},
		Labels: labels.Merge(template.Labels, labels.Set{"pod-template-hash": hash, simulated: string(w.UID)}), Annotations: template.Annotations,
	}}
	pod.Spec.NodeName = nodeName
	inject(&pod.Spec, peers.SidecarMode(template.Annotations["sandbox.kelpie/sidecar"]))
	return pod
}

// inject adds the sidecar to a pod, as the operator's webhook does.
func inject(spec *corev1.PodSpec, mode peers.SidecarMode) {
	const image = "registry.example.com/rossoctl/authbridge"
	if mode == peers.Redirect {
		spec.Containers = append(spec.Containers, corev1.Container{Name: "envoy-proxy", Image: image})
	} else if mode != "" {
		spec.Containers[0].Ports[0].ContainerPort = movedPort
		spec.Containers = append(spec.Containers, corev1.Container{Name: "authbridge-proxy", Image: image, Ports: []corev1.ContainerPort{{ContainerPort: appPort}}})
	}
}

// start gives a new pod its status, and reports whether it runs.
func (c *controller) start(ctx context.Context, w *managed, pod *corev1.Pod) (bool, error) {
	name := pod.Namespace + "/" + pod.Name
	c.kubelet.startPod(name, w.Namespace+"/"+w.Name)
	app, _ := c.kubelet.appOf(name)
	runs := app != nil && app.ports != nil
	if pod.Status.Phase == corev1.PodRunning {
		return runs, nil
	}
	container, ready := corev1.ContainerStatus{Name: pod.Spec.Containers[0].Name, Ready: runs}, corev1.ConditionTrue
	if container.State.Running = new(corev1.ContainerStateRunning); !runs {
		ready, container.RestartCount = corev1.ConditionFalse, 6
		container.State = corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: "CrashLoopBackOff", Message: "back-off 5m0s restarting failed container"}}
		container.LastTerminationState.Terminated = &corev1.ContainerStateTerminated{Reason: "Error", ExitCode: 1}
		err := c.Create(ctx, &corev1.Event{
			ObjectMeta: metav1.ObjectMeta{Namespace: pod.Namespace, Name: pod.Name}, InvolvedObject: corev1.ObjectReference{Kind: "Pod", Namespace: pod.Namespace, Name: pod.Name},
			Type: corev1.EventTypeWarning, Reason: "BackOff", Message: "Back-off restarting failed container " + container.Name, Count: 6,
		})
		if client.IgnoreAlreadyExists(err) != nil {
			return false, err
		}
	}
	pod.Status = corev1.PodStatus{
		Phase: corev1.PodRunning, Conditions: []corev1.PodCondition{{Type: corev1.PodReady, Status: ready}}, ContainerStatuses: []corev1.ContainerStatus{container},
	}
	for _, sidecar := range pod.Spec.Containers[1:] {
		pod.Status.ContainerStatuses = append(pod.Status.ContainerStatuses, corev1.ContainerStatus{Name: sidecar.Name, Ready: true, State: corev1.ContainerState{Running: new(corev1.ContainerStateRunning)}})
	}
	return runs, c.Status().Update(ctx, pod)
}

func (c *controller) report(ctx context.Context, w *managed, object *unstructured.Unstructured, want, ready int) error {
	status := fmt.Sprintf(`{"observedGeneration":%d,"replicas":%d,"updatedReplicas":%[2]d,"readyReplicas":%d,"availableReplicas":%[3]d}`, w.Generation, want, ready)
	switch w.Kind {
	case kube.Jobs.Kind:
		status = fmt.Sprintf(`{"active":%d,"ready":%d}`, want, ready)
	case sandboxes.Kind:
		status = fmt.Sprintf(`{"conditions":[{"type":"Ready","status":%q,"reason":"Simulated","message":"","lastTransitionTime":%q}]}`,
			map[bool]string{true: "True", false: "False"}[ready > 0], w.CreationTimestamp.UTC().Format(time.RFC3339))
	}
	if c.reported[w.UID] == status {
		return nil
	}
	err := c.Status().Patch(ctx, object, client.RawPatch(types.MergePatchType, []byte(`{"status":`+status+`}`)))
	if err == nil {
		c.reported[w.UID] = status
		c.settled.Store(w.Namespace+"/"+w.Name, true)
	}
	return client.IgnoreNotFound(err)
}
