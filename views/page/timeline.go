package page

import (
	"cmp"
	"strings"
	"time"

	"github.com/kelpie-tui/kelpie/backend/logs"
	"github.com/kelpie-tui/kelpie/backend/timeline"
	"github.com/kelpie-tui/kelpie/inspector/history"
	"github.com/kelpie-tui/kelpie/internal/words"
	"github.com/kelpie-tui/kelpie/themes"
	"github.com/kelpie-tui/kelpie/ui"
)

// Timeline lays out what happened around a call, the likely cause first.
func Timeline(t *timeline.Timeline, r history.Record, faultsOnly bool) (doc ui.Doc) {
	called := !r.At.IsZero()
	if called {
		doc.Add(ui.Spaced(2, recordState(r).Line(), ui.Plain(words.Clip(r.Request.Title(), 100)), ui.Dim("sent at "+r.At.Local().Format(time.TimeOnly))))
	} else {
		doc.Add(ui.Plain("The last hour, as there is no call of yours to go by."))
	}
	entry := func(e timeline.Entry) {
		mark, tone := ui.Spaces(2), levelTones[e.Level]
		switch {
		case e.Level == logs.Error:
			mark = ui.Bad("× ")
		case e.Level == logs.Warning:
			mark = ui.Warn("! ")
		case e.Own:
			mark = ui.Accent("• ")
		default:
			tone = themes.Dim
		}
		since := e.At.Sub(t.Sent).Truncate(time.Millisecond)
		offset := ui.Dim(pick(called, pick(since < 0, "-", "+")+words.Elapsed(since.Abs()), e.At.Local().Format(time.TimeOnly)))
		doc.Labelled(ui.Join(mark, ui.Spaces(7-offset.Width()), offset, ui.Spaces(1), entrySource(e).Fit(17), ui.Spaces(1)), ui.Toned(tone, strings.ReplaceAll(e.Text, "\t", "    ")))
	}
	if len(t.Leads)+len(t.Broken) > 0 {
		doc.Heading(pick(t.Failed, "LIKELY CAUSE", pick(called, "ERRORS MEANWHILE", "ERRORS")))
	} else if t.Failed {
		doc.Labelled(ui.Warn("? "), ui.Plain("Nothing that could be read shows an error at that time."))
	}
	for _, e := range t.Leads {
		e.Text = words.Clip(e.Text, 200)
		entry(e)
	}
	for _, broken := range t.Broken {
		doc.Labelled(ui.Bad("× "), ui.Plain("Now, "+broken+"."))
	}
	for _, missing := range t.Missing {
		doc.Labelled(ui.Warn("? "), ui.Dim(words.Sentence("kelpie could not read "+missing)))
	}
	doc.Heading("TIMELINE", ui.Accent(pick(called, "•", "")), ui.Dim(pick(called, " is this call's; the rest may be another's", "")))
	if len(t.Entries) == 0 {
		doc.Add(ui.Dim("There is no line of a log, no event and no call from that time."))
	}
	begun := !called // of what came before the call, only trouble is of interest
	for _, e := range t.Entries {
		if begun = begun || e.Own; begun && !faultsOnly || e.Own || e.Level != logs.Info {
			entry(e)
		}
	}
	return doc
}

func entrySource(e timeline.Entry) ui.Line {
	name := e.Source[strings.LastIndexByte(e.Source, '/')+1:]
	switch e.Kind {
	case timeline.Task:
		return ui.Accent("task")
	case timeline.Sidecar, timeline.Call:
		return ui.Join(ui.Plain(name).Clip(9), ui.Dim(" sidecar"))
	}
	return ui.Join(ui.Plain(name).Clip(11), ui.Dim(" "+cmp.Or(podSuffix(e.Pod), string(e.Kind))))
}
