package views

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/kelpie-tui/kelpie/backend/target"
	"github.com/kelpie-tui/kelpie/card"
	"github.com/kelpie-tui/kelpie/inspector/a2a"
	"github.com/kelpie-tui/kelpie/inspector/history"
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
	composer
	conversation

	reading  bool // the conversation has the focus
	queued   bool // enter came before the connection
	past     history.Store
	stored   []history.Record // as last read
	revision int              // counts the changes to the records
}

func newAgentScreen(c *console, subject Subject) *agentScreen {
	s := &agentScreen{console: c, link: newLink(c, subject), composer: newComposer()}
	s.traffic = s.retell
	s.wire.resend = func(draft *wire.Draft) {
		s.begin(func(client *a2a.Client) *a2a.Turn { return client.Resend(s.lifetime, draft) })
	}
	return s
}

func (c *console) showAgent(subject Subject) {
	key, w := subject.name(), subject.Workload
	if w != nil {
		key = w.Kind + "/" + key
	}
	s := c.agents[key]
	if s == nil || w != nil && s.Workload.UID != w.UID { // the draft outlasts a workload that is made again
		fresh := newAgentScreen(c, subject)
		if s != nil {
			fresh.composer = s.composer
			s.hangUp()
		}
		if s, c.agents[key] = fresh, fresh; w != nil {
			s.past = history.For(target.KeyOf(c.cluster.Client, w.Key))
		} else {
			s.past = history.For(subject.URL.Key)
		}
		s.readHistory()
	}
	if s.Workload = w; !s.connected {
		s.dial()
	}
	c.Push(s)
}

// dial reads the card, again if need be.
func (s *agentScreen) dial() {
	if s.connecting {
		return
	}
	choice := s.Choice
	connect(&s.link, func(ctx context.Context, t *target.Target) (*a2a.Client, error) {
		return a2a.Connect(ctx, t.Client, choice)
	}, func(client *a2a.Client) {
		s.client, client.Listen = client, true
		if s.redraft(s.draft); s.queued {
			s.send()
		}
	})
}

func (s *agentScreen) Focused() *ui.Input {
	if s.wire.focused || s.reading {
		return nil
	}
	return s.input
}

// refocus moves through the composer, the wire and the conversation.
func (s *agentScreen) refocus(by int) {
	at := map[bool]int{true: 1}[s.wire.focused] + map[bool]int{true: 2}[s.reading]
	at = (at + by + 3) % 3
	s.wire.focused, s.reading = at == 1, at == 2
}

// compose closes the screens above this one, and gives the composer the focus.
func (s *agentScreen) compose() {
	for s.Shows(s) && s.Top() != s {
		s.Remove(s.Top())
	}
	s.wire.focused, s.reading = false, false
}

