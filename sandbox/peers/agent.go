// Package peers is the agents and tools of the demo: real a2a-go and go-sdk servers with invented answers.
package peers

import (
	"cmp"
	"context"
	"encoding/gob"
	"encoding/json"
	"iter"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"

	"github.com/a2aproject/a2a-go/v2/a2a"
	"github.com/a2aproject/a2a-go/v2/a2acompat/a2av0"
	grpcv0 "github.com/a2aproject/a2a-go/v2/a2agrpc/v0"
	grpcv1 "github.com/a2aproject/a2a-go/v2/a2agrpc/v1"
	"github.com/a2aproject/a2a-go/v2/a2asrv"
	"github.com/a2aproject/a2a-go/v2/a2asrv/taskstore"
	"google.golang.org/grpc"

	"github.com/kelpie-tui/kelpie/card"
)

// Agent is an A2A server.
type Agent struct {
	Name, Description string
	Dialect           card.Dialect // 1.0 by default
	Binding           string       // JSON-RPC by default; gRPC needs a server that speaks HTTP/2
	Streaming         bool
	PublicURL         string // for its card, in place of the one where it runs
	Skills            []Skill
	Private           []Skill // those that only the extended card has
	Answer            func(*Reply)
}

// Skill is one entry of the card's skills.
type Skill struct {
	ID           string          `json:"id"`
	Name         string          `json:"name"`
	Description  string          `json:"description"`
	Tags         []string        `json:"tags"`
	Examples     []string        `json:"examples,omitempty"`
	InputSchema  json.RawMessage `json:"inputSchema,omitempty"`
	OutputSchema json.RawMessage `json:"outputSchema,omitempty"`
}

func skill(id, name, description, tags string, examples ...string) Skill {
	return Skill{ID: id, Name: name, Description: description, Tags: strings.Fields(tags), Examples: examples}
}

func init() { gob.Register(json.Number("")) } // a2a-go copies tasks with gob, and these agents keep exact digits

type object = map[string]any

// Card returns the agent's unsigned card, in the layout of its generation.
func (a *Agent) Card(url string) []byte {
	url = cmp.Or(a.PublicURL, url)
	binding, capabilities := cmp.Or(a.Binding, card.JSONRPC), object{"streaming": a.Streaming}
	fields := object{
		"name": a.Name, "description": a.Description, "version": "1.4.0", "skills": a.Skills, "capabilities": capabilities,
		"defaultInputModes": []string{"text/plain"}, "defaultOutputModes": []string{"text/plain", "application/json"},
	}
	switch a.Dialect {
	case card.V01:
		fields["url"], fields["authentication"] = strings.TrimSuffix(url, "/")+firstPath, object{"schemes": []string{"bearer"}}
	case card.V03:
		fields["protocolVersion"], fields["url"], fields["preferredTransport"] = "0.3.0", url, binding
	default:
		fields["supportedInterfaces"] = []object{{"url": url, "protocolBinding": binding, "protocolVersion": "1.0"}}
		if a.Private != nil {
			capabilities["extendedAgentCard"] = true
		}
	}
	text, _ := json.Marshal(fields) // only strings, booleans and valid schemas
	return text
}

// Handler serves the agent, with exactly these bytes as its card.
func (a *Agent) Handler(served []byte) http.Handler {
	tasks, cardPath := a.tasks(served), a2asrv.WellKnownAgentCardPath
	var binding http.Handler
	switch old := a.Dialect == card.V03; {
	case a.Dialect == card.V01:
		binding, cardPath = &firstServer{tasks: tasks, streaming: a.Streaming}, "/.well-known/agent.json"
	case a.Binding == card.GRPC:
		server := grpc.NewServer()
		map[bool]interface{ RegisterWith(*grpc.Server) }{true: grpcv0.NewHandler(tasks), false: grpcv1.NewHandler(tasks)}[old].RegisterWith(server)
		binding = server
	case a.Binding == card.HTTPJSON:
		binding = map[bool]http.Handler{true: a2av0.NewRESTHandler(tasks), false: a2asrv.NewRESTHandler(tasks)}[old]
	default:
		binding = map[bool]http.Handler{true: a2av0.NewJSONRPCHandler(tasks), false: a2asrv.NewJSONRPCHandler(tasks)}[old]
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case r.URL.Path == cardPath:
			w.Header().Set("Content-Type", "application/json")
			_, _ = w.Write(served)
		case strings.HasPrefix(r.URL.Path, "/.well-known/"):
			http.NotFound(w, r)
		default:
			binding.ServeHTTP(w, r)
		}
	})
}

func (a *Agent) tasks(served []byte) a2asrv.RequestHandler {
	// Without a user, a2a-go lists no tasks.
	options := []a2asrv.RequestHandlerOption{a2asrv.WithTaskStore(taskstore.NewInMemory(&taskstore.InMemoryStoreConfig{
		Authenticator: func(context.Context) (string, error) { return "everyone", nil },
	}))}
	if public, _ := card.Parse(served); a.Private != nil {
		whole := *a
		whole.Dialect, whole.Skills = card.V10, append(slices.Clip(a.Skills), a.Private...)
		extended := new(a2a.AgentCard)
		_ = json.Unmarshal(whole.Card(public.Interfaces[0].URL), extended) // Card writes what a2a-go reads
		extended.SupportedInterfaces[0].ProtocolVersion = a2a.ProtocolVersion(public.Dialect)
		options = append(options, a2asrv.WithExtendedAgentCard(extended))
	}
	return a2asrv.NewHandler(a2asrv.AgentExecutorFunc(func(ctx context.Context, request *a2asrv.ExecutorContext) iter.Seq2[a2a.Event, error] {
		return func(yield func(a2a.Event, error) bool) {
			reply := &Reply{ExecutorContext: request, ctx: ctx, yield: yield}
			for _, part := range request.Message.Parts {
				reply.Asked += part.Text()
			}
			a.Answer(reply)
		}
	}), options...)
}

// Listen serves a handler on loopback, in HTTP/1 and in the HTTP/2 without TLS that gRPC needs.
func Listen(handler http.Handler) *httptest.Server {
	server := httptest.NewUnstartedServer(handler)
	server.Config.Protocols = new(http.Protocols)
	server.Config.Protocols.SetHTTP1(true)
	server.Config.Protocols.SetUnencryptedHTTP2(true)
	server.Start()
	return server
}
