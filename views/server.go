package views

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/kelpie-tui/kelpie/inspector/content"
	"github.com/kelpie-tui/kelpie/inspector/mcp"
	"github.com/kelpie-tui/kelpie/inspector/wire"
	"github.com/kelpie-tui/kelpie/internal/secret"
	"github.com/kelpie-tui/kelpie/internal/words"
	"github.com/kelpie-tui/kelpie/ui"
	"github.com/kelpie-tui/kelpie/views/page"
)

var serverTabs = []string{"tools", "resources", "prompts", "server", "log"}

// The tabs that come after the shelves.
const aboutTab, logTab = 3, 4

// serverScreen shows what an MCP server offers now. As the inspector, it has the wire beside it.
type serverScreen struct {
	*console
	link
	session *mcp.Session // nil while nobody needs it
	waiters []func()     // for the connection, or its failure
	holders int          // screens that need the session while this one is out of sight

	inspecting bool
	tab        int
	shelves    [aboutTab]shelf
	about, log ui.Pager
	noticed    int                    // the number of the session's last notice that is in the log
	calls      map[string]*callScreen // kept, with their arguments and results
	wanted     string                 // the tool to open once it is listed
}

// shelf is one of the server's lists.
type shelf struct {
	list[*mcp.Item, *mcp.Item]
	kinds    []mcp.Kind
	all      []*mcp.Item
	asked    int // the count of changes for which it was last asked
	loading  bool
	listedIn *mcp.Session // nil until the first answer
	listedAt time.Time
	gap      time.Duration // before it is asked again
	err      error

	first  []*mcp.Item // as first listed in full
	drifts []mcp.Drift // since then
}

func (sh *shelf) refresh() { sh.table.SetRows(mcp.Filter(sh.all, sh.filter)) }

func newServerScreen(c *console, subject Subject) *serverScreen {
	s := &serverScreen{console: c, link: newLink(c, subject), calls: map[string]*callScreen{}, log: ui.Pager{Follow: true}}
	for i, kinds := range [][]mcp.Kind{{mcp.Tools}, {mcp.Resources, mcp.Templates}, {mcp.Prompts}} {
		s.shelves[i].kinds = kinds
		s.shelves[i].table.Columns, s.shelves[i].table.Key = plainColumns(page.ItemColumns(kinds[0])), itself
	}
	s.traffic = func() func() { return s.update }
	s.wire.resend = s.resend
	return s
}

// server returns the screen of a subject, which lasts as long as the console.
func (c *console) server(subject Subject) *serverScreen {
	s := c.servers[subject.id()]
	if s == nil || subject.replaces(s.Subject) {
		if s != nil {
			s.disconnect()
			s.hangUp()
		}
		s = newServerScreen(c, subject)
		c.servers[subject.id()] = s
	}
	s.Workload = subject.Workload
	return s
}

func (c *console) showServer(subject Subject, inspecting bool) *serverScreen {
	s := c.server(subject)
	s.inspecting, s.wire.focused = inspecting, false
	c.Remove(s)
	c.Push(s)
	s.dial(func() {})
	return s
}

func (s *serverScreen) Close() { s.release() }

// tabs has the length of each list, where there is room.
func (s *serverScreen) tabs(width int) ui.Line {
	counted := slices.Clone(serverTabs)
	for i := range s.shelves {
		if sh := &s.shelves[i]; sh.listedIn != nil && sh.err == nil {
			counted[i] += fmt.Sprint("·", len(sh.all))
		}
	}
	counted[logTab] += when(len(s.log.Doc()) > 0, fmt.Sprint("·", len(s.log.Doc())))
	if line := tabLine(counted, s.tab); line.Width() <= width {
		return line
	}
	return tabLine(serverTabs, s.tab)
}