func (s *agentScreen) Keys() []ui.Binding {
	typing, last := s.Focused() != nil, s.latest()
	offline := when(s.client == nil, "There is no connection yet.")
	running := last != nil && isRunning(last)
	lost := last != nil && !running && s.shown.ID != "" && (s.shown.State == a2a.Interrupted || s.shown.State.Underway()) && s.message().Empty()
	lineKeys := s.input.LineKeys()
	next := map[bool]string{true: "wire", false: map[bool]string{true: "composer", false: "conversation"}[s.reading]}[typing]
	return slices.Concat(
		ui.When(typing,
			ui.Binding{Keys: "enter", Help: "send", Hint: true, Inactive: lost, Do: s.send, WhyNot: cmp.Or(s.cannotCall(), when(running, "The agent is still at work; ctrl-g cancels, and ctrl-n starts another task beside it."))},
			ui.Binding{Keys: "enter", Help: "follow: the task that was cut off", Hint: true, Inactive: !lost, Do: func() { s.ask((*a2a.Client).Watch, s.shown.ID) }}),
		s.wire.keys(s.console),
		ui.When(s.reading, s.transcript.Keys(s.App)...),
		[]ui.Binding{
			{Keys: "ctrl+g", Help: "cancel: tell the agent to stop; again, stop waiting", Hint: running, WhyNot: when(!running && !s.shown.State.Waiting(), "No task is running."), Do: s.cancel},
			{Keys: "tab", Help: next + ": the next pane", Hint: true, Do: func() { s.refocus(1) }},
			{Keys: "shift+tab", Help: "the pane before", Do: func() { s.refocus(-1) }},
			{Keys: "ctrl+n", Help: "new context: the next message starts afresh", Hint: typing && last != nil, Do: s.newContext},
			{Keys: "ctrl+s", Help: "skills: start from an example or a form", Hint: typing, WhyNot: offline, Do: func() { s.Push(s.newSkills()) }},
			{Keys: "ctrl+p", Help: "attach: data, files, metadata and headers", Hint: typing, Do: func() { s.Push(s.newAttachments()) }},
			{Keys: "ctrl+d", Help: "data: open or save the parts of the replies", Hint: !s.wire.focused && last != nil, Do: func() { s.Push(s.newParts()) }},
			{Keys: "ctrl+v", Help: map[bool]string{false: "raw: the replies' text as it came", true: "rendered: the replies as Markdown"}[s.raw], Hint: s.reading, Do: s.toggleRaw},
			{Keys: "ctrl+r", Help: "history: send again, or save under a name", Hint: typing, Do: func() { s.readHistory(); s.Push(s.newHistory()) }},
			{Keys: "ctrl+t", Help: "tasks: the agent's, with their timelines", Hint: typing, WhyNot: offline, Do: s.showTasks},
			{Keys: "ctrl+l", Help: "dialect: force a version or a binding", Do: func() { s.Push(s.newDialects()) }},
			{Keys: "ctrl+y", Help: "card: and the extended card", WhyNot: offline, Do: func() { s.Push(s.newServedCard()) }},
		},
		ui.When(typing, slices.Concat(lineKeys, []ui.Binding{
			{Keys: "ctrl+o", Help: "write the text in $EDITOR", Do: func() { s.Edit(s.input.Value(), ".md", s.input.Set) }},
			{Keys: "up", Help: "recall: earlier messages, then the card's examples", Inactive: ui.Takes(lineKeys, "up"), Do: func() { s.recall(1) }},
			{Keys: "down", Help: "recall the other way", Inactive: ui.Takes(lineKeys, "down"), Do: func() { s.recall(-1) }},
		}, s.transcript.PageKeys())...),
	)
}

func (s *agentScreen) send() {
	m := s.message()
	if s.queued = s.client == nil && !m.Empty(); s.client == nil {
		s.dial()
		return
	} else if m.Empty() {
		return
	}
	m.After(s.task())
	s.begin(func(client *a2a.Client) *a2a.Turn { return client.Send(s.lifetime, m) })
	s.clear()
}

// ask starts an action on a task.
func (s *agentScreen) ask(action func(*a2a.Client, context.Context, string) *a2a.Turn, id string) {
	s.begin(func(client *a2a.Client) *a2a.Turn { return action(client, s.lifetime, id) })
	s.compose()
}

// cancel tells the agent, if the task's id is known and it has not been told. Otherwise it stops waiting.
func (s *agentScreen) cancel() {
	id := s.task().ID
	told := slices.ContainsFunc(s.thread(), func(t *told) bool { return t.Action == a2a.Cancel && t.Message.TaskID == id })
	if last := s.latest(); isRunning(last) && (last.Progress().ID == "" || told || s.cannotCall() != "") {
		for _, turn := range s.thread() {
			turn.Stop()
		}
		return
	}
	s.ask((*a2a.Client).Cancel, id)
}

