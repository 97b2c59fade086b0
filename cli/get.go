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
	"github.com/kelpie-tui/kelpie/backend/wiring"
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
	if w.Report != nil {
		row.Bound = w.Report.Bound
	}
	skills, _ := w.Skills()
	for _, skill := range skills {
		row.Skills = append(row.Skills, skill.Title())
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
	var expression, selector string
	var watch, wide bool
	kinds := []string{"agents", "tools", "all", "quarantines", "skills", "gateway"}
	cmd := &cobra.Command{
		Use: "get " + strings.Join(kinds, "|"), Short: "List workloads, the least trusted first; quarantines; skills; or the MCP Gateway's registrations", Args: takes(1, 1), ValidArgs: kinds,
		Example: "  kelpie get agents -A --filter failed\n  kelpie get all -n team1 -o json",
	}
	filterFlag(cmd, &expression)
	cmd.Flags().BoolVar(&wide, "wide", false, "also the framework, the image and the signer")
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
			return e.getGateway(ctx, expression)
		} else if kind == "gateway" {
			return errors.New("--watch and --selector are for workloads")
		}
		filter, err := fleet.ParseFilter(expression)
		if err != nil {
			return err
		}
		cluster, err := e.cluster()
		if err != nil {
			return err
		}
		ofWorkloads := kind != "quarantines" && kind != "skills"
		scope := fleet.Scope{Namespaces: cluster.Namespaces, Labels: selector, NoReports: kind == "quarantines" && expression == "", Sidecars: ofWorkloads || filter.Has("auth")}
		if watch && !ofWorkloads {
			return errors.New("--watch is for workloads; try `kelpie get all -w --filter leaking`")
		}
		snapshot, err := e.read(ctx, cluster, scope)
		if err != nil {
			return err
		}
		if filter.Has("uses") && watch {
			return errors.New("--watch does not follow the addresses that uses: needs")
		} else if filter.Has("uses") {
			agents := wiring.NewTracer(cluster, snapshot).Map(ctx, snapshot.Workloads)
			if filter.Tools = wiring.ToolNames(agents); wiring.Unknowns(agents) != "" {
				e.note(wiring.Unknowns(agents))
			}
		}
		switch kind {
		case "quarantines":
			return e.printQuarantines(snapshot, filter)
		case "skills":
			return e.printSkills(snapshot, filter)
		}
		list := listing{e, listedTypes[kind], filter, snapshot.ChecksOff(), wide, lastCalls(cluster, snapshot)}
		if watch {
			ctx = endless(ctx, cmd)
			return list.follow(ctx, cluster.Watch(ctx, scope), snapshot)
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

func filterFlag(cmd *cobra.Command, expression *string) {
	cmd.Flags().StringVar(expression, "filter", "", "`terms` that must all hold, as in the console: word, !word, a regular expression, label=value, sig:failed, skill:, uses:, …")
}

// listing is the workloads that one get asks for.
type listing struct {
	*env
	kind            fleet.Type
	filter          *fleet.Filter
	checksOff, wide bool
	last            func(*fleet.Workload) *history.Record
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
	return l.filter.Workloads(s.Of(l.kind))
}

func (l listing) table(rows []*fleet.Workload, heading bool) {
	columns := page.WorkloadColumns(l.kind, func() bool { return l.checksOff }, l.last)
	if l.wide {
		columns = page.Wide(columns)
	}
	table(l.stdout, columns, rows, heading && len(rows) > 0)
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

func (e *env) printQuarantines(s *fleet.Snapshot, filter *fleet.Filter) error {
	all := filter.Quarantines(s.Quarantines())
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

func (e *env) printSkills(s *fleet.Snapshot, filter *fleet.Filter) error {
	type skillRow struct {
		fleet.Skill
		Namespace string     `json:"namespace"`
		Agent     string     `json:"agent"`
		Signature card.State `json:"signature"`
	}
	all, checksOff := filter.Abilities(fleet.Abilities(s.Workloads)), s.ChecksOff()
	if len(all) == 0 {
		e.note("No skill is listed in " + fleet.Where(s.Namespaces) + ".")
	}
	rows := make([]skillRow, len(all))
	for i, a := range all {
		rows[i] = skillRow{a.Skill, a.Agent.Namespace, a.Agent.Name, a.Agent.Signature.State}
	}
	return e.print(rows, func() { table(e.stdout, page.SkillColumns(func() bool { return checksOff }), all, len(all) > 0) })
}
