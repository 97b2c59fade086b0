package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/spf13/cobra"

	"github.com/kelpie-tui/kelpie/backend/catalog"
	"github.com/kelpie-tui/kelpie/backend/fleet"
	"github.com/kelpie-tui/kelpie/backend/target"
	"github.com/kelpie-tui/kelpie/inspector/content"
	"github.com/kelpie-tui/kelpie/inspector/history"
	"github.com/kelpie-tui/kelpie/inspector/mcp"
	"github.com/kelpie-tui/kelpie/inspector/wire"
	"github.com/kelpie-tui/kelpie/internal/jsondoc"
	"github.com/kelpie-tui/kelpie/internal/words"
	"github.com/kelpie-tui/kelpie/views/page"
)

// useCommand calls a tool, reads a resource or gets a prompt.
type useCommand struct {
	*env
	kind mcp.Kind
	serverFlags
	saveFlags
	object, logLevel, fileDir string
	answers, gatewayHeaders   []string
	noHistory, compare        bool
	timeout                   time.Duration
}

func (e *env) mcpUse(kind mcp.Kind) *cobra.Command {
	c := &useCommand{env: e, kind: kind}
	cmd := map[mcp.Kind]*cobra.Command{
		mcp.Tools: {
			Use: "call TARGET TOOL [KEY=VALUE...]", Short: "Call a tool, and print its result",
			Long:    "Call a tool, and print its result. Each VALUE gets the type that the tool's schema names. It exits 1 if the tool reports an error, and 2 for an error of the protocol or the transport.",
			Example: "  kelpie mcp call team1/forecast get_forecast city=Lisbon days=2\n  kelpie mcp call team2/ledger get_balance account=007 --compare",
		},
		mcp.Resources: {
			Use: "read TARGET URI|TEMPLATE [KEY=VALUE...]", Short: "Read a resource, or a template with its variables",
			Example: "  kelpie mcp read team1/documents 'docs://reports/{name}' name=tides",
		},
		mcp.Prompts: {Use: "prompt TARGET PROMPT [KEY=VALUE...]", Short: "Get a prompt, and print its messages", Example: "  kelpie mcp prompt team1/documents summarise report=tides"},
	}[kind]
	cmd.Args = takes(2, -1)
	c.serverFlags.add(e, cmd)
	c.saveFlags.add(cmd)
	flags := cmd.Flags()
	flags.StringVar(&c.object, "args", "", "the arguments as a `JSON` object, @FILE, or - for stdin; KEY=VALUE adds to them")
	flags.StringArrayVar(&c.answers, "answer", nil, "the answer to the server's next question: a `JSON` object, decline or cancel")
	flags.StringVar(&c.logLevel, "log-level", "info", "the least `level` of the server's log to print on stderr, or off")
	flags.StringVar(&c.fileDir, "save-files", "", "save the result's images, audio and blobs in this `folder`")
	flags.BoolVar(&c.noHistory, "no-history", false, "keep nothing of this in the history")
	flags.DurationVar(&c.timeout, "timeout", 5*time.Minute, "how long to wait with no progress; 0 for no limit")
	if kind == mcp.Tools {
		flags.BoolVar(&c.compare, "compare", false, "make the call twice, direct and through the MCP Gateway, and exit 1 if the results differ")
		flags.StringArrayVar(&c.gatewayHeaders, "gateway-header", nil, "a `header` for the gateway, which gets none from -H")
		cmd.MarkFlagsMutuallyExclusive("compare", "save")
	}
	cmd.RunE = func(cmd *cobra.Command, args []string) error { return c.run(cmd.Context(), args) }
	return cmd
}

func (c *useCommand) options() (mcp.Options, []mcp.Answer, error) {
	options, err := c.sessionFlags.options()
	answers := make([]mcp.Answer, len(c.answers))
	for i, text := range c.answers {
		answers[i] = mcp.Answer(text)
		err = cmp.Or(err, answers[i].Check())
	}
	options.Elicits, options.LogLevel = len(answers) > 0, strings.TrimPrefix(c.logLevel, "off")
	return options, answers, cmp.Or(err, oneOf("a log level", c.logLevel, append(slices.Clip(mcp.LogLevels), "off")...), c.saveFlags.check())
}

func (c *useCommand) run(ctx context.Context, args []string) error {
	options, answers, err := c.options()
	if err != nil {
		return err
	}
	base, err := c.jsonArgument(c.object)
	if err != nil {
		return err
	}
	pairs, err := parsePairs(args[2:])
	if err != nil {
		return err
	}
	limited, cancel := within(ctx, c.timeout)
	defer cancel()
	t, err := c.reach(limited, args[0], fleet.Tool)
	if err != nil {
		return err
	}
	return c.inSession(limited, t, options, &c.wireFlags, func(s server) error {
		request := mcp.Request{Idle: c.timeout}
		if request.Item, err = s.Lookup(limited, c.kind, args[1]); err != nil {
			return err
		}
		if request.Arguments, err = request.Item.Input.Object(base, pairs); err != nil {
			return err
		}
		c.noteFlags("", request.Item)
		if c.compare {
			return c.twice(ctx, limited, s, request, options, answers)
		}
		call, status := c.attend(ctx, s, request, answers, c.noHistory)
		return c.report(s, call, status)
	})
}

