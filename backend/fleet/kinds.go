package fleet

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/kelpie-tui/kelpie/backend/kube"
	"github.com/kelpie-tui/kelpie/backend/netpol"
	"github.com/kelpie-tui/kelpie/backend/platform"
)

const (
	nameLabel      = "app.kubernetes.io/name"
	componentLabel = "app.kubernetes.io/component"
)

// Sandboxes is the newest version of that resource.
var Sandboxes = kube.Resource{Group: "agents.x-k8s.io", Version: "v1beta1", Kind: "Sandbox", Plural: "sandboxes"}

func fromDeployment(r kube.Resource, d *appsv1.Deployment) *Spec {
	s := newSpec(r, &d.ObjectMeta, &d.Spec.Template, netpol.NewSelector(d.Spec.Selector))
	s.scale(d.Status.ReadyReplicas, d.Spec.Replicas)
	s.Frozen = d.Spec.Paused
	s.RollingOut = d.Status.ObservedGeneration < d.Generation || !s.Frozen && (int(d.Status.UpdatedReplicas) < s.Replicas || d.Status.Replicas > d.Status.UpdatedReplicas)
	for _, c := range d.Status.Conditions {
		// Available=False only repeats the count.
		if c.Type == appsv1.DeploymentReplicaFailure && c.Status == corev1.ConditionTrue || c.Type == appsv1.DeploymentProgressing && c.Status == corev1.ConditionFalse {
			s.Trouble = c.Message
		}
	}
	return s
}

func fromStatefulSet(r kube.Resource, set *appsv1.StatefulSet) *Spec {
	s := newSpec(r, &set.ObjectMeta, &set.Spec.Template, netpol.NewSelector(set.Spec.Selector))
	s.scale(set.Status.ReadyReplicas, set.Spec.Replicas)
	if strategy := set.Spec.UpdateStrategy; strategy.Type != appsv1.OnDeleteStatefulSetStrategyType {
		if s.Partition = new(int32); strategy.RollingUpdate != nil {
			s.Partition = cmp.Or(strategy.RollingUpdate.Partition, s.Partition)
		}
	}
	s.Frozen = s.Partition != nil && s.Replicas > 0 && int(*s.Partition) >= s.Replicas
	s.RollingOut = set.Status.ObservedGeneration < set.Generation || s.Partition != nil && !s.Frozen && set.Status.CurrentRevision != set.Status.UpdateRevision
	return s
}

func fromJob(r kube.Resource, job *batchv1.Job) *Spec {
	// The Job's own selector is its UID, which a Job made again would escape.
	selector := netpol.NewSelector(job.Spec.Selector)
	for _, key := range []string{"job-name", batchv1.JobNameLabel} {
		if name := job.Spec.Template.Labels[key]; name == job.Name {
			selector = netpol.Selecting(map[string]string{key: name})
		}
	}
	s := newSpec(r, &job.ObjectMeta, &job.Spec.Template, selector)
	s.Type = cmp.Or(s.Type, Agent)
	s.scale(*cmp.Or(job.Status.Ready, new(int32)), job.Spec.Parallelism)
	if job.Spec.Suspend != nil && *job.Spec.Suspend {
		s.Replicas, s.Idle = 0, "suspended"
	}
	for _, c := range job.Status.Conditions {
		if c.Status == corev1.ConditionTrue && c.Type == batchv1.JobComplete {
			s.Replicas, s.Idle = 0, "a Job that has completed"
		} else if c.Status == corev1.ConditionTrue && c.Type == batchv1.JobFailed {
			s.Replicas, s.Idle = 0, "a Job that has failed: "+cmp.Or(c.Message, c.Reason)
		}
	}
	return s
}

// sandbox is an agents.x-k8s.io Sandbox in either version.
type sandbox struct {
	metav1.ObjectMeta `json:"metadata"`
	Spec              struct {
		PodTemplate   corev1.PodTemplateSpec `json:"podTemplate"`
		Replicas      *int32                 `json:"replicas"`      // v1alpha1
		OperatingMode string                 `json:"operatingMode"` // v1beta1
	} `json:"spec"`
	Status struct {
		Selector   string     `json:"selector"`
		Conditions Conditions `json:"conditions"`
	} `json:"status"`
}

