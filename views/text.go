package views

import (
	"context"
	"strings"

	"github.com/kelpie-tui/kelpie/backend/fleet"
	"github.com/kelpie-tui/kelpie/internal/userfile"
	"github.com/kelpie-tui/kelpie/ui"
	"github.com/kelpie-tui/kelpie/views/page"
)

// textScreen shows one document.
type textScreen struct {
	*console
	name, subject string
	right, foot   ui.Line
	pager         ui.Pager
	ctx           context.Context // ends with the screen
	stop          context.CancelFunc
	keys          func() []ui.Binding

	build func() ui.Doc // when set, it makes the document anew from each snapshot
	built *fleet.Snapshot
}

func (c *console) newText(name, subject string) *textScreen {
	s := &textScreen{console: c, name: name, subject: subject}
	s.ctx, s.stop = context.WithCancel(c.ctx)
	s.pager.Set(waitingFor("loading"))
	return s
}

func (c *console) showText(name, subject string) *textScreen {
	s := c.newText(name, subject)
	c.Push(s)
	return s
}

// load fills the screen from work in the background.
func (s *textScreen) load(work func(context.Context) (ui.Doc, error)) {
	ctx := s.ctx
	ui.Go(s.App, func() (ui.Doc, error) { return work(ctx) }, func(doc ui.Doc, err error) {
		if err != nil {
			doc = failure(err)
		}
		s.pager.Set(doc)
	})
}

func (s *textScreen) Close() { s.stop() }

func (s *textScreen) Keys() []ui.Binding {
	var own []ui.Binding
	if s.keys != nil {
		own = s.keys()
	}
	return append(append(own, s.pager.Keys(s.App)...),
		ui.Binding{Keys: "c", Help: "copy", Hint: true, Do: func() { s.Copy("the text", s.pager.Doc().String()) }},
		ui.Binding{Keys: "ctrl+s", Help: "save: as a new file here", Hint: true, Do: func() {
			name, doc := strings.ToLower(strings.ReplaceAll(s.subject, "/", "-")+"-"+s.name)+".txt", s.pager.Doc()
			s.save(func() (string, error) { return userfile.Create(".", name, []byte(doc.String())) })
		}})
}

func (s *textScreen) View(width, height int) []ui.Line {
	if s.build != nil && s.built != s.snapshot {
		s.built = s.snapshot
		s.pager.Set(s.build())
	}
	lines := s.pager.View(ui.Inside(width), height-2)
	return ui.Box{Title: title(s.name, s.subject), Right: s.right, Foot: s.foot, FootRight: s.pager.Place()}.Draw(width, ui.Section{Lines: lines, Height: height - 2})
}

func title(name, subject string) ui.Line {
	return ui.Spaced(1, ui.Title(strings.ToUpper(name)), ui.Bold(subject))
}

func waitingFor(what string) ui.Doc { return ui.Doc{{Text: ui.Dim("… " + what)}} }

func failure(err error) (doc ui.Doc) {
	page.Failure(&doc, err)
	return doc
}
