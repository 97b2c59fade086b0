package views

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/kelpie-tui/kelpie/inspector/a2a"
	"github.com/kelpie-tui/kelpie/inspector/bench"
	"github.com/kelpie-tui/kelpie/inspector/history"
	"github.com/kelpie-tui/kelpie/inspector/mcp"
	"github.com/kelpie-tui/kelpie/inspector/wire"
	"github.com/kelpie-tui/kelpie/internal/schema"
	"github.com/kelpie-tui/kelpie/internal/secret"
	"github.com/kelpie-tui/kelpie/internal/words"
	"github.com/kelpie-tui/kelpie/themes"
	"github.com/kelpie-tui/kelpie/ui"
	"github.com/kelpie-tui/kelpie/ui/form"
	"github.com/kelpie-tui/kelpie/views/page"
)

// callScreen is the inspector for one tool, resource or prompt: its arguments and its result beside the wire traffic.
type callScreen struct {
	*console
	server  *serverScreen
	item    *mcp.Item
	form    *form.Form
	allowed bool // the user has agreed to calls of the item as it is defined now

	call     *mcp.Call
	session  *mcp.Session // of that call
	status   mcp.Status   // as last shown
	ended    func()
	question *question

	result   ui.Pager
	rendered bool // text is shown as Markdown
}

func callKey(item *mcp.Item) string { return string(item.Kind) + " " + item.ID() }

func (s *serverScreen) callOf(item *mcp.Item) *callScreen {
	call := s.calls[callKey(item)]
	if call == nil {
		call = &callScreen{console: s.console, server: s}
		s.calls[callKey(item)] = call
	}
	call.define(item)
	return call
}

func (s *serverScreen) showCall(item *mcp.Item) *callScreen {
	call := s.callOf(item)
	s.wire.focused, s.reading = false, item.Kind == mcp.Resources
	s.Remove(call)
	if s.Push(call); item.Kind == mcp.Resources {
		s.dial(func() {
			if s.session != nil && !call.running() {
				call.send(call.start)
			}
		})
	}
	return call
}

// itemOf returns what a call of the history was of, as the server lists it now.
func (s *serverScreen) itemOf(r history.Request) (*mcp.Item, error) {
	all := slices.Concat(s.shelves[0].all, s.shelves[2].all)
	switch i := slices.IndexFunc(all, func(item *mcp.Item) bool { return item.Kind == r.Kind && item.Name == r.Name }); {
	case r.Clipped:
		return nil, history.ErrClipped
	case r.Kind == mcp.Resources || r.Kind == mcp.Templates:
		return mcp.Resource(r.Name), nil
	case i < 0:
		return nil, errors.New("the server does not list " + words.Clip(r.Title(), 60) + " now")
	default:
		return all[i], nil
	}
}

// takeRecord opens a call of the history with its arguments.
func (s *serverScreen) takeRecord(r history.Record) {
	item, err := s.itemOf(r.Request)
	if s.tell("", err); err != nil {
		return
	}
	s.backTo(s)
	if s.tell("", s.showCall(item).form.Set(r.Request.Arguments())); r.Request.Masked() {
		s.Flash(ui.Warn(maskedAdvice))
	}
}

func (s *serverScreen) repeat(r history.Record) (bench.Call, error) {
	item, err := s.itemOf(r.Request)
	if s.session == nil {
		return nil, errNotConnected
	}
	return bench.Tool(s.session, mcp.Request{Item: item, Arguments: r.Request.Arguments()}), err
}

// define takes a definition of the item. What was filled in stays; consent to another definition does not.
func (s *callScreen) define(item *mcp.Item) {
	if s.item == nil || !bytes.Equal(s.item.InputSchema, item.InputSchema) {
		before := s.form
		if s.form = form.New(s.App, item.InputSchema); before != nil {
			s.form.Take(before)
		}
	}
	if s.item == nil || !bytes.Equal(s.item.Raw, item.Raw) {
		s.allowed = item.ReadOnly && s.item == nil || item.Kind != mcp.Tools
	}
	if s.item = item; s.call == nil {
		s.result.Set(append(s.server.cautions(), page.Item(item)...))
	}
}

