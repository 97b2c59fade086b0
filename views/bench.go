package views

import (
	"context"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/kelpie-tui/kelpie/inspector/bench"
	"github.com/kelpie-tui/kelpie/inspector/history"
	"github.com/kelpie-tui/kelpie/internal/latch"
	"github.com/kelpie-tui/kelpie/internal/words"
	"github.com/kelpie-tui/kelpie/ui"
	"github.com/kelpie-tui/kelpie/views/page"
)

// askToBench asks how often to send a past request again, and then for a confirmation.
func (l *link) askToBench(r history.Record, prepare func(history.Record) (bench.Call, error)) {
	c := l.owner
	call, err := prepare(r)
	if c.tell("", err); err != nil {
		return
	}
	c.Ask(ui.Prompt{Label: "How many calls, and how many at a time: ", Text: "20 1", Accept: func(text string) {
		plan := bench.Plan{Concurrency: 1, Timeout: time.Minute}
		_, _ = fmt.Sscan(text, &plan.Count, &plan.Concurrency) // Check says what is missing
		if c.tell("", plan.Check()); plan.Check() != nil {
			return
		}
		d := &ui.Dialog{Title: title("bench", l.name()), Right: c.contextName(), Confirm: "Send"}
		var doc ui.Doc
		page.Caution(&doc, fmt.Sprintf("This really runs %s, %d at a time.", words.Count(plan.Count, "call"), plan.Concurrency))
		doc.Field("Each sends", ui.Plain(r.Request.Title()))
		d.Body.Set(doc)
		d.OnConfirm = func() {
			c.Remove(d)
			c.showBench(l.name(), plan, call)
		}
		c.Open(d)
	}})
}

func (c *console) showBench(name string, plan bench.Plan, call bench.Call) {
	s := c.showText("BENCH", name)
	running, ended := context.WithCancel(s.ctx)
	var done atomic.Int64
	changed := latch.New()
	changed.Set()
	ui.Each(running, c.App, changed, ui.Frame, done.Load, func(n int64) { s.pager.Set(waitingFor(fmt.Sprintf("%d of %d have ended; esc stops", n, plan.Count))) })
	s.load(func(ctx context.Context) (ui.Doc, error) {
		defer ended()
		return page.Bench(bench.Run(ctx, plan, call, func(n int) {
			done.Store(int64(n))
			changed.Set()
		})), nil
	})
}
