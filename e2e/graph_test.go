package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/kelpie-tui/kelpie/backend/kube"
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
		"[name="+ns+"many].links.*.end", "[workload workload nowhere external]", "[name="+ns+"many].links.1.trouble", "~under quarantine", "[name="+ns+"many].links.3.url", "~@tools.example.com", "[name="+ns+"many].links.3.name", "tools.example.com",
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
	term.press(":agents /uses:held", "enter").sees("AGENTS [1]").row(`▌.*many`).press("u").sees("GRAPH ─", "gone-mcp")
}

func TestTheMapReadsAnAddressAsTheClusterDoes(t *testing.T) {
	t.Parallel()
	s := demo(t).own(sandbox.Workload{Name: "good", Tool: peers.Maps()})
	s.apply(strings.ReplaceAll(`
{apiVersion: v1, kind: Service, metadata: {name: alias}, spec: {type: ExternalName, externalName: good-mcp.NS.svc.cluster.local}}
---
{apiVersion: v1, kind: Service, metadata: {name: each}, spec: {clusterIP: None, ports: [{port: 8000}], selector: {app.kubernetes.io/name: good}}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: plain}, data: {MCP_URL: "http://good-mcp:8000"}}`, "NS", s.namespace))
	ends := [][2]string{
		{s.object(kube.Services, "good-mcp").at("spec.clusterIP").String(), "workload"}, {"192.168.7.7", "unknown"}, {"203.0.113.7", "external"}, {"alias", "workload"},
		{"good-0.each.NS.svc.cluster.local", "workload"}, {"good-0.good-mcp.NS.svc", "nowhere"}, {"good-mcp.NS.cluster.local", "nowhere"}, {"good-mcp.taem1", "nowhere"},
		{"example.com", "external"}, {"good-mcp.NS.svc.clutser.local", "workload"}, {"tok123456789@good-mcp", "workload"},
	}
	var urls, want []string
	for _, end := range ends {
		urls, want = append(urls, "http://"+strings.ReplaceAll(end[0], "NS", s.namespace)+":8000/mcp?sig=tok123456789"), append(want, end[1])
	}
	s.add(sandbox.Workload{Name: "many", Agent: peers.Weather(), Env: `{name: MCP_URLS, value: "` + strings.Join(urls, ",") + `"}`},
		sandbox.Workload{Name: "overridden", Agent: peers.Weather(), Container: `envFrom: [{configMapRef: {name: plain}}, {secretRef: {name: later}}]`})
	o := s.run(0, "graph", "many", "-o", "json")
	o.omits("tok123456789")
	s.expect(o.document(), "0.links.*.end", fmt.Sprint(want), "0.links.9.note", "only if the cluster's domain is clutser.local")
	s.expect(s.json(0, "graph", "overridden"), "0.links.0.note", "~the Secret later may set MCP_URL", "0.links.[role=model].end", "unknown")
	s.expect(s.json(0, "graph", "--filter", "example.com"), "*.name", "["+s.namespace+"/many]")
	s.holding("inspect").run(0, "graph", "good").says("Only the agents in namespace "+s.namespace, "overridden")

	// Readiness is live, and the addresses are read again for each visit.
	term := s.open(120, 24).choose("overridden").press("u").row(`good +tool +1/1 ready`)
	s.patch(kube.Deployments, "good", `{"spec":{"replicas":2}}`)
	term.row(`good +tool +2/2 ready`).press("x").sees("enter opens it")
	s.patch(kube.ConfigMaps, "plain", `{"data":{"MCP_URL":"http://gone:8000"}}`)
	term.press("esc", "u").row(`gone:8000 +tool +× nowhere`)
}

func TestTheMapGoesThroughTheGateway(t *testing.T) {
	t.Parallel()
	s := demo(t)
	s.expect(s.json(0, "graph", "team2/ledger"), "0.links.[name=team1/news].throughGateway", "true", "0.links.[name=team2/billing].throughGateway", "-")
	s.expect(s.json(0, "get", "agents", "-n", "team1", "--filter", "uses:ollama"), "*.name", "[news]")
	s.run(0, "get", "agents", "-n", "team2", "--filter", "uses:crm").says("The tools of team2/expenses are not all known: MCP_URL comes from the Secret expenses")
	s.expect(s.json(0, "quarantine", "team2/stock", "--dry-run"), "0.dependents", "[team2/orders]", "0.caveats", "~are not all known")
	s.expect(s.json(0, "graph", "team1/news"), "0.links.0.name", "MCP Gateway", "0.links.[role=model].trouble", "~selects no pod")
}

func TestSkills(t *testing.T) {
	t.Parallel()
	s := demo(t)
	s.expect(s.json(0, "get", "skills", "-n", "team1", "--filter", "tag:weather"), "*.name", "[Forecast Warnings]")
	s.expect(s.json(0, "get", "agents", "-n", "team1", "--filter", "skill:weather,translate"), "*.name", "[translator weather]")
	s.run(2, "get", "agents", "--filter", "sig:broken").says("never broken")
	term := s.open(100, 24, "-n", "team1", "-c", "skills").sees("SKILLS [8]").press("/", "tag:safety", "enter").row(`▌ Warnings +team1 +weather`).sees("1 of 8")
	term.press("enter").sees("Weather Assistant").press("esc", "/", "ctrl-u", "nte:open").sees("no field nte")
}