func (s *callScreen) Close() { s.server.wire.focused, s.server.reading = false, false }

func (s *callScreen) running() bool { return s.call != nil && s.status.Outcome == "" }

// fields returns the form in view: that of the server's question while there is one.
func (s *callScreen) fields() *form.Form {
	if s.question != nil {
		return s.question.form
	}
	return s.form
}

func (s *callScreen) Focused() *ui.Input {
	if !s.server.typing() {
		return nil
	}
	return s.fields().Focused()
}

// step moves through the fields, the wire and the result.
func (s *callScreen) step(n int) {
	if s.server.typing() && s.fields().Step(n) {
		return
	}
	if s.server.refocus(n > 0); s.server.typing() {
		s.fields().Step(-n * math.MaxInt32) // come in at the other end
	}
}

func (s *callScreen) Keys() []ui.Binding {
	server, kind := s.server, s.item.Kind
	typing, hasResult := server.typing(), s.status.Result != nil
	whyNot := cmp.Or(when(kind == mcp.Tools, s.cannotCall()), when(s.running(), "It is still at work; ctrl-g cancels."))
	return slices.Concat(
		ui.When(typing && s.question != nil, s.questionKeys()...),
		[]ui.Binding{
			{Keys: "enter", Help: map[string]string{"call": "call", "read": "read", "prompt": "get"}[kind.Verb()], Hint: true, Inactive: server.wire.focused || typing && s.question != nil,
				WhyNot: whyNot, Do: func() { s.send(s.confirm) }},
			server.authKey(server.refused() || wire.Unauthorized(s.status.Err), func() { server.dial(func() {}) }),
			{Keys: "ctrl+g", Help: "cancel: tell the server to stop", Hint: s.running(), WhyNot: when(!s.running(), "No call is running."), Do: func() { s.call.Cancel() }},
			{Keys: "ctrl+d", Help: "data: open or save the parts of the result", Hint: hasResult, Inactive: s.question != nil, WhyNot: when(!hasResult, "There is no result."), Do: func() { s.Push(s.newParts()) }},
			{Keys: "ctrl+s", Help: "suggest: the server's completions for this argument", Hint: typing, Inactive: kind != mcp.Prompts && kind != mcp.Templates || !typing, Do: s.complete},
			{Keys: "ctrl+t", Help: "compare: call it direct and through the gateway", Hint: hasResult, Inactive: kind != mcp.Tools || server.Workload == nil, WhyNot: whyNot, Do: func() { s.send(s.askToCompare) }},
		},
		ui.When(!server.wire.focused, server.whyKey(when(s.status.Outcome == "", "No call has ended yet."), page.Outcome(s.status.Outcome).Tone == themes.Bad, func() (history.Record, []a2a.Moment) {
			return history.OfCall(s.session, s.call), nil
		})),
		server.wire.keys(s.console),
		ui.When(server.reading, s.result.Keys(s.App)...),
		[]ui.Binding{
			{Keys: "tab", Help: "next: field, then the wire, then the result", Hint: true, Do: func() { s.step(1) }},
			{Keys: "shift+tab", Help: "previous", Do: func() { s.step(-1) }},
		},
		ui.When(typing, slices.Concat(s.fields().Keys(), s.result.PageKeys())...),
		[]ui.Binding{
			{Keys: "ctrl+r", Help: "history: call again, or save under a name", Hint: true, Do: func() { s.Push(server.newHistory(server.takeRecord, server.repeat)) }},
			{Keys: "ctrl+v", Help: "Markdown: render the result's text, or show it as it came", Hint: server.reading, Do: func() { s.rendered = !s.rendered; s.layOut() }},
		},
	)
}

// ready reports whether there is a session, and for a tool, whether that has said how the tool is defined now.
func (s *callScreen) ready() bool {
	return s.server.session != nil && (s.item.Kind != mcp.Tools || s.server.shelves[0].listedIn == s.server.session)
}

