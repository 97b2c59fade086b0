// Package fleet joins a cluster's objects into Workloads, and hands them out as snapshots that nobody edits.
package fleet

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/kelpie-tui/kelpie/backend/kube"
	"github.com/kelpie-tui/kelpie/backend/netpol"
	"github.com/kelpie-tui/kelpie/card"
)

// Type is what a workload is to the platform.
type Type string

// The types.
const (
	Agent Type = "agent"
	Tool  Type = "tool"
)

// Key identifies a workload, also when it is deleted and made again.
type Key struct{ Namespace, Name, Kind string }

func (k Key) String() string { return k.Namespace + "/" + k.Name }

// Spec is what a Deployment, StatefulSet, Sandbox or Job says of itself.
type Spec struct {
	Key
	Resource   kube.Resource
	UID        types.UID
	Type       Type
	Created    time.Time
	Generation int64
	Labels     map[string]string

	Protocol, Transport, Framework, Description string
	DeclaredSkills                              []string

	Ready, Replicas int
	Idle            string // why it wants no pod: "scaled to zero", "completed", ...
	Trouble         string // why it has too few, in its controller's words
	RollingOut      bool

	Selector       netpol.Selector // picks its pods
	Template       netpol.Pod
	ServiceAccount string
	Images         []string
	ToolURLs       []string // from MCP_URL and MCP_URLS, where the template has them as text
	Env            Env

	GitOps    string // the controller that keeps it as a repository says, if any
	Frozen    bool   // its controller makes pods from an older template than the current one
	Partition *int32 // of a StatefulSet; nil when its strategy has none

	Fenced, Stopped bool    // a quarantine's patch is on it
	backup          *Record // the copy of the record that a fence carries
}

// Ref names the workload's own object.
func (s *Spec) Ref() kube.Ref { return s.Resource.Named(s.Namespace, s.Name) }

// Workload is an agent or tool with all that is known of it.
type Workload struct {
	*Spec
	Report    *Report // the operator's: its AgentCard, else its AgentRuntime, else nil
	Runtime   *Report // its AgentRuntime, or nil
	Signature Signature
	Network   Network
	Auth      Auth
	Record    *Record // its quarantine record, or nil
	Pods      []*Pod  // known only with a Record, or when the Scope asks
	PodsErr   error

	isolation known // of everything that a quarantine is judged by
}

// Stored returns the report that holds a copy of the card, or nil.
func (w *Workload) Stored() *Report {
	for _, report := range []*Report{w.Report, w.Runtime} {
		if report != nil && report.Card != nil {
			return report
		}
	}
	return nil
}

// Hosts returns the names under which a Service is reached in the cluster, the fullest first.
func Hosts(namespace, service string) []string {
	short := service + "." + namespace
	return []string{short + ".svc.cluster.local", short + ".svc", short, service}
}

// Alarming reports whether the workload needs someone now.
func (w *Workload) Alarming() bool {
	return w.Signature.State == card.Failed || w.Network.State == Leaking
}

// Faulty reports whether anything at all is wrong with the workload.
func (w *Workload) Faulty() bool {
	return w.Alarming() || w.Signature.State == card.Partial || w.Signature.SyncFailed || w.Ready < w.Replicas || w.Record != nil
}

// Readiness says in a clause why the workload is not fully ready, or returns "".
func (s *Spec) Readiness() string {
	switch {
	case s.Idle != "":
		return "it is " + s.Idle
	case s.Ready >= s.Replicas:
		return ""
	case s.Trouble == "":
		return fmt.Sprintf("%d of %d pods are ready", s.Ready, s.Replicas)
	}
	return fmt.Sprintf("%d of %d pods are ready: %s", s.Ready, s.Replicas, s.Trouble)
}

var byTrust = []card.State{card.Failed, card.Partial, card.Unsigned, card.Unchecked, card.Verified}

func (w *Workload) rank() int {
	switch {
	case w.Alarming():
		return 0
	case w.Type == Tool:
		return len(byTrust) // tools have no card to judge
	}
	return slices.Index(byTrust, w.Signature.State)
}

// Compare puts the least trusted first. Readiness plays no part, so that rows hold still during a rollout.
func Compare(a, b *Workload) int {
	if by := a.rank() - b.rank(); by != 0 {
		return by
	}
	return compareKeys(a.Key, b.Key)
}

func compareKeys(a, b Key) int {
	if a.Namespace != b.Namespace {
		return cmp.Compare(a.Namespace, b.Namespace)
	}
	return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.Kind, b.Kind))
}
