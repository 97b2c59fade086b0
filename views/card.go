package views

import (
	"context"
	"slices"

	"github.com/kelpie-tui/kelpie/backend/fleet"
	"github.com/kelpie-tui/kelpie/backend/sweep"
	"github.com/kelpie-tui/kelpie/card"
	"github.com/kelpie-tui/kelpie/ui"
	"github.com/kelpie-tui/kelpie/views/page"
)

const (
	cardTab = iota
	signatureTab
	diffTab
	jsonTab
)

var tabNames = [...]string{cardTab: "card", signatureTab: "signature", diffTab: "diff", jsonTab: "json"}

// cardScreen shows an agent's card. It opens on the stored copy, and turns to the served one when that arrives.
type cardScreen struct {
	*console
	workload *fleet.Workload
	gone     bool
	fetched  *sweep.Result // nil while the fetch is under way
	stop     context.CancelFunc

	tab        int
	wantStored bool
	pagers     [len(tabNames)]ui.Pager
	built      [len(tabNames)]bool
	shown      *fleet.Snapshot
}

func (c *console) showCard(w *fleet.Workload) {
	s := &cardScreen{console: c, workload: w, stop: func() {}}
	c.Push(s)
	s.fetch()
}

func (s *cardScreen) fetch() {
	s.stop()
	var ctx context.Context
	ctx, s.stop = context.WithCancel(s.ctx)
	s.fetched = nil
	clear(s.built[:])
	w, cluster, options, store := s.workload, s.cluster, s.options.Target, s.store
	ui.Go(s.App, func() (sweep.Result, error) { return sweep.One(ctx, cluster, w, options), nil }, func(r sweep.Result, _ error) {
		if ctx.Err() == nil {
			store.RecordServed(r.Workload, r.Trust, r.Err)
			s.fetched, s.workload = &r, r.Workload
			clear(s.built[:])
		}
	})
}

func (s *cardScreen) Close() { s.stop() }

func (s *cardScreen) subject() Subject { return Subject{Workload: s.workload} }

func (s *cardScreen) served() *card.Card {
	if s.fetched == nil || s.fetched.Served == nil {
		return nil
	}
	return s.fetched.Served.Card
}

// copy returns the card to show, which may be nil, and whether it is the stored one.
func (s *cardScreen) copy() (shown *card.Card, stored bool) {
	if report := s.workload.Stored(); report != nil && (s.wantStored || s.served() == nil) {
		shown, _ = card.Parse(report.Card) // the API server keeps only JSON
		return shown, true
	}
	return s.served(), false
}

func (s *cardScreen) Keys() []ui.Binding {
	w, hold := s.workload, func() {}
	if s.gone {
		w = nil
	}
	return slices.Concat(tabKeys(tabNames[:], &s.tab, "tab right", "shift+tab left"),
		s.workloadKeys(w, hold, func() []*fleet.Workload { return []*fleet.Workload{w} }),
		[]ui.Binding{
			{Keys: "t", Help: "other copy: the stored one or the served one", Hint: true, WhyNot: when(s.served() == nil || s.workload.Stored() == nil, "There is only one copy."),
				Do: func() { s.wantStored = !s.wantStored; clear(s.built[:]) }},
			hinted(rowKey("v", "verify again: fetch the served card anew", w, hold, "", func(*fleet.Workload) { s.fetch() })),
			{Keys: "c", Help: "copy the card's JSON", WhyNot: when(s.served() == nil && s.workload.Stored() == nil, "There is no card."), Do: func() {
				shown, _ := s.copy()
				s.Copy("the card", page.Raw(shown.Raw).String())
			}},
		},
		s.pagers[s.tab].Keys(s.App), s.lookKeys(w, hold))
}

// whyNotServed says in a clause why there is no served card, or returns "".
func (s *cardScreen) whyNotServed() string {
	switch {
	case s.fetched == nil:
		return "fetching it…"
	case s.fetched.Err != nil:
		return s.fetched.Err.Error()
	}
	return ""
}

func (s *cardScreen) build() ui.Doc {
	var doc ui.Doc
	if s.gone {
		page.Caution(&doc, "This workload has been deleted or replaced; this is how it was.")
	}
	w := s.workload
	shown, stored := s.copy()
	switch s.tab {
	case signatureTab:
		return append(doc, page.Verdicts(w, s.snapshot.Trust, s.whyNotServed())...)
	case cardTab:
		doc = append(doc, page.Conclusion(w))
	case diffTab:
		if s.served() != nil {
			result := *s.fetched
			result.Workload = w
			if differences, compared := result.Diff(); compared {
				return append(doc, page.Diff(differences)...)
			}
			doc.Add(ui.Plain("The operator has stored no copy to compare with."))
			return doc
		}
		shown = nil
	}
	if s.fetched != nil && s.fetched.Err != nil {
		page.Caution(&doc, "The served card cannot be fetched: "+s.whyNotServed()+".")
	}
	if len(doc) > 0 {
		doc.Add()
	}
	switch {
	case shown == nil && s.fetched == nil:
		return append(doc, waitingFor("fetching the card")...)
	case shown == nil:
		return doc
	case s.tab == jsonTab:
		return append(doc, page.Raw(shown.Raw)...)
	}
	if doc = append(doc, page.Card(shown, stored)...); !stored {
		doc.Add()
		doc.Add(ui.Dim("From " + s.fetched.Served.URL.Path + ", by " + s.fetched.Via + "."))
	}
	return doc
}

func (s *cardScreen) View(width, height int) []ui.Line {
	if s.shown != s.snapshot {
		now, gone := s.current(s.workload)
		if now != s.workload || gone != s.gone {
			clear(s.built[:])
		}
		s.workload, s.gone, s.shown = now, gone, s.snapshot
	}
	pager := &s.pagers[s.tab]
	if !s.built[s.tab] {
		s.built[s.tab] = true
		pager.Set(s.build())
	}
	box := ui.Box{Title: title("card", s.workload.Key.String())}
	switch report := s.workload.Stored(); {
	case s.tab != cardTab && s.tab != jsonTab: // these name the copy line by line
	case s.served() != nil && !s.wantStored:
		box.Right = ui.Dim("as served")
	case report != nil:
		box.Right = ui.Warn("as stored in its " + report.Ref.Kind)
	}
	lines := pager.View(ui.Inside(width), height-4)
	box.FootRight = pager.Place()
	return box.Draw(width, ui.Section{Lines: []ui.Line{tabLine(tabNames[:], s.tab)}}, ui.Section{Lines: lines, Height: height - 4})
}
