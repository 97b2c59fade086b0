package cli

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/kelpie-tui/kelpie/backend/fleet"
	"github.com/kelpie-tui/kelpie/inspector/bench"
	"github.com/kelpie-tui/kelpie/inspector/check"
	"github.com/kelpie-tui/kelpie/inspector/history"
	"github.com/kelpie-tui/kelpie/inspector/mcp"
	"github.com/kelpie-tui/kelpie/inspector/wire"
	"github.com/kelpie-tui/kelpie/views/page"
)

type benchCommand struct {
	*env
	bench.Plan
	message      messageFlags
	talk         talkFlags
	tool, object string
}

func (e *env) bench() *cobra.Command {
	c := &benchCommand{env: e}
	cmd := &cobra.Command{
		Use: "bench TARGET [TEXT|KEY=VALUE...]", Short: "Send one task or tool call many times, and judge its latency", Args: takes(1, -1),
		Long:    "Send one task or tool call many times, and judge p95 against Kovrex's 5 s and 30 s. Every call really runs. It exits 1 if p95 is 30 s or more, or a call fails.",
		Example: "  kelpie bench team1/weather 'Rain in Oslo?' --count 50 --concurrency 5\n  kelpie bench team1/forecast --tool get_forecast city=Oslo",
		RunE:    func(cmd *cobra.Command, args []string) error { return c.run(cmd.Context(), args) },
	}
	flags := cmd.Flags()
	flags.IntVar(&c.Count, "count", 20, fmt.Sprint("how many `calls`, up to ", bench.MaxCount))
	flags.IntVar(&c.Concurrency, "concurrency", 1, fmt.Sprint("how many `calls` at a time, up to ", bench.MaxConcurrency))
	flags.DurationVar(&c.Timeout, "timeout", time.Minute, "how long each may take; 0 for no limit")
	flags.StringVar(&c.tool, "tool", "", "call the MCP tool of this `name`")
	flags.StringVar(&c.object, "args", "", "its arguments as a `JSON` object, @FILE, or - for stdin")
	c.message.addContent(cmd)
	c.talk.choiceFlags.add(cmd)
	e.headerFlag(cmd)
	return cmd
}

func (c *benchCommand) run(ctx context.Context, args []string) error {
	if err := c.Check(); err != nil {
		return err
	} else if c.kube.ReadOnly {
		return wire.ErrReadOnly
	} else if c.idempotencyKey != "" {
		return errors.New("with one --idempotency-key, a gateway would answer every call but the first from its cache")
	}
	limited, cancel := within(ctx, c.Timeout)
	defer cancel()
	if c.tool != "" {
		return c.callTool(ctx, limited, args)
	}
	m, err := c.message.read(c.env, args[1:])
	if err != nil {
		return fmt.Errorf("%w; for a tool, give --tool", err)
	}
	return c.env.talk(limited, args[0], &c.talk, func(a *agent) error { return c.measure(ctx, bench.Task(a.Client, m)) })
}

func (c *benchCommand) callTool(ctx, limited context.Context, args []string) error {
	base, err := c.jsonArgument(c.object)
	pairs, pairErr := parsePairs(args[1:])
	if err = errors.Join(err, pairErr); err != nil {
		return err
	}
	t, err := c.reach(limited, args[0], fleet.Tool)
	if err != nil {
		return err
	}
	return c.inSession(limited, t, mcp.Options{}, new(wireFlags), func(s server) (err error) {
		var request mcp.Request
		if request.Item, err = s.Lookup(limited, mcp.Tools, c.tool); err != nil {
			return err
		}
		if request.Arguments, err = request.Item.Input.Object(base, pairs); err != nil {
			return err
		}
		return c.measure(ctx, bench.Tool(s.Session, request))
	})
}

func (c *benchCommand) measure(ctx context.Context, call bench.Call) error {
	progress, erase := c.progress()
	report := bench.Run(ctx, c.Plan, call, func(done int) { progress(fmt.Sprintf("Sent %d of %d", done, c.Count)) })
	if erase(); report.P95 == nil && report.Cause != nil {
		return report.Cause
	}
	return answer(report.Result != check.Fail, c.print(report, func() { show(c.stdout, page.Bench(report)) }))
}

func (e *env) stats() *cobra.Command {
	cmd := &cobra.Command{Use: "stats TARGET", Short: "Show the latency, errors and refusals of your own and proxied calls to a target", Args: takes(1, 1)}
	return waits(cmd, 30*time.Second, func(ctx context.Context, args []string) error {
		key, err := e.keyOf(ctx, args[0])
		if err != nil {
			return err
		}
		stats := history.StatsOf(e.records(history.For(key)))
		return e.print(stats, func() { show(e.stdout, page.Stats(stats)) })
	})
}
