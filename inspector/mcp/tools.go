package mcp

import (
	"cmp"
	"context"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/kelpie-tui/kelpie/inspector/wire"
	"github.com/kelpie-tui/kelpie/internal/jsondoc"
	"github.com/kelpie-tui/kelpie/internal/schema"
	"github.com/kelpie-tui/kelpie/internal/words"
)

const maxPages = 1000

// Tool is one tool that a server offers, read leniently so that one odd tool hides no other.
type Tool struct {
	Name, Title, Description string
	ReadOnly, Destructive    bool // as the server claims
	Input                    *schema.Schema
	InputSchema              jsontext.Value
	Raw                      jsontext.Value // the server's own object
}

// Effect says in a word what the server claims that a call does.
func (t *Tool) Effect() string {
	switch {
	case t.ReadOnly:
		return "read-only"
	case t.Destructive:
		return "may destroy"
	}
	return "writes"
}

// Tools returns the server's tools from every page.
func (s *Session) Tools(ctx context.Context) ([]*Tool, error) {
	var tools []*Tool
	seen := map[string]bool{}
	for cursor := ""; !seen[cursor]; {
		if seen[cursor] = true; len(seen) > maxPages {
			return nil, fmt.Errorf("list tools: there are more pages than the limit of %d", maxPages)
		}
		page, err := s.document(ctx, func(ctx context.Context, session *sdk.ClientSession) error {
			_, err := session.ListTools(ctx, &sdk.ListToolsParams{Cursor: cursor})
			return err
		})
		if err != nil {
			return nil, fmt.Errorf("list tools: %w", err)
		}
		for _, item := range page.Get("tools").Items() {
			hints := item.Get("annotations")
			tools = append(tools, &Tool{
				Name: item.Get("name").Str(), Title: cmp.Or(item.Get("title").Str(), hints.Get("title").Str()), Description: item.Get("description").Str(),
				ReadOnly: hints.Get("readOnlyHint").True(), Destructive: !hints.Get("destructiveHint").Is(jsondoc.Bool) || hints.Get("destructiveHint").True(),
				Input: schema.Read(item.Get("inputSchema")), InputSchema: item.Get("inputSchema").JSON(), Raw: item.JSON(),
			})
		}
		if cursor = page.Get("nextCursor").Str(); cursor == "" {
			return tools, nil
		}
	}
	return nil, fmt.Errorf("list tools: the server's pages go round in a loop after %s", words.Count(len(seen), "page"))
}

func (s *Session) document(ctx context.Context, send func(context.Context, *sdk.ClientSession) error) (*jsondoc.Node, error) {
	raw, err := s.request(ctx, send)
	if err != nil {
		return nil, err
	}
	return jsondoc.Parse(raw)
}

// Find returns the tool of that name, or says which there are.
func Find(tools []*Tool, name string) (*Tool, error) {
	var names []string
	for _, tool := range tools {
		if tool.Name == name {
			return tool, nil
		}
		names = append(names, tool.Name)
	}
	return nil, fmt.Errorf("it has no tool named %s; it offers %s", name, cmp.Or(words.Some(names, 10), "none"))
}

// Result is what a tool returned.
type Result struct {
	IsError bool
	Raw     jsontext.Value // the server's own object
	node    *jsondoc.Node
}

// Call runs a tool. arguments is a JSON object, sent as it is.
func (s *Session) Call(ctx context.Context, name string, arguments []byte) (*Result, error) {
	if s.Wire.ReadOnly {
		return nil, wire.ErrReadOnly
	}
	result, err := s.document(ctx, func(ctx context.Context, session *sdk.ClientSession) error {
		_, err := session.CallTool(ctx, &sdk.CallToolParams{Name: name, Arguments: json.RawMessage(arguments)})
		return err
	})
	if err == nil && result.Get("resultType").Str() == "input_required" {
		err = fmt.Errorf("it asks for more input, which kelpie cannot give: %s", words.Clip(string(result.Get("inputRequests").JSON()), 200))
	}
	if err != nil {
		return nil, fmt.Errorf("call %s: %w", name, err)
	}
	return &Result{result.Get("isError").True(), result.JSON(), result}, nil
}

// Text returns the result for reading: its text, a line for each other kind of content, and its structured content if that adds anything.
func (r *Result) Text() string {
	var blocks []string
	structured := r.node.Get("structuredContent")
	for _, item := range r.node.Get("content").Items() {
		switch kind, resource := item.Get("type").Str(), item.Get("resource"); kind {
		case "text":
			text := item.Get("text").Str()
			// Servers repeat structured content as text, for older clients.
			if repeated, err := jsondoc.Parse([]byte(text)); err == nil && repeated.Is(jsondoc.Object) && structured != nil {
				text, structured = jsondoc.Indent([]byte(text)), nil
			}
			blocks = append(blocks, text)
		case "image", "audio":
			size := base64.RawStdEncoding.DecodedLen(len(strings.TrimRight(item.Get("data").Str(), "=")))
			blocks = append(blocks, fmt.Sprintf("[%s: %s, %s]", kind, item.Get("mimeType").Str(), words.Size(size)))
		case "resource_link":
			blocks = append(blocks, fmt.Sprintf("[link: %s]", item.Get("uri").Str()))
		case "resource":
			blocks = append(blocks, strings.TrimSpace(fmt.Sprintf("[resource: %s]\n%s", resource.Get("uri").Str(), resource.Get("text").Str())))
		default:
			blocks = append(blocks, jsondoc.Indent(item.JSON()))
		}
	}
	if structured != nil {
		blocks = append(blocks, jsondoc.Indent(structured.JSON()))
	}
	return strings.Join(blocks, "\n")
}
