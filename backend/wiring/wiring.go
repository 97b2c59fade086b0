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

	"golang.org/x/net/publicsuffix"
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
	Why      string // it leads nowhere or is unknown, or else what may make it lead elsewhere
	Service  string // as namespace/name
	Workload *fleet.Workload
	Through  bool // it is not the agent's own address, but a tool that the gateway serves

	host string
}

// at gives the link its address. Any user's name or query value may be a key, so none is kept.
func (l Link) at(address string) Link {
	u, err := url.Parse(address)
	if l.URL = secret.Scrub(address); err != nil || u.Host == "" {
		return l
	}
	l.host, l.URL = u.Host, u.Scheme+"://"+u.Host+secret.Scrub(u.EscapedPath())
	if u.User != nil {
		l.URL = strings.Replace(l.URL, "://", "://"+secret.Masked+"@", 1)
	}
	if u.RawQuery != "" {
		l.URL += "?" + secret.Masked
	}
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

// Follow returns where each address in a value leads.
func (t *Tracer) Follow(ctx context.Context, w *fleet.Spec, v Value) (links []Link) {
	if v.Missing != "" {
		return []Link{{From: v.From, End: Nowhere, Why: v.Missing}}
	} else if v.Unknown != "" {
		return []Link{{From: v.From, End: Unknown, Why: v.Unknown}}
	}
	for _, address := range fleet.SplitURLs(v.Text) {
		link := t.follow(ctx, w.Namespace, address).at(address)
		link.From, link.Why = v.From, cmp.Or(link.Why, v.Doubt)
		links = append(links, link)
	}
	return links
}

func (t *Tracer) follow(ctx context.Context, namespace, address string) Link {
	u, err := url.Parse(address)
	if err != nil || u.Hostname() == "" || u.Scheme != "http" && u.Scheme != "https" {
		return Link{End: Nowhere, Why: "it is not an http or https URL"}
	}
	host, port := strings.TrimSuffix(strings.ToLower(u.Hostname()), "."), cmp.Or(u.Port(), map[string]string{"http": "80", "https": "443"}[u.Scheme])
	switch ip := net.ParseIP(host); {
	case host == "localhost" || ip.IsLoopback() || ip.IsUnspecified():
		return Link{End: Local}
	case ip != nil:
		return t.byAddress(ctx, ip, port)
	}
	return t.byName(ctx, namespace, host, port, true)
}

func (t *Tracer) byAddress(ctx context.Context, ip net.IP, port string) Link {
	if _, shared, _ := net.ParseCIDR("100.64.0.0/10"); !ip.IsPrivate() && !shared.Contains(ip) {
		return Link{End: External}
	}
	byIP, err := once(t, "addresses", func() (map[string]*corev1.Service, error) {
		all, err := kube.List[corev1.Service](ctx, t.cluster.Client, kube.Services.In(""))
		byIP := map[string]*corev1.Service{}
		for _, service := range all {
			for _, address := range service.Spec.ClusterIPs {
				byIP[address] = service
			}
		}
		return byIP, err
	})
	if service := byIP[ip.String()]; service != nil {
		return t.atPort(ctx, service, port)
	} else if err != nil {
		return Link{End: Unknown, Why: err.Error()}
	}
	return Link{End: Unknown, Why: "it is a private address, and no Service's"}
}

// byName reads a host as the cluster's DNS does: [pod.]service[.namespace[.svc[.domain]]].
func (t *Tracer) byName(ctx context.Context, namespace, host, port string, mayAlias bool) Link {
	name, domain, inCluster := strings.Cut(host+".", ".svc.")
	labels := strings.Split(strings.TrimSuffix(name, "."), ".")
	_, public := publicsuffix.PublicSuffix(host)
	switch {
	case inCluster && len(labels) == 3:
		labels = labels[1:]
	case strings.HasSuffix(host, ".pod.cluster.local"):
		return Link{End: Unknown, Why: "it names a pod by its address"}
	case inCluster && len(labels) != 2 || !inCluster && strings.HasSuffix(host, ".cluster.local"):
		return Link{End: Nowhere, Why: "a Service's full name is SERVICE.NAMESPACE.svc.cluster.local"}
	case len(labels) > 2:
		return t.outside(ctx, host)
	}
	if len(labels) == 2 {
		namespace = labels[1]
	}
	services, err := t.services(ctx, namespace)
	service, named := services[labels[0]], namespace+"/"+labels[0]
	switch {
	case err != nil:
		return Link{End: Unknown, Why: err.Error()}
	case len(labels) == 2 && !inCluster && service == nil && public: // example.com is no Service com/example
		return t.outside(ctx, host)
	case service == nil:
		return Link{End: Nowhere, Service: named, Why: "there is no Service " + named}
	case service.Spec.Type == corev1.ServiceTypeExternalName && mayAlias && strings.Contains(service.Spec.ExternalName, ".svc."):
		return t.byName(ctx, namespace, strings.TrimSuffix(service.Spec.ExternalName, "."), port, false)
	case service.Spec.Type == corev1.ServiceTypeExternalName:
		return Link{End: External, Service: named}
	case strings.Count(name, ".") == 2 && inCluster && service.Spec.ClusterIP != corev1.ClusterIPNone:
		return Link{End: Nowhere, Service: named, Why: "the Service " + named + " is not headless, so its pods have no names under it"}
	}
	link := t.atPort(ctx, service, port)
	if !slices.Contains([]string{"", "cluster.local."}, domain) {
		link.Why = cmp.Or(link.Why, "only if the cluster's domain is "+strings.TrimSuffix(domain, "."))
	}
	return link
}

func (t *Tracer) atPort(ctx context.Context, service *corev1.Service, port string) Link {
	link := Link{End: Nowhere, Service: service.Namespace + "/" + service.Name}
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
		w, err := t.frontedBy(ctx, service)
		if w != nil {
			link.End, link.Workload = Workload, w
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

// frontedBy returns the workload behind a Service, or nil. It tries the usual name first, as a namespace may hold thousands.
func (t *Tracer) frontedBy(ctx context.Context, service *corev1.Service) (*fleet.Workload, error) {
	name := strings.TrimSuffix(service.Name, "-mcp")
	if t.known == nil {
		if w, _, err := t.cluster.Find(ctx, fleet.Name{Namespace: service.Namespace, Name: name}, fleet.Scope{NoReports: true}); err == nil && w.FrontedBy(service) {
			return w, nil
		}
	}
	workloads, err := t.workloads(ctx, service.Namespace)
	for _, name := range []string{service.Name, name, ""} {
		if i := slices.IndexFunc(workloads[name], func(w *fleet.Workload) bool { return w.FrontedBy(service) }); i >= 0 {
			return workloads[name][i], nil
		}
	}
	return nil, err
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
