package cli

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os/signal"
	"strings"
	"syscall"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/spf13/cobra"

	"github.com/kelpie-tui/kelpie/card"
	"github.com/kelpie-tui/kelpie/inspector/a2a"
	"github.com/kelpie-tui/kelpie/inspector/content"
	"github.com/kelpie-tui/kelpie/inspector/history"
	"github.com/kelpie-tui/kelpie/inspector/wire"
	"github.com/kelpie-tui/kelpie/internal/words"
	"github.com/kelpie-tui/kelpie/views/page"
)

type taskOutput struct {
	State     a2a.State        `json:"state"`
	TaskID    string           `json:"taskId"`
	ContextID string           `json:"contextId"`
	Dialect   card.Dialect     `json:"dialect"`
	Binding   string           `json:"binding"`
	Text      string           `json:"text"`
	Data      []jsontext.Value `json:"data"`
	Artifacts []a2a.Artifact   `json:"artifacts"`
	Refusal   *a2a.Refusal     `json:"refusal"`
	Timeline  []history.Moment `json:"timeline"`
	TraceID   string           `json:"traceId"`
	Warnings  []string         `json:"warnings"`
	Flags     []string         `json:"flags"`
	Saved     []string         `json:"saved,omitempty"`
	Detail    string           `json:"detail,omitempty"` // why it was interrupted
}

func outputOf(turn *a2a.Turn, p a2a.Progress) taskOutput {
	out := taskOutput{
		State: p.State, TaskID: p.ID, ContextID: p.ContextID, Dialect: p.Dialect, Binding: p.Binding,
		Text: p.Text(), Data: p.Data(), Artifacts: p.Artifacts, Refusal: p.Refusal(),
		Timeline: history.Moments(turn.Action, p.Task), TraceID: turn.Trace, Warnings: p.Warnings, Flags: p.Flags,
	}
	if p.Err != nil {
		out.Detail = p.Err.Error()
	}
	return out
}

// replyFlags say what becomes of an agent's answer.
type replyFlags struct {
	talkFlags
	events  bool
	fileDir string
}

func (f *replyFlags) add(e *env, cmd *cobra.Command) {
	f.talkFlags.add(e, cmd)
	cmd.Flags().BoolVar(&f.events, "events", false, "print each event as a line of JSON when it arrives, and then the result")
	cmd.Flags().StringVar(&f.fileDir, "save-files", "", "save the reply's files in this `folder`")
}

// follow starts a turn, shows its answer as that arrives, and prints the result.
func (e *env) follow(a *agent, f *replyFlags, start func() *a2a.Turn) (*a2a.Turn, a2a.Progress, error) {
	if f.events {
		a.OnEvent = func(event a2a.Event) { _ = e.stream(event) }
	}
	signal.Ignore(syscall.SIGPIPE) // so that a reader who has had enough still leaves the task's id on stderr and in the history
	turn := start()
	defer e.keep(a, turn)()
	live := liveReply{env: e, started: turn.Started, text: e.format == text && !f.events}
	p := turn.Progress()
	for ; p.Open; p = turn.Progress() {
		if live.show(p); e.unread.Load() {
			turn.Stop()
		}
		select {
		case <-a.Wire.Log.Changed():
		case <-turn.Done():
		}
	}
	if live.show(p); p.State == "" {
		return turn, p, p.Err
	}

	out := outputOf(turn, p)
	var saveErr error
	out.Saved, saveErr = e.saveFiles(f.fileDir, p.Parts())
	for _, flag := range p.Flags {
		e.note("! Against the protocol: " + flag + ".")
	}
	if errors.Is(p.Err, context.Canceled) {
		e.note("kelpie stopped waiting. The agent may still be at work.")
	} else if p.Err != nil {
		e.note(words.Sentence(withAdvice(p.Err).Error()))
	}
	e.note(page.Identifiers(turn, p.Task))
	if p.State.Waiting() {
		e.note("To reply, send again with " + words.Command("--task", p.ID))
	} else if p.ID != "" && (p.State.Underway() || p.State == a2a.Interrupted) {
		e.note("To follow it: " + a.target.Command(wire.Script{Command: []string{"task", "watch"}, Operands: []string{p.ID}}))
	}
	var err error
	if f.events {
		err = e.stream(struct {
			Event      string `json:"event"`
			taskOutput `json:",inline"`
		}{"result", out})
	} else {
		err = e.print(out, func() {})
	}
	return turn, p, cmp.Or(err, saveErr)
}