func fromSandbox(r kube.Resource, box *sandbox) *Spec {
	// A Sandbox has no selector. Its controller labels the pod and names that label in the status.
	template := &box.Spec.PodTemplate
	own, _ := labels.ConvertSelectorToLabelsMap(box.Status.Selector)
	switch {
	case len(own) > 0:
		template.Labels = labels.Merge(template.Labels, own)
	case template.Labels[nameLabel] != "":
		own = labels.Set{nameLabel: template.Labels[nameLabel]}
	default:
		own = maps.Clone(template.Labels)
	}
	s := newSpec(r, &box.ObjectMeta, template, netpol.Selecting(own))
	ready := box.Status.Conditions.Find("Ready")
	if s.scale(0, box.Spec.Replicas); box.Spec.OperatingMode == "Suspended" {
		s.Replicas, s.Idle = 0, "suspended"
	}
	if ready.Status == "True" {
		s.Ready = s.Replicas
	} else {
		s.Trouble = ready.Message
	}
	return s
}

func (s *Spec) scale(ready int32, wanted *int32) {
	if s.Ready, s.Replicas = int(ready), 1; wanted != nil {
		s.Replicas = int(*wanted)
	}
	if s.Replicas == 0 {
		s.Idle = "scaled to zero"
	}
}

func newSpec(r kube.Resource, meta *metav1.ObjectMeta, template *corev1.PodTemplateSpec, selector netpol.Selector) *Spec {
	if maps.Equal(internLabels(meta.Labels), template.Labels) {
		template.Labels = meta.Labels
	} else {
		internLabels(template.Labels)
	}
	s := &Spec{
		Key: Key{meta.Namespace, meta.Name, r.Kind}, Resource: r, UID: meta.UID, Created: meta.CreationTimestamp.Time,
		Generation: meta.Generation, Labels: meta.Labels, Selector: selector,
		Type:           Type(platform.Lookup(meta.Labels, "type")),
		Protocol:       protocolOf(meta.Labels),
		Transport:      platform.Lookup(meta.Labels, "transport"),
		Framework:      platform.Lookup(meta.Labels, "framework"),
		Description:    platform.Lookup(meta.Annotations, "description"),
		Template:       networkOf(meta.Namespace, template.Labels, &template.Spec),
		ServiceAccount: cmp.Or(template.Spec.ServiceAccountName, template.Spec.DeprecatedServiceAccount, "default"),
	}
	if skills := platform.Lookup(meta.Annotations, "skills"); skills != "" {
		_ = json.Unmarshal([]byte(skills), &s.DeclaredSkills) // only a stand-in for the card, so a bad one is just absent
	}
	s.GitOps, s.Stopped = gitOpsOf(meta), meta.Annotations[StopAnnotation] == string(s.UID)
	if template.Labels[FenceLabel] != "" || meta.Annotations[BackupAnnotation] != "" {
		// A workload made from another's manifest has its marks too.
		if backup := readBackup(s.Key, meta.Annotations); backup.UID == s.UID || backup.Damage != nil {
			s.Fenced, s.backup = true, backup
		}
	}
	for _, container := range template.Spec.Containers {
		s.Images = append(s.Images, container.Image)
	}
	s.Env = envOf(&template.Spec)
	for _, env := range s.Env.Vars {
		if slices.Contains(ToolVariables, env.Name) {
			s.ToolURLs = append(s.ToolURLs, SplitURLs(env.Value)...)
		}
	}
	return s
}

func gitOpsOf(meta *metav1.ObjectMeta) string {
	switch {
	case meta.Annotations["argocd.argoproj.io/tracking-id"] != "", meta.Labels["argocd.argoproj.io/instance"] != "":
		return "Argo CD"
	case meta.Labels["kustomize.toolkit.fluxcd.io/name"] != "", meta.Labels["helm.toolkit.fluxcd.io/name"] != "":
		return "Flux"
	}
	return ""
}

func protocolOf(set map[string]string) string {
	for _, spelling := range platform.Spellings {
		for _, protocol := range []string{"a2a", "mcp"} {
			if _, ok := set["protocol."+spelling.Key(protocol)]; ok {
				return protocol
			}
		}
	}
	return cmp.Or(platform.Lookup(set, "protocol"), platform.Lookup(set, "agent-protocol"))
}