// heading says what the composer's next message is for.
func (s *agentScreen) heading() ui.Line {
	last, task := s.latest(), s.shown
	switch {
	case s.queued && s.connecting:
		return ui.Dim("… it will be sent once there is a connection")
	case s.err != nil:
		return ui.Hint("enter", "tries to connect again")
	case last == nil:
		return ui.Dim(when(len(s.turns) > 0, "new context"))
	case isRunning(last):
		s.RedrawIn(time.Second)
		return ui.Dim("… waiting for " + words.Span(time.Since(last.Started)) + when(task.Events > 1, ", "+words.Count(task.Events, "event")))
	case task.State == a2a.AuthRequired:
		return ui.Join(ui.Warn("task "+a2a.ShortID(task.ID)+" needs a credential"), ui.Dim(": reply, or add a header with ctrl-p"))
	case task.State == a2a.InputRequired:
		return ui.Warn("reply to task " + a2a.ShortID(task.ID))
	}
	// The state's own line may have scrolled away.
	return ui.Spaced(2, page.TaskState(last.State()).Line(), ui.Dim(when(task.ContextID != "", "context "+a2a.ShortID(task.ContextID))))
}

func (s *agentScreen) route() ui.Line {
	if s.client == nil {
		return nil
	}
	choice := s.client.Choice()
	return ui.Join(ui.Dim(s.client.Route().String()+when(!s.client.Streams(), ", no stream")), ui.Warn(when(choice.Dialect != "" || choice.Binding != "", " forced")))
}

func (s *agentScreen) View(width, height int) []ui.Line {
	s.compile()
	return s.wire.beside(width, height, func(width, height int) []ui.Line {
		inside := ui.Inside(width)
		draft := s.draftRows(inside, max((height-3)/2, 1), s.Focused() != nil)
		room := max(height-3-len(draft), 1)
		lines := s.transcript.View(inside, room)
		box := ui.Box{Title: title("inspect", when(s.Workload != nil, s.name())), Right: s.route(), Tone: frameTone(!s.wire.focused)}
		if box.FootRight = ui.Spaced(2, ui.Warn(when(s.raw, "raw")), s.transcript.Place()); s.reading {
			box.Foot = ui.Accent("reading")
		}
		return box.Draw(width, ui.Section{Lines: lines, Height: room}, ui.Section{Title: s.heading(), Lines: draft})
	})
}

// welcome is what stands above the first message.
func (s *agentScreen) welcome() ui.Doc {
	doc := s.preamble()
	if s.client == nil {
		return doc
	}
	for _, caution := range s.client.Cautions() {
		page.Caution(&doc, caution+when(s.client.CardErr != nil, " A task can still be sent, and ctrl-p adds a header."))
	}
	if len(s.turns) > 0 {
		return doc
	}
	if served := s.client.Card; served != nil && served.Name != "" {
		if len(doc) > 0 {
			doc.Add()
		}
		doc.Add(ui.Spaced(2, ui.Bold(words.Clip(served.Name, 100)), ui.Dim(words.Clip(served.Description, 300))))
	}
	if examples := s.examples(); len(examples) > 0 {
		doc.Add()
		doc.Add(ui.Dim("Its card suggests these; "), ui.Hint("↑", "recalls them."))
		for _, example := range examples[:min(len(examples), 6)] {
			doc.Labelled(ui.Dim("› "), ui.Plain(words.Clip(example.text, 300)))
		}
	}
	if slices.ContainsFunc(s.client.Skills(), func(skill card.Skill) bool { return skill.InputSchema != nil }) {
		doc.Add()
		doc.Add(ui.Dim("It takes structured data; "), ui.Hint("ctrl-s", "opens a skill's form."))
	}
	return doc
}

// newServedCard returns a screen with the card that this connection read.
func (s *agentScreen) newServedCard() *textScreen {
	text, client := s.newText("CARD", s.name()), s.client
	if client.CardErr != nil {
		text.pager.Set(failure(client.CardErr))
	} else if client.Card != nil {
		text.pager.Set(append(page.Card(client.Card.Card, false), ui.Paragraph{}, ui.Paragraph{Text: ui.Dim("From " + client.Card.URL.Path + ". Its signature is not checked here.")}))
	}
	text.keys = func() []ui.Binding {
		return []ui.Binding{{Keys: "a", Help: "extended card: the one for callers whom the agent knows", Hint: true, Do: func() {
			s.showText("EXTENDED CARD", s.name()).load(func(ctx context.Context) (ui.Doc, error) {
				extended, err := client.ExtendedCard(ctx)
				if err != nil {
					return nil, err
				}
				return page.Card(extended, false), nil
			})
		}}}
	}
	return text
}
