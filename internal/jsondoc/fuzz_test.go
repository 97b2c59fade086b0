package jsondoc

import (
	"bytes"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"
	"go.yaml.in/yaml/v3"

	"github.com/kelpie-tui/kelpie/internal/safetext"
)

func FuzzDocument(f *testing.F) {
	for _, seed := range []string{
		`{"a":[1,-0.50,1e400,{"":null}],"b c":{},"d":[[],true],"a":9007199254740993}`, `["no","1:30","~","0o7","a: b"," x\n\ty\n","\u200b\u001b","\ud83d\ude00"]`,
		"\"\xff\"", "[1,\n2,]", "1 2", "", `["\t\n"]`,
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		root, err := Parse(data)
		valid := jsontext.Value(data).IsValid(Lenient)
		outline, outlined := NewOutline(data)
		if outlined != valid || (err == nil) != valid && (err == nil || !strings.Contains(err.Error(), "limit")) {
			t.Fatalf("valid is %t and outlined %t, but the error is %v", valid, outlined, err)
		} else if err != nil {
			return
		}
		for _, text := range [][]byte{root.JSON(), []byte(Indent(data)), []byte(safetext.JSON(string(root.JSON())))} {
			if again, err := Parse(text); err != nil || !bytes.Equal(again.JSON(), root.JSON()) || Diff(root, again) != nil {
				t.Fatalf("written as %q, it reads as %s, %v", text, again.JSON(), err)
			}
		}
		checkOutline(t, root, outline)
		checkYAML(t, root)
	})
}

func checkOutline(t *testing.T, root *Node, o *Outline) {
	nodes := slices.Collect(root.All())
	if o.Len() != len(nodes) {
		t.Fatalf("%d rows for %d values", o.Len(), len(nodes))
	}
	for i, node := range nodes {
		value, err := Parse(o.Value(i))
		if name, named := o.Name(i); err != nil || !bytes.Equal(value.JSON(), node.JSON()) || named && name != node.Name || o.Size(i) != len(node.Children) || o.RowAt(o.Start(i)) != i {
			t.Fatalf("row %d, %s, is %q with %d children, want %s", i, o.Path(i), o.Value(i), o.Size(i), node.JSON())
		}
	}
}

func checkYAML(t *testing.T, root *Node) {
	text, err := root.YAML()
	if err != nil || safetext.Hides(text) {
		t.Fatalf("the YAML is %q, %v", text, err)
	}
	var again Node
	if err := yaml.Unmarshal([]byte(text), &again); err != nil && strings.Contains(err.Error(), "given once") {
		return // it keeps a repeated name, which its reader refuses
	} else if err != nil || !bytes.Equal(again.JSON(), root.JSON()) {
		t.Fatalf("the YAML %q reads as %s, %v", text, again.JSON(), err)
	}
}
