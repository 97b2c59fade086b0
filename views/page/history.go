package page

import (
	"cmp"
	"time"

	"github.com/kelpie-tui/kelpie/inspector/a2a"
	"github.com/kelpie-tui/kelpie/inspector/history"
	"github.com/kelpie-tui/kelpie/internal/jsondoc"
	"github.com/kelpie-tui/kelpie/internal/words"
	"github.com/kelpie-tui/kelpie/themes"
	"github.com/kelpie-tui/kelpie/ui"
	"github.com/kelpie-tui/kelpie/ui/markdown"
)

func took(r history.Record) string { return words.Elapsed(time.Duration(r.TookMs) * time.Millisecond) }

// lastSeen returns the badge of a state that may have changed since.
func lastSeen(state a2a.State, dated bool) Badge {
	badge := TaskState(state)
	if dated {
		badge.Word += " (last seen)"
	}
	return badge
}

func recordState(r history.Record) Badge {
	if r.Outcome != "" {
		return Outcome(r.Outcome)
	}
	return lastSeen(r.State, r.State.Underway() && r.State != "")
}

// HistoryColumns are the columns of past messages.
var HistoryColumns = []Column[history.Record]{
	{"AGE", func(r history.Record) Badge { return Age(r.At) }, 0, 0},
	{"STATE", recordState, 0, 0},
	{"TOOK", func(r history.Record) Badge { return dim(took(r)) }, 0, 1},
	{"SENT", func(r history.Record) Badge { return plain(words.Clip(r.Request.Title(), 80)) }, 20, 0},
}

// TaskColumns returns the columns of a target's tasks, with ids as id writes them.
func TaskColumns(id func(string) string) []Column[*history.Task] {
	return []Column[*history.Task]{
		{"TASK", func(t *history.Task) Badge { return plain(id(t.ID)) }, 0, 0},
		{"STATE", func(t *history.Task) Badge {
			return lastSeen(t.State, !t.Listed && (t.State.Underway() || t.State.Waiting()))
		}, 0, 0},
		{"CHANGED", func(t *history.Task) Badge { return Age(t.Updated()) }, 0, 0},
		{"CONTEXT", func(t *history.Task) Badge { return dim(cmp.Or(id(t.ContextID), "-")) }, 0, 1},
		{"ASKED", func(t *history.Task) Badge { return plain(cmp.Or(words.Clip(t.Asked, 80), "-")) }, 16, 0},
	}
}

// Task lays out a task with its timeline.
func Task(t *history.Task) (doc ui.Doc) {
	for i, moment := range t.Timeline {
		since := moment.At.Local().Format("Mon 2 Jan")
		if i > 0 {
			since = "+" + words.Elapsed(max(moment.At.Sub(t.Timeline[i-1].At), 0))
		}
		doc.Field(map[bool]string{true: "Timeline"}[i == 0], ui.Dim(moment.At.Local().Format("15:04:05.000  ")), TaskState(moment.State).Line().Fit(19), ui.Dim(since))
	}
	doc.Field("Task", ui.Plain(t.ID))
	doc.Field("Context", ui.Plain(t.ContextID))
	doc.Field("Trace", ui.Plain(t.TraceID))
	if !t.State.Underway() && t.Text != "" {
		markdown.Append(&doc, ui.Label("Answer"), t.Text)
	}
	return doc
}

// Record lays out a past message and its reply.
func Record(r history.Record) (doc ui.Doc) {
	indent := ui.Label("")
	doc.Block(ui.Label("Sent"), cmp.Or(r.Request.Name, r.Request.Text, "(no text)"), ui.Plain)
	for _, attachment := range Attachments(a2a.Message{Skill: r.Request.Skill, Data: r.Request.Data, Metadata: r.Request.Metadata}) {
		doc.Labelled(indent, attachment.Line())
	}
	for _, file := range r.Request.Files {
		doc.Labelled(indent, Attachment{Kind: FilePart, Text: file}.Line())
	}
	route := map[bool]string{true: a2a.Route{Dialect: r.Dialect, Binding: r.Binding}.String()}[r.State != ""]
	doc.Field("Answer", ui.Spaced(2, recordState(r).Line(), ui.Dim(took(r)), ui.Dim(route)))
	if r.Error != "" {
		doc.Labelled(indent, ui.Warn(words.Sentence(r.Error)))
	}
	if r.Text != "" {
		markdown.Append(&doc, indent, r.Text)
	}
	for _, data := range r.Data {
		doc.Block(indent, jsondoc.Indent(data), ui.JSON)
	}
	doc.Fields("Files", themes.Plain, r.Files)
	if r.Clipped {
		doc.Labelled(indent, ui.Dim("The history keeps only the start of a long reply."))
	}
	doc.Field("Task", ui.Plain(r.TaskID))
	doc.Field("Trace", ui.Plain(r.TraceID))
	return doc
}
