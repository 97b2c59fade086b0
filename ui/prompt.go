package ui

import (
	"slices"

	tea "charm.land/bubbletea/v2"
)

// Prompt is a question in the hint line.
type Prompt struct {
	Label, Text, Placeholder string
	Suggest                  func(typed string) string // the rest of a likely answer, which tab takes
	Secret                   func(text string) int     // as in Input
	History                  []string                  // earlier answers, the latest last, which up recalls
	Change                   func(text string)
	Accept                   func(text string)
	Cancel                   func()
}

type openPrompt struct {
	Prompt
	input    *Input
	recalled int
}

// Ask opens a prompt.
func (a *App) Ask(p Prompt) {
	a.prompt = &openPrompt{Prompt: p, input: NewInput(p.Placeholder)}
	a.prompt.input.Secret = p.Secret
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
	case (name == "up" || name == "down") && len(p.History) > 0:
		p.recalled = max(min(p.recalled+map[string]int{"up": 1, "down": -1}[name], len(p.History)), 0)
		p.input.Set(append(slices.Clip(p.History), "")[len(p.History)-p.recalled])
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
