package views

import (
	"cmp"
	"time"

	"github.com/kelpie-tui/kelpie/backend/catalog"
	"github.com/kelpie-tui/kelpie/backend/fleet"
	"github.com/kelpie-tui/kelpie/backend/kube"
	"github.com/kelpie-tui/kelpie/backend/target"
	"github.com/kelpie-tui/kelpie/internal/words"
	"github.com/kelpie-tui/kelpie/ui"
	"github.com/kelpie-tui/kelpie/views/page"
)

// gatewayScreen lists the MCP Gateway's registrations and virtual servers, beside what it serves.
type gatewayScreen struct {
	*console
	*picker[*catalog.Entry, kube.Ref]
	survey
	liveErr error
}

func newGatewayScreen(c *console) *gatewayScreen {
	s := &gatewayScreen{console: c, picker: newPicker(c.App, title("gateway", ""), page.GatewayColumns, func(e *catalog.Entry) kube.Ref { return e.Ref })}
	s.update = s.ask
	s.detail = func(e *catalog.Entry) (string, ui.Doc) {
		return e.Namespace + "/" + e.Name, page.GatewayEntry(e, s.liveErr)
	}
	s.keys = func(e *catalog.Entry, none string) []ui.Binding {
		return []ui.Binding{
			{Keys: "enter", Help: "tools: its own, through the gateway", Hint: true, WhyNot: none, Do: func() { s.inspectThrough(e.Target(), e.Prefix) }},
			{Keys: "a", Help: "all tools: everything that the gateway serves", Hint: true, Do: func() { s.inspectThrough(target.Gateway, "") }},
			{Keys: "i", Help: "inspect: its workload, direct", Hint: true, WhyNot: cmp.Or(none, when(e != nil && e.Workload == nil, "It leads to no workload in view.")), Do: func() {
				now, _ := c.current(e.Workload)
				c.inspect(now)
			}},
			{Keys: "y", Help: "yaml", Hint: true, WhyNot: none, Do: func() { c.showManifest(e.Ref) }},
			s.againKey(),
			{Keys: "0", Help: "all namespaces", Do: func() { c.showNamespaces(nil) }},
		}
	}
	return s
}

func (s *gatewayScreen) headers() target.Options {
	options := s.options.Target
	options.Header = s.server(Subject{Gateway: target.Gateway}).Headers
	return options
}

func (s *gatewayScreen) inspectThrough(name, prefix string) {
	server := s.showServer(Subject{Gateway: name, Headers: s.headers().Header}, true)
	server.tab, server.shelves[0].filter = 0, prefix
	server.shelves[0].refresh()
}

func (s *gatewayScreen) ask() {
	ctx, due := s.due(s.console)
	if !due {
		if s.survey.store != s.console.store {
			s.pane.empty = s.unlisted()
		}
		return
	}
	snapshot, client, options := s.snapshot, s.cluster.Client, s.headers()
	s.pane.right, s.pane.empty = ui.Dim("… asking"), waitingFor("reading the registrations")
	ui.Go(s.App, func() (*catalog.Listing, error) {
		return catalog.Gateway(ctx, client, snapshot.Namespaces, snapshot.Workloads, options)
	}, func(listing *catalog.Listing, err error) {
		if ctx.Err() != nil {
			return
		}
		s.at = time.Now()
		if s.pane.right = s.asked(); err != nil {
			s.pane.empty = failure(err)
			s.set(nil)
			return
		}
		s.pane.empty = ui.Doc{{Text: ui.Plain("No registration is listed in " + fleet.Where(snapshot.Namespaces) + ".")}}
		if s.liveErr = listing.LiveErr; s.liveErr != nil {
			s.pane.right = ui.Spaced(2, ui.Warn("? the gateway did not answer"), s.pane.right)
			s.pane.empty.Add(ui.Dim(words.Sentence(s.liveErr.Error())))
		}
		s.set(listing.Entries)
	})
}
