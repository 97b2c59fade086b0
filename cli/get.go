package cli

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/kelpie-tui/kelpie/backend/fleet"
	"github.com/kelpie-tui/kelpie/backend/sweep"
	"github.com/kelpie-tui/kelpie/backend/target"
	"github.com/kelpie-tui/kelpie/card"
	"github.com/kelpie-tui/kelpie/inspector/history"
	"github.com/kelpie-tui/kelpie/views/page"
)

type workloadRow struct {
	Namespace string             `json:"namespace"`
	Name      string             `json:"name"`
	Type      fleet.Type         `json:"type"`
	Kind      string             `json:"kind"`
	Ready     int                `json:"ready"`
	Replicas  int                `json:"replicas"`
	Signature signatureRow       `json:"signature"`
	Bound     *bool              `json:"bound"`
	Synced    *bool              `json:"synced"`
	Network   fleet.NetworkState `json:"network"`
	Auth      fleet.Auth         `json:"auth"`
	LastCall  *lastCallRow       `json:"lastCall"`
	Protocol  string             `json:"protocol"`
	Skills    []string           `json:"skills"`
	Created   time.Time          `json:"created"`
	Deleted   bool               `json:"deleted,omitzero"` // only with --watch
}

type lastCallRow struct {
	At     time.Time `json:"at"`
	State  string    `json:"state"`
	TookMs int64     `json:"tookMs"`
}

type signatureRow struct {
	State    card.State     `json:"state"`
	Operator card.State     `json:"operator"`
	Kelpie   card.State     `json:"kelpie"`
	Method   fleet.Method   `json:"method"`
	Signer   string         `json:"signer"`
	Identity fleet.Identity `json:"identity"`
	Audit    bool           `json:"audit"`
	Stale    bool           `json:"stale"`
	Reason   string         `json:"reason"`
	Warnings []string       `json:"warnings"`
}

func rowOf(w *fleet.Workload) workloadRow {
	s := w.Signature
	row := workloadRow{
		Namespace: w.Namespace, Name: w.Name, Type: w.Type, Kind: w.Kind, Ready: w.Ready, Replicas: w.Replicas,
		Signature: signatureRow{s.State, s.Operator.State, s.Kelpie, s.Operator.Method, s.Signer, s.Identity(), s.Operator.Audit, s.Stale, s.Why(), s.Warnings()},
		Synced:    w.Report.Synced(), Network: w.Network.State, Auth: cmp.Or(w.Auth, fleet.AuthUnknown), Protocol: w.Protocol, Created: w.Created.UTC(),
	}
	if row.Skills, _ = w.Skills(); w.Report != nil {
		row.Bound = w.Report.Bound
	}
	if w.Type == fleet.Tool {
		row.Signature.Reason = "A tool has no card."
	}
	return row
}

type quarantineRow struct {
	Namespace    string             `json:"namespace"`
	Name         string             `json:"name"`
	Kind         string             `json:"kind"`
	Network      fleet.NetworkState `json:"network"`
	StillAllowed []string           `json:"stillAllowed"`
	Enforcement  fleet.Enforcement  `json:"enforcement"`
	By           string             `json:"by"`
	At           time.Time          `json:"at"`
	Reason       string             `json:"reason"`
	Gone         bool               `json:"workloadGone"`
}

var listedTypes = map[string]fleet.Type{"agents": fleet.Agent, "tools": fleet.Tool}

