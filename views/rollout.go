package views

import (
	"context"
	"slices"
	"strconv"
	"strings"

	"github.com/kelpie-tui/kelpie/backend/fleet"
	"github.com/kelpie-tui/kelpie/backend/rollout"
	"github.com/kelpie-tui/kelpie/internal/words"
	"github.com/kelpie-tui/kelpie/ui"
	"github.com/kelpie-tui/kelpie/views/page"
)

func (c *console) askRestart(w *fleet.Workload) {
	c.askChange("Restart", w, nil, func(ctx context.Context) (*rollout.Change, error) { return rollout.Restart(ctx, c.cluster, w.Exact()) })
}

func (c *console) askScale(w *fleet.Workload) {
	c.Ask(ui.Prompt{Label: "Scale " + w.Name + " from " + strconv.Itoa(w.Replicas) + " to: ", Accept: func(text string) {
		replicas, err := rollout.ParseReplicas(text)
		if c.tell("", err); err == nil {
			c.askChange("Scale", w, []string{strconv.Itoa(replicas)}, func(ctx context.Context) (*rollout.Change, error) {
				return rollout.Scale(ctx, c.cluster, w.Exact(), replicas)
			})
		}
	}})
}

// askChange shows a plan, and carries it out once that is confirmed.
func (c *console) askChange(verb string, w *fleet.Workload, args []string, plan func(context.Context) (*rollout.Change, error)) {
	ctx, stop := context.WithCancel(c.ctx)
	var change *rollout.Change
	d := &ui.Dialog{Title: title(verb, w.Key.String()), Right: c.contextName(), Confirm: verb, OnClose: stop}
	d.WhyNot = func() string { return when(change == nil, "Wait for the dry run.") }
	d.Body.Set(waitingFor("planning, with a dry run on the server"))
	d.OnConfirm = func() {
		c.Remove(d)
		write(c, func() error { return change.Apply(c.writing) }, func(err error) { c.tell("Done: the row of "+w.Key.String()+" shows how it goes.", err) })
	}
	c.Open(d)
	ui.Go(c.App, func() (*rollout.Change, error) { return plan(ctx) }, func(planned *rollout.Change, err error) {
		if err != nil {
			d.Settle()
			d.Body.Set(failure(err))
			return
		}
		doc := page.Change(planned)
		doc.Field("Script", ui.Dim(words.Command(slices.Concat([]string{"kelpie", strings.ToLower(verb), c.snapshot.Shortest(w.Key)}, args, []string{"--context", c.cluster.Context})...)))
		change = planned
		d.Body.Set(doc)
	})
}
