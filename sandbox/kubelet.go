package sandbox

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"log"
	"maps"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"k8s.io/cri-streaming/pkg/streaming/portforward"

	"github.com/kelpie-tui/kelpie/sandbox/peers"
)

const (
	nodeName  = "sandbox"
	appPort   = 8000
	movedPort = 8001 // the app's, behind a sidecar
	grpcPort  = 50051

	statsPort, sessionPort = 9093, 9094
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
	ports           map[int32]*httptest.Server // none when it crashes on start
	log, sidecarLog *peers.Journal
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
func (k *kubelet) run(w Workload, handler http.Handler, firstLines ...string) {
	a := &app{log: cmp.Or(w.Journal, new(peers.Journal)), sidecarLog: &cmp.Or(w.Sidecar, new(peers.Sidecar)).Log}
	if a.log.Add(firstLines...); handler != nil {
		a.log.Add(fmt.Sprintf("INFO  listening on 0.0.0.0:%d", appPort))
		var front http.Handler = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			a.log.Add(fmt.Sprintf("INFO  %s %s", r.Method, r.URL.Path))
			handler.ServeHTTP(w, r)
		})
		if a.ports = map[int32]*httptest.Server{}; w.Sidecar != nil && w.Sidecar.Mode != peers.Redirect {
			a.ports[movedPort], front = httptest.NewServer(front), w.Sidecar.Guard(front)
		}
		if w.Sidecar != nil {
			sessions := cmp.Or(w.Sessions, w.Sidecar.Sessions())
			a.ports[statsPort], a.ports[sessionPort] = httptest.NewServer(sessions), httptest.NewServer(sessions)
		}
		if a.ports[appPort] = httptest.NewServer(front); w.GRPC() {
			a.ports[grpcPort] = peers.Listen(front)
		}
	}
	k.apps.Store(w.Namespace+"/"+w.Name, a)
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
	file := a.log
	if strings.HasSuffix(r.PathValue("container"), "-proxy") {
		file = a.sidecarLog
	}
	ctx, stop := context.WithCancel(r.Context())
	defer stop()
	defer context.AfterFunc(alive, stop)()
	if query.Get("follow") != "true" {
		stop()
	}
	lines, _ := file.Read()
	tail, _ := strconv.Atoi(cmp.Or(query.Get("tailLines"), strconv.Itoa(len(lines)))) // the API server has checked both
	within, _ := time.ParseDuration(cmp.Or(query.Get("sinceSeconds"), "1000000") + "s")
	file.Follow(ctx, w, max(len(lines)-tail, 0), func(line peers.Stamped) string {
		if time.Since(line.At) > within {
			return ""
		} else if query.Get("timestamps") == "true" {
			return line.At.UTC().Format(time.RFC3339Nano) + " " + line.Text + "\n"
		}
		return line.Text + "\n"
	})
}
