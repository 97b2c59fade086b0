package e2e

import (
	"testing"

	"github.com/kelpie-tui/kelpie/sandbox"
	"github.com/kelpie-tui/kelpie/sandbox/peers"
)

func TestTheMapMarksWhereAnAddressLeads(t *testing.T) {
	t.Parallel()
	with := func(name, env string) sandbox.Workload {
		return sandbox.Workload{Name: name, Agent: peers.Weather(), Env: env}
	}
	s := demo(t).own(sandbox.Workload{Name: "good", Tool: peers.Maps()}, sandbox.Workload{Name: "held", Tool: peers.Maps()},
		with("many", `{name: MCP_URLS, value: "http://good-mcp:8000/mcp, http://held-mcp:8000/mcp,http://gone-mcp:8000/mcp,https://me:hunter22@tools.example.com/mcp"}`),
		with("mapped", `{name: MCP_URL, valueFrom: {configMapKeyRef: {name: settings, key: tool}}}, {name: LLM_API_BASE, value: "https://llm.example.com/v1"}, {name: LLM_MODEL, value: large-3}`),
		with("secret", `{name: MCP_URL, valueFrom: {secretKeyRef: {name: hidden, key: tool}}}`))
	s.apply(`{apiVersion: v1, kind: ConfigMap, metadata: {name: settings}, data: {tool: "http://good-mcp.` + s.namespace + `.svc.cluster.local:8000/mcp"}}`)
	s.quarantine(0, "held")
	ns := s.namespace + "/"

	s.expect(s.json(0, "graph"),
		"[name="+ns+"many].links.*.end", "[workload workload nowhere external]", "[name="+ns+"many].links.1.trouble", "~quarantined", "[name="+ns+"many].links.3.url", "~@tools.example.com", "[name="+ns+"many].links.3.name", "tools.example.com",
		"[name="+ns+"mapped].links.*.name", "["+ns+"good llm.example.com]", "[name="+ns+"mapped].links.0.from", "~ConfigMap settings",
		"[name="+ns+"secret].links.*.end", "[unknown]")
	for _, format := range [][]string{nil, {"-o", "json"}, {"--mermaid"}} {
		s.run(0, append([]string{"graph"}, format...)...).omits("hunter22")
	}
	s.expect(s.json(0, "graph", "good"), "0.links.*.name", "["+ns+"many "+ns+"mapped]")
	s.run(0, "graph", "--mermaid").says("flowchart", ns+"mapped", "-->")
	s.expect(s.json(0, "get", "agents", "--filter", "uses:good !uses:held"), "*.name", "[mapped]")

	term := s.open(100, 30, "-c", "graph").row(`├─ .*good +tool +✓? ?1/1 ready`).row(`held +tool +■ quarantined`).row(`gone-mcp.*× .*nowhere`).row(`tools.example.com.*outside`).row(`Secret hidden.*\? unknown`)
	term.press("ctrl-z").sees("faults only", "many").lacks("mapped").press("ctrl-z", "tab").sees("USED BY").row(`good +tool.*\n.*├─ .*many.*\n.*└─ .*mapped`)
	term.press(":agents /uses:held", "enter").sees("AGENTS [1]").row(`▌.*many`).press("u").sees("GRAPH [1]", "gone-mcp")
}

func TestTheMapGoesThroughTheGateway(t *testing.T) {
	t.Parallel()
	s := demo(t)
	s.expect(s.json(0, "graph", "team2/ledger"), "0.links.[name=team1/news].throughGateway", "true", "0.links.[name=team2/billing].throughGateway", "-")
	s.expect(s.json(0, "graph", "team1/news"), "0.links.0.name", "MCP Gateway", "0.links.[role=model].trouble", "~selects no pod")
}

func TestSkills(t *testing.T) {
	t.Parallel()
	s := demo(t)
	s.expect(s.json(0, "get", "skills", "-n", "team1", "--filter", "tag:weather"), "*.name", "[Forecast Warnings]")
	s.expect(s.json(0, "get", "agents", "-n", "team1", "--filter", "skill:trip,translate"), "*.name", "[translator trip-planner]")
	s.run(2, "get", "agents", "--filter", "sig:broken").says("never broken")
	term := s.open(100, 24, "-n", "team1", "-c", "skills").sees("SKILLS [8]").press("/", "tag:safety", "enter").row(`▌ Warnings +team1 +weather`).sees("1 of 8")
	term.press("enter").sees("Weather Assistant").press("esc", "/", "ctrl-u", "nte:open").sees("no field nte")
}
