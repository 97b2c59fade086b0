package a2a

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/kelpie-tui/kelpie/card"
	"github.com/kelpie-tui/kelpie/inspector/content"
	"github.com/kelpie-tui/kelpie/inspector/wire"
	"github.com/kelpie-tui/kelpie/internal/secret"
)

// overhead is what a part or a moment costs beyond its content, so that an endless stream of empty ones also meets the limit.
const overhead = 100

// folder builds a Task from events. Its slices are only appended to or replaced, so a snapshot need copy little.
type folder struct {
	task      Task
	artifacts []*joiner
	places    map[string]int // by an artifact's own id
	latest    map[string]int // by the id that the agent gave, which 0.1 repeats
	secrets   secret.Values
	size      int
}

// joiner is an artifact whose last part may still grow.
type joiner struct {
	id, name string
	whole    []content.Part
	last     *content.Part
	text     strings.Builder
	size     int
	closed   bool           // it has had its last chunk
	parts    []content.Part // whole and last together; nil when that is out of date
}

// add appends parts. With continues, the first is a chunk of the one before, if both are text or the same file. With chunked, so is any later text.
func (j *joiner) add(parts []content.Part, continues, chunked bool, secrets secret.Values) {
	j.parts = nil
	for i, part := range parts {
		j.size += sizeOf(part)
		switch {
		case (continues || chunked && i > 0) && j.last != nil && j.last.IsText() && part.IsText():
			j.size -= overhead
			j.join(part.Text, secrets)
		case continues && j.last != nil && sameFile(j.last.File, part.File):
			grown := *j.last.File
			grown.Bytes = append(grown.Bytes, part.File.Bytes...)
			j.last = &content.Part{File: &grown}
		default:
			j.text.Reset()
			if j.last != nil {
				j.whole = append(j.whole, *j.last)
			}
			j.last = &part
		}
		continues = false
	}
}

func (j *joiner) join(chunk string, secrets secret.Values) {
	if j.text.Len() == 0 {
		j.text.WriteString(j.last.Text)
	}
	seam := max(j.text.Len()-secrets.Longest(), 0)
	j.text.WriteString(chunk)
	// A model repeats a secret a few letters at a time.
	if whole := j.text.String(); secrets.Mask(whole[seam:]) != whole[seam:] {
		j.text.Reset()
		j.text.WriteString(whole[:seam] + secrets.Mask(whole[seam:]))
	}
	j.last = &content.Part{Text: j.text.String()}
}

func sameFile(f, next *content.File) bool {
	return f != nil && next != nil && f.URL+next.URL == "" && cmp.Or(next.Name, f.Name) == f.Name && cmp.Or(next.MediaType, f.MediaType) == f.MediaType
}

func sizeOf(p content.Part) int {
	if p.File != nil {
		return overhead + len(p.File.Bytes) + len(p.File.Name) + len(p.File.URL)
	}
	return overhead + len(p.Text) + len(p.Data)
}

func (j *joiner) artifact() Artifact {
	if j.parts == nil && j.last != nil {
		j.parts = append(slices.Clip(j.whole), *j.last)
	}
	return Artifact{j.id, j.name, j.parts}
}

func (f *folder) snapshot() Task {
	task := f.task
	task.Timeline, task.Flags, task.Warnings = slices.Clip(task.Timeline), slices.Clip(task.Flags), slices.Clip(task.Warnings)
	if len(f.artifacts) > 0 && (task.State.Underway() || task.State == Interrupted) {
		task.Message = nil // it is a note, which the timeline has
	}
	task.Artifacts = make([]Artifact, len(f.artifacts))
	for i, j := range f.artifacts {
		task.Artifacts[i] = j.artifact()
	}
	return task
}

