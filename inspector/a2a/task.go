package a2a

import (
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/kelpie-tui/kelpie/card"
	"github.com/kelpie-tui/kelpie/inspector/wire"
)

// State is a task's state in the spelling of A2A 0.3, or one of the two that kelpie adds.
type State string

// The states that callers tell apart.
const (
	Submitted     State = "submitted"
	Working       State = "working"
	InputRequired State = "input-required"
	AuthRequired  State = "auth-required"
	Completed     State = "completed"
	Refused       State = "refused"     // completed, with Kovrex's refusal in place of an answer
	Interrupted   State = "interrupted" // kelpie lost sight of it before it ended
)

// Waiting reports whether the task goes on with the user's next message.
func (s State) Waiting() bool { return s == InputRequired || s == AuthRequired }

// Underway reports whether the agent is still at work.
func (s State) Underway() bool { return s == "" || s == Submitted || s == Working }

// Task is what an agent has answered to one message so far.
type Task struct {
	State     State
	ID        string
	ContextID string
	Dialect   card.Dialect
	Timeline  []Moment
	Message   []Part // of the latest status, or the bare reply
	Artifacts []Artifact
}

// Moment is when kelpie first saw a state.
type Moment struct {
	State State
	After time.Duration
}

// Artifact is one output of a task, with its chunks in order.
type Artifact struct {
	ID    string
	Name  string
	Parts []Part
}

// Part is text, data or a file.
type Part struct {
	Text      string         `json:"text,omitempty"`
	Data      jsontext.Value `json:"data,omitzero"` // with its exact digits
	File      *File          `json:"file,omitzero"`
	continues bool           // it is a chunk of the part before it
}

// File is a file in a reply. A URL is never fetched.
type File struct {
	Name      string `json:"name,omitempty"`
	MediaType string `json:"mediaType,omitempty"`
	URL       string `json:"url,omitempty"`
	Bytes     []byte `json:"bytes,omitempty"`
}

func (p Part) isText() bool { return p.Data == nil && p.File == nil }

// Joined returns the artifact's parts with chunks of text made whole.
func (a Artifact) Joined() []Part {
	var parts []Part
	var text strings.Builder
	for i, part := range a.Parts {
		if i == 0 || !part.continues || !part.isText() || !a.Parts[i-1].isText() {
			text.Reset()
			parts = append(parts, part)
		}
		text.WriteString(part.Text)
		parts[len(parts)-1].Text = text.String()
	}
	return parts
}

// Parts returns the whole reply: the status message, then the artifacts.
func (t Task) Parts() []Part {
	parts := slices.Clone(t.Message)
	for _, artifact := range t.Artifacts {
		parts = append(parts, artifact.Joined()...)
	}
	return parts
}

// Refusal is how a Kovrex agent declines a task.
type Refusal struct {
	Refused bool   `json:"refused"`
	Reason  string `json:"refusal_reason"`
	Code    string `json:"refusal_code"`
}

// Refusal returns the refusal among the reply's data, or nil.
func (t Task) Refusal() *Refusal {
	for _, part := range t.Parts() {
		var refusal Refusal
		if part.Data != nil && json.Unmarshal(part.Data, &refusal, wire.Lenient) == nil && refusal.Refused {
			return &refusal
		}
	}
	return nil
}
