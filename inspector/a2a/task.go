package a2a

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/kelpie-tui/kelpie/card"
	"github.com/kelpie-tui/kelpie/inspector/content"
	"github.com/kelpie-tui/kelpie/internal/jsondoc"
)

// State is a task's state in the spelling of A2A 0.3, or one of the two that kelpie adds.
type State string

// The states.
const (
	Submitted     State = "submitted"
	Working       State = "working"
	InputRequired State = "input-required"
	AuthRequired  State = "auth-required"
	Completed     State = "completed"
	Canceled      State = "canceled"
	Failed        State = "failed"
	Rejected      State = "rejected"
	Unknown       State = "unknown"
	Refused       State = "refused"     // completed, with Kovrex's refusal in place of an answer
	Interrupted   State = "interrupted" // kelpie lost sight of it before it ended
)

// States lists them all.
var States = []State{Submitted, Working, InputRequired, AuthRequired, Completed, Canceled, Failed, Rejected, Unknown, Refused, Interrupted}

// Check returns an error unless s is one of the States.
func (s State) Check() error {
	if slices.Contains(States, s) {
		return nil
	}
	return fmt.Errorf("%q is not a state; choose from %s", s, strings.ReplaceAll(strings.Trim(fmt.Sprint(States), "[]"), " ", ", "))
}

// Waiting reports whether the task goes on with the user's next message.
func (s State) Waiting() bool { return s == InputRequired || s == AuthRequired }

// Underway reports whether the agent is still at work.
func (s State) Underway() bool { return s == "" || s == Submitted || s == Working }

// Ended reports whether the task is over for good.
func (s State) Ended() bool {
	return s == Completed || s == Canceled || s == Failed || s == Rejected || s == Refused
}

// Task is what is known of one task, or of one bare reply.
type Task struct {
	State     State
	ID        string
	ContextID string
	Dialect   card.Dialect
	Binding   string
	Asked     string // the first message in its history, where the agent gives that
	Timeline  []Moment
	Message   []content.Part // what the agent said with its latest state, or the bare reply
	Artifacts []Artifact

	Events     int
	FirstEvent time.Duration
	Flags      []string // how the replies break the protocol, each once
	Warnings   []string // how the message or the reply misses a schema, and what else to bear in mind
}

// Moment is a change of state, or a note of progress within one.
type Moment struct {
	State State
	Seen  time.Time // by kelpie
	Dated time.Time // by the agent; zero if it gave no time
	Note  string
}

// Artifact is one output of a task, with its chunks joined.
type Artifact struct {
	ID    string         `json:"artifactId"`
	Name  string         `json:"name"`
	Parts []content.Part `json:"parts"`
}

// Parts returns the whole reply: the status message, then the artifacts.
func (t Task) Parts() []content.Part {
	parts := slices.Clone(t.Message)
	for _, artifact := range t.Artifacts {
		parts = append(parts, artifact.Parts...)
	}
	return parts
}

// Text returns the text parts of the reply, each on its own line.
func (t Task) Text() string { return textOf(t.Parts()) }

func textOf(parts []content.Part) string {
	var texts []string
	for _, part := range parts {
		if part.IsText() {
			texts = append(texts, part.Text)
		}
	}
	return strings.Join(texts, "\n")
}

// Data returns the data parts of the reply.
func (t Task) Data() []jsontext.Value {
	var all []jsontext.Value
	for _, part := range t.Parts() {
		if part.Data != nil {
			all = append(all, part.Data)
		}
	}
	return all
}

// Changes returns the moments at which the state changed.
func (t Task) Changes() []Moment {
	var changes []Moment
	for i, moment := range t.Timeline {
		if i == 0 || moment.State != t.Timeline[i-1].State {
			changes = append(changes, moment)
		}
	}
	return changes
}

// Refusal is how a Kovrex agent declines a task.
type Refusal struct {
	Refused bool   `json:"refused"`
	Reason  string `json:"refusal_reason"`
	Code    string `json:"refusal_code"`
}

// Refusal returns the refusal among the reply's data, or nil.
func (t Task) Refusal() *Refusal {
	for _, data := range t.Data() {
		// A reason or a code of an odd type must not turn a refusal into a success.
		var said struct {
			Refused bool           `json:"refused"`
			Reason  jsontext.Value `json:"refusal_reason"`
			Code    jsontext.Value `json:"refusal_code"`
		}
		if bytes.Contains(data, []byte(`"refused"`)) && json.Unmarshal(data, &said, jsondoc.Lenient) == nil && said.Refused {
			return &Refusal{true, scalar(said.Reason), scalar(said.Code)}
		}
	}
	return nil
}

// scalar returns the value of a JSON string, "" for null, and the JSON of anything else.
func scalar(value jsontext.Value) string {
	if kind := value.Kind(); kind == 'n' || kind == '"' {
		text, _ := jsontext.AppendUnquote(nil, value) // null gives nothing
		return string(text)
	}
	return string(value)
}

// ShortID returns enough of an id to tell it from its neighbours: the end, as a UUIDv7 starts with the time.
func ShortID(id string) string {
	runes := []rune(id[max(0, len(id)-24):])
	return string(runes[max(0, len(runes)-6):])
}
