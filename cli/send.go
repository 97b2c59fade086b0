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
	"github.com/kelpie-tui/kelpie/inspector/content"
	"github.com/kelpie-tui/kelpie/inspector/history"
)

// messageFlags are the composer for a script.
type messageFlags struct {
	a2a.Message
	data, files []string
	metadata    string
	resume      bool
}

// addContent adds the flags for what a new task holds.
func (f *messageFlags) addContent(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringArrayVar(&f.data, "data", nil, "a data part: `JSON`, @FILE, or - for stdin")
	flags.StringArrayVar(&f.files, "file", nil, "a file to send: its `PATH`, or a URL for the agent to fetch")
	flags.StringVar(&f.metadata, "metadata", "", "the message's metadata: a `JSON` object, or @FILE")
	flags.StringVar(&f.Skill, "skill", "", "check the data and the reply against the schemas of the skill with this `ID`")
}

func (f *messageFlags) add(cmd *cobra.Command) {
	f.addContent(cmd)
	flags := cmd.Flags()
	flags.StringVar(&f.TaskID, "task", "", "the `ID` of a task that asked for input")
	flags.StringVar(&f.ContextID, "context-id", "", "the `ID` of a conversation to go on with")
	flags.BoolVar(&f.resume, "continue", false, "go on with the last conversation in the target's history")
	flags.BoolVar(&f.NoWait, "no-wait", false, "return as soon as the agent has taken the task")
	cmd.MarkFlagsMutuallyExclusive("continue", "task")
	cmd.MarkFlagsMutuallyExclusive("continue", "context-id")
}

var errNothingToSend = errors.New("there is nothing to send: give a TEXT, --data or --file")

func (f *messageFlags) read(e *env, args []string) (m a2a.Message, err error) {
	m = f.Message
	text := strings.Join(args, " ")
	if inputs := slices.Concat([]string{text, f.metadata}, f.data); len(slices.DeleteFunc(inputs, func(s string) bool { return s != "-" && s != "@-" })) > 1 {
		return m, errors.New("only one of the text, the data and the metadata can come from stdin")
	} else if text == "-" {
		input, err := e.toSend("-")
		if err != nil {
			return m, err
		}
		text = strings.TrimRight(strings.ReplaceAll(string(input), "\r\n", "\n"), "\n")
	}
	m.Text = text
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
		err = errNothingToSend
	}
	return m, err
}

// goOn finds in the history the conversation that a message belongs to.
func (f *messageFlags) goOn(m *a2a.Message, records []history.Record) error {
	m.TaskID, m.ContextID = history.FullID(records, m.TaskID), history.FullID(records, m.ContextID)
	id, contextID := m.TaskID, m.ContextID
	if f.resume {
		sent := slices.DeleteFunc(history.Sent(records), func(r history.Record) bool { return r.TaskID+r.ContextID == "" })
		if len(sent) == 0 {
			return errors.New("its history has no conversation to go on with")
		}
		id, m.ContextID = sent[0].TaskID, sent[0].ContextID
	}
	for _, task := range history.Tasks(records, nil) {
		if task.ID == id {
			m.After(a2a.Task{State: task.State, ID: id, ContextID: cmp.Or(contextID, task.ContextID), Message: []content.Part{{Text: task.Text}}})
		}
	}
	return nil
}

func (e *env) send() *cobra.Command {
	var message messageFlags
	var reply replyFlags
	var save saveFlags
	cmd := &cobra.Command{
		Use: "send TARGET [TEXT|-]", Short: "Send a task to an agent, and print its answer as it arrives", Args: takes(1, -1),
		Long: "Send a task to an agent, and print its answer as it arrives. It exits 0 if the task completed or asks for input, and 1 if it ended any other way.",
		Example: "  kelpie send team1/weather 'Will it rain in Lisbon?'\n  kelpie send team2/credit-check --data '{\"company\": \"Acme\", \"country\": \"PT\"}' -o json\n" +
			"  kelpie send team1/weather 'Rain in Oslo?' --save 'rain in Oslo'",
	}
	message.add(cmd)
	reply.add(e, cmd)
	save.add(cmd)
	return waits(cmd, 5*time.Minute, func(ctx context.Context, args []string) error {
		m, err := message.read(e, args[1:])
		if err != nil {
			return err
		}
		if err := save.check(); err != nil {
			return err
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
			if p.State == "" {
				return save.unsaved(err)
			} else if err == nil {
				err = e.saveRequest(&save, a.target, func() []history.Record { return history.Conversation(records, history.Of(a.Client, turn)) })
			}
			return answer(goesWell(p.State), err)
		})
	})
}

// goesWell reports whether a task has done, or may yet do, what it was asked.
func goesWell(state a2a.State) bool {
	return state == a2a.Completed || state == a2a.InputRequired || state.Underway()
}
