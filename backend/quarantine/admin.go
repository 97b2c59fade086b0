package quarantine

import (
	"context"
	"errors"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kelpie-tui/kelpie/backend/fleet"
	"github.com/kelpie-tui/kelpie/backend/kube"
	"github.com/kelpie-tui/kelpie/backend/netpol"
)

type adminPolicy struct {
	metav1.TypeMeta
	Metadata metav1.ObjectMeta `json:"metadata"`
	Spec     netpol.AdminSpec  `json:"spec"`
}

func adminDeny(ref kube.Ref, record *fleet.Record) adminPolicy {
	policy := adminPolicy{
		TypeMeta: metav1.TypeMeta{APIVersion: ref.APIVersion(), Kind: ref.Kind},
		Metadata: metav1.ObjectMeta{Name: ref.Name, Labels: ours, Annotations: map[string]string{"kelpie/record-in": policyRef(record).String()}},
		Spec: netpol.AdminSpec{
			Subject: netpol.AdminPeer{Pods: &netpol.AdminPods{
				NamespaceSelector: metav1.LabelSelector{MatchLabels: map[string]string{"kubernetes.io/metadata.name": record.Workload.Namespace}},
				PodSelector:       record.Selector.LabelSelector,
			}},
			// Ingress rules can name only pods.
			Ingress: []netpol.AdminRule{{Action: "Deny", From: []netpol.AdminPeer{{Namespaces: &metav1.LabelSelector{}}}}},
			Egress:  []netpol.AdminRule{{Action: "Deny", To: []netpol.AdminPeer{{Networks: []string{"0.0.0.0/0", "::/0"}}}}},
		},
	}
	if ref.Kind == "ClusterNetworkPolicy" {
		policy.Spec.Tier = "Admin"
	}
	return policy
}

// planAdmin overrules the policies that still allow traffic, where the cluster has the means and the user the right.
func (p *Plan) planAdmin(ctx context.Context) {
	w, undo := p.Workload, &p.record.Undo
	live := p.liveAdmin()
	if leaks := len(fleet.ReachOf(p.policies, p.judged()).Allowed) > 0; live == nil && (!leaks || w.Template.HostNetwork) {
		return
	}
	ref, err := p.adminRef(ctx)
	if errors.Is(err, kube.ErrNotServed) {
		return
	}
	step := p.add(AdminDeny, fmt.Sprintf("Create %s, which overrules the policies that allow traffic", ref))
	policy := adminDeny(ref, p.record)
	planned := netpol.FromAdminPolicy(ref.Kind, ref.Name, policy.Spec)
	if live != nil && sameJSON(live, planned) {
		step.Outcome, undo.Admin = InPlace, new(fleet.LinkTo(ref))
		return
	}
	step.write = func(ctx context.Context, writer kube.Writer) error {
		_, err := writer.Create(ctx, ref.Resource, "", policy)
		if kube.IsAlreadyExists(err) {
			_, err = writer.Set(ctx, ref, map[string]any{"/spec": policy.Spec})
		}
		return err
	}
	if err == nil {
		err = step.write(ctx, p.cluster.DryRun())
	}
	if err != nil {
		step.Outcome, step.Detail = Skipped, err.Error()
		return
	}
	if undo.Admin = new(fleet.LinkTo(ref)); live != nil {
		p.policies.Remove(live)
	}
	p.policies.Add(planned)
}

// liveAdmin finds the cluster-wide deny by its name, as it may have outlived the record that listed it.
func (d *draft) liveAdmin() *netpol.Policy { return d.policies.Find("", d.Key().AdminPolicyName()) }

func (d *draft) adminRef(ctx context.Context) (kube.Ref, error) {
	if link := d.record.Undo.Admin; link != nil {
		return link.Ref(), nil
	}
	live := d.liveAdmin()
	for _, q := range fleet.AdminPolicies {
		if live != nil && live.Kind != q.Kind {
			continue
		}
		if served, err := d.cluster.Served(ctx, q); !errors.Is(err, kube.ErrNotServed) {
			return served.Named("", d.Key().AdminPolicyName()), err
		}
	}
	return kube.Ref{}, kube.ErrNotServed
}

func (p *ReleasePlan) planAdmin(ctx context.Context) {
	if p.record.Undo.Admin == nil && p.liveAdmin() == nil {
		return
	}
	ref, err := p.adminRef(ctx)
	step := p.add(AdminDeny, "Delete "+ref.String())
	step.write = func(ctx context.Context, writer kube.Writer) error { return writer.Delete(ctx, ref, "") }
	if err != nil {
		step.fail(err)
	}
}
