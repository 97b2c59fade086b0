package views

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/kelpie-tui/kelpie/card"
	"github.com/kelpie-tui/kelpie/inspector/a2a"
	"github.com/kelpie-tui/kelpie/internal/words"
	"github.com/kelpie-tui/kelpie/themes"
	"github.com/kelpie-tui/kelpie/ui"
	"github.com/kelpie-tui/kelpie/ui/form"
	"github.com/kelpie-tui/kelpie/views/page"
)

// opening is a way to start a message for a skill: its form, one of its examples, or else nothing.
type opening struct {
	skill   *card.Skill
	form    bool
	example string
}

func (s *agentScreen) newSkills() ui.Screen {
	p := newPicker(s.App, title("skills", s.name()), []page.Column[opening]{
		{Title: "SKILL", Min: 12, Badge: func(o opening) page.Badge { return page.Badge{Word: words.Clip(o.skill.Title(), 40)} }},
		{Title: "START FROM", Min: 20, Badge: func(o opening) page.Badge {
			switch {
			case o.form:
				return page.Badge{Word: "its form", Tone: themes.Accent}
			case o.example == "":
				return page.Badge{Word: "nothing: it has no example or schema", Tone: themes.Dim}
			}
			return page.Badge{Word: words.Clip(o.example, 120)}
		}},
	}, itself)
	var rows []opening
	for _, skill := range s.client.Skills() {
		if skill.InputSchema != nil || len(skill.Examples) == 0 {
			rows = append(rows, opening{skill: &skill, form: skill.InputSchema != nil})
		}
		for _, text := range skill.Examples {
			rows = append(rows, opening{skill: &skill, example: text})
		}
	}
	p.set(rows)
	p.pane.empty = ui.Doc{{Text: ui.Plain("The card lists no skills.")}}
	p.detail = func(o opening) (_ string, doc ui.Doc) {
		doc.Block(nil, o.skill.Description, ui.Plain)
		doc.Field("Tags", ui.Plain(strings.Join(o.skill.Tags, ", ")))
		doc.Field("Takes", ui.Plain(page.Synopsis(o.skill.InputSchema)))
		doc.Field("Gives", ui.Plain(page.Synopsis(o.skill.OutputSchema)))
		return cmp.Or(o.skill.ID, o.skill.Title()), doc
	}
	p.keys = func(o opening, none string) []ui.Binding {
		return []ui.Binding{{Keys: "enter", Help: "start from it", Hint: true, WhyNot: none, Do: func() {
			id := cmp.Or(o.skill.ID, o.skill.Name)
			if o.form {
				index := -1
				if s.draft.Skill == id {
					index = 0 // its form has made that one, if there is any
				}
				s.editData(id, index)
				return
			}
			m := example{id, o.example}.message()
			if o.skill.InputSchema != nil || o.skill.OutputSchema != nil {
				m.Skill = id
			}
			s.startFrom(m)
		}}}
	}
	return p
}

// editData opens the form of a skill, or for any JSON, on the draft's data part at that index, or on a new one for -1.
func (s *agentScreen) editData(skillID string, index int) {
	var skill card.Skill
	if s.client != nil && skillID != "" {
		skill, _ = s.client.Skill(skillID) // the draft's warnings say if it has gone
	}
	if s.forms[skillID] == nil {
		s.forms[skillID] = form.New(s.App, skill.InputSchema)
	}
	var value jsontext.Value
	if index >= 0 && index < len(s.draft.Data) {
		value = s.draft.Data[index]
	}
	var about ui.Doc
	about.Block(nil, skill.Description, ui.Dim)
	s.Push(s.newForm(cmp.Or(skillID, "data"), s.forms[skillID], value, about, func(value jsontext.Value) error {
		data, err := a2a.ParseData(value)
		if err != nil {
			return err
		}
		m := s.draft
		if m.Skill, m.Data = skillID, slices.Clone(m.Data); index >= 0 && index < len(m.Data) {
			m.Data[index] = data
		} else {
			m.Data = append(m.Data, data)
		}
		s.redraft(m)
		return nil
	}))
}

// formScreen fills in one value for the draft.
type formScreen struct {
	agent   *agentScreen
	subject string
	form    *form.Form
	about   ui.Doc
	accept  func(jsontext.Value) error // its error reads on from "it is"
}

func (s *agentScreen) newForm(subject string, f *form.Form, value jsontext.Value, about ui.Doc, accept func(jsontext.Value) error) *formScreen {
	if value != nil {
		s.tell("", f.Set(value))
	}
	return &formScreen{s, subject, f, about, accept}
}

func (s *formScreen) Focused() *ui.Input { return s.form.Focused() }

func (s *formScreen) Keys() []ui.Binding {
	step := func(n int) func() {
		return func() {
			if !s.form.Step(n) {
				s.form.Step(-n * math.MaxInt32) // round to the other end
			}
		}
	}
	return slices.Concat([]ui.Binding{{Keys: "enter", Help: "attach: put it in the message", Hint: true, Do: func() {
		value, err := s.form.Value()
		if err == nil {
			if err = s.accept(value); err != nil {
				err = fmt.Errorf("it is %w", err)
			}
		}
		if s.agent.tell("", err); err == nil {
			s.agent.compose()
		}
	}}}, s.form.Keys(), []ui.Binding{{Keys: "tab", Help: "next field", Hint: true, Do: step(1)}, {Keys: "shift+tab", Help: "previous field", Do: step(-1)}})
}

func (s *formScreen) View(width, height int) []ui.Line {
	about := s.about.Brief(ui.Inside(width), 2)
	if s.about.String() == "\n" {
		about = nil
	} else if len(about) > 0 {
		about = append(about, nil)
	}
	lines := append(about, s.form.View(ui.Inside(width), height-2-len(about), true)...) //nolint:gocritic // about is not used again
	return ui.Box{Title: title("form", s.subject), Right: ui.Dim(s.agent.name()), Tone: themes.Accent}.Draw(width, ui.Section{Lines: lines, Height: height - 2})
}
