package form

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/kelpie-tui/kelpie/internal/fixture"
	"github.com/kelpie-tui/kelpie/internal/jsondoc"
	"github.com/kelpie-tui/kelpie/internal/schema"
	"github.com/kelpie-tui/kelpie/ui"
)

func oneOf(r *rand.Rand, options ...string) string { return options[r.IntN(len(options))] }

// invent returns a value, and a schema that it fits.
func invent(r *rand.Rand, depth int) (value, fitting string) {
	switch kind := r.IntN(6); {
	case kind < 2 || depth == 0:
		scalars := [][]string{
			{"null", "null"}, {"boolean", "true", "false"}, {"integer", "0", "-0", "9007199254740993", "1.0", "1e3"}, {"number", "-0.050", "1E+400"},
			{"string", `""`, `" "`, `"null"`, `"007"`, `"[1"`, `"link"`, `"a\r\n\tb"`, `"a\nb"`, `"\u001b\u2028\u202e\ufffd"`, `"東京"`},
		}[r.IntN(5)]
		value, fitting = oneOf(r, scalars[1:]...), fmt.Sprintf(`{"type":%q}`, scalars[0])
	case kind == 2:
		var items, schemas []string
		for range r.IntN(4) {
			item, s := invent(r, depth-1)
			items, schemas = append(items, item), append(schemas, s)
		}
		value, fitting = "["+strings.Join(items, ",")+"]", `{"type":"array","items":{"anyOf":[`+strings.Join(append(schemas, "false"), ",")+`]}}`
	default:
		names := []string{"", "a/b", "kind", "source", "note", "serial", "crates", "rule", "all", "prefix", "id"}
		var members, properties []string
		for _, i := range r.Perm(len(names))[:r.IntN(5)] {
			member, s := invent(r, depth-1)
			members, properties = append(members, fmt.Sprintf("%q:%s", names[i], member)), append(properties, fmt.Sprintf("%q:%s", names[i], s))
		}
		if slices.Sort(properties); len(members) > 0 && r.IntN(8) == 0 {
			members = append(members, members[0])
		}
		value, fitting = "{"+strings.Join(members, ",")+"}", `{"type":"object","properties":{`+strings.Join(properties, ",")+`}}`
	}
	return value, oneOf(r, fitting, fitting, `{"allOf":[`+fitting+`]}`, `{"anyOf":[{"type":["string","null"]},`+fitting+`]}`, `{"enum":[1,`+value+`]}`)
}

func samples(t testing.TB) (schemas []string) {
	for _, row := range fixture.Table(t, "schemas/expected.tsv") {
		schemas = append(schemas, sample(t, row["file"]))
	}
	return schemas
}

// canonical spells a value's strings in one way, and keeps its order and digits.
func canonical(t *testing.T, value []byte) string {
	parsed, err := jsondoc.Parse(value)
	if err != nil {
		t.Fatalf("%s: %v", value, err)
	}
	return string(parsed.JSON())
}

func TestAnyValueSurvivesTheForm(t *testing.T) {
	r, others := rand.New(rand.NewPCG(1, 2)), samples(t)
	for range 300 {
		value, fitting := invent(r, 3)
		if warnings := schema.Check([]byte(fitting), []byte(value)); warnings != nil {
			t.Fatalf("%s does not fit %s: %q", value, fitting, warnings)
		}
		_, other := invent(r, 3)
		for _, text := range []string{fitting, other, oneOf(r, others...)} {
			s := open(t, text).set(value)
			for s.Step(1) {
				if field := s.selected(); field.Kind() == schema.Object || field.Kind() == schema.List {
					s.press("right")
				}
			}
			// The space makes the form read the text again.
			for _, keys := range [][]string{nil, {"ctrl+p"}, {" ", "ctrl+p"}} {
				if got, err := s.press(keys...).Value(); err != nil || canonical(t, got) != canonical(t, []byte(value)) {
					t.Fatalf("under %s\n%s came back as\n%s, %v", text, value, got, err)
				}
			}
		}
	}
}

func TestAnyKeysLeaveAFormThatFits(t *testing.T) {
	r, others := rand.New(rand.NewPCG(3, 4)), samples(t)
	keys := strings.Fields("down down down up left right right backspace enter 1 x / ctrl+n ctrl+n ctrl+x ctrl+l ctrl+e ctrl+y ctrl+u ctrl+p")
	screens := strings.Fields("enter tab shift+tab esc ctrl+g ctrl+r ctrl+t ctrl+s ctrl+c pgup pgdown ctrl+f ctrl+b")
	for range 150 {
		value, fitting := invent(r, 3)
		s := open(t, oneOf(r, fitting, oneOf(r, others...)))
		if r.IntN(3) == 0 {
			s.set(value)
		}
		for range 40 {
			s.press(oneOf(r, keys...))
			if got, err := s.Value(); err == nil {
				canonical(t, got)
			}
			width, height := 1+r.IntN(70), r.IntN(8)
			if lines := s.Form.View(width, height, true); len(lines) > height || slices.ContainsFunc(lines, func(l ui.Line) bool { return l.Width() > width }) {
				t.Fatalf("in %d by %d it draws %q", width, height, lines)
			}
			for _, b := range s.Form.Keys() {
				if slices.ContainsFunc(strings.Fields(b.Keys), func(key string) bool { return slices.Contains(screens, key) }) {
					t.Fatalf("the form binds %s", b.Keys)
				}
			}
		}
	}
}