// fold takes in one event. flag is told what breaks the protocol across events.
func (f *folder) fold(e Event, flag func(string, ...any)) error {
	task := &f.task
	if task.ID != "" && e.TaskID != "" && e.TaskID != task.ID {
		flag("its task id is not that of the earlier events")
	}
	task.ID, task.ContextID, task.Asked = cmp.Or(task.ID, e.TaskID), cmp.Or(task.ContextID, e.ContextID), cmp.Or(task.Asked, e.asked)
	for _, from := range e.Artifacts {
		f.addArtifact(from, e, flag)
	}
	switch e.Kind {
	case BareMessage:
		if task.State.Ended() { // against the protocol, but part of the answer
			e.Message, f.size = append(slices.Clip(task.Message), e.Message...), f.size+overhead*len(task.Message)
		}
		f.say(cmp.Or(task.State, Completed), e)
	case ArtifactUpdate:
		if task.State == Completed && (Task{Artifacts: e.Artifacts}).Refusal() != nil {
			f.enter(Moment{State: Refused, Seen: time.Now()})
		}
	case StatusUpdate, WholeTask:
		// Some agents leave their answer only in the history.
		if len(e.Message)+len(f.artifacts) == 0 && !e.State.Underway() {
			e.Message = e.answer
		}
		f.say(e.State, e)
	}
	if f.size > wire.MaxReply {
		return &wire.TooLarge{What: "the reply", Limit: wire.MaxReply}
	}
	return nil
}

// say enters a state with what the agent said. What it says while at work is kept as a note, since the next status replaces it.
func (f *folder) say(state State, e Event) {
	task := &f.task
	moment := Moment{State: state, Seen: time.Now(), Dated: e.Dated}
	if len(e.Message) > 0 {
		if state.Underway() && !slices.EqualFunc(e.Message, task.Message, samePart) { // a poll repeats it
			moment.Note = noteOf(e.Message)
		}
		task.Message = e.Message
	} else if !state.Underway() && (len(f.artifacts) > 0 || task.State.Waiting() && state != task.State) {
		task.Message = nil // it was a note of progress or a question, and not the answer
	}
	if state == Completed && f.refuses(e) {
		moment.State = Refused
	}
	f.enter(moment)
}

// refuses looks for a refusal in all of a task as it completes, and from then on only in what is new.
func (f *folder) refuses(e Event) bool {
	known := Task{Message: e.Message, Artifacts: e.Artifacts}
	if !f.task.State.Ended() {
		known.Artifacts = f.snapshot().Artifacts
		known.Message = f.task.Message
	}
	return f.task.State == Refused || known.Refusal() != nil
}

func (f *folder) enter(moment Moment) {
	if task := &f.task; moment.State != task.State || moment.Note != "" {
		task.State, task.Timeline, f.size = moment.State, append(task.Timeline, moment), f.size+overhead+len(moment.Note)
	}
}

func samePart(p, q content.Part) bool { return p.Text == q.Text && slices.Equal(p.Data, q.Data) }

func noteOf(parts []content.Part) string {
	texts := make([]string, len(parts))
	for i, part := range parts {
		if texts[i] = part.Text + string(part.Data); part.File != nil {
			texts[i] = part.File.String()
		}
	}
	return strings.Join(texts, "\n")
}

// artifactFor returns the artifact to add parts to: the one that they append to, an empty one in place of the one that
// they replace, or a new one. With unique, ids may repeat, so nothing is replaced.
func (f *folder) artifactFor(from Artifact, appends, unique bool) *joiner {
	if f.places == nil {
		f.places, f.latest = map[string]int{}, map[string]int{}
	}
	if i, begun := f.latest[from.ID]; begun && appends {
		return f.artifacts[i]
	}
	j := &joiner{id: from.ID, name: from.Name}
	i, taken := f.places[from.ID]
	if taken && !unique {
		j.name, f.size = cmp.Or(from.Name, f.artifacts[i].name), f.size-f.artifacts[i].size
		f.artifacts[i] = j
		return j
	}
	if i = len(f.artifacts); taken {
		j.id += "#" + strconv.Itoa(i)
	}
	f.places[j.id], f.latest[from.ID] = i, i
	f.artifacts, f.size = append(f.artifacts, j), f.size+overhead+len(j.id)+len(j.name)
	return j
}

func (f *folder) addArtifact(from Artifact, e Event, flag func(string, ...any)) {
	_, begun := f.latest[from.ID]
	// 0.1 has only an index, which most agents leave at 0.
	j := f.artifactFor(from, e.Append, e.Kind == ArtifactUpdate && (from.ID == "" || f.task.Dialect == card.V01))
	if e.Append && !begun {
		flag("it appends to an artifact that was never begun")
	} else if j.closed {
		flag("it appends to an artifact after its last chunk")
	}
	f.size -= j.size
	j.add(from.Parts, e.Append, false, f.secrets)
	j.closed, f.size = e.LastChunk, f.size+j.size
}
