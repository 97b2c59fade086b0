package wire

import (
	"cmp"
	"fmt"
	"net/http"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/kelpie-tui/kelpie/internal/jsondoc"
	"github.com/kelpie-tui/kelpie/internal/words"
)

// glance is what a gist needs from a JSON-RPC message that no protocol has described.
type glance struct {
	Method string    `json:"method"`
	Error  *RPCError `json:"error"`
	Params struct {
		Name string `json:"name"`
		URI  string `json:"uri"`
	} `json:"params"`
	Result *struct {
		Tools   []struct{} `json:"tools"`
		IsError bool       `json:"isError"`
	} `json:"result"`
}

func (e *Entry) glance() (gist string, bad bool) {
	var g glance
	switch {
	case json.Unmarshal(e.Message(), &g, jsondoc.Lenient) != nil:
		return "", false
	case g.Error != nil:
		return fmt.Sprintf("error %d %s", g.Error.Code, words.Clip(g.Error.Message, 100)), true
	case g.Result == nil:
		return words.Clip(g.Method+" "+g.Params.Name+g.Params.URI, 100), false
	case g.Result.Tools != nil:
		return words.Count(len(g.Result.Tools), "tool"), false
	case g.Result.IsError:
		return "tool error", true
	}
	return "result", false
}

// Summary says in a few words what an entry is.
func (e *Entry) Summary() string {
	switch {
	case e.Kind == Event:
		return cmp.Or(e.Gist, words.Clip(string(e.Body[:min(len(e.Body), 200)]), 60))
	case e.Kind != Response:
		return cmp.Or(e.Gist, e.Start)
	}
	code, phrase, _ := strings.Cut(e.Start, " ")
	media, _, _ := strings.Cut(e.Header.Get("Content-Type"), ";")
	if e.Status >= http.StatusMultipleChoices || e.sent.grpc {
		media = ""
	}
	return code + " " + cmp.Or(e.Gist, media, phrase)
}
