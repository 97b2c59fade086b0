package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/kelpie-tui/kelpie/backend/fleet"
	"github.com/kelpie-tui/kelpie/inspector/a2a"
	"github.com/kelpie-tui/kelpie/inspector/mcp"
	"github.com/kelpie-tui/kelpie/inspector/saved"
	"github.com/kelpie-tui/kelpie/internal/words"
	"github.com/kelpie-tui/kelpie/themes"
	"github.com/kelpie-tui/kelpie/ui"
	"github.com/kelpie-tui/kelpie/views/page"
)

// verdict is how one saved request went.
type verdict string

const passed, failed, unanswered, skipped verdict = "pass", "fail", "error", "skip"

type replayOutput struct {
	Name    string      `json:"name"`
	Target  string      `json:"target"`
	Result  verdict     `json:"result"`
	Reasons []string    `json:"reasons"`
	TookMs  int64       `json:"tookMs"`
	TraceID string      `json:"traceId"`
	Reply   *taskOutput `json:"reply,omitzero"` // of an agent
	MCP     *sideOutput `json:"mcp,omitzero"`
}

// replay runs saved requests, one after another.
type replay struct {
	*env
	flags   talkFlags
	target  string
	timeout time.Duration
	replies map[*saved.Request]a2a.Task // of those that passed
}

func (e *env) run() *cobra.Command {
	r := &replay{env: e, replies: map[*saved.Request]a2a.Task{}}
	var only []string
	cmd := &cobra.Command{
		Use: "run [FILE...]", Short: "Replay saved requests, and check their replies",
		Long:    "Replay the saved requests in these files, or in " + saved.DefaultPath + ", and check their replies. It exits 1 if a reply is not as expected, and else 2 if one never came.",
		Example: "  kelpie run\n  kelpie run smoke.yaml --target http://localhost:8000 --only 'rain in Oslo'",
	}
	r.flags.add(e, cmd)
	cmd.Flags().StringVar(&r.target, "target", "", "send every request to this `TARGET`, in place of its own")
	cmd.Flags().StringArrayVar(&only, "only", nil, "run only the request with this `name`, after those that it replies to")
	cmd.Flags().DurationVar(&r.timeout, "timeout", 5*time.Minute, "how long to wait for each; 0 for no limit")
	cmd.RunE = func(cmd *cobra.Command, paths []string) error {
		if len(paths) == 0 {
			paths = []string{saved.DefaultPath}
		}
		requests, err := r.load(paths, only)
		if err != nil {
			return err
		}
		var results []replayOutput
		count := map[verdict]int{}
		var names, targets int // the widths of those columns
		for _, request := range requests {
			names, targets = max(names, ui.Plain(request.Name).Width()), max(targets, ui.Plain(request.Target).Width())
		}
		for _, request := range requests {
			if err := cmd.Context().Err(); err != nil {
				return err
			}
			result := r.one(cmd.Context(), request)
			if results, count[result.Result] = append(results, result), count[result.Result]+1; e.format == text {
				show(e.stdout, result.doc(min(names, 40), min(targets, 40)))
			}
		}
		e.note(fmt.Sprintf("%d of %s passed.", count[passed], words.Count(len(results), "request")))
		if err := e.print(results, func() {}); err != nil || count[failed] > 0 || count[unanswered] == 0 {
			return answer(count[failed] == 0, err)
		}
		return errUnanswered
	}
	return cmd
}

// load reads every file before anything is sent.
func (r *replay) load(paths, only []string) (requests []*saved.Request, err error) {
	if _, err := r.flags.choice(); err != nil {
		return nil, err
	}
	for _, path := range paths {
		file, err := saved.Load(path)
		if errors.Is(err, fs.ErrNotExist) {
			err = fmt.Errorf("there is no file %s; `kelpie send --save NAME` writes one", path)
		}
		if err != nil {
			return nil, err
		} else if len(file.Requests) == 0 {
			return nil, fmt.Errorf("%s has no requests", path)
		}
		requests = append(requests, file.Requests...)
	}
	if requests, err = saved.Only(requests, only); err != nil {
		return nil, err
	}
	targets := map[string]bool{}
	for _, request := range requests {
		if request.Target = cmp.Or(r.target, request.Target); request.Target == "" {
			return nil, fmt.Errorf("request %q has no target; give it one, or use --target", request.Name)
		}
		address, err := r.named(request.Target)
		if err != nil {
			return nil, err
		}
		targets[address] = true
	}
	if len(r.headers)+len(r.repeated) > 0 && len(targets) > 1 {
		return nil, fmt.Errorf("-H or a flag for credentials would go to %s; put a header in the requests that need it, as ${VARIABLE}, or use the config file", words.Some(slices.Sorted(maps.Keys(targets)), 3))
	}
	return requests, nil
}

