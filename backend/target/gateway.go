package target

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/kelpie-tui/kelpie/backend/fleet"
	"github.com/kelpie-tui/kelpie/backend/gateway"
	"github.com/kelpie-tui/kelpie/backend/kube"
	"github.com/kelpie-tui/kelpie/backend/netpol"
)

// Gateway names the MCP Gateway as a target. With /NAMESPACE/NAME after it, it names one of its virtual servers.
const Gateway = "@gateway"

// IsGateway reports whether text names the gateway.
func IsGateway(text string) bool { return text == Gateway || strings.HasPrefix(text, Gateway+"/") }

// FromGateway returns the gateway or one of its virtual servers, reached by port-forward.
func FromGateway(ctx context.Context, c *kube.Client, name string, o Options) (*Target, error) {
	virtual := strings.TrimPrefix(strings.TrimPrefix(name, Gateway), "/")
	if parsed, err := fleet.ParseName(virtual); name != Gateway && (err != nil || parsed.Namespace == "" || parsed.Kind != "") {
		return nil, fmt.Errorf("a virtual server is named as %s/NAMESPACE/NAME", Gateway)
	}
	entrance := gateway.FindEntrance(ctx, c)
	service, err := kube.Get[corev1.Service](ctx, c, kube.Services.Named(entrance.Namespace, entrance.Service))
	if kube.IsNotFound(err) || err == nil && (len(service.Spec.Selector) == 0 || len(service.Spec.Ports) == 0) {
		return nil, fmt.Errorf("there is no MCP Gateway: no Service %s/%s selects any pods", entrance.Namespace, entrance.Service)
	} else if err != nil {
		return nil, err
	}
	r := &Route{client: c, Service: service, workload: &fleet.Spec{
		Key: fleet.Key{Namespace: service.Namespace, Name: service.Name}, Type: fleet.Tool, Selector: netpol.Selecting(service.Spec.Selector),
	}}
	r.pods = func(ctx context.Context) ([]*fleet.Pod, error) {
		return fleet.ListPods(ctx, c, service.Namespace, r.workload.Selector)
	}
	// Istio puts its own status port first.
	ports := service.Spec.Ports
	r.servicePort = ports[max(slices.IndexFunc(ports, func(p corev1.ServicePort) bool { return p.Port == 8080 }), slices.IndexFunc(ports, func(p corev1.ServicePort) bool { return p.Name != "status-port" }), 0)]
	pods, err := r.pods(ctx)
	if err == nil {
		err = r.choosePod(pods)
	}
	if err != nil {
		return nil, err
	}
	t := r.target(Place{Gateway: name}, name, o)
	t.Routing = http.Header{"Host": {entrance.Host}}
	if virtual != "" {
		t.Routing.Set("X-Mcp-Virtualserver", virtual)
	}
	return t, nil
}
