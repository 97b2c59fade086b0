package form

import (
	"slices"
	"strings"
	"testing"

	tea "charm.land/bubbletea/v2"

	"github.com/kelpie-tui/kelpie/internal/fixture"
)

func TestTheSampleSchemas(t *testing.T) {
	// A scene calls next for each JSON object that its row of the table gives.
	scenes := map[string]func(s *screen, next func()){
		"01": func(s *screen, next func()) {
			next()
			s.press("tab", "5").sends(`{"prefix":"","limit":5}`).press("backspace").sends(`{"prefix":""}`)
			s.press("0", "tab", "tab", "tab", "left")
			next()
		},
		"02": func(s *screen, next func()) {
			s.press("teal", "tab", "tab").sees("ctrl-l null").press("ctrl+l")
			next()
			s.press("null", "up", "up", "ctrl+x")
			next()
		},
		"03": func(s *screen, next func()) {
			s.sees("speed* ○ slow ○ normal ○ fast", "floor ○ 0 ○ 1 ○ 2 default 1", "fallback ○ slow").sends(`{}`)
			s.press("fast", "tab", "right", "right", "right")
			next()
		},
		"04": func(s *screen, next func()) {
			s.press("9007199254740993", "tab", "12345678901234567", "tab", "-0.05", "tab", "00420")
			next()
			s.press("up", "up", "up", "ctrl+u", "1.5").sees("× serial must be a whole number").refuses(`serial must be a whole number, not "1.5"`)
		},
		"05": func(s *screen, next func()) {
			s.press("ctrl+n", "a", "tab", "ctrl+n", "side", "enter", "u", "p").sees("town*")
			next()
		},
		"06": func(s *screen, next func()) {
			s.sees("● inline {body} ○ link {href}").press("tab", "tab", "draft", "up", "up", "right", "tab", "tab", "https://docs.example.com/a")
			next()
		},
		"07": func(s *screen, next func()) {
			s.press("tab", "tab", "ctrl+n", "size")
			next()
		},
		"08": func(s *screen, next func()) {
			s.sees("It takes no arguments.").press("x", "tab")
			next()
		},
		"09": func(s *screen, next func()) {
			s.sees("extra JSON or text").lacks("retired").press("j1", "tab", `[1,"two"`).refuses("payload is not valid JSON").press("]")
			next()
		},
		"10": func(s *screen, next func()) {
			s.sees("● id ○ slug").press("right", "tab", "north-gate")
			next()
		},
	}
	for _, row := range fixture.Table(t, "schemas/expected.tsv") {
		t.Run(row["file"], func(t *testing.T) {
			var results []string
			for word := range strings.FieldsSeq(row["right_result"]) {
				if word[0] == '{' {
					results = append(results, strings.TrimRight(word, ";,"))
				}
			}
			s := open(t, sample(t, row["file"]))
			scenes[row["file"][:2]](s, func() {
				t.Helper()
				s.sends(results[0])
				results = results[1:]
			})
			if len(results) > 0 {
				t.Errorf("the scene never sent %s", results)
			}
		})
	}
}

func TestUnsetEmptyAndNull(t *testing.T) {
	s := open(t, `{"properties":{"s":{"type":"string","default":"hi"},"l":{"type":"array"},"o":{"properties":{"a":{"type":"integer"}}}}}`)
	s.sees("default hi").sends(`{}`).press("ctrl+y").sends(`{"s":"hi"}`).press("ctrl+x")
	s.press("ctrl+e", "tab", "ctrl+e", "tab", "ctrl+e").sends(`{"s":"","l":[],"o":{}}`).sees(`s ""`, "l []")
	s.press("ctrl+l", "up", "ctrl+l", "up", "ctrl+l").sends(`{"s":null,"l":null,"o":null}`).sees("s null", "l null", "o null")
	s.press("ctrl+x", "tab", "ctrl+x", "tab", "ctrl+x").sends(`{}`)
	s.press("tab", "1").sends(`{"o":{"a":1}}`).press("backspace").sends(`{}`)

	open(t, sample(t, "01-optional-fields.json")).press("ctrl+x").sends(`{}`).sees("prefix* text")
}

func TestItemsAndEntries(t *testing.T) {
	s := open(t, sample(t, "01-optional-fields.json")).press("ctrl+x", "tab", "tab")
	s.press("ctrl+n", "a", "ctrl+n", "b", "ctrl+n", "c", "up", "ctrl+x").sends(`{"labels":["a","c"]}`).sees("▌ [0] a [1] c")
	s.press("up", "left").lacks("[0]").sees("2 items, folded").sends(`{"labels":["a","c"]}`)
	s.press("right", "down", "ctrl+x", "down", "ctrl+x").sends(`{}`)
	s.press("down", "ctrl+n", "k", "enter", "7", "ctrl+n", "k", "enter").sees(`options already has "k"`).sends(`{"options":{"k":7}}`)

	open(t, `{"type":"object"}`).sends(`{}`).press("ctrl+n", "a", "enter", "x").sends(`{"a":"x"}`).press("ctrl+x").sends(`{}`).sees("add entry")
	open(t, `{"prefixItems":[{"type":"string"},{"type":"integer"}]}`).press("ctrl+n", "1", "ctrl+n", "1").sends(`["1",1]`)
}

