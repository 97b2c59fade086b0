package a2a

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strconv"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/kelpie-tui/kelpie/card"
	"github.com/kelpie-tui/kelpie/internal/jsondoc"
	"github.com/kelpie-tui/kelpie/internal/schema"
	"github.com/kelpie-tui/kelpie/internal/words"
)

// maxChecked bounds the work for a reply of many data parts, or a card of many skills.
const maxChecked = 20

// Skill returns the skill with that id or name, or says which there are.
func (c *Client) Skill(name string) (card.Skill, error) {
	var ids []string
	for _, skill := range c.Skills() {
		if skill.ID == name || skill.Name == name {
			return skill, nil
		}
		ids = append(ids, cmp.Or(skill.ID, skill.Title()))
	}
	return card.Skill{}, fmt.Errorf("the card has no skill named %s; it has %s", name, cmp.Or(words.Some(ids, 10), "none"))
}

// candidates returns the skills that a message may be for: A2A has no way to name one, so without the user's word it is any.
func (c *Client) candidates(m Message) []card.Skill {
	if skill, err := c.Skill(m.Skill); m.Skill != "" && err == nil {
		return []card.Skill{skill}
	}
	return c.Skills()
}

// Check says what is doubtful about a message. It never keeps one from being sent.
func (c *Client) Check(m Message) []string {
	var warnings []string
	if _, err := c.Skill(m.Skill); m.Skill != "" && err != nil {
		warnings = append(warnings, err.Error())
	}
	warnings = append(warnings, misfits("the data", "inputSchema", m.Data, c.candidates(m), func(s card.Skill) jsontext.Value { return s.InputSchema })...)
	route := c.Route()
	if _, err := ParseMetadata([]byte(m.Text)); err == nil && m.Data == nil && slices.ContainsFunc(c.candidates(m), func(s card.Skill) bool { return s.InputSchema != nil }) {
		warnings = append(warnings, "the text is JSON; the agent may want it as a data part (--data, or ctrl-p)")
	}
	if (route.Dialect == card.V03 || route.Dialect == card.V02) && slices.ContainsFunc(m.Data, func(data jsontext.Value) bool { return data.Kind() != '{' }) {
		warnings = append(warnings, fmt.Sprintf(`in A2A %s data must be an object, so this goes as {"value": …}`, route.Dialect))
	}
	if route.Binding == card.GRPC || route.Binding == card.HTTPJSON && route.Dialect != card.V10 {
		if number := firstRounded(append(slices.Clip(m.Data), m.Metadata)); number != "" {
			warnings = append(warnings, fmt.Sprintf("%s carries numbers as doubles, so %s arrives rounded", route, words.Clip(number, 40)))
		}
	}
	return warnings
}

// CheckReply says how a completed task misses its skill's outputSchema, and whether there was any to check it against.
func (c *Client) CheckReply(m Message, task Task) (warnings []string, checked bool) {
	skills, data := c.candidates(m), task.Data()
	if task.State != Completed {
		return nil, false
	} else if len(data) == 0 && len(skills) == 1 && skills[0].OutputSchema != nil {
		return []string{fmt.Sprintf("the reply has no data, though %s has an outputSchema", skills[0].Title())}, true
	}
	output := func(s card.Skill) jsontext.Value { return s.OutputSchema }
	return misfits("the reply", "outputSchema", data, skills, output), len(data) > 0 && len(skills) > 0 && allHave(skills, output)
}

// allHave reports whether each of a few skills has that schema. If one has none, a value may be meant for it.
func allHave(skills []card.Skill, schemaOf func(card.Skill) jsontext.Value) bool {
	return len(skills) <= maxChecked && !slices.ContainsFunc(skills, func(s card.Skill) bool { return schemaOf(s) == nil })
}

// misfits checks each value against the skills' schemas, and reports on the skill that it comes closest to.
func misfits(what, field string, values []jsontext.Value, skills []card.Skill, schemaOf func(card.Skill) jsontext.Value) (warnings []string) {
	if !allHave(skills, schemaOf) {
		return nil
	}
	for _, value := range values[:min(len(values), maxChecked)] {
		var closest []string
		var title string
		for i, skill := range skills {
			if faults := schema.Check(schemaOf(skill), value); i == 0 || len(faults) < len(closest) {
				closest, title = faults, skill.Title()
			}
		}
		for _, fault := range closest {
			warnings = append(warnings, fmt.Sprintf("%s, by the %s of %s: %s", what, field, words.Clip(title, 60), fault))
		}
	}
	return warnings
}

// firstRounded returns the first number that a double cannot hold, or "".
func firstRounded(values []jsontext.Value) string {
	for _, value := range values {
		decoder := jsontext.NewDecoder(bytes.NewReader(value), jsondoc.Lenient)
		for token, err := decoder.ReadToken(); err == nil; token, err = decoder.ReadToken() {
			if text := token.String(); token.Kind() == '0' && len(text) > 15 {
				double, _ := strconv.ParseFloat(text, 64) // out of range is rounded too
				if !jsondoc.SameNumber(text, strconv.FormatFloat(double, 'g', -1, 64)) {
					return text
				}
			}
		}
	}
	return ""
}
