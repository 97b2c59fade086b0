package fleet

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/kelpie-tui/kelpie/backend/kube"
	"github.com/kelpie-tui/kelpie/backend/trust"
	"github.com/kelpie-tui/kelpie/internal/words"
)

// Cluster is a connection, and what is trusted there.
type Cluster struct {
	*kube.Client
	Trust *trust.Source
}

// Read returns the fleet once, with every verdict in. It fails only when a fault leaves nothing to show.
func (c Cluster) Read(ctx context.Context, scope Scope) (*Snapshot, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	s := newStore(ctx, c, scope, false)
	if !scope.NoReports {
		s.loads.Go(s.refreshPolicy)
	}
	s.loads.Wait()
	s.Snapshot() // shows whose pods and stored copies are needed
	s.judgeQueued(math.MaxInt)
	s.loads.Wait()
	s.Snapshot() // shows which recorded pods are missing
	s.loads.Wait()
	snapshot := s.Snapshot()
	snapshot.Policies = &s.policies
	for _, fault := range snapshot.Faults {
		if ctx.Err() != nil || fault.Workloads && len(snapshot.Workloads) == 0 && (scope.Name == "" || !kube.IsForbidden(fault.Err)) {
			return nil, fault.Err
		}
	}
	return snapshot, nil
}

// Name is a workload as a user names it: name, namespace/name or namespace/kind/name.
type Name struct{ Namespace, Kind, Name string }

// ParseName reads a workload's name.
func ParseName(text string) (Name, error) {
	parts := strings.Split(text, "/")
	if strings.Contains(text, ":") {
		return Name{}, fmt.Errorf("%q is not a workload; where a URL will do, it must start with http:// or https://", text)
	}
	if len(parts) > 3 || slices.ContainsFunc(parts, func(p string) bool { return p == "" || strings.ContainsAny(p, ",=! %\\") }) {
		return Name{}, fmt.Errorf("%q is not a workload; write NAMESPACE/NAME, or NAME with -n", text)
	}
	name := Name{Name: parts[len(parts)-1]}
	if len(parts) > 1 {
		name.Namespace = parts[0]
	}
	if len(parts) > 2 {
		name.Kind = parts[1]
	}
	return name, nil
}

// Matches reports whether the name fits that workload.
func (n Name) Matches(key Key) bool {
	return key.Name == n.Name && cmp.Or(n.Namespace, key.Namespace) == key.Namespace && strings.EqualFold(cmp.Or(n.Kind, key.Kind), key.Kind)
}

// Exact returns the name that fits only this workload.
func (k Key) Exact() Name { return Name{k.Namespace, k.Kind, k.Name} }

// Path writes the key as ParseName reads it, with the kind.
func (k Key) Path() string { return k.Namespace + "/" + strings.ToLower(k.Kind) + "/" + k.Name }

// Scope narrows scope to where the name may be.
func (n Name) Scope(c Cluster, scope Scope) Scope {
	if scope.Name, scope.Namespaces = n.Name, c.Namespaces; n.Namespace != "" {
		scope.Namespaces = []string{n.Namespace}
	}
	return scope
}

// Find reads the one workload that a name stands for.
func (c Cluster) Find(ctx context.Context, name Name, scope Scope) (*Workload, *Snapshot, error) {
	snapshot, err := c.Read(ctx, name.Scope(c, scope))
	if err != nil {
		return nil, nil, err
	}
	w, err := snapshot.Pick(name)
	return w, snapshot, err
}

// Pick returns the one workload that a name stands for.
func (s *Snapshot) Pick(name Name) (*Workload, error) {
	var found *Workload
	var choices []string
	for _, w := range s.Workloads {
		if name.Matches(w.Key) {
			found, choices = w, append(choices, w.Path())
		}
	}
	if len(choices) > 1 {
		return nil, fmt.Errorf("%s names more than one workload; choose from %s", name.Name, words.Some(choices, 8))
	}
	if found != nil {
		return found, nil
	}
	for _, fault := range s.Faults {
		if fault.Workloads {
			return nil, fmt.Errorf("cannot find %s: %w", name.Name, fault.Err)
		}
	}
	return nil, fmt.Errorf("there is no agent or tool named %s in %s; `kelpie get all -A` lists them", name.Name, Where(s.Namespaces))
}

// Shortest returns the workload's name for a command line, with the kind only if another has the same name.
func (s *Snapshot) Shortest(key Key) string {
	namesake := func(other Key) bool { return other != key && other.String() == key.String() }
	if slices.ContainsFunc(s.Workloads, func(w *Workload) bool { return namesake(w.Key) }) ||
		slices.ContainsFunc(s.Orphans, func(q *Quarantine) bool { return namesake(q.Key()) }) {
		return key.Path()
	}
	return key.String()
}

// Where names a set of namespaces for a sentence.
func Where(namespaces []string) string {
	switch len(namespaces) {
	case 0:
		return "any namespace"
	case 1:
		return "namespace " + namespaces[0]
	}
	return "namespaces " + words.Some(namespaces, 4)
}

// Elsewhere says where the workloads of a type are, for a user who found none in these namespaces. It also returns the fullest namespace.
func (c Cluster) Elsewhere(ctx context.Context, t Type, here []string) (sentence, best string) {
	noun := cmp.Or(string(t), "agents or tool") + "s"
	none := fmt.Sprintf("There are no %s in %s.", noun, Where(here))
	labels := fmt.Sprintf(" kelpie lists Deployments, StatefulSets, Sandboxes and Jobs labelled rossoctl.io/type or kagenti.io/type; check that %s is the right context.", c.Context)
	if len(here) == 0 {
		return none + labels, ""
	}
	snapshot, err := c.Read(ctx, Scope{NoReports: true, NoPolicies: true})
	if err != nil {
		return none + " Other namespaces cannot be searched (" + err.Error() + ").", ""
	}
	counts := map[string]int{}
	var namespaces, places []string
	for _, w := range snapshot.Of(t) {
		if counts[w.Namespace]++; counts[w.Namespace] == 1 {
			namespaces = append(namespaces, w.Namespace)
		}
	}
	if len(namespaces) == 0 {
		return fmt.Sprintf("There are no %s in %s, nor in any other.", noun, Where(here)) + labels, ""
	}
	slices.SortFunc(namespaces, func(a, b string) int { return cmp.Or(counts[b]-counts[a], cmp.Compare(a, b)) })
	for _, namespace := range namespaces {
		places = append(places, fmt.Sprintf("%s (%d)", namespace, counts[namespace]))
	}
	return none + " They are in " + words.Some(places, 5) + ".", namespaces[0]
}
