package views

import (
	"testing"

	"github.com/kelpie-tui/kelpie/inspector/mcp"
	"github.com/kelpie-tui/kelpie/internal/fixture"
	"github.com/kelpie-tui/kelpie/internal/jsondoc"
	"github.com/kelpie-tui/kelpie/internal/schema"
	"github.com/kelpie-tui/kelpie/views/page"
)

func TestTheListShowsAToolsArguments(t *testing.T) {
	for name, want := range map[string]string{
		"08-no-arguments": "-", "09-boolean-subschema": "job [payload] [extra]", "10-root-union": "! odd schema: id | slug",
	} {
		root, err := jsondoc.Parse(fixture.Read(t, "schemas/"+name+".json"))
		if got := page.ToolColumns[1].Badge(&mcp.Tool{Input: schema.Read(root)}).Line().String(); err != nil || got != want {
			t.Errorf("%s: got %q, %v; want %q", name, got, err, want)
		}
	}
}