// send reads the form, and hands over its arguments if MCP can carry them.
func (s *callScreen) send(next func(jsontext.Value)) {
	arguments, err := s.form.Value()
	if err == nil {
		_, err = s.item.Input.Object(arguments, nil)
	}
	switch {
	case !s.ready():
		s.server.dial(func() { s.tell("", s.server.err) })
		s.Flash(ui.Warn("Not sent: there is no connection yet."))
	case err != nil:
		s.tell("", fmt.Errorf("not sent: %w", err))
	case bytes.Contains(arguments, []byte(secret.Masked)):
		s.Flash(ui.Warn(maskedAdvice))
	default:
		next(arguments)
	}
}

func (s *callScreen) confirm(arguments jsontext.Value) {
	if s.allowed {
		s.start(arguments)
		return
	}
	why := "The server does not mark this tool read-only, so a call may change or destroy something."
	if s.item.ReadOnly {
		why = "The server has changed this tool's definition since you opened it."
	}
	item := s.item
	s.askBefore("call", why+" kelpie asks only this once.", arguments, func() {
		if s.allowed = bytes.Equal(s.item.Raw, item.Raw); s.allowed {
			s.start(arguments)
		} else {
			s.confirm(arguments) // it has changed while the dialog was open
		}
	})
}

func (s *callScreen) askBefore(verb, why string, arguments jsontext.Value, do func()) {
	var doc ui.Doc
	page.Caution(&doc, why)
	doc.Field("Server", ui.Plain(s.server.name()))
	doc.Block(ui.Label("Arguments"), string(secret.Values(secret.Within(arguments)).MaskJSON(arguments)), ui.Plain)
	for _, warning := range slices.Concat(schema.Check(s.item.InputSchema, arguments), s.item.Flags) {
		page.Caution(&doc, words.Sentence(warning))
	}
	d := &ui.Dialog{Title: title(verb, words.Clip(s.item.Name, 100)), Right: s.contextName(), Confirm: "Call"}
	d.Body.Set(doc)
	d.OnConfirm = func() {
		s.Remove(d)
		do()
	}
	s.Open(d)
}

func (s *callScreen) start(arguments jsontext.Value) {
	if s.session = s.server.session; s.session == nil {
		s.Flash(ui.Warn("Not sent: there is no connection now."))
		return
	}
	s.call, s.status, s.result = s.session.Start(s.server.lifetime, mcp.Request{Item: s.item, Arguments: arguments}), mcp.Status{}, ui.Pager{Follow: true}
}

// update takes in how the call has gone on.
func (s *callScreen) update() {
	if s.call == nil || s.status.Outcome != "" {
		return
	}
	before, status := s.status, s.call.Status()
	s.status = status
	if status.Question != before.Question {
		s.pose(status.Question)
	}
	if status.Outcome != "" {
		s.finish()
	} else if len(status.Warnings) != len(before.Warnings) || !slices.Equal(status.Notices, before.Notices) {
		s.result.Set(page.Result(status, false))
	}
}

func (s *callScreen) finish() {
	server, call, session := s.server, s.call, s.session
	record := history.OfCall(session, call)
	server.recent, server.revision = append(server.recent[max(len(server.recent)+1-maxRecent, 0):], record), server.revision+1
	server.keep(func(past history.Store) error { return past.Add(record) })
	s.layOut()
	if ended := s.ended; ended != nil {
		s.ended = nil
		ended()
	} else if !s.Shows(s) {
		s.Flash(ui.Bold(server.name()), ui.Spaces(2), page.Outcome(s.status.Outcome).Line(), ui.Dim("  "+record.Request.Title()))
	}
	server.release()
}

// layOut shows the result of a call that has ended. That is done in the background, as it may be large.
func (s *callScreen) layOut() {
	call, status, rendered := s.call, s.status, s.rendered
	if status.Outcome == "" {
		return
	}
	ui.Go(s.App, func() (ui.Doc, error) { return page.Result(status, rendered), nil }, func(doc ui.Doc, _ error) {
		if s.call == call && s.rendered == rendered {
			s.result = ui.Pager{}
			s.result.Set(doc)
		}
	})
}

