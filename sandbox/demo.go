package sandbox

import (
	"context"
	"fmt"

	"github.com/kelpie-tui/kelpie/sandbox/peers"
)

// InstallOperator adds the operator's Deployment, with its checks on, and the trust bundle that it names.
func (c *Cluster) InstallOperator(ctx context.Context) error {
	return Apply(ctx, c, "", fmt.Sprintf(`
{apiVersion: v1, kind: Namespace, metadata: {name: spire-system}}
---
{apiVersion: v1, kind: Namespace, metadata: {name: rossoctl-system}}
---
apiVersion: v1
kind: ConfigMap
metadata: {namespace: spire-system, name: spire-bundle}
data: {bundle.crt: %q}
---
apiVersion: apps/v1
kind: Deployment
metadata: {namespace: rossoctl-system, name: rossoctl-controller-manager}
spec:
  selector: {matchLabels: {control-plane: controller-manager}}
  template:
    metadata: {labels: {control-plane: controller-manager}}
    spec:
      containers:
      - name: manager
        image: registry.example.com/rossoctl/operator
        env: [{name: ROSSOCTL_SPIRE_TRUST_DOMAIN, value: %s}]
        args:
        - --require-a2a-signature=true
        - --spire-trust-bundle-configmap=spire-bundle
        - --spire-trust-bundle-configmap-namespace=spire-system
        - --spire-trust-bundle-configmap-key=bundle.crt`, c.Authority.Bundle(), c.Authority.Domain))
}

