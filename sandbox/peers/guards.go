package peers

import (
	"bytes"
	"crypto/hmac"
	"crypto/sha256"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/a2aproject/a2a-go/v2/a2a"

	"github.com/kelpie-tui/kelpie/card"
)

// SidecarMode is how AuthBridge comes by a pod's traffic.
type SidecarMode string

// The modes.
const (
	InPlace   SidecarMode = "in-place"   // it takes the app's port
	NamedPort SidecarMode = "named-port" // the same, but the Service follows the port's name to the app
	Redirect  SidecarMode = "redirect"   // by iptables, which a port-forward skips
)

// Sidecar plays AuthBridge, with the replies and log lines of the real one. The sandbox fills in all but the first two fields.
type Sidecar struct {
	Mode         SidecarMode // InPlace by default
	ExchangeOnly bool        // a login's tokens do not have its audience

	Issuer   *Issuer
	Audience string
	Log      Journal
	events   Journal
}

func (s *Sidecar) log(message, cause string) {
	s.Log.Add(fmt.Sprintf("time=%s level=INFO msg=%q error=%q", time.Now().UTC().Format("2006-01-02T15:04:05.000Z"), message, cause))
}

// Guard lets in only tokens for the workload's own audience.
func (s *Sidecar) Guard(app http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		token, isBearer := strings.CutPrefix(r.Header.Get("Authorization"), "Bearer ")
		message := "token validation failed"
		switch err := s.Issuer.verify(token, s.Audience); {
		case strings.HasPrefix(r.URL.Path, "/.well-known/") || r.URL.Path == "/healthz":
			app.ServeHTTP(w, r)
			return
		case err == nil:
			s.pass("inbound", r.Host, r.URL.Path, demoUser, nil, func() int {
				app.ServeHTTP(w, r)
				return http.StatusOK
			})
			return
		case token == "":
			message = "missing Authorization header"
		case !isBearer:
			message = "invalid Authorization header format"
		default:
			s.log("JWT validation failed", "validating JWT: "+err.Error())
		}
		reason := map[bool]string{true: "no_header", false: "jwt_failed"}[token == ""]
		s.record("inbound", "denied", r.Host, "", http.StatusUnauthorized, object{"action": "deny", "reason": reason, "path": r.URL.Path}, object{"error": object{"message": message}})
		reply(w, http.StatusUnauthorized, object{"error": "auth.unauthorized", "message": message, "plugin": "jwt-validation"})
	})
}

// Payments stands behind a sidecar, which cannot get it a token for one of its tools.
func Payments(sidecar *Sidecar) *Agent {
	return &Agent{
		Name: "Payments", Description: "Pays approved invoices.", Dialect: card.V03, Streaming: true,
		Skills: []Skill{skill("pay", "Pay an invoice", "Pays an invoice that has been approved.", "finance", "Pay invoice 7", "Pay the salaries")},
		Answer: func(r *Reply) {
			if r.State(a2a.TaskStateWorking, ""); strings.Contains(r.Asked, "salaries") {
				sidecar.log("token exchange failed", "token exchange failed (HTTP 400): invalid_request: Requested audience not available: payroll")
				sidecar.record("outbound", "denied", "payroll-mcp:8000", demoUser, http.StatusServiceUnavailable, object{"action": "deny", "reason": "token_exchange_failed", "path": "/mcp"}, nil)
				r.State(a2a.TaskStateFailed, `The payroll tool answered 503: {"error":"upstream.token-exchange-failed"}`)
				return
			}
			if sidecar != nil {
				call := object{"method": "tools/call", "params": object{"name": "search_accounts", "arguments": object{"query": r.Asked}}}
				sidecar.pass("outbound", "vault-mcp:8000", "/mcp", demoUser, object{"mcp": call}, func() int { return http.StatusOK })
			}
			r.Write("It is paid.")
			r.Done()
		},
	}
}

// DemoSecret is the one that the demo's Kovrex agent checks signatures with.
const DemoSecret = "demo-only-secret"

// BehindKovrex gives an agent what Kovrex's checklist asks for besides A2A: a check of signatures, CORS and a health endpoint.
func BehindKovrex(secret string) func(http.Handler) http.Handler {
	return func(agent http.Handler) http.Handler {
		return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			body, _ := io.ReadAll(r.Body) // the signature then fails
			mac := hmac.New(sha256.New, []byte(secret))
			fmt.Fprintf(mac, "%s.%s", r.Header.Get("X-Kovrex-Timestamp"), body)
			switch w.Header().Set("Access-Control-Allow-Origin", "https://gateway.kovrex.ai"); {
			case r.Method == http.MethodOptions || r.URL.Path == "/health":
			case r.Method == http.MethodPost && !hmac.Equal([]byte(r.Header.Get("X-Kovrex-Signature")), fmt.Appendf(nil, "sha256=%x", mac.Sum(nil))):
				reply(w, http.StatusUnauthorized, object{"error": "invalid signature"})
			default:
				r.Body = io.NopCloser(bytes.NewReader(body))
				agent.ServeHTTP(w, r)
			}
		})
	}
}

// RiskScore is CreditCheck under another name, as it is published on Kovrex.
func RiskScore() *Agent {
	agent := CreditCheck()
	agent.Name, agent.Description = "Risk Score", "Rates companies for Kovrex's callers."
	agent.PublicURL = "https://risk-score.example.com"
	return agent
}
