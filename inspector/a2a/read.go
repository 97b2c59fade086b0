package a2a

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	jsonv1 "github.com/go-json-experiment/json/v1"

	"github.com/kelpie-tui/kelpie/card"
	"github.com/kelpie-tui/kelpie/inspector/content"
	"github.com/kelpie-tui/kelpie/inspector/wire"
	"github.com/kelpie-tui/kelpie/internal/jsondoc"
	"github.com/kelpie-tui/kelpie/internal/words"
)

const maxFlags = 10

// maxValues is lower than jsondoc's, as each item of a list gets a wide struct, whatever its type.
const maxValues = 500_000

// tolerant reads on past a field of the wrong type, and reports the first.
var tolerant = json.JoinOptions(jsondoc.Lenient, jsonv1.ReportErrorsWithLegacySemantics(true))

// Event is one reply or one event of a stream, whatever its dialect.
type Event struct {
	Kind      EventKind      `json:"event"`
	TaskID    string         `json:"taskId,omitempty"`
	ContextID string         `json:"contextId,omitempty"`
	State     State          `json:"state,omitempty"`
	Dated     time.Time      `json:"timestamp,omitzero"`
	Message   []content.Part `json:"message,omitempty"`
	Artifacts []Artifact     `json:"artifacts,omitempty"`
	Append    bool           `json:"append,omitzero"`
	LastChunk bool           `json:"lastChunk,omitzero"`

	asked  string
	answer []content.Part // the agent's last message in a task's history
}

// EventKind is what an Event carries.
type EventKind string

// The kinds, as 0.3 names them.
const (
	WholeTask      EventKind = "task"
	BareMessage    EventKind = "message"
	StatusUpdate   EventKind = "status-update"
	ArtifactUpdate EventKind = "artifact-update"
)

// reader reads one entry from its exact bytes, and flags what breaks the rules of the route's dialect.
// a2a-go's own reading gives up at the first thing that it does not know, and rounds numbers.
type reader struct {
	Route
	entry *wire.Entry
	quiet bool
}

func (r *reader) flag(format string, args ...any) {
	if text := fmt.Sprintf(format, args...); !r.Loose && !r.quiet && len(r.entry.Flags) < maxFlags && !slices.Contains(r.entry.Flags, text) {
		r.entry.Flags = append(r.entry.Flags, text)
	}
}

// proto reports whether the route's JSON is that of a protobuf: wrapped, untagged and in capitals.
func (r *reader) proto() bool { return r.Dialect == card.V10 || r.Binding != card.JSONRPC }

// payload returns the message without its envelope, or the error that it carries.
func (r *reader) payload() (jsontext.Value, error) {
	e, body := r.entry, r.entry.Exact()
	var outer envelope
	if err := json.Unmarshal(body, &outer, jsondoc.Lenient); err != nil {
		if _, isJSON := errors.AsType[*json.SemanticError](err); isJSON {
			return nil, fmt.Errorf("its reply is JSON, but not A2A: %s", e.Excerpt())
		} else if e.Unfinished() {
			return nil, errors.New("the stream ended in the middle of an event")
		}
		return nil, fmt.Errorf("its reply is not JSON: %s", e.Excerpt())
	}
	if e.Unfinished() {
		r.flag("the stream ends before the event's blank line, so clients that follow SSE drop it")
	}
	if media := e.Header.Get("Content-Type"); e.Kind == wire.Response && r.Binding != card.GRPC && !strings.Contains(media, "json") {
		r.flag("Content-Type is %q, not application/json", words.Clip(media, 60))
	}
	if e.Status > http.StatusOK && (r.Dialect == card.V10 || r.Binding == card.JSONRPC) {
		r.flag("the status is %d, not 200", e.Status)
	}
	if outer.Code.Kind() == '0' {
		outer.Error = body
	}
	if kind := outer.Error.Kind(); kind != 0 && kind != 'n' {
		return nil, r.failure(outer)
	}
	switch rpc := e.RequestID() != nil; {
	case outer.Result == nil && rpc && !bytes.Contains(body, []byte(`"status"`)):
		return nil, fmt.Errorf("its reply is JSON, but not JSON-RPC: %s", e.Excerpt())
	case outer.Result == nil && rpc:
		r.flag("it has no JSON-RPC envelope")
		fallthrough
	case outer.Result == nil:
		return body, nil
	case rpc && scalar(outer.JSONRPC) != "2.0":
		r.flag(`jsonrpc is not "2.0"`)
	}
	if id := e.RequestID(); id != nil && !bytes.Equal(id, outer.ID) {
		r.flag("its JSON-RPC id is not the request's")
	}
	return outer.Result, nil
}

