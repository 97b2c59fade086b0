package platform

import (
	"context"

	corev1 "k8s.io/api/core/v1"

	"github.com/kelpie-tui/kelpie/backend/kube"
)

// Issuer returns the one whose tokens the sidecars of a namespace accept, or "" if it names none.
func Issuer(ctx context.Context, c *kube.Client, namespace string) (string, error) {
	settings, err := kube.Get[corev1.ConfigMap](ctx, c, kube.ConfigMaps.Named(namespace, "authbridge-config"))
	if kube.IsNotFound(err) {
		return "", nil
	} else if err != nil {
		return "", err
	}
	return settings.Data["ISSUER"], nil
}
