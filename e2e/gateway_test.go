package e2e

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/kelpie-tui/kelpie/sandbox"
	"github.com/kelpie-tui/kelpie/sandbox/peers"
)

func TestTheGatewayInTheConsole(t *testing.T) {
	t.Parallel()
	term := demo(t).alone().open(140, 36, "-c", "gateway", "-n", "team1,team2").sees("GATEWAY [4]", "marked ready, but the gateway serves none")
	term.row(`▌ team2 +payroll +\? ready +! 0 tools +4`).row(`ledger +✓ ready +3 tools .*ledger_ +team2/ledger`)
	term.press("G", "enter").sees("MCP @gateway/team2/lookups [2]", "forecast_get_forecast").press("esc", "k", "y").sees("prefix: ledger_").press("esc", "i").sees("MCP team2/ledger [3]")
	term.press("j", "enter", "007", "ctrl-t").sees("COMPARE", "The results are the same", "ledger_get_balance").press("2").sees("CALL ledger_get_balance", "→ tools/call ledger_get_balance")
	term.press("esc", "esc", "esc", "esc", "j", "enter", "ctrl-t").sees("runs the tool twice")
}

func TestACallIsComparedOnlyIfItCanGoBothWays(t *testing.T) {
	t.Parallel()
	// It answers differently when it is not reached as localhost, as the gateway reaches it.
	moody := func(inner http.Handler) http.Handler {
		return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if !strings.HasPrefix(r.Host, "localhost") {
				body, _ := io.ReadAll(r.Body)
				r.Body = io.NopCloser(bytes.NewReader(bytes.ReplaceAll(body, []byte("cats"), []byte("dogs"))))
			}
			inner.ServeHTTP(w, r)
		})
	}
	s := demo(t).own(sandbox.Workload{Name: "moody", Tool: peers.Search("things", false), Wrap: moody, Registered: true}, sandbox.Workload{Name: "loner", Tool: peers.Maps()}).alone()
	s.expect(s.json(0, "mcp", "call", "moody", "search_things", "query=mice", "--compare"), "same", "true", "gateway.tool", "moody_search_things")
	s.expect(s.json(1, "mcp", "call", "moody", "search_things", "query=cats", "--compare"), "same", "false", "differences.*.path", "~structuredContent.results")
	s.run(2, "mcp", "call", "loner", "distance", "from=a", "to=b", "--compare").says("not registered")
	s.run(0, "quarantine", "moody", "--reason", "test", "--yes")
	s.run(2, "mcp", "call", "moody", "search_things", "query=mice", "--compare").says("is disabled")
	s.expect(s.json(0, "get", "gateway"), "0.state", "disabled", "0.liveTools", "0")
	s.expect(s.json(0, "history", "loner"), "", "[]")
}

var newestGateway = shared(false, "rossoctl", "alt/mcp-gateway-v1", "gateway-api")

func TestEveryGenerationOfTheGateway(t *testing.T) {
	t.Parallel()
	for _, g := range []struct {
		cluster                       func(testing.TB) *site
		api, prefixField, count, host string
	}{
		{otherVersions, "mcp.kagenti.com/v1alpha1", "toolPrefix", "5", ""},
		{upstream, "mcp.kuadrant.io/v1alpha1", "prefix", "5", "tools.example.com"},
		{newestGateway, "mcp.kuadrant.io/v1", "prefix", "-", "mcp.example.org"},
	} {
		s := g.cluster(t).own(sandbox.Workload{Name: "books", Tool: peers.Ledger()}).alone()
		s.apply(fmt.Sprintf(`
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: books}
spec: {rules: [{backendRefs: [{name: books-mcp, port: 8000}]}]}
---
apiVersion: %s
kind: MCPServerRegistration
metadata: {name: books}
spec: {%s: books_, targetRef: {group: gateway.networking.k8s.io, kind: HTTPRoute, name: books}}
status:
  discoveredTools: 5
  conditions: [{type: Ready, status: "True", reason: Ready, message: added, lastTransitionTime: "2026-01-01T00:00:00Z"}]`, g.api, g.prefixField))
		s.expect(s.json(0, "get", "gateway"), "0.apiVersion", g.api, "0.prefix", "books_", "0.workload", s.namespace+"/books", "0.state", "ready", "0.reportedTools", g.count)

		s.must(s.InstallGateway(t.Context(), g.api, cmp.Or(g.host, "mcp.127-0-0-1.sslip.io")))
		if g.host != "" {
			// One names its host, and the other leaves that to the Gateway's listener.
			s.apply(fmt.Sprintf(`
apiVersion: %s
kind: MCPGatewayExtension
metadata: {name: gateway}
spec: {%s targetRef: {group: gateway.networking.k8s.io, kind: Gateway, namespace: gateway-system, name: mcp-gateway, sectionName: mcp}}
---
apiVersion: %[1]s
kind: MCPVirtualServer
metadata: {name: few}
spec: {tools: [books_get_balance, books_gone]}`, g.api, map[string]string{"tools.example.com": "publicHost: tools.example.com,"}[g.host]))
			s.must(sandbox.Apply(t.Context(), s, "gateway-system", `
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata: {name: mcp-gateway}
spec: {gatewayClassName: istio, listeners: [{name: mcp, hostname: mcp.example.org, port: 8080, protocol: HTTP}]}`))
			s.expect(s.json(0, "mcp", "tools", "@gateway/"+s.namespace+"/few"), "*.name", "[books_get_balance]")
			s.expect(s.json(0, "get", "gateway"), "[name=few].problems.0", "~books_gone")
		}
		s.expect(s.json(0, "get", "gateway"), "0.liveTools", "3", "0.problems", map[string]string{"5": "[its status says 5 tools, but the gateway serves 3]", "-": "[]"}[g.count])
		s.run(0, "mcp", "call", "books", "get_balance", "account=1", "--compare").says("the same")
	}
}

func TestAUserWhoCannotReachTheGatewaySeesNoCount(t *testing.T) {
	t.Parallel()
	s := demo(t).own(sandbox.Workload{Name: "atlas", Tool: peers.Maps(), Registered: true}).as(`{apiGroups: ["*"], resources: ["*"], verbs: [get, list, watch]}`)
	s.expect(s.json(0, "get", "gateway"), "0.workload", s.namespace+"/atlas", "0.liveTools", "-")
	s.open(140, 30, "-c", "gateway").row(`atlas +\? ready +\? unknown`).sees("the gateway did not answer", "gateway-system")
}
