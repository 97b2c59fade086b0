package page

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/kelpie-tui/kelpie/inspector/a2a"
	"github.com/kelpie-tui/kelpie/inspector/content"
	"github.com/kelpie-tui/kelpie/internal/jsondoc"
	"github.com/kelpie-tui/kelpie/internal/secret"
	"github.com/kelpie-tui/kelpie/internal/words"
	"github.com/kelpie-tui/kelpie/themes"
	"github.com/kelpie-tui/kelpie/ui"
	"github.com/kelpie-tui/kelpie/ui/markdown"
)

// TaskState returns the badge of a task's state.
func TaskState(state a2a.State) Badge {
	word := string(state)
	switch {
	case state == "":
		return Badge{"×", "call failed", themes.Bad}
	case state == a2a.Completed:
		return Badge{"✓", word, themes.Good}
	case state.Underway():
		return Badge{"…", word, themes.Dim}
	case state.Waiting():
		return Badge{"●", word, themes.Warn}
	case state == a2a.Failed:
		return Badge{"×", word, themes.Bad}
	case state == a2a.Rejected:
		return Badge{"!", word, themes.Bad}
	case state == a2a.Refused:
		return Badge{"○", word, themes.Warn}
	case state == a2a.Canceled:
		return Badge{"○", word, themes.Dim}
	}
	return Badge{"?", word, themes.Warn}
}

// PartText returns a part of a reply for reading.
func PartText(part content.Part) string {
	switch {
	case part.Data != nil:
		return jsondoc.Indent(part.Data)
	case part.File != nil && part.File.URL != "":
		return "[link: " + part.File.String() + "]"
	case part.File != nil:
		return "[file: " + part.File.String() + "]"
	}
	return part.Text
}

// Identifiers names a turn's task, route and trace in full.
func Identifiers(turn *a2a.Turn, task a2a.Task) string {
	id := ""
	if task.ID != "" {
		id = "task " + words.Clip(task.ID, 200) + ", "
	}
	return fmt.Sprintf("%s%s, trace %s", id, a2a.Route{Dialect: task.Dialect, Binding: task.Binding}, turn.Trace)
}

// How much of a reply the conversation shows. The rest is a key away.
const shownStates, shownNotes, shownData, shownRows = 6, 6, 8 << 10, 24

// Turn lays out what was sent and what has come back. Its cost follows the number of parts, and hardly their size.
func Turn(turn *a2a.Turn, p a2a.Progress, raw bool) (doc ui.Doc) {
	const labelWidth = 7
	indent := ui.Spaces(labelWidth)
	doc.Add()
	asked(&doc, ui.Accent("you").Fit(labelWidth), turn, p)
	doc.Labelled(ui.Title("agent").Fit(labelWidth), states(p))
	if turn.Action == a2a.Cancel {
		p.Message, p.Artifacts, p.Timeline = nil, nil, nil // they are above, or a key away
	}
	notes(&doc, indent, p)
	if refusal := p.Refusal(); refusal != nil {
		doc.Labelled(indent, ui.Warn(words.Clip(cmp.Or(refusal.Reason, "It gives no reason."), 2000)))
	}
	if !p.State.Underway() {
		Parts(&doc, indent, p.Message, raw)
	}
	for _, artifact := range p.Artifacts {
		if len(p.Artifacts) > 1 && artifact.Name != "" {
			doc.Labelled(indent, ui.Dim("── "+words.Clip(artifact.Name, 100)))
		}
		Parts(&doc, indent, artifact.Parts, raw)
	}

	caution := func(text string) { doc.Labelled(ui.Join(indent, ui.Warn("! ")), ui.Plain(words.Sentence(text))) }
	for _, warning := range p.Warnings {
		caution(warning)
	}
	if len(p.Flags) > 0 {
		caution("against the protocol: " + strings.Join(p.Flags, "; "))
	}
	if errors.Is(p.Err, context.Canceled) {
		doc.Labelled(indent, ui.Dim("You stopped waiting. The agent may still be at work."))
	} else if p.Err != nil {
		doc.Labelled(indent, ui.Warn(words.Sentence(p.Err.Error())))
	}
	if !p.Running() {
		doc.Labelled(indent, ui.Dim("trace "+turn.Trace))
	}
	return doc
}

func asked(doc *ui.Doc, label ui.Line, turn *a2a.Turn, p a2a.Progress) {
	m := turn.Message
	switch {
	case turn.Action != a2a.Send:
		doc.Labelled(label, ui.Spaced(1, ui.Dim(string(turn.Action)), ui.Dim(map[bool]string{true: "task " + a2a.ShortID(m.TaskID)}[m.TaskID != ""]), ui.Plain(words.Clip(m.Text+p.Asked, 200))))
		return
	case m.Credential:
		doc.Labelled(label, ui.Plain(secret.Masked))
		return
	case m.Text != "":
		doc.Block(label, m.Text, ui.Plain)
		label = ui.Spaces(label.Width())
	}
	for _, attachment := range Attachments(m) {
		doc.Labelled(label, attachment.Line())
		label = ui.Spaces(label.Width())
	}
}

