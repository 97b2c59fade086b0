package views

import (
	"context"
	"errors"
	"slices"
	"sync/atomic"

	"github.com/kelpie-tui/kelpie/backend/fleet"
	"github.com/kelpie-tui/kelpie/backend/quarantine"
	"github.com/kelpie-tui/kelpie/internal/latch"
	"github.com/kelpie-tui/kelpie/internal/words"
	"github.com/kelpie-tui/kelpie/ui"
	"github.com/kelpie-tui/kelpie/views/page"
)

// planDialog shows the plan of a quarantine or a release, takes the confirmation, and then shows what came of it.
type planDialog struct {
	*console
	dialog    *ui.Dialog
	releasing bool
	lead      ui.Doc // what stands above the plan
	prepare   func(context.Context) func() (quarantine.Batch, error)
	run       func() quarantine.Run
	force     ui.Toggle

	batch    quarantine.Batch // nil until the plan has arrived
	err      error
	stopPlan context.CancelFunc
	script   string
}

func names(keys []fleet.Key) []fleet.Name {
	all := make([]fleet.Name, len(keys))
	for i, key := range keys {
		all[i] = key.Exact()
	}
	return all
}

func (c *console) newPlanDialog(verb string, keys []fleet.Key) *planDialog {
	subject := words.Count(len(keys), "workload")
	if len(keys) == 1 {
		subject = keys[0].String()
	}
	p := &planDialog{console: c, stopPlan: func() {}}
	p.dialog = &ui.Dialog{
		Title: title(verb, subject), Right: c.contextName(), InputLabel: "Reason", Confirm: verb,
		WhyNot: p.whyNot, OnConfirm: p.apply, OnClose: func() { p.stopPlan() }, BeforeView: p.showScript,
	}
	p.force = ui.Toggle{Label: "force", Changed: p.plan}
	return p
}

func (c *console) askQuarantine(workloads []*fleet.Workload) {
	var keys []fleet.Key
	for _, w := range workloads {
		keys = append(keys, w.Key)
	}
	p := c.newPlanDialog("Quarantine", keys)
	if w := workloads[0]; len(workloads) == 1 && w.Alarming() && w.Record == nil {
		p.lead.Field("Why", ui.Plain(w.Signature.Why()))
	} else if len(workloads) == 1 && w.Record != nil {
		p.lead.Field("Record", ui.Plain(w.Record.String()))
		if w.Network.State == fleet.Leaking {
			p.lead.Field("Now", ui.Warn(w.Network.Why(w.Record)))
		}
	}
	if c.tally.commonCause != "" {
		page.Caution(&p.lead, c.tally.commonCause)
	}
	stop, prove, save := &ui.Toggle{Label: "stop its pods", Changed: p.plan}, &ui.Toggle{Label: "prove enforcement"}, &ui.Toggle{Label: "save evidence first"}
	reason := ui.NewInput("why, for your colleagues and the record")
	// The choice that is most often needed is one step up from the reason.
	p.dialog.Toggles, p.dialog.Input = []*ui.Toggle{save, prove, stop}, reason
	p.prepare = func(ctx context.Context) func() (quarantine.Batch, error) {
		options := quarantine.Options{Stop: stop.On, Force: p.force.On}
		return func() (quarantine.Batch, error) { return quarantine.Prepare(ctx, c.cluster, names(keys), options) }
	}
	p.run = func() quarantine.Run {
		return quarantine.Run{Reason: reason.Value(), Prove: prove.On, ProbeImage: c.options.ProbeImage, Evidence: when(save.On, ".")}
	}
	p.plan()
	c.Open(p.dialog)
}

func (c *console) askRelease(keys []fleet.Key) {
	if len(keys) == 0 {
		c.Flash(ui.Plain("It is not quarantined, so there is nothing to release."))
		return
	}
	p := c.newPlanDialog("Release", keys)
	closed := p.dialog.OnClose
	c.alarms.releasing, p.dialog.OnClose = keys, func() {
		c.alarms.releasing = nil
		closed()
	}
	for _, q := range c.snapshot.Quarantines() {
		if len(keys) == 1 && q.Key() == keys[0] {
			p.lead.Field("Record", ui.Plain(q.Record.String()))
		}
	}
	replace, reason := &ui.Toggle{Label: "replace its pods first", Changed: p.plan}, ui.NewInput("optional; it goes in the Event")
	p.releasing, p.dialog.Toggles, p.dialog.Input = true, []*ui.Toggle{&p.force, replace}, reason
	p.prepare = func(ctx context.Context) func() (quarantine.Batch, error) {
		options := quarantine.ReleaseOptions{Replace: replace.On, Force: p.force.On}
		return func() (quarantine.Batch, error) {
			return quarantine.PrepareRelease(ctx, c.cluster, names(keys), options)
		}
	}
	p.run = func() quarantine.Run { return quarantine.Run{Reason: reason.Value()} }
	p.plan()
	c.Open(p.dialog)
}

