// Package wiring follows the addresses in an agent's environment to its tools and its model. It reads no Secret.
package wiring

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"sync"

	corev1 "k8s.io/api/core/v1"

	"github.com/kelpie-tui/kelpie/backend/fleet"
	"github.com/kelpie-tui/kelpie/backend/gateway"
	"github.com/kelpie-tui/kelpie/backend/kube"
	"github.com/kelpie-tui/kelpie/backend/netpol"
	"github.com/kelpie-tui/kelpie/internal/secret"
)

// End is where an address leads. It is empty until that has been read.
type End string

// The ends.
const (
	Workload End = "workload" // an agent or a tool
	Gateway  End = "gateway"
	Service  End = "service" // of something that is neither
	Local    End = "local"   // the agent's own pod
	External End = "external"
	Nowhere  End = "nowhere"
	Unknown  End = "unknown"
)

// Link is one address.
type Link struct {
	URL      string // with its secrets masked; "" if the value cannot be known
	From     string // the ConfigMap or Secret that it comes from, if any
	End      End
	Why      string // it leads nowhere, or is unknown
	Service  string // as namespace/name
	Workload *fleet.Workload
	Through  bool // it is not the agent's own address, but a tool that the gateway serves

	host string
}

func (l Link) at(address string) Link {
	if u, err := url.Parse(address); err == nil {
		l.host = u.Host
	}
	l.URL = secret.Scrub(address)
	return l
}

// Tracer follows addresses, and reads each object once. It is safe for concurrent use.
type Tracer struct {
	cluster fleet.Cluster
	known   *fleet.Snapshot
	read    sync.Map
}

// NewTracer returns one that takes workloads from a snapshot, which may be nil, where that has their namespace.
func NewTracer(c fleet.Cluster, known *fleet.Snapshot) *Tracer {
	return &Tracer{cluster: c, known: known}
}

func once[T any](t *Tracer, key string, read func() (T, error)) (T, error) {
	kept, _ := t.read.LoadOrStore(key, sync.OnceValues(read))
	return kept.(func() (T, error))()
}

// Value is that of one variable.
type Value struct {
	Text, From string
	Unknown    string // why it cannot be told
	Missing    string // what it refers to that does not exist, so that no pod starts
}

func (t *Tracer) configMap(ctx context.Context, namespace, name, key string, optional *bool) (v Value, found bool) {
	from := "ConfigMap " + name
	settings, err := once(t, "configmap "+namespace+"/"+name, func() (*corev1.ConfigMap, error) {
		return kube.Get[corev1.ConfigMap](ctx, t.cluster.Client, kube.ConfigMaps.Named(namespace, name))
	})
	switch {
	case kube.IsNotFound(err):
		return Value{From: from, Missing: "the " + from + " does not exist"}, optional == nil || !*optional
	case err != nil:
		return Value{From: from, Unknown: err.Error()}, true
	}
	text, found := settings.Data[key]
	return Value{Text: text, From: from}, found
}

// Variable returns what the workload's containers get under that name. As in a pod, env wins over envFrom, and the later over the earlier.
func (t *Tracer) Variable(ctx context.Context, w *fleet.Spec, name string) (v Value, set bool) {
	for _, env := range slices.Backward(w.Env.Vars) {
		switch from := env.ValueFrom; {
		case env.Name != name:
		case from == nil && strings.Contains(env.Value, "$("):
			return Value{Unknown: "it is put together from other variables"}, true
		case from == nil:
			return Value{Text: env.Value}, true
		case from.ConfigMapKeyRef != nil:
			ref := from.ConfigMapKeyRef
			if v, set = t.configMap(ctx, w.Namespace, ref.Name, ref.Key, ref.Optional); set {
				return v, true
			} else if ref.Optional == nil || !*ref.Optional {
				return Value{From: v.From, Missing: "the " + v.From + " has no key " + ref.Key}, true
			}
		case from.SecretKeyRef != nil:
			return Value{From: "Secret " + from.SecretKeyRef.Name, Unknown: "it comes from the Secret " + from.SecretKeyRef.Name + ", which kelpie does not read"}, true
		default:
			return Value{Unknown: "it comes from a field of the pod"}, true
		}
	}
	for _, from := range slices.Backward(w.Env.From) {
		if key, fits := strings.CutPrefix(name, from.Prefix); fits && from.ConfigMapRef != nil {
			if v, set = t.configMap(ctx, w.Namespace, from.ConfigMapRef.Name, key, from.ConfigMapRef.Optional); set {
				return v, true
			}
		}
	}
	return Value{}, false
}

// Tools returns the addresses in MCP_URL and MCP_URLS. If there is none, but a whole Secret is in the environment, that is one unknown.
func (t *Tracer) Tools(ctx context.Context, w *fleet.Spec) (links []Link) {
	for _, name := range fleet.ToolVariables {
		if v, set := t.Variable(ctx, w, name); set {
			links = append(links, t.Follow(ctx, w, v)...)
		}
	}
	if i := slices.IndexFunc(w.Env.From, func(from corev1.EnvFromSource) bool { return from.SecretRef != nil }); i >= 0 && links == nil {
		name := w.Env.From[i].SecretRef.Name
		return []Link{{From: "Secret " + name, End: Unknown, Why: "the Secret " + name + " may name tools, and kelpie does not read it"}}
	}
	return slices.Compact(links)
}

