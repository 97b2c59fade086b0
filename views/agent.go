package views

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/kelpie-tui/kelpie/backend/fleet"
	"github.com/kelpie-tui/kelpie/backend/target"
	"github.com/kelpie-tui/kelpie/inspector/a2a"
	"github.com/kelpie-tui/kelpie/inspector/wire"
	"github.com/kelpie-tui/kelpie/internal/words"
	"github.com/kelpie-tui/kelpie/ui"
	"github.com/kelpie-tui/kelpie/views/page"
)

// agentScreen is the inspector for an agent: the conversation beside its wire traffic.
type agentScreen struct {
	*console
	link
	client *a2a.Client

	composer   *ui.Input
	recalled   int // how far up has gone through the earlier messages and the examples
	recalledAs string
	queued     bool // enter came before the connection
	turns      []*a2a.Turn
	stopTurn   context.CancelFunc
	freshStart bool // the next message opens a new context
	transcript ui.Pager
}

func (c *console) showAgent(w *fleet.Workload) {
	s := c.agents[w.Key]
	if s == nil || s.client == nil || s.workload.UID != w.UID {
		draft := ""
		if s != nil {
			draft = s.composer.Value()
			s.hangUp()
		}
		s = &agentScreen{console: c, link: newLink(c, w), composer: ui.NewInput("a task for the agent")}
		s.composer.Set(draft)
		c.agents[w.Key] = s
		connect(&s.link, s.retell, func(ctx context.Context, t *target.Target) (*a2a.Client, error) {
			return a2a.Connect(ctx, t.Client, "")
		}, func(client *a2a.Client) {
			if s.client = client; s.queued {
				s.send()
			}
		})
	}
	s.workload = w
	s.retell()
	c.Push(s)
}

func (s *agentScreen) Focused() *ui.Input {
	if s.wire.focused {
		return nil
	}
	return s.composer
}

// last returns the latest answer, and whether more of it may come.
func (s *agentScreen) last() (task a2a.Task, running bool) {
	if len(s.turns) == 0 {
		return task, false
	}
	turn := s.turns[len(s.turns)-1]
	running = !ended(turn)
	task, _ = turn.Task()
	return task, running
}

func ended(turn *a2a.Turn) bool {
	select {
	case <-turn.Done():
		return true
	default:
		return false
	}
}

func (s *agentScreen) Keys() []ui.Binding {
	_, running := s.last()
	talking := !s.wire.focused
	return slices.Concat(
		ui.When(talking, ui.Binding{Keys: "enter", Help: "send", Hint: true, Do: s.send, WhyNot: cmp.Or(s.cannotCall(),
			when(s.err != nil, "There is no connection; esc and i try again."), when(running, "The agent is still at work; ctrl-g stops waiting."))}),
		s.wire.keys(s.console),
		[]ui.Binding{s.wire.switchKey("tab shift+tab")},
		ui.When(talking, append([]ui.Binding{
			{Keys: "ctrl+g", Help: "stop waiting: the agent may go on", Hint: true, WhyNot: when(!running, "No task is running."), Do: func() { s.stopTurn() }},
			{Keys: "up", Help: "recall: earlier messages, then the card's examples", Hint: true, Do: func() { s.recall(1) }},
			{Keys: "down", Help: "recall the other way", Do: func() { s.recall(-1) }},
			{Keys: "ctrl+n", Help: "new context: the next message starts afresh", Hint: len(s.turns) > 0, Do: func() { s.freshStart = true }},
		}, s.transcript.PageKeys()...)...),
	)
}

func (s *agentScreen) examples() []string {
	var all []string
	if s.client != nil && s.client.Card != nil {
		for _, skill := range s.client.Card.Skills {
			all = append(all, skill.Examples...)
		}
	}
	return all
}

func (s *agentScreen) recall(by int) {
	texts := []string{""}
	for _, turn := range slices.Backward(s.turns) {
		texts = append(texts, turn.Message.Text)
	}
	texts = append(texts, s.examples()...)
	// Text that the user has typed is not thrown away for an old message.
	if typed := s.composer.Value(); typed != "" && typed != s.recalledAs {
		return
	}
	s.recalled = max(min(s.recalled+by, len(texts)-1), 0)
	s.composer.Set(texts[s.recalled])
	s.recalledAs = s.composer.Value()
}

