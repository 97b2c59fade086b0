package wire

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/kelpie-tui/kelpie/internal/words"
)

// glance is what a one-line summary needs from an A2A or MCP message, in any generation.
type glance struct {
	Method string    `json:"method"`
	Error  *RPCError `json:"error"`
	Params struct {
		Name string `json:"name"`
	} `json:"params"`
	Result         *glance `json:"result"`
	Task           *glance `json:"task"`
	StatusUpdate   *glance `json:"statusUpdate"`
	ArtifactUpdate *glance `json:"artifactUpdate"`

	ID     jsontext.Value `json:"id"`
	TaskID string         `json:"taskId"`
	Status *struct {
		State string `json:"state"`
	} `json:"status"`
	Artifact *struct {
		Name string `json:"name"`
	} `json:"artifact"`
	Message *struct{}  `json:"message"`
	Role    string     `json:"role"`
	Tools   []struct{} `json:"tools"`
	IsError bool       `json:"isError"`
}

// Summary says in a few words what an entry is, and whether it is bad news. It parses the body, so callers keep it.
func (e Entry) Summary() (text string, bad bool) {
	var g glance
	if json.Unmarshal(e.Message(), &g, Lenient) != nil {
		g = glance{}
	}
	what, bad := g.describe()
	switch e.Kind {
	case Request:
		return cmp.Or(what, e.Start), false
	case Response:
		media, _, _ := strings.Cut(e.Header.Get("Content-Type"), ";")
		_, phrase, _ := strings.Cut(e.Start, " ")
		if e.Status >= 300 {
			media = ""
		}
		return fmt.Sprintf("%d %s", e.Status, cmp.Or(what, media, phrase)), bad || e.Status >= 400
	case Event:
		return cmp.Or(what, words.Clip(string(e.Body), 60)), bad
	}
	return e.Start, true
}

func (g *glance) describe() (text string, bad bool) {
	if inner := cmp.Or(g.Result, g.Task, g.StatusUpdate, g.ArtifactUpdate); inner != nil {
		text, bad = inner.describe()
		return cmp.Or(text, "result"), bad
	}
	switch {
	case g.Error != nil:
		return fmt.Sprintf("error %d %s", g.Error.Code, g.Error.Message), true
	case g.Method != "":
		return strings.TrimSpace(g.Method + " " + g.Params.Name), false
	case g.Status != nil:
		state := StateName(g.Status.State)
		if g.TaskID != "" {
			return "status " + state, state == "failed"
		}
		return fmt.Sprintf("task %s %s", ShortID(strings.Trim(string(g.ID), `"`)), state), state == "failed"
	case g.Artifact != nil:
		return strings.TrimSpace("artifact " + g.Artifact.Name), false
	case g.Message != nil || g.Role != "":
		return "message", false
	case g.Tools != nil:
		return words.Count(len(g.Tools), "tool"), false
	case g.IsError:
		return "tool error", true
	}
	return "", false
}

// StateName returns an A2A task state of any generation in the 0.3 spelling.
func StateName(state string) string {
	return strings.ReplaceAll(strings.ToLower(strings.TrimPrefix(state, "TASK_STATE_")), "_", "-")
}

// ShortID returns enough of an id to tell it from its neighbours: the end, as a UUIDv7 starts with the time.
func ShortID(id string) string {
	runes := []rune(id)
	return string(runes[max(0, len(runes)-6):])
}
