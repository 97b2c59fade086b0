package a2a

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/kelpie-tui/kelpie/inspector/wire"
	"github.com/kelpie-tui/kelpie/internal/words"
)

// overhead is what a part or a moment costs beyond its content, so that an endless stream of empty ones also meets the limit.
const overhead = 100

// folder builds a Task from events. Its slices are only appended to or replaced, so a snapshot need copy little.
type folder struct {
	task      Task
	artifacts []*joiner
	places    map[string]int
	size      int
}

// joiner is an artifact whose last part may still grow.
type joiner struct {
	id, name string
	whole    []Part
	last     *Part
	text     strings.Builder
	size     int
	closed   bool   // it has had its last chunk
	parts    []Part // whole and last together; nil when that is out of date
}

// add appends parts. With continues, the first is a chunk of the one before, if both are text or the same file.
func (j *joiner) add(parts []Part, continues bool) {
	j.parts = nil
	for _, part := range parts {
		switch j.size += part.size(); {
		case continues && j.last != nil && j.last.IsText() && part.IsText():
			j.size -= overhead
			if j.text.Len() == 0 {
				j.text.WriteString(j.last.Text)
			}
			j.text.WriteString(part.Text)
			j.last = &Part{Text: j.text.String()}
		case continues && j.last != nil && j.last.File.continuedBy(part.File):
			grown := *j.last.File
			grown.Bytes = append(grown.Bytes, part.File.Bytes...)
			j.last = &Part{File: &grown}
		default:
			if j.text.Reset(); j.last != nil {
				j.whole = append(j.whole, *j.last)
			}
			j.last = &part
		}
		continues = false
	}
}

func (f *File) continuedBy(next *File) bool {
	return f != nil && next != nil && f.URL+next.URL == "" && cmp.Or(next.Name, f.Name) == f.Name && cmp.Or(next.MediaType, f.MediaType) == f.MediaType
}

func (p Part) size() int {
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
		if task.State == Completed {
			f.say(Completed, e) // it may be a refusal that comes late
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
		if state.Underway() && !slices.EqualFunc(e.Message, task.Message, Part.equal) { // a poll repeats it
			moment.Note = noteOf(e.Message)
		}
		task.Message = e.Message
	} else if !state.Underway() && (len(f.artifacts) > 0 || task.State.Waiting() && state != task.State) {
		task.Message = nil // it was a note of progress or a question, and not the answer
	}
	if state == Completed && f.snapshot().Refusal() != nil {
		moment.State = Refused
	}
	f.enter(moment)
}

func (f *folder) enter(moment Moment) {
	if task := &f.task; moment.State != task.State || moment.Note != "" {
		task.State, task.Timeline, f.size = moment.State, append(task.Timeline, moment), f.size+overhead+len(moment.Note)
	}
}

func (p Part) equal(q Part) bool { return p.Text == q.Text && slices.Equal(p.Data, q.Data) }

func noteOf(parts []Part) string {
	texts := make([]string, len(parts))
	for i, part := range parts {
		if texts[i] = part.Text + string(part.Data); part.File != nil {
			texts[i] = part.File.String()
		}
	}
	return strings.Join(texts, "\n")
}

func (f File) String() string {
	return strings.Join(strings.Fields(words.Clip(f.Name, 200)+" "+words.Clip(f.MediaType, 100)+" "+cmp.Or(words.Clip(f.URL, 2000), words.Size(len(f.Bytes)))), " ")
}

func (f *folder) addArtifact(from Artifact, e Event, flag func(string, ...any)) {
	i, seen := f.places[from.ID]
	if !seen || from.ID == "" && !e.Append {
		if f.places == nil {
			f.places = map[string]int{}
		}
		i = len(f.artifacts)
		f.places[from.ID], f.artifacts, f.size = i, append(f.artifacts, &joiner{id: from.ID}), f.size+overhead+len(from.ID)+len(from.Name)
	}
	j := f.artifacts[i]
	switch f.size -= j.size; {
	case !e.Append:
		j = &joiner{id: j.id, name: j.name}
		f.artifacts[i] = j
	case !seen:
		flag("it appends to an artifact that was never begun")
	case j.closed:
		flag("it appends to an artifact after its last chunk")
	}
	j.name, j.closed = cmp.Or(from.Name, j.name), e.LastChunk
	j.add(from.Parts, e.Append)
	f.size += j.size
}