// attend makes a request, reports on stderr how it goes, answers its questions, and keeps it in the history.
func (e *env) attend(ctx context.Context, s server, r mcp.Request, answers []mcp.Answer, noHistory bool) (*mcp.Call, mcp.Status) {
	call := s.Start(ctx, r)
	var told mcp.Status
	for told.Outcome == "" {
		select {
		case <-s.Wire.Log.Changed():
		case <-call.Done():
		}
		status := call.Status()
		e.tellCall(told, status)
		if q := status.Question; q != nil && q != told.Question {
			given := append(answers, mcp.Dismiss)[0]
			if err := q.Answer(given); err != nil {
				given = mcp.Dismiss
				e.note("! " + words.Sentence(err.Error()))
				_ = q.Answer(given) // that always fits
			}
			answers = answers[min(1, len(answers)):]
			if given != mcp.Decline && given != mcp.Dismiss {
				given = "accept" // its content may be secret
			}
			e.note(fmt.Sprintf("It asks: %s  Answered: %s", words.Clip(q.Message, 300), given))
		}
		told = status
	}
	if !noHistory {
		if err := history.For(s.target.Key).Add(history.OfCall(s.Session, call)); err != nil {
			e.note("! " + words.Sentence(err.Error()))
		}
	}
	return call, told
}

func (e *env) tellCall(before, now mcp.Status) {
	for _, warning := range now.Warnings[len(before.Warnings):] {
		e.note("! " + words.Sentence(warning))
	}
	for _, notice := range now.Notices {
		if len(before.Notices) == 0 || notice.Number > before.Notices[len(before.Notices)-1].Number {
			e.note(fmt.Sprintf("%6s  %s  %s", words.Elapsed(now.Took), notice.Level, notice.Text))
		}
	}
	if now.Progress != before.Progress {
		e.note(fmt.Sprintf("%6s  %s", words.Elapsed(now.Took), page.ProgressText(*now.Progress)))
	}
}

// failureOf returns why a call has no result, with the kind of fault.
func failureOf(status mcp.Status) error {
	switch {
	case errors.Is(status.Err, mcp.ErrQuestion):
		return fmt.Errorf("%w; give it with --answer", status.Err)
	case status.Outcome == mcp.ProtocolError || status.Outcome == mcp.TransportError:
		return fmt.Errorf("%s: %w", page.Outcome(status.Outcome).Word, status.Err)
	}
	return status.Err
}

func (c *useCommand) report(s server, call *mcp.Call, status mcp.Status) error {
	if status.Err != nil {
		return c.unsaved(failureOf(status))
	}
	var parts []content.Part
	for _, block := range status.Result.Blocks {
		parts = append(parts, block.Part)
	}
	err := c.print(status.Result.Raw, func() {
		for _, block := range status.Result.Blocks {
			c.say(strings.TrimPrefix(block.Label+": ", ": ") + strings.TrimSuffix(page.PartText(block.Part), "\n"))
		}
	})
	if status.Outcome == mcp.ToolError {
		c.note("The tool reports an error.")
		if len(c.answers) == 0 && strings.Contains(strings.ToLower(status.Result.Text), "elicit") {
			c.note("It may want to ask a question; give the answer with --answer.")
		}
	}
	_, saveErr := c.saveFiles(c.fileDir, parts)
	return answer(status.Outcome == mcp.OK, cmp.Or(err, saveErr, c.saveRequest(&c.saveFlags, s.target, func() []history.Record { return []history.Record{history.OfCall(s.Session, call)} })))
}

type sideOutput struct {
	Tool    string         `json:"tool"`
	Outcome mcp.Outcome    `json:"outcome"`
	TookMs  int64          `json:"tookMs"`
	Result  jsontext.Value `json:"result,omitzero"`
	Error   string         `json:"error,omitempty"`
}

func sideOf(call *mcp.Call, status mcp.Status) sideOutput {
	side := sideOutput{Tool: call.Item.Name, Outcome: status.Outcome, TookMs: status.Took.Milliseconds()}
	if status.Err != nil {
		side.Error = status.Err.Error()
	} else {
		side.Result = status.Result.Raw
	}
	return side
}

// twice makes sure of both ways before it makes either call.
func (c *useCommand) twice(ctx, limited context.Context, direct server, r mcp.Request, options mcp.Options, answers []mcp.Answer) error {
	client, w := direct.target.Workload()
	if w == nil {
		return errors.New("--compare needs a workload, whose registration gives the tool's name at the gateway")
	} else if c.kube.ReadOnly {
		return wire.ErrReadOnly
	}
	header, err := wire.ParseHeaders(c.gatewayHeaders)
	if err != nil {
		return err
	}
	// The flags are for the workload, so the gateway gets what is stored for it.
	cluster, err := c.cluster()
	if err != nil {
		return err
	}
	_, stored, _ := c.keyring(cluster, &direct.target.Place) // reach has made the same
	stored.Header = header
	t, err := target.FromGateway(limited, client, target.Gateway, stored)
	if err != nil {
		return err
	}
	options.Revision, options.Transport = "", ""
	return c.inSession(limited, t, options, &c.wireFlags, func(gateway server) (err error) {
		twin := r
		if twin.Item, err = catalog.Twin(limited, client, w, gateway.Session, r.Item.Name); err != nil {
			return err
		}
		first, a := c.attend(ctx, direct, r, answers, c.noHistory)
		if ctx.Err() != nil {
			return ctx.Err()
		}
		second, b := c.attend(ctx, gateway, twin, answers, c.noHistory)
		changes := mcp.Compare(a, b)
		err = c.print(struct {
			Same        bool             `json:"same"`
			Direct      sideOutput       `json:"direct"`
			Gateway     sideOutput       `json:"gateway"`
			Differences []jsondoc.Change `json:"differences"`
		}{changes == nil, sideOf(first, a), sideOf(second, b), changes}, func() { show(c.stdout, page.Comparison(first, second)) })
		if err == nil && a.Err != nil && b.Err != nil {
			return errUnanswered
		}
		return answer(changes == nil, err)
	})
}