// InstallDemo fills the cluster with an invented fleet that shows every state.
func (c *Cluster) InstallDemo(ctx context.Context) error {
	if err := c.InstallOperator(ctx); err != nil {
		return err
	}
	sidecar, news, orders, stock := new(peers.Sidecar), new(peers.Journal), new(peers.Journal), new(peers.Journal)
	const hosted = `{name: LLM_API_BASE, value: "https://llm.example.com/v1"}, {name: LLM_MODEL, value: large-3}`
	err := c.Add(ctx,
		Workload{Namespace: "team1", Name: "weather", Replicas: 2, Agent: peers.Weather(), Uses: []string{"forecast"}, Env: hosted},
		Workload{Namespace: "team1", Name: "trip-planner", Agent: peers.TripPlanner(), Uses: []string{"forecast", "maps"}},
		Workload{Namespace: "team1", Name: "translator", Agent: peers.Translator(), Seal: OperatorSig},
		Workload{Namespace: "team1", Name: "research", Kind: "StatefulSet", Agent: peers.Research(), Seal: Expired, Uses: []string{"documents"}},
		Workload{Namespace: "team1", Name: "code-runner", Kind: "Sandbox", Agent: peers.CodeRunner()},
		Workload{Namespace: "team1", Name: "scheduler", Agent: peers.Clerk("Scheduler", "Finds a time that suits everyone.", "meetings"), Crash: "ERROR CALENDAR_URL is not set"},
		Workload{Namespace: "team1", Name: "nightly-report", Kind: "Job", Agent: peers.Clerk("Nightly Report", "Sums up the day's tasks.", "reports")},
		Workload{Namespace: "team1", Name: "tide-watch", Agent: peers.TideWatch()},
		Workload{Namespace: "team1", Name: "news", Agent: peers.News(news), Journal: news,
			Env: `{name: LLM_API_BASE, value: "http://ollama:11434/v1"}, {name: LLM_MODEL, value: small-2}, {name: MCP_URL, value: "http://mcp-gateway-istio.gateway-system.svc:8080/mcp"}`},
		Workload{Namespace: "team2", Name: "orders", Agent: peers.Orders(orders, stock), Journal: orders, Env: hosted, Container: `envFrom: [{configMapRef: {name: orders}}]`},
		Workload{Namespace: "team2", Name: "expenses", Agent: peers.Expenses(), Env: `{name: MCP_URL, valueFrom: {secretKeyRef: {name: expenses, key: tools}}}`},
		Workload{Namespace: "team2", Name: "credit-check", Agent: peers.CreditCheck()},
		Workload{Namespace: "team2", Name: "risk-score", Agent: peers.RiskScore(), Wrap: peers.BehindKovrex(peers.DemoSecret)},
		Workload{Namespace: "team2", Name: "payments", Agent: peers.Payments(sidecar), Sidecar: sidecar, Uses: []string{"vault"}},
		Workload{Namespace: "team2", Name: "invoice-reader", Agent: peers.InvoiceReader(), Seal: Tampered, Policy: true, Uses: []string{"ledger"}},
		Workload{Namespace: "team2", Name: "billing", Agent: peers.Clerk("Billing", "Answers questions about what a customer owes.", "accounts"), Policy: true, Uses: []string{"ledger", "crm"}},
		Workload{Namespace: "team2", Name: "refunds", Agent: peers.Clerk("Refunds", "Decides on refunds of up to 100 euros.", "refunds"), Seal: Borrowed, Uses: []string{"ledger"}},
		Workload{Namespace: "team2", Name: "support-chat", Agent: peers.Clerk("Support Chat", "Answers customers' first questions.", "tickets"), Seal: Swapped, Uses: []string{"crm"}},
		Workload{Namespace: "team2", Name: "mail-triage", Agent: peers.Clerk("Mail Triage", "Sorts the shared inbox.", "messages"), Seal: Unsigned},
		Workload{Namespace: "legacy", Name: "faq", Spelling: "kagenti", Agent: peers.Clerk("FAQ", "Answers from the staff wiki.", "questions"), Seal: Unjudged, Uses: []string{"wiki"}},

		Workload{Namespace: "team1", Name: "forecast", Tool: peers.Forecast(), Registered: true, Description: "Forecasts by city."},
		Workload{Namespace: "team1", Name: "maps", Tool: peers.Maps(), Description: "Distances between cities."},
		Workload{Namespace: "team1", Name: "documents", Kind: "StatefulSet", Tool: peers.Documents(), Description: "Searches the document store."},
		Workload{Namespace: "team2", Name: "ledger", Tool: peers.Ledger(), Registered: true, Description: "Reads and posts ledger entries."},
		Workload{Namespace: "team2", Name: "crm", Tool: peers.Search("customers", false), Description: "Looks up customers."},
		Workload{Namespace: "team2", Name: "stock", Tool: peers.Stock(stock), Journal: stock, Description: "Counts what is in the warehouse."},
		Workload{Namespace: "team2", Name: "vault", Tool: peers.Search("accounts", false), Sidecar: &peers.Sidecar{ExchangeOnly: true}, Description: "Looks up bank accounts."},
		Workload{Namespace: "legacy", Name: "wiki", Spelling: "kagenti", Tool: peers.Search("pages", true), SSE: true, Description: "Searches the staff wiki."},
	)
	if err != nil {
		return err
	}
	if err := c.InstallGateway(ctx, registrations.APIVersion(), "mcp.127-0-0-1.sslip.io"); err != nil {
		return err
	}
	if err := Apply(ctx, c, "team1", `{apiVersion: v1, kind: Service, metadata: {name: ollama}, spec: {selector: {app: ollama}, ports: [{port: 11434}]}}`); err != nil {
		return err
	}
	return Apply(ctx, c, "team2", `
{apiVersion: v1, kind: ConfigMap, metadata: {name: orders}, data: {MCP_URL: "http://stock-mcp:8000/mcp"}}
---
# No quarantine can get round this without stopping the pods.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: allow-gateway}
spec:
  podSelector: {matchLabels: {app.kubernetes.io/name: crm}}
  ingress:
  - from: [{namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: gateway-system}}}, {podSelector: {matchLabels: {rossoctl.io/type: agent}}}]
    ports: [{port: 8000}]
---
# Its tool is gone, and its status has not caught up.
apiVersion: mcp.kuadrant.io/v1alpha1
kind: MCPServerRegistration
metadata: {name: payroll}
spec: {state: Enabled, prefix: payroll_, targetRef: {group: gateway.networking.k8s.io, kind: HTTPRoute, name: payroll-route}}
status:
  discoveredTools: 4
  conditions: [{type: Ready, status: "True", reason: Ready, message: server added, lastTransitionTime: "2026-01-01T00:00:00Z"}]
---
apiVersion: mcp.kuadrant.io/v1alpha1
kind: MCPVirtualServer
metadata: {name: lookups}
spec: {description: Only the tools that read., tools: [ledger_get_balance, forecast_get_forecast]}`)
}
