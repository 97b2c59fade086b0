package ui

import (
	"charm.land/bubbles/v2/textinput"
	tea "charm.land/bubbletea/v2"
)

// Input is a one-line text field. Bubbles edits the text; it is drawn here, as pasted text is no safer than remote text.
type Input struct {
	Placeholder string
	model       textinput.Model
}

// NewInput returns an empty field.
func NewInput(placeholder string) *Input {
	in := &Input{Placeholder: placeholder, model: textinput.New()}
	in.model.SetVirtualCursor(false) // its blinking would redraw an idle screen
	in.model.KeyMap.Paste.SetEnabled(false)
	in.model.Focus()
	return in
}

// Value returns the text.
func (in *Input) Value() string { return in.model.Value() }

// Set replaces the text, and puts the cursor at its end.
func (in *Input) Set(text string) {
	in.model.SetValue(text)
	in.model.CursorEnd()
}

func (in *Input) update(msg tea.Msg) { in.model, _ = in.model.Update(msg) }

// View returns the part of the text around the cursor that fits in width.
func (in *Input) View(width int, focused bool) Line {
	text, at := []rune(in.Value()), in.model.Position()
	before, after := Plain(string(text[max(at-width, 0):at])), Plain(string(text[at:min(at+width, len(text))]))
	if len(text) == 0 {
		after = Dim(in.Placeholder)
	} else if !focused {
		return Plain(string(text[:min(width+1, len(text))])).Clip(width)
	}
	if over := before.Width() - (width - 2); over > 0 {
		cut, _, _ := before.offset(over + 1)
		_, before = before.split(cut)
		before = Join(Dim("…"), before)
	}
	after = Join(after, Spaces(1)).Clip(max(width-before.Width(), 1))
	after[0].cursor = focused
	return Join(before, after)
}

// Prompt is a question in the hint line.
type Prompt struct {
	Label, Text, Placeholder string
	Suggest                  func(typed string) string // the rest of a likely answer, which tab takes
	Change                   func(text string)
	Accept                   func(text string)
	Cancel                   func()
}

type openPrompt struct {
	Prompt
	input *Input
}

// Ask opens a prompt.
func (a *App) Ask(p Prompt) {
	a.prompt = &openPrompt{p, NewInput(p.Placeholder)}
	a.prompt.input.Set(p.Text)
}

func (p *openPrompt) suggestion() string {
	if p.Suggest == nil || p.input.Value() == "" {
		return ""
	}
	return p.Suggest(p.input.Value())
}

func (a *App) answer(msg tea.Msg) {
	p := a.prompt
	before := p.input.Value()
	key, _ := msg.(tea.KeyPressMsg)
	switch name := key.String(); {
	case name == "enter":
		if a.prompt = nil; p.Accept != nil {
			p.Accept(before)
		}
	case name == "esc", name == "backspace" && before == "":
		if a.prompt = nil; p.Cancel != nil {
			p.Cancel()
		}
	case name == "tab":
		p.input.Set(before + p.suggestion())
	default:
		p.input.update(msg)
	}
	if text := p.input.Value(); text != before && p.Change != nil {
		p.Change(text)
	}
}

func (p *openPrompt) view(width int) Line {
	line := p.input.View(width-len(p.Label), true)
	if rest := Dim(p.suggestion()); rest != nil && line[len(line)-1].cursor {
		rest[0].cursor = true
		line = Join(line[:len(line)-1], rest)
	}
	return Join(Title(p.Label), line)
}
