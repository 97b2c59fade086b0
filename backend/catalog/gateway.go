package catalog

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kelpie-tui/kelpie/backend/fleet"
	"github.com/kelpie-tui/kelpie/backend/gateway"
	"github.com/kelpie-tui/kelpie/backend/kube"
	"github.com/kelpie-tui/kelpie/backend/target"
	"github.com/kelpie-tui/kelpie/inspector/mcp"
	"github.com/kelpie-tui/kelpie/internal/words"
)

// State is what a registration's object says of it.
type State string

// The states.
const (
	Ready    State = "ready"
	NotReady State = "not-ready"
	Disabled State = "disabled"
	Pending  State = "pending" // the controller has not judged it
	Virtual  State = "virtual" // it is a virtual server, which has no status
)

// Entry is a registration or a virtual server, beside what the gateway serves.
type Entry struct {
	Namespace  string   `json:"namespace"`
	Name       string   `json:"name"`
	Kind       string   `json:"kind"`
	APIVersion string   `json:"apiVersion"`
	Prefix     string   `json:"prefix"`
	State      State    `json:"state"`
	Message    string   `json:"message"`
	Backend    string   `json:"backend"`  // the Service or the host that its route names
	Serves     string   `json:"workload"` // behind that
	Reported   *int     `json:"reportedTools"`
	Live       *int     `json:"liveTools"` // null if the gateway could not be asked
	Tools      []string `json:"tools"`     // as served
	Problems   []string `json:"problems"`

	Ref      kube.Ref        `json:"-"`
	Workload *fleet.Workload `json:"-"`
	wanted   []string        // by a virtual server
	outside  bool            // of the namespaces in view
}

// Target returns the name by which the entry's tools are reached through the gateway.
func (e *Entry) Target() string {
	if e.State == Virtual {
		return target.Gateway + "/" + e.Namespace + "/" + e.Name
	}
	return target.Gateway
}

// Listing is the gateway at one time.
type Listing struct {
	Entries []*Entry
	LiveErr error // why there are no live counts
}

// Gateway reads the registrations and virtual servers that touch these namespaces, or all, and asks the gateway for its tools.
func Gateway(ctx context.Context, c *kube.Client, namespaces []string, workloads []*fleet.Workload, o target.Options) (*Listing, error) {
	listing := new(Listing)
	var served []*mcp.Item
	var asking sync.WaitGroup
	ctx, cancel := context.WithCancel(ctx)
	defer asking.Wait()
	defer cancel()
	asking.Go(func() {
		served, listing.LiveErr = toolsOf(ctx, func(ctx context.Context) (*target.Target, error) {
			return target.FromGateway(ctx, c, target.Gateway, o)
		})
	})

	j := joiner{c, workloads, map[string]func() ([]*corev1.Service, error){}}
	inView := func(namespace string) bool { return len(namespaces) == 0 || slices.Contains(namespaces, namespace) }
	var entries []*Entry
	seen := map[kube.Ref]bool{}
	// A user who may read the whole cluster gets all of it each time.
	scopes := namespaces
	if len(scopes) == 0 {
		scopes = []string{""}
	}
	for _, namespace := range scopes {
		registrations, err := gateway.Registrations(ctx, c, namespace)
		if err != nil {
			return nil, err
		}
		virtual, err := gateway.ListVirtualServers(ctx, c, namespace)
		if err != nil && !kube.IsForbidden(err) {
			return nil, err
		}
		for _, r := range registrations {
			if !seen[r.Ref] {
				e := entryOf(r)
				if e.outside = !inView(r.Namespace) && !slices.ContainsFunc(r.Backends, func(b gateway.Backend) bool { return inView(b.Namespace) }); !e.outside {
					j.join(ctx, e, r)
				}
				seen[r.Ref], entries = true, append(entries, e)
			}
		}
		for _, v := range virtual {
			if !seen[v.Ref] && inView(v.Namespace) {
				seen[v.Ref], entries = true, append(entries, &Entry{Ref: v.Ref, State: Virtual, Message: v.Spec.Description, Reported: new(len(v.Spec.Tools)), wanted: v.Spec.Tools})
			}
		}
	}
	if asking.Wait(); listing.LiveErr == nil {
		count(entries, served)
	}
	for _, e := range entries {
		if e.Namespace, e.Name, e.Kind, e.APIVersion = e.Ref.Namespace, e.Ref.Name, e.Ref.Kind, e.Ref.APIVersion(); !e.outside {
			listing.Entries = append(listing.Entries, e)
		}
	}
	slices.SortFunc(listing.Entries, func(a, b *Entry) int {
		return cmp.Or(strings.Compare(a.Kind, b.Kind), min(len(b.Problems), 1)-min(len(a.Problems), 1), strings.Compare(a.Namespace, b.Namespace), strings.Compare(a.Name, b.Name))
	})
	return listing, nil
}

func entryOf(r *gateway.Registration) *Entry {
	e := &Entry{Ref: r.Ref, Prefix: r.Prefix(), State: Pending, Reported: r.Status.Discovered}
	if ready := meta.FindStatusCondition(r.Status.Conditions, "Ready"); ready != nil {
		if e.State, e.Message = Ready, ready.Message; ready.Status != metav1.ConditionTrue {
			e.State, e.Message = NotReady, cmp.Or(ready.Message, ready.Reason)
		}
	}
	if r.Spec.State == gateway.Disabled {
		e.State = Disabled
	}
	return e
}

