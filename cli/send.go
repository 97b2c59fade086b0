package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/kelpie-tui/kelpie/inspector/a2a"
	"github.com/kelpie-tui/kelpie/inspector/history"
	"github.com/kelpie-tui/kelpie/inspector/saved"
	"github.com/kelpie-tui/kelpie/inspector/wire"
)

// messageFlags are the composer for a script.
type messageFlags struct {
	a2a.Message
	data, files []string
	metadata    string
	resume      bool
}

func (f *messageFlags) add(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVar(&f.Text, "text", "", "the `TEXT`, for one that starts with a dash")
	flags.StringArrayVar(&f.data, "data", nil, "a data part: `JSON`, @FILE, or - for stdin")
	flags.StringArrayVar(&f.files, "file", nil, "a file to send: its `PATH`, or a URL for the agent to fetch")
	flags.StringVar(&f.metadata, "metadata", "", "the message's metadata: a `JSON` object, or @FILE")
	flags.StringVar(&f.Skill, "skill", "", "check the data and the reply against the schemas of the skill with this `ID`")
	flags.StringVar(&f.TaskID, "task", "", "the `ID` of a task that asked for input")
	flags.StringVar(&f.ContextID, "context-id", "", "the `ID` of a conversation to go on with")
	flags.BoolVar(&f.resume, "continue", false, "go on with the last conversation in the target's history")
	flags.BoolVar(&f.NoWait, "no-wait", false, "return as soon as the agent has taken the task")
	cmd.MarkFlagsMutuallyExclusive("continue", "task")
	cmd.MarkFlagsMutuallyExclusive("continue", "context-id")
}

func (f *messageFlags) read(e *env, args []string) (m a2a.Message, err error) {
	m = f.Message
	text := strings.Join(args, " ")
	if inputs := slices.Concat([]string{text, f.metadata}, f.data); len(slices.DeleteFunc(inputs, func(s string) bool { return s != "-" && s != "@-" })) > 1 {
		return m, errors.New("only one of the text, the data and the metadata can come from stdin")
	} else if text != "" && m.Text != "" {
		return m, errors.New("give the text once: as an argument, or with --text")
	} else if text == "-" {
		input, err := e.input("-", wire.MaxReply)
		if err != nil {
			return m, err
		}
		text = strings.TrimRight(strings.ReplaceAll(string(input), "\r\n", "\n"), "\n")
	}
	m.Text += text
	for _, argument := range f.data {
		data, err := e.jsonArgument(argument)
		if err != nil {
			return m, err
		}
		if data, err = a2a.ParseData(data); err != nil {
			return m, fmt.Errorf("--data is %w", err)
		}
		m.Data = append(m.Data, data)
	}
	if f.metadata != "" {
		if m.Metadata, err = e.jsonArgument(f.metadata); err != nil {
			return m, err
		}
		if m.Metadata, err = a2a.ParseMetadata(m.Metadata); err != nil {
			return m, fmt.Errorf("--metadata is %w", err)
		}
	}
	if err = m.Attach(f.files...); err == nil && m.Empty() {
		err = errors.New("there is nothing to send: give a TEXT, --data or --file")
	}
	return m, err
}

// goOn finds in the history the conversation that a message belongs to.
func (f *messageFlags) goOn(m *a2a.Message, records []history.Record) error {
	for _, r := range slices.Backward(records) {
		switch {
		case f.resume && r.Action == a2a.Send && r.ContextID+r.TaskID != "":
			m.After(a2a.Task{State: r.State, ID: r.TaskID, ContextID: r.ContextID})
			return nil
		case m.TaskID != "" && r.TaskID == m.TaskID:
			m.ContextID, m.Credential = cmp.Or(m.ContextID, r.ContextID), r.State == a2a.AuthRequired
			return nil
		}
	}
	if f.resume {
		return errors.New("its history has no conversation to go on with")
	}
	return nil
}

func (e *env) send() *cobra.Command {
	var message messageFlags
	var reply replyFlags
	var name, path string
	cmd := &cobra.Command{
		Use: "send TARGET [TEXT|-]", Short: "Send a task to an agent, and print its answer as it arrives", Args: takes(1, -1),
		Long: "Send a task to an agent, and print its answer as it arrives. It exits 0 if the task completed or asks for input, and 1 if it ended any other way.",
		Example: "  kelpie send team1/weather 'Will it rain in Lisbon?'\n  kelpie send team2/credit-check --data '{\"company\": \"Acme\"}' -o json\n" +
			"  kelpie send team1/weather 'Rain in Oslo?' --save 'rain in Oslo'",
	}
	message.add(cmd)
	reply.add(e, cmd)
	cmd.Flags().StringVar(&name, "save", "", "save the request under this `name`, for kelpie run")
	cmd.Flags().StringVar(&path, "save-to", saved.DefaultPath, "the `file` that --save adds to")
	return waits(cmd, 5*time.Minute, func(ctx context.Context, args []string) error {
		m, err := message.read(e, args[1:])
		if err != nil {
			return err
		}
		if name != "" {
			if err := saved.CanAdd(path, name); err != nil {
				return err
			}
		}
		return e.talk(ctx, args[0], &reply.talkFlags, func(a *agent) error {
			var records []history.Record
			if message.resume || m.TaskID+m.ContextID != "" {
				records = e.records(a.history)
			}
			if err := message.goOn(&m, records); err != nil {
				return err
			}
			turn, p, err := e.follow(a, &reply, func() *a2a.Turn { return a.Send(ctx, m) })
			if name != "" && err == nil {
				if err := saved.Add(path, name, a.target.Name, history.Conversation(records, history.Of(a.Client, turn))); err != nil {
					e.note("kelpie: " + err.Error())
					return errUnanswered
				}
				e.note(fmt.Sprintf("Saved as %q in %s", name, path))
			}
			return answer(goesWell(p.State), err)
		})
	})
}

// goesWell reports whether a task has done, or may yet do, what it was asked.
func goesWell(state a2a.State) bool {
	return state == a2a.Completed || state == a2a.InputRequired || state.Underway()
}