func (s *callScreen) newParts() ui.Screen {
	var parts []*replyPart
	for _, block := range cmp.Or(s.status.Result, new(mcp.Result)).Blocks {
		part := &replyPart{Part: block.Part, name: cmp.Or(block.Label, s.item.Name)}
		if block.File != nil {
			part.name = cmp.Or(block.File.Name, part.name)
		}
		parts = append(parts, part)
	}
	return s.console.newParts(s.server.name(), parts, func(uri string) {
		s.backTo(s)
		s.server.showCall(mcp.Resource(uri))
	})
}

// complete offers the server's suggestions for the argument under the cursor.
func (s *callScreen) complete() {
	name, input, session, item := s.form.Name(), s.form.Focused(), s.server.session, s.item
	switch {
	case name == "" || input == nil:
		s.Flash(ui.Warn("Select an argument first."))
		return
	case session == nil || !session.Info().Offers("completions"):
		s.Flash(ui.Warn("The server does not offer completions."))
		return
	}
	typed := input.Value()
	arguments, _ := s.form.Value() // they only narrow the suggestions
	ui.Go(s.App, func() ([]string, error) {
		ctx, cancel := context.WithTimeout(s.server.lifetime, connectTimeout)
		defer cancel()
		return session.Complete(ctx, item, name, typed, arguments)
	}, func(values []string, err error) {
		switch {
		case s.Top() != s || s.form.Name() != name || input.Value() != typed: // the user has moved on
		case err != nil:
			s.tell("", err)
		case len(values) == 0:
			s.Flash(ui.Dim("The server has no suggestion."))
		case len(values) == 1:
			input.Set(values[0])
		default:
			s.Push(s.newSuggestions(name, values, input.Set))
		}
	})
}

func (s *callScreen) newSuggestions(name string, values []string, choose func(string)) ui.Screen {
	p := newPicker(s.App, title("suggestions", name), []page.Column[string]{{Title: "VALUE", Min: 20, Badge: func(v string) page.Badge { return page.Badge{Word: words.Clip(v, 200)} }}}, itself)
	p.set(values)
	p.keys = func(value, none string) []ui.Binding {
		return []ui.Binding{{Keys: "enter", Help: "take it", Hint: true, WhyNot: none, Do: func() { s.Remove(p); choose(value) }}}
	}
	return p
}

func (s *callScreen) heading() ui.Line {
	switch {
	case s.server.session == nil && s.server.err != nil:
		return ui.Join(ui.Bad("× no connection  "), ui.Hint("enter", "tries again"))
	case !s.ready() && !s.running():
		return ui.Dim("… connecting")
	case s.call == nil:
		return nil
	case s.running():
		s.RedrawIn(100 * time.Millisecond)
		status := s.status
		status.Took = time.Since(s.call.Started)
		return page.CallState(status)
	}
	return page.CallState(s.status)
}

func (s *callScreen) View(width, height int) []ui.Line {
	server := s.server
	return server.wire.beside(width, height, func(width, height int) []ui.Line {
		inside, share := ui.Inside(width), (height-3)/2
		if s.call == nil || s.question != nil {
			share = (height - 3) * 3 / 4 // there is no result to make room for yet
		}
		var top []ui.Line
		if s.question != nil {
			top = s.question.text.Brief(inside, max(share/2, 1))
		}
		top = append(top, s.fields().View(inside, max(share-len(top), 2), server.typing())...)
		room := max(height-3-len(top), 1)
		lines := s.result.View(inside, room)
		box := ui.Box{
			Title: ui.Spaced(2, title(s.item.Kind.Verb(), words.Clip(s.item.ID(), 100)), ui.Dim(when(server.URL == nil, server.name()))),
			Foot:  ui.Accent(when(server.reading, "reading")), FootRight: s.result.Place(), Tone: frameTone(!server.wire.focused),
		}
		if s.item.Kind == mcp.Tools {
			box.Right = page.Effect(s.item).Line()
		}
		return box.Draw(width, ui.Section{Lines: top}, ui.Section{Title: s.heading(), Lines: lines, Height: room})
	})
}
