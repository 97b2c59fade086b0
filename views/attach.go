package views

import (
	"cmp"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/kelpie-tui/kelpie/inspector/a2a"
	"github.com/kelpie-tui/kelpie/inspector/wire"
	"github.com/kelpie-tui/kelpie/internal/secret"
	"github.com/kelpie-tui/kelpie/themes"
	"github.com/kelpie-tui/kelpie/ui"
	"github.com/kelpie-tui/kelpie/ui/form"
	"github.com/kelpie-tui/kelpie/views/page"
)

// attachments returns what goes with the next message. Headers go with every call.
func (s *agentScreen) attachments() []page.Attachment {
	all := page.Attachments(s.draft)
	for i, line := range wire.HeaderLines(secret.MaskHeader(s.Headers)) {
		all = append(all, page.Attachment{Kind: page.Header, Index: i, Text: line})
	}
	return all
}

// newAttachments returns the screen that adds to the draft. A row with the Index -1 is an offer to add one.
func (s *agentScreen) newAttachments() ui.Screen {
	offers := []page.Attachment{
		{Kind: page.DataPart, Index: -1, Text: "a data part: JSON, or the form of the chosen skill"},
		{Kind: page.FilePart, Index: -1, Text: "a file from this machine, or a URL for the agent to fetch"},
		{Kind: page.Metadata, Index: -1, Text: "the message's metadata: a JSON object"},
		{Kind: page.Header, Index: -1, Text: "a header for every call to this target, the card's too"},
	}
	p := newPicker(s.App, title("attach", s.name()), []page.Column[page.Attachment]{
		{Title: "KIND", Badge: func(a page.Attachment) page.Badge {
			return page.Badge{Glyph: map[bool]string{true: "+", false: "✓"}[a.Index < 0], Word: string(a.Kind), Tone: map[bool]themes.Tone{true: themes.Accent}[a.Index < 0]}
		}},
		{Title: "CONTENT", Min: 20, Badge: func(a page.Attachment) page.Badge {
			return page.Badge{Word: a.Text, Tone: map[bool]themes.Tone{true: themes.Dim}[a.Index < 0]}
		}},
	}, itself)
	p.update = func() { p.set(slices.Concat(offers, s.attachments())) }
	p.keys = func(row page.Attachment, none string) []ui.Binding {
		keys := []ui.Binding{
			{Keys: "enter", Help: "add or edit", Hint: true, WhyNot: none, Do: func() { s.attach(row) }},
			{Keys: "backspace delete", Help: "remove", Hint: true, WhyNot: cmp.Or(none, when(row.Index < 0, "That is not attached.")), Do: func() { s.detach(row) }},
		}
		for _, offer := range offers {
			keys = append(keys, ui.Binding{Keys: string(offer.Kind[:1]), Help: string(offer.Kind) + ": add it", Hint: true, Do: func() { s.attach(offer) }})
		}
		return keys
	}
	return p
}

func (s *agentScreen) attach(a page.Attachment) {
	switch a.Kind {
	case page.DataPart:
		s.editData(s.draft.Skill, a.Index)
	case page.Metadata:
		s.Push(s.newForm("metadata", form.New(s.App, nil), s.draft.Metadata, nil, func(value jsontext.Value) (err error) {
			m := s.draft
			if m.Metadata, err = a2a.ParseMetadata(value); err == nil {
				s.redraft(m)
			}
			return err
		}))
	case page.FilePart:
		s.Ask(ui.Prompt{Label: "File: ", Placeholder: "a path, which tab completes, or a URL", Suggest: suggestPath, Accept: func(path string) {
			ui.Go(s.App, func() (m a2a.Message, err error) {
				err = m.Attach(homely(path))
				return m, err
			}, func(m a2a.Message, err error) {
				if s.tell("", err); err == nil {
					s.detach(a)
					s.take(m)
				}
			})
		}})
	case page.Header:
		name, _, _ := strings.Cut(a.Text, ":")
		s.askHeader(when(a.Index >= 0, name+": "), func() {
			s.redial()
			s.compose()
		})
	case page.SkillChoice:
		s.Push(s.newSkills())
	}
}

func (s *agentScreen) detach(a page.Attachment) {
	m := s.draft
	switch {
	case a.Index < 0:
	case a.Kind == page.DataPart && a.Index < len(m.Data):
		m.Data = slices.Delete(slices.Clone(m.Data), a.Index, a.Index+1)
	case a.Kind == page.FilePart && a.Index < len(m.Files):
		m.Files = slices.Delete(slices.Clone(m.Files), a.Index, a.Index+1)
	case a.Kind == page.Metadata:
		m.Metadata = nil
	case a.Kind == page.SkillChoice:
		m.Skill = ""
	case a.Kind == page.Header:
		name, _, _ := strings.Cut(a.Text, ":")
		s.setHeaders(http.Header{http.CanonicalHeaderKey(name): nil})
		s.redial()
	}
	s.redraft(m)
}

// redial reads the card again if other headers may now get it.
func (s *agentScreen) redial() {
	if s.renewed = true; s.client == nil || s.client.CardErr != nil {
		s.dial()
	}
}

// homely reads a leading ~ as a shell would.
func homely(path string) string {
	if rest, ok := strings.CutPrefix(path, "~/"); ok {
		home, _ := os.UserHomeDir() // without one, the file is not found
		return home + string(filepath.Separator) + rest
	}
	return path
}

// suggestPath completes the name of a file.
func suggestPath(typed string) string {
	dir, start := filepath.Split(homely(typed))
	entries, _ := os.ReadDir(cmp.Or(dir, ".")) // there is then nothing to suggest
	for _, entry := range entries {
		if rest, ok := strings.CutPrefix(entry.Name(), start); ok && start != "" {
			return rest + when(entry.IsDir(), string(filepath.Separator))
		}
	}
	return ""
}
