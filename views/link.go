package views

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/kelpie-tui/kelpie/backend/fleet"
	"github.com/kelpie-tui/kelpie/backend/target"
	"github.com/kelpie-tui/kelpie/card"
	"github.com/kelpie-tui/kelpie/inspector/a2a"
	"github.com/kelpie-tui/kelpie/inspector/wire"
	"github.com/kelpie-tui/kelpie/internal/words"
	"github.com/kelpie-tui/kelpie/ui"
	"github.com/kelpie-tui/kelpie/views/page"
)

const (
	connectTimeout = 30 * time.Second
	// trafficGap is shorter than a frame, as a reader of a stream sees each pause.
	trafficGap = 4 * time.Millisecond
)

// Subject is what an inspector is opened on: a workload, or else a URL.
type Subject struct {
	Workload *fleet.Workload
	URL      *target.Target
	IsTool   bool // said of a URL
	Headers  http.Header
	Choice   a2a.Choice
}

func (s Subject) name() string {
	if s.Workload == nil {
		return s.URL.Name
	}
	return s.Workload.Key.String()
}

func (c *console) open(s Subject) {
	if s.IsTool || s.Workload != nil && s.Workload.Type == fleet.Tool {
		c.showTools(s, true)
	} else {
		c.showAgent(s)
	}
}

// link is an inspector's connection to its subject.
type link struct {
	Subject
	owner    *console
	wire     *wirePane
	lifetime context.Context
	hangUp   context.CancelFunc
	// traffic, if set, runs in the background after every step and all later traffic. What it returns may change the screen.
	traffic func() (show func())

	target                *target.Target
	connecting, connected bool
	err                   error // why there is no connection
}

func newLink(c *console, s Subject) link {
	l := link{Subject: s, owner: c, wire: newWirePane()}
	l.lifetime, l.hangUp = context.WithCancel(c.ctx)
	return l
}

// connect finds the route unless it has one, and then opens a protocol over it, so that the wire pane shows a handshake that fails.
func connect[T any](l *link, open func(context.Context, *target.Target) (T, error), opened func(T)) {
	c, known, w, options := l.owner, cmp.Or(l.target, l.URL), l.Workload, l.owner.options.Target
	options.Header = l.Headers
	ctx, cancel := context.WithTimeout(l.lifetime, connectTimeout)
	l.connecting, l.err = true, nil
	finish := func(err error) {
		if cancel(); errors.Is(err, wire.ErrTimeout) {
			err = fmt.Errorf("it has not answered in %s", words.Span(connectTimeout))
		}
		l.connecting, l.connected, l.err = false, err == nil, err
	}
	ui.Go(c.App, func() (*target.Target, error) {
		if known != nil {
			return known, nil
		}
		return target.FromWorkload(ctx, c.cluster.Client, w.Spec, options)
	}, func(t *target.Target, err error) {
		if err != nil {
			finish(err)
			return
		} else if l.target == nil {
			l.attach(t)
		}
		ui.Go(c.App, func() (T, error) { return open(ctx, t) }, func(session T, err error) {
			if finish(err); err == nil {
				opened(session)
			}
		})
	})
}

func (l *link) attach(t *target.Target) {
	l.target, l.wire.target = t, t
	context.AfterFunc(l.lifetime, t.Close)
	traffic := l.traffic
	if traffic == nil {
		traffic = func() func() { return func() {} } // the wire pane still has to be drawn
	}
	ui.Each(l.lifetime, l.owner.App, t.Log.Changed(), trafficGap, traffic, func(show func()) { show() })
}

// cautions says what to bear in mind when talking to this workload.
func (l *link) cautions() ui.Doc {
	var doc ui.Doc
	if l.Workload != nil && l.Workload.Record != nil {
		page.Caution(&doc, page.Bypass)
	}
	if l.Workload != nil && l.Workload.Signature.State == card.Failed {
		page.Caution(&doc, "Its card has failed, so do not trust what it says or send it anything secret.")
	}
	return doc
}

// preamble says how the connection stands.
func (l *link) preamble() ui.Doc {
	doc := l.cautions()
	if l.target != nil && l.Workload != nil {
		doc.Add(ui.Dim(words.Sentence("by " + l.target.Via())))
	}
	if l.err != nil {
		page.Failure(&doc, l.err)
	} else if !l.connected {
		doc = append(doc, waitingFor("connecting")...)
	}
	return doc
}
