package peers

import (
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"net/http"
	"strings"
	"sync"

	"github.com/a2aproject/a2a-go/v2/a2a"
	"github.com/a2aproject/a2a-go/v2/a2asrv"
)

const firstPath = "/rpc"

// firstServer speaks A2A 0.1, as Kovrex asks, in front of a2a-go's task handling. No SDK has a server for it.
type firstServer struct {
	tasks     a2asrv.RequestHandler
	streaming bool
	ids       sync.Map // a2a-go's id of a task, by the one that the client gave it
}

type firstRequest struct {
	JSONRPC string
	ID      json.RawMessage
	Method  string
	Params  struct {
		ID, SessionID string
		Message       struct {
			Role     string
			Metadata object
			Parts    []struct {
				Type, Text string
				Data       object
				File       struct {
					Name, MimeType, URI string
					Bytes               []byte
				}
			}
		}
	}
}

func (s *firstServer) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if r.URL.Path != firstPath || r.Method != http.MethodPost {
		http.NotFound(w, r)
		return
	}
	var request firstRequest
	envelope := func(field string, value object) []byte {
		text, _ := json.Marshal(object{"jsonrpc": "2.0", "id": request.ID, field: value}) // all of it came from JSON
		return text
	}
	w.Header().Set("Content-Type", "application/json")
	decoder := json.NewDecoder(r.Body)
	if decoder.UseNumber(); decoder.Decode(&request) != nil || request.JSONRPC != "2.0" {
		_, _ = w.Write(envelope("error", object{"code": -32600, "message": "Invalid request"}))
		return
	}
	streams := strings.HasSuffix(strings.ToLower(request.Method), "subscribe")
	for event, err := range s.run(r, request) {
		var body []byte
		if err != nil {
			code := map[bool]int{true: -32001, false: -32000}[errors.Is(err, a2a.ErrTaskNotFound)]
			if errors.Is(err, a2a.ErrMethodNotFound) {
				code = -32601
			}
			body = envelope("error", object{"code": code, "message": err.Error(), "data": object{"details": request.Method}})
		} else {
			s.ids.Store(request.Params.ID, event.TaskInfo().TaskID)
			body = envelope("result", firstResult(request.Params.ID, event, streams))
		}
		if !streams || err != nil && w.Header().Get("Content-Type") == "application/json" {
			_, _ = w.Write(body)
			return
		}
		w.Header().Set("Content-Type", "text/event-stream")
		fmt.Fprintf(w, "data: %s\r\n\r\n", body)
		_ = http.NewResponseController(w).Flush() // the client has gone
	}
}

func (s *firstServer) run(r *http.Request, request firstRequest) iter.Seq2[a2a.Event, error] {
	one := func(event a2a.Event, err error) iter.Seq2[a2a.Event, error] {
		return func(yield func(a2a.Event, error) bool) { yield(event, err) }
	}
	known, _ := s.ids.Load(request.Params.ID)
	id, _ := known.(a2a.TaskID)
	message := a2a.NewMessage(a2a.MessageRoleUser)
	message.TaskID, message.ContextID, message.Metadata = id, request.Params.SessionID, request.Params.Message.Metadata
	for _, part := range request.Params.Message.Parts {
		content := map[string]a2a.PartContent{"text": a2a.Text(part.Text), "data": a2a.Data{Value: part.Data}, "file": a2a.Raw(part.File.Bytes)}[part.Type]
		message.Parts = append(message.Parts, &a2a.Part{Content: content, Filename: part.File.Name, MediaType: part.File.MimeType})
	}
	ctx, _ := a2asrv.NewCallContext(r.Context(), a2asrv.NewServiceParams(r.Header))
	switch method := request.Method; {
	case !strings.HasPrefix(method, "tasks/") || strings.HasSuffix(strings.ToLower(method), "subscribe") && !s.streaming:
	case request.Params.ID == "" || strings.HasPrefix(method, "tasks/send") && request.Params.Message.Role != "user":
		return one(nil, errors.New("params needs an id, and a message from the role user"))
	case method == "tasks/send":
		return one(s.tasks.SendMessage(ctx, &a2a.SendMessageRequest{Message: message}))
	case method == "tasks/sendSubscribe":
		return s.tasks.SendStreamingMessage(ctx, &a2a.SendMessageRequest{Message: message})
	case id == "":
		return one(nil, a2a.ErrTaskNotFound)
	case method == "tasks/get":
		return one(s.tasks.GetTask(ctx, &a2a.GetTaskRequest{ID: id}))
	case method == "tasks/cancel":
		return one(s.tasks.CancelTask(ctx, &a2a.CancelTaskRequest{ID: id}))
	case method == "tasks/resubscribe":
		return s.tasks.SubscribeToTask(ctx, &a2a.SubscribeToTaskRequest{ID: id})
	}
	return one(nil, a2a.ErrMethodNotFound)
}

// firstResult writes an event as 0.1 does. Its streams have only updates, and it has no bare messages.
func firstResult(id string, event a2a.Event, streams bool) object {
	result := object{"id": id}
	status := func(s a2a.TaskStatus) {
		state := strings.NewReplacer("task_state_", "", "_", "-").Replace(strings.ToLower(string(s.State)))
		fields := object{"state": state}
		if s.Message != nil {
			fields["message"] = object{"role": "agent", "parts": firstParts(s.Message.Parts)}
		}
		if result["status"] = fields; streams {
			result["final"] = s.State.Terminal() || s.State == a2a.TaskStateInputRequired
		}
	}
	switch event := event.(type) {
	case *a2a.Message:
		status(a2a.TaskStatus{State: a2a.TaskStateCompleted, Message: event})
	case *a2a.TaskStatusUpdateEvent:
		status(event.Status)
	case *a2a.TaskArtifactUpdateEvent:
		result["artifact"] = object{"name": event.Artifact.Name, "index": 0, "append": event.Append, "parts": firstParts(event.Artifact.Parts)}
	case *a2a.Task:
		if status(event.Status); !streams {
			artifacts := []object{}
			for i, artifact := range event.Artifacts {
				artifacts = append(artifacts, object{"name": artifact.Name, "index": i, "parts": firstParts(artifact.Parts)})
			}
			result["sessionId"], result["artifacts"] = event.ContextID, artifacts
		}
	}
	return result
}

func firstParts(parts a2a.ContentParts) (all []object) {
	for _, part := range parts {
		switch content := part.Content.(type) {
		case a2a.Text:
			all = append(all, object{"type": "text", "text": content})
		case a2a.Data:
			all = append(all, object{"type": "data", "data": content.Value})
		default:
			all = append(all, object{"type": "file", "file": object{"name": part.Filename, "mimeType": part.MediaType, "bytes": part.Raw()}})
		}
	}
	return all
}
