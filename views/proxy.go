package views

import (
	"context"
	"slices"
	"sync"

	"github.com/kelpie-tui/kelpie/backend/fleet"
	"github.com/kelpie-tui/kelpie/backend/target"
	"github.com/kelpie-tui/kelpie/inspector/history"
	"github.com/kelpie-tui/kelpie/inspector/proxy"
	"github.com/kelpie-tui/kelpie/inspector/wire"
	"github.com/kelpie-tui/kelpie/ui"
	"github.com/kelpie-tui/kelpie/views/page"
)

// proxyScreen serves a subject to other clients for as long as it is open, and shows their traffic.
type proxyScreen struct {
	*console
	link
	url   string
	stats history.Stats

	mu     sync.Mutex
	calls  []history.Record // the latest
	failed error            // to keep them
}

func (c *console) newProxy(subject Subject) *proxyScreen {
	s := &proxyScreen{console: c, link: newLink(c, subject)}
	s.wire.focused, s.wire.resend = true, s.resend
	s.traffic = func() func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		stats, failed := history.StatsOf(s.calls), s.failed
		s.failed = nil
		return func() {
			s.stats = stats
			s.tell("", failed)
		}
	}
	return s
}

func (c *console) proxyWorkload(w *fleet.Workload) { c.showProxy(Subject{Workload: w}, 0) }

func (c *console) showProxy(subject Subject, port int) {
	s := c.newProxy(subject)
	c.Push(s)
	connect(&s.link, func(_ context.Context, t *target.Target) (*target.Target, error) { return t, nil }, func(t *target.Target, err error) {
		if err == nil {
			s.err = s.serve(t.Client, port)
		}
	})
}

func (s *proxyScreen) serve(client *wire.Client, port int) error {
	kept := s.past.Queue(func(err error) {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.failed = err
	})
	p, err := proxy.Start(client, port, func(r history.Record) {
		if !s.options.NoHistory {
			kept.Add(r)
		}
		s.mu.Lock()
		defer s.mu.Unlock()
		s.calls = append(s.calls[max(len(s.calls)-999, 0):], r)
		client.Log.Changed().Set()
	})
	if err != nil {
		kept.Close()
		return err
	}
	s.url = p.URL
	s.writes.Go(func() {
		<-s.lifetime.Done()
		p.Close()
		kept.Close()
	})
	return nil
}

func (s *proxyScreen) Close() { s.hangUp() }

func (s *proxyScreen) Keys() []ui.Binding {
	return slices.Concat([]ui.Binding{
		{Keys: "u", Help: "copy the URL", Hint: true, WhyNot: when(s.url == "", "There is no URL."), Do: func() { s.Copy("the URL", s.url) }},
		s.authKey(slices.ContainsFunc(s.wire.all[max(len(s.wire.all)-1, 0):], func(e *wire.Entry) bool { return e.Status == 401 }), func() {}),
	}, s.wire.keys(s.console))
}

func (s *proxyScreen) View(width, height int) []ui.Line {
	doc := s.preamble()
	if s.url != "" {
		doc = append(ui.Doc{{Text: ui.Bold(s.url)}, {Text: ui.Dim("Whoever has this URL calls it as you, until you leave this screen.")}}, s.cautions()...)
		if s.stats.Count > 0 {
			doc.Add(page.StatsLine(s.stats))
		}
	}
	top := ui.Box{Title: title("proxy", s.name())}.Draw(width, ui.Section{Lines: doc.Brief(ui.Inside(width), max(height/3, 2))})
	return append(top, s.wire.view(width, height-len(top))...)
}
