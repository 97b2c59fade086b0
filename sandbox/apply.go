package sandbox

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/yaml"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Apply creates the objects of a YAML stream, with their status, and passes over those that exist. A namespace, when given, replaces theirs.
func Apply(ctx context.Context, c client.Client, namespace, manifests string) error {
	for decoder := yaml.NewYAMLToJSONDecoder(strings.NewReader(manifests)); ; {
		object := new(unstructured.Unstructured)
		if err := decoder.Decode(&object.Object); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		} else if object.Object == nil {
			continue
		}
		if namespace != "" {
			object.SetNamespace(namespace)
		}
		// What a server that they were dumped from put there.
		object.SetResourceVersion("")
		object.SetFinalizers(nil)
		if ip, _, _ := unstructured.NestedString(object.Object, "spec", "clusterIP"); ip != "None" {
			unstructured.RemoveNestedField(object.Object, "spec", "clusterIP")
			unstructured.RemoveNestedField(object.Object, "spec", "clusterIPs")
		}

		status := object.Object["status"]
		err := c.Create(ctx, object)
		if apierrors.IsAlreadyExists(err) {
			continue
		}
		if err == nil && status != nil {
			object.Object["status"] = status
			err = c.Status().Update(ctx, object)
		}
		if err != nil {
			return fmt.Errorf("create %s %s: %w", object.GetKind(), object.GetName(), err)
		}
	}
}

// Namespace returns the manifest of a namespace for agents.
func Namespace(name string) string {
	return fmt.Sprintf("{apiVersion: v1, kind: Namespace, metadata: {name: %s, labels: {rossoctl-enabled: 'true'}}}\n---\n", name)
}
