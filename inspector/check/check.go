// Package check finds out whether an agent or a tool keeps a platform's contract. Only with Send does it run one.
package check

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/kelpie-tui/kelpie/card"
	"github.com/kelpie-tui/kelpie/inspector/a2a"
	"github.com/kelpie-tui/kelpie/inspector/auth"
	"github.com/kelpie-tui/kelpie/inspector/wire"
	"github.com/kelpie-tui/kelpie/internal/jsondoc"
	"github.com/kelpie-tui/kelpie/internal/schema"
	"github.com/kelpie-tui/kelpie/internal/words"
)

// probeTimeout is for a request that runs nothing.
const probeTimeout = 10 * time.Second

// Result is the verdict on one rule.
type Result string

// The results.
const (
	Pass Result = "pass"
	Warn Result = "warn"
	Fail Result = "fail"
	Skip Result = "skip" // it was not tried, or could not be told
)

// Line is one rule, and how the target keeps it.
type Line struct {
	ID     string `json:"id"`
	Result Result `json:"result"`
	Detail string `json:"detail"` // a clause
	Fix    string `json:"fix"`    // a clause; for a skip, how to have it tried
}

// Rule is the id of a Line.
type Rule string

// Pass returns the rule's line. So do the three after it.
func (r Rule) Pass(detail string) Line { return Line{string(r), Pass, detail, ""} }

// Warn is for what works, but should not stay so.
func (r Rule) Warn(detail, fix string) Line { return Line{string(r), Warn, detail, fix} }

// Fail is for a broken rule.
func (r Rule) Fail(detail, fix string) Line { return Line{string(r), Fail, detail, fix} }

// Skip is for one that was not tried.
func (r Rule) Skip(detail, fix string) Line { return Line{string(r), Skip, detail, fix} }

// unsent is the line of a rule that takes a run of the agent or the tool.
func (r Rule) unsent() Line {
	return r.Skip("it takes a real call", "give --send, or press S in the console")
}

// broken is Fail, unless the call did not get past the target's authentication.
func (r Rule) broken(err error, fix string) Line {
	if wire.Unauthorized(err) {
		return r.Skip(err.Error(), "log in, or give a token; to call a tool, add --exchange")
	}
	return r.Fail(err.Error(), fix)
}

// findings are what is wrong with the many things under one rule, and which of them could not be judged.
type findings struct{ faults, unjudged []string }

func (f *findings) judge(what string, s jsontext.Value) {
	if err := schema.Valid(s); errors.Is(err, schema.ErrUnjudged) {
		f.unjudged = append(f.unjudged, what+" is "+err.Error())
	} else if err != nil {
		f.faults = append(f.faults, what+": "+err.Error())
	}
}

func (r Rule) sum(f findings, good, fix string) Line {
	if f.faults != nil {
		return r.Fail(words.Some(f.faults, 6), fix)
	} else if f.unjudged != nil {
		return r.Warn(words.Some(f.unjudged, 6), "keep each schema small, and whole in itself")
	}
	return r.Pass(good)
}

// Passed reports whether no line has failed, or if strict, whether all have passed.
func Passed(lines []Line, strict bool) bool {
	for _, line := range lines {
		if line.Result == Fail || strict && line.Result != Pass {
			return false
		}
	}
	return true
}

// Options say how far a check may go.
type Options struct {
	Send    bool
	Message a2a.Message // to send; if it is empty, an example from the card
}

func (o Options) message(c *card.Card) a2a.Message {
	if !o.Message.Empty() {
		return o.Message
	}
	for _, skill := range cmp.Or(c, new(card.Card)).Skills {
		if len(skill.Examples) > 0 {
			return a2a.FromExample(skill.ID, skill.Examples[0])
		}
	}
	return a2a.Message{Text: "Hello. What can you do?"}
}

// answer is the reply to a probe.
type answer struct {
	*wire.Entry // empty if none came
	json        *jsondoc.Node
	err         error // as a protocol would report it
}

func (a answer) code() string { return cmp.Or(a.json.Get("error").Get("code"), new(jsondoc.Node)).Text }

func (a answer) isRPC() bool {
	return a.json.Get("jsonrpc").Str() == "2.0" && (a.json.Get("result") != nil || a.code() != "" && a.json.Get("error").Get("message").Is(jsondoc.String))
}

// fault is why it is not what was wanted, whatever came.
func (a answer) fault() error {
	return cmp.Or(a.err, fmt.Errorf("it answered HTTP %d: %s", a.Status, cmp.Or(a.Excerpt(), "nothing")))
}

func probe(ctx context.Context, c *wire.Client, method, address, body string, header ...string) answer {
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	call := &wire.Call{Harmless: true, Limit: card.MaxSize}
	request, err := http.NewRequestWithContext(call.Track(ctx), method, address, bytes.NewReader([]byte(body)))
	if err != nil {
		return answer{Entry: new(wire.Entry), err: err}
	}
	if request.Header, _ = wire.ParseHeaders(header); body != "" {
		request.Header.Set("Content-Type", "application/json")
	}
	var last []byte
	call.See = func(e *wire.Entry) { last = e.Message() }
	response, err := c.HTTP.Do(request)
	if err == nil {
		_, _ = io.Copy(io.Discard, response.Body) // the call keeps how it ended
		response.Body.Close()
	}
	root, _ := jsondoc.Parse(bytes.TrimPrefix(last, []byte("\ufeff")))
	return answer{call.Response(), root, call.Explain(ctx, err)}
}

// Listens returns nil if anything answers HTTP at the endpoint.
func Listens(ctx context.Context, c *wire.Client) error {
	if a := probe(ctx, c.As(new(auth.Credentials)), http.MethodGet, c.URL.ResolveReference(&url.URL{Path: "/healthz"}).String(), ""); a.Status == 0 {
		return a.err
	}
	return nil
}

// unknownID names a task or a tool that no server has.
func unknownID() string { return "kelpie-check-" + rand.Text()[:10] }

func rpc(method, params string) string {
	return fmt.Sprintf(`{"jsonrpc":"2.0","id":"check","method":%q,"params":%s}`, method, params)
}

func getUnknownTask() string { return rpc("tasks/get", fmt.Sprintf(`{"id":%q}`, unknownID())) }

// unreached reports whether an error leaves open what the target would have said.
func unreached(err error) bool {
	if _, answered := errors.AsType[*wire.RPCError](err); answered || err == nil {
		return false
	} else if refused, ok := errors.AsType[*wire.HTTPError](err); ok {
		return refused.Response.Status >= http.StatusInternalServerError || refused.Response.Status == http.StatusTooManyRequests
	}
	ended, isGRPC := errors.AsType[*wire.GRPCError](err)
	return !isGRPC || ended.Code.String() == "Unavailable"
}

// outcome judges a task that was sent to see whether the agent answers at all.
func (r Rule) outcome(p a2a.Progress, fix string) Line {
	switch said := "the task was " + string(p.State) + " after " + words.Elapsed(p.Took); {
	case p.Err != nil:
		return r.broken(p.Err, fix)
	case p.State == a2a.Failed || p.State == a2a.Unknown || p.State == a2a.Canceled:
		return r.Fail(said+": "+words.Clip(p.Text(), 200), "see its logs, or give a task that it can do as TEXT or --data")
	case p.Flags != nil:
		return r.Warn(said+", but its reply breaks the protocol: "+words.Some(p.Flags, 3), "see the flags in `kelpie send -v`")
	default:
		return r.Pass(said)
	}
}
