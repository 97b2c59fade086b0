package schema

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/kelpie-tui/kelpie/internal/fixture"
)

func warnings(schema, value string) string {
	return strings.Join(Check([]byte(schema), []byte(value)), "; ")
}

func TestCheck(t *testing.T) {
	sample := func(name string) string { return string(fixture.Read(t, "schemas/"+name+".json")) }
	for _, c := range [][3]string{
		{``, `1`, ``},
		{`true`, `1`, ``},
		{`false`, `1`, `not allowed`},
		{`{"properties":{"days":{"type":"integer"}}}`, `{"days":"2"}`, `/days: got string, want integer`},
		{`{"items":{"type":"integer"}}`, `[1.0,1e2,12345678901234567890123,1.5]`, `/3: got number, want integer`},
		{`{"maximum":9007199254740992}`, `9007199254740993`, `got 9007199254740993, want at most 9007199254740992`},
		{`{"enum":[9007199254740992]}`, `9007199254740993`, `got 9007199254740993, want one of 9007199254740992`},
		{`{"const":"a"}`, `"a "`, `got "a ", want "a"`},
		{`{"multipleOf":0.01}`, `19.99`, ``},
		{`{"minimum":1,"exclusiveMinimum":true}`, `1`, `got 1, want more than 1`},
		{`{"const":{"a":1,"b":[2]}}`, `{"b":[2.0],"a":1}`, ``},
		{`{"uniqueItems":true,"maxItems":2}`, `[1,"1",1.0]`, `maxItems: got 3, want 2; items at 0 and 2 are equal`},
		{`{"minLength":2,"maxLength":9007199254740991,"pattern":"^a"}`, `"é"`, `minLength: got 1, want 2; got "é", want a match for ^a`},
		{`{"format":"email"}`, `"x"`, ``},
		{`{"$defs":{"a/b c":{"type":"null"}},"properties":{"x/y":{"$ref":"#/$defs/a~1b%20c"}}}`, `{"x/y":1}`, `/x~1y: got number, want null`},
		{`{"$defs":{"a":{"$anchor":"it","type":"null"}},"$ref":"#it"}`, `1`, `got number, want null`},
		{`{"if":{"required":["a"]},"then":{"required":["b"]},"dependentRequired":{"a":["c"]}}`, `{"a":1}`, `/b: required, but missing; /c: required, but missing`},
		{`{"allOf":[{"properties":{"a":true}}],"unevaluatedProperties":false}`, `{"a":1,"b":2}`, `/b: not allowed`},
		{`{"patternProperties":{"^x":{"type":"null"}},"additionalProperties":false}`, `{"x1":1,"y":1}`, `/x1: got number, want null; /y: not allowed`},
		{`{"prefixItems":[{"type":"string"}],"items":false,"contains":{"type":"null"}}`, `["a",1]`, `no items match contains schema; /1: not allowed`},
		{`{"items":[{"type":"null"}]}`, `[1]`, `/0: got number, want null`},
		{`{"$schema":"http://json-schema.org/draft-07/schema#","format":"email","maxLength":18446744073709551615}`, `"x"`, ``},
		{`{"properties":{"a":{"pattern":"(?=a)"},"b":{"maximum":0.1}}}`, `{"b":0.25}`, `/b: got 0.25, want at most 0.1`},
		{`{"items":{"propertyNames":{"maxLength":1}}}`, `[{"ab":1},{}]`, `/0/ab: this name is not allowed`},
		{`{"$dynamicAnchor":"n","type":"array","items":{"$dynamicRef":"#n"}}`, `[[1]]`, `/0/0: got number, want array`},
		{`{"oneOf":[{},{}]}`, `1`, `fits several variants, want exactly one`},
		{sample("01-optional-fields"), `{"other":1}`, `/other: not allowed; /prefix: required, but missing`},
		{sample("02-nullable"), `{"colour":1,"note":null}`, `/colour: got number, want string or null`},
		{sample("03-ref-enum"), `{"speed":"fast","fallback":"x"}`, `/fallback: got "x", want one of "slow", "normal", "fast"`},
		{sample("06-tagged-union"), `{"source":{"kind":"link"}}`, `/source/href: required, but missing`},
		{sample("06-tagged-union"), `{"source":{"kind":"other"}}`, `/source: fits none of the 2 variants`},
		{sample("07-recursive"), `{"rule":{"all":[{"field":1}]}}`, `/rule/all/0/field: got number, want string`},
		{sample("10-root-union"), `{}`, `/id: required, but missing (or use another variant)`},

		{`{`, `1`, `not checked: the schema is not valid JSON at line 1, column 2: unexpected EOF`},
		{`{}`, ``, `not checked: the value is not valid JSON: it is empty`},
		{`[]`, `1`, `not checked: the schema is malformed: got array, want boolean or object`},
		{`{"type":"int"}`, `1`, `not checked: the schema is malformed: /type: got "int", want one of "array", "boolean", "integer", "null", "number", "object", "string"`},
		{`{"minLength":"2"}`, `"a"`, `not checked: the schema is malformed: /minLength: got string, want integer`},
		{`{"pattern":"(?=a)"}`, `"a"`, `not checked: kelpie cannot run the pattern (?=a)`},
		{`{"$ref":"#/gone"}`, `1`, `not checked: json-pointer in "#/gone" not found`},
		{`{"$ref":"#"}`, `1`, `not checked: the schema's references go round in a loop`},
		{`{"anyOf":[{"$ref":"#"},{"type":"null"}]}`, `1`, `not checked: the schema's references go round in a loop`},
		{`{"$ref":"other.json"}`, `1`, `not checked: the schema refers to other.json, which kelpie does not fetch`},
		{`{"$ref":"#/definitions/a","definitions":{"a":{"multipleOf":0}}}`, `1`, `not checked: division by zero`},
		{`{}`, strings.Repeat("[", 300) + strings.Repeat("]", 300), `not checked: the JSON is nested deeper than 200 levels`},
		{`{"maximum":1e-99999999999999999999}`, `1`, `not checked: the number 1e-99999999999999999999 has more than 1000 digits`},
		{`{"minimum":0}`, `1e999999999`, `not checked: the number 1e999999999 has more than 1000 digits`},
	} {
		if got := warnings(c[0], c[1]); got != c[2] {
			t.Errorf("%s against %.70s:\ngot  %s\nwant %s", c[1], c[0], got, c[2])
		}
	}
}

