package a2a

import "github.com/go-json-experiment/json/jsontext"

// The shapes of a reply, with the fields of every dialect and binding side by side.

// envelope is JSON-RPC's, or an error of HTTP+JSON.
type envelope struct {
	JSONRPC jsontext.Value `json:"jsonrpc"`
	ID      jsontext.Value `json:"id"`
	Result  jsontext.Value `json:"result"`
	Error   jsontext.Value `json:"error"`
	Code    jsontext.Value `json:"code"` // the JavaScript SDK's 0.3 puts an error's fields at the top
}

// object is a task, a message, an event, a list of tasks, or the wrapper that 1.0 puts around one.
type object struct {
	Task           *object `json:"task"`
	Message        *object `json:"message"`
	StatusUpdate   *object `json:"statusUpdate"`
	ArtifactUpdate *object `json:"artifactUpdate"`

	Tasks         []*object `json:"tasks"`
	NextPageToken string    `json:"nextPageToken"`

	Kind      string         `json:"kind"`
	ID        jsontext.Value `json:"id"`
	TaskID    string         `json:"taskId"`
	ContextID string         `json:"contextId"`
	SessionID string         `json:"sessionId"`
	Status    *status        `json:"status"`
	Artifacts []*artifact    `json:"artifacts"`
	History   []*object      `json:"history"`

	Artifact  *artifact `json:"artifact"`
	Append    bool      `json:"append"`
	LastChunk bool      `json:"lastChunk"`
	Final     *bool     `json:"final"`

	MessageID string  `json:"messageId"`
	Role      string  `json:"role"`
	Parts     []*part `json:"parts"`
	Content   []*part `json:"content"` // the parts, in the proto of 0.3

	// What a Python server sends when it forgets its aliases.
	SnakeTaskID    string `json:"task_id"`
	SnakeContextID string `json:"context_id"`
}

type status struct {
	State     string  `json:"state"`
	Message   *object `json:"message"`
	Timestamp string  `json:"timestamp"`
}

type artifact struct {
	ID      string  `json:"artifactId"`
	SnakeID string  `json:"artifact_id"`
	Name    string  `json:"name"`
	Parts   []*part `json:"parts"`

	// In 0.1.
	Index     int  `json:"index"`
	Append    bool `json:"append"`
	LastChunk bool `json:"lastChunk"`
}

type part struct {
	Kind string         `json:"kind"`
	Type string         `json:"type"`
	Text *string        `json:"text"`
	Data jsontext.Value `json:"data"`
	File *file          `json:"file"`

	// In 1.0.
	Raw       *string `json:"raw"`
	URL       string  `json:"url"`
	Filename  string  `json:"filename"`
	MediaType string  `json:"mediaType"`

	Other jsontext.Value `json:",inline"`
}

type file struct {
	Name     string  `json:"name"`
	MimeType string  `json:"mimeType"`
	Bytes    *string `json:"bytes"`
	URI      string  `json:"uri"`

	// In the proto of 0.3.
	WithBytes *string `json:"fileWithBytes"`
	WithURI   string  `json:"fileWithUri"`
}
