package platform

import (
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/kelpie-tui/kelpie/backend/kube"
)

func TestTheOperatorsSettings(t *testing.T) {
	read := func(args ...string) Operator {
		var d appsv1.Deployment
		d.Spec.Template.Spec.Containers = []corev1.Container{
			{Name: "proxy", Args: []string{"--require-a2a-signature"}},
			{Name: "manager", Args: args, Env: []corev1.EnvVar{{Name: "KAGENTI_SPIRE_TRUST_DOMAIN", Value: "example.org"}}},
		}
		return *readOperator("kagenti", kube.Ref{}, &d)
	}
	if got := read("--leader-elect", "--require-a2a-signature=false"); got != (Operator{Domain: "example.org"}) {
		t.Errorf("a default install: %+v", got)
	}
	want := Operator{Checks: true, Audit: true, Domain: "example.org", Bundle: kube.ConfigMaps.Named("spire", "roots"), BundleKey: "bundle.spiffe"}
	if got := read("-require-a2a-signature", "--spire-trust-bundle-configmap", "roots", "--spire-trust-bundle-configmap-namespace=spire",
		"--spire-trust-bundle-configmap-key=bundle.spiffe", "--signature-audit-mode"); got != want {
		t.Errorf("got %+v", got)
	}
}
