package views

import (
	"context"
	"sync"

	"github.com/kelpie-tui/kelpie/backend/doctor"
	"github.com/kelpie-tui/kelpie/backend/fleet"
	"github.com/kelpie-tui/kelpie/backend/kube"
	"github.com/kelpie-tui/kelpie/backend/sweep"
	"github.com/kelpie-tui/kelpie/backend/target"
	"github.com/kelpie-tui/kelpie/inspector/history"
	"github.com/kelpie-tui/kelpie/internal/words"
	"github.com/kelpie-tui/kelpie/ui"
	"github.com/kelpie-tui/kelpie/views/page"
)

func (c *console) showYAML(w *fleet.Workload) { c.showManifest(w.Ref()) }

func (c *console) showManifest(ref kube.Ref) {
	c.showText("YAML", ref.String()).load(func(ctx context.Context) (doc ui.Doc, err error) {
		text, _, err := c.cluster.Manifest(ctx, ref)
		if err == nil {
			doc.Block(nil, text, ui.YAML)
		}
		return doc, err
	})
}

func (c *console) describe(row *fleet.Workload) {
	c.showText("DESCRIBE", row.Key.String()).load(func(ctx context.Context) (ui.Doc, error) {
		var wg sync.WaitGroup
		var route string
		wg.Go(func() {
			if found, err := target.FindRoute(ctx, c.cluster.Client, row.Spec); err != nil {
				route = "none: " + err.Error()
			} else {
				route = found.String()
			}
		})
		w := *row
		w.Pods, w.PodsErr = w.OwnPods(ctx, c.cluster.Client)
		events, err := w.Events(ctx, c.cluster.Client)
		wg.Wait()
		records, _ := history.For(target.KeyOf(c.cluster.Client, w.Key.String())).Records() // the history itself says what is damaged
		return page.Describe(&w, events, err, route, history.StatsOf(records)), nil
	})
}

func (c *console) showReach(w *fleet.Workload) {
	s := c.showText("NETWORK", w.Key.String())
	s.build = func() ui.Doc {
		now, gone := c.current(w)
		if w = now; gone {
			return ui.Doc{{Text: ui.Warn("This workload has been deleted or replaced.")}}
		}
		return page.Reach(w.Network, w.Record)
	}
	s.keys = func() []ui.Binding { return []ui.Binding{c.proveKey(w, true)} }
}

func (c *console) showDoctor() {
	namespaces := c.snapshot.Namespaces
	c.showText("DOCTOR", "").load(func(ctx context.Context) (ui.Doc, error) {
		lines, err := doctor.Examine(ctx, c.cluster, c.options.Keyring.File, namespaces)
		return page.Checks(lines), err
	})
}

func (c *console) showFailures() {
	c.Alert(nil) // it has been heeded
	var changes map[fleet.Key]*sweep.ImageChange
	s, failed := c.showText("FAILURES", ""), fleet.Failed(c.snapshot.Workloads)
	s.build = func() ui.Doc {
		var lead ui.Doc
		if len(c.snapshot.Faults) > 0 {
			page.Caution(&lead, "More cards may fail than are known here. "+words.Sentence(c.snapshot.Trouble()))
			lead.Add()
		}
		if c.tally.commonCause != "" {
			page.Caution(&lead, c.tally.commonCause)
			lead.Add(ui.Spaces(2), ui.Dim(page.TrustSource(c.snapshot.Trust)))
			lead.Add()
		}
		if doc := page.Failures(c.snapshot.Workloads, changes); len(doc) > 0 {
			return append(lead, doc...)
		}
		lead.Add(ui.Plain("No card is known to fail. In the list, v checks the cards that the agents serve."))
		return lead
	}
	ui.Go(c.App, func() (map[fleet.Key]*sweep.ImageChange, error) {
		return sweep.ImageChanges(s.ctx, c.cluster.Client, failed), nil
	},
		func(read map[fleet.Key]*sweep.ImageChange, _ error) { changes, s.built = read, nil })
}