// joiner follows a registration's route to its workload.
type joiner struct {
	client    *kube.Client
	workloads []*fleet.Workload
	services  map[string]func() ([]*corev1.Service, error) // by namespace
}

func (j joiner) join(ctx context.Context, e *Entry, r *gateway.Registration) {
	problem := func(format string, args ...any) { e.Problems = append(e.Problems, fmt.Sprintf(format, args...)) }
	if len(r.Backends) == 0 {
		problem("its HTTPRoute %s is missing, or leads nowhere", r.Spec.TargetRef.Name)
		return
	}
	to := r.Backends[0]
	if e.Backend = to.Name; to.Kind != "Service" {
		return // a host outside the cluster
	}
	if j.services[to.Namespace] == nil {
		j.services[to.Namespace] = sync.OnceValues(func() ([]*corev1.Service, error) {
			return kube.List[corev1.Service](ctx, j.client, kube.Services.In(to.Namespace))
		})
	}
	e.Backend = to.Namespace + "/" + to.Name
	services, err := j.services[to.Namespace]()
	i := slices.IndexFunc(services, func(s *corev1.Service) bool { return s.Name == to.Name })
	switch {
	case err != nil:
		problem("its workload is unknown: %v", err)
	case i < 0:
		problem("its route leads to the Service %s, which does not exist", e.Backend)
	case services[i].Spec.Type == corev1.ServiceTypeExternalName:
		e.Backend = services[i].Spec.ExternalName
	default:
		if n := slices.IndexFunc(j.workloads, func(w *fleet.Workload) bool { return w.FrontedBy(services[i]) }); n >= 0 {
			e.Workload, e.Serves = j.workloads[n], j.workloads[n].Key.String()
		}
	}
}

// brokerTools are the gateway's own.
var brokerTools = []string{"discover_tools", "select_tools"}

// count gives each served tool to the registrations with the longest prefix of its name, and notes where that belies their status.
func count(entries []*Entry, served []*mcp.Item) {
	byPrefix, names := map[string][]*Entry{}, map[string]bool{}
	for _, e := range entries {
		if e.State != Virtual {
			byPrefix[e.Prefix] = append(byPrefix[e.Prefix], e)
		}
	}
	for _, tool := range served {
		names[tool.Name] = true
		for end := len(tool.Name); end >= 0 && !slices.Contains(brokerTools, tool.Name); end-- {
			owners := byPrefix[tool.Name[:end]]
			for _, e := range owners {
				e.Tools = append(e.Tools, tool.Name)
			}
			if owners != nil {
				break
			}
		}
	}
	for _, e := range entries {
		var missing []string
		for _, name := range e.wanted {
			if names[name] {
				e.Tools = append(e.Tools, name)
			} else {
				missing = append(missing, name)
			}
		}
		live := len(e.Tools)
		e.Live = &live
		var problem string
		switch sharers := len(byPrefix[e.Prefix]); {
		case missing != nil:
			problem = "it names " + words.Some(missing, 5) + ", which the gateway does not serve"
		case e.State == Virtual:
		case sharers > 1 && live > 0:
			e.Live, problem = nil, fmt.Sprintf("%s have its prefix, so their %s cannot be told apart", words.Count(sharers, "registration"), words.Count(live, "served tool"))
		case e.State == Ready && live == 0:
			problem = "it is marked ready, but the gateway serves none of its tools"
		case e.State != Ready && live > 0:
			problem = fmt.Sprintf("it is %s, but the gateway serves %s under its prefix", e.State, words.Count(live, "tool"))
		case e.State == Ready && e.Reported != nil && *e.Reported != live:
			problem = fmt.Sprintf("its status says %s, but the gateway serves %d", words.Count(*e.Reported, "tool"), live)
		}
		if problem != "" {
			e.Problems = append(e.Problems, problem)
		}
	}
}

// Twin returns the tool as the gateway serves it for a workload. session is with the gateway.
func Twin(ctx context.Context, c *kube.Client, w *fleet.Spec, session *mcp.Session, tool string) (*mcp.Item, error) {
	services, err := w.Services(ctx, c)
	if err != nil {
		return nil, err
	}
	registrations, err := gateway.RegistrationsOf(ctx, c, services)
	if err != nil {
		return nil, err
	}
	if len(registrations) == 0 {
		return nil, fmt.Errorf("%s is not registered at the gateway", w.Key)
	}
	i := slices.IndexFunc(registrations, func(r *gateway.Registration) bool { return r.Spec.State != gateway.Disabled })
	if i < 0 {
		return nil, fmt.Errorf("its registration %s/%s is disabled", registrations[0].Namespace, registrations[0].Name)
	}
	twin, err := session.Lookup(ctx, mcp.Tools, registrations[i].Prefix()+tool)
	if err != nil {
		return nil, fmt.Errorf("the gateway: %w", err)
	}
	return twin, nil
}
