package fleet

import (
	networkingv1 "k8s.io/api/networking/v1"

	"github.com/kelpie-tui/kelpie/backend/kube"
	"github.com/kelpie-tui/kelpie/backend/netpol"
)

// policy is a NetworkPolicy, with the record that it carries if it is one of ours.
type policy struct {
	*netpol.Policy
	record *Record
}

func fromNetworkPolicy(_ kube.Resource, from *networkingv1.NetworkPolicy) *policy {
	internLabels(from.Spec.PodSelector.MatchLabels)
	p := &policy{Policy: netpol.FromNetworkPolicy(from)}
	owner := from.Labels["managed-by"]
	p.Operator = owner == "rossoctl-operator" || owner == "kagenti-operator"
	if _, ours := from.Labels[RecordLabel]; ours && from.Annotations["kelpie/workload"] != "" {
		p.record = readRecord(Key{from.Namespace, from.Annotations["kelpie/workload"], from.Annotations["kelpie/kind"]}, from.Annotations)
		p.record.Policy, p.record.Version, p.record.Selector = from.Name, from.ResourceVersion, p.Subject.Pods
	}
	return p
}

// AdminPolicies are the cluster-wide kinds that can overrule a NetworkPolicy, the newest first.
var AdminPolicies = []kube.Query{
	{Resource: adminResource("v1beta1", "ClusterNetworkPolicy", "clusternetworkpolicies"), Older: []string{"v1alpha2"}},
	{Resource: adminResource("v1alpha1", "AdminNetworkPolicy", "adminnetworkpolicies")},
}

// BaselinePolicies is the kind that decides where no other policy does.
var BaselinePolicies = kube.Query{Resource: adminResource("v1alpha1", "BaselineAdminNetworkPolicy", "baselineadminnetworkpolicies")}

func adminResource(version, kind, plural string) kube.Resource {
	return kube.Resource{Group: "policy.networking.k8s.io", Version: version, Kind: kind, Plural: plural}
}

type adminPolicy struct {
	kube.Meta `json:"metadata"`
	Spec      netpol.AdminSpec `json:"spec"`
}

func fromAdminPolicy(r kube.Resource, from *adminPolicy) *policy {
	return &policy{Policy: netpol.FromAdminPolicy(r.Kind, from.Name, from.Spec)}
}
