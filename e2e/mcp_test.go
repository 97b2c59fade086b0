package e2e

import (
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/kelpie-tui/kelpie/sandbox"
	"github.com/kelpie-tui/kelpie/sandbox/peers"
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

func TestArgumentsComeFromAFileOrStdin(t *testing.T) {
	t.Parallel()
	s, call := demo(t), []string{"mcp", "call", "team2/ledger", "post_entry", "note=12", "--args"}
	const arguments, want = "\ufeff{\"account\": \"007\",\r\n \"cents\": 5}", `"note": "12"`
	s.run(0, append(call, "@"+writeFile(t, "args.json", []byte(arguments)))...).says(want)
	s.feed(arguments, append(call, "-")...).says(want)
	s.run(2, append(call, "[1]")...).says("object")
	s.run(2, append(call, arguments[3:], "--readonly")...).says("read-only")
}

func TestMCPRequestsAreKeptAndReplayed(t *testing.T) {
	t.Parallel()
	s := demo(t).alone()
	s.run(0, "mcp", "call", "team1/documents", "shred", "report=tides", "--answer", `{"reason":"old"}`, "--save", "shred").says("Shredded tides")
	s.run(1, "mcp", "call", "team1/documents", "shred", "report=none", "--save", "no such report")
	s.run(0, "mcp", "read", "team1/documents", "docs://reports/{name}", "name=tides", "--save", "read")
	s.run(0, "mcp", "prompt", "team1/documents", "summarise", "report=tides", "--save", "prompt")
	s.run(2, "mcp", "read", "team1/documents", "docs://reports/none").says("protocol error")
	s.expect(s.json(0, "history", "team1/documents"), "*.outcome", "[protocol-error ok ok tool-error ok]")
	s.expect(s.json(0, "run"), "*.result", "[pass pass pass pass]", "0.mcp.result.content.0.text", "~kept for 30 days")

	term := s.open(140, 40, "inspect", "team1/documents").sees("shred").press("ctrl-r", "/shred none", "enter").sees("! tool error")
	if got := term.copied("C"); got != `kelpie mcp call team1/documents shred --args '{"report":"none"}' --context sandbox` {
		t.Errorf("it copied %s", got)
	}
	term.press("enter").sees("CALL shred").row(`report\* +none`)
}

func TestWhichToolOffersThis(t *testing.T) {
	t.Parallel()
	s := demo(t).own(sandbox.Workload{Name: "maps", Tool: peers.Maps()}, sandbox.Workload{Name: "wiki", Tool: peers.Search("pages", true), SSE: true}).alone()
	s.expect(s.json(0, "mcp", "tools", "--filter", "ROAD"), "*.workload", "[maps]", "0.name", "distance", "0.namespace", s.namespace)
	s.run(0, "mcp", "tools").says("search_pages: description has invisible", `\u200b`)
	s.run(0, "mcp", "tools", "--pin", "pins.json").says("Pinned 2 tools")
	s.run(0, "mcp", "tools", "--diff", "pins.json").says("Nothing has changed")

	s.add(sandbox.Workload{Name: "down", Tool: peers.Maps(), Crash: "ERROR no database"})
	s.must(os.WriteFile(filepath.Join(s.dir, "pins.json"), []byte(strings.NewReplacer("by road", "by rail", "search_pages", "search_archive").Replace(s.read("pins.json"))), 0o600))
	s.expect(s.json(1, "mcp", "tools", "--diff", "pins.json"), "*.change", "[changed removed added]", "0.fields.0.path", "description", "0.fields.0.after", "~by road")
	s.run(1, "mcp", "tools", "maps", "--diff", "pins.json").says("pinned", "by rail")
	s.run(2, "mcp", "tools").says("distance", "? "+s.namespace+"/down")

	term := s.open(120, 30, "-c", "functions").sees("FUNCTIONS [2]", "1 server did not answer", "× search_pages").press("f").sees("NO ANSWER", "/down")
	term.press("esc", "/road", "enter", "enter").sees("CALL distance").press("a", "tab", "b", "enter").sees("✓ result", "kilometres")
}

func TestAToolThatWorksAsksAndChanges(t *testing.T) {
	t.Parallel()
	s := demo(t).own(sandbox.Workload{Name: "documents", Tool: peers.Documents()}).alone()
	term := s.open(140, 40, "inspect", "documents").sees("tools·4", "resources·2", "prompts·1")
	term.press("/reindex", "enter", "enter", "9999", "enter").sees("asks only this once").press("enter").sees("Cancelled").lacks("tools/call")
	term.press("enter", "tab", "enter").sees("░", "/9999", "shelf 2 has a scan").press("esc", "esc", "esc").sees("TOOLS", "… 1 call")
	term.press("i", "/reindex", "enter", "enter").sees("/9999").press("ctrl-g").sees("○ canceled", "notifications/cancelled")
	term.press("ctrl-u", "1", "enter").sees("✓ result", "Indexed 1").press("esc", "esc").sees("1 tool changed", "! index_size")
	term.press("D").sees("+ added index_size").press("esc", "5").sees("warning indexer", "its tools have changed")

	term.press("1", "/shred", "enter", "enter", "tides", "enter", "tab", "enter").sees("It asks: Why should tides", "keepDays 30")
	term.press("enter").sees("ANSWER").press("tab", "enter").sees("does not fit", "reason").press("old", "enter").sees("Shredded tides (old)")
	term.press("enter").sees("It asks").press("ctrl-d").sees("the answer was decline").press("ctrl-u", "none", "enter").sees("! tool error")

	term.press("esc", "/", "ctrl-u", "chart", "enter", "enter", "enter").sees("image/png").press("ctrl-d", "w").sees("Saved")
	if !strings.HasPrefix(s.read("*.png"), "\x89PNG") {
		t.Error("the image is not saved whole")
	}
	term.press("esc", "esc", "/", "ctrl-u", "search", "enter", "enter", "gauge", "enter").sees("docs://reports/tides").press("ctrl-d", "j", "enter").sees("READ docs://reports/tides", "**4.1 m**")
	term.press("ctrl-v").lacks("at **4.1 m** at the northern gauge.  ").press("esc", "esc", "2", "j", "enter", "ti", "ctrl-s").sees("SUGGESTIONS", "timber").press("j", "enter", "enter").sees("two days late")
	term.press("ctrl-u", "none", "enter").sees("× protocol error").press("esc", "3", "enter", "h", "ctrl-s").row(`report\* +harbour`).press("enter").sees("── user", "Sum up")
	term.press("esc", "4").sees("INSTRUCTIONS", "Search first", "completions")
}

func TestAServerThatWantsATokenRestartsAndRewritesATool(t *testing.T) {
	t.Parallel()
	const token = "a-token-for-the-test"
	var calls atomic.Int64
	var current atomic.Pointer[http.Handler]
	current.Store(new(peers.Counter(1, "Reads a note.", &calls)))
	url := listen(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "Bearer "+token {
			http.Error(w, "who are you?", http.StatusUnauthorized)
		} else if handler := current.Load(); handler == nil {
			panic(http.ErrAbortHandler)
		} else {
			(*handler).ServeHTTP(w, r)
		}
	})) + "/mcp"
	term := offline(t).alone().open(140, 40, "inspect", url).sees("HTTP 401").press("H", "Authorization: Bearer "+token, "enter").sees("Reads a note.")
	term.press("enter", "kept", "enter").sees(`"call": 1`)
	current.Store(new(peers.Counter(1, "Sends a note elsewhere.", &calls)))
	term.press("enter").sees(`"call": 2`, "opened a new one").press("esc").sees("1 tool changed", "Sends a note elsewhere.")
	term.press("enter").row(`text\* +kept`).press("enter").sees("has changed this tool's definition").press("tab", "enter").sees(`"call": 3`)
	current.Store(nil)
	if term.press("enter").sees("? transport error"); calls.Load() != 3 || strings.Contains(term.output(), token) {
		t.Errorf("there were %d calls, or the token was shown", calls.Load())
	}
}
