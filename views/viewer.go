package views

import (
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/kelpie-tui/kelpie/inspector/content"
	"github.com/kelpie-tui/kelpie/internal/jsondoc"
	"github.com/kelpie-tui/kelpie/ui"
	"github.com/kelpie-tui/kelpie/ui/markdown"
)

// viewed is what a viewer shows.
type viewed struct {
	file           content.File // the exact bytes, and the name to save them under
	json, markdown bool         // how they may be shown besides raw
	message        []byte       // the JSON within them, if they have a frame around it
	head, foot     ui.Doc
	keys           []ui.Binding
}

// viewerScreen shows JSON as a tree or text as Markdown, with the exact bytes one key away.
type viewerScreen struct {
	*console
	viewed
	title ui.Line

	tree          *ui.Tree // nil until it is ready, and for what is not JSON
	rendered, raw ui.Pager
	showsRaw      bool
}

func (c *console) saveFile(file content.File) {
	c.save(func() (string, error) { return file.Save(".") })
}

func (c *console) showViewer(title ui.Line, what viewed) {
	s := &viewerScreen{console: c, viewed: what, title: title, showsRaw: !what.json && !what.markdown}
	text := string(what.file.Bytes)
	raw := slices.Clone(what.head)
	if len(raw) > 0 && text != "" {
		raw.Add()
	}
	raw.Block(nil, text, ui.Plain)
	s.raw.Set(append(raw, what.foot...))

	var rendered ui.Doc
	if what.markdown {
		markdown.Append(&rendered, nil, text)
	} else if what.json {
		rendered = waitingFor("reading it")
		ui.Go(c.App, func() (*jsondoc.Outline, error) {
			outline, _ := jsondoc.NewOutline(map[bool][]byte{true: what.file.Bytes, false: what.message}[what.message == nil])
			return outline, nil
		}, func(outline *jsondoc.Outline, _ error) {
			if s.json = outline != nil; s.json {
				s.tree = ui.NewTree(outline)
			} else {
				s.showsRaw = true
			}
		})
	}
	s.rendered.Set(rendered)
	c.Push(s)
}

func (s *viewerScreen) pager() *ui.Pager {
	return map[bool]*ui.Pager{true: &s.raw, false: &s.rendered}[s.showsRaw]
}

func (s *viewerScreen) Keys() []ui.Binding {
	own := s.pager().Keys(s.App)
	what, copied := "the exact bytes", s.file.Bytes
	if tree := s.tree; tree != nil && !s.showsRaw {
		value := tree.Value(tree.Cursor())
		what, copied = "the value at "+tree.Path(tree.Cursor()), value
		own = append([]ui.Binding{{Keys: "enter", Help: "open: a long value", Hint: true, Inactive: tree.Foldable(), Do: func() {
			text, err := jsontext.AppendUnquote(nil, value)
			if err != nil {
				text = value
			}
			s.showViewer(title("value", tree.Path(tree.Cursor())), viewed{file: content.File{Name: "value.txt", Bytes: text}})
		}}}, tree.Keys(s.App)...)
	}
	return slices.Concat(own, []ui.Binding{
		{Keys: "v ctrl+v", Help: map[bool]string{false: "raw: the exact bytes", true: "rendered: as a tree, or as Markdown"}[s.showsRaw], Hint: true,
			WhyNot: when(!s.json && !s.markdown, "There is no other way to show it."), Do: func() { s.showsRaw = !s.showsRaw }},
		{Keys: "c", Help: "copy: the selected value, or all", Hint: true, Do: func() { s.Copy(what, string(copied)) }},
		{Keys: "w", Help: "save: as a new file here", Hint: true, Do: func() { s.saveFile(s.file) }},
	}, s.keys)
}

func (s *viewerScreen) View(width, height int) []ui.Line {
	box := ui.Box{Title: s.title, Right: ui.Dim(when(s.showsRaw, "raw"))}
	if s.tree == nil || s.showsRaw {
		lines := s.pager().View(ui.Inside(width), height-2)
		box.FootRight = s.pager().Place()
		return box.Draw(width, ui.Section{Lines: lines, Height: height - 2})
	}
	var sections []ui.Section
	room := height - 2
	if head := s.head.Brief(ui.Inside(width), room/2); len(head) > 0 {
		sections, room = append(sections, ui.Section{Lines: head}), room-len(head)-1
	}
	box.Foot, box.FootRight = ui.Dim(s.tree.Path(s.tree.Cursor())), s.tree.Place()
	return box.Draw(width, append(sections, ui.Section{Lines: s.tree.View(width-2, room), Height: room, Flush: true})...)
}
