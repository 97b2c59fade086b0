package history

import (
	"cmp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/kelpie-tui/kelpie/inspector/a2a"
	"github.com/kelpie-tui/kelpie/inspector/content"
	"github.com/kelpie-tui/kelpie/inspector/mcp"
	"github.com/kelpie-tui/kelpie/internal/jsondoc"
	"github.com/kelpie-tui/kelpie/internal/secret"
)

// keeper scrubs what it is given, until its room is used up.
type keeper struct {
	room    int
	secrets secret.Values
	clipped bool
}

func (k *keeper) text(text string) string {
	text = k.secrets.Mask(text[:min(len(text), k.room+4096)]) // with enough beyond the cut to know a secret that lies across it
	if text = secret.Scrub(text); len(text) > k.room {
		text, k.clipped = strings.ToValidUTF8(text[:k.room], ""), true
	}
	k.room -= len(text)
	return text
}

func (k *keeper) data(values ...jsontext.Value) (kept []jsontext.Value) {
	for _, value := range values {
		if value == nil {
			continue
		}
		node, err := jsondoc.Parse(k.secrets.MaskJSON(value[:min(len(value), k.room)]))
		if err != nil || len(value) > k.room {
			k.clipped = true
			continue
		}
		secret.ScrubJSON(node)
		kept, k.room = append(kept, node.JSON()), k.room-len(value)
	}
	return kept
}

// Of returns the record of a turn as it stands.
func Of(client *a2a.Client, turn *a2a.Turn) Record {
	m, p, log := turn.Message, turn.Progress(), client.Wire.Log
	sent, got := keeper{room: maxRequest, secrets: log.Secrets()}, keeper{room: maxReply, secrets: log.Secrets()}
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
	request.Clipped = sent.clipped
	if m.Credential {
		request.Text, request.Data, request.Metadata, request.Files = secret.Masked, nil, nil, nil
	}
	r := Record{
		Version: version, At: turn.Started, Action: string(turn.Action), Request: request,
		State: p.State, TaskID: p.ID, ContextID: p.ContextID, Dialect: p.Dialect, Binding: p.Binding, TraceID: turn.Trace,
		TookMs: p.Took.Milliseconds(), FirstEventMs: p.FirstEvent.Milliseconds(), Timeline: Moments(turn.Action, p.Task),
	}
	if p.Open {
		r.State = cmp.Or(r.State, a2a.Submitted) // no answer yet is not no answer
	}
	if p.Err != nil {
		r.Error = got.text(p.Err.Error())
	}
	got.reply(&r, p.Text(), p.Parts())
	return r
}

func (k *keeper) reply(r *Record, text string, parts []content.Part) {
	for _, part := range parts {
		if r.Data = append(r.Data, k.data(part.Data)...); part.File != nil && k.room > 0 {
			r.Files = append(r.Files, k.text(part.File.String()))
		}
	}
	r.Text = k.text(text)
	r.Clipped = k.clipped
}

// OfCall returns the record of an MCP call that has ended.
func OfCall(session *mcp.Session, call *mcp.Call) Record {
	status, log := call.Status(), session.Wire.Log
	sent, got := keeper{room: maxRequest, secrets: log.Secrets()}, keeper{room: maxReply, secrets: log.Secrets()}
	request := Request{Kind: call.Item.Kind, Name: sent.text(call.Item.ID()), Data: sent.data(call.Arguments), Headers: log.MaskHeader(call.Headers)}
	for _, answer := range status.Answers {
		if answer != mcp.Decline && answer != mcp.Dismiss {
			answer = mcp.Answer(slices.Concat(sent.data([]byte(answer))...))
		}
		request.Answers = append(request.Answers, answer)
	}
	request.Clipped = sent.clipped
	r := Record{Version: version, At: call.Started, Action: call.Item.Kind.Verb(), Request: request, Outcome: status.Outcome, TraceID: call.Trace, TookMs: status.Took.Milliseconds()}
	if status.Err != nil {
		r.Error = got.text(status.Err.Error())
	} else {
		var texts []string
		var parts []content.Part
		for _, block := range status.Result.Blocks {
			if parts = append(parts, block.Part); block.IsText() {
				texts = append(texts, block.Text)
			}
		}
		got.reply(&r, strings.Join(texts, "\n"), parts)
	}
	return r
}
