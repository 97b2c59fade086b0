package sandbox

import (
	"context"
	"fmt"
	"io"
	"log"
	"maps"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"time"

	"k8s.io/cri-streaming/pkg/streaming/portforward"

	"github.com/kelpie-tui/kelpie/sandbox/peers"
)

const (
	nodeName = "sandbox"
	appPort  = 8000
	grpcPort = 50051
)

// kubelet answers the API server's port-forward and log requests as a node's kubelet would.
type kubelet struct {
	server *httptest.Server
	apps   sync.Map // by the workload's namespace/name
	pods   sync.Map // by the pod's namespace/name
}

// pod is one running pod. Its connections end with it.
type pod struct {
	workload string
	alive    context.Context
	end      context.CancelFunc
}

// app is what the pods of one workload run: a server on loopback, and its log.
type app struct {
	ports map[int32]*httptest.Server // none when it crashes on start

	mu      sync.Mutex
	lines   []string
	changed chan struct{}
}

func startKubelet(ctx context.Context, c *Cluster) (*kubelet, error) {
	k := new(kubelet)
	mux := http.NewServeMux()
	mux.HandleFunc("/portForward/{namespace}/{pod}", func(w http.ResponseWriter, r *http.Request) {
		pod := r.PathValue("namespace") + "/" + r.PathValue("pod")
		portforward.ServePortForward(w, r, k, pod, "", &portforward.V4Options{}, time.Hour, 30*time.Second, portforward.SupportedProtocols)
	})
	mux.HandleFunc("GET /containerLogs/{namespace}/{pod}/{container}", k.serveLogs)
	k.server = httptest.NewUnstartedServer(mux)
	k.server.Config.ErrorLog = log.New(io.Discard, "", 0)
	k.server.StartTLS()
	_, port, _ := net.SplitHostPort(k.server.Listener.Addr().String())
	return k, Apply(ctx, c, "", fmt.Sprintf(`
apiVersion: v1
kind: Node
metadata: {name: %s}
status:
  addresses: [{type: InternalIP, address: 127.0.0.1}]
  daemonEndpoints: {kubeletEndpoint: {Port: %s}}`, nodeName, port))
}

func (k *kubelet) close() {
	servers := []*httptest.Server{k.server}
	k.apps.Range(func(_, value any) bool {
		servers = slices.AppendSeq(servers, maps.Values(value.(*app).ports))
		return true
	})
	for _, server := range servers {
		_ = server.Config.Close() // Close would wait for streams that never end
	}
}

// run starts a workload's app. With no handler it has only a log.
func (k *kubelet) run(workload string, handler http.Handler, grpc bool, firstLines ...string) {
	a := &app{changed: make(chan struct{})}
	for _, line := range firstLines {
		a.log(line)
	}
	if handler != nil {
		a.log(fmt.Sprintf("INFO  listening on 0.0.0.0:%d", appPort))
		logged := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			a.log(fmt.Sprintf("INFO  %s %s", r.Method, r.URL.Path))
			handler.ServeHTTP(w, r)
		})
		if a.ports = map[int32]*httptest.Server{appPort: httptest.NewServer(logged)}; grpc {
			a.ports[grpcPort] = peers.Listen(logged)
		}
	}
	k.apps.Store(workload, a)
}

func (a *app) log(line string) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.lines = append(a.lines, time.Now().UTC().Format(time.RFC3339)+" "+line+"\n")
	close(a.changed)
	a.changed = make(chan struct{})
}

func (k *kubelet) startPod(name, workload string) {
	if _, started := k.pods.Load(name); !started {
		p := &pod{workload: workload}
		p.alive, p.end = context.WithCancel(context.Background())
		k.pods.Store(name, p)
	}
}

func (k *kubelet) endPod(name string) {
	if p, ok := k.pods.LoadAndDelete(name); ok {
		p.(*pod).end()
	}
}

// appOf returns what a pod runs, or nil, and a context that ends with the pod.
func (k *kubelet) appOf(name string) (*app, context.Context) {
	if p, ok := k.pods.Load(name); ok {
		if found, ok := k.apps.Load(p.(*pod).workload); ok {
			return found.(*app), p.(*pod).alive
		}
	}
	return nil, nil
}

// PortForward implements portforward.PortForwarder.
func (k *kubelet) PortForward(ctx context.Context, pod, _ string, port int32, stream io.ReadWriteCloser) error {
	defer stream.Close()
	a, alive := k.appOf(pod)
	if a == nil || a.ports[port] == nil {
		return fmt.Errorf("dial tcp4 127.0.0.1:%d: connect: connection refused", port)
	}
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", a.ports[port].Listener.Addr().String())
	if err != nil {
		return err
	}
	defer conn.Close()
	defer context.AfterFunc(alive, func() { conn.Close() })()
	go func() {
		_, _ = io.Copy(conn, stream) // either side's end is the end
		conn.Close()
	}()
	_, _ = io.Copy(stream, conn)
	return nil
}

func (k *kubelet) serveLogs(w http.ResponseWriter, r *http.Request) {
	a, alive := k.appOf(r.PathValue("namespace") + "/" + r.PathValue("pod"))
	query := r.URL.Query()
	if a == nil || query.Get("previous") == "true" && a.ports != nil {
		http.Error(w, fmt.Sprintf("previous terminated container %q in pod %q not found", r.PathValue("container"), r.PathValue("pod")), http.StatusBadRequest)
		return
	}
	for sent := 0; ; {
		a.mu.Lock()
		lines, changed := a.lines, a.changed
		a.mu.Unlock()
		for ; sent < len(lines); sent++ {
			fmt.Fprint(w, lines[sent])
		}
		if query.Get("follow") != "true" || http.NewResponseController(w).Flush() != nil {
			return
		}
		select {
		case <-changed:
		case <-alive.Done():
			return
		case <-r.Context().Done():
			return
		}
	}
}
