package form

import (
	"slices"
	"strings"

	"github.com/kelpie-tui/kelpie/internal/jsondoc"
	"github.com/kelpie-tui/kelpie/internal/schema"
	"github.com/kelpie-tui/kelpie/internal/words"
	"github.com/kelpie-tui/kelpie/ui"
)

// Keys returns the bindings that apply to the selected row, the most particular first.
func (f *Form) Keys() []ui.Binding {
	f.sync()
	whole := []ui.Binding{
		{Keys: "ctrl+p", Help: "JSON: the whole value as plain JSON", Hint: true, Do: f.switchView},
		{Keys: "ctrl+o", Help: "editor: the whole value as JSON in $EDITOR", Hint: true, Do: f.edit},
	}
	if f.raw != nil {
		whole[0].Help = "form: back to the fields"
		lineKeys := f.raw.input.LineKeys()
		lineKeys[0].Hint = true
		return append(whole, lineKeys...)
	}
	field := f.selected()
	if field == nil {
		return whole
	}
	var own []ui.Binding
	switch field.Kind() {
	case schema.Choice, schema.Union:
		own = f.pickKeys(field)
	case schema.Object, schema.List:
		own = f.foldKeys(field)
	default:
		own = ui.When(f.input.Multiline, f.input.LineKeys()[0])
	}
	return slices.Concat(own, f.addKeys(field), f.stateKeys(field), whole, []ui.Binding{
		{Keys: "down", Help: "the field below", Do: func() { f.Step(1) }},
		{Keys: "up", Help: "the field above", Do: func() { f.Step(-1) }},
	})
}

// change returns an action that also brings the rows up to date.
func (f *Form) change(field *schema.Field, do func()) func() {
	return func() {
		do()
		f.show(field)
	}
}

func (f *Form) foldKeys(field *schema.Field) []ui.Binding {
	if field.IsOpen() {
		return ui.When(field.Len() > 0, ui.Binding{Keys: "left space", Help: "fold: hide what is in it", Hint: true, Do: f.change(field, field.Close)})
	}
	return ui.When(field.Len() > 0, ui.Binding{Keys: "right space", Help: "open: show what is in it", Hint: true, Do: f.change(field, field.Open)})
}

// addKeys add to the nearest list or map, so that one item can follow another.
func (f *Form) addKeys(field *schema.Field) []ui.Binding {
	into := field
	if variant := field.Variant(); variant != nil {
		into = variant
	}
	for into != nil && !into.Grows() {
		into = into.Parent
	}
	if into == nil {
		return nil
	}
	add := func(name string) {
		if added, err := into.Add(name); err != nil {
			f.app.Flash(ui.Warn(err.Error() + "."))
		} else if f.show(added); added.Kind() == schema.Object && added.Len() > 0 {
			f.Step(1)
		}
	}
	if into.Kind() == schema.List {
		return []ui.Binding{{Keys: "ctrl+n", Help: "add item: to the nearest list", Hint: true, Do: func() { add("") }}}
	}
	return []ui.Binding{{Keys: "ctrl+n", Help: "add entry: to the nearest map", Hint: true, Do: func() {
		f.app.Ask(ui.Prompt{Label: "Name of the new entry: ", Accept: add})
	}}}
}

func (f *Form) stateKeys(field *schema.Field) []ui.Binding {
	// A variant's row stands for its union's value.
	owner := field
	if field.IsVariant() {
		owner = field.Parent
	}
	s, sent, empty := owner.Schema(), field.Sent(), field.Empty()
	set := func(target *schema.Field, value *jsondoc.Node) func() {
		return f.change(target, func() { target.Set(value) })
	}
	drop := ui.Binding{Keys: "ctrl+x", Help: "unset: leave the field out", Hint: sent && !owner.Required, Do: f.change(owner, owner.Unset)}
	if owner.Removable() {
		drop = ui.Binding{Keys: "ctrl+x", Help: "remove: this item or entry", Hint: true, Do: func() {
			f.show(owner)
			owner.Remove()
			f.cursor--
			f.show(nil)
		}}
	}
	return []ui.Binding{
		drop,
		{Keys: "ctrl+y", Help: "default: fill in the schema's default", Hint: !sent || field.Text() == "", Inactive: s.Default == nil, Do: set(owner, s.Default)},
		{Keys: "ctrl+l", Help: "null: send null", Hint: s.Nullable && !owner.IsNull(), Do: set(owner, new(jsondoc.Node))},
		// In a field that has text, the key still goes to its end.
		{Keys: "ctrl+e", Help: `empty: send "", [] or {}`, Hint: true, Inactive: empty == nil || sent && !field.IsNull(), Do: set(field, empty)},
	}
}

func (f *Form) pickKeys(field *schema.Field) []ui.Binding {
	count := field.Options()
	pick := func(i int) {
		field.Pick(i)
		f.show(field)
	}
	bindings := []ui.Binding{
		{Keys: "right space", Help: "choose: the next choice or variant; typing its start also picks it", Hint: true, Do: func() { pick((field.Picked() + 1) % count) }},
		{Keys: "left", Help: "the previous choice or variant", Do: func() { pick((max(field.Picked(), 0) + count - 1) % count) }},
		{Keys: "/", Help: "find: a choice by any part of it", Hint: count > 6, Do: func() { f.find(field, pick) }},
		{Keys: "backspace delete", Do: f.change(field, field.Unset)},
	}
	for _, key := range strings.Split("abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_.", "") {
		next := func() (int, string) {
			if i := startingWith(field, f.typedAhead+key); i >= 0 {
				return i, f.typedAhead + key
			}
			return startingWith(field, key), key
		}
		binding := ui.Binding{Keys: key, Do: func() {
			if i, typed := next(); i >= 0 {
				pick(i)
				f.typedAhead = typed
			}
		}}
		if key == "q" { // it goes back, unless a choice needs it
			i, _ := next()
			binding.Inactive = i < 0
		}
		bindings = append(bindings, binding)
	}
	return bindings
}

// startingWith returns the option that is the text, or else the first that starts with it, or -1.
func startingWith(field *schema.Field, text string) int {
	first := -1
	for i := range field.Options() {
		option := field.Option(i)
		if option == text {
			return i
		}
		if first < 0 && len(option) >= len(text) && strings.EqualFold(option[:len(text)], text) {
			first = i
		}
	}
	return first
}

func (f *Form) find(field *schema.Field, pick func(int)) {
	search := func(text string) int {
		at := startingWith(field, text)
		for i, part := 0, strings.ToLower(text); at < 0 && i < field.Options(); i++ {
			if strings.Contains(strings.ToLower(field.Option(i)), part) {
				at = i
			}
		}
		return at
	}
	f.app.Ask(ui.Prompt{
		Label: "/", Placeholder: "a part of the choice",
		Suggest: func(text string) string {
			if i := startingWith(field, text); i >= 0 {
				return field.Option(i)[len(text):]
			}
			return ""
		},
		Accept: func(text string) {
			if i := search(text); i < 0 {
				f.app.Flash(ui.Warn("No choice has " + words.Clip(text, 40) + " in it."))
			} else if text != "" {
				pick(i)
			}
		},
	})
}
