package views

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/kelpie-tui/kelpie/inspector/a2a"
	"github.com/kelpie-tui/kelpie/inspector/content"
	"github.com/kelpie-tui/kelpie/internal/words"
	"github.com/kelpie-tui/kelpie/themes"
	"github.com/kelpie-tui/kelpie/ui"
	"github.com/kelpie-tui/kelpie/views/page"
)

// replyPart is one part of one reply, as a thing to open or save.
type replyPart struct {
	content.Part
	name, asked string
	notes       bool
}

func (p *replyPart) kind() string {
	switch {
	case p.File != nil:
		return "file"
	case p.Data != nil:
		return "data"
	}
	return map[bool]string{false: "text", true: "notes"}[p.notes]
}

// file returns the part as a file. It copies text, so it is for a key and not for a drawing.
func (p *replyPart) file() content.File {
	switch {
	case p.File != nil:
		return *p.File
	case p.Data != nil:
		return content.File{Name: p.name + ".json", Bytes: p.Data}
	}
	return content.File{Name: p.name + map[bool]string{false: ".md", true: ".txt"}[p.notes], Bytes: []byte(p.Text)}
}

// replyParts lists the newest reply first, and in each what the conversation cannot show whole.
func (s *agentScreen) replyParts() (all []*replyPart) {
	for i, p := range slices.Backward(s.progress) {
		var parts []*replyPart
		asked := s.recent[i].Request.Title()
		for _, artifact := range append([]a2a.Artifact{{Name: "message", Parts: p.Message}}, p.Artifacts...) {
			for _, part := range artifact.Parts {
				if parts = append(parts, &replyPart{Part: part, name: cmp.Or(artifact.Name, "artifact"), asked: asked}); part.File != nil {
					parts[len(parts)-1].name = cmp.Or(part.File.Name, artifact.Name)
				}
			}
		}
		slices.SortStableFunc(parts, func(a, b *replyPart) int { return strings.Compare(a.kind(), b.kind()) })
		var notes strings.Builder
		for _, moment := range p.Timeline {
			if moment.Note != "" {
				fmt.Fprintf(&notes, "%6s  %s\n", words.Elapsed(moment.Seen.Sub(s.turns[i].Started)), moment.Note)
			}
		}
		if all = append(all, parts...); notes.Len() > 0 {
			all = append(all, &replyPart{Part: content.Part{Text: notes.String()}, name: "progress", asked: asked, notes: true})
		}
	}
	return all
}

// newParts lists the parts of replies. follow, unless it is nil, asks the same server for what a link names.
func (c *console) newParts(subject string, parts []*replyPart, follow func(uri string)) ui.Screen {
	columns := []page.Column[*replyPart]{
		{Title: "KIND", Badge: func(p *replyPart) page.Badge { return page.Badge{Word: p.kind(), Tone: themes.Accent} }},
		{Title: "NAME", Min: 12, Badge: func(p *replyPart) page.Badge { return page.Badge{Word: words.Clip(p.name, 60)} }},
		{Title: "SIZE", Badge: func(p *replyPart) page.Badge {
			if p.File != nil {
				return page.Badge{Word: cmp.Or(when(p.File.URL != "", "a link"), words.Size(len(p.File.Bytes)))}
			}
			return page.Badge{Word: words.Size(len(p.Text) + len(p.Data))}
		}},
		{Title: "IN REPLY TO", Min: 12, Spare: 1, Badge: func(p *replyPart) page.Badge { return page.Badge{Word: words.Clip(p.asked, 60), Tone: themes.Dim} }},
	}
	if follow != nil {
		columns = columns[:3] // they are all of one result
	}
	p := newPicker(c.App, title("parts", subject), columns, itself)
	p.set(parts)
	p.pane.empty = ui.Doc{{Text: ui.Plain("No reply has come yet.")}}
	p.detail = func(part *replyPart) (_ string, doc ui.Doc) {
		const enough = 8 << 10
		switch {
		case part.File != nil:
			doc.Add(ui.Plain(part.File.String()))
			doc.Add(ui.Dim(when(part.File.URL != "" && follow == nil, "kelpie fetches no address that an agent names.")))
		case len(part.Data) > enough:
			doc.Add(ui.Plain(strings.ToValidUTF8(string(part.Data[:enough]), "")))
		case part.Data != nil:
			doc.Block(nil, page.PartText(part.Part), ui.JSON)
		default:
			page.Parts(&doc, nil, []content.Part{{Text: part.Text[:min(len(part.Text), enough)]}}, part.notes)
		}
		return words.Clip(part.name, 100), doc
	}
	p.keys = func(part *replyPart, none string) []ui.Binding {
		link := when(part != nil && part.File != nil && part.File.URL != "", "It is only an address, which kelpie does not fetch; c copies it.")
		follows := link != "" && follow != nil
		return []ui.Binding{
			{Keys: "enter", Help: "read: ask the server for what the link names", Hint: true, Inactive: !follows, Do: func() { follow(part.File.URL) }},
			{Keys: "enter", Help: "open: data as a tree", Hint: true, Inactive: follows, WhyNot: cmp.Or(none, link), Do: func() {
				file := part.file()
				if !utf8.Valid(file.Bytes) {
					c.Flash(ui.Warn("It is not text. "), ui.Hint("w", "saves it."))
					return
				}
				c.showViewer(title(part.kind(), words.Clip(part.name, 60)), viewed{file: file, json: !part.IsText(), markdown: part.kind() == "text"})
			}},
			{Keys: "w", Help: "save: as a new file here", Hint: true, WhyNot: cmp.Or(none, link), Do: func() { c.saveFile(part.file()) }},
			{Keys: "c", Help: "copy", Hint: true, WhyNot: none, Do: func() { c.Copy("the "+part.kind(), part.file().URL+string(part.file().Bytes)) }},
		}
	}
	return p
}
