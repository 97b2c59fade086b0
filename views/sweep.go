package views

import (
	"context"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/kelpie-tui/kelpie/backend/fleet"
	"github.com/kelpie-tui/kelpie/backend/sweep"
	"github.com/kelpie-tui/kelpie/internal/words"
	"github.com/kelpie-tui/kelpie/ui"
	"github.com/kelpie-tui/kelpie/views/page"
)

// sweeping is a sweep that is under way.
type sweeping struct {
	total int
	done  atomic.Int64
	stop  context.CancelFunc
}

func (c *console) stopSweep() {
	if c.sweep != nil {
		c.sweep.stop()
	}
}

func (c *console) toggleSweep(workloads []*fleet.Workload) {
	if c.sweep != nil {
		c.stopSweep()
		return
	}
	ctx, stop := context.WithCancel(c.ctx)
	run, store, started := &sweeping{stop: stop}, c.store, time.Now()
	for _, w := range workloads {
		if w.Type == fleet.Agent {
			run.total++
		}
	}
	c.sweep = run
	ui.Go(c.App, func() (ui.Line, error) {
		var tally sweep.Tally
		sweep.All(ctx, c.cluster, workloads, c.options.Target, func(r sweep.Result) {
			run.done.Add(1)
			tally.Add(r.Report())
			store.RecordServed(r.Workload, r.Trust, r.Err)
		})
		verb := map[bool]string{true: "Checked", false: "Stopped after"}[ctx.Err() == nil]
		return ui.Join(ui.Plain(fmt.Sprintf("%s %s in %s:  ", verb, words.Count(int(run.done.Load()), "agent"), words.Elapsed(time.Since(started)))), page.Tally(tally)), nil
	}, func(summary ui.Line, _ error) {
		stop()
		c.sweep = nil
		c.Flash(summary)
	})
}
