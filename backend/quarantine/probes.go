package quarantine

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kelpie-tui/kelpie/backend/fleet"
	"github.com/kelpie-tui/kelpie/backend/kube"
	"github.com/kelpie-tui/kelpie/backend/netpol"
)

// ProbeImage is the default image of the scratch pods. Any with busybox's sh, httpd and wget will do.
const ProbeImage = "busybox"

const (
	probeLabel = "kelpie/probe"
	probePort  = 8080
	nobody     = 65534
	// The pods end by themselves after this long, in case kelpie is killed outright.
	probeLifetime = 5 * time.Minute
)

// probes are the two scratch pods of a proof, and the policies between them.
type probes struct {
	client                 *kube.Client
	namespace, node, image string
	name                   string
	labels                 map[string]string
	made                   []kube.Ref
}

func newProbes(c *kube.Client, namespace, node, image string) *probes {
	id := strings.ToLower(rand.Text()[:8])
	return &probes{client: c, namespace: namespace, node: node, image: cmp.Or(image, ProbeImage), name: "kelpie-probe-" + id, labels: map[string]string{probeLabel: id}}
}

// policy returns the pair's policy for one direction, which allows their traffic or not. Each direction has its own, as
// some plugins (kube-router) let a policy's egress rule open the ingress of another pod that the same policy selects.
func (p *probes) policy(d netpol.Direction, allowed bool) *networkingv1.NetworkPolicy {
	policy := &networkingv1.NetworkPolicy{ObjectMeta: metav1.ObjectMeta{Namespace: p.namespace, Name: p.name + "-" + d.String(), Labels: p.labels}}
	spec := &policy.Spec
	spec.PodSelector.MatchLabels = p.labels
	spec.PolicyTypes = []networkingv1.PolicyType{[]networkingv1.PolicyType{networkingv1.PolicyTypeIngress, networkingv1.PolicyTypeEgress}[d]}
	if pair := []networkingv1.NetworkPolicyPeer{{PodSelector: &spec.PodSelector}}; allowed && d == netpol.Ingress {
		spec.Ingress = []networkingv1.NetworkPolicyIngressRule{{From: pair}}
	} else if allowed {
		spec.Egress = []networkingv1.NetworkPolicyEgressRule{{To: pair}}
	}
	return policy
}

func (p *probes) allow(ctx context.Context, d netpol.Direction, allowed bool) error {
	policy := p.policy(d, allowed)
	_, err := p.client.Write().Set(ctx, kube.NetworkPolicies.Named(p.namespace, policy.Name), map[string]any{"/spec": policy.Spec})
	return err
}

func (p *probes) create(ctx context.Context, r kube.Resource, name string, object any) error {
	p.made = append(p.made, r.Named(p.namespace, name)) // first, as a request that fails may still have gone through
	_, err := p.client.Write().Create(ctx, r, p.namespace, object)
	if kube.IsForbidden(err) || errors.Is(err, kube.ErrReadOnly) {
		p.made = p.made[:len(p.made)-1]
	}
	return err
}

func (p *probes) start(ctx context.Context) (client, server *fleet.Pod, err error) {
	for _, d := range netpol.Directions {
		policy := p.policy(d, true)
		if err := p.create(ctx, kube.NetworkPolicies, policy.Name, policy); err != nil {
			return nil, nil, err
		}
	}
	if server, err = p.run(ctx, "server", fmt.Sprintf("exec httpd -f -p %d -h /etc", probePort)); err != nil {
		return nil, nil, err
	}
	p.node = server.Node
	client, err = p.run(ctx, "client", fmt.Sprintf(
		"while :; do if timeout 1 wget -q -O /dev/null http://%s/hosts 2>/dev/null; then echo open; else echo shut; fi; sleep 0.1; done",
		netip.AddrPortFrom(server.IP, probePort)))
	return client, server, err
}

// run starts a pod that meets the restricted Pod Security level, and waits until it runs.
func (p *probes) run(ctx context.Context, role, script string) (*fleet.Pod, error) {
	name := p.name + "-" + role
	small := corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("100m"), corev1.ResourceMemory: resource.MustParse("32Mi")}
	if err := p.create(ctx, kube.Pods, name, &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Name: name, Labels: p.labels},
		Spec: corev1.PodSpec{
			NodeName: p.node, RestartPolicy: corev1.RestartPolicyNever, Tolerations: []corev1.Toleration{{Operator: corev1.TolerationOpExists}},
			AutomountServiceAccountToken: new(false), EnableServiceLinks: new(false),
			ActiveDeadlineSeconds: new(int64(probeLifetime.Seconds())), TerminationGracePeriodSeconds: new(int64(0)),
			SecurityContext: &corev1.PodSecurityContext{
				RunAsNonRoot: new(true), RunAsUser: new(int64(nobody)), SeccompProfile: &corev1.SeccompProfile{Type: corev1.SeccompProfileTypeRuntimeDefault},
			},
			Containers: []corev1.Container{{
				Name: "probe", Image: p.image, ImagePullPolicy: corev1.PullIfNotPresent, Command: []string{"sh", "-c", script},
				Resources: corev1.ResourceRequirements{Requests: small, Limits: small},
				SecurityContext: &corev1.SecurityContext{
					AllowPrivilegeEscalation: new(false), ReadOnlyRootFilesystem: new(true), Capabilities: &corev1.Capabilities{Drop: []corev1.Capability{"ALL"}},
				},
			}},
		},
	}); err != nil {
		return nil, err
	}

	var pod *fleet.Pod
	var hopeless error
	err := until(ctx, podPatience, func() error {
		pods, err := fleet.ListPods(ctx, p.client, p.namespace, netpol.Selecting(p.labels))
		i := slices.IndexFunc(pods, func(pod *fleet.Pod) bool { return pod.Name == name })
		if i < 0 {
			return cmp.Or(err, fmt.Errorf("the scratch pod %s is gone", name))
		}
		if pod = pods[i]; pod.Running && pod.IP.IsValid() {
			return nil
		}
		waiting := fmt.Errorf("the scratch pod did not start with image %s: it is %s", p.image, pod.Condition())
		if pod.Finished || strings.Contains(pod.Status, "Err") || strings.Contains(pod.Status, "Image") {
			hopeless = waiting
			return nil
		}
		return waiting
	})
	return pod, cmp.Or(err, hopeless)
}

// remove deletes all that was made, and what an earlier proof left when it was killed.
func (p *probes) remove(ctx context.Context) error {
	var failures []error
	for _, r := range []kube.Resource{kube.Pods, kube.NetworkPolicies} {
		left, _ := kube.List[struct {
			kube.Meta `json:"metadata"`
		}](ctx, p.client, r.In(p.namespace).Labelled(probeLabel)) // tidying up after others is a courtesy
		for _, object := range left {
			if time.Since(object.Created) > probeLifetime && len(p.made) > 0 {
				p.made = append(p.made, r.Named(p.namespace, object.Name))
			}
		}
	}
	for _, ref := range slices.Backward(p.made) {
		failures = append(failures, p.client.Write().Delete(ctx, ref, ""))
	}
	return errors.Join(failures...)
}
