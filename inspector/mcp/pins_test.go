package mcp

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/kelpie-tui/kelpie/internal/fixture"
)

func TestDrift(t *testing.T) {
	const pinned = `{"name":"a","description":"Adds.","inputSchema":{"type":"object","properties":{"n":{"maximum":9007199254740992}}}}`
	for now, want := range map[string]string{
		`{"inputSchema":{"properties":{"n":{"maximum":9007199254740992}},"type":"object"},"description":"Adds.","name":"a"}`: "",
		strings.Replace(pinned, "992", "993", 1):                                       "changed a inputSchema.properties.n.maximum;",
		strings.Replace(pinned, "Adds.", `Adds.\u200b`, 1):                             "changed a description invisible;",
		strings.Replace(pinned, `"n"`, `"n\udb40\udc41"`, 1):                           "invisible;",
		strings.Replace(pinned, `"a",`, `"a","annotations":{"readOnlyHint":true},`, 1): "changed a annotations;",
		strings.Replace(pinned, `"a"`, `"b"`, 1):                                       "removed a;added b;",
		pinned + "\n" + strings.Replace(pinned, "Adds", "Steals", 1):                   "added a;",
	} {
		var tools []*Item
		for definition := range strings.Lines(now) {
			tools = append(tools, tool(definition))
		}
		var got strings.Builder
		for _, d := range Drifted("s", []*Item{tool(pinned)}, tools) {
			fmt.Fprint(&got, d.Change, " ", d.Tool)
			for _, field := range d.Fields {
				got.WriteString(" " + field.Path)
			}
			if strings.Contains(fmt.Sprint(d.Flags), "invisible") {
				got.WriteString(" invisible")
			}
			got.WriteString(";")
		}
		if !strings.HasSuffix(got.String(), want) || want == "" && got.Len() > 0 {
			t.Errorf("%s: got %q, want %q", now, got.String(), want)
		}
	}
}

func TestPinsOfTheFirstFormatOpenAndAreKept(t *testing.T) {
	path := filepath.Join(t.TempDir(), "pins.json")
	if err := os.WriteFile(path, fixture.Read(t, "formats/pins-1.json"), 0o600); err != nil {
		t.Fatal(err)
	}
	if err := Pin(path, map[string][]*Item{"other": {tool(`{"name":"t"}`)}}); err != nil {
		t.Fatal(err)
	}
	pins, err := LoadPins(path)
	if err != nil || len(pins.Tools("other")) != 1 || !pins.Tools("legacy/wiki")[0].Hidden || pins.Tools("team1/maps")[0].Input.Synopsis() != "from to" {
		t.Errorf("got %+v, %v", pins, err)
	}
}

func TestPinReplacesNoOtherFile(t *testing.T) {
	for text, want := range map[string]string{`{"name":"app"}`: "not a file of pinned tools", "notes": "not valid JSON", `{"version":2}`: "newer kelpie"} {
		path := filepath.Join(t.TempDir(), "file")
		_ = os.WriteFile(path, []byte(text), 0o600)
		err := Pin(path, nil)
		if after, _ := os.ReadFile(path); err == nil || !strings.Contains(err.Error(), want) || string(after) != text {
			t.Errorf("%s: got %v, and the file is %s", text, err, after)
		}
	}
}
