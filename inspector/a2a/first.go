package a2a

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/json"
	"iter"
	"net/http"

	sdk "github.com/a2aproject/a2a-go/v2/a2a"
	"github.com/a2aproject/a2a-go/v2/a2aclient"
)

// firstTransport makes the requests of A2A 0.1, which a2a-go lacks. As with its other transports, the replies are read from the wire.
type firstTransport struct {
	a2aclient.Transport // the calls that kelpie never makes in 0.1
	url                 string
	client              *http.Client
}

type firstParams struct {
	ID        sdk.TaskID    `json:"id"`
	SessionID string        `json:"sessionId,omitempty"`
	Message   *firstMessage `json:"message,omitempty"`
}

type firstMessage struct {
	Role     string         `json:"role"`
	Parts    []firstPart    `json:"parts"`
	Metadata map[string]any `json:"metadata,omitempty"`
}

type firstPart struct {
	Type string     `json:"type"`
	Text *sdk.Text  `json:"text,omitempty"`
	Data any        `json:"data,omitempty"`
	File *firstFile `json:"file,omitempty"`
}

type firstFile struct {
	Name     string  `json:"name,omitempty"`
	MimeType string  `json:"mimeType,omitempty"`
	Bytes    []byte  `json:"bytes,omitzero"`
	URI      sdk.URL `json:"uri,omitempty"`
}

func firstSend(m *sdk.Message) firstParams {
	message := &firstMessage{Role: "user", Metadata: m.Metadata}
	for _, part := range m.Parts {
		out := firstPart{Type: "file", File: &firstFile{part.Filename, part.MediaType, part.Raw(), part.URL()}}
		switch content := part.Content.(type) {
		case sdk.Text:
			out = firstPart{Type: "text", Text: &content}
		case sdk.Data:
			out = firstPart{Type: "data", Data: content.Value}
		}
		message.Parts = append(message.Parts, out)
	}
	return firstParams{ID: m.TaskID, SessionID: m.ContextID, Message: message}
}

func (t *firstTransport) post(ctx context.Context, method, accept string, params firstParams) error {
	body, err := json.Marshal(struct {
		JSONRPC string      `json:"jsonrpc"`
		ID      string      `json:"id"`
		Method  string      `json:"method"`
		Params  firstParams `json:"params"`
	}{"2.0", rand.Text(), method, params})
	if err != nil {
		return err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, t.url, bytes.NewReader(body))
	if err != nil {
		return err
	}
	request.Header = http.Header{"Content-Type": {"application/json"}, "Accept": {accept}}
	response, err := t.client.Do(request)
	if err != nil {
		return err
	}
	return response.Body.Close()
}

func (t *firstTransport) stream(ctx context.Context, method string, params firstParams) iter.Seq2[sdk.Event, error] {
	return func(yield func(sdk.Event, error) bool) { yield(nil, t.post(ctx, method, "text/event-stream", params)) }
}

func (t *firstTransport) SendMessage(ctx context.Context, _ a2aclient.ServiceParams, r *sdk.SendMessageRequest) (sdk.SendMessageResult, error) {
	return nil, t.post(ctx, "tasks/send", "application/json", firstSend(r.Message))
}

func (t *firstTransport) SendStreamingMessage(ctx context.Context, _ a2aclient.ServiceParams, r *sdk.SendMessageRequest) iter.Seq2[sdk.Event, error] {
	return t.stream(ctx, "tasks/sendSubscribe", firstSend(r.Message))
}

func (t *firstTransport) GetTask(ctx context.Context, _ a2aclient.ServiceParams, r *sdk.GetTaskRequest) (*sdk.Task, error) {
	return nil, t.post(ctx, "tasks/get", "application/json", firstParams{ID: r.ID})
}

func (t *firstTransport) CancelTask(ctx context.Context, _ a2aclient.ServiceParams, r *sdk.CancelTaskRequest) (*sdk.Task, error) {
	return nil, t.post(ctx, "tasks/cancel", "application/json", firstParams{ID: r.ID})
}

func (t *firstTransport) SubscribeToTask(ctx context.Context, _ a2aclient.ServiceParams, r *sdk.SubscribeToTaskRequest) iter.Seq2[sdk.Event, error] {
	return t.stream(ctx, "tasks/resubscribe", firstParams{ID: r.ID})
}