func (r *reader) failure(outer envelope) error {
	var refusal wire.RPCError
	if json.Unmarshal(r.entry.Secrets().MaskJSON(outer.Error), &refusal, jsondoc.Lenient) == nil && refusal.Code < 0 {
		return &refusal
	} else if r.Binding == card.JSONRPC {
		r.flag("error is not an object with a JSON-RPC code and a message")
	}
	return fmt.Errorf("it answered with an error: %s", r.entry.Excerpt())
}

func (r *reader) object() (*object, error) {
	payload, err := r.payload()
	if err != nil {
		return nil, err
	}
	if err := jsondoc.CheckCount(payload, maxValues, "data", "metadata"); err != nil { // those stay text
		return nil, fmt.Errorf("its reply is %w", err)
	}
	o := new(object)
	if mistyped, ok := errors.AsType[*jsonv1.UnmarshalTypeError](json.Unmarshal(payload, o, tolerant)); ok {
		r.flag("%s is a JSON %s, which is the wrong type", words.Clip(cmp.Or(mistyped.Field, "the result"), 80), words.Clip(mistyped.Value, 20))
	}
	return o, nil
}

// event reads a reply to any call that is about one task. wrapped says whether 1.0 would name its kind around it.
// The Event's Kind is "" for an event that kelpie does not know, which a stream survives.
func (r *reader) event(wrapped bool) (Event, error) {
	o, err := r.object()
	if err != nil {
		return Event{}, err
	}
	inner := cmp.Or(o.Task, o.StatusUpdate, o.ArtifactUpdate)
	if inner == nil && o.Status == nil && o.Artifacts == nil {
		inner = o.Message
	}
	event := r.read(cmp.Or(inner, o), o.StatusUpdate != nil)
	switch {
	case event.Kind == "" && r.entry.Kind == wire.Event:
		r.flag("it is no task, message or update, and is skipped")
	case event.Kind == "":
		return event, fmt.Errorf("its reply is neither a task nor a message: %s", r.entry.Excerpt())
	case r.proto() && wrapped && inner == nil:
		r.flag("%s puts it inside a field that names its kind, such as task", r.Route)
	case !r.proto() && inner != nil:
		r.flag("it is wrapped as in A2A 1.0, but the call was in %s", r.Dialect)
	case !r.proto() && r.Dialect != card.V01 && o.Kind != string(event.Kind):
		r.flag("kind is %q, not %q", words.Clip(o.Kind, 40), event.Kind)
	}
	r.entry.Gist, r.entry.Bad = event.gist(), event.State == Failed || event.State == Rejected
	return event, nil
}

func (e Event) gist() string {
	switch e.Kind {
	case WholeTask:
		return "task " + ShortID(e.TaskID) + " " + string(e.State)
	case StatusUpdate:
		return "status " + string(e.State)
	case ArtifactUpdate:
		return map[bool]string{false: "artifact ", true: "chunk "}[e.Append] + words.Clip(cmp.Or(e.Artifacts[0].Name, textOf(e.Artifacts[0].Parts)), 40)
	}
	return string(e.Kind)
}