func (s *agentScreen) send() {
	text := strings.TrimSpace(s.composer.Value())
	if s.queued = s.client == nil; text == "" || s.queued {
		return
	}
	message := a2a.Message{Text: text}
	if task, _ := s.last(); !s.freshStart {
		if message.ContextID = task.ContextID; task.State.Waiting() {
			message.TaskID = task.ID
		}
	}
	var ctx context.Context
	ctx, s.stopTurn = context.WithCancel(s.lifetime)
	s.turns = append(s.turns, s.client.Send(ctx, message))
	s.composer.Set("")
	s.recalled, s.freshStart, s.transcript.Follow = 0, false, true
	s.retell()
}

// retell makes the transcript anew.
func (s *agentScreen) retell() {
	doc := s.preamble()
	if s.client != nil {
		if s.client.CardErr != nil {
			page.Caution(&doc, words.Sentence(s.client.CardErr.Error())+" A task can still be sent.")
		}
		if examples := s.examples(); len(s.turns) == 0 && len(examples) > 0 {
			doc.Add()
			doc.Add(ui.Dim("Its card suggests these; "), ui.Hint("↑", "recalls them."))
			for _, example := range examples[:min(len(examples), 6)] {
				doc.Labelled(ui.Dim("› "), ui.Plain(example))
			}
		}
	}
	for _, turn := range s.turns {
		doc.Add()
		tell(&doc, turn)
	}
	s.transcript.Set(doc)
}

func tell(doc *ui.Doc, turn *a2a.Turn) {
	const indent = 7
	task, err := turn.Task()
	doc.Block(ui.Accent("you").Fit(indent), turn.Message.Text, ui.Plain)
	var states ui.Line
	for i, moment := range task.Timeline {
		if i < len(task.Timeline)-1 {
			states = ui.Join(states, ui.Dim(string(moment.State)+" › "))
		} else {
			states = ui.Join(states, page.TaskState(moment.State).Line(), ui.Dim("  "+words.Elapsed(moment.After)))
		}
	}
	if states == nil {
		states = map[bool]ui.Line{true: ui.Dim("… sent"), false: ui.Bad("× no answer")}[err == nil]
	}
	doc.Labelled(ui.Title("agent").Fit(indent), states)
	for _, part := range task.Parts() {
		style := ui.Plain
		if part.Data != nil {
			style = ui.JSON
		}
		doc.Block(ui.Spaces(indent), page.PartText(part), style)
	}
	if errors.Is(err, context.Canceled) {
		doc.Labelled(ui.Spaces(indent), ui.Dim("You stopped waiting. The agent may still be at work."))
	} else if err != nil {
		doc.Labelled(ui.Spaces(indent), ui.Warn(words.Sentence(err.Error())))
	}
}

func (s *agentScreen) View(width, height int) []ui.Line {
	return s.wire.beside(width, height, func(width, height int) []ui.Line {
		box := ui.Box{Title: title("inspect", s.workload.Key.String()), Tone: frameTone(!s.wire.focused)}
		if s.client != nil {
			box.Right = ui.Dim("A2A " + string(s.client.Route().Dialect) + when(s.client.Streams(), ", streaming"))
		}
		var heading ui.Line
		switch task, running := s.last(); {
		case running:
			s.RedrawIn(time.Second)
			heading = ui.Dim("… waiting for " + words.Span(time.Since(s.turns[len(s.turns)-1].Started)))
		case s.freshStart:
			heading = ui.Dim("new context")
		case task.State.Waiting():
			heading = ui.Warn("reply to task " + wire.ShortID(task.ID))
		case task.ContextID != "":
			heading = ui.Dim("context " + wire.ShortID(task.ContextID))
		}
		room := max(height-4, 1)
		lines := s.transcript.View(ui.Inside(width), room)
		box.FootRight = s.transcript.Place()
		return box.Draw(width, ui.Section{Lines: lines, Height: room},
			ui.Section{Title: heading, Lines: []ui.Line{ui.Join(ui.Accent("› "), s.composer.View(ui.Inside(width)-2, !s.wire.focused))}})
	})
}
