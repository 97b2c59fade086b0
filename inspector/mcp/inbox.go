package mcp

import (
	"bytes"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/kelpie-tui/kelpie/inspector/wire"
	"github.com/kelpie-tui/kelpie/internal/jsondoc"
	"github.com/kelpie-tui/kelpie/internal/latch"
	"github.com/kelpie-tui/kelpie/internal/words"
)

// MaxNotices is how many notices a session or a call keeps, and maxNotice how many characters of each.
const MaxNotices, maxNotice = 2000, 2000

// LogLevels are MCP's, the least severe first.
var LogLevels = []string{"debug", "info", "notice", "warning", "error", "critical", "alert", "emergency"}

// FromKelpie is the Level of a notice that is not the server's own.
const FromKelpie = "kelpie"

// Notice is a line of the server's log, or something that happened to the session.
type Notice struct {
	Number int // counts from 1
	At     time.Time
	Level  string
	Text   string
}

// inbox gathers what the server says besides its results. It reads that from the wire, as the SDK
// hands notifications over on another goroutine, where the last of them come after the result.
type inbox struct {
	changed latch.Latch

	mu        sync.Mutex
	info      Info
	notices   []Notice
	noticed   int
	changes   map[Kind]int
	calls     []*Call
	questions map[string]asked // by their messages
}

// Info returns what the server last said of itself.
func (in *inbox) Info() Info {
	in.mu.Lock()
	defer in.mu.Unlock()
	return in.info
}

func (in *inbox) setInfo(info Info) {
	in.mu.Lock()
	defer in.mu.Unlock()
	if in.info.Revision != "" { // a server that has restarted may offer other things
		in.listChanged(Kinds...)
	}
	in.info = info
}

// Notices returns the latest ones, oldest first.
func (in *inbox) Notices() []Notice {
	in.mu.Lock()
	defer in.mu.Unlock()
	return slices.Clip(in.notices)
}

// Changes counts the times that a list may have changed.
func (in *inbox) Changes(kind Kind) int {
	in.mu.Lock()
	defer in.mu.Unlock()
	return in.changes[kind]
}

func (in *inbox) listChanged(kinds ...Kind) {
	if in.changes == nil {
		in.changes = map[Kind]int{}
	}
	for _, kind := range kinds {
		in.changes[kind]++
	}
}

// notice keeps a notice, also for the call of that trace. One that came on a shared stream is for every call that is open.
func (in *inbox) notice(n Notice, trace string) {
	in.mu.Lock()
	defer in.mu.Unlock()
	in.noticed++
	n.Number, n.At, n.Text = in.noticed, time.Now(), words.Clip(n.Text, maxNotice)
	in.notices = kept(in.notices, n)
	shared := !slices.ContainsFunc(in.calls, func(c *Call) bool { return c.Trace == trace })
	for _, call := range in.calls {
		if shared || call.Trace == trace {
			call.update(func(s *Status) { s.Notices = kept(s.Notices, n) })
		}
	}
	in.changed.Set()
}

func kept(notices []Notice, n Notice) []Notice {
	return append(notices[max(len(notices)-MaxNotices+1, 0):], n)
}

// asked is the part of a request for input that the SDK would reorder.
type asked struct {
	Message string         `json:"message"`
	Schema  jsontext.Value `json:"requestedSchema"`
	trace   string         // of the stream that it came on
}

type incoming struct {
	Method string `json:"method"`
	Params struct {
		asked
		Token    jsontext.Value `json:"progressToken"`
		Progress float64        `json:"progress"`
		Total    float64        `json:"total"`
		Level    string         `json:"level"`
		Logger   string         `json:"logger"`
		Data     jsontext.Value `json:"data"`
	} `json:"params"`
	Result struct {
		Requests map[string]struct {
			Params asked `json:"params"`
		} `json:"inputRequests"`
	} `json:"result"`
}

func (in *inbox) receive(e *wire.Entry) {
	var m incoming
	switch {
	case e.Kind == wire.Request:
	case strings.HasPrefix(e.Request().Gist, "notifications/cancelled"):
		in.eachCall(func(call *Call) { call.told.Set() })
	case (strings.Contains(e.Gist, "/") || bytes.Contains(e.Body, []byte(`"inputRequests"`))) && json.Unmarshal(e.Message(), &m, jsondoc.Lenient) == nil:
		in.take(m, e.Trace())
	}
}

func (in *inbox) eachCall(do func(*Call)) {
	in.mu.Lock()
	defer in.mu.Unlock()
	for _, call := range in.calls {
		do(call)
	}
}

func (in *inbox) take(m incoming, trace string) {
	switch p := m.Params; m.Method {
	case "notifications/progress":
		in.eachCall(func(call *Call) {
			if strings.Trim(string(p.Token), `"`) == call.token {
				call.progressed(Progress{p.Progress, p.Total, words.Clip(p.Message, 200)})
			}
		})
	case "notifications/message":
		data, _ := jsondoc.Parse(p.Data) // none is null
		in.notice(Notice{Level: words.Clip(p.Level, 10), Text: strings.TrimPrefix(p.Logger+": "+data.Display(), ": ")}, trace)
	case "notifications/tools/list_changed", "notifications/resources/list_changed", "notifications/prompts/list_changed":
		list := strings.Split(m.Method, "/")[1]
		in.notice(Notice{Level: FromKelpie, Text: "The server says that its " + list + " have changed."}, trace)
		in.mu.Lock()
		defer in.mu.Unlock()
		in.listChanged(slices.DeleteFunc(slices.Clone(Kinds), func(k Kind) bool { return k.Capability() != list })...)
	case "elicitation/create", "":
		in.mu.Lock()
		defer in.mu.Unlock()
		if in.questions == nil || len(in.questions) > 100 {
			in.questions = map[string]asked{}
		}
		in.questions[p.Message] = asked{Schema: p.Schema, trace: trace}
		for _, request := range m.Result.Requests {
			in.questions[request.Params.Message] = request.Params
		}
	}
}