func TestCheckCountsTheRest(t *testing.T) {
	got := Check([]byte(`{"items":{"type":"string"}}`), []byte("[0"+strings.Repeat(",0", 99)+"]"))
	if len(got) != 11 || !strings.HasPrefix(got[9], "/9: ") || got[10] != "and 90 more" {
		t.Errorf("got %q", got)
	}
}

func TestNothingIsFetched(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("the reference was fetched") }))
	defer server.Close()
	file := filepath.Join(t.TempDir(), "schema.json")
	if err := os.WriteFile(file, []byte(`true`), 0o600); err != nil {
		t.Fatal(err)
	}
	for _, address := range []string{server.URL, "file://" + filepath.ToSlash(file)} {
		for _, keyword := range []string{"$ref", "$dynamicRef", "$schema"} {
			if got := warnings(fmt.Sprintf(`{%q:%q}`, keyword, address), `1`); !strings.HasPrefix(got, "not checked") || !strings.HasSuffix(got, "does not fetch") {
				t.Errorf("%s %s: got %q", keyword, address, got)
			}
		}
	}
}

func costly() map[string][2]string {
	bomb := func(keyword string) string {
		var defs string
		for i := range 60 {
			defs += fmt.Sprintf(`"%d":{%q:[{"$ref":"#/$defs/%d"},{"$ref":"#/$defs/%[3]d"}]},`, i, keyword, i+1)
		}
		return `{"$ref":"#/$defs/0","$defs":{` + defs + `"60":{"type":"string","minLength":1}}}`
	}
	var chain string
	for i := range 1300 {
		chain += fmt.Sprintf(`"%d":{"$ref":"#/$defs/%d"},`, i, i+1)
	}
	list := func(n int, item string) string { return "[" + item + strings.Repeat(","+item, n-1) + "]" }
	return map[string][2]string{
		"draft 7":    {`{"$schema":"http://json-schema.org/draft-07/schema#",` + bomb("anyOf")[1:], `1`},
		"chain":      {`{"$ref":"#/$defs/0","$defs":{` + chain + `"1300":{"items":{"$ref":"#"}}}}`, strings.Repeat("[", 199) + strings.Repeat("]", 199)},
		"enum":       {`{"items":{"enum":` + list(10_000, "1") + `}}`, list(10_000, "2")},
		"branches":   {`{"unevaluatedItems":false,"allOf":` + list(2000, "true") + `}`, list(50_000, "1")},
		"ranges":     {`{"pattern":"(?i)` + strings.Repeat(`[B-\ud83a\udd42]`, 5000) + `"}`, `"a"`},
		"subschemas": {`{"allOf":` + list(100_000, "{}") + `}`, `1`},
		"long path":  {`{"properties":{"` + strings.Repeat("n", 1<<20) + `":{"allOf":` + list(2000, "{}") + `}}}`, `1`},
		"allOf":      {bomb("allOf"), `"a"`},
		"anyOf":      {bomb("anyOf"), `1`},
		"pattern":    {`{"pattern":"` + strings.Repeat("[ab]{1000}", 50) + `"}`, `"` + strings.Repeat("a", 1<<20) + `"`},
		"numbers":    {`{"items":{"multipleOf":7e-999}}`, "[1" + strings.Repeat(",3e999", 100_000) + "]"},
	}
}

func TestCheckGivesUpOnEndlessWork(t *testing.T) {
	for name, c := range costly() {
		if got := warnings(c[0], c[1]); got != "not checked: it would take too long" {
			t.Errorf("%s: got %.200q", name, got)
		}
	}
}

func BenchmarkCheckGivesUp(b *testing.B) {
	for name, c := range costly() {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				warnings(c[0], c[1])
			}
		})
	}
}