func (e *env) get() *cobra.Command {
	var filter, selector string
	var watch bool
	kinds := []string{"agents", "tools", "all", "quarantines", "gateway"}
	cmd := &cobra.Command{
		Use: "get " + strings.Join(kinds, "|"), Short: "List workloads, the least trusted first; quarantines; or the MCP Gateway's registrations", Args: takes(1, 1), ValidArgs: kinds,
		Example: "  kelpie get agents -A --filter failed\n  kelpie get all -n team1 -o json",
	}
	cmd.Flags().StringVar(&filter, "filter", "", "`words` that must all be in a row's namespace/name, or be its type or a state; !word must not")
	cmd.Flags().StringVarP(&selector, "selector", "l", "", "a label `selector`")
	cmd.Flags().BoolVarP(&watch, "watch", "w", false, "after the list, print each workload that changes")
	e.headerFlag(cmd)
	e.trustFlags(cmd)
	return waits(cmd, time.Minute, func(ctx context.Context, args []string) error {
		kind := args[0]
		if slices.Contains(kinds, kind+"s") {
			kind += "s"
		}
		if err := oneOf("a kind of list", kind, kinds...); err != nil {
			return err
		}
		if kind == "gateway" && !watch && selector == "" {
			return e.getGateway(ctx, filter)
		} else if kind == "gateway" {
			return errors.New("--watch and --selector are for workloads")
		}
		cluster, err := e.cluster()
		if err != nil {
			return err
		}
		scope := fleet.Scope{Namespaces: cluster.Namespaces, Labels: selector, NoReports: kind == "quarantines", Sidecars: kind != "quarantines"}
		if watch && kind == "quarantines" {
			return errors.New("--watch is for workloads; try `kelpie get all -w --filter leaking`")
		}
		snapshot, err := cluster.Read(ctx, scope)
		if err != nil {
			return err
		}
		if len(snapshot.Faults) > 0 {
			e.note("The list is incomplete: " + snapshot.Trouble() + ".")
		}
		if kind == "quarantines" {
			return e.printQuarantines(snapshot, filter)
		}
		list := listing{e, listedTypes[kind], filter, snapshot.ChecksOff(), lastCalls(cluster, snapshot)}
		if watch {
			if cmd.Flags().Changed("timeout") {
				return list.follow(ctx, cluster.Watch(ctx, scope), snapshot)
			}
			return list.follow(cmd.Context(), cluster.Watch(cmd.Context(), scope), snapshot)
		}
		if len(snapshot.Of(list.kind)) == 0 && selector == "" {
			sentence, _ := cluster.Elsewhere(ctx, list.kind, snapshot.Namespaces)
			e.note(sentence)
		} else if len(list.rows(snapshot)) == 0 {
			e.note("Nothing in " + fleet.Where(snapshot.Namespaces) + " matches.")
		}
		return list.print(snapshot)
	})
}

// listing is the workloads that one get asks for.
type listing struct {
	*env
	kind      fleet.Type
	filter    string
	checksOff bool
	last      func(*fleet.Workload) *history.Record
}

func lastCalls(c fleet.Cluster, s *fleet.Snapshot) func(*fleet.Workload) *history.Record {
	key := func(w *fleet.Workload) string { return target.KeyOf(c.Client, w.Key.String()) }
	keys := make([]string, len(s.Workloads))
	for i, w := range s.Workloads {
		keys[i] = key(w)
	}
	found := history.LastCalls(keys)
	return func(w *fleet.Workload) *history.Record {
		if r, ok := found[key(w)]; ok {
			return &r
		}
		return nil
	}
}

func (l listing) row(w *fleet.Workload) workloadRow {
	row := rowOf(w)
	if r := l.last(w); r != nil {
		row.LastCall = &lastCallRow{r.At, cmp.Or(string(r.State), string(r.Outcome), "no-answer"), r.TookMs}
	}
	return row
}

func (l listing) rows(s *fleet.Snapshot) []*fleet.Workload {
	return fleet.Filter(s.Of(l.kind), l.filter)
}

func (l listing) table(rows []*fleet.Workload, heading bool) {
	table(l.stdout, page.WorkloadColumns(l.kind, func() bool { return l.checksOff }, l.last), rows, heading && len(rows) > 0)
}

func (l listing) print(s *fleet.Snapshot) error {
	workloads := l.rows(s)
	if l.checksOff && l.kind != fleet.Tool && len(workloads) > 0 {
		l.note("The platform checks no signatures here, as by default. `kelpie verify -A` checks them.")
	}
	if common := sweep.CommonCause(s.Workloads); common != "" && l.kind != fleet.Tool {
		l.note(common)
	}
	if l.format == text {
		l.table(workloads, true)
		return nil
	}
	rows := make([]workloadRow, len(workloads))
	for i, w := range workloads {
		rows[i] = l.row(w)
	}
	return l.encode(rows)
}

func (e *env) printQuarantines(s *fleet.Snapshot, filter string) error {
	all := fleet.FilterQuarantines(s.Quarantines(), filter)
	if len(all) == 0 && len(s.Faults) > 0 {
		return errors.New("cannot tell what is quarantined: " + s.Trouble())
	} else if len(all) == 0 {
		e.note("No quarantine is listed in " + fleet.Where(s.Namespaces) + ".")
	}
	rows := make([]quarantineRow, len(all))
	for i, q := range all {
		key, r := q.Key(), q.Record
		rows[i] = quarantineRow{key.Namespace, key.Name, key.Kind, q.Network.State, q.Network.StillAllowed(), r.Enforcement(), r.By, r.At, r.Reason, q.Workload == nil}
	}
	return e.print(rows, func() { table(e.stdout, page.QuarantineColumns, all, len(all) > 0) })
}
