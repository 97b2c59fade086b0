package ui

import (
	"cmp"
	"slices"
	"strings"
	"unicode/utf8"
)

// Binding is one row of a key table. The same rows feed dispatch, the hint line, the help and the key reference.
type Binding struct {
	Keys     string // as Bubble Tea names them, with spaces between
	Help     string // empty keeps it out of the help
	Hint     bool   // also in the hint line
	Inactive bool   // the screen is in another mode, which may use the key
	WhyNot   string // when set, the key says this and does nothing
	Do       func()
}

// Names returns the binding's keys as people write them.
func (b Binding) Names() []string {
	names := strings.Fields(b.Keys)
	for i, name := range names {
		names[i] = cmp.Or(keyNames[name], name[:1]+strings.ReplaceAll(name[1:], "+", "-"))
	}
	return names
}

var keyNames = map[string]string{"up": "↑", "down": "↓", "left": "←", "right": "→", "pgdown": "pgdn"}

func (b Binding) has(key string) bool {
	return !b.Inactive && slices.Contains(strings.Fields(b.Keys), key)
}

// Remap returns bindings with the user's own keys, each of which stops doing what it did. A letter stays text in a text field.
func (a *App) Remap(bindings []Binding) []Binding {
	if len(a.Moved) == 0 {
		return bindings
	}
	typing, taken := a.focused() != nil, map[string]bool{}
	moved := func(key string) string {
		if to := a.Moved[key]; to != "" && (!typing || utf8.RuneCountInString(to) > 1) {
			return to
		}
		return ""
	}
	for _, b := range bindings {
		for key := range strings.FieldsSeq(b.Keys) {
			taken[moved(key)] = taken[moved(key)] || !b.Inactive
		}
	}
	for i, b := range bindings {
		var keys []string
		for key := range strings.FieldsSeq(b.Keys) {
			if moved(key) != "" || !taken[key] {
				keys = append(keys, cmp.Or(moved(key), key))
			}
		}
		bindings[i].Keys, bindings[i].Inactive = strings.Join(keys, " "), b.Inactive || keys == nil
	}
	return bindings
}

// Takes reports whether one of the bindings acts on a key.
func Takes(bindings []Binding, key string) bool {
	return slices.ContainsFunc(bindings, func(b Binding) bool { return b.has(key) })
}

// When makes bindings inactive unless a condition holds.
func When(active bool, bindings ...Binding) []Binding {
	for i := range bindings {
		bindings[i].Inactive = bindings[i].Inactive || !active
	}
	return bindings
}

func moveKeys(by func(int), first, last func()) []Binding {
	return []Binding{
		{Keys: "j down", Help: "down", Do: func() { by(1) }},
		{Keys: "k up", Help: "up", Do: func() { by(-1) }},
		{Keys: "g home", Help: "to the top", Do: first},
		{Keys: "G end", Help: "to the bottom", Do: last},
	}
}

func pageKeys(by func(pages int)) []Binding {
	return []Binding{
		{Keys: "pgdown ctrl+f", Help: "a page down", Do: func() { by(1) }},
		{Keys: "pgup ctrl+b", Help: "a page up", Do: func() { by(-1) }},
	}
}

// Hint returns a key and what it does, as the hint line shows them.
func Hint(key, help string) Line { return Join(Accent(key), Dim(" "+help)) }

// hints returns as many hints as fit, in the table's order.
func hints(bindings []Binding, width int) Line {
	var line Line
	for _, b := range bindings {
		if !b.Hint || b.Inactive || b.WhyNot != "" {
			continue
		}
		help, _, _ := strings.Cut(b.Help, ":")
		longer := Spaced(3, line, Hint(b.Names()[0], help))
		if longer.Width() > width {
			break
		}
		line = longer
	}
	return line
}

// Help lists bindings, with the reason for each that is off.
func Help(doc *Doc, bindings []Binding) {
	for _, b := range bindings {
		if b.Help == "" || b.Inactive {
			continue
		}
		label := Accent(strings.Join(b.Names(), " ")).Fit(16)
		if b.WhyNot == "" {
			doc.Labelled(label, Plain(b.Help))
		} else {
			doc.Labelled(label, Dim(b.Help+". Off: "+b.WhyNot))
		}
	}
}
