package target

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"strconv"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/kelpie-tui/kelpie/backend/fleet"
	"github.com/kelpie-tui/kelpie/backend/kube"
	"github.com/kelpie-tui/kelpie/backend/netpol"
	"github.com/kelpie-tui/kelpie/backend/platform"
	"github.com/kelpie-tui/kelpie/backend/tunnel"
)

// ErrNoService means that a workload has no address.
var ErrNoService = errors.New("no Service selects")

// Route leads through a workload's Service to a port of one of its pods.
// The port is always the Service's target: the app's own may sit behind an authenticating sidecar.
type Route struct {
	Service *corev1.Service

	client      *kube.Client
	workload    *fleet.Spec
	servicePort corev1.ServicePort
	pods        func(context.Context) ([]*fleet.Pod, error) // as they are now

	mu    sync.Mutex
	pod   *fleet.Pod
	port  int32
	moved bool
}

// FindRoute reads the workload's Service and pods.
func FindRoute(ctx context.Context, c *kube.Client, w *fleet.Spec) (*Route, error) {
	var services []*corev1.Service
	var pods []*fleet.Pod
	var group errgroup.Group
	group.Go(func() (err error) {
		// The usual name first, as a namespace may hold thousands.
		named, err := kube.Get[corev1.Service](ctx, c, kube.Services.Named(w.Namespace, w.ServiceNames()[0]))
		if services = []*corev1.Service{named}; kube.IsNotFound(err) || err == nil && !w.FrontedBy(named) {
			services, err = w.Services(ctx, c)
		}
		return err
	})
	group.Go(func() (err error) {
		pods, err = w.OwnPods(ctx, c)
		return err
	})
	if err := group.Wait(); err != nil {
		return nil, err
	}
	return newRoute(c, w, services, pods)
}

// newRoute chooses among Services and pods as the operator does. Both are the workload's own, and the best pod is first.
func newRoute(c *kube.Client, w *fleet.Spec, services []*corev1.Service, pods []*fleet.Pod) (*Route, error) {
	r := &Route{client: c, workload: w, pods: func(ctx context.Context) ([]*fleet.Pod, error) { return w.OwnPods(ctx, c) }}
	for _, name := range append(w.ServiceNames(), "") {
		if i := slices.IndexFunc(services, func(s *corev1.Service) bool { return cmp.Or(name, s.Name) == s.Name }); i >= 0 {
			r.Service = services[i]
			break
		}
	}
	if r.Service == nil {
		return nil, fmt.Errorf("%w the pods of %s, so kelpie does not know its port; create one, or forward a port yourself and give kelpie the URL", ErrNoService, w.Key)
	}
	r.servicePort = choosePort(r.Service, w.Protocol)
	return r, r.choosePod(pods)
}

func choosePort(service *corev1.Service, protocol string) corev1.ServicePort {
	ports := service.Spec.Ports
	for _, want := range []string{platform.Lookup(service.Annotations, "port"), cmp.Or(protocol, "a2a"), "http"} {
		for _, port := range ports {
			if want != "" && (port.Name == want || strconv.Itoa(int(port.Port)) == want) {
				return port
			}
		}
	}
	// agent-tls is for the operator's mTLS fetch only.
	return ports[max(0, slices.IndexFunc(ports, func(p corev1.ServicePort) bool { return p.Name != "agent-tls" }))]
}

func (r *Route) choosePod(pods []*fleet.Pod) error {
	w := r.workload
	if len(pods) == 0 {
		return fmt.Errorf("%s has no pod: %s", w.Key, cmp.Or(w.Readiness(), "none matches its selector"))
	}
	// A pod that runs but is not ready can still be asked why.
	pod := pods[0]
	if !pod.Running || pod.Terminating || !pod.Ready && pod.Status != string(corev1.PodRunning) {
		return fmt.Errorf("%s has no running pod: %s is %s", w.Key, pod.Name, pod.Condition())
	}
	port, err := r.targetOf(r.servicePort, pod)
	if err != nil {
		return err
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.moved = r.moved || r.pod != nil && r.pod.Name != pod.Name
	r.pod, r.port = pod, port
	return nil
}

func (r *Route) targetOf(port corev1.ServicePort, pod *fleet.Pod) (int32, error) {
	if port.TargetPort.Type != intstr.String {
		return cmp.Or(port.TargetPort.IntVal, port.Port), nil
	}
	i := slices.IndexFunc(pod.Ports, func(p netpol.Port) bool { return p.Name == port.TargetPort.StrVal })
	if i < 0 {
		return 0, fmt.Errorf("the Service %s targets a port named %s, which pod %s does not have", r.Service.Name, port.TargetPort.StrVal, pod.Name)
	}
	return pod.Ports[i].First, nil
}

// portFor returns the Service's port for one that a card gives for gRPC. A card cannot lead past the Service.
func (r *Route) portFor(named int) corev1.ServicePort {
	for _, fits := range []func(corev1.ServicePort) bool{
		func(p corev1.ServicePort) bool { return int(p.Port) == named },
		func(p corev1.ServicePort) bool { return int(p.TargetPort.IntVal) == named },
		func(p corev1.ServicePort) bool { return strings.HasPrefix(p.Name, "grpc") },
	} {
		if i := slices.IndexFunc(r.Service.Spec.Ports, fits); i >= 0 && named != 0 {
			return r.Service.Spec.Ports[i]
		}
	}
	return r.servicePort
}

// Dial implements wire.Tunnel. It connects to the pod, or to its successor if it is gone: nothing has been sent yet, so nothing is sent twice.
func (r *Route) Dial(ctx context.Context, named int) (net.Conn, error) {
	dial := func() (*fleet.Pod, net.Conn, error) {
		r.mu.Lock()
		pod := r.pod
		r.mu.Unlock()
		port, err := r.targetOf(r.portFor(named), pod)
		if err != nil {
			return pod, nil, err
		}
		conn, err := tunnel.Dial(ctx, r.client, pod.Namespace, pod.Name, port)
		return pod, conn, err
	}
	pod, conn, err := dial()
	if err == nil || ctx.Err() != nil {
		return conn, err
	}
	pods, listErr := r.pods(ctx)
	if listErr != nil || len(pods) > 0 && pods[0].Name == pod.Name {
		return nil, err
	}
	if err := r.choosePod(pods); err != nil {
		return nil, err
	}
	_, conn, err = dial()
	return conn, err
}

// Command implements wire.Tunnel.
func (r *Route) Command(local string, named int) []string {
	return []string{"kubectl", "--context", r.client.Context, "-n", r.Service.Namespace, "port-forward", "service/" + r.Service.Name, fmt.Sprintf("%s:%d", local, r.portFor(named).Port)}
}

func (r *Route) hasMoved() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.moved
}

func (r *Route) String() string {
	r.mu.Lock()
	defer r.mu.Unlock()
	text := fmt.Sprintf("port-forward to pod %s:%d, the target of Service %s:%d", r.pod.Name, r.port, r.Service.Name, r.servicePort.Port)
	if !r.pod.Ready {
		text += " (the pod is not ready)"
	}
	if r.moved {
		text += " (the earlier pod is gone)"
	}
	return text
}
