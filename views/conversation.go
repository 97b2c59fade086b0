package views

import (
	"cmp"
	"slices"
	"sync/atomic"

	"github.com/kelpie-tui/kelpie/inspector/a2a"
	"github.com/kelpie-tui/kelpie/inspector/history"
	"github.com/kelpie-tui/kelpie/inspector/wire"
	"github.com/kelpie-tui/kelpie/ui"
	"github.com/kelpie-tui/kelpie/views/page"
)

// conversation is an agent's turns. They are laid out in the background, so that no reply is too large for a key to be answered.
type conversation struct {
	turns []*told
	start int // the first turn of the current context
	gone  int // how many there were before the first
	raw   bool
	order atomic.Pointer[order]

	telling
	shown      a2a.Progress // of the task that the next message follows
	transcript ui.Pager
	preface    string // the welcome that the transcript has
	fresh      bool   // it does not yet have the latest telling
}

// order is what the background is to lay out.
type order struct {
	turns []*told
	gone  int
	raw   bool
}

// told is a turn, and what only the background keeps of it.
type told struct {
	*a2a.Turn
	client *a2a.Client

	progress a2a.Progress
	record   history.Record
	doc      ui.Doc
	raw      bool
}

// telling is the turns at one time.
type telling struct {
	doc      ui.Doc
	progress []a2a.Progress
}

func isRunning(turn *told) bool {
	select {
	case <-turn.Done():
		return false
	default:
		return turn.State().Underway()
	}
}

// thread returns the turns of the current context.
func (c *conversation) thread() []*told { return c.turns[c.start:] }

// latest returns the turn of the current context that is running, or else its last, or nil.
func (c *conversation) latest() *told {
	turns := c.thread()
	if i := slices.IndexFunc(turns, isRunning); i >= 0 {
		return turns[i]
	} else if len(turns) == 0 {
		return nil
	}
	return turns[len(turns)-1]
}

func (c *conversation) running() (n int) {
	for _, turn := range c.turns {
		if isRunning(turn) {
			n++
		}
	}
	return n
}

// task returns the last answer in the current context, as it is now. A call that got none does not end the conversation.
func (c *conversation) task() a2a.Task {
	for _, turn := range slices.Backward(c.thread()) {
		if turn.State() != "" {
			return turn.Progress().Task
		}
	}
	return a2a.Task{}
}

func (s *agentScreen) newContext() {
	s.start, s.shown = len(s.turns), a2a.Progress{}
	s.compose()
}

func (s *agentScreen) toggleRaw() {
	s.raw = !s.raw
	s.reorder()
}

func (s *agentScreen) reorder() {
	if s.order.Store(&order{slices.Clip(s.turns), s.gone, s.raw}); s.target != nil {
		s.target.Log.Changed().Set()
	}
}

// begin adds a turn, and keeps it in the history.
func (s *agentScreen) begin(start func(*a2a.Client) *a2a.Turn) {
	client := s.client
	if client == nil {
		s.Flash(ui.Warn("There is no connection; enter in the composer tries again."))
		return
	}
	turn := start(client)
	for _, earlier := range s.turns {
		// A stream that was left open for a task would repeat what the new turn brings.
		if earlier.State().Waiting() && earlier.Progress().ID == turn.Message.TaskID {
			earlier.Stop()
		}
	}
	s.turns, s.transcript.Follow, s.renewed = append(s.turns, &told{Turn: turn, client: client}), true, false
	s.forget()
	s.reorder()
	s.keep(func(past history.Store) error { return past.Keep(client, turn) })
}

// forget lets go of the oldest turns, once they have been seen to end.
func (s *agentScreen) forget() {
	n := 0
	for len(s.turns)-n > maxRecent && n < len(s.progress) && !s.progress[n].Open {
		n++
	}
	s.turns, s.progress, s.recent = s.turns[n:], s.progress[n:], s.recent[n:]
	s.start, s.gone = max(s.start-n, 0), s.gone+n
}

// retell lays out the turns that have changed. It runs in the background.
func (s *agentScreen) retell() (show func()) {
	var t telling
	var records []history.Record
	var docs []ui.Doc
	order := cmp.Or(s.order.Load(), new(order))
	for _, turn := range order.turns {
		if turn.doc == nil || turn.progress.Open || turn.raw != order.raw {
			p := turn.Progress()
			if turn.doc == nil || p.State != turn.progress.State || turn.progress.Open != p.Open {
				turn.record = history.Of(turn.client, turn.Turn)
			}
			turn.progress, turn.doc, turn.raw = p, page.Turn(turn.Turn, p, order.raw), order.raw
		}
		docs, t.progress, records = append(docs, turn.doc), append(t.progress, turn.progress), append(records, turn.record)
	}
	t.doc = slices.Concat(docs...)
	return func() {
		if order.gone == s.gone { // else its turns are not numbered as the screen's are, and a newer order is waiting
			s.recent = records
			s.show(t)
		}
	}
}

func (s *agentScreen) show(t telling) {
	for i, p := range t.progress {
		// The user hears of a task that comes to rest out of sight.
		if !p.Running() && (i >= len(s.progress) || s.progress[i].Running()) && (!s.Shows(s) || i < s.start) {
			s.Flash(ui.Bold(s.name()), ui.Spaces(2), page.TaskState(p.State).Line(), ui.Dim("  "+s.recent[i].Request.Title()))
		}
		// A message that was turned away is the draft again, so that a login loses nothing.
		if turn := s.turns[i]; wire.Unauthorized(p.Err) && p.State == "" && (i >= len(s.progress) || s.progress[i].Open) && turn.Action == a2a.Send && s.message().Empty() {
			s.input.Set(turn.Message.Text)
			s.redraft(a2a.Message{Data: turn.Message.Data, Files: turn.Message.Files, Metadata: turn.Message.Metadata, Skill: turn.Message.Skill})
		}
		if i >= len(s.progress) || s.progress[i].State != p.State || s.progress[i].Open != p.Open {
			s.revision++
		}
		if p.State != "" && i >= s.start {
			s.shown = p
		}
	}
	s.telling, s.fresh = t, true
}

// compile gives the pager the welcome and the turns, if either has changed.
func (s *agentScreen) compile() {
	welcome := s.welcome()
	if text := welcome.String(); s.fresh || text != s.preface {
		s.preface, s.fresh = text, false
		turns := s.doc
		if len(welcome) == 0 && len(turns) > 0 {
			turns = turns[1:] // the gap above the first
		}
		s.transcript.Set(slices.Concat(welcome, turns))
	}
}