func (s *serverScreen) Keys() []ui.Binding {
	own := slices.Concat(tabKeys(serverTabs, &s.tab, "right", "left"), []ui.Binding{
		{Keys: "ctrl+r", Help: "history: call again, or save under a name", Hint: true, Do: func() { s.Push(s.newHistory(s.takeRecord, s.repeat)) }},
		s.authKey(s.refused(), s.reconnect),
		{Keys: "R", Help: "reconnect: open a new session, and list again", Hint: s.err != nil, Do: s.reconnect},
		{Keys: "H", Help: "header: set one for every request; with no value, remove it", Hint: s.err != nil, Do: func() { s.askHeader("", s.reconnect) }},
	})
	switch s.tab {
	case aboutTab:
		own = append(s.about.Keys(s.App), own...)
	case logTab:
		own = append(s.log.Keys(s.App), own...)
	default:
		own = append(s.shelfKeys(&s.shelves[s.tab]), own...)
	}
	return slices.Concat(ui.When(!s.wire.focused, own...), s.wire.keys(s.console), []ui.Binding{
		{Keys: "tab shift+tab", Help: "wire: to the traffic and back", Hint: true, Do: func() { s.inspecting, s.wire.focused = true, !s.wire.focused }},
	})
}

func (s *serverScreen) refused() bool { return wire.Unauthorized(cmp.Or(s.err, s.shelves[0].err)) }

func (s *serverScreen) shelfKeys(sh *shelf) []ui.Binding {
	item, _ := sh.table.Selected()
	kind := sh.kinds[0]
	none := when(item == nil, "There is no "+kind.Noun()+".")
	verb := map[mcp.Kind]string{mcp.Tools: "call: fill in a tool's arguments", mcp.Resources: "read: a resource, or fill in a template", mcp.Prompts: "get: fill in a prompt's arguments"}[kind]
	return slices.Concat([]ui.Binding{
		{Keys: "enter i", Help: verb, Hint: true, WhyNot: none, Do: func() { s.showCall(item) }},
		{Keys: "d y", Help: "definition: as the server sent it, with its schemas", Hint: true, WhyNot: none, Do: func() { s.showDefinition(item) }},
		{Keys: "D", Help: "drift: how the tools have changed since they were first listed", Hint: sh.drifts != nil, Inactive: kind != mcp.Tools, WhyNot: when(sh.drifts == nil, "No tool has changed."),
			Do: func() { s.showText("DRIFT", s.name()).pager.Set(page.Drifts(sh.drifts, "before")) }},
		{Keys: "u", Help: "URI: read one that is not listed", Hint: true, Inactive: kind != mcp.Resources, Do: func() {
			s.Ask(ui.Prompt{Label: "Read: ", Placeholder: "a URI, or a template of one", Accept: func(uri string) {
				if uri != "" {
					s.showCall(mcp.Resource(uri))
				}
			}})
		}},
	}, sh.filterKeys(s.App, sh.refresh), sh.table.Keys())
}

func (c *console) showDefinition(item *mcp.Item) {
	c.showViewer(title(item.Kind.Noun(), words.Clip(item.ID(), 100)), viewed{file: content.File{Name: item.ID() + ".json", Bytes: item.Raw}, json: true})
}

func (s *serverScreen) View(width, height int) []ui.Line {
	if !s.inspecting {
		return s.view(width, height)
	}
	return s.wire.beside(width, height, s.view)
}

func (s *serverScreen) view(width, height int) []ui.Line {
	p := pane{title: title("mcp", when(s.URL == nil, s.name())), tone: frameTone(s.inspecting && !s.wire.focused), empty: s.preamble()}
	if p.head = s.tabs(ui.Inside(width)); s.session != nil {
		info := s.session.Info()
		p.right = ui.Dim(info.Revision + ", " + info.Transport)
	} else if s.err != nil {
		p.empty.Add()
		p.empty.Add(ui.Spaced(3, ui.Hint("R", "tries again"), ui.Hint("ctrl-a", "logs in"), ui.Hint("H", "adds a header")))
	}
	if s.tab < aboutTab {
		return s.viewShelf(&s.shelves[s.tab], p, width, height)
	}
	pager := &s.log
	if s.tab == aboutTab {
		pager = &s.about
		pager.Set(s.aboutDoc(p.empty))
	}
	lines := pager.View(ui.Inside(width), height-4)
	if len(pager.Doc()) == 0 {
		lines = []ui.Line{ui.Dim("The server has logged nothing.")}
	}
	return ui.Box{Title: p.title, Right: p.right, Tone: p.tone, FootRight: pager.Place()}.Draw(width, ui.Section{Lines: []ui.Line{p.head}}, ui.Section{Lines: lines, Height: height - 4})
}

