package wiring

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/kelpie-tui/kelpie/backend/fleet"
	"github.com/kelpie-tui/kelpie/backend/gateway"
	"github.com/kelpie-tui/kelpie/backend/target"
	"github.com/kelpie-tui/kelpie/internal/words"
)

// Agent is one, with all that it calls.
type Agent struct {
	*fleet.Workload
	Tools     []Link
	Model     *Link // nil if it names no address
	ModelName string
}

// Name is what a link is known by: its workload, or else its host.
func (l Link) Name() string {
	if l.Workload != nil {
		return l.Workload.Key.String()
	} else if l.End == Gateway {
		return "MCP Gateway"
	}
	return cmp.Or(l.host, l.URL, l.From, "a value that cannot be read")
}

// Trouble says in a clause why a call by this link would fail, or returns "".
func (l Link) Trouble() string {
	switch w := l.Workload; {
	case l.End == Nowhere:
		return l.Why
	case w != nil && w.Record != nil:
		return "it is under quarantine"
	case w != nil && w.Ready == 0:
		return "it has no ready pod"
	}
	return ""
}

// Sketch returns the agents with only what their templates say in so many words. It makes no request.
func Sketch(workloads []*fleet.Workload) (agents []*Agent) {
	for _, w := range workloads {
		if w.Type != fleet.Agent {
			continue
		}
		a := &Agent{Workload: w}
		for _, address := range w.ToolURLs {
			a.Tools = append(a.Tools, Link{}.at(address))
		}
		agents = append(agents, a)
	}
	return agents
}

// Map returns the agents among the workloads, in the same order.
func (t *Tracer) Map(ctx context.Context, workloads []*fleet.Workload) []*Agent {
	agents := Sketch(workloads)
	var group errgroup.Group
	group.SetLimit(target.Concurrency)
	for _, a := range agents {
		group.Go(func() error {
			*a = t.Agent(ctx, a.Workload)
			return nil
		})
	}
	_ = group.Wait()
	return agents
}

// Agent follows all of one agent's addresses. After a link to the gateway come the tools that it serves.
func (t *Tracer) Agent(ctx context.Context, w *fleet.Workload) Agent {
	a := Agent{Workload: w}
	for _, link := range t.Tools(ctx, w.Spec) {
		if a.Tools = append(a.Tools, link); link.End == Gateway {
			a.Tools = append(a.Tools, t.registered(ctx)...)
		}
	}
	if address, set := t.Variable(ctx, w.Spec, fleet.ModelURLVariable); set {
		if links := t.Follow(ctx, w.Spec, address); len(links) > 0 {
			a.Model = &links[0]
		}
	} else if address.Doubt != "" {
		a.Model = &Link{From: address.From, End: Unknown, Why: address.Doubt}
	}
	name, set := t.Variable(ctx, w.Spec, fleet.ModelVariable)
	if a.ModelName = name.Text; set && name.Text == "" && name.From != "" {
		a.ModelName = "a model that the " + name.From + " names"
	}
	return a
}

func (t *Tracer) registered(ctx context.Context) []Link {
	links, _ := once(t, "registered", func() (links []Link, _ error) {
		registrations, err := gateway.Registrations(ctx, t.cluster.Client, append(slices.Clip(t.cluster.Namespaces), "")[0])
		if err != nil {
			return []Link{{From: "the gateway's registrations", End: Unknown, Why: err.Error(), Through: true}}, nil
		}
		for _, r := range registrations {
			link := t.backend(ctx, r)
			// A quarantine disables the registration, and that is what the agent's owner needs to see.
			if link.Through = true; r.Spec.State != gateway.Disabled || link.Workload != nil && link.Workload.Record != nil {
				links = append(links, link)
			}
		}
		return links, nil
	})
	return links
}

func (t *Tracer) backend(ctx context.Context, r *gateway.Registration) Link {
	link := Link{From: "registration " + r.Namespace + "/" + r.Name, End: Nowhere, Why: "its HTTPRoute is missing"}
	if len(r.Backends) == 0 {
		return link
	}
	to := r.Backends[0]
	if to.Kind != "Service" {
		return Link{URL: to.Name, End: External}
	}
	services, err := t.services(ctx, to.Namespace)
	if link.Service = to.Namespace + "/" + to.Name; err != nil {
		link.End, link.Why = Unknown, err.Error()
	} else if link.Why = "there is no Service " + link.Service; services[to.Name] != nil {
		found := t.behind(ctx, services[to.Name], Link{Service: link.Service})
		link.End, link.Why, link.Workload = found.End, found.Why, found.Workload
	}
	return link
}

// Dependency is something that agents call, and who does.
type Dependency struct {
	Link
	IsModel bool
	Users   []User
}

// User is an agent that calls something.
type User struct {
	*fleet.Workload
	Through bool // the gateway
}

// Reverse returns what the agents call, and the tools among the workloads that none does: those in trouble first, and then by name.
func Reverse(agents []*Agent, workloads []*fleet.Workload) (all []*Dependency) {
	byName := map[string]*Dependency{}
	of := func(link Link, isModel bool) *Dependency {
		key := cmp.Or(link.Service, link.Name())
		if link.Workload != nil {
			key = link.Workload.Path()
		}
		if byName[key] == nil {
			byName[key] = &Dependency{Link: link, IsModel: isModel}
			all = append(all, byName[key])
		}
		return byName[key]
	}
	for _, w := range workloads {
		if w.Type == fleet.Tool {
			of(Link{End: Workload, Workload: w}, false)
		}
	}
	for _, a := range agents {
		for _, link := range a.Tools {
			d := of(link, false)
			d.Users = append(d.Users, User{a.Workload, link.Through})
		}
		if a.Model != nil {
			d := of(*a.Model, true)
			d.Users = append(d.Users, User{Workload: a.Workload})
		}
	}
	slices.SortStableFunc(all, func(a, b *Dependency) int {
		return cmp.Or(min(len(b.Trouble()), 1)-min(len(a.Trouble()), 1), strings.Compare(a.Name(), b.Name()))
	})
	return all
}

// Unknowns says in a sentence which agents may call more tools than the map has, or returns "".
func Unknowns(agents []*Agent) string {
	var names []string
	var why string
	for _, a := range agents {
		if i := slices.IndexFunc(a.Tools, func(l Link) bool { return l.End == Unknown }); i >= 0 {
			names, why = append(names, a.Key.String()), cmp.Or(why, a.Tools[i].Why)
		}
	}
	if names == nil {
		return ""
	}
	return "The tools of " + words.Some(names, 3) + " are not all known: " + why + "."
}

// ToolNames returns, for a filter, the names of what each of these agents calls.
func ToolNames(agents []*Agent) func(*fleet.Workload) []string {
	names := make(map[fleet.Key][]string, len(agents))
	for _, a := range agents {
		for _, link := range a.Tools {
			names[a.Key] = append(names[a.Key], link.Name())
		}
		if a.Model != nil {
			names[a.Key] = append(names[a.Key], a.Model.Name(), a.ModelName)
		}
	}
	return func(w *fleet.Workload) []string { return names[w.Key] }
}
