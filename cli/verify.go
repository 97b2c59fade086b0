package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/kelpie-tui/kelpie/backend/fleet"
	"github.com/kelpie-tui/kelpie/backend/sweep"
	"github.com/kelpie-tui/kelpie/card"
	"github.com/kelpie-tui/kelpie/ui"
	"github.com/kelpie-tui/kelpie/views/page"
)

// verification is one run of verify.
type verification struct {
	*env
	selector       string
	accept         []string
	wait           bool
	every, timeout time.Duration
}

func (e *env) verify() *cobra.Command {
	v := &verification{env: e}
	cmd := &cobra.Command{
		Use: "verify TARGET|FILE|-|-A", Short: "Check the signature of the card that an agent serves", Args: takes(0, 1),
		Long: `Check the signature of the card that an agent serves, or of every agent's with -A, -n or -l.
It exits 0 if every state is accepted, 1 if one is not, and 2 if a card could not be fetched or no agent was found.`,
		Example: "  kelpie verify -A\n  kelpie verify team1/weather --wait --accept verified,partial\n  kelpie verify card.json --bundle bundle.pem --signer spiffe://example.org/ns/team1/sa/weather",
		RunE:    v.run,
	}
	flags := cmd.Flags()
	flags.StringVar(&e.trust.Signer, "signer", "", "the SPIFFE `ID` that must have signed (default: the workload's own)")
	flags.StringVarP(&v.selector, "selector", "l", "", "check the agents that a label `selector` picks")
	flags.StringSliceVar(&v.accept, "accept", []string{string(card.Verified)}, "the `states` that exit 0, as a comma list")
	flags.BoolVar(&v.wait, "wait", false, "first wait for rollouts to finish")
	flags.DurationVar(&v.every, "every", 0, "keep checking at this `interval`, and report what changes")
	flags.DurationVar(&v.timeout, "timeout", 5*time.Minute, "how long one round may take; 0 for no limit")
	e.trustFlags(cmd)
	e.headerFlag(cmd)
	return cmd
}

func (v *verification) accepts(state card.State) bool {
	return slices.Contains(v.accept, string(state))
}

func (v *verification) run(cmd *cobra.Command, args []string) error {
	for _, state := range v.accept {
		if err := oneOf("a state", state, "verified", "partial", "unsigned", "unchecked", "failed"); err != nil {
			return err
		}
	}
	switch {
	case len(args) == 0 && !v.kube.AllNamespaces && len(v.kube.Namespaces) == 0 && v.selector == "":
		return usage(cmd, errors.New("name an agent or a file, or check them all with -A"))
	case len(args) == 0 && len(v.headers) > 0:
		return errors.New("-H needs one target, or the header would go to every agent")
	case len(args) == 1 && v.isLoose(args[0]) && (v.wait || v.every > 0):
		return errors.New("--wait and --every are for workloads, not for a file or a URL")
	case len(args) == 1 && v.isLoose(args[0]):
		ctx, cancel := within(cmd.Context(), v.timeout)
		defer cancel()
		return v.loose(ctx, args[0])
	}

	cluster, err := v.cluster()
	if err != nil {
		return err
	}
	results, err := v.round(cmd.Context(), cluster, args, true)
	switch {
	case err != nil:
		return err
	case v.every > 0:
		return v.repeat(cmd.Context(), cluster, args, results)
	case len(args) == 1:
		return v.reportOne(results[0])
	}
	return v.reportAll(cmd.Context(), cluster, results)
}

func (v *verification) loose(ctx context.Context, arg string) error {
	source, err := v.trustIn(nil)
	if err != nil {
		return err
	}
	c, _, err := v.looseCard(ctx, arg, false)
	if err != nil {
		return err
	}
	policy := source.Named()
	want := policy.Identity("", "", "")
	verdict := policy.Verify(c, want, time.Now())
	return answer(v.accepts(verdict.State), v.print(sweep.Report{Verdict: verdict}, func() { show(v.stdout, page.FileVerdict(verdict, want, policy)) }))
}

// agents reads the agents to check, once their rollouts have finished if that was asked for.
func (v *verification) agents(ctx context.Context, cluster fleet.Cluster, args []string) ([]*fleet.Workload, error) {
	for waitingFor := ""; ; {
		agents, err := v.readAgents(ctx, cluster, args)
		if ctx.Err() != nil && waitingFor != "" {
			return nil, fmt.Errorf("the rollout of %s did not finish in time", waitingFor)
		}
		i := slices.IndexFunc(agents, func(w *fleet.Workload) bool { return w.RollingOut || w.Ready < w.Replicas })
		if err != nil || !v.wait || i < 0 {
			return agents, err
		}
		if name := agents[i].Key.String(); name != waitingFor {
			waitingFor = name
			v.note("Waiting for the rollout of " + name + "…")
		}
		select {
		case <-time.After(500 * time.Millisecond):
		case <-ctx.Done():
		}
	}
}

