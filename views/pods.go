package views

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"sync/atomic"

	"github.com/kelpie-tui/kelpie/backend/evidence"
	"github.com/kelpie-tui/kelpie/backend/fleet"
	"github.com/kelpie-tui/kelpie/backend/kube"
	"github.com/kelpie-tui/kelpie/backend/logs"
	"github.com/kelpie-tui/kelpie/backend/shell"
	"github.com/kelpie-tui/kelpie/internal/latch"
	"github.com/kelpie-tui/kelpie/internal/safetext"
	"github.com/kelpie-tui/kelpie/internal/words"
	"github.com/kelpie-tui/kelpie/ui"
	"github.com/kelpie-tui/kelpie/views/page"
)

// live is a picker whose rows follow the cluster while it is open.
type live[T any, K comparable] struct {
	*picker[T, K]
	stop context.CancelFunc
}

func (l *live[T, K]) Close() { l.stop() }

// showLive opens a picker, and fills it from follow, which runs until its context ends.
func showLive[T any, K comparable](c *console, p *picker[T, K], none string, follow func(context.Context, func([]T, error))) {
	type rows struct {
		all []T
		err error
	}
	ctx, stop := context.WithCancel(c.ctx)
	latest, changed := new(atomic.Pointer[rows]), latch.New()
	go follow(ctx, func(all []T, err error) {
		latest.Store(&rows{all, err})
		changed.Set()
	})
	p.pane.empty = waitingFor("loading")
	ui.Each(ctx, c.App, changed, ui.Frame, latest.Load, func(r *rows) {
		if p.pane.head, p.pane.empty = nil, (ui.Doc{{Text: ui.Plain(none)}}); r.err != nil && len(r.all) == 0 {
			p.pane.empty = failure(r.err)
		} else if r.err != nil {
			p.pane.head = ui.Join(ui.Bad("× not current  "), ui.Plain(words.Sentence(r.err.Error())))
		}
		p.set(r.all)
	})
	c.Push(&live[T, K]{p, stop})
}

func (c *console) newPods(w *fleet.Workload) *picker[page.Container, [2]string] {
	p := newPicker(c.App, title("pods", w.Key.String()), page.ContainerColumns, func(row page.Container) [2]string { return [2]string{row.Pod.Name, row.Name} })
	p.detail = func(row page.Container) (string, ui.Doc) { return row.Pod.Name + "/" + row.Name, row.Detail() }
	p.keys = func(row page.Container, none string) []ui.Binding {
		read := func(previous bool) func() {
			return func() { c.showLogs(w, logs.Choice{Pod: row.Pod.Name, Container: row.Name, Previous: previous}) }
		}
		return []ui.Binding{
			{Keys: "enter l", Help: "logs", Hint: true, WhyNot: none, Do: read(false)},
			{Keys: "p", Help: "previous logs", Hint: true, WhyNot: none, Do: read(true)},
			{Keys: "s", Help: "shell: in the container", Hint: true, WhyNot: cmp.Or(none, c.cannotWrite(), when(row.State != "Running", "The container is not running.")), Do: func() { c.openShell(row) }},
			{Keys: "y d", Help: "yaml", Hint: true, WhyNot: none, Do: func() { c.showManifest(kube.Pods.Named(w.Namespace, row.Pod.Name)) }},
			{Keys: "c", Help: "copy the pod's name", WhyNot: none, Do: func() { c.Copy("its name", row.Pod.Name) }},
		}
	}
	return p
}

func (c *console) showPods(w *fleet.Workload) {
	showLive(c, c.newPods(w), words.Sentence("it has no pod"+when(w.Idle != "", ", as it is "+w.Idle)), func(ctx context.Context, each func([]page.Container, error)) {
		w.FollowPods(ctx, c.cluster.Client, func(pods []*fleet.Pod, err error) { each(page.Containers(pods), err) })
	})
}

func (c *console) openShell(row page.Container) {
	pod := row.Pod
	c.Lend(func(_ io.Reader, stdout io.Writer) error {
		fmt.Fprintln(stdout, safetext.Line(fmt.Sprintf("%s › %s/%s › %s: exit comes back to kelpie", c.cluster.Context, pod.Namespace, pod.Name, row.Name)))
		return shell.Run(c.ctx, c.cluster.Client, pod.Namespace, pod.Name, row.Name, os.Stdin, stdout)
	}, func(err error) {
		if err != nil {
			c.tell("", fmt.Errorf("there is no shell: %w", err))
		}
	})
}

func (c *console) newEvents(w *fleet.Workload) *picker[*fleet.Event, string] {
	p := newPicker(c.App, title("events", w.Key.String()), page.EventColumns, func(e *fleet.Event) string { return e.Name })
	p.table.Tail = true
	p.detail = func(e *fleet.Event) (string, ui.Doc) { return e.Object, ui.Doc{{Text: ui.Plain(e.Message)}} }
	p.keys = func(e *fleet.Event, none string) []ui.Binding {
		return []ui.Binding{{Keys: "c", Help: "copy its message", Hint: true, WhyNot: none, Do: func() { c.Copy("the message", e.Message) }}}
	}
	return p
}

func (c *console) showEvents(w *fleet.Workload) {
	showLive(c, c.newEvents(w), "There is no event. The cluster keeps them for about an hour.", func(ctx context.Context, each func([]*fleet.Event, error)) {
		w.FollowEvents(ctx, c.cluster.Client, each)
	})
}

func (c *console) newObjects(w *fleet.Workload) *picker[kube.Ref, kube.Ref] {
	p := newPicker(c.App, title("objects", w.Key.String()), []page.Column[kube.Ref]{
		{Title: "KIND", Badge: func(r kube.Ref) page.Badge { return page.Badge{Word: r.Kind} }},
		{Title: "NAME", Min: 20, Badge: func(r kube.Ref) page.Badge { return page.Badge{Word: r.Name} }},
	}, itself)
	p.keys = func(ref kube.Ref, none string) []ui.Binding {
		return []ui.Binding{{Keys: "enter y d", Help: "yaml", Hint: true, WhyNot: none, Do: func() { c.showManifest(ref) }}}
	}
	return p
}

func (c *console) showObjects(row *fleet.Workload) {
	showLive(c, c.newObjects(row), "", func(ctx context.Context, each func([]kube.Ref, error)) {
		w := *row
		w.Pods, w.PodsErr = w.OwnPods(ctx, c.cluster.Client)
		refs, err := evidence.Related(ctx, c.cluster.Client, &w)
		each(refs, cmp.Or(err, w.PodsErr))
	})
}