// liveReply writes what is new in a turn: the answer to stdout, and the states and warnings to stderr.
type liveReply struct {
	*env
	started time.Time
	text    bool

	moments, warnings int
	printed           [][]content.Part // of each artifact
	said              []content.Part   // of the status message
	last              [2]int           // the artifact and part that was written last
}

func (l *liveReply) show(p a2a.Progress) {
	l.tell(p, func(state a2a.State) bool { return state.Underway() })
	if l.text {
		if !p.State.Underway() && p.State != a2a.Interrupted && len(l.printed) == 0 {
			l.sayMessage(p)
		}
		l.sayArtifacts(p)
		if !p.Open && p.State != a2a.Interrupted && !p.State.Underway() { // or it is a note, which stderr has had
			l.sayMessage(p)
		}
		if !p.Open {
			l.endLine()
		}
	}
	if !p.Open {
		l.tell(p, func(a2a.State) bool { return true })
	}
}

func (l *liveReply) tell(p a2a.Progress, due func(a2a.State) bool) {
	var lines []string
	for ; l.warnings < len(p.Warnings); l.warnings++ {
		lines = append(lines, "! "+words.Sentence(p.Warnings[l.warnings]))
	}
	for ; l.moments < len(p.Timeline) && due(p.Timeline[l.moments].State); l.moments++ {
		moment := p.Timeline[l.moments]
		lines = append(lines, strings.TrimRight(fmt.Sprintf("%6s  %s  %s", words.Elapsed(moment.Seen.Sub(l.started)), moment.State, words.Clip(moment.Note, 300)), " "))
	}
	if len(lines) > 0 {
		l.note(strings.Join(lines, "\n"))
	}
}

func (l *liveReply) sayMessage(p a2a.Progress) {
	for i, part := range p.Message {
		if i >= len(l.said) || !alike(part, l.said[i]) {
			l.endLine()
			l.write(page.PartText(part))
			l.endLine()
		}
	}
	l.said = p.Message
}

// alike reports whether two parts print the same, without laying out their data.
func alike(p, q content.Part) bool {
	if p.Data != nil || q.Data != nil {
		return bytes.Equal(p.Data, q.Data)
	}
	return page.PartText(p) == page.PartText(q)
}

func (l *liveReply) sayArtifacts(p a2a.Progress) {
	for i, artifact := range p.Artifacts {
		if i == len(l.printed) {
			l.printed = append(l.printed, nil)
		}
		before := l.printed[i]
		for j, part := range artifact.Parts {
			if part.File != nil && p.Open {
				artifact.Parts = artifact.Parts[:j] // more of the file may come
				break
			}
			var rest string
			switch {
			case j < len(before) && part.IsText() && before[j].IsText() && strings.HasPrefix(part.Text, before[j].Text):
				rest = part.Text[len(before[j].Text):]
			case j < len(before) && part.Data != nil && bytes.Equal(part.Data, before[j].Data):
			default: // it is new, or the agent has replaced it
				l.endLine()
				rest = page.PartText(part)
			}
			if rest == "" {
				continue
			}
			if place := [2]int{i, j}; l.last != place {
				l.last = place
				l.endLine()
			}
			if l.write(rest); !part.IsText() {
				l.endLine()
			}
		}
		l.printed[i] = artifact.Parts
	}
}