func TestShapesOfSchema(t *testing.T) {
	for _, c := range []struct{ schema, keys, want string }{
		{``, ``, `{}`},
		{`{"type":"string"}`, `a ctrl+j b`, `"a\nb"`},
		{`{"type":["integer","string"]}`, `right tab 1`, `"1"`},
		{`{"enum":["quick","quiet",null]}`, `quie`, `"quiet"`},
		{`{"enum":["Europe/Oslo","Europe/Lisbon"]}`, `/ lisb enter`, `"Europe/Lisbon"`},
		{`{"oneOf":[{"const":1,"title":"One"},{"const":2.50}]}`, `left`, `2.50`},
		{`{"allOf":[{"properties":{"b":{"type":"number"}}},{"properties":{"a":{},"b":{"type":"integer"}},"required":["c"]}]}`, `1 tab 2 tab 3`, `{"b":1,"a":2,"c":3}`},
		{`{"definitions":{"a/b":{"type":"string"}},"properties":{"x":{"$ref":"#/definitions/a~1b"}}}`, `1`, `{"x":"1"}`},
		{`{"properties":{"n":{"type":"integer"},"next":{"$ref":"#"}},"required":["next"]}`, `tab right tab 1`, `{"next":{"n":1,"next":{}}}`},
		{`{"properties":{"all":{"type":"string"}},"oneOf":[{"properties":{"t":{"const":1}}},{"properties":{"t":{"const":2}}}]}`, `tab x up right`, `{"all":"x","t":2}`},
		{sample(t, "06-tagged-union.json"), `tab tab kept up up right left`, `{"source":{"kind":"inline","body":"kept"}}`},
		{sample(t, "06-tagged-union.json"), `ctrl+x tab left ctrl+n a`, `{"to":["a"]}`},
	} {
		open(t, c.schema).press(strings.Fields(c.keys)...).sends(c.want)
	}
}

func TestTheLastRow(t *testing.T) {
	s := open(t, `{"properties":{"n":{"type":"integer","maximum":7,"description":"Days \u001b[2J ahead."},"r":{"$ref":"other.json"}}}`)
	s.sees(`Days \x1b[2J ahead.`).press("8").sees("! got 8, want at most 7").sends(`{"n":8}`)
	s.press("x", "tab").sees("× n 8x", "! the schema refers to other.json")

	open(t, `{"$defs":{"a":{"type":"string","pattern":"^a"}},"$ref":"#/$defs/a"}`).press("b").sees(`! got "b", want a match for ^a`)
	open(t, `{"type":["integer","string"]}`).set(`true`).sees("! fits none of the 2 variants")
}

func TestRawJSONLosesNothing(t *testing.T) {
	s := open(t, sample(t, "04-numbers.json")).press("1.5", "tab", "oops", "ctrl+p").sends(`{"serial":1.5,"run":"oops"}`)
	s.press("ctrl+p").refuses("serial").sees("▌ run oops")
	s.press("ctrl+p", "backspace", `,"extra":[1.0,`).refuses("line 4").sees("× line 4")
	s.press("ctrl+p").sees("not valid JSON", `"extra":[1.0,`).press("{}]}", "ctrl+p").sees("serial* 1.5", "extra [1.0,{}]")
	s.sends(`{"serial":1.5,"run":"oops","extra":[1.0,{}]}`)
	if s.Set([]byte(`{`)) == nil {
		t.Error("Set took half a value")
	}
	s.set(`{"postcode":"a\u0007\u2028\ufffd"}`).press("down", "down", "left", "b").sends("{\"postcode\":\"a\\u0007\u2028\ufffdb\"}")
	s.set(`"\ud800"`).press("ctrl+p").sends(`"\ud800"`)
}

func TestWhatTheEditorSavedIsKept(t *testing.T) {
	s := open(t, sample(t, "04-numbers.json"))
	s.take(`{"serial": 3}`)
	s.sends(`{"serial":3}`).press("4").sends(`{"serial":34}`)
	s.take(`{"serial": 3,,}`)
	s.press("right").sees(`{"serial": 3,,}`, "× line 1").refuses("not valid JSON")
}

func TestAPasteKeepsItsLines(t *testing.T) {
	s := open(t, `{"type":"string"}`)
	s.app.Update(tea.PasteMsg{Content: "a\n\tb"})
	s.sends(`"a\n\tb"`)
}

func TestStepReportsTheEnds(t *testing.T) {
	s := open(t, sample(t, "02-nullable.json"))
	if got := []bool{s.Step(-1), s.Step(1), s.Focused() == nil, s.Step(1), s.Step(1), s.Step(-99), s.cursor == 0}; !slices.Equal(got, []bool{false, true, true, true, false, false, true}) {
		t.Errorf("got %v", got)
	}
}
