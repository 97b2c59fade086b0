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
	"github.com/kelpie-tui/kelpie/internal/jsondoc"
	"github.com/kelpie-tui/kelpie/internal/secret"
	"github.com/kelpie-tui/kelpie/internal/words"
)

// version is that of the format. A later kelpie must go on reading it.
const version = 1

// How much of a request and of a reply is kept, in bytes, and of a timeline, in changes of state.
const maxRequest, maxReply, maxMoments = 256 << 10, 16 << 10, 100

// Record is one past call, with its secrets masked.
type Record struct {
	Version int        `json:"version"`
	At      time.Time  `json:"at"`
	Action  a2a.Action `json:"action"`
	Request Request    `json:"request"`

	State        a2a.State        `json:"state"` // as last seen; "" if no answer came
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

// keeper scrubs what it is given, until its room is used up.
type keeper struct {
	room    int
	mask    func(string) string
	clipped bool
}

func (k *keeper) text(text string) string {
	text = k.mask(text[:min(len(text), k.room+4096)]) // with enough beyond the cut to know a secret that lies across it
	if text = secret.Scrub(text); len(text) > k.room {
		text, k.clipped = strings.ToValidUTF8(text[:k.room], ""), true
	}
	k.room -= len(text)
	return text
}

func (k *keeper) data(values ...jsontext.Value) (kept []jsontext.Value) {
	for _, value := range values {
		if len(value) > k.room {
			k.clipped = true
		} else if node, err := jsondoc.Parse([]byte(k.mask(string(value)))); err == nil {
			secret.ScrubJSON(node)
			kept, k.room = append(kept, node.JSON()), k.room-len(value)
		}
	}
	return kept
}

// Of returns the record of a turn as it stands.
func Of(client *a2a.Client, turn *a2a.Turn) Record {
	m, p, log := turn.Message, turn.Progress(), client.Wire.Log
	sent, got := keeper{room: maxRequest, mask: log.Mask}, keeper{room: maxReply, mask: log.Mask}
	request := Request{
		Text: sent.text(m.Text), Data: sent.data(m.Data...), Skill: m.Skill, TaskID: m.TaskID, ContextID: m.ContextID,
		Headers: log.MaskHeader(turn.Headers), Dialect: turn.Choice.Dialect, Binding: turn.Choice.Binding,
	}
	if metadata := sent.data(m.Metadata); len(metadata) > 0 {
		request.Metadata = metadata[0]
	}
	for _, file := range m.Files {
		request.Files = append(request.Files, sent.text(file.Source()))
	}
	if request.Clipped = sent.clipped; m.Credential {
		request.Text, request.Data = secret.Masked, nil
	}
	r := Record{
		Version: version, At: turn.Started, Action: turn.Action, Request: request,
		State: p.State, TaskID: p.ID, ContextID: p.ContextID, Dialect: p.Dialect, Binding: p.Binding, TraceID: turn.Trace,
		TookMs: p.Took.Milliseconds(), FirstEventMs: p.FirstEvent.Milliseconds(), Timeline: Moments(turn.Action, p.Task),
	}
	if p.Open {
		r.State = cmp.Or(r.State, a2a.Submitted) // no answer yet is not no answer
	}
	if p.Err != nil {
		r.Error = got.text(p.Err.Error())
	}
	r.Data = got.data(p.Data()...)
	for _, part := range p.Parts() {
		if part.File != nil && got.room > 0 {
			r.Files = append(r.Files, got.text(part.File.String()))
		}
	}
	r.Text = got.text(p.Text())
	r.Clipped = got.clipped
	return r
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
	parts := []string{r.Text}
	for _, data := range r.Data {
		parts = append(parts, string(data))
	}
	for _, file := range r.Files {
		parts = append(parts, filepath.Base(file))
	}
	return words.Clip(strings.Join(parts, " "), 200)
}