func (s *serverScreen) aboutDoc(otherwise ui.Doc) ui.Doc {
	if s.session == nil {
		return otherwise
	}
	return append(s.cautions(), page.Server(s.session.Info(), s.target.Via(), wire.HeaderLines(secret.MaskHeader(s.Headers)))...)
}

func (s *serverScreen) viewShelf(sh *shelf, p pane, width, height int) []ui.Line {
	kind := sh.kinds[0]
	p.detail, p.tall = s.cautions(), true
	switch {
	case s.session == nil:
	case sh.err != nil:
		page.Failure(&p.empty, sh.err)
		page.Caution(&p.detail, "The list is not complete. "+words.Sentence(sh.err.Error()))
	case sh.listedIn != nil:
		p.empty.Add(ui.Plain("The server offers no " + string(kind) + "."))
	default:
		p.empty = append(p.empty, waitingFor("listing its "+string(kind))...)
	}
	if sh.drifts != nil {
		p.right = ui.Spaced(2, ui.Warn("! "+words.Count(len(sh.drifts), "tool")+" changed"), p.right)
	}
	if item, ok := sh.table.Selected(); ok {
		p.subject, p.detail = words.Clip(cmp.Or(item.Title, item.Name), 100), append(p.detail, page.Item(item)...)
	}
	return sh.view(width, height, p)
}

// listing is one answer to a shelf's question.
type listing struct {
	items  []*mcp.Item
	drifts []mcp.Drift
}

// stock lists a shelf again if the server has said that it changed.
func (s *serverScreen) stock(sh *shelf) {
	session, kinds, first, name := s.session, sh.kinds, sh.first, s.name()
	changes := session.Changes(kinds[0])
	// A list that fails may end the session, and a new session has every list asked again.
	if sh.loading || sh.listedIn == session && (sh.asked == changes || sh.err != nil) {
		return
	}
	// Some servers announce a change whenever they are asked.
	wait := time.Until(sh.listedAt.Add(sh.gap))
	if sh.gap = min(2*sh.gap, time.Minute); wait <= 0 || sh.listedIn != session {
		wait, sh.gap = 0, 100*time.Millisecond
	}
	sh.loading, sh.asked = true, changes
	ui.Go(s.App, func() (l listing, err error) {
		time.Sleep(wait)
		ctx, cancel := context.WithTimeout(s.lifetime, connectTimeout)
		defer cancel()
		for _, kind := range kinds {
			// Some servers serve tools that they do not declare.
			if kind == mcp.Tools || session.Info().Offers(kind.Capability()) {
				items, listErr := session.List(ctx, kind)
				l.items, err = append(l.items, items...), cmp.Or(err, listErr)
			}
		}
		if first != nil && err == nil {
			l.drifts = mcp.FlagDrift(name, first, l.items)
		}
		return l, err
	}, func(l listing, err error) {
		if sh.loading = false; s.session == session {
			s.shelve(sh, l, err)
		}
		s.update()
	})
}

func (s *serverScreen) shelve(sh *shelf, l listing, err error) {
	// An item that is as it was keeps its place under the cursor, and the user's consent.
	before := map[string]*mcp.Item{}
	for _, item := range sh.all {
		before[item.ID()] = item
	}
	for i, item := range l.items {
		if was := before[item.ID()]; was != nil && slices.Equal(was.Raw, item.Raw) && slices.Equal(was.Flags, item.Flags) {
			l.items[i], before[item.ID()] = was, nil
		} else if call := s.calls[callKey(item)]; call != nil {
			call.define(item)
		}
	}
	if err == nil && sh.kinds[0] == mcp.Tools {
		if sh.drifts = l.drifts; sh.first == nil {
			sh.first = append([]*mcp.Item{}, l.items...)
		}
	}
	sh.all, sh.total, sh.listedIn, sh.listedAt, sh.err = l.items, len(l.items), s.session, time.Now(), err
	sh.refresh()
	s.showWanted()
}

// showWanted opens the tool that another screen has asked for.
func (s *serverScreen) showWanted() {
	tools := &s.shelves[0]
	if s.wanted == "" || tools.listedIn == nil {
		return
	}
	if i := slices.IndexFunc(tools.all, func(item *mcp.Item) bool { return item.Name == s.wanted }); i >= 0 && s.Top() == s {
		s.showCall(tools.all[i])
	}
	s.wanted = ""
}
