package views

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/kelpie-tui/kelpie/backend/target"
	"github.com/kelpie-tui/kelpie/card"
	"github.com/kelpie-tui/kelpie/inspector/a2a"
	"github.com/kelpie-tui/kelpie/inspector/bench"
	"github.com/kelpie-tui/kelpie/inspector/history"
	"github.com/kelpie-tui/kelpie/inspector/wire"
	"github.com/kelpie-tui/kelpie/internal/secret"
	"github.com/kelpie-tui/kelpie/internal/words"
	"github.com/kelpie-tui/kelpie/themes"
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

	queued  string // the draft as it was when enter came before the connection
	renewed bool   // the credentials have changed since the last turn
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
	s := c.agents[subject.id()]
	if s == nil || subject.replaces(s.Subject) {
		fresh := newAgentScreen(c, subject)
		if s != nil { // the draft outlasts a workload that is made again
			fresh.composer = s.composer
			s.hangUp()
		}
		s, c.agents[subject.id()] = fresh, fresh
		s.readHistory()
	}
	if s.Workload = subject.Workload; !s.connected {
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
	}, func(client *a2a.Client, err error) {
		queued := s.isQueued()
		if s.queued = ""; err != nil {
			return
		}
		s.client, client.Listen = client, true
		if s.Choice != choice {
			client.Choose(s.Choice)
		}
		if s.redraft(s.draft); queued {
			s.send()
		}
	})
}

// isQueued reports whether the draft is to be sent once there is a connection. Any change to it withdraws that.
func (s *agentScreen) isQueued() bool { return s.queued != "" && s.queued == s.fingerprint() }

func (s *agentScreen) Focused() *ui.Input {
	if !s.typing() {
		return nil
	}
	return s.input
}

// compose closes the screens above this one, and gives the composer the focus.
func (s *agentScreen) compose() {
	s.backTo(s)
	s.wire.focused, s.reading = false, false
}

