//go:build node

package e2e

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net/netip"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kelpie-tui/kelpie/backend/kube"
	"github.com/kelpie-tui/kelpie/backend/netpol"
	"github.com/kelpie-tui/kelpie/backend/netpol/netpoltest"
	"github.com/kelpie-tui/kelpie/internal/fixture"
)

func TestNodePacketsDoWhatNetpolPredicts(t *testing.T) {
	sites := map[string]*site{"a": node(t), "b": node(t)}
	var pods []corev1.Pod
	var models []netpol.Pod
	for i, place := range [][2]string{{"a", "role: a"}, {"a", "role: b"}, {"b", "role: a"}, {"b", "other: x"}} {
		s, name := sites[place[0]], fmt.Sprint("pod-", i)
		s.patch(kube.Namespaces, s.namespace, `{"metadata":{"labels":{"team":"`+place[0]+`"}}}`)
		s.apply(fmt.Sprintf("{apiVersion: v1, kind: Pod, metadata: {name: %s, labels: {app.kubernetes.io/name: %[1]s, %s}}, spec: %s}", name, place[1], podSpec()))
		pod := s.pod(name)
		pods, models = append(pods, pod), append(models, netpol.Pod{Namespace: pod.Namespace, Labels: pod.Labels, IP: netip.MustParseAddr(pod.Status.PodIP)})
	}

	s, seen := sites["a"], map[string]int{}
	// check waits until every connection between the pods does what the policies predict.
	check := func(seed uint64, policies []*networkingv1.NetworkPolicy) {
		var set netpol.Set
		for team, s := range sites {
			set.SetNamespace(s.namespace, map[string]string{"team": team})
			s.must(s.DeleteAllOf(t.Context(), new(networkingv1.NetworkPolicy), client.InNamespace(s.namespace)))
		}
		for _, policy := range policies {
			set.Add(netpol.FromNetworkPolicy(policy)) // before the server fills in its defaults
			defaulted := policy.DeepCopy()
			s.must(s.Create(t.Context(), defaulted, client.DryRunAll))
			// One policy for each direction means the same. kube-router lets the egress rule of
			// a policy with both open the ingress of the other pods that it selects, against the API's rules.
			for _, direction := range defaulted.Spec.PolicyTypes {
				half := policy.DeepCopy()
				half.Name, half.Spec.PolicyTypes = policy.Name+"-"+strings.ToLower(string(direction)), []networkingv1.PolicyType{direction}
				s.must(s.Create(t.Context(), half))
			}
		}
		for i, from := range models {
			var addresses, want []string
			for _, to := range slices.Delete(slices.Clone(models), i, i+1) {
				for _, port := range netpoltest.Ports {
					out, _ := set.Admits(netpol.Egress, from, to, "TCP", port)
					in, _ := set.Admits(netpol.Ingress, from, to, "TCP", port)
					result := map[bool]string{true: "open", false: "shut"}[in && out]
					addresses, want = append(addresses, fmt.Sprintf("%s:%d", to.IP, port)), append(want, result)
					seen[result]++
				}
			}
			fixture.Eventually(t, func() error {
				if got := s.dial(pods[i], addresses...); !slices.Equal(got, want) {
					text, _ := json.Marshal(policies)
					return fmt.Errorf("seed %d, from %+v to %v:\npackets   %v\npredicted %v\n%s", seed, from, addresses, got, want, text)
				}
				return nil
			})
		}
	}
	for seed := range uint64(50) {
		check(seed, netpoltest.Policies(rand.New(rand.NewPCG(seed, 0)), models))
	}
	if t.Logf("connections: %v", seen); min(seen["open"], seen["shut"]) < 200 {
		t.Errorf("the policies are too one-sided to show much: %v", seen)
	}
}