func states(p a2a.Progress) (line ui.Line) {
	changes := p.Changes()
	if len(changes) == 0 {
		return map[bool]ui.Line{true: ui.Dim("… sent"), false: TaskState("").Line()}[p.Open]
	}
	if len(changes) > shownStates {
		line, changes = ui.Dim("… › "), changes[len(changes)-shownStates:]
	}
	for _, change := range changes[:len(changes)-1] {
		line = ui.Join(line, ui.Dim(string(change.State)+" › "))
	}
	if line = ui.Join(line, TaskState(p.State).Line()); p.Running() {
		return line
	}
	return ui.Join(line, ui.Dim("  "+words.Elapsed(p.Took)))
}

// notes appends the last of what the agent said while at work.
func notes(doc *ui.Doc, indent ui.Line, p a2a.Progress) {
	var last []string
	count := 0
	for _, moment := range slices.Backward(p.Timeline) {
		// The last note stands as the answer if there is no other.
		if moment.Note == "" || count == 0 && !p.State.Underway() && len(p.Message) == 1 && p.Message[0].Text == moment.Note {
			continue
		}
		if count++; count <= shownNotes {
			last = append(last, moment.Note)
		}
	}
	if count > shownNotes {
		doc.Labelled(indent, ui.Dim("… "+words.Count(count-shownNotes, "earlier note")+"; "), ui.Hint("ctrl-d", "has them"))
	}
	for _, note := range slices.Backward(last) {
		doc.Block(ui.Join(indent, ui.Dim("· ")), note, ui.Dim)
	}
}

// Parts appends text as Markdown unless it is wanted raw, the start of data, and a line for a file.
func Parts(doc *ui.Doc, indent ui.Line, parts []content.Part, raw bool) {
	for _, part := range parts {
		switch {
		case part.File != nil && part.File.URL != "":
			doc.Labelled(indent, ui.Spaced(2, ui.Accent("link"), ui.Plain(part.File.String())))
		case part.File != nil:
			doc.Labelled(indent, ui.Spaced(2, ui.Accent("file"), ui.Plain(part.File.String()), ui.Hint("ctrl-d", "saves it")))
		case len(part.Data) > shownData:
			doc.Labelled(indent, ui.Plain(words.Clip(string(part.Data[:shownData]), 200)))
			doc.Labelled(indent, ui.Dim("… "+words.Size(len(part.Data))+" of data; "), ui.Hint("ctrl-d", "opens it"))
		case part.Data != nil:
			doc.Chunks(indent, string(part.Data), func(string) ui.Layout { return dataLayout })
		case raw:
			doc.Block(indent, part.Text, ui.Plain)
		default:
			markdown.Append(doc, indent, part.Text)
		}
	}
}

func dataLayout(data string, _ int) (doc ui.Doc) {
	readable := jsontext.Value(data)
	_ = readable.Format() // drops needless escapes, and leaves what it cannot read
	lines := strings.Split(jsondoc.Indent(readable), "\n")
	for _, line := range lines[:min(len(lines), shownRows)] {
		doc.Add(ui.JSON(line))
	}
	if len(lines) > shownRows {
		doc.Add(ui.Dim("… "+words.Count(len(lines)-shownRows, "more line")+"; "), ui.Hint("ctrl-d", "opens it"))
	}
	return doc
}

// Attachment is something that goes with a message's text.
type Attachment struct {
	Kind  AttachmentKind
	Index int // among those of its kind
	Text  string
}

// AttachmentKind is also the word for it.
type AttachmentKind string

// The kinds.
const (
	SkillChoice AttachmentKind = "skill"
	DataPart    AttachmentKind = "data"
	FilePart    AttachmentKind = "file"
	Metadata    AttachmentKind = "metadata"
	Header      AttachmentKind = "header"
)

// Line returns the kind and the start of the content.
func (a Attachment) Line() ui.Line { return ui.Spaced(1, ui.Dim(string(a.Kind)), ui.Plain(a.Text)) }

// Attachments lists what a message has besides its text.
func Attachments(m a2a.Message) (all []Attachment) {
	brief := func(value jsontext.Value) string { return words.Clip(string(value[:min(len(value), 2000)]), 200) }
	if m.Skill != "" {
		all = append(all, Attachment{SkillChoice, 0, m.Skill})
	}
	for i, data := range m.Data {
		all = append(all, Attachment{DataPart, i, brief(data)})
	}
	for i, file := range m.Files {
		all = append(all, Attachment{FilePart, i, file.String()})
	}
	if m.Metadata != nil {
		all = append(all, Attachment{Metadata, 0, brief(m.Metadata)})
	}
	return all
}
