package a2a

import (
	"cmp"
	"slices"
	"time"

	sdk "github.com/a2aproject/a2a-go/v2/a2a"
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/kelpie-tui/kelpie/inspector/wire"
)

// apply folds one event into the task. raw is the same event as it came over the wire.
func (t *Turn) apply(event sdk.Event, raw []byte) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	info, task, reader := event.TaskInfo(), &t.task, &partReader{raw: raw, mask: t.mask}
	task.ID, task.ContextID = cmp.Or(string(info.TaskID), task.ID), cmp.Or(info.ContextID, task.ContextID)
	switch event := event.(type) {
	case *sdk.Message:
		task.Message = reader.parts(event.Parts)
		if task.State == "" {
			t.enter(Completed)
		}
	case *sdk.TaskStatusUpdateEvent:
		t.setStatus(event.Status, reader)
	case *sdk.TaskArtifactUpdateEvent:
		t.addArtifact(event.Artifact, event.Append, reader)
	case *sdk.Task:
		t.setStatus(event.Status, reader)
		for _, artifact := range event.Artifacts {
			t.addArtifact(artifact, false, reader)
		}
		// Some agents leave their answer only in the history.
		if last := len(event.History) - 1; len(task.Message)+len(task.Artifacts) == 0 && last >= 0 && event.History[last] != nil && event.History[last].Role == sdk.MessageRoleAgent {
			task.Message = (&partReader{mask: t.mask}).parts(event.History[last].Parts)
		}
	}
	if t.size > wire.MaxReply {
		return &wire.TooLarge{What: "the reply", Limit: wire.MaxReply}
	}
	return nil
}

func (t *Turn) setStatus(status sdk.TaskStatus, reader *partReader) {
	state := State(cmp.Or(wire.StateName(string(status.State)), "unknown"))
	if status.Message != nil {
		t.task.Message = reader.parts(status.Message.Parts)
	} else if !state.Underway() && len(t.task.Artifacts) > 0 {
		t.task.Message = nil // it was a note of progress, and the artifacts are the answer
	}
	t.enter(state)
}

func (t *Turn) enter(state State) {
	if state != t.task.State {
		t.task.State, t.task.Timeline = state, append(t.task.Timeline, Moment{state, time.Since(t.Started)})
	}
}

func (t *Turn) addArtifact(from *sdk.Artifact, appended bool, reader *partReader) {
	if from == nil {
		return
	}
	i, seen := t.artifacts[from.ID]
	if !seen || from.ID == "" && !appended {
		i = len(t.task.Artifacts)
		t.artifacts[from.ID], t.task.Artifacts = i, append(t.task.Artifacts, Artifact{ID: string(from.ID)})
	}
	artifact, parts := &t.task.Artifacts[i], reader.parts(from.Parts)
	if !appended {
		t.size -= sizeOf(artifact.Parts)
		artifact.Parts = nil
	} else if len(parts) > 0 {
		parts[0].continues = true
	}
	artifact.Name, artifact.Parts = cmp.Or(from.Name, artifact.Name), append(artifact.Parts, parts...)
	t.size += sizeOf(parts)
}

func sizeOf(parts []Part) (size int) {
	for _, part := range parts {
		if size += 64 + len(part.Text) + len(part.Data); part.File != nil {
			size += len(part.File.Bytes)
		}
	}
	return size
}

// partReader converts the parts of one event. It takes data from the wire, as the SDK rounds numbers and sorts keys.
type partReader struct {
	raw  []byte
	data []jsontext.Value
	mask func(string) string
}

func (r *partReader) parts(from sdk.ContentParts) []Part {
	var parts []Part
	for _, part := range slices.DeleteFunc(slices.Clone(from), func(p *sdk.Part) bool { return p == nil }) {
		switch content := part.Content.(type) {
		case sdk.Text:
			parts = append(parts, Part{Text: r.mask(string(content))})
		case sdk.Data:
			parts = append(parts, Part{Data: r.nextData(content)})
		default:
			parts = append(parts, Part{File: &File{part.Filename, part.MediaType, string(part.URL()), part.Raw()}})
		}
	}
	return parts
}

func (r *partReader) nextData(rounded sdk.Data) jsontext.Value {
	if r.raw != nil {
		var event rawEvent
		if json.Unmarshal(r.raw, &event, wire.Lenient) == nil {
			r.data = event.appendData(nil)
		}
		r.raw = nil
	}
	if len(r.data) == 0 {
		data, _ := json.Marshal(rounded.Value, json.Deterministic(true)) // it came from JSON
		return jsontext.Value(r.mask(string(data)))
	}
	next := r.data[0]
	r.data = r.data[1:]
	return next
}

// rawEvent is every place where an event of any dialect holds parts.
type rawEvent struct {
	Result         *rawEvent   `json:"result"`
	Task           *rawEvent   `json:"task"`
	StatusUpdate   *rawEvent   `json:"statusUpdate"`
	ArtifactUpdate *rawEvent   `json:"artifactUpdate"`
	Status         *rawEvent   `json:"status"`
	Message        *rawEvent   `json:"message"`
	Artifact       *rawEvent   `json:"artifact"`
	Artifacts      []*rawEvent `json:"artifacts"`
	Parts          []struct {
		Data jsontext.Value `json:"data"`
	} `json:"parts"`
}

// appendData lists the data parts in the order that apply reads them.
func (e *rawEvent) appendData(all []jsontext.Value) []jsontext.Value {
	if e == nil {
		return all
	}
	for _, inner := range append([]*rawEvent{e.Result, e.Task, e.StatusUpdate, e.ArtifactUpdate, e.Status, e.Message, e.Artifact}, e.Artifacts...) {
		all = inner.appendData(all)
	}
	for _, part := range e.Parts {
		if part.Data != nil && part.Data.Kind() != 'n' {
			all = append(all, part.Data)
		}
	}
	return all
}
