package sandbox

import (
	"context"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kelpie-tui/kelpie/backend/kube"
	"github.com/kelpie-tui/kelpie/sandbox/peers"
)

// InstallGateway adds a stand-in for the MCP Gateway, which answers to that Host. It serves the registrations of this API that
// are not disabled, each from the workload of the same name.
func (c *Cluster) InstallGateway(ctx context.Context, apiVersion, host string) error {
	group, version, _ := strings.Cut(apiVersion, "/")
	gateway := peers.Gateway{Host: host, Backends: func(ctx context.Context) map[string]string {
		list, backends := listOf(kube.Resource{Group: group, Version: version, Kind: registrations.Kind}), map[string]string{}
		_ = c.List(ctx, list) // it then serves nothing
		for _, r := range list.Items {
			field := func(name string) string {
				value, _, _ := unstructured.NestedString(r.Object, "spec", name)
				return value
			}
			if found, ok := c.kubelet.apps.Load(r.GetNamespace() + "/" + r.GetName()); ok && found.(*app).ports != nil && field("state") != "Disabled" {
				backends[field("prefix")+field("toolPrefix")] = found.(*app).ports[appPort].URL + "/mcp"
			}
		}
		return backends
	}, Virtual: func(ctx context.Context, key string) ([]string, error) {
		object := new(unstructured.Unstructured)
		object.SetAPIVersion(apiVersion)
		object.SetKind(virtualServers.Kind)
		namespace, name, _ := strings.Cut(key, "/")
		err := c.Get(ctx, client.ObjectKey{Namespace: namespace, Name: name}, object)
		tools, _, _ := unstructured.NestedStringSlice(object.Object, "spec", "tools")
		return tools, err
	}}
	w := Workload{Namespace: "gateway-system", Name: "mcp-gateway-istio"}
	c.kubelet.run(w, gateway.Handler())
	err := Apply(ctx, c, "", `
{apiVersion: v1, kind: Namespace, metadata: {name: gateway-system}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {namespace: gateway-system, name: mcp-gateway-istio, labels: {`+simulated+`: ""}}
spec:
  selector: {matchLabels: {gateway.networking.k8s.io/gateway-name: mcp-gateway}}
  template:
    metadata: {labels: {gateway.networking.k8s.io/gateway-name: mcp-gateway}}
    spec: {containers: [{name: istio-proxy, image: registry.example.com/istio/proxyv2}]}
---
apiVersion: v1
kind: Service
metadata: {namespace: gateway-system, name: mcp-gateway-istio}
spec:
  selector: {gateway.networking.k8s.io/gateway-name: mcp-gateway}
  ports: [{name: status-port, port: 15021}, {name: mcp, port: 8080, targetPort: 8000}]`)
	if err != nil {
		return err
	}
	return c.awaitPods(ctx, []Workload{w})
}
