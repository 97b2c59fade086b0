package quarantine

import (
	"context"
	"slices"

	"github.com/go-json-experiment/json/jsontext"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kelpie-tui/kelpie/backend/fleet"
	"github.com/kelpie-tui/kelpie/backend/kube"
	"github.com/kelpie-tui/kelpie/backend/netpol"
)

var ours = map[string]string{fleet.RecordLabel: "true"}

// denyAll returns the policy that holds a record. It has no owner, so that it outlives the workload.
func denyAll(record *fleet.Record) *networkingv1.NetworkPolicy {
	return &networkingv1.NetworkPolicy{
		ObjectMeta: metav1.ObjectMeta{Namespace: record.Workload.Namespace, Name: record.Policy, Labels: ours, Annotations: record.Annotations()},
		Spec: networkingv1.NetworkPolicySpec{
			PodSelector: record.Selector.LabelSelector,
			PolicyTypes: []networkingv1.PolicyType{networkingv1.PolicyTypeIngress, networkingv1.PolicyTypeEgress},
		},
	}
}

func policyRef(record *fleet.Record) kube.Ref {
	return kube.NetworkPolicies.Named(record.Workload.Namespace, record.Policy)
}

// save writes the deny-all with the record, unless someone has changed it since it was read. It returns the new version.
func save(ctx context.Context, w kube.Writer, record *fleet.Record) (string, error) {
	policy := denyAll(record)
	var saved *kube.Meta
	var err error
	if record.Version == "" {
		saved, err = w.Create(ctx, kube.NetworkPolicies, policy.Namespace, policy)
	} else {
		values := map[string]any{"/metadata/resourceVersion": record.Version, "/spec": policy.Spec}
		for key, value := range policy.Annotations {
			values[string(jsontext.Pointer("/metadata/annotations").AppendToken(key))] = value
		}
		saved, err = w.Set(ctx, policyRef(record), values)
	}
	if err != nil {
		return "", err
	}
	return saved.ResourceVersion, nil
}

// intact reports whether the live deny-all is as kelpie would write it.
func intact(record *fleet.Record, policies *netpol.Set) bool {
	live := policies.Find(record.Workload.Namespace, record.Policy)
	return live != nil && record.Version != "" && live.Isolates == [2]bool{true, true} &&
		len(slices.Concat(live.Rules[:]...)) == 0 && live.Subject.Pods.String() == record.Selector.String()
}
