package views

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/kelpie-tui/kelpie/backend/target"
	"github.com/kelpie-tui/kelpie/inspector/mcp"
	"github.com/kelpie-tui/kelpie/inspector/wire"
	"github.com/kelpie-tui/kelpie/ui"
	"github.com/kelpie-tui/kelpie/views/page"
)

// toolsScreen lists what an MCP server offers now. As the inspector, it has the wire beside it.
type toolsScreen struct {
	*console
	link
	list[*mcp.Tool, *mcp.Tool]
	inspecting bool
	offer      offer
	calls      map[*mcp.Tool]*callScreen // kept, with their arguments and results
}

type offer struct {
	session *mcp.Session
	tools   []*mcp.Tool
}

func (c *console) showTools(subject Subject, inspecting bool) {
	s := &toolsScreen{console: c, link: newLink(c, subject), inspecting: inspecting, calls: map[*mcp.Tool]*callScreen{}}
	s.table.Columns, s.table.Key = columns(c, page.ToolColumns), func(t *mcp.Tool) *mcp.Tool { return t }
	c.Push(s)
	lifetime := s.lifetime
	s.wire.resend = func(draft *wire.Draft) {
		client := s.target.Client
		ui.Go(c.App, func() (none struct{}, _ error) { return none, client.Resend(lifetime, new(wire.Call), draft) }, func(_ struct{}, err error) { c.tell("", err) })
	}
	connect(&s.link, func(ctx context.Context, t *target.Target) (offer, error) {
		session, err := mcp.Connect(ctx, t.Client)
		if err != nil {
			return offer{}, err
		}
		context.AfterFunc(lifetime, func() {
			session.Close()
			t.Close()
		})
		tools, err := session.Tools(ctx)
		return offer{session, tools}, err
	}, func(o offer) {
		s.offer, s.total = o, len(o.tools)
		s.refresh()
	})
}

func (s *toolsScreen) Close() { s.hangUp() }

func (s *toolsScreen) refresh() {
	filter := strings.ToLower(s.filter)
	s.table.SetRows(slices.DeleteFunc(slices.Clone(s.offer.tools), func(t *mcp.Tool) bool {
		return filter != "" && !strings.Contains(strings.ToLower(t.Name+" "+t.Description), filter)
	}))
}

func (s *toolsScreen) Keys() []ui.Binding {
	tool, _ := s.table.Selected()
	noTool := when(tool == nil, "There is no tool.")
	return slices.Concat(
		ui.When(!s.wire.focused, slices.Concat([]ui.Binding{
			{Keys: "enter i", Help: "call: fill in its arguments", Hint: true, WhyNot: noTool, Do: func() { s.showCall(tool) }},
			{Keys: "d y", Help: "definition: as the server sent it", Hint: true, WhyNot: noTool, Do: func() { s.showText("TOOL", tool.Name).pager.Set(page.Raw(tool.Raw)) }},
			{Keys: "ctrl+r", Help: "list again", Hint: true, Do: func() {
				s.Remove(s)
				s.showTools(s.Subject, s.inspecting)
			}},
		}, s.filterKeys(s.App, s.refresh), s.table.Keys())...),
		s.wire.keys(s.console),
		ui.When(s.inspecting, s.wire.switchKey("tab shift+tab")),
	)
}

func (s *toolsScreen) View(width, height int) []ui.Line {
	p := pane{title: title("tools of", s.name()), empty: s.preamble()}
	if s.connected {
		info := s.offer.session.Info
		p.right = ui.Dim("MCP " + info.Revision + when(!s.inspecting, ", "+info.Transport))
		p.empty.Add(ui.Plain("The server offers no tools."))
	}
	if tool, ok := s.table.Selected(); ok {
		p.subject, p.detail = cmp.Or(tool.Title, tool.Name), s.cautions()
		p.detail.Block(nil, tool.Description, ui.Plain)
	}
	if !s.inspecting {
		return s.view(width, height, p)
	}
	p.tone = frameTone(!s.wire.focused)
	return s.wire.beside(width, height, func(width, height int) []ui.Line { return s.view(width, height, p) })
}
