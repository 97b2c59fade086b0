package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/spf13/cobra"

	"github.com/kelpie-tui/kelpie/backend/fleet"
	"github.com/kelpie-tui/kelpie/backend/kube"
	"github.com/kelpie-tui/kelpie/backend/quarantine"
	"github.com/kelpie-tui/kelpie/backend/sweep"
	"github.com/kelpie-tui/kelpie/backend/target"
	"github.com/kelpie-tui/kelpie/internal/words"
	"github.com/kelpie-tui/kelpie/ui"
	"github.com/kelpie-tui/kelpie/views/page"
)

// change is the part that quarantine and release share: plan, confirm, apply, report.
type change struct {
	*env
	verb        string
	releasing   bool
	run         quarantine.Run
	dryRun, yes bool
	timeout     time.Duration
}

func (c *change) flags(cmd *cobra.Command, reasonHelp string) {
	flags := cmd.Flags()
	flags.StringVar(&c.run.Reason, "reason", "", reasonHelp)
	flags.BoolVar(&c.dryRun, "dry-run", false, "show the plan after a dry run on the server, and change nothing")
	flags.BoolVarP(&c.yes, "yes", "y", false, "do not ask for confirmation")
	flags.DurationVar(&c.timeout, "timeout", 5*time.Minute, "how long planning, and then applying, may take; 0 for no limit")
}

func parseNames(args []string) ([]fleet.Name, error) {
	names := make([]fleet.Name, len(args))
	for i, arg := range args {
		var err error
		if names[i], err = fleet.ParseName(arg); err != nil {
			return nil, err
		}
	}
	return names, nil
}

// execute runs the change. prepare returns a nil batch when there is nothing to do.
func (c *change) execute(ctx context.Context, prepare func(context.Context, fleet.Cluster) (quarantine.Batch, error)) error {
	cluster, err := c.cluster()
	if c.kube.ReadOnly && !c.dryRun {
		return kube.ErrReadOnly
	} else if err != nil {
		return err
	}
	planning, cancel := within(ctx, c.timeout)
	defer cancel()
	batch, err := prepare(planning, cluster)
	if err != nil {
		return err
	} else if batch == nil {
		return c.print([]*quarantine.Result{}, func() {})
	}

	results := batch.Forecasts()
	plan := page.Results(results, c.releasing)
	if c.dryRun {
		script := batch.Command(c.run)
		for _, r := range results {
			r.Command = script
		}
		plan.Field("Script", ui.Dim(script))
		return c.report(results, plan)
	}
	if err := batch.Refusal(); err != nil {
		return err
	}
	if !c.yes && slices.ContainsFunc(results, func(r *quarantine.Result) bool { return len(r.Steps) > 0 }) {
		show(c.stderr, append(plan, ui.Paragraph{}))
		if err := c.confirm(ctx, fmt.Sprintf("%s %s in context %s?", c.verb, quarantine.Subject(results), cluster.Context)); err != nil {
			return err
		}
	}

	var mu sync.Mutex
	c.run.Progress = func(text string) {
		mu.Lock()
		defer mu.Unlock()
		c.note("… " + text)
	}
	applying, cancel := within(ctx, c.timeout)
	defer cancel()
	results = batch.Apply(applying, c.run)
	if r := results[0]; len(results) == 1 && r.Error != "" && !c.releasing {
		return errors.New(r.Error)
	}
	return c.report(results, page.Results(results, c.releasing))
}

func (c *change) report(results []*quarantine.Result, doc ui.Doc) error {
	failed := slices.ContainsFunc(results, func(r *quarantine.Result) bool {
		return r.Error != "" || !c.releasing && (!r.Holds() || r.StopFailed())
	})
	return answer(!failed, c.print(results, func() { show(c.stdout, doc) }))
}

