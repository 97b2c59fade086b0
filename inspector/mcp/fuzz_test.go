package mcp

import (
	"path/filepath"
	"testing"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/kelpie-tui/kelpie/internal/jsondoc"
	"github.com/kelpie-tui/kelpie/internal/safetext"
)

func FuzzServersObjects(f *testing.F) {
	for _, seed := range []string{
		`{"name":"a","description":"Adds.\u200b","annotations":{"readOnlyHint":"true"},"inputSchema":{"type":"object","properties":{"n":{"maximum":9007199254740993}}},"outputSchema":{}}`,
		`{"name":"b","uri":"file:///b","uriTemplate":"notes://{id}{?q,n*}","arguments":[{"name":"id","required":true}]}`,
		`{"content":[{"type":"text","text":"{\"a\":1}"},{"type":"image","data":"AA=="},{"type":"resource","resource":{"uri":"a/b","blob":"!"}}],"structuredContent":{"a":1.0},"isError":true}`,
		`{"messages":[{"role":"user","content":{"type":"resource_link","uri":"x"}}],"contents":[{"text":""}]}`,
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, raw []byte) {
		if !jsontext.Value(raw).IsValid(jsondoc.Lenient) {
			t.Skip("the reply that holds it is refused")
		}
		root, tooDeep := jsondoc.Parse(raw)
		for _, kind := range Kinds {
			item := readItem(kind, raw)
			if !item.InputSchema.IsValid(jsondoc.Lenient) || item.ID() == "" && item.Flags == nil || safetext.Hides(item.Name+" "+item.Description) && !item.Hidden {
				t.Errorf("as a %s it is %+v", kind.Noun(), item)
			}
			if kind == Tools && item.ReadOnly && !root.Get("annotations").Get("readOnlyHint").True() {
				t.Error("it counts as read-only, and does not say so")
			}
			if address, err := item.address([]byte(`{"id":"a b"}`)); err == nil && kind == Resources && address != item.URI {
				t.Errorf("its address is %q", address)
			}
		}

		if result, err := readResult(raw); (err == nil) != (tooDeep == nil && root.Is(jsondoc.Object)) {
			t.Errorf("as a result: %v", err)
		} else if err == nil {
			for _, data := range result.Data() {
				if !data.IsValid(jsondoc.Lenient) {
					t.Errorf("the result has the data %q", data)
				}
			}
			if len(result.Blocks) == 0 && len(root.Get("content").Items()) > 0 {
				t.Error("the result's content is lost")
			}
		}

		path, tools := filepath.Join(t.TempDir(), "pins.json"), []*Item{readItem(Tools, raw)}
		if err := Pin(path, map[string][]*Item{"s": tools}); err != nil {
			t.Fatal(err)
		}
		pins, err := LoadPins(path)
		if err != nil {
			t.Fatal(err)
		} else if drifts := Drifted("s", pins.Tools("s"), tools); drifts != nil {
			t.Errorf("it has drifted from its own pin: %+v", drifts)
		}
	})
}