func (v *verification) readAgents(ctx context.Context, cluster fleet.Cluster, args []string) ([]*fleet.Workload, error) {
	scope := fleet.Scope{Namespaces: cluster.Namespaces, Labels: v.selector, NoPolicies: true}
	if len(args) == 1 {
		w, err := find(ctx, cluster, args[0], fleet.Agent, scope)
		if err != nil {
			return nil, err
		}
		return []*fleet.Workload{w}, nil
	}
	snapshot, err := cluster.Read(ctx, scope)
	if err != nil {
		return nil, err
	}
	// A gate must not pass on the part of the fleet that happened to be readable.
	if slices.ContainsFunc(snapshot.Faults, func(f fleet.Fault) bool { return f.Workloads }) {
		return nil, errors.New("not every agent can be listed: " + snapshot.Trouble())
	}
	agents := snapshot.Of(fleet.Agent)
	if len(agents) == 0 {
		return nil, fmt.Errorf("there is no agent to verify in %s", fleet.Where(snapshot.Namespaces))
	}
	return agents, nil
}

// round checks every agent once, and returns the results, the worst first.
func (v *verification) round(ctx context.Context, cluster fleet.Cluster, args []string, withProgress bool) ([]sweep.Result, error) {
	ctx, cancel := within(ctx, v.timeout)
	defer cancel()
	_, options, err := v.keyring(cluster, nil)
	if err != nil {
		return nil, err
	}
	agents, err := v.agents(ctx, cluster, args)
	if err != nil {
		return nil, err
	}
	progress, erase := v.progress()
	var results []sweep.Result
	sweep.All(ctx, cluster, agents, options, func(r sweep.Result) {
		if results = append(results, r); withProgress {
			progress(fmt.Sprintf("Checked %d of %d", len(results), len(agents)))
		}
	})
	if erase(); len(results) < len(agents) {
		return nil, fmt.Errorf("stopped after %d of %d agents: %w", len(results), len(agents), context.Cause(ctx))
	}
	slices.SortFunc(results, func(a, b sweep.Result) int { return fleet.Compare(a.Workload, b.Workload) })
	return results, nil
}

func (v *verification) reportOne(r sweep.Result) error {
	report := r.Report()
	if r.Err != nil && report.State != card.Failed {
		return fmt.Errorf("cannot fetch the card of %s: %w", r.Workload.Key, r.Err)
	}
	return answer(r.Err == nil && v.accepts(report.State), v.print(report, func() {
		doc := page.Verdicts(r.Workload, r.Trust, report.Error)
		doc[0].Label = ui.Join(page.State(report.State).Line(), ui.Spaces(2)) // here the operator's word is not enough
		show(v.stdout, doc)
	}))
}

var reportColumns = []page.Column[sweep.Report]{
	{Title: "NAMESPACE", Badge: func(r sweep.Report) page.Badge { return page.Badge{Word: r.Namespace} }},
	{Title: "NAME", Badge: func(r sweep.Report) page.Badge { return page.Badge{Word: r.Name} }},
	{Title: "STATE", Badge: func(r sweep.Report) page.Badge { return page.Badge{Word: string(r.State)} }},
	{Title: "OPERATOR", Badge: func(r sweep.Report) page.Badge { return page.Badge{Word: string(r.Operator)} }},
	{Title: "KELPIE", Badge: func(r sweep.Report) page.Badge { return page.Badge{Word: string(r.Kelpie)} }},
	{Title: "DETAIL", Badge: func(r sweep.Report) page.Badge { return page.Badge{Word: cmp.Or(r.Gist(), "-")} }},
}

func (v *verification) reportAll(ctx context.Context, cluster fleet.Cluster, results []sweep.Result) error {
	var checked []*fleet.Workload
	for _, r := range results {
		checked = append(checked, r.Workload)
	}
	changes := sweep.ImageChanges(ctx, cluster.Client, fleet.Failed(checked))
	var tally sweep.Tally
	var reports []sweep.Report
	refused, unanswered := false, false
	for _, r := range results {
		report := r.Report()
		report.ImageChange = changes[r.Workload.Key]
		reports = append(reports, report)
		tally.Add(report)
		switch {
		case r.Err == nil || report.State == card.Failed:
			refused = refused || !v.accepts(report.State)
		case !r.ServesNothing():
			unanswered = unanswered || !v.accepts(card.Unchecked)
		}
	}
	if common := sweep.CommonCause(checked); common != "" {
		v.note(common)
	}
	if err := v.print(reports, func() {
		table(v.stdout, reportColumns, reports, true)
		if failures := page.Failures(checked, changes); len(failures) > 0 {
			show(v.stdout, append(ui.Doc{{}}, failures...))
		}
	}); err != nil {
		return err
	}
	show(v.stderr, ui.Doc{{Text: page.Tally(tally)}, {Text: ui.Dim(page.TrustSource(results[0].Trust))}})
	if !refused && (unanswered || tally.Unreachable == len(results)) {
		return errUnanswered
	}
	return answer(!refused, nil)
}

// repeat checks again and again until it is interrupted, and reports each agent whose card or verdict changes.
func (v *verification) repeat(ctx context.Context, cluster fleet.Cluster, args []string, results []sweep.Result) error {
	var history sweep.History
	for {
		for _, change := range history.Note(results) {
			if v.format != text {
				if err := v.stream(change); err != nil {
					return err
				}
			} else {
				v.say(change.At.Format(time.TimeOnly) + "  " + change.String())
			}
		}
		for err := errNo; err != nil; {
			select {
			case <-time.After(v.every):
			case <-ctx.Done():
				return nil
			}
			if results, err = v.round(ctx, cluster, args, false); err != nil && ctx.Err() == nil {
				v.note(time.Now().Format(time.TimeOnly) + "  this round failed: " + err.Error())
			}
		}
	}
}
