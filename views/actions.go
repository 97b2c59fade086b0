package views

import (
	"cmp"
	"strings"

	"github.com/kelpie-tui/kelpie/backend/evidence"
	"github.com/kelpie-tui/kelpie/backend/fleet"
	"github.com/kelpie-tui/kelpie/backend/logs"
	"github.com/kelpie-tui/kelpie/backend/sweep"
	"github.com/kelpie-tui/kelpie/backend/target"
	"github.com/kelpie-tui/kelpie/internal/words"
	"github.com/kelpie-tui/kelpie/ui"
)

// rowKey returns a binding that acts on one workload, which is nil when a list has no row.
// hold keeps the cursor on that workload, should the action move its row.
func rowKey(keys, help string, w *fleet.Workload, hold func(), whyNot string, do func(*fleet.Workload)) ui.Binding {
	return ui.Binding{Keys: keys, Help: help, WhyNot: cmp.Or(when(w == nil, "There is no workload to do that with."), whyNot), Do: func() {
		hold()
		do(w)
	}}
}

func hinted(b ui.Binding) ui.Binding {
	b.Hint = true
	return b
}

// workloadKeys are the actions on a workload's row or card. chosen returns it, or the marked rows.
func (c *console) workloadKeys(w *fleet.Workload, hold func(), chosen func() []*fleet.Workload) []ui.Binding {
	release := rowKey("ctrl+x", "release: undo its quarantine", w, hold, c.cannotWrite(), func(*fleet.Workload) {
		var keys []fleet.Key
		for _, w := range chosen() {
			if w.Record != nil {
				keys = append(keys, w.Key)
			}
		}
		c.askRelease(keys)
	})
	release.Hint = w != nil && w.Record != nil
	return []ui.Binding{
		hinted(rowKey("i", "inspect: send a task or call a tool, beside the wire traffic", w, hold, "", c.inspect)),
		hinted(rowKey("x", "quarantine: cut it off the network, or repair that", w, hold, c.cannotWrite(), func(*fleet.Workload) { c.askQuarantine(chosen()) })),
		release,
	}
}

// lookKeys are the ways to look at a workload, and the k9s keys that must do no harm here.
func (c *console) lookKeys(w *fleet.Workload, hold func()) []ui.Binding {
	var edit string
	if w != nil {
		edit = " Use: " + words.Command("kubectl", "--context", c.cluster.Context, "-n", w.Namespace, "edit", strings.ToLower(w.Kind)+"/"+w.Name)
	}
	return []ui.Binding{
		hinted(rowKey("l", "logs", w, hold, "", func(w *fleet.Workload) { c.showLogs(w, logs.Choice{}) })),
		hinted(rowKey("d", "describe", w, hold, "", c.describe)),
		hinted(rowKey("y", "yaml", w, hold, "", c.showYAML)),
		rowKey("p", "previous logs", w, hold, "", func(w *fleet.Workload) { c.showLogs(w, logs.Choice{Previous: true}) }),
		hinted(rowKey("u", "uses: an agent's tools and model, or who uses a tool", w, hold, "", c.showUses)),
		hinted(rowKey("ctrl+p", "pods: with their containers, and a shell in one", w, hold, "", c.showPods)),
		rowKey("ctrl+e", "events", w, hold, "", c.showEvents),
		rowKey("ctrl+t", "traffic: the calls that its sidecar sees", w, hold, "", c.showTraffic),
		rowKey("Y", "objects: the yaml of each that belongs to it", w, hold, "", c.showObjects),
		rowKey("r", "restart", w, hold, c.cannotWrite(), c.askRestart),
		rowKey("s", "scale", w, hold, c.cannotWrite(), c.askScale),
		rowKey("K", "check: whether it keeps the contract of Rossoctl, Kovrex or MCP", w, hold, "", c.checkWorkload),
		rowKey("T", "token: the one that it would get, beside what it needs", w, hold, "", func(w *fleet.Workload) { c.showToken(w.Key.String(), target.Place{Workload: w.Spec}) }),
		rowKey("F", "proxy: give other clients a local URL for it", w, hold, c.cannotCall(), c.proxyWorkload),
		rowKey("o", "ask the operator to read the card again", w, hold, c.cannotWrite(), c.askResync),
		rowKey("E", "save evidence in a folder here", w, hold, "", c.saveEvidence),
		c.proveKey(w, false),
		{Keys: "e", WhyNot: "kelpie does not edit objects." + edit},
		{Keys: "ctrl+d ctrl+k", WhyNot: "kelpie does not delete workloads; x cuts one off and keeps the evidence."},
	}
}

// notHere answers the keys that work only on a workload's own row or card.
var notHere = ui.Binding{Keys: "x ctrl+x", WhyNot: "That works on a workload's own row or card; enter opens it."}

func (c *console) inspect(w *fleet.Workload) { c.open(Subject{Workload: w}) }

func (c *console) saveEvidence(w *fleet.Workload) {
	c.Flash(ui.Dim("… saving evidence on " + w.Key.String()))
	ui.Go(c.App, func() (*evidence.Folder, error) { return evidence.Save(c.ctx, c.cluster, w.Key.Exact(), ".") }, func(folder *evidence.Folder, err error) {
		if err != nil {
			c.tell("", err)
			return
		}
		c.Flash(ui.Good("✓ "), ui.Plain("Saved "+words.Count(len(folder.Files), "file")+" in "+folder.Path),
			ui.Warn(when(len(folder.Missing) > 0, "; its summary.md lists what could not be read")))
	})
}

func (c *console) askResync(w *fleet.Workload) {
	reports, err := sweep.Reports(w)
	if err != nil {
		c.Flash(ui.Warn(words.Sentence(err.Error())))
		return
	}
	var doc ui.Doc
	doc.Add(ui.Plain("The operator will fetch and check the card again. If its verdict changes, it may restart the agent's pods."))
	for _, ref := range reports {
		doc.Field("Annotates", ui.Plain(ref.String()))
	}
	doc.Field("Script", ui.Dim(words.Command("kelpie", "resync", c.snapshot.Shortest(w.Key), "--context", c.cluster.Context)))
	d := &ui.Dialog{Title: title("read again", w.Key.String()), Right: c.contextName(), Confirm: "Ask"}
	d.Body.Set(doc)
	d.OnConfirm = func() {
		c.Remove(d)
		write(c, func() error { return sweep.Resync(c.writing, c.cluster.Client, reports) }, func(err error) {
			c.tell("Asked. The operator gives no receipt: the row changes if the card has.", err)
		})
	}
	c.Open(d)
}
