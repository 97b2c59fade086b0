package views

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/kelpie-tui/kelpie/inspector/mcp"
	"github.com/kelpie-tui/kelpie/internal/schema"
	"github.com/kelpie-tui/kelpie/internal/words"
	"github.com/kelpie-tui/kelpie/ui"
	"github.com/kelpie-tui/kelpie/views/page"
)

// callScreen is the inspector for one MCP tool: its arguments and its result beside the wire traffic.
type callScreen struct {
	server *toolsScreen
	tool   *mcp.Tool
	inputs []*ui.Input // one for each field, or one for the whole object when the form is free
	field  int

	allowed bool               // the user has agreed to calls of this tool
	stop    context.CancelFunc // nil unless a call is under way
	started time.Time
	outcome ui.Line
	result  ui.Pager
}

func (s *toolsScreen) showCall(tool *mcp.Tool) {
	call := s.calls[tool]
	if call == nil {
		call = &callScreen{server: s, tool: tool, allowed: tool.ReadOnly}
		for _, field := range tool.Input.Fields {
			call.inputs = append(call.inputs, ui.NewInput(field.Hint()+when(field.Default != "", "; default "+field.Default)))
		}
		if tool.Input.Free {
			call.inputs = append(call.inputs, ui.NewInput("a JSON object"))
		}
		doc := s.preamble()
		doc.Block(nil, tool.Description, ui.Plain)
		call.result.Set(doc)
		s.calls[tool] = call
	}
	s.Push(call)
}

func (s *callScreen) Close() { s.server.wire.focused = false }

func (s *callScreen) Focused() *ui.Input {
	if s.server.wire.focused || len(s.inputs) == 0 {
		return nil
	}
	return s.inputs[s.field]
}

// step moves through the fields and then to the wire.
func (s *callScreen) step(n int) {
	wire, fields := s.server.wire, max(len(s.inputs), 1)
	at := s.field
	if wire.focused {
		at = fields
	}
	at = (at + n + fields + 1) % (fields + 1)
	if wire.focused = at == fields; !wire.focused {
		s.field = at
	}
}

func (s *callScreen) Keys() []ui.Binding {
	wire := s.server.wire
	return slices.Concat(
		ui.When(!wire.focused, append([]ui.Binding{
			{Keys: "enter", Help: "call", Hint: true, WhyNot: cmp.Or(s.server.cannotCall(), when(s.stop != nil, "The tool is still at work; ctrl-g cancels.")), Do: s.ask},
			{Keys: "ctrl+g", Help: "cancel the call", Hint: true, WhyNot: when(s.stop == nil, "No call is running."), Do: func() { s.stop() }},
			{Keys: "down", Help: "the field below", Do: func() { s.field = max(min(s.field+1, len(s.inputs)-1), 0) }},
			{Keys: "up", Help: "the field above", Do: func() { s.field = max(s.field-1, 0) }},
		}, s.result.PageKeys()...)...),
		wire.keys(s.server.console),
		[]ui.Binding{
			{Keys: "tab", Help: "next: field, then the wire", Hint: true, Do: func() { s.step(1) }},
			{Keys: "shift+tab", Help: "previous", Do: func() { s.step(-1) }},
		},
	)
}

// arguments returns the form as JSON. An empty field is left out, unless it is text that the tool requires.
func (s *callScreen) arguments() ([]byte, error) {
	form := s.tool.Input
	if form.Free {
		return form.Object([]byte(cmp.Or(s.inputs[0].Value(), "{}")), nil)
	}
	var pairs []schema.Pair
	for i, field := range form.Fields {
		if text := s.inputs[i].Value(); text != "" || field.Required && field.Type == "string" && field.Choices == nil {
			pairs = append(pairs, schema.Pair{Name: field.Name, Text: text})
		}
	}
	return form.Object(nil, pairs)
}

func (s *callScreen) ask() {
	c := s.server.console
	arguments, err := s.arguments()
	switch {
	case err != nil:
		s.outcome = ui.Warn("! not sent")
		s.result.Set(ui.Doc{{Text: ui.Plain(err.Error() + ".")}})
	case s.allowed:
		s.call(arguments)
	default:
		var doc ui.Doc
		page.Caution(&doc, "The server does not mark this tool read-only, so a call may change or destroy something. kelpie asks only this once.")
		doc.Field("Server", ui.Plain(s.server.workload.Key.String()))
		doc.Block(ui.Label("Arguments"), string(arguments), ui.Plain)
		d := &ui.Dialog{Title: title("call", s.tool.Name), Right: ui.Bold(c.cluster.Context), Confirm: "Call"}
		d.Body.Set(doc)
		d.OnConfirm = func() {
			c.Remove(d)
			s.allowed = true
			s.call(arguments)
		}
		c.Open(d)
	}
}

func (s *callScreen) call(arguments []byte) {
	var ctx context.Context
	ctx, s.stop = context.WithCancel(s.server.lifetime)
	s.started = time.Now()
	s.result.Set(nil)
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
		s.result.Set(a.doc)
		s.result.Top()
	})
}

func (s *callScreen) form(width, height int) []ui.Line {
	fields := s.tool.Input.Fields
	if s.tool.Input.Free {
		fields = []schema.Field{{Name: "arguments"}}
	}
	if len(fields) == 0 {
		return []ui.Line{ui.Join(ui.Dim("It takes no arguments. "), ui.Hint("enter", "calls it."))}
	}
	labelWidth := 0
	for _, field := range fields {
		labelWidth = min(max(labelWidth, ui.Plain(field.Name).Width()+3), width/3)
	}
	var lines []ui.Line
	first := max(s.field-height+2, 0)
	for i := first; i < len(fields) && (len(lines) < height-1 || i == s.field); i++ {
		focused := s.Focused() == s.inputs[i]
		label := ui.Join(map[bool]func(string) ui.Line{true: ui.Title, false: ui.Plain}[focused](fields[i].Name), ui.Warn(when(fields[i].Required, "*")))
		lines = append(lines, ui.Join(label.Fit(labelWidth-1), ui.Spaces(1), s.inputs[i].View(width-labelWidth, focused)))
	}
	about := words.Clip(fields[s.field].Description, 200)
	if more := len(fields) - len(lines); more > 0 {
		return append(lines, ui.Ends(width, ui.Dim(about).Clip(width-20), ui.Warn(words.Count(more, "more field"))))
	}
	return append(lines, ui.Dim(about))
}

func (s *callScreen) View(width, height int) []ui.Line {
	server := s.server
	return server.wire.beside(width, height, func(width, height int) []ui.Line {
		heading := s.outcome
		if s.stop != nil {
			server.RedrawIn(time.Second)
			heading = ui.Dim("… running for " + words.Span(time.Since(s.started)))
		}
		form := s.form(ui.Inside(width), max((height-3)/2, 2))
		room := max(height-3-len(form), 1)
		lines := s.result.View(ui.Inside(width), room)
		box := ui.Box{
			Title: ui.Spaced(2, title("call", s.tool.Name), ui.Dim(server.workload.Key.String())), Right: page.Effect(s.tool).Line(),
			FootRight: s.result.Place(), Tone: frameTone(!server.wire.focused),
		}
		return box.Draw(width, ui.Section{Lines: form}, ui.Section{Title: heading, Lines: lines, Height: room})
	})
}
