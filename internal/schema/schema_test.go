package schema

import (
	"strings"
	"testing"

	"github.com/kelpie-tui/kelpie/internal/fixture"
	"github.com/kelpie-tui/kelpie/internal/jsondoc"
)

func TestTextGetsTheSchemasType(t *testing.T) {
	for _, c := range [][3]string{
		{"01-optional-fields", "prefix= limit=0 archived=false", `{"prefix":"","limit":0,"archived":false}`},
		{"02-nullable", "colour=teal note=null", `{"colour":"teal","note":"null"}`},
		{"03-ref-enum", "speed=fast floor=2", `{"speed":"fast","floor":2}`},
		{"04-numbers", "serial=9007199254740993 offset=-0.05 postcode=00420", `{"serial":9007199254740993,"offset":-0.05,"postcode":"00420"}`},
		{"04-numbers", "serial=1.5", "serial must be a whole number"},
		{"05-nested", `crates=[{"label":"a"}]`, `{"crates":[{"label":"a"}]}`},
		{"05-nested", "crates=a", "crates must be a JSON list"},
		{"07-recursive", `rule={"all":[{"field":"size"}]}`, `{"rule":{"all":[{"field":"size"}]}}`},
		{"08-no-arguments", "", `{}`},
		{"09-boolean-subschema", `job=j1 payload=[1,"two"]`, `{"job":"j1","payload":[1,"two"]}`},
		{"09-boolean-subschema", "retired=1", "no argument named retired"},
		{"06-tagged-union", "to=5", `{"to":"5"}`},
		{"06-tagged-union", `to=["a"]`, `{"to":["a"]}`},
		{"06-tagged-union", "source=x", "source must be a JSON object"},
		{"10-root-union", "slug=12 id=12", `{"slug":"12","id":12}`},
		{"10-root-union", "id=x", "id must be a whole number"},
		{"10-root-union", "slug=north-gate", `{"slug":"north-gate"}`},
	} {
		root, err := jsondoc.Parse(fixture.Read(t, "schemas/"+c[0]+".json"))
		if err != nil {
			t.Fatal(err)
		}
		var pairs []Pair
		for pair := range strings.FieldsSeq(c[1]) {
			name, text, _ := strings.Cut(pair, "=")
			pairs = append(pairs, Pair{name, text})
		}
		form := Read(root)
		got, err := form.Object(nil, pairs)
		if string(got) != c[2] && (err == nil || !strings.Contains(err.Error(), c[2])) {
			t.Errorf("%s with %s: got %s, %v; want %s", c[0], c[1], got, err, c[2])
		}
	}
}

func TestAReferenceToItselfEnds(t *testing.T) {
	root, _ := jsondoc.Parse([]byte(`{"properties":{"a":{"$ref":"#/properties/a"},"b":{"$ref":"https://example.com/b"}}}`))
	if fields := NewValue(Read(root)).Children(); len(fields) != 2 || !fields[0].IsJSON() || !strings.Contains(fields[1].Schema().Unread, "does not fetch") {
		t.Errorf("got %+v", fields)
	}
}
