package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/spf13/cobra"

	"github.com/kelpie-tui/kelpie/backend/fleet"
	"github.com/kelpie-tui/kelpie/backend/target"
	"github.com/kelpie-tui/kelpie/inspector/mcp"
	"github.com/kelpie-tui/kelpie/internal/safetext"
	"github.com/kelpie-tui/kelpie/internal/schema"
	"github.com/kelpie-tui/kelpie/internal/words"
	"github.com/kelpie-tui/kelpie/views/page"
)

func (e *env) mcp() *cobra.Command {
	cmd := &cobra.Command{Use: "mcp", Short: "List and use what an MCP server offers", RunE: func(cmd *cobra.Command, _ []string) error {
		return usage(cmd, errors.New("mcp needs a command, such as tools or call"))
	}}
	cmd.AddCommand(e.mcpTools(), e.mcpList(mcp.Resources), e.mcpList(mcp.Templates), e.mcpList(mcp.Prompts), e.mcpInfo(), e.mcpComplete(),
		e.mcpUse(mcp.Tools), e.mcpUse(mcp.Resources), e.mcpUse(mcp.Prompts))
	return cmd
}

// sessionFlags force how an MCP server is spoken to.
type sessionFlags struct{ revision, transport string }

func (f *sessionFlags) add(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.revision, "revision", "", "offer this `revision` of MCP, such as 2025-06-18 (default: the newest)")
	cmd.Flags().StringVar(&f.transport, "transport", "", "use only this `transport`: http or sse (default: the one that answers)")
}

func (f *sessionFlags) options() (mcp.Options, error) {
	return mcp.Options{Revision: f.revision, Transport: map[string]string{"http": mcp.Streamable, "sse": mcp.OldSSE}[f.transport]},
		cmp.Or(oneOf("a revision", cmp.Or(f.revision, mcp.Revisions[0]), mcp.Revisions...), oneOf("a transport", cmp.Or(f.transport, "http"), "http", "sse"))
}

// serverFlags are those of every command that talks to an MCP server.
type serverFlags struct {
	sessionFlags
	wireFlags
}

func (f *serverFlags) add(e *env, cmd *cobra.Command) {
	f.sessionFlags.add(cmd)
	f.wireFlags.add(cmd)
	e.headerFlag(cmd)
}

// server is a session that a command has opened.
type server struct {
	*mcp.Session
	target *target.Target
}

// visit opens a session that only looks, with the server that an argument names.
func (e *env) visit(ctx context.Context, arg string, f *serverFlags, use func(server) error) error {
	options, err := f.options()
	if err != nil {
		return err
	}
	t, err := e.reach(ctx, arg, fleet.Tool)
	if err != nil {
		return err
	}
	return e.inSession(ctx, t, options, &f.wireFlags, use)
}

func (e *env) inSession(ctx context.Context, t *target.Target, o mcp.Options, f *wireFlags, use func(server) error) error {
	return e.tapped(t, f, func() error {
		session, err := mcp.Connect(ctx, t.Client, o)
		if err != nil {
			return err
		}
		defer session.Close()
		return use(server{session, t})
	})
}

const filterHelp = "only those that have these `words` in their name or description"

func (e *env) mcpList(kind mcp.Kind) *cobra.Command {
	var flags serverFlags
	var filter string
	what := map[mcp.Kind]string{mcp.Templates: "resource "}[kind] + string(kind)
	cmd := &cobra.Command{Use: string(kind) + " TARGET", Short: "List the " + what + " that a server offers now", Args: takes(1, 1)}
	flags.add(e, cmd)
	cmd.Flags().StringVar(&filter, "filter", "", filterHelp)
	return waits(cmd, 30*time.Second, func(ctx context.Context, args []string) error {
		return e.visit(ctx, args[0], &flags, func(s server) error {
			items, err := s.List(ctx, kind)
			if err != nil {
				return err
			}
			return e.printItems(kind, items, filter)
		})
	})
}

func (e *env) printItems(kind mcp.Kind, all []*mcp.Item, filter string) error {
	items := mcp.Filter(all, filter)
	objects := make([]jsontext.Value, len(items))
	for i, item := range items {
		objects[i] = item.Raw
		e.noteFlags("", item)
	}
	if len(all) == 0 {
		e.note("The server offers no " + string(kind) + ".")
	} else if len(items) == 0 {
		e.note("None of its " + words.Count(len(all), kind.Noun()) + " matches.")
	}
	return e.print(objects, func() { table(e.stdout, page.ItemColumns(kind), items, len(items) > 0) })
}

func (e *env) noteFlags(where string, item *mcp.Item) {
	for _, flag := range item.Flags {
		e.note("! " + where + words.Clip(item.ID(), 100) + ": " + flag + ".")
	}
}

func (e *env) mcpInfo() *cobra.Command {
	var flags serverFlags
	cmd := &cobra.Command{Use: "info TARGET", Short: "Show a server's name, revision, transport, capabilities and instructions", Args: takes(1, 1)}
	flags.add(e, cmd)
	return waits(cmd, 30*time.Second, func(ctx context.Context, args []string) error {
		return e.visit(ctx, args[0], &flags, func(s server) error {
			return e.print(s.Info(), func() { show(e.stdout, page.Server(s.Info(), s.target.Via(), nil)) })
		})
	})
}

func (e *env) mcpComplete() *cobra.Command {
	var flags serverFlags
	cmd := &cobra.Command{
		Use: "complete TARGET PROMPT|TEMPLATE [KEY=VALUE...] KEY=START", Short: "List the server's suggestions for the last argument", Args: takes(3, -1),
		Example: "  kelpie mcp complete team1/documents 'docs://reports/{name}' name=ti",
	}
	flags.add(e, cmd)
	return waits(cmd, 30*time.Second, func(ctx context.Context, args []string) error {
		pairs, err := parsePairs(args[2:])
		if err != nil {
			return usage(cmd, err)
		}
		return e.visit(ctx, args[0], &flags, func(s server) error {
			kind := mcp.Prompts
			if strings.Contains(args[1], "{") {
				kind = mcp.Templates
			}
			item, err := s.Lookup(ctx, kind, args[1])
			if err != nil {
				return err
			}
			arguments, err := item.Input.Object(nil, pairs)
			if err != nil {
				return err
			}
			last := pairs[len(pairs)-1]
			values, err := s.Complete(ctx, item, last.Name, last.Text, arguments)
			if err != nil {
				return err
			}
			return e.print(values, func() {
				for _, value := range values {
					e.say(safetext.Line(value))
				}
			})
		})
	})
}

func parsePairs(args []string) (pairs []schema.Pair, _ error) {
	for _, arg := range args {
		name, text, ok := strings.Cut(arg, "=")
		if !ok || name == "" {
			return nil, fmt.Errorf("%q is not KEY=VALUE", arg)
		}
		pairs = append(pairs, schema.Pair{Name: name, Text: text})
	}
	return pairs, nil
}