// Follow returns where each address in a value leads.
func (t *Tracer) Follow(ctx context.Context, w *fleet.Spec, v Value) (links []Link) {
	if v.Missing != "" {
		return []Link{{From: v.From, End: Nowhere, Why: v.Missing}}
	} else if v.Unknown != "" {
		return []Link{{From: v.From, End: Unknown, Why: v.Unknown}}
	}
	for _, address := range fleet.SplitURLs(v.Text) {
		link := t.follow(ctx, w.Namespace, address).at(address)
		link.From = v.From
		links = append(links, link)
	}
	return links
}

func (t *Tracer) follow(ctx context.Context, namespace, address string) Link {
	u, err := url.Parse(address)
	if err != nil || u.Hostname() == "" || u.Scheme != "http" && u.Scheme != "https" {
		return Link{End: Nowhere, Why: "it is not an http or https URL"}
	}
	host := strings.TrimSuffix(strings.ToLower(u.Hostname()), ".")
	ip, labels := net.ParseIP(host), strings.Split(host, ".")
	if host == "localhost" || ip != nil && (ip.IsLoopback() || ip.IsUnspecified()) {
		return Link{End: Local}
	}
	if ip != nil || len(labels) > 2 && labels[2] != "svc" {
		return t.outside(ctx, host)
	} else if len(labels) > 1 {
		namespace = labels[1]
	}
	services, err := t.services(ctx, namespace)
	service, link := services[labels[0]], Link{End: Nowhere, Service: namespace + "/" + labels[0]}
	switch {
	case err != nil:
		return Link{End: Unknown, Why: err.Error()}
	case len(labels) == 2 && len(services) == 0: // as example.com, which is no Service com/example
		return t.outside(ctx, host)
	case service == nil:
		link.Why = "there is no Service " + link.Service
		return link
	case service.Spec.Type == corev1.ServiceTypeExternalName:
		return Link{End: External, Service: link.Service}
	}
	port := cmp.Or(u.Port(), map[string]string{"http": "80", "https": "443"}[u.Scheme])
	if service.Spec.ClusterIP != corev1.ClusterIPNone && !slices.ContainsFunc(service.Spec.Ports, func(p corev1.ServicePort) bool { return strconv.Itoa(int(p.Port)) == port }) {
		link.Why = fmt.Sprintf("the Service %s has no port %s", link.Service, port)
		return link
	}
	return t.behind(ctx, service, link)
}

func (t *Tracer) entrance(ctx context.Context) gateway.Entrance {
	entrance, _ := once(t, "entrance", func() (gateway.Entrance, error) { return gateway.FindEntrance(ctx, t.cluster.Client), nil })
	return entrance
}

func (t *Tracer) outside(ctx context.Context, host string) Link {
	if host == t.entrance(ctx).Host {
		return Link{End: Gateway}
	}
	return Link{End: External}
}

func (t *Tracer) services(ctx context.Context, namespace string) (map[string]*corev1.Service, error) {
	return once(t, "services "+namespace, func() (map[string]*corev1.Service, error) {
		all, err := kube.List[corev1.Service](ctx, t.cluster.Client, kube.Services.In(namespace))
		byName := map[string]*corev1.Service{}
		for _, service := range all {
			byName[service.Name] = service
		}
		return byName, err
	})
}

func (t *Tracer) behind(ctx context.Context, service *corev1.Service, link Link) Link {
	link, _ = once(t, "behind "+link.Service, func() (Link, error) {
		workloads, err := t.workloads(ctx, service.Namespace)
		// The usual names first, as a namespace may hold thousands.
		likely := slices.Concat(workloads[service.Name], workloads[strings.TrimSuffix(service.Name, "-mcp")])
		if !slices.ContainsFunc(likely, func(w *fleet.Workload) bool { return w.FrontedBy(service) }) {
			likely = workloads[""]
		}
		if i := slices.IndexFunc(likely, func(w *fleet.Workload) bool { return w.FrontedBy(service) }); i >= 0 {
			link.End, link.Workload = Workload, likely[i]
			return link, nil
		} else if e := t.entrance(ctx); e.Namespace == service.Namespace && e.Service == service.Name {
			link.End = Gateway
			return link, nil
		}
		var pods []*fleet.Pod
		if link.End = Service; err == nil && len(service.Spec.Selector) > 0 {
			if pods, err = fleet.ListPods(ctx, t.cluster.Client, service.Namespace, netpol.Selecting(service.Spec.Selector)); len(pods) == 0 {
				link.End, link.Why = Nowhere, "the Service "+link.Service+" selects no pod"
			}
		}
		if err != nil {
			link.End, link.Why = Unknown, err.Error()
		}
		return link, nil
	})
	return link
}

// workloads returns those of a namespace by name, and all of them under "".
func (t *Tracer) workloads(ctx context.Context, namespace string) (map[string][]*fleet.Workload, error) {
	return once(t, "workloads "+namespace, func() (map[string][]*fleet.Workload, error) {
		snapshot := t.known
		if snapshot == nil || len(snapshot.Namespaces) > 0 && !slices.Contains(snapshot.Namespaces, namespace) {
			var err error
			if snapshot, err = t.cluster.Read(ctx, fleet.Scope{Namespaces: []string{namespace}, NoReports: true}); err != nil {
				return nil, err
			}
		}
		byName := map[string][]*fleet.Workload{}
		for _, w := range snapshot.Workloads {
			if w.Namespace == namespace {
				byName[w.Name], byName[""] = append(byName[w.Name], w), append(byName[""], w)
			}
		}
		return byName, nil
	})
}