// plan asks for the plan, in place of any earlier one.
func (p *planDialog) plan() {
	p.stopPlan()
	var ctx context.Context
	ctx, p.stopPlan = context.WithCancel(p.ctx)
	p.batch, p.err, p.script = nil, nil, ""
	p.dialog.Body.Set(slices.Concat(p.lead, waitingFor("planning, with a dry run on the server")))
	ui.Go(p.App, p.prepare(ctx), func(batch quarantine.Batch, err error) {
		if ctx.Err() != nil {
			return
		}
		if p.err = err; err != nil {
			p.dialog.Body.Set(failure(err))
			return
		}
		p.batch = batch
		if _, overrulable := errors.AsType[*quarantine.NeedsForce](batch.Refusal()); overrulable && !slices.Contains(p.dialog.Toggles, &p.force) {
			p.dialog.Toggles = append(p.dialog.Toggles, &p.force)
		}
		if !p.releasing {
			leaks := slices.ContainsFunc(batch.Forecasts(), func(r *quarantine.Result) bool { return !r.Holds() })
			p.dialog.Confirm = "Quarantine" + when(leaks && batch.Refusal() == nil, " anyway")
		}
	})
}

// showScript keeps the command line at the end of the plan in step with the choices.
func (p *planDialog) showScript() {
	if p.batch == nil || p.batch.Command(p.run()) == p.script {
		return
	}
	p.script = p.batch.Command(p.run())
	doc := slices.Concat(p.lead, page.Results(p.batch.Forecasts(), p.releasing))
	doc.Field("Script", ui.Dim(p.script))
	p.dialog.Body.Set(doc)
}

func (p *planDialog) whyNot() string {
	err := p.err
	switch {
	case err != nil:
	case p.batch == nil:
		return "The plan has not arrived yet."
	case p.batch.Refusal() != nil:
		err = p.batch.Refusal()
	case !p.releasing:
		err = quarantine.CheckReason(p.run().Reason)
	}
	if err != nil {
		return words.Sentence(err.Error())
	}
	return ""
}

func (p *planDialog) apply() {
	batch, run, ctx := p.batch, p.run(), p.writing
	p.batch = nil
	runIn(p.console, p.dialog, func(progress func(string)) ui.Doc {
		run.Progress = progress
		return page.Results(batch.Apply(ctx, run), p.releasing)
	})
}

// runIn does a confirmed piece of work, with its progress and then its outcome in the dialog.
// Closing the dialog does not stop the work; the outcome then comes as a message.
func runIn(c *console, d *ui.Dialog, work func(progress func(string)) ui.Doc) {
	d.Settle()
	d.Body.Top()
	d.Body.Set(waitingFor("starting"))
	var latest atomic.Pointer[string]
	changed := latch.New()
	running, finish := context.WithCancel(c.ctx)
	ui.Each(running, c.App, changed, ui.Frame, func() ui.Doc { return waitingFor(*latest.Load()) }, d.Body.Set)
	write(c, func() ui.Doc {
		return work(func(text string) {
			latest.Store(&text)
			changed.Set()
		})
	}, func(outcome ui.Doc) {
		finish()
		if d.Body.Set(outcome); !c.Shows(d) {
			c.Flash(d.Title, ui.Spaces(2), outcome[0].Label, outcome[0].Text)
		}
	})
}

func (c *console) proveKey(w *fleet.Workload, hint bool) ui.Binding {
	b := rowKey("P", "prove: test with two scratch pods that policies are enforced", w, func() {}, c.cannotWrite(), func(w *fleet.Workload) {
		var doc ui.Doc
		doc.Add(ui.Plain("This starts two small pods and policies for them in namespace " + w.Namespace +
			", on this workload's node. It checks that a policy can stop their traffic, and removes them all. The workload is not touched."))
		doc.Field("Image", ui.Plain(c.options.ProbeImage))
		doc.Field("Script", ui.Dim(words.Command("kelpie", "prove", c.snapshot.Shortest(w.Key), "--context", c.cluster.Context)))
		d := &ui.Dialog{Title: title("prove", w.Key.String()), Right: c.contextName(), Confirm: "Prove"}
		d.Body.Set(doc)
		d.OnConfirm = func() {
			runIn(c, d, func(progress func(string)) ui.Doc {
				return page.Proof(quarantine.Prove(c.writing, c.cluster, w.Key, c.options.ProbeImage, progress))
			})
		}
		c.Open(d)
	})
	b.Hint = hint
	return b
}
