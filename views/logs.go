package views

import (
	"cmp"
	"context"
	"slices"
	"sync"

	"github.com/kelpie-tui/kelpie/backend/fleet"
	"github.com/kelpie-tui/kelpie/backend/logs"
	"github.com/kelpie-tui/kelpie/internal/latch"
	"github.com/kelpie-tui/kelpie/internal/words"
	"github.com/kelpie-tui/kelpie/ui"
	"github.com/kelpie-tui/kelpie/views/page"
)

// How much of a log is kept, in lines and in bytes.
const maxLogLines, maxLogBytes = 20_000, 16 << 20

// tail is the end of a log, laid out.
type tail struct {
	lines []logs.Line
	doc   ui.Doc
	bytes int
	lost  int // lines that have gone from the front
}

func (t *tail) add(line logs.Line, laidOut ui.Paragraph) {
	t.lines, t.doc, t.bytes = append(t.lines, line), append(t.doc, laidOut), t.bytes+len(line.Text)
	for len(t.lines) > maxLogLines || t.bytes > maxLogBytes {
		t.lines, t.doc, t.bytes, t.lost = t.lines[1:], t.doc[1:], t.bytes-len(t.lines[0].Text), t.lost+1
	}
}

// logsScreen follows the logs of a workload.
type logsScreen struct {
	*textScreen
	workload   *fleet.Workload
	choice     logs.Choice
	containers []string // once they are known
	stopFollow context.CancelFunc

	mu    sync.Mutex // for the two below, which the reader of the logs uses
	style page.LogStyle
	tail  *tail

	lost int // as of the document in the pager
}

func (c *console) newLogs(w *fleet.Workload, choice logs.Choice) *logsScreen {
	s := &logsScreen{textScreen: c.newText("LOGS", w.Key.String()), workload: w, choice: choice, stopFollow: func() {}, tail: new(tail)}
	s.keys = s.ownKeys
	return s
}

func (c *console) showLogs(w *fleet.Workload, choice logs.Choice) {
	s := c.newLogs(w, choice)
	s.follow()
	c.Push(s)
	ui.Go(c.App, func() ([]*fleet.Pod, error) { return w.OwnPods(s.ctx, c.cluster.Client) }, func(pods []*fleet.Pod, _ error) {
		if len(pods) > 0 { // else the log says why not
			s.containers = logs.Containers(pods[0])
		}
	})
}

func (s *logsScreen) follow() {
	s.stopFollow()
	var ctx context.Context
	ctx, s.stopFollow = context.WithCancel(s.ctx)
	own, changed, choice := new(tail), latch.New(), s.choice
	s.mu.Lock()
	s.tail, s.style.Pod, s.style.Container = own, choice.Pod == "" && s.workload.Replicas > 1, choice.Container == logs.AllContainers
	s.mu.Unlock()
	s.lost, s.pager.Follow = 0, true
	go logs.Follow(ctx, s.cluster.Client, s.workload.Spec, choice, func(line logs.Line) {
		s.mu.Lock()
		defer s.mu.Unlock()
		own.add(line, s.style.Line(line))
		changed.Set()
	})
	// Drawing takes the lines. Text that scrolls by cannot be read at a higher rate, and keys should find the console free.
	ui.Each(ctx, s.App, changed, 3*ui.Frame, func() (none struct{}) { return none }, func(struct{}) {})
}

func (s *logsScreen) ownKeys() []ui.Binding {
	return []ui.Binding{
		{Keys: "tab", Help: "container: the next, and then all", Hint: len(s.containers) > 1, WhyNot: when(len(s.containers) < 2, "There is no other container."), Do: func() {
			all := append(slices.Clip(s.containers), logs.AllContainers)
			s.choice.Container = all[(max(slices.Index(all, s.choice.Container), 0)+1)%len(all)]
			s.follow()
		}},
		{Keys: "p", Help: "previous: the run before the last restart, or back", Hint: true, Do: func() { s.choice.Previous = !s.choice.Previous; s.follow() }},
		{Keys: "w", Help: "wrap: long lines, or cut them", Hint: true, Do: func() { s.pager.NoWrap = !s.pager.NoWrap }},
		{Keys: "t", Help: "times: before each line", Hint: true, Do: func() {
			s.mu.Lock()
			defer s.mu.Unlock()
			s.style.Time, s.tail.doc = !s.style.Time, make(ui.Doc, len(s.tail.lines))
			for i, line := range s.tail.lines {
				s.tail.doc[i] = s.style.Line(line)
			}
			s.lost = s.tail.lost
		}},
		{Keys: "s", Help: "stop scrolling, or go on", Do: func() { s.pager.Follow = !s.pager.Follow }},
	}
}

func (s *logsScreen) View(width, height int) []ui.Line {
	s.mu.Lock()
	doc, lost := s.tail.doc, s.tail.lost
	s.mu.Unlock()
	// What is being read stays, though the log has moved past it.
	if !s.pager.Follow && lost != s.lost {
		doc = s.pager.Doc()
	} else if s.lost = lost; doc == nil {
		doc = waitingFor("nothing is logged yet")
	}
	s.pager.Set(doc)
	container := cmp.Or(when(s.choice.Container == logs.AllContainers, "all containers"), s.choice.Container, append(slices.Clip(s.containers), "")[0])
	s.name, s.subject = when(s.choice.Previous, "PREVIOUS ")+"LOGS", s.workload.Namespace+"/"+cmp.Or(s.choice.Pod, s.workload.Name)
	s.right = ui.Spaced(2, ui.Dim(container), ui.Warn(when(!s.pager.Follow, "paused")))
	s.foot = ui.Dim(when(s.lost > 0, words.Count(s.lost, "earlier line")+" dropped"))
	return s.textScreen.View(width, height)
}
