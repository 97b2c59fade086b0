package jsondoc

import (
	"encoding/json"
	"reflect"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"github.com/kelpie-tui/kelpie/internal/safetext"
)

func TestParseKeepsOrderDigitsAndRepeats(t *testing.T) {
	const doc = `{"z":9007199254740993,"a":[1.50,null,true,"é"],"z":{}}`
	root, err := Parse([]byte(" " + doc + "\r\n"))
	if err != nil || string(root.JSON()) != doc {
		t.Fatalf("got %s, %v", root.JSON(), err)
	}
	if !root.Get("z").Is(Object) || root.Get("absent").Get("deeper").Str() != "" {
		t.Error("Get must take the last member, and read through absent ones")
	}
}

func TestParseNamesTheCause(t *testing.T) {
	for doc, want := range map[string]string{
		"":                           "it is empty",
		"{\n  // no\n}":              "line 2, column 3",
		`{"a":1} x`:                  "line 1, column 9: more text follows",
		`{"a":[1,`:                   "unexpected EOF",
		`{"a":1,}`:                   "line 1",
		strings.Repeat("[", 100_000): "limit of 1000 levels",
	} {
		if _, err := Parse([]byte(doc)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("Parse(%.20q) = %v, want %q", doc, err, want)
		}
	}
}

func TestYAMLHasTheSameValue(t *testing.T) {
	const doc = `{"on":"yes","time":"12:30","n":"007","text":"a\nb","bad":"\u001b[2J\u202e\udb40\udc41","list":[1,null,{"t":true}],"none":{}}`
	root, _ := Parse([]byte(doc))
	out, err := root.YAML()
	if err != nil || safetext.Hides(out) {
		t.Fatalf("got %q, %v", out, err)
	}
	var got, want any
	if err := yaml.Unmarshal([]byte(out), &got); err != nil || json.Unmarshal([]byte(doc), &want) != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("read back %v, %v from\n%s", got, err, out)
	}
}
