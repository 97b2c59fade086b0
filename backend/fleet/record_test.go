package fleet

import (
	"maps"
	"strings"
	"testing"

	networkingv1 "k8s.io/api/networking/v1"
	"sigs.k8s.io/yaml"

	"github.com/kelpie-tui/kelpie/backend/kube"
	"github.com/kelpie-tui/kelpie/internal/fixture"
)

// Whatever kelpie wrote in a cluster must open in every later version, so this sample never changes.
func TestFormat1OfTheRecord(t *testing.T) {
	var policy networkingv1.NetworkPolicy
	if err := yaml.Unmarshal(fixture.Read(t, "formats/quarantine-record-1.yaml"), &policy); err != nil {
		t.Fatal(err)
	}
	r := fromNetworkPolicy(kube.NetworkPolicies, &policy).record
	if r.Damage != nil || r.Workload != (Key{"team2", "ledger", "StatefulSet"}) || r.By != "on-call" || len(r.Pods) != 3 || r.Policy != r.Workload.PolicyName() || r.Enforcement() != Enforced {
		t.Fatalf("got %+v", r)
	}
	undo := r.Undo
	if *undo.Fence != (Fence{Value: "k3v7q2m5xa", Partition: 1}) || undo.Stop.Replicas != 3 || undo.Admin.Ref().Kind != "ClusterNetworkPolicy" || undo.Registrations[0].Name != "ledger" {
		t.Errorf("got %+v", undo)
	}
	if again := readBackup(r.Workload, map[string]string{BackupAnnotation: r.Backup()}); !maps.Equal(again.Annotations(), policy.Annotations) {
		t.Errorf("written back as %v", again.Annotations())
	}
}

func TestARecordNamesOnlySoManyPods(t *testing.T) {
	r := readRecord(Key{}, map[string]string{"kelpie/pods": strings.Repeat("pod ", 50_000)})
	if len(r.Pods) != 100 {
		t.Errorf("it would ask for %d pods", len(r.Pods))
	}
}
