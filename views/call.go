package views

import (
	"cmp"
	"context"
	"errors"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/kelpie-tui/kelpie/inspector/mcp"
	"github.com/kelpie-tui/kelpie/internal/schema"
	"github.com/kelpie-tui/kelpie/internal/words"
	"github.com/kelpie-tui/kelpie/ui"
	"github.com/kelpie-tui/kelpie/ui/form"
	"github.com/kelpie-tui/kelpie/views/page"
)

// callScreen is the inspector for one MCP tool: its arguments and its result beside the wire traffic.
type callScreen struct {
	server *toolsScreen
	tool   *mcp.Tool
	form   *form.Form

	allowed bool               // the user has agreed to calls of this tool
	stop    context.CancelFunc // nil unless a call is under way
	started time.Time
	outcome ui.Line
	result  ui.Pager
}

func (s *toolsScreen) showCall(tool *mcp.Tool) {
	call := s.calls[tool]
	if call == nil {
		call = &callScreen{server: s, tool: tool, form: form.New(s.App, tool.InputSchema), allowed: tool.ReadOnly}
		doc := s.preamble()
		if !tool.Input.SaysObject() {
			page.Caution(&doc, page.OddSchema)
		}
		doc.Block(nil, tool.Description, ui.Plain)
		call.result.Set(doc)
		s.calls[tool] = call
	}
	s.Push(call)
}

func (s *callScreen) Close() { s.server.wire.focused = false }

func (s *callScreen) Focused() *ui.Input {
	if s.server.wire.focused {
		return nil
	}
	return s.form.Focused()
}

// step moves through the fields and then to the wire.
func (s *callScreen) step(n int) {
	wire := s.server.wire
	if !wire.focused {
		wire.focused = !s.form.Step(n)
		return
	}
	wire.focused = false
	s.form.Step(-n * math.MaxInt32) // come in at the other end
}

func (s *callScreen) Keys() []ui.Binding {
	wire := s.server.wire
	return slices.Concat(
		ui.When(!wire.focused, slices.Concat([]ui.Binding{
			{Keys: "enter", Help: "call", Hint: true, WhyNot: cmp.Or(s.server.cannotCall(), when(s.stop != nil, "The tool is still at work; ctrl-g cancels.")), Do: s.ask},
			{Keys: "ctrl+g", Help: "cancel the call", Hint: true, WhyNot: when(s.stop == nil, "No call is running."), Do: func() { s.stop() }},
		}, s.form.Keys(), s.result.PageKeys())...),
		wire.keys(s.server.console),
		[]ui.Binding{
			{Keys: "tab", Help: "next: field, then the wire", Hint: true, Do: func() { s.step(1) }},
			{Keys: "shift+tab", Help: "previous", Do: func() { s.step(-1) }},
		},
	)
}

func (s *callScreen) arguments() ([]byte, error) {
	value, err := s.form.Value()
	if err == nil {
		_, err = s.tool.Input.Object(value, nil) // MCP has no way to send anything but an object
	}
	return value, err
}

func (s *callScreen) ask() {
	c := s.server.console
	arguments, err := s.arguments()
	if err != nil {
		s.outcome = ui.Warn("! not sent")
		s.result.Set(ui.Doc{{Text: ui.Plain(err.Error() + ".")}})
		return
	}
	var warnings ui.Doc
	for _, warning := range schema.Check(s.tool.InputSchema, arguments) {
		page.Caution(&warnings, warning)
	}
	if s.allowed {
		s.call(arguments, warnings)
		return
	}
	var doc ui.Doc
	page.Caution(&doc, "The server does not mark this tool read-only, so a call may change or destroy something. kelpie asks only this once.")
	doc.Field("Server", ui.Plain(s.server.name()))
	doc.Block(ui.Label("Arguments"), string(arguments), ui.Plain)
	doc = append(doc, warnings...)
	d := &ui.Dialog{Title: title("call", s.tool.Name), Right: c.contextName(), Confirm: "Call"}
	d.Body.Set(doc)
	d.OnConfirm = func() {
		c.Remove(d)
		s.allowed = true
		s.call(arguments, warnings)
	}
	c.Open(d)
}

// call sends the arguments even if they do not fit: a schema may be wrong, and a server's answer to bad input is worth seeing.
func (s *callScreen) call(arguments []byte, warnings ui.Doc) {
	var ctx context.Context
	ctx, s.stop = context.WithCancel(s.server.lifetime)
	s.started = time.Now()
	s.result.Set(warnings)
	session, name := s.server.offer.session, s.tool.Name
	type answer struct {
		badge ui.Line
		doc   ui.Doc
	}
	ui.Go(s.server.App, func() (a answer, _ error) {
		result, err := session.Call(ctx, name, arguments)
		switch {
		case errors.Is(err, context.Canceled):
			return answer{ui.Warn("○ cancelled"), ui.Doc{{Text: ui.Dim("The server was told, but the tool may already have run.")}}}, nil
		case err != nil:
			return answer{ui.Bad("× no result"), failure(err)}, nil
		}
		a.badge = map[bool]ui.Line{false: ui.Good("✓ result"), true: ui.Bad("× tool error")}[result.IsError]
		text, style := cmp.Or(result.Text(), "(nothing)"), ui.Plain
		if strings.HasPrefix(text, "{\n") {
			style = ui.JSON
		}
		a.doc.Block(nil, text, style)
		return a, nil
	}, func(a answer, _ error) {
		s.stop()
		s.stop, s.outcome = nil, ui.Join(a.badge, ui.Dim("  "+words.Elapsed(time.Since(s.started))))
		if len(warnings) > 0 {
			s.outcome = ui.Spaced(2, s.outcome, ui.Warn("! sent with warnings"))
			a.doc.Heading("THE ARGUMENTS")
		}
		s.result.Set(append(a.doc, warnings...))
		s.result.Top()
	})
}

func (s *callScreen) View(width, height int) []ui.Line {
	server := s.server
	return server.wire.beside(width, height, func(width, height int) []ui.Line {
		heading := s.outcome
		if s.stop != nil {
			server.RedrawIn(time.Second)
			heading = ui.Dim("… running for " + words.Span(time.Since(s.started)))
		}
		share := (height - 3) / 2
		if heading == nil {
			share = (height - 3) * 3 / 4 // there is no result to make room for yet
		}
		fields := s.form.View(ui.Inside(width), max(share, 2), !server.wire.focused)
		room := max(height-3-len(fields), 1)
		lines := s.result.View(ui.Inside(width), room)
		box := ui.Box{
			Title: ui.Spaced(2, title("call", s.tool.Name), ui.Dim(server.name())), Right: page.Effect(s.tool).Line(),
			FootRight: s.result.Place(), Tone: frameTone(!server.wire.focused),
		}
		return box.Draw(width, ui.Section{Lines: fields}, ui.Section{Title: heading, Lines: lines, Height: room})
	})
}
