package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/spf13/cobra"

	"github.com/kelpie-tui/kelpie/backend/fleet"
	"github.com/kelpie-tui/kelpie/inspector/mcp"
	"github.com/kelpie-tui/kelpie/internal/schema"
	"github.com/kelpie-tui/kelpie/views/page"
)

func (e *env) mcp() *cobra.Command {
	cmd := &cobra.Command{Use: "mcp", Short: "List and call the tools of an MCP server", RunE: func(cmd *cobra.Command, _ []string) error {
		return usage(cmd, errors.New("mcp needs a command: tools or call"))
	}}
	cmd.AddCommand(e.mcpTools(), e.mcpCall())
	return cmd
}

// withTools opens a session, lists its tools and hands both to use.
func (e *env) withTools(ctx context.Context, arg string, use func(*mcp.Session, []*mcp.Tool) error) error {
	server, err := e.reach(ctx, arg, fleet.Tool)
	if err != nil {
		return err
	}
	defer server.Close()
	session, err := mcp.Connect(ctx, server.Client)
	if err == nil {
		defer session.Close()
		var tools []*mcp.Tool
		if tools, err = session.Tools(ctx); err == nil {
			err = use(session, tools)
		}
	}
	if err != nil {
		return fmt.Errorf("%s: %w", server.Name, err)
	}
	return nil
}

func (e *env) mcpTools() *cobra.Command {
	cmd := &cobra.Command{Use: "tools TARGET", Short: "List the tools that a server offers now", Args: takes(1, 1), Example: "  kelpie mcp tools team1/forecast"}
	e.headerFlag(cmd)
	return waits(cmd, 30*time.Second, func(ctx context.Context, args []string) error {
		return e.withTools(ctx, args[0], func(_ *mcp.Session, tools []*mcp.Tool) error {
			objects := make([]jsontext.Value, len(tools))
			for i, tool := range tools {
				objects[i] = tool.Raw
			}
			if len(tools) == 0 {
				e.note("The server offers no tools.")
			}
			return e.print(objects, func() { table(e.stdout, page.ToolColumns, tools, len(tools) > 0) })
		})
	})
}

func (e *env) mcpCall() *cobra.Command {
	var object string
	cmd := &cobra.Command{
		Use: "call TARGET TOOL [KEY=VALUE...]", Short: "Call a tool, and print its result", Args: takes(2, -1),
		Long:    "Call a tool, and print its result. Each VALUE gets the type that the tool's schema names. It exits 1 if the tool reports an error.",
		Example: "  kelpie mcp call team1/forecast get_forecast city=Lisbon days=2",
	}
	cmd.Flags().StringVar(&object, "args", "", "the arguments as a `JSON` object, @FILE, or - for stdin; KEY=VALUE adds to them")
	e.headerFlag(cmd)
	return waits(cmd, 5*time.Minute, func(ctx context.Context, args []string) error {
		base, err := e.jsonArgument(object)
		if err != nil {
			return err
		}
		var pairs []schema.Pair
		for _, arg := range args[2:] {
			name, text, ok := strings.Cut(arg, "=")
			if !ok || name == "" {
				return usage(cmd, fmt.Errorf("%q is not KEY=VALUE", arg))
			}
			pairs = append(pairs, schema.Pair{Name: name, Text: text})
		}
		return e.withTools(ctx, args[0], func(session *mcp.Session, tools []*mcp.Tool) error {
			tool, err := mcp.Find(tools, args[1])
			if err != nil {
				return err
			}
			arguments, err := tool.Input.Object(base, pairs)
			if err != nil {
				return err
			}
			for _, warning := range schema.Check(tool.InputSchema, arguments) {
				e.note("! " + warning)
			}
			result, err := session.Call(ctx, tool.Name, arguments)
			if err != nil {
				return err
			}
			if result.IsError {
				e.note("The tool reports an error.")
			}
			return answer(!result.IsError, e.print(result.Raw, func() { e.say(result.Text()) }))
		})
	})
}