func (r *reader) read(o *object, isUpdate bool) Event {
	e := Event{TaskID: cmp.Or(o.TaskID, o.SnakeTaskID, scalar(o.ID)), ContextID: cmp.Or(o.ContextID, o.SessionID, o.SnakeContextID)}
	if o.SnakeTaskID+o.SnakeContextID != "" {
		r.flag("its keys are in snake_case, not camelCase")
	}
	switch {
	case o.Artifact != nil:
		e.Kind, e.Artifacts = ArtifactUpdate, []Artifact{r.artifact(o.Artifact)}
		e.Append, e.LastChunk = o.Append || o.Artifact.Append, o.LastChunk || o.Artifact.LastChunk
	case o.Status != nil && o.Artifacts == nil && (isUpdate || r.isStatusUpdate(o)):
		e.Kind = StatusUpdate
		r.status(&e, o.Status)
		if !r.proto() && e.State.Ended() && (o.Final == nil || !*o.Final) {
			r.flag("the last status lacks final: true")
		}
	case o.Status != nil || o.Artifacts != nil || o.Kind == string(WholeTask):
		e.Kind = WholeTask
		r.task(&e, o)
	case o.Role != "" || o.Parts != nil || o.Content != nil:
		e.Kind, e.TaskID, e.Message = BareMessage, cmp.Or(o.TaskID, o.SnakeTaskID), r.message(o)
		return e
	default:
		return e
	}
	if e.TaskID == "" {
		r.flag("the task has no id")
	}
	if e.ContextID == "" && r.Dialect != card.V01 && (r.Dialect != card.V10 || e.Kind != WholeTask) {
		r.flag("contextId is missing")
	}
	return e
}

// isStatusUpdate tells one from a task, which also has a status.
func (r *reader) isStatusUpdate(o *object) bool {
	if o.Kind != "" {
		return o.Kind == string(StatusUpdate)
	}
	return o.TaskID != "" || o.Final != nil || r.Dialect == card.V01 && r.entry.Kind == wire.Event
}

func (r *reader) task(e *Event, o *object) {
	r.status(e, cmp.Or(o.Status, new(status)))
	stored := folder{secrets: r.entry.Secrets()}
	for _, from := range slices.DeleteFunc(o.Artifacts, func(a *artifact) bool { return a == nil }) {
		next := r.artifact(from)
		stored.artifactFor(next, from.Append, true).add(next.Parts, from.Append, wereChunks(next.Parts), stored.secrets)
	}
	e.Artifacts = stored.snapshot().Artifacts
	history := slices.DeleteFunc(o.History, func(m *object) bool { return m == nil })
	quiet := &reader{r.Route, r.entry, true} // the user's own messages are not the agent's fault
	for i, message := range history {
		if fromAgent := strings.HasSuffix(strings.ToLower(message.Role), "agent"); !fromAgent && e.asked == "" {
			e.asked = textOf(quiet.message(message))
		} else if fromAgent && i == len(history)-1 {
			e.answer = quiet.message(message)
		}
	}
}

func (r *reader) status(e *Event, s *status) {
	name, capitals := strings.CutPrefix(s.State, "TASK_STATE_")
	e.State = State(strings.Replace(strings.ReplaceAll(strings.ToLower(name), "_", "-"), "cancelled", "canceled", 1)) // as the proto of 0.3 spells it
	switch {
	case s.State == "":
		r.flag("status.state is missing")
		e.State = Unknown
	case e.State == "unspecified":
		e.State = Unknown
	case !slices.Contains(States[:slices.Index(States, Refused)], e.State):
		r.flag("the state %q is not one of A2A's", words.Clip(s.State, 40))
		e.State = Unknown
	case capitals != r.proto() || !capitals && s.State != string(e.State):
		r.flag("the state %q is not spelt as in %s", s.State, r.Route)
	}
	if s.Message != nil {
		e.Message = r.message(s.Message)
	}
	var err error
	if e.Dated, err = time.Parse(time.RFC3339, s.Timestamp); err != nil && s.Timestamp != "" {
		r.flag("the timestamp is not RFC 3339 with a time zone")
	}
}
