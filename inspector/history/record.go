package history

import (
	"cmp"
	"errors"
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/kelpie-tui/kelpie/card"
	"github.com/kelpie-tui/kelpie/inspector/a2a"
	"github.com/kelpie-tui/kelpie/inspector/mcp"
	"github.com/kelpie-tui/kelpie/inspector/wire"
	"github.com/kelpie-tui/kelpie/internal/secret"
	"github.com/kelpie-tui/kelpie/internal/words"
)

// version is that of the format. A later kelpie must go on reading it.
const version = 1

// How much of a request and of a reply is kept, in bytes, and of a timeline, in changes of state.
const maxRequest, maxReply, maxMoments = 256 << 10, 16 << 10, 100

// Record is one past call, with its secrets masked.
type Record struct {
	Version int       `json:"version"`
	At      time.Time `json:"at"`
	Action  string    `json:"action"` // the command: send, call, read, prompt, or one of those on a task
	Request Request   `json:"request"`

	State        a2a.State        `json:"state"`             // of a task, as last seen; "" if no answer came
	Outcome      mcp.Outcome      `json:"outcome,omitempty"` // in its place, for MCP
	TaskID       string           `json:"taskId"`
	ContextID    string           `json:"contextId"`
	Dialect      card.Dialect     `json:"dialect"`
	Binding      string           `json:"binding"`
	TraceID      string           `json:"traceId"`
	TookMs       int64            `json:"tookMs"`
	FirstEventMs int64            `json:"firstEventMs"`
	Timeline     []Moment         `json:"timeline"`
	Text         string           `json:"text"`
	Data         []jsontext.Value `json:"data"`
	Files        []string         `json:"files,omitempty"` // described; their bytes are not kept
	Clipped      bool             `json:"clipped,omitzero"`
	Error        string           `json:"error,omitempty"`
}

// Request is what was sent.
type Request struct {
	Kind      mcp.Kind         `json:"kind,omitempty"` // for MCP, with the arguments as its one Data
	Name      string           `json:"name,omitempty"`
	Answers   []mcp.Answer     `json:"answers,omitempty"`
	Text      string           `json:"text,omitempty"`
	Data      []jsontext.Value `json:"data,omitempty"`
	Files     []string         `json:"files,omitempty"` // paths and URLs
	Metadata  jsontext.Value   `json:"metadata,omitzero"`
	Skill     string           `json:"skill,omitempty"`
	TaskID    string           `json:"taskId,omitempty"`
	ContextID string           `json:"contextId,omitempty"`
	Headers   http.Header      `json:"headers,omitempty"`
	Dialect   card.Dialect     `json:"dialect,omitempty"` // if it was forced
	Binding   string           `json:"binding,omitempty"`
	Clipped   bool             `json:"clipped,omitzero"`
}

// Moment is a task's change of state.
type Moment struct {
	State a2a.State `json:"state"`
	At    time.Time `json:"at"` // when kelpie saw it, or for a task that it only asked about, the agent's time
}

// Moments returns the changes of state of a task that an action saw.
func Moments(action a2a.Action, task a2a.Task) []Moment {
	var moments []Moment
	for i, change := range task.Changes() {
		if moments = append(moments, Moment{change.State, change.Seen}); i == 0 && action != a2a.Send {
			moments[0].At = cmp.Or(change.Dated, change.Seen)
		}
	}
	return moments[max(len(moments)-maxMoments, 0):]
}

// Arguments returns those of an MCP request.
func (r Request) Arguments() jsontext.Value { return slices.Concat(r.Data...) }

// Script returns the command that makes the request again.
func (r Request) Script() (wire.Script, error) {
	if r.Kind != "" && !r.Clipped {
		return mcp.Script(r.Kind, r.Name, r.Arguments()), nil
	}
	m, err := r.Message()
	return m.Script(), err
}

// ErrClipped is why a large request cannot be sent again from the history, or saved.
var ErrClipped = errors.New("the request is larger than the 256 KiB that the history keeps; put its content in a file, and attach that")

// Message returns the request as a new message, outside any conversation. It reads the files again.
func (r Request) Message() (a2a.Message, error) {
	m := a2a.Message{Text: r.Text, Data: r.Data, Metadata: r.Metadata, Skill: r.Skill}
	if r.Clipped {
		return m, ErrClipped
	}
	err := m.Attach(r.Files...)
	return m, err
}

// Masked reports whether a secret has been taken out of the message.
func (r Request) Masked() bool {
	return strings.Contains(r.Text+string(r.Metadata), secret.Masked) ||
		slices.ContainsFunc(r.Data, func(data jsontext.Value) bool { return strings.Contains(string(data), secret.Masked) })
}

// Title returns the request on one line.
func (r Request) Title() string {
	parts := []string{r.Name, r.Text}
	for _, data := range r.Data {
		parts = append(parts, string(data))
	}
	for _, file := range r.Files {
		parts = append(parts, filepath.Base(file))
	}
	return words.Clip(strings.Join(parts, " "), 200)
}
