package ui

import (
	"cmp"
	"slices"

	"github.com/kelpie-tui/kelpie/themes"
)

// Toggle is a choice in a Dialog.
type Toggle struct {
	Label   string
	On      bool
	Changed func()
}

// Dialog asks before something is done. The focus reaches Cancel before the button that acts, so no run of enters can act.
type Dialog struct {
	Title, Right Line
	Body         Pager
	Toggles      []*Toggle
	InputLabel   string
	Input        *Input // nil when there is nothing to type

	Confirm    string        // the button that acts; empty leaves only Close
	Decline    string        // the other button, if Cancel would mislead
	WhyNot     func() string // why it cannot act now
	OnConfirm  func()
	OnClose    func()
	BeforeView func()

	app   *App
	focus control
}

// control is a Toggle by its index, or one of the three below them.
type control int

const (
	onInput control = -1 - iota
	onCancel
	onConfirm
)

// Open shows the dialog.
func (a *App) Open(d *Dialog) {
	if d.app, d.focus = a, onCancel; d.Input != nil {
		d.focus = onInput
	}
	a.Push(d)
}

// Settle takes the choices away, and leaves the body to be read.
func (d *Dialog) Settle() { d.Toggles, d.Input, d.Confirm, d.focus = nil, nil, "", onCancel }

// Floats implements Floating.
func (d *Dialog) Floats() {}

// Close implements Closer.
func (d *Dialog) Close() {
	if d.OnClose != nil {
		d.OnClose()
	}
}

// Focused implements Typist.
func (d *Dialog) Focused() *Input {
	if d.focus != onInput {
		return nil
	}
	return d.Input
}

func (d *Dialog) step(n int) {
	var order []control
	for i := range d.Toggles {
		order = append(order, control(i))
	}
	if d.Input != nil {
		order = append(order, onInput)
	}
	if order = append(order, onCancel); d.Confirm != "" {
		order = append(order, onConfirm)
	}
	d.focus = order[(slices.Index(order, d.focus)+n+len(order))%len(order)]
}

func (d *Dialog) cancel() {
	if d.app.Remove(d); d.Confirm != "" {
		d.app.Flash(Plain(map[bool]string{true: "Cancelled: nothing was changed.", false: "Nothing was changed."}[d.Decline == ""]))
	}
}

func (d *Dialog) confirm() {
	if d.WhyNot != nil && d.WhyNot() != "" {
		if d.app.Flash(Warn(d.WhyNot())); d.Input != nil && d.Input.Value() == "" {
			d.focus = onInput
		}
		return
	}
	d.OnConfirm()
}

func (d *Dialog) toggle() {
	t := d.Toggles[d.focus]
	if t.On = !t.On; t.Changed != nil {
		t.Changed()
	}
}

// Keys implements Screen.
func (d *Dialog) Keys() []Binding {
	asking, onButton := d.Confirm != "", d.focus <= onCancel
	leave := map[bool]string{true: "cancel", false: "close"}[asking]
	return slices.Concat(
		When(asking,
			Binding{Keys: "tab down", Help: "next", Hint: true, Do: func() { d.step(1) }},
			Binding{Keys: "up shift+tab", Help: map[bool]string{true: "choices: up to them", false: "previous"}[d.focus == onInput], Hint: len(d.Toggles) > 0, Do: func() { d.step(-1) }},
			Binding{Keys: "left right", Help: "the other button", Inactive: !onButton, Do: func() { d.focus = onCancel + onConfirm - d.focus }},
			Binding{Keys: "space enter", Help: "switch a choice", Hint: true, Inactive: d.focus < 0, Do: d.toggle},
			Binding{Keys: "enter", Help: "to the buttons", Hint: true, Inactive: d.focus != onInput, Do: func() { d.step(1) }},
			Binding{Keys: "enter", Help: "press the button", Hint: true, Inactive: d.focus != onConfirm, Do: d.confirm},
		),
		[]Binding{
			{Keys: "enter", Inactive: d.focus != onCancel, Do: d.cancel},
			{Keys: "esc", Help: leave, Hint: true, Do: d.cancel},
		},
		When(d.focus != onInput,
			Binding{Keys: "j", Do: func() { d.Body.Scroll(1) }},
			Binding{Keys: "k", Do: func() { d.Body.Scroll(-1) }},
		),
		d.Body.PageKeys(),
	)
}

// View implements Screen.
func (d *Dialog) View(width, height int) []Line {
	if d.BeforeView != nil {
		d.BeforeView()
	}
	width = min(width, 104)
	inside := Inside(width)
	var controls []Line
	for i, t := range d.Toggles {
		box := Plain(map[bool]string{true: "[x]", false: "[ ]"}[t.On])
		if d.focus == control(i) {
			box = box.In(themes.Button)
		}
		// Side by side while they fit.
		line, last := Join(box, Plain(" "+t.Label)), len(controls)-1
		if last >= 0 && controls[last].Width()+3+line.Width() <= inside {
			controls[last] = Spaced(3, controls[last], line)
		} else {
			controls = append(controls, line)
		}
	}
	if d.Input != nil {
		label := Label(d.InputLabel)
		controls = append(controls, Join(label.In(themes.Title), d.Input.View(inside-label.Width(), d.focus == onInput)))
	}

	room := height - 2
	if controls != nil {
		room -= len(controls) + 1
	}
	sections := []Section{{Lines: d.Body.View(inside, max(room, 1))}}
	if controls != nil {
		sections = append(sections, Section{Lines: controls})
	}
	box := Box{Title: d.Title, Right: d.Right, Tone: themes.Accent, FootRight: d.button("Close", onCancel)}
	if d.Confirm != "" {
		box.FootRight = Spaced(1, d.button(cmp.Or(d.Decline, "Cancel"), onCancel), d.button(d.Confirm, onConfirm))
	}
	if place := d.Body.Place(); place != nil {
		box.Foot = Spaced(2, place.In(themes.Warn), Hint("pgup pgdn", "scroll"))
	}
	return box.Draw(width, sections...)
}

func (d *Dialog) button(label string, c control) Line {
	if d.focus == c {
		return Toned(themes.Button, "[ "+label+" ]")
	}
	return Plain("  " + label + "  ")
}
