package page

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/kelpie-tui/kelpie/inspector/content"
	"github.com/kelpie-tui/kelpie/inspector/mcp"
	"github.com/kelpie-tui/kelpie/internal/words"
	"github.com/kelpie-tui/kelpie/themes"
	"github.com/kelpie-tui/kelpie/ui"
)

// Outcome returns the badge of an MCP call.
func Outcome(outcome mcp.Outcome) Badge {
	return map[mcp.Outcome]Badge{
		"":                 {"…", "running", themes.Dim},
		mcp.OK:             {"✓", "result", themes.Good},
		mcp.ToolError:      {"!", "tool error", themes.Warn},
		mcp.ProtocolError:  {"×", "protocol error", themes.Bad},
		mcp.TransportError: {"?", "transport error", themes.Bad},
		mcp.Canceled:       {"○", "canceled", themes.Dim},
		mcp.NotSent:        {"○", "not sent", themes.Warn},
	}[outcome]
}

// ProgressText says how far a call is.
func ProgressText(p mcp.Progress) string {
	text := strconv.FormatFloat(p.Done, 'g', 8, 64)
	if p.Total > 0 {
		text += "/" + strconv.FormatFloat(p.Total, 'g', 8, 64)
	}
	return strings.TrimSpace(text + "  " + p.Message)
}

// CallState returns a call's outcome, or its progress, with the time that it has taken.
func CallState(s mcp.Status) ui.Line {
	const cells = 16
	line := ui.Spaced(2, Outcome(s.Outcome).Line(), ui.Dim(words.Elapsed(s.Took)))
	switch p := s.Progress; {
	case s.Outcome != "" && len(s.Warnings) > 0:
		return ui.Spaced(2, line, ui.Warn("! "+words.Count(len(s.Warnings), "warning")))
	case s.Outcome != "":
	case s.Question != nil:
		return ui.Warn("● it asks a question")
	case p != nil && p.Total > 0:
		full := int(cells * min(max(p.Done/p.Total, 0), 1))
		return ui.Spaced(2, ui.Join(ui.Accent(strings.Repeat("█", full)), ui.Dim(strings.Repeat("░", cells-full))), ui.Dim(words.Elapsed(s.Took)), ui.Plain(ProgressText(*p)))
	case p != nil:
		return ui.Spaced(2, line, ui.Plain(ProgressText(*p)))
	}
	return line
}

// Notices appends lines of a server's log.
func Notices(doc *ui.Doc, notices []mcp.Notice, timed bool) {
	for _, n := range notices {
		tone := themes.Dim
		if severity := slices.Index(mcp.LogLevels, n.Level); severity >= slices.Index(mcp.LogLevels, "error") {
			tone = themes.Bad
		} else if n.Level == "warning" || n.Level == mcp.FromKelpie {
			tone = themes.Warn
		}
		label := ui.Toned(tone, n.Level).Fit(max(8, len(n.Level)+1))
		if timed {
			label = ui.Join(ui.Dim(n.At.Format("15:04:05 ")), label)
		}
		doc.Labelled(label, ui.Plain(n.Text))
	}
}

// Result lays out what a call has brought so far. Text is shown as it came unless it is wanted as Markdown.
func Result(s mcp.Status, asMarkdown bool) (doc ui.Doc) {
	switch {
	case s.Outcome == mcp.Canceled:
		doc.Add(ui.Dim(words.Sentence(s.Err.Error())))
	case s.Err != nil:
		doc.Add(ui.Plain(words.Sentence(s.Err.Error())))
	case s.Result != nil && len(s.Result.Blocks) == 0:
		doc.Add(ui.Dim("The result is empty."))
	}
	for _, warning := range s.Warnings {
		Caution(&doc, words.Sentence(warning))
	}
	if s.Result != nil {
		for _, block := range s.Result.Blocks {
			if block.Label != "" {
				doc.Add(ui.Dim("── " + words.Clip(block.Label, 200)))
			}
			Parts(&doc, nil, []content.Part{block.Part}, !asMarkdown)
		}
	}
	if len(s.Notices) > 0 {
		doc.Heading("LOG")
		Notices(&doc, s.Notices, false)
	}
	return doc
}

// Comparison lays out one call made direct and then through the gateway. The second may be nil, until it has begun.
func Comparison(direct, gateway *mcp.Call) (doc ui.Doc) {
	var statuses []mcp.Status
	for i, call := range []*mcp.Call{direct, gateway} {
		label := []string{"Direct", "Gateway"}[i]
		if call == nil {
			doc.Field(label, ui.Dim("… next"))
			continue
		}
		status := call.Status()
		if doc.Field(label, ui.Spaced(2, CallState(status), ui.Dim(call.Item.Name))); status.Err != nil {
			doc.Field("", ui.Plain(words.Sentence(status.Err.Error())))
		}
		if status.Outcome != "" {
			statuses = append(statuses, status)
		}
	}
	if len(statuses) < 2 {
		return doc
	}
	doc.Add()
	switch differences := mcp.Compare(statuses[0], statuses[1]); {
	case differences != nil:
		Caution(&doc, fmt.Sprintf("They differ in %s.", words.Count(len(differences), "place")))
		changes(&doc, differences, "direct", "gateway")
	case statuses[0].Err != nil:
		Caution(&doc, "Neither way gave a result.")
	default:
		doc.Labelled(ui.Good("✓ "), ui.Plain("The results are the same."))
		doc.Add()
		doc = append(doc, Result(statuses[0], false)...)
	}
	return doc
}