func (s *agentScreen) Keys() []ui.Binding {
	typing, last := s.Focused() != nil, s.latest()
	offline := when(s.client == nil, "There is no connection yet.")
	running := last != nil && isRunning(last)
	lost := last != nil && !running && s.shown.ID != "" && (s.shown.State == a2a.Interrupted || s.shown.State.Underway()) && s.message().Empty()
	lineKeys, login := s.input.LineKeys(), s.authKey(s.refused(), s.redial)
	for i := range lineKeys {
		lineKeys[i].Keys = strings.TrimSuffix(lineKeys[i].Keys, when(!login.Inactive, " ctrl+a"))
	}
	next := cmp.Or(when(typing, "wire"), when(s.reading, "composer"), "conversation")
	idle := cmp.Or(when(s.running() > 0, "No task is running in this context; ctrl-t lists the others."), "No task is running.")
	return slices.Concat(
		ui.When(typing,
			ui.Binding{Keys: "enter", Help: "send", Hint: true, Inactive: lost, Do: s.send, WhyNot: cmp.Or(s.cannotCall(), when(running, "The agent is still at work; ctrl-g cancels, and ctrl-n starts another task beside it."))},
			ui.Binding{Keys: "enter", Help: "follow: the task that was cut off", Hint: true, Inactive: !lost, Do: func() { s.ask((*a2a.Client).Watch, s.shown.ID) }}),
		[]ui.Binding{login},
		ui.When(!s.wire.focused, s.whyKey("", last != nil && page.TaskState(last.State()).Tone == themes.Bad, func() (history.Record, []a2a.Moment) {
			if last == nil {
				return noCall()
			}
			return history.Of(last.client, last.Turn), last.Progress().Timeline
		})),
		s.wire.keys(s.console),
		ui.When(s.reading, s.transcript.Keys(s.App)...),
		[]ui.Binding{
			{Keys: "ctrl+g", Help: "cancel: tell the agent to stop; again, stop waiting", Hint: running || s.isQueued(), WhyNot: when(!running && !s.shown.State.Waiting() && !s.isQueued(), idle), Do: s.cancel},
			{Keys: "tab", Help: next + ": the next pane", Hint: true, Do: func() { s.refocus(true) }},
			{Keys: "shift+tab", Help: "the pane before", Do: func() { s.refocus(false) }},
			{Keys: "ctrl+n", Help: "new context: the next message starts afresh", Hint: typing && last != nil, Do: s.newContext},
			{Keys: "ctrl+s", Help: "skills: start from an example or a form", Hint: typing, WhyNot: offline, Do: func() { s.Push(s.newSkills()) }},
			{Keys: "ctrl+p", Help: "attach: data, files, metadata and headers", Hint: typing, Do: func() { s.Push(s.newAttachments()) }},
			{Keys: "ctrl+d", Help: "data: open or save the parts of the replies", Hint: !s.wire.focused && last != nil, Do: func() { s.Push(s.newParts(s.name(), s.replyParts(), nil)) }},
			{Keys: "ctrl+v", Help: map[bool]string{false: "raw: the replies' text as it came", true: "rendered: the replies as Markdown"}[s.raw], Hint: s.reading, Do: s.toggleRaw},
			{Keys: "ctrl+r", Help: "history: send again, or save under a name", Hint: typing, Do: func() { s.Push(s.newHistory(s.takeRecord, s.repeat)) }},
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

// refused reports whether the last thing that the agent said was that it wants other credentials.
func (s *agentScreen) refused() bool {
	if len(s.progress) > s.start {
		return wire.Unauthorized(s.progress[len(s.progress)-1].Err)
	}
	return s.client != nil && wire.Unauthorized(s.client.CardErr)
}

func (s *agentScreen) repeat(r history.Record) (bench.Call, error) {
	m, err := r.Request.Message()
	if s.client == nil {
		return nil, errNotConnected
	}
	return bench.Task(s.client, m), err
}

func (s *agentScreen) send() {
	m := s.message()
	switch {
	case strings.Contains(s.fingerprint(), secret.Masked):
		s.Flash(ui.Warn(maskedAdvice))
		return
	case s.client == nil:
		s.queued = when(!m.Empty(), s.fingerprint())
		s.dial()
		return
	case m.Empty():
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
	if s.isQueued() {
		s.queued = ""
		return
	}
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
	case s.isQueued():
		return ui.Dim("… it will be sent once there is a connection")
	case s.err != nil:
		return ui.Hint("enter", "tries to connect again")
	case last == nil && s.cannotCall() != "":
		return ui.Warn("read-only: nothing can be sent")
	case last == nil:
		return ui.Dim(when(len(s.turns) > 0, "new context"))
	case isRunning(last):
		s.RedrawIn(time.Second)
		events := 0
		if i := slices.Index(s.turns, last); i < len(s.progress) {
			events = s.progress[i].Events
		}
		return ui.Dim("… waiting for " + words.Span(time.Since(last.Started)) + when(events > 1, ", "+words.Count(events, "event")))
	case s.refused() && s.renewed:
		return ui.Hint("enter", "sends it again")
	case s.refused():
		return ui.Spaced(2, ui.Warn("not let in"), ui.Hint("ctrl-a", "logs in"), ui.Hint("enter", "sends it again"))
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
	s.expect(s.shown.State)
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
		page.Caution(&doc, caution+when(s.client.CardErr != nil, " A task can still be sent, ctrl-a logs in, and ctrl-p adds a header."))
	}
	if s.gone > 0 {
		doc.Add(ui.Dim("… " + words.Count(s.gone, "earlier message") + when(!s.options.NoHistory, ", which ctrl-r lists")))
	}
	if len(s.turns) > 0 {
		return doc
	}
	if s.client.Card != nil && s.client.Card.Name != "" {
		served := s.client.Card.Shown()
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
		text.pager.Set(append(page.Card(client.Card.Shown(), false), ui.Paragraph{}, ui.Paragraph{Text: ui.Dim("From " + client.Card.URL.Path + ". Its signature is not checked here.")}))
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
