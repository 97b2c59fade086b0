package check

import (
	"context"
	"errors"
	"net/http"
	"net/url"
	"slices"

	"github.com/kelpie-tui/kelpie/card"
	"github.com/kelpie-tui/kelpie/inspector/a2a"
	"github.com/kelpie-tui/kelpie/inspector/auth"
	"github.com/kelpie-tui/kelpie/inspector/mcp"
	"github.com/kelpie-tui/kelpie/inspector/wire"
	"github.com/kelpie-tui/kelpie/internal/words"
)

// fetchCard reads the card at exactly one path, as a platform does: with no credentials. It is nil if the line has failed.
func (r Rule) fetchCard(ctx context.Context, c *wire.Client, name string) (*card.Card, Line) {
	address := c.URL.JoinPath(".well-known", name)
	a := probe(ctx, c, http.MethodGet, address.String(), "")
	if a.Status != http.StatusOK || a.err != nil && len(a.Body) == 0 {
		return nil, r.Fail(address.Path+": "+a.fault().Error(), "serve the card there, to callers with no token")
	}
	served, err := card.Parse(a.Body)
	if err != nil {
		return nil, r.Fail(address.Path+" is "+err.Error(), "serve the card as JSON")
	}
	return served, r.Pass("it serves a card at " + address.Path)
}

// Agent checks the three endpoints that Rossoctl asks of an agent, and its streaming.
func Agent(ctx context.Context, c *wire.Client, o Options) []Line {
	served, cardLine := Rule("card").fetchCard(ctx, c.As(new(auth.Credentials)), "agent-card.json")
	if served != nil && len(served.Problems) > 0 {
		cardLine = Rule("card").Warn("its card has "+words.Count(len(served.Problems), "problem")+", such as: "+served.Problems[0].Field+" "+served.Problems[0].Message, "`kelpie card` lists them")
	}
	const post, send, get, stream Rule = "post", "send", "get-task", "streaming"
	const speak = "serve A2A 0.3 JSON-RPC at /, as Rossoctl's own client speaks nothing else"
	postLine := post.Pass("POST / answers in JSON-RPC")
	if a := probe(ctx, c, http.MethodPost, c.URL.String(), getUnknownTask()); !a.isRPC() || wire.Unauthorized(a.err) {
		postLine = post.broken(a.fault(), speak)
	} else if a.code() == "-32601" || a.code() == "-32009" {
		postLine = post.Warn("POST / answers in JSON-RPC, but does not know tasks/get of A2A 0.3", speak)
	}
	if !o.Send {
		return []Line{cardLine, postLine, send.unsent(), get.unsent(), stream.unsent()}
	}

	bare := &a2a.Client{Wire: c} // with no card, it posts to the URL itself
	bare.Choose(a2a.Choice{Dialect: card.V03, Binding: card.JSONRPC})
	p := bare.Send(ctx, o.message(served)).Wait()
	getLine := get.Skip("there is no task to ask for", "have the agent answer with a task")
	if wire.Unauthorized(p.Err) {
		getLine = get.broken(p.Err, "")
	} else if p.ID != "" {
		if a := probe(ctx, c, http.MethodGet, c.URL.JoinPath("tasks", url.PathEscape(p.ID)).String(), ""); a.err == nil && a.json.Get("id").Str()+a.json.Get("task").Get("id").Str() == p.ID {
			getLine = get.Pass("GET /tasks/{id} returns the task")
		} else {
			getLine = get.Warn("GET /tasks/{id} does not return the task: "+a.fault().Error(), "serve it, as Rossoctl documents it, though its own code does not call it")
		}
	}
	return []Line{cardLine, postLine, send.outcome(p, speak), getLine, stream.streaming(ctx, c, served, o)}
}

func (r Rule) streaming(ctx context.Context, c *wire.Client, served *card.Card, o Options) Line {
	const fix = "answer with server-sent events, or set capabilities.streaming to false"
	if served == nil {
		return r.Skip("there is no card to declare it", "serve one")
	} else if !served.Capabilities.Streaming {
		return r.Pass("its card declares none, so callers will not ask for it")
	}
	client, err := a2a.Connect(ctx, c, a2a.Choice{})
	if err != nil {
		return r.broken(err, fix)
	}
	turn := client.Send(ctx, o.message(served))
	switch p := turn.Wait(); {
	case p.Err != nil:
		return r.broken(p.Err, fix)
	case !slices.ContainsFunc(c.Log.Entries(), func(e *wire.Entry) bool { return e.Kind == wire.Event && e.Trace() == turn.Trace }):
		return r.Fail("its card declares streaming, but it answers with no stream", fix)
	case slices.ContainsFunc(p.Timeline, func(m a2a.Moment) bool { return m.State == a2a.Interrupted }):
		return r.Fail("its stream ended before the task did", "keep the stream open until the task has ended")
	default:
		return r.Pass("it streamed " + words.Count(p.Events, "event") + ", the first after " + words.Elapsed(p.FirstEvent))
	}
}

// Refuses checks that a request which runs nothing is turned away if it has this token, or none for "".
func (r Rule) Refuses(ctx context.Context, c *wire.Client, isTool bool, token, fix string) Line {
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	caller, what := c.As(&auth.Credentials{Token: auth.Fixed("a token", token)}), "a call with no token"
	if token != "" {
		what = "a token for another audience"
	}
	var err error
	if isTool {
		var session *mcp.Session
		if session, err = mcp.Connect(ctx, caller, mcp.Options{}); err == nil {
			defer session.Close()
			_, err = session.List(ctx, mcp.Tools)
		}
	} else {
		var agent *a2a.Client
		if agent, err = a2a.Connect(ctx, caller, a2a.Choice{}); err == nil {
			err = agent.Get(ctx, unknownID()).Wait().Err
		}
	}
	switch answered, _ := errors.AsType[*wire.RPCError](err); {
	case turnedAway(err):
		return r.Pass("it refuses " + what)
	case answered != nil && answered.Code == wire.MethodNotFound:
		return r.Skip("it lacks the one method that runs nothing, and may look at tokens only after that", "try `kelpie send --anonymous`")
	case unreached(err):
		return r.Skip(err.Error(), "try again once it answers")
	}
	return r.Fail("it lets "+what+" in", fix)
}
