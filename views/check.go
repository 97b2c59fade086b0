package views

import (
	"cmp"
	"context"
	"slices"

	"github.com/kelpie-tui/kelpie/backend/contract"
	"github.com/kelpie-tui/kelpie/backend/fleet"
	"github.com/kelpie-tui/kelpie/ui"
	"github.com/kelpie-tui/kelpie/views/page"
)

// checkScreen checks a subject against a contract.
type checkScreen struct {
	*textScreen
	of      Subject
	check   contract.Check
	stopRun context.CancelFunc
}

func (c *console) newCheck(of Subject) *checkScreen {
	s := &checkScreen{textScreen: c.newText("CHECK", of.name()), of: of, stopRun: func() {}}
	s.check = contract.Check{Keyring: c.options.Keyring, Place: of.place(), IsTool: of.isTool()}
	return s
}

func (c *console) showCheck(of Subject) {
	s := c.newCheck(of)
	s.run(s.check.Usual(), false)
	c.Push(s)
}

func (c *console) checkWorkload(w *fleet.Workload) { c.showCheck(Subject{Workload: w}) }

func (s *checkScreen) run(profile contract.Profile, send bool) {
	s.stopRun()
	s.check.Profile, s.subject = profile, s.of.name()+" for "+string(profile)
	check, options := s.check, s.options.Target
	check.Send, options.Header = send, s.of.Headers
	var ctx context.Context
	ctx, s.stopRun = context.WithCancel(s.ctx)
	s.pager.Set(waitingFor("checking"))
	ui.Go(s.App, func() (ui.Doc, error) {
		if check.Target, check.NoRoute = check.Place.Open(ctx, s.cluster.Client, options); check.Target != nil {
			defer check.Target.Close()
		}
		lines, err := check.Run(ctx)
		return page.Checks(lines), err
	}, func(doc ui.Doc, err error) {
		if err != nil {
			doc = failure(err)
		}
		if ctx.Err() == nil {
			s.pager.Set(doc)
		}
	})
}

func (s *checkScreen) Keys() []ui.Binding {
	other := cmp.Or(contract.Profile(when(s.check.Profile != contract.Rossoctl, string(contract.Rossoctl))), contract.Profile(when(s.check.IsTool, string(contract.MCP))), contract.Kovrex)
	return slices.Concat([]ui.Binding{
		{Keys: "S", Help: "send: also take the steps that run it", Hint: true, WhyNot: s.cannotCall(), Do: func() {
			d := &ui.Dialog{Title: title("check with real calls", s.of.name()), Right: s.contextName(), Confirm: "Send"}
			var doc ui.Doc
			page.Caution(&doc, cmp.Or(when(s.check.IsTool, "This calls one read-only tool, with no arguments."), "This sends the first example on its card as a task, up to twice."))
			d.Body.Set(doc)
			d.OnConfirm = func() {
				s.Remove(d)
				s.run(s.check.Profile, true)
			}
			s.Open(d)
		}},
		{Keys: "tab", Help: "profile: the other contract", Hint: true, Do: func() { s.run(other, false) }},
		{Keys: "ctrl+r", Help: "check again", Hint: true, Do: func() { s.run(s.check.Profile, false) }},
	}, s.textScreen.Keys())
}
