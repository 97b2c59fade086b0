// Package peers is the agents and tools of the demo: real a2a-go and go-sdk servers with invented answers.
package peers

import (
	"context"
	"encoding/json"
	"iter"
	"net/http"
	"strings"
	"time"

	"github.com/a2aproject/a2a-go/v2/a2a"
	"github.com/a2aproject/a2a-go/v2/a2acompat/a2av0"
	"github.com/a2aproject/a2a-go/v2/a2asrv"
)

// Agent is an A2A server.
type Agent struct {
	Name, Description string
	Legacy            bool // it speaks 0.3, not 1.0
	REST              bool // over HTTP+JSON, not JSON-RPC
	Streaming         bool
	Skills            []Skill
	Answer            func(*Reply)
}

// Skill is one entry of the card's skills.
type Skill struct {
	ID          string   `json:"id"`
	Name        string   `json:"name"`
	Description string   `json:"description"`
	Tags        []string `json:"tags"`
	Examples    []string `json:"examples,omitempty"`
}

// Card returns the agent's unsigned card, in the layout of its generation.
func (a *Agent) Card(url string) []byte {
	type object = map[string]any
	binding := map[bool]string{false: "JSONRPC", true: "HTTP+JSON"}[a.REST]
	card := object{
		"name": a.Name, "description": a.Description, "version": "1.4.0", "skills": a.Skills, "capabilities": object{"streaming": a.Streaming},
		"defaultInputModes": []string{"text/plain"}, "defaultOutputModes": []string{"text/plain", "application/json"},
	}
	if a.Legacy {
		card["protocolVersion"], card["url"], card["preferredTransport"] = "0.3.0", url, binding
	} else {
		card["supportedInterfaces"] = []object{{"url": url, "protocolBinding": binding, "protocolVersion": "1.0"}}
	}
	text, _ := json.Marshal(card) // only strings and booleans
	return text
}

// Handler serves the agent, with exactly these bytes as its card.
func (a *Agent) Handler(card []byte) http.Handler {
	tasks := a2asrv.NewHandler(a2asrv.AgentExecutorFunc(func(ctx context.Context, request *a2asrv.ExecutorContext) iter.Seq2[a2a.Event, error] {
		return func(yield func(a2a.Event, error) bool) {
			reply := &Reply{ExecutorContext: request, ctx: ctx, yield: yield}
			for _, part := range request.Message.Parts {
				reply.Asked += part.Text()
			}
			a.Answer(reply)
		}
	}))
	binding := map[[2]bool]func(a2asrv.RequestHandler, ...a2asrv.TransportOption) http.Handler{
		{false, false}: a2asrv.NewJSONRPCHandler, {false, true}: a2asrv.NewRESTHandler,
		{true, false}: a2av0.NewJSONRPCHandler, {true, true}: a2av0.NewRESTHandler,
	}[[2]bool{a.Legacy, a.REST}](tasks)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case r.URL.Path == a2asrv.WellKnownAgentCardPath:
			w.Header().Set("Content-Type", "application/json")
			_, _ = w.Write(card)
		case strings.HasPrefix(r.URL.Path, "/.well-known/"):
			http.NotFound(w, r)
		default:
			binding.ServeHTTP(w, r)
		}
	})
}

// Reply is how an agent answers one message.
type Reply struct {
	*a2asrv.ExecutorContext
	Asked string

	ctx      context.Context
	yield    func(a2a.Event, error) bool
	begun    bool
	stopped  bool
	artifact a2a.ArtifactID
}

func (r *Reply) send(event a2a.Event) {
	if _, bare := event.(*a2a.Message); !r.begun && r.StoredTask == nil && !bare {
		r.stopped = !r.yield(a2a.NewSubmittedTask(r, r.Message), nil)
	}
	r.begun, r.stopped = true, r.stopped || !r.yield(event, nil)
}

// Say answers with a message, and no task.
func (r *Reply) Say(text string) { r.send(a2a.NewMessage(a2a.MessageRoleAgent, a2a.NewTextPart(text))) }

// State moves the task on, with a note unless that is empty.
func (r *Reply) State(state a2a.TaskState, note string) {
	var message *a2a.Message
	if note != "" {
		message = a2a.NewMessageForTask(a2a.MessageRoleAgent, r, a2a.NewTextPart(note))
	}
	r.send(a2a.NewStatusUpdateEvent(r, state, message))
}

// Give adds a part to the task's one artifact.
func (r *Reply) Give(name string, part *a2a.Part) {
	if r.artifact != "" {
		r.send(a2a.NewArtifactUpdateEvent(r, r.artifact, part))
		return
	}
	event := a2a.NewArtifactEvent(r, part)
	r.artifact, event.Artifact.Name = event.Artifact.ID, name
	r.send(event)
}

// Think lets time pass, as a model would.
func (r *Reply) Think(d time.Duration) {
	select {
	case <-time.After(d):
	case <-r.ctx.Done():
	}
}
