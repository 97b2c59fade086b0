package views

import (
	"cmp"
	"context"
	"errors"

	"github.com/go-json-experiment/json"

	"github.com/kelpie-tui/kelpie/backend/fleet"
	"github.com/kelpie-tui/kelpie/backend/traffic"
	"github.com/kelpie-tui/kelpie/inspector/content"
	"github.com/kelpie-tui/kelpie/internal/jsondoc"
	"github.com/kelpie-tui/kelpie/internal/words"
	"github.com/kelpie-tui/kelpie/ui"
	"github.com/kelpie-tui/kelpie/views/page"
)

func (c *console) newTraffic(w *fleet.Workload) *picker[traffic.Call, int] {
	p := newPicker(c.App, title("traffic", w.Key.String()), page.CallColumns, func(call traffic.Call) int { return call.ID })
	p.table.Tail, p.pane.tall, p.pane.empty = true, false, waitingFor("asking its sidecars")
	p.detail = func(call traffic.Call) (string, ui.Doc) { return cmp.Or(call.User, "no user"), page.Call(call) }
	p.keys = func(call traffic.Call, none string) []ui.Binding {
		return []ui.Binding{{Keys: "enter", Help: "content: what the user and the agent said", Hint: true,
			WhyNot: cmp.Or(none, when(call.Content == nil, "The sidecar has recorded none; only its parser plugins do.")), Do: func() {
				text, err := json.Marshal(call.Content, jsondoc.Lenient)
				if c.tell("", err); err == nil {
					c.showViewer(title("content", call.Method), viewed{file: content.File{Name: "call.json", Bytes: text}, json: true})
				}
			}}}
	}
	return p
}

func (c *console) showTraffic(w *fleet.Workload) {
	ctx, stop := context.WithCancel(c.ctx)
	p, monitor := c.newTraffic(w), traffic.Watch(ctx, c.cluster.Client, w.Spec)
	ui.Each(ctx, c.App, monitor.Changed, 3*ui.Frame, monitor.Traffic, func(t traffic.Traffic) {
		if p.set(t.Calls); t.Loaded {
			p.pane.head, p.pane.right, p.pane.empty = page.Denials(t), ui.Good("● live"), ui.Doc{{Text: ui.Plain("Its sidecar has recorded no call yet.")}}
		}
		if errors.Is(t.Err, traffic.ErrNoSidecar) {
			p.pane.right, p.pane.empty = ui.Dim("no sidecar"), ui.Doc{{Text: ui.Plain(words.Sentence(t.Err.Error()))}}
		} else if t.Err != nil {
			if p.pane.head, p.pane.right, p.pane.empty = nil, ui.Warn("! incomplete"), failure(t.Err); len(t.Calls) > 0 {
				p.pane.head = ui.Join(ui.Bad("× "), ui.Plain(words.Sentence(t.Err.Error())))
			}
		}
	})
	c.Push(&live[traffic.Call, int]{p, stop})
}