func (e *env) quarantine() *cobra.Command {
	c := &change{env: e, verb: "Quarantine"}
	var options quarantine.Options
	var failed bool
	cmd := &cobra.Command{
		Use: "quarantine TARGET... --reason TEXT", Short: "Cut workloads off the network, keeping their pods",
		Long: `Cut workloads off the network, keeping their pods, and report the state that the live objects then show.
Run it again to repair a quarantine that leaks. It exits 1 unless every workload is quarantined or stopped, and if --stop fails.`,
		Example: "  kelpie quarantine team2/invoice-reader --reason 'card changed outside a release'\n  kelpie quarantine -A --failed --dry-run",
	}
	c.flags(cmd, "why, for the record and the Event")
	flags := cmd.Flags()
	flags.BoolVar(&failed, "failed", false, "every agent in scope whose card fails, after a check of what each serves")
	flags.BoolVar(&options.Stop, "stop", false, "also end the pods, which closes open connections")
	flags.BoolVar(&options.Force, "force", false, "go on although the selector picks another workload's pods")
	flags.BoolVar(&c.run.Prove, "prove", false, "then test with two scratch pods that policies are enforced")
	flags.StringVar(&c.run.Evidence, "evidence", "", "first save an incident folder in this `directory`")
	probeImageFlag(cmd, &c.run.ProbeImage)
	e.trustFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		names, err := parseNames(args)
		if err != nil {
			return err
		}
		if failed == (len(args) > 0) {
			return usage(cmd, errors.New("name the workloads, or use --failed"))
		}
		if err := quarantine.CheckReason(c.run.Reason); err != nil && !c.dryRun {
			return fmt.Errorf("%w (--reason)", err)
		}
		return c.execute(cmd.Context(), func(ctx context.Context, cluster fleet.Cluster) (quarantine.Batch, error) {
			if failed {
				if names, err = e.failedAgents(ctx, cluster); len(names) == 0 {
					return nil, err
				}
			} else if len(names) > 1 {
				e.noteCommonCause(ctx, cluster, names[0])
			}
			return quarantine.Prepare(ctx, cluster, names, options)
		})
	}
	return cmd
}

func (e *env) failedAgents(ctx context.Context, cluster fleet.Cluster) ([]fleet.Name, error) {
	snapshot, err := cluster.Read(ctx, fleet.Scope{Namespaces: cluster.Namespaces, NoPolicies: true})
	if err != nil {
		return nil, err
	}
	// Neither the operator's word nor its copy is reason enough to cut an agent off, or to pass it over.
	var agents []*fleet.Workload
	unreached := 0
	sweep.All(ctx, cluster, snapshot.Workloads, target.Options{}, func(r sweep.Result) {
		if agents = append(agents, r.Workload); r.Err != nil && !r.ServesNothing() {
			unreached++
		}
	})
	if ctx.Err() != nil {
		return nil, fmt.Errorf("the check of the served cards did not finish: %w", ctx.Err())
	}
	slices.SortFunc(agents, fleet.Compare)
	var names []fleet.Name
	for _, w := range fleet.Failed(agents) {
		names = append(names, w.Key.Exact())
	}
	switch {
	case len(snapshot.Faults) > 0 && len(names) == 0:
		return nil, errors.New("cannot tell which cards fail: " + snapshot.Trouble())
	case len(snapshot.Faults) > 0:
		e.note("More cards may fail than these: " + snapshot.Trouble() + ".")
	case len(names) == 0:
		e.note("No card in " + fleet.Where(snapshot.Namespaces) + " is known to fail.")
	}
	if unreached > 0 {
		e.note(words.Count(unreached, "agent") + " served no card, so only the operator's report counts there; `kelpie verify` says why.")
	}
	if common := sweep.CommonCause(agents); common != "" {
		e.note(common)
	}
	return names, nil
}

// noteCommonCause warns when the failures around a workload look like one fault of the platform's.
func (e *env) noteCommonCause(ctx context.Context, cluster fleet.Cluster, near fleet.Name) {
	// It is only advice, so a failure to read must not hold up the quarantine.
	snapshot, err := cluster.Read(ctx, fleet.Scope{Namespaces: near.Scope(cluster, fleet.Scope{}).Namespaces, NoPolicies: true})
	if err != nil {
		return
	}
	if common := sweep.CommonCause(snapshot.Workloads); common != "" {
		e.note(common)
	}
}

func (e *env) release() *cobra.Command {
	c := &change{env: e, verb: "Release", releasing: true}
	var options quarantine.ReleaseOptions
	cmd := &cobra.Command{
		Use: "release TARGET...", Short: "Undo a quarantine, from any machine", Args: takes(1, -1),
		Long:    "Undo what a quarantine did, and leave alone what others have changed since. It exits 1 if the deny-all has to stay.",
		Example: "  kelpie release team2/invoice-reader --replace --reason 'fixed in 2.4.2'",
	}
	c.flags(cmd, "why, for the Event")
	cmd.Flags().BoolVar(&options.Replace, "replace", false, "end the suspect pods before anything is reconnected")
	cmd.Flags().BoolVar(&options.Force, "force", false, "remove the deny-all even if a step cannot be undone, or the operator's policy is not back")
	e.trustFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		names, err := parseNames(args)
		if err != nil {
			return err
		}
		return c.execute(cmd.Context(), func(ctx context.Context, cluster fleet.Cluster) (quarantine.Batch, error) {
			return quarantine.PrepareRelease(ctx, cluster, names, options)
		})
	}
	return cmd
}
