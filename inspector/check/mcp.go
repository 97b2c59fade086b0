package check

import (
	"cmp"
	"context"
	"net/http"
	"slices"

	"github.com/kelpie-tui/kelpie/inspector/mcp"
	"github.com/kelpie-tui/kelpie/inspector/wire"
	"github.com/kelpie-tui/kelpie/internal/jsondoc"
	"github.com/kelpie-tui/kelpie/internal/words"
)

// MCP checks a server's handshake, lists, schemas and error replies.
func MCP(ctx context.Context, c *wire.Client, o Options) []Line {
	const handshake, lists, schemas, definitions, unknown, broken, arguments Rule = "handshake", "lists", "schemas", "definitions", "unknown-tool", "broken-json", "bad-arguments"
	limited, cancel := context.WithTimeout(ctx, 3*probeTimeout)
	defer cancel()
	session, err := mcp.Connect(limited, c, mcp.Options{})
	if err != nil {
		lines := []Line{handshake.broken(err, "serve MCP at this path")}
		for _, r := range []Rule{lists, schemas, definitions, unknown, broken, arguments} {
			lines = append(lines, r.Skip("there is no session", "see the line for the handshake"))
		}
		return lines
	}
	defer session.Close()
	info := session.Info()
	greeted := handshake.Pass("it speaks MCP " + info.Revision + " over " + info.Transport)
	if info.Name == "" {
		greeted = handshake.Warn(greeted.Detail+", but gives no name", "fill in serverInfo")
	}
	listed, items := lists.lists(limited, session)
	var invalid, odd findings
	for _, item := range items {
		name := words.Clip(item.ID(), 60)
		invalid.judge("the inputSchema of "+name, item.InputSchema)
		invalid.judge("the outputSchema of "+name, item.OutputSchema)
		for _, flag := range item.Flags {
			if flag == mcp.NoObject {
				invalid.faults = append(invalid.faults, name+": "+flag)
			} else {
				odd.faults = append(odd.faults, name+": "+flag)
			}
		}
	}
	lines := []Line{
		greeted, listed, schemas.sum(invalid, "every schema is valid JSON Schema", "correct them, as strict clients refuse the whole list"),
		definitions.sum(odd, "names are unique, annotations are well formed, and no text is invisible", "correct them"),
		unknown.refusesCall(limited, session, mcp.Tool(unknownID()), "a tool that does not exist"), broken.brokenJSON(ctx, c, info), arguments.badArguments(ctx, session, items, o),
	}
	if listed.Result != Pass && len(items) == 0 {
		lines[2], lines[3] = schemas.Skip("nothing was listed", "see the line for the lists"), definitions.Skip("nothing was listed", "see the line for the lists")
	}
	return lines
}

func (r Rule) lists(ctx context.Context, session *mcp.Session) (line Line, all []*mcp.Item) {
	var counts []string
	for _, kind := range mcp.Kinds {
		declared := session.Info().Offers(kind.Capability())
		if !declared && kind != mcp.Tools {
			continue
		}
		items, err := session.List(ctx, kind)
		if all, counts = append(all, items...), append(counts, words.Count(len(items), kind.Noun())); err != nil {
			line = r.broken(err, "serve every list that the capabilities declare, with pages that end")
		} else if !declared && len(items) > 0 {
			line = r.Fail("it serves tools, but does not declare them", "add tools to its capabilities")
		}
	}
	if len(all) == 0 {
		line = cmp.Or(line, r.Warn("it offers nothing", "add a tool"))
	}
	return cmp.Or(line, r.Pass("it lists "+words.List(counts))), all
}

func (r Rule) refusesCall(ctx context.Context, session *mcp.Session, tool *mcp.Item, what string) Line {
	const fix = "answer with a JSON-RPC error, or with isError"
	switch s := session.Start(ctx, mcp.Request{Item: tool, Arguments: []byte("{}")}).Wait(); s.Outcome {
	case mcp.ToolError, mcp.ProtocolError:
		return r.Pass("it answers " + what + " with an error")
	case mcp.OK:
		return r.Fail("it answers "+what+" as a success", fix)
	case mcp.TransportError:
		return r.broken(s.Err, fix)
	default:
		return r.Skip(s.Err.Error(), "try again without --readonly")
	}
}

func (r Rule) brokenJSON(ctx context.Context, c *wire.Client, info mcp.Info) Line {
	const fix = "answer with HTTP 400, or with the JSON-RPC error -32700"
	if info.Transport == mcp.OldSSE {
		return r.Skip("the old SSE transport takes requests only within a stream", "serve streamable HTTP")
	}
	a := probe(ctx, c, http.MethodPost, c.URL.String(), "{", "Accept: application/json, text/event-stream")
	if a.Status == http.StatusBadRequest || a.code() != "" && a.Status < http.StatusInternalServerError && !wire.Unauthorized(a.err) {
		return r.Pass("it refuses a body that is not JSON")
	}
	return r.broken(a.fault(), fix)
}

// badArguments calls a read-only tool without the arguments that it requires.
func (r Rule) badArguments(ctx context.Context, session *mcp.Session, items []*mcp.Item, o Options) Line {
	i := slices.IndexFunc(items, func(item *mcp.Item) bool {
		input, _ := jsondoc.Parse(item.InputSchema) // it came from a document
		return item.Kind == mcp.Tools && item.ReadOnly && len(input.Get("required").Items()) > 0
	})
	if i < 0 {
		return r.Skip("no tool that is marked read-only has a required argument", "mark one with readOnlyHint; kelpie runs no other")
	} else if !o.Send {
		return r.unsent()
	}
	return r.refusesCall(ctx, session, items[i], "a call of "+words.Clip(items[i].Name, 60)+" without its required arguments")
}
