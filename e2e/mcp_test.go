package e2e

import (
	"strings"
	"testing"

	"github.com/kelpie-tui/kelpie/backend/kube"
	"github.com/kelpie-tui/kelpie/internal/fixture"
)

func TestMCP(t *testing.T) {
	t.Parallel()
	s := demo(t)
	s.expect(s.json(0, "mcp", "tools", "team2/ledger"), "*.name", "[close_account get_balance post_entry]", "1.annotations.readOnlyHint", "true", "2.inputSchema.type", "object")
	s.expect(s.json(0, "mcp", "call", "team2/ledger", "post_entry", "account=007", "--args", `{"cents":-5}`), "structuredContent", "map[account:007 cents:-5]")
	s.expect(s.json(1, "mcp", "call", "team2/ledger", "close_account", "account=1"), "isError", "true", "content.0.text", "~open invoices")
	s.run(0, "mcp", "call", "team1/maps", "distance", "from=a", "to=b").says("kilometres")
	s.run(0, "mcp", "call", "legacy/wiki", "search_pages", "query=leave").says("pages/")
	s.run(2, "mcp", "call", "team1/maps", "distanse").says("no tool named distanse; it offers distance")
	s.run(2, "mcp", "call", "team1/maps", "distance", "form=a").says("no argument named form")
	s.run(2, "mcp", "call", "team1/forecast", "get_forecast", "days=two").says("days must be a whole number")
}

func TestTheInspectorMovesToANewPod(t *testing.T) {
	t.Parallel()
	s := demo(t).own(agent("weather"))
	term := s.open(160, 30).row(`▌.*weather`).press("i").sees("Its card suggests").press("Rain in Oslo?", "enter").sees("Oslo will be")
	s.patch(kube.Deployments, "weather", `{"spec":{"template":{"metadata":{"labels":{"release":"2"}}}}}`)
	s.run(0, "verify", "weather", "--wait")
	term.press("Rain in Porto?", "enter").sees("Porto will be", "(the earlier pod is gone)")
}

func TestSampleCards(t *testing.T) {
	t.Parallel()
	s := offline(t)
	for _, want := range fixture.Table(t, "cards/expected.tsv") {
		code := map[bool]int{true: 1}[want["file"] == "16-not-json.json"]
		got := s.json(code, "card", fixture.Path("cards/"+want["file"]))
		s.expect(got, "name", strings.TrimPrefix(want["name"], "-"), "dialect", want["dialect"])
		if skills, _ := got.at("skills").value.([]any); skills == nil || want["skills"] != string(rune('0'+len(skills))) {
			t.Errorf("%s has skills %v, want %s", want["file"], skills, want["skills"])
		}
	}
	s.run(1, "card", fixture.Path("cards/16-not-json.json")).says("not valid JSON at line 3", "// fill in before release")
	s.run(2, "card", "missing.json").says("no such file")
	s.feed(strings.Repeat(" ", 5<<20), "card", "-").says("limit of 4 MiB")
}
