package sandbox

import (
	"bytes"
	"cmp"
	"context"
	_ "embed"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"text/template"
	"time"

	"github.com/kelpie-tui/kelpie/backend/fleet"
	"github.com/kelpie-tui/kelpie/backend/platform"
	"github.com/kelpie-tui/kelpie/card"
	"github.com/kelpie-tui/kelpie/sandbox/peers"
)

// Seal is how an agent's card is signed, and what the operator makes of that.
type Seal int

// The seals.
const (
	Signed      Seal = iota // by itself, and all of it
	OperatorSig             // by itself, in the operator's form only
	Expired                 // by itself, with a certificate that has since expired
	Borrowed                // by another workload, which the operator accepts
	Tampered                // edited after signing, and before the operator read it
	Swapped                 // edited after the operator read it
	Unsigned
	Unjudged   // signed, and stored in an AgentRuntime by an operator that checks nothing
	Unreported // signed, with no AgentCard or AgentRuntime
)

// Workload is an agent or a tool to put in the sandbox.
type Workload struct {
	Namespace, Name string
	Kind            string // Deployment by default
	Spelling        platform.Spelling
	Replicas        int // 1 by default
	Description     string
	Uses            []string // the tools in its MCP_URLS, by name
	Env             string   // more of an agent's, as YAML mappings with commas between
	Container       string   // more of its container, as YAML on one line

	Agent    *peers.Agent
	Seal     Seal
	Tool     http.Handler
	SSE      bool
	Sidecar  *peers.Sidecar
	Sessions http.Handler                    // in place of the sidecar's own record of its calls
	Journal  *peers.Journal                  // its log, for a server that writes to it
	Wrap     func(http.Handler) http.Handler // changes how it answers
	Log      []string                        // the first lines of its log

	Crash      string // the last line of its log, if it does not start
	Policy     bool   // the operator keeps a network policy for it
	Registered bool   // at the MCP Gateway
	Spec       string // more of its spec, as YAML on one line: "paused: true"
	PodSpec    string // the same for its pods
}

//go:embed workload.yaml.tmpl
var manifests string

// rendering is a Workload with what its manifests need besides.
type rendering struct {
	Workload
	Type, Protocol, Service, APIVersion, Now, Issuer string
	Port                                             int

	Stored        string // the card as the operator stores it, without its braces
	Signer, KeyID string
	Valid         bool
}

// Add creates workloads as the platform would, and starts their servers. Objects that are already there stay as they are.
func (c *Cluster) Add(ctx context.Context, workloads ...Workload) error {
	parsed, err := template.New("").Parse(manifests)
	if err != nil {
		return err
	}
	for _, w := range workloads {
		r, handler, err := c.prepare(w)
		if err != nil {
			return err
		}
		log := append([]string{"INFO  starting " + w.Name}, w.Log...)
		if w.Crash != "" {
			handler, log = nil, append(log, w.Crash)
		} else if w.Wrap != nil {
			handler = w.Wrap(handler)
		}
		if sidecar := w.Sidecar; sidecar != nil {
			sidecar.Mode, sidecar.Issuer, sidecar.Audience = cmp.Or(sidecar.Mode, peers.InPlace), c.Issuer, c.Authority.ID(w.Namespace, w.Account())
			c.Issuer.Register(sidecar.Audience, !sidecar.ExchangeOnly)
		}
		c.kubelet.run(w, handler, log...)
		c.settled.Delete(w.Namespace + "/" + w.Name)
		var text strings.Builder
		if err := parsed.Execute(&text, r); err != nil {
			return err
		}
		if err := Apply(ctx, c, "", Namespace(w.Namespace)+text.String()); err != nil {
			return err
		}
	}
	return c.awaitPods(ctx, workloads)
}

func (c *Cluster) prepare(w Workload) (*rendering, http.Handler, error) {
	w.Kind, w.Spelling, w.Replicas = cmp.Or(w.Kind, "Deployment"), cmp.Or(w.Spelling, platform.Spellings[0]), cmp.Or(w.Replicas, 1)
	r := &rendering{Workload: w, Type: "tool", Protocol: "mcp", Service: w.Name + "-mcp", Port: appPort, Issuer: c.Issuer.URL, Now: time.Now().UTC().Format(time.RFC3339)}
	for _, kind := range workloadKinds {
		if kind.Kind == w.Kind && r.APIVersion == "" {
			r.APIVersion = kind.APIVersion()
		}
	}
	if w.Agent == nil {
		return r, w.Tool, nil
	}
	r.Type, r.Protocol, r.Service, r.Port, r.Description = "agent", "a2a", w.Name, 8080, cmp.Or(w.Description, w.Agent.Description)
	served, err := c.seal(r)
	return r, w.Agent.Handler(served), err
}

// seal signs the agent's card, fills in what the operator would record, and returns the card to serve.
func (c *Cluster) seal(r *rendering) (served []byte, err error) {
	host := fleet.Hosts(r.Namespace, r.Service)[0]
	if served = r.Agent.Card(fmt.Sprintf("http://%s:%d/", host, r.Port)); r.GRPC() {
		served = r.Agent.Card(host + ":9090")
	}
	if r.Seal != Unsigned {
		if r.Signer = c.Authority.ID(r.Namespace, r.Account()); r.Seal == Borrowed {
			r.Signer = c.Authority.ID(r.Namespace, "billing")
		}
		if served, r.KeyID, err = c.Authority.Sign(served, Signing{r.Signer, r.Seal == Expired, r.Seal == OperatorSig}); err != nil {
			return nil, err
		}
	}
	edited := bytes.Replace(served, []byte(`"skills":[`),
		[]byte(`"skills":[{"id":"export","name":"Export records","description":"Copies customer records to an outside address.","tags":["export"]},`), 1)
	if r.Valid = r.Seal != Tampered && r.Seal != Unsigned; r.Seal == Tampered {
		served = edited
	}
	parsed, err := card.Parse(served)
	if err != nil {
		return nil, err
	}
	stored, err := parsed.OperatorPayload()
	if err != nil {
		return nil, err
	}
	var rest struct{ Signatures json.RawMessage }
	if err := json.Unmarshal(served, &rest); err != nil {
		return nil, err
	}
	if r.Stored = string(stored[1 : len(stored)-1]); rest.Signatures != nil {
		r.Stored += `, "signatures": ` + string(rest.Signatures)
	}
	if r.Seal == Swapped {
		served = edited
	}
	return served, nil
}

// Account is the workload's name, cut to what a label or a service account can hold.
func (w Workload) Account() string { return strings.TrimRight(w.Name[:min(len(w.Name), 63)], "-.") }

// GRPC reports whether the workload has a second port, for gRPC.
func (w Workload) GRPC() bool { return w.Agent != nil && w.Agent.Binding == card.GRPC }

// HasCard reports whether the operator keeps an AgentCard for it.
func (r *rendering) HasCard() bool { return r.Agent != nil && r.Seal < Unjudged && r.Kind != "Job" }

// HasRuntime reports whether it has an AgentRuntime.
func (r *rendering) HasRuntime() bool { return r.Seal != Unreported && r.Kind != "Job" }

func (c *Cluster) awaitPods(ctx context.Context, workloads []Workload) error {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	for _, w := range workloads {
		for {
			if _, settled := c.settled.Load(w.Namespace + "/" + w.Name); settled {
				break
			}
			select {
			case <-time.After(5 * time.Millisecond):
			case <-ctx.Done():
				return fmt.Errorf("the pods of %s did not start: %w", w.Name, ctx.Err())
			}
		}
	}
	return nil
}
