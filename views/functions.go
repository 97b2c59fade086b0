package views

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/kelpie-tui/kelpie/backend/catalog"
	"github.com/kelpie-tui/kelpie/backend/fleet"
	"github.com/kelpie-tui/kelpie/inspector/mcp"
	"github.com/kelpie-tui/kelpie/internal/latch"
	"github.com/kelpie-tui/kelpie/internal/words"
	"github.com/kelpie-tui/kelpie/ui"
	"github.com/kelpie-tui/kelpie/views/page"
)

// survey is a question to the fleet that is asked once for the namespaces in view, and again only on request.
type survey struct {
	store *fleet.Store // that it was asked for
	stop  context.CancelFunc
	at    time.Time // of the answer; zero until there is one
}

// due returns a context to ask in, if the question has not been asked and the workloads are known.
func (s *survey) due(c *console) (context.Context, bool) {
	if s.store == c.store || !c.snapshot.Listed {
		return nil, false
	}
	s.Close()
	var ctx context.Context
	ctx, s.stop = context.WithCancel(c.ctx)
	s.store, s.at = c.store, time.Time{}
	return ctx, true
}

func (s *survey) Close() {
	if s.stop != nil {
		s.stop()
	}
}

func (s *survey) againKey() ui.Binding {
	return ui.Binding{Keys: "ctrl+r", Help: "ask again", Hint: true, Do: func() { s.store = nil }}
}

func (s *survey) asked() ui.Line { return ui.Dim("asked at " + s.at.Format(time.TimeOnly)) }

// functionsScreen lists the tools that every MCP server in view offers.
type functionsScreen struct {
	*console
	*picker[catalog.Function, *mcp.Item]
	survey
	silent []catalog.Offer // those that did not answer
}

func newFunctionsScreen(c *console) *functionsScreen {
	s := &functionsScreen{console: c, picker: newPicker(c.App, title("functions", ""), page.FunctionColumns, func(f catalog.Function) *mcp.Item { return f.Item })}
	s.match, s.update = catalog.Filter, s.ask
	s.pane.tall = false
	s.detail = func(f catalog.Function) (string, ui.Doc) {
		return words.Clip(f.Name+" "+f.Input.Synopsis(), 200), page.Item(f.Item)
	}
	s.keys = func(f catalog.Function, none string) []ui.Binding {
		return []ui.Binding{
			{Keys: "enter i", Help: "call: fill in its arguments", Hint: true, WhyNot: none, Do: func() {
				now, _ := c.current(f.Workload)
				server := c.showServer(Subject{Workload: now}, true)
				server.tab, server.wanted = 0, f.Name
				server.showWanted()
			}},
			{Keys: "d y", Help: "definition: as the server sent it", Hint: true, WhyNot: none, Do: func() { c.showDefinition(f.Item) }},
			{Keys: "f", Help: "failures: the servers that did not answer", Hint: s.silent != nil, WhyNot: when(s.silent == nil, "Every server has answered."), Do: s.showSilent},
			s.againKey(),
			{Keys: "0", Help: "all namespaces", Do: func() { c.showNamespaces(nil) }},
		}
	}
	return s
}

// answers are the offers that have come so far.
type answers struct {
	functions []catalog.Function
	silent    []catalog.Offer
	count     int
}

func (s *functionsScreen) ask() {
	ctx, due := s.due(s.console)
	if !due {
		if s.survey.store != s.console.store {
			s.pane.empty = s.unlisted()
		}
		return
	}
	tools, where, client := s.snapshot.Of(fleet.Tool), fleet.Where(s.snapshot.Namespaces), s.cluster.Client
	var mu sync.Mutex
	var offers []catalog.Offer
	changed := latch.New()
	changed.Set()
	go catalog.Offers(ctx, client, tools, s.options.Target, func(o catalog.Offer) {
		mu.Lock()
		defer mu.Unlock()
		offers = append(offers, o)
		changed.Set()
	})
	ui.Each(ctx, s.App, changed, ui.Frame, func() answers {
		mu.Lock()
		all := slices.Clone(offers)
		mu.Unlock()
		return answers{catalog.Functions(all), slices.DeleteFunc(slices.Clone(all), func(o catalog.Offer) bool { return o.Err == nil || o.Idle() }), len(all)}
	}, func(a answers) {
		s.set(a.functions)
		s.silent, s.pane.right, s.pane.empty = append([]catalog.Offer(nil), a.silent...), ui.Dim(fmt.Sprintf("… asking %d/%d", a.count, len(tools))), waitingFor("asking the servers")
		if a.count == len(tools) {
			s.at = time.Now()
			s.pane.right, s.pane.empty = s.asked(), ui.Doc{{Text: ui.Plain("No MCP server in " + where + " has listed a tool.")}}
		}
		if s.silent != nil {
			s.pane.right = ui.Spaced(2, ui.Warn("? "+words.Count(len(s.silent), "server")+" did not answer"), s.pane.right)
		}
	})
}

func (s *functionsScreen) showSilent() {
	var doc ui.Doc
	for _, offer := range s.silent {
		doc.Labelled(ui.Warn("? "), ui.Bold(offer.Workload.Key.String()+"  "), ui.Plain(words.Sentence(offer.Err.Error())))
	}
	s.showText("NO ANSWER", "").pager.Set(doc)
}
