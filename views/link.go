package views

import (
	"context"
	"time"

	"github.com/kelpie-tui/kelpie/backend/fleet"
	"github.com/kelpie-tui/kelpie/backend/target"
	"github.com/kelpie-tui/kelpie/card"
	"github.com/kelpie-tui/kelpie/internal/words"
	"github.com/kelpie-tui/kelpie/ui"
	"github.com/kelpie-tui/kelpie/views/page"
)

const connectTimeout = 30 * time.Second

// link is an inspector's connection to a workload.
type link struct {
	owner    *console
	workload *fleet.Workload
	wire     *wirePane
	lifetime context.Context
	hangUp   context.CancelFunc

	target    *target.Target
	connected bool
	err       error // why there is no connection
}

func newLink(c *console, w *fleet.Workload) link {
	l := link{owner: c, workload: w, wire: newWirePane()}
	l.lifetime, l.hangUp = context.WithCancel(c.ctx)
	return l
}

// connect finds the route, and then opens a protocol over it, so that the wire pane shows a handshake that fails.
// changed is called after every step, and after all later traffic.
func connect[T any](l *link, changed func(), open func(context.Context, *target.Target) (T, error), opened func(T)) {
	c, spec := l.owner, l.workload.Spec
	ctx, cancel := context.WithTimeout(l.lifetime, connectTimeout)
	ui.Go(c.App, func() (*target.Target, error) {
		return target.FromWorkload(ctx, c.cluster.Client, spec, c.options.Target)
	}, func(t *target.Target, err error) {
		defer changed()
		if l.target, l.err = t, err; err != nil {
			cancel()
			return
		}
		l.wire.log = t.Log
		context.AfterFunc(l.lifetime, t.Close)
		ui.Each(l.lifetime, c.App, t.Log.Changed(), func() struct{} { return struct{}{} }, func(struct{}) { changed() })
		ui.Go(c.App, func() (T, error) { return open(ctx, t) }, func(session T, err error) {
			defer changed()
			cancel()
			if l.connected, l.err = err == nil, err; l.connected {
				opened(session)
			}
		})
	})
}

// cautions says what to bear in mind when talking to this workload.
func (l *link) cautions() ui.Doc {
	var doc ui.Doc
	if l.workload.Record != nil {
		page.Caution(&doc, page.Bypass)
	}
	if l.workload.Signature.State == card.Failed {
		page.Caution(&doc, "Its card has failed, so do not trust what it says or send it anything secret.")
	}
	return doc
}

// preamble says how the connection stands.
func (l *link) preamble() ui.Doc {
	doc := l.cautions()
	if l.target != nil {
		doc.Add(ui.Dim(words.Sentence("by " + l.target.Via())))
	}
	if l.err != nil {
		page.Failure(&doc, l.err)
	} else if !l.connected {
		doc = append(doc, waitingFor("connecting")...)
	}
	return doc
}