func (r *replay) one(ctx context.Context, request *saved.Request) replayOutput {
	out := replayOutput{Name: request.Name, Target: request.Target, Result: passed}
	if _, answered := r.replies[request.Earlier]; request.Earlier != nil && !answered {
		out.Result, out.Reasons = skipped, []string{fmt.Sprintf("%q did not pass", request.ReplyTo)}
		return out
	}
	reply, err := r.send(ctx, request, &out)
	if err != nil {
		out.Result, out.Reasons = unanswered, []string{withAdvice(err).Error()}
	} else if out.TookMs, out.Reasons = reply.Took.Milliseconds(), request.Expect.Unmet(reply); len(out.Reasons) > 0 {
		out.Result = failed
		delete(r.replies, request)
	}
	return out
}

func (r *replay) send(ctx context.Context, request *saved.Request, out *replayOutput) (reply saved.Reply, err error) {
	limited, cancel := within(ctx, r.timeout)
	defer cancel()
	prepared, err := request.Prepare()
	if err != nil {
		return reply, err
	}
	kind, use := request.Use()
	r.Named = nil // each request has its own
	address, err := r.named(prepared.Target)
	if err != nil {
		return reply, err
	}
	t, err := r.reach(limited, address, map[bool]fleet.Type{true: fleet.Agent, false: fleet.Tool}[use == nil])
	if err != nil {
		return reply, err
	}
	maps.Copy(prepared.Header, t.Headers())
	t.SetHeaders(prepared.Header)
	t.Log.Hide(prepared.Secrets...)
	out.Target = t.Log.Mask(t.Name)

	if use != nil {
		err = r.inSession(limited, t, mcp.Options{Elicits: len(prepared.Answers) > 0, LogLevel: "warning"}, &r.flags.wireFlags, func(s server) error {
			item, err := s.Lookup(limited, kind, prepared.Name)
			if err != nil {
				return err
			}
			call, status := r.attend(ctx, s, mcp.Request{Item: item, Arguments: prepared.Arguments, Idle: r.timeout}, prepared.Answers, r.flags.noHistory)
			if status.Err != nil && status.Outcome != mcp.ProtocolError {
				return failureOf(status)
			}
			reply, out.TraceID, out.MCP, r.replies[request] = saved.FromServer(status), call.Trace, new(sideOf(call, status)), a2a.Task{}
			return nil
		})
		return reply, err
	}
	flags := r.flags.choiceFlags
	flags.dialect, flags.binding = cmp.Or(flags.dialect, request.Dialect), cmp.Or(flags.binding, request.Binding)
	choice, err := flags.choice()
	if err != nil {
		return reply, err
	}
	prepared.Message.After(r.replies[request.Earlier])
	err = r.talkTo(limited, t, choice, &r.flags, func(a *agent) error {
		turn := a.Send(limited, prepared.Message)
		defer r.keep(a, turn)()
		p := turn.Wait()
		if p.State == "" {
			return p.Err
		}
		reply, out.TraceID, out.Reply, r.replies[request] = saved.FromAgent(p), turn.Trace, new(outputOf(turn, p)), p.Task
		return nil
	})
	return reply, err
}

func (out replayOutput) doc(names, targets int) (doc ui.Doc) {
	badge := map[verdict]page.Badge{passed: {Glyph: "✓", Tone: themes.Good}, skipped: {Glyph: "-", Tone: themes.Dim}, failed: {Glyph: "×", Tone: themes.Bad}, unanswered: {Glyph: "?", Tone: themes.Warn}}[out.Result]
	badge.Word = string(out.Result)
	name, target := ui.Bold(out.Name), ui.Dim(out.Target)
	if out.TraceID != "" {
		target = ui.Spaced(2, target.Fit(max(targets, target.Width())), ui.Dim(words.Elapsed(time.Duration(out.TookMs)*time.Millisecond)))
	}
	doc.Labelled(badge.Line().Fit(9), ui.Spaced(2, name.Fit(max(names, name.Width())), target))
	for _, reason := range out.Reasons {
		doc.Labelled(ui.Spaces(9), ui.Plain(words.Sentence(reason)))
	}
	if out.Result == failed {
		doc.Labelled(ui.Spaces(9), ui.Dim("trace "+out.TraceID))
	}
	return doc
}
