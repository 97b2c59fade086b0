package quarantine

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kelpie-tui/kelpie/backend/fleet"
	"github.com/kelpie-tui/kelpie/backend/gateway"
	"github.com/kelpie-tui/kelpie/backend/kube"
)

// planRegistrations withdraws a tool from the MCP Gateway, so that callers stop being offered it.
func (p *Plan) planRegistrations(ctx context.Context) {
	if p.Workload.Type != fleet.Tool {
		return
	}
	services, err := p.Workload.Services(ctx, p.cluster.Client)
	if err == nil {
		p.registrations, err = gateway.RegistrationsOf(ctx, p.cluster.Client, services)
	}
	if err != nil {
		step := p.add(Withdraw, "Withdraw it from the MCP Gateway, if it is registered there")
		step.Outcome, step.Detail = Skipped, err.Error()
		return
	}
	for _, r := range p.registrations {
		step := p.add(Withdraw, fmt.Sprintf("Disable %s at the MCP Gateway", r.Ref))
		undo := fleet.Registration{Link: fleet.LinkTo(r.Ref), UID: r.UID}
		switch r.Spec.State {
		case gateway.Disabled:
			step.Outcome = InPlace
			continue
		case "":
			step.Text = fmt.Sprintf("Save and delete %s, as this gateway cannot disable it", r.Ref)
			if r.Namespace != p.Namespace {
				step.Outcome, step.Detail = Skipped, "it is in another namespace, where a record must not be able to create objects; delete it by hand"
				continue
			}
			if undo.Saved, err = manifest(ctx, p.cluster.Client, r.Ref); err != nil {
				step.fail(err)
				continue
			}
			step.write = func(ctx context.Context, writer kube.Writer) error { return writer.Delete(ctx, r.Ref, "") }
		default:
			step.write = setState(undo, gateway.Disabled, p.Key().Path())
		}
		others := slices.DeleteFunc(slices.Clone(p.record.Undo.Registrations), func(other fleet.Registration) bool { return other.Link == undo.Link })
		p.record.Undo.Registrations = append(others, undo) //nolint:gocritic // others is a copy
	}
}

// setState also marks the registration as withdrawn for a workload, or removes the mark for nil.
func setState(r fleet.Registration, state string, mark any) func(context.Context, kube.Writer) error {
	return func(ctx context.Context, writer kube.Writer) error {
		meta := kube.Merge{"uid": r.UID, "annotations": kube.Merge{fleet.WithdrawnAnnotation: mark}}
		_, err := writer.Patch(ctx, r.Ref(), kube.Merge{"metadata": meta, "spec": kube.Merge{"state": state}})
		return err
	}
}

// manifest returns what it takes to create an object again.
func manifest(ctx context.Context, c *kube.Client, ref kube.Ref) (json.RawMessage, error) {
	object, err := kube.Get[struct {
		metav1.TypeMeta
		Metadata metav1.ObjectMeta `json:"metadata"`
		Spec     json.RawMessage   `json:"spec"`
	}](ctx, c, ref)
	if err != nil {
		return nil, err
	}
	meta := object.Metadata
	object.Metadata = metav1.ObjectMeta{Namespace: meta.Namespace, Name: meta.Name, Labels: meta.Labels, Annotations: meta.Annotations, OwnerReferences: meta.OwnerReferences}
	return json.Marshal(object)
}

// planRestore puts a registration back, unless someone else has dealt with it since.
func (p *ReleasePlan) planRestore(ctx context.Context, r fleet.Registration) {
	step := p.add(Withdraw, fmt.Sprintf("Put %s back at the MCP Gateway", r.Ref()))
	live, err := kube.Get[gateway.Registration](ctx, p.cluster.Client, r.Ref())
	switch {
	case kube.IsNotFound(err) && r.Saved != nil:
		step.write = func(ctx context.Context, writer kube.Writer) error {
			_, err := writer.Create(ctx, r.Ref().Resource, r.Namespace, r.Saved)
			return err
		}
	case kube.IsNotFound(err), err == nil && r.Saved == nil && live.UID != r.UID:
		step.Outcome, step.Detail = Skipped, "it has been deleted or replaced since"
	case err != nil:
		step.fail(err)
	case live.Annotations[fleet.WithdrawnAnnotation] == p.Key().Path():
		step.write = setState(r, gateway.Enabled, nil)
	case live.Spec.State == gateway.Disabled:
		step.Outcome, step.Detail = Skipped, "it was not this quarantine that disabled it"
	default:
		step.Outcome = InPlace
	}
}
