package peers

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// Gateway plays the MCP Gateway: one server with the tools of several, each under a prefix.
type Gateway struct {
	Host     string                                                   // the only one that it routes
	Backends func(context.Context) map[string]string                  // the URL for each prefix
	Virtual  func(ctx context.Context, name string) ([]string, error) // the tools of a virtual server
}

// Handler returns the gateway's listener.
func (g Gateway) Handler() http.Handler {
	server := mcp.NewServer(&mcp.Implementation{Name: "mcp-gateway", Version: "0.7.0"}, &mcp.ServerOptions{HasTools: true}) //nolint:staticcheck // it has none of its own
	server.AddReceivingMiddleware(func(next mcp.MethodHandler) mcp.MethodHandler {
		return func(ctx context.Context, method string, request mcp.Request) (mcp.Result, error) {
			switch request := request.(type) {
			case *mcp.ListToolsRequest:
				return g.list(ctx, request.Extra.Header.Get("X-Mcp-Virtualserver"))
			case *mcp.CallToolRequest:
				return g.call(ctx, request.Params)
			}
			return next(ctx, method, request)
		}
	})
	handler := mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server }, &mcp.StreamableHTTPOptions{DisableLocalhostProtection: true})
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Host != g.Host || r.URL.Path != "/mcp" {
			w.WriteHeader(http.StatusNotFound) // as Envoy does with no route
			return
		}
		handler.ServeHTTP(w, r)
	})
}

func behind[T any](ctx context.Context, url string, ask func(*mcp.ClientSession) (*T, error)) (*T, error) {
	session, err := mcp.NewClient(&mcp.Implementation{Name: "mcp-gateway"}, nil).Connect(ctx, &mcp.StreamableClientTransport{Endpoint: url, DisableStandaloneSSE: true}, nil)
	if err != nil {
		return nil, err
	}
	defer session.Close()
	return ask(session)
}

func (g Gateway) list(ctx context.Context, virtual string) (*mcp.ListToolsResult, error) {
	all := &mcp.ListToolsResult{Tools: []*mcp.Tool{}}
	for prefix, url := range g.Backends(ctx) {
		listed, err := behind(ctx, url, func(s *mcp.ClientSession) (*mcp.ListToolsResult, error) { return s.ListTools(ctx, nil) })
		if err != nil {
			continue // its tools are not served
		}
		for _, tool := range listed.Tools {
			tool.Name, all.Tools = prefix+tool.Name, append(all.Tools, tool)
		}
	}
	slices.SortFunc(all.Tools, func(a, b *mcp.Tool) int { return strings.Compare(a.Name, b.Name) })
	if virtual == "" {
		return all, nil
	}
	names, err := g.Virtual(ctx, virtual)
	all.Tools = slices.DeleteFunc(all.Tools, func(t *mcp.Tool) bool { return !slices.Contains(names, t.Name) })
	return all, err
}

func (g Gateway) call(ctx context.Context, params *mcp.CallToolParamsRaw) (*mcp.CallToolResult, error) {
	for prefix, url := range g.Backends(ctx) {
		if name, ok := strings.CutPrefix(params.Name, prefix); ok {
			return behind(ctx, url, func(s *mcp.ClientSession) (*mcp.CallToolResult, error) {
				return s.CallTool(ctx, &mcp.CallToolParams{Name: name, Arguments: params.Arguments})
			})
		}
	}
	return nil, &jsonrpc.Error{Code: jsonrpc.CodeInvalidParams, Message: fmt.Sprintf("unknown tool %q", params.Name)}
}
