// Package netpoltest makes random NetworkPolicies, to compare netpol with itself and with real packets.
package netpoltest

import (
	"fmt"
	"math/rand/v2"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/kelpie-tui/kelpie/backend/netpol"
)

// Ports are those that the policies are about. The first is named http.
var Ports = []int32{8000, 8001}

func pick[T any](r *rand.Rand, choices ...T) T { return choices[r.IntN(len(choices))] }

// Selector returns a random selector on a label whose values are a and b.
func Selector(r *rand.Rand, key string) *metav1.LabelSelector {
	value := pick(r, "a", "b")
	expression := func(operator metav1.LabelSelectorOperator, values ...string) *metav1.LabelSelector {
		return &metav1.LabelSelector{MatchExpressions: []metav1.LabelSelectorRequirement{{Key: key, Operator: operator, Values: values}}}
	}
	return pick(r, &metav1.LabelSelector{}, &metav1.LabelSelector{MatchLabels: map[string]string{key: value}}, &metav1.LabelSelector{MatchLabels: map[string]string{key: value}},
		expression("In", value, "c"), expression("NotIn", value), expression("Exists"), expression("DoesNotExist"))
}

// Policies returns one to three policies about these pods, which have or lack the label role, in namespaces with the label team.
func Policies(r *rand.Rand, pods []netpol.Pod) []*networkingv1.NetworkPolicy {
	peers := func() (all []networkingv1.NetworkPolicyPeer) {
		// One address for the whole rule: kube-router merges a rule's blocks, so that one's exception would cancel another.
		one := pick(r, pods...).IP.String() + "/32"
		block := pick(r, &networkingv1.IPBlock{CIDR: one}, &networkingv1.IPBlock{CIDR: "10.244.0.0/24", Except: []string{one}})
		for range r.IntN(3) {
			all = append(all, pick(r,
				networkingv1.NetworkPolicyPeer{PodSelector: Selector(r, "role")},
				networkingv1.NetworkPolicyPeer{NamespaceSelector: Selector(r, "team")},
				networkingv1.NetworkPolicyPeer{NamespaceSelector: Selector(r, "team"), PodSelector: Selector(r, "role")},
				networkingv1.NetworkPolicyPeer{IPBlock: block}))
		}
		return all
	}
	ports := func() []networkingv1.NetworkPolicyPort {
		number := new(intstr.FromInt32(pick(r, Ports...)))
		return pick(r, nil, nil, []networkingv1.NetworkPolicyPort{{Port: number}}, []networkingv1.NetworkPolicyPort{{Port: number, Protocol: new(corev1.ProtocolUDP)}},
			[]networkingv1.NetworkPolicyPort{{Port: new(intstr.FromInt32(7990)), EndPort: new(pick(r, Ports...))}}, []networkingv1.NetworkPolicyPort{{Protocol: new(corev1.ProtocolTCP)}})
	}
	var policies []*networkingv1.NetworkPolicy
	for i := range 1 + r.IntN(3) {
		policy := &networkingv1.NetworkPolicy{ObjectMeta: metav1.ObjectMeta{Namespace: pick(r, pods...).Namespace, Name: fmt.Sprint("random-", i)}}
		policy.Spec.PodSelector = *Selector(r, "role")
		policy.Spec.PolicyTypes = pick(r, nil, []networkingv1.PolicyType{"Ingress"}, []networkingv1.PolicyType{"Egress"}, []networkingv1.PolicyType{"Ingress", "Egress"})
		for range r.IntN(3) {
			policy.Spec.Ingress = append(policy.Spec.Ingress, networkingv1.NetworkPolicyIngressRule{From: peers(), Ports: ports()})
		}
		for range r.IntN(3) {
			policy.Spec.Egress = append(policy.Spec.Egress, networkingv1.NetworkPolicyEgressRule{To: peers(), Ports: ports()})
		}
		policies = append(policies, policy)
	}
	return policies
}
