package traffic

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/kelpie-tui/kelpie/internal/jsondoc"
	"github.com/kelpie-tui/kelpie/internal/secret"
)

// maxCalls is how many are kept, and maxContent how many bytes of each message.
const maxCalls, maxContent = 2000, 16 << 10

// Call is one request that a sidecar has seen, with its response if that was recorded.
type Call struct {
	ID        int       `json:"-"`
	At        time.Time `json:"at"`
	Pod       string    `json:"pod"`
	Direction string    `json:"direction"` // inbound or outbound
	User      string    `json:"user"`
	Host      string    `json:"host"`
	Path      string    `json:"path"`
	Method    string    `json:"method"` // known only with parser plugins
	Status    int       `json:"status"` // 0 if no response is recorded
	TookMs    *float64  `json:"tookMs"`
	Denied    string    `json:"denied"` // the reason
	Detail    string    `json:"detail"`
	// Content is what users and models have said. It is left out unless it is asked for.
	Content []jsontext.Value `json:"content,omitempty"`

	rpcID string
}

// event is one of the sidecar's session events.
type event struct {
	At         time.Time `json:"at"`
	Direction  string    `json:"direction"`
	Phase      string    `json:"phase"`
	Host       string    `json:"host"`
	Status     int       `json:"statusCode"`
	DurationMs *float64  `json:"durationMs"`
	Identity   struct {
		Subject string `json:"subject"`
	} `json:"identity"`
	Error struct {
		Code    string `json:"code"`
		Message string `json:"message"`
	} `json:"error"`
	Invocations map[string][]struct {
		Action string `json:"action"`
		Reason string `json:"reason"`
		Path   string `json:"path"`
	} `json:"invocations"`
	A2A       jsontext.Value `json:"a2a"`
	MCP       jsontext.Value `json:"mcp"`
	Inference jsontext.Value `json:"inference"`
}

func (e event) call(pod string) Call {
	c := Call{At: e.At, Pod: pod, Direction: e.Direction, User: e.Identity.Subject, Host: e.Host, Status: e.Status, TookMs: e.DurationMs, Detail: secret.Scrub(e.Error.Message)}
	if e.Phase == "denied" {
		c.Denied = cmp.Or(e.Error.Code, "denied")
	}
	for _, invocation := range e.Invocations[e.Direction] {
		if c.Path = cmp.Or(c.Path, invocation.Path); invocation.Action == "deny" {
			c.Denied = cmp.Or(invocation.Reason, c.Denied)
		}
	}
	for _, content := range []jsontext.Value{e.A2A, e.MCP, e.Inference} {
		var parsed struct {
			Method string         `json:"method"`
			Model  string         `json:"model"`
			ID     jsontext.Value `json:"rpcId"`
			Params struct {
				Name string `json:"name"`
			} `json:"params"`
		}
		if content == nil {
			continue
		}
		_ = json.Unmarshal(content, &parsed, jsondoc.Lenient) // what it lacks stays unknown
		if c.Method, c.rpcID = strings.TrimSpace(parsed.Method+parsed.Model+" "+parsed.Params.Name), string(parsed.ID); len(content) > maxContent {
			content = jsontext.Value(`"larger than the 16 KiB that kelpie keeps"`)
		}
		if root, err := jsondoc.Parse(content); err == nil {
			secret.ScrubJSON(root)
			c.Content = append(c.Content, root.JSON())
		}
	}
	return c
}

// ledger pairs events into calls.
type ledger struct {
	calls []Call
	seen  map[eventKey]bool
	next  int
}

type eventKey struct {
	at                    int64
	pod, direction, phase string
}

// add takes an event, unless it has it. A response has no id of its request, so it goes to the open call that fits it best.
func (l *ledger) add(pod string, e event) {
	key := eventKey{e.At.UnixNano(), pod, e.Direction, e.Phase}
	if l.seen[key] {
		return
	} else if l.seen == nil || len(l.seen) > 20*maxCalls {
		l.seen = map[eventKey]bool{}
	}
	l.seen[key] = true
	c, began, best := e.call(pod), e.At, -1
	if e.DurationMs != nil {
		began = began.Add(-time.Duration(*e.DurationMs * float64(time.Millisecond)))
	}
	for i := len(l.calls) - 1; i >= 0 && e.Phase == "response"; i-- {
		if open := &l.calls[i]; open.Status == 0 && open.Pod == pod && open.Direction == c.Direction && open.Host == c.Host && open.User == c.User && open.rpcID == c.rpcID && !open.At.After(e.At) &&
			(best < 0 || open.At.Sub(began).Abs() < l.calls[best].At.Sub(began).Abs()) {
			best = i
		}
	}
	if best >= 0 {
		open := &l.calls[best]
		open.Status, open.Detail, open.Content = c.Status, c.Detail, slices.Concat(open.Content, c.Content)
		open.TookMs = cmp.Or(c.TookMs, new(e.At.Sub(open.At).Seconds()*1000))
		return
	}
	l.next++
	c.ID, c.At = l.next, began
	at := len(l.calls)
	for at > 0 && l.calls[at-1].At.After(c.At) {
		at--
	}
	l.calls = slices.Insert(l.calls, at, c)
	l.calls = l.calls[max(len(l.calls)-maxCalls, 0):]
}

// Denial counts the calls that were turned away for one reason.
type Denial struct {
	Direction string `json:"direction"`
	Reason    string `json:"reason"`
	Count     int    `json:"count"`
}

// denials counts those among the calls. The sidecar's own counters go further back, where its build fills them in.
func denials(calls []Call, counted map[Denial]int) (all []Denial) {
	seen := map[Denial]int{}
	for _, c := range calls {
		if c.Denied != "" {
			seen[Denial{Direction: c.Direction, Reason: c.Denied}]++
		}
	}
	for d, count := range counted {
		seen[d] = max(seen[d], count)
	}
	for d, count := range seen {
		d.Count = count
		all = append(all, d)
	}
	slices.SortFunc(all, func(a, b Denial) int {
		return cmp.Or(b.Count-a.Count, strings.Compare(a.Direction+a.Reason, b.Direction+b.Reason))
	})
	return all
}
