package views

import (
	"context"
	"slices"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/kelpie-tui/kelpie/backend/catalog"
	"github.com/kelpie-tui/kelpie/backend/target"
	"github.com/kelpie-tui/kelpie/inspector/mcp"
	"github.com/kelpie-tui/kelpie/ui"
	"github.com/kelpie-tui/kelpie/views/page"
)

// compareScreen makes one call direct and then through the gateway. Each is made by its own callScreen, which has its wire and its questions.
type compareScreen struct {
	*textScreen
	gateway   *serverScreen
	arguments jsontext.Value
	screens   [2]*callScreen
	calls     [2]*mcp.Call
	settled   bool
}

func (s *callScreen) askToCompare(arguments jsontext.Value) {
	compare := func() {
		c := s.newCompare(arguments)
		s.Push(c)
		c.begin()
	}
	if s.item.ReadOnly && s.allowed {
		compare()
		return
	}
	s.askBefore("call twice", "This runs the tool twice, direct and through the gateway, and each call may change or destroy something.", arguments, compare)
}

func (s *callScreen) newCompare(arguments jsontext.Value) *compareScreen {
	c := &compareScreen{textScreen: s.newText("COMPARE", s.item.Name), gateway: s.console.server(Subject{Gateway: target.Gateway}), arguments: arguments, screens: [2]*callScreen{s}}
	c.pager.Set(waitingFor("looking for it at the gateway"))
	c.gateway.holders++
	return c
}

// begin makes sure of the way through the gateway before it makes either call.
func (s *compareScreen) begin() {
	direct, gateway := s.screens[0], s.gateway
	fail := func(err error) {
		doc := failure(err)
		doc.Add()
		doc.Add(ui.Dim("No call was made. "), ui.Hint("2", "opens the gateway, where H gives it a header."))
		s.pager.Set(doc)
	}
	gateway.dial(func() {
		session, w, name := gateway.session, direct.server.Workload.Spec, direct.item.Name
		if session == nil {
			fail(gateway.err)
			return
		}
		ui.Go(s.App, func() (*mcp.Item, error) {
			ctx, cancel := context.WithTimeout(s.ctx, connectTimeout)
			defer cancel()
			return catalog.Twin(ctx, s.cluster.Client, w, session, name)
		}, func(twin *mcp.Item, err error) {
			if err != nil {
				fail(err)
			} else if s.ctx.Err() == nil {
				s.screens[1] = gateway.callOf(twin)
				s.run(0)
			}
		})
	})
}

func (s *compareScreen) run(side int) {
	screen := s.screens[side]
	if screen.running() {
		s.giveUp("An earlier call of " + screen.item.Name + " is still running, so this one was not made.")
		return
	} else if screen.server.session == nil {
		s.giveUp("There is no connection to " + screen.server.name() + " now, so there is nothing to compare.")
		return
	}
	_ = screen.form.Set(s.arguments) // they came from a form
	screen.start(s.arguments)
	s.calls[side] = screen.call
	screen.ended = func() {
		switch {
		case side == 1 || s.ctx.Err() != nil:
		case screen.status.Outcome == mcp.Canceled:
			s.giveUp("The direct call was canceled, so the other was not made.")
		default:
			s.run(1)
		}
	}
}

func (s *compareScreen) giveUp(why string) {
	s.settled = true
	s.pager.Set(ui.Doc{{Text: ui.Warn(why)}})
}

func (s *compareScreen) Close() {
	s.textScreen.Close()
	s.gateway.holders--
	s.gateway.release()
}

func (s *compareScreen) Keys() []ui.Binding {
	return slices.Concat([]ui.Binding{
		{Keys: "1", Help: "direct: that call, with its wire", Hint: true, Do: func() { s.Push(&again{s.screens[0]}) }},
		{Keys: "2", Help: "gateway: that call, with its wire", Hint: true, Do: func() {
			if s.showServer(s.gateway.Subject, true); s.screens[1] != nil {
				s.gateway.showCall(s.screens[1].item)
			}
		}},
	}, s.textScreen.Keys())
}

// again shows a call's screen a second time in the stack, so that esc comes back to the comparison.
type again struct{ *callScreen }

func (s *compareScreen) View(width, height int) []ui.Line {
	if calls := s.calls; calls[0] != nil && !s.settled {
		if s.settled = calls[1] != nil && calls[1].Status().Outcome != ""; s.settled {
			s.load(func(context.Context) (ui.Doc, error) { return page.Comparison(calls[0], calls[1]), nil })
		} else {
			s.pager.Set(page.Comparison(calls[0], calls[1]))
			s.RedrawIn(100 * time.Millisecond)
		}
	}
	return s.textScreen.View(width, height)
}
