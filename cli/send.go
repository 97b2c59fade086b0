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
	"github.com/kelpie-tui/kelpie/card"
	"github.com/kelpie-tui/kelpie/inspector/a2a"
	"github.com/kelpie-tui/kelpie/inspector/wire"
	"github.com/kelpie-tui/kelpie/internal/jsondoc"
	"github.com/kelpie-tui/kelpie/internal/words"
	"github.com/kelpie-tui/kelpie/views/page"
)

type taskOutput struct {
	State     a2a.State        `json:"state"`
	TaskID    string           `json:"taskId"`
	ContextID string           `json:"contextId"`
	Dialect   card.Dialect     `json:"dialect"`
	Text      string           `json:"text"`
	Data      []jsontext.Value `json:"data"`
	Artifacts []artifactOutput `json:"artifacts"`
	Refusal   *a2a.Refusal     `json:"refusal"`
	Detail    string           `json:"detail,omitempty"` // why it was interrupted
}

type artifactOutput struct {
	ID    string     `json:"artifactId"`
	Name  string     `json:"name"`
	Parts []a2a.Part `json:"parts"`
}

func (e *env) send() *cobra.Command {
	var message a2a.Message
	var data, dialect string
	cmd := &cobra.Command{
		Use: "send TARGET [TEXT|-]", Short: "Send a task to an agent, and print its answer", Args: takes(1, -1),
		Long:    "Send a task to an agent, and print its answer. It exits 0 if the task completed or asks for input, and 1 if it ended any other way.",
		Example: "  kelpie send team1/weather 'Will it rain in Lisbon?'\n  kelpie send http://localhost:8000 --data '{\"city\": \"Lisbon\"}' -o json",
	}
	cmd.Flags().StringVar(&data, "data", "", "a data part: `JSON`, @FILE, or - for stdin")
	cmd.Flags().StringVar(&message.TaskID, "task", "", "the `ID` of a task that asked for input")
	cmd.Flags().StringVar(&message.ContextID, "context-id", "", "the `ID` of a conversation to go on with")
	cmd.Flags().StringVar(&dialect, "dialect", "", "speak only this `version` of A2A: 1.0, 0.3 or 0.2 (default: the card's)")
	e.headerFlag(cmd)
	return waits(cmd, 5*time.Minute, func(ctx context.Context, args []string) (err error) {
		if message.Text = strings.Join(args[1:], " "); message.Text == "-" {
			text, err := e.input("-", wire.MaxReply)
			if err != nil {
				return err
			}
			message.Text = strings.TrimRight(strings.ReplaceAll(string(text), "\r\n", "\n"), "\n")
		}
		if message.Data, err = e.jsonArgument(data); err != nil {
			return err
		}
		if message.Data == nil && message.Text == "" {
			return usage(cmd, errors.New("there is nothing to send: give a TEXT or --data"))
		}
		if _, err := jsondoc.Parse(message.Data); message.Data != nil && err != nil {
			return fmt.Errorf("--data is %w", err)
		}
		agent, err := e.reach(ctx, args[0], fleet.Agent)
		if err != nil {
			return err
		}
		defer agent.Close()
		client, err := a2a.Connect(ctx, agent.Client, card.Dialect(dialect))
		if err != nil {
			return fmt.Errorf("%s: %w", agent.Name, err)
		}
		task, err := e.await(client.Send(ctx, message), agent.Log)
		if task.State == "" {
			return fmt.Errorf("%s: %w", agent.Name, err)
		}
		return e.printTask(task, err)
	})
}

// await reports each state on stderr until the turn ends.
func (e *env) await(turn *a2a.Turn, log *wire.Log) (a2a.Task, error) {
	for told, done := 0, false; ; {
		select {
		case <-log.Changed():
		case <-turn.Done():
			done = true
		}
		task, err := turn.Task()
		for ; told < len(task.Timeline) && (done || task.Timeline[told].State.Underway()); told++ {
			moment := task.Timeline[told]
			e.note(fmt.Sprintf("%6s  %s", words.Elapsed(moment.After), moment.State))
		}
		if done {
			return task, err
		}
	}
}

func (e *env) printTask(task a2a.Task, cut error) error {
	out := taskOutput{State: task.State, TaskID: task.ID, ContextID: task.ContextID, Dialect: task.Dialect, Refusal: task.Refusal()}
	var texts []string
	parts := task.Parts()
	for _, part := range parts {
		if part.Data != nil {
			out.Data = append(out.Data, part.Data)
		} else if part.File == nil {
			texts = append(texts, part.Text)
		}
	}
	out.Text = strings.Join(texts, "\n")
	for _, artifact := range task.Artifacts {
		out.Artifacts = append(out.Artifacts, artifactOutput{artifact.ID, artifact.Name, artifact.Joined()})
	}
	if cut != nil {
		out.Detail = cut.Error()
	}
	err := e.print(out, func() {
		for _, part := range parts {
			e.say(page.PartText(part))
		}
	})
	if cut != nil {
		e.note(words.Sentence(cut.Error()))
	} else if task.State.Waiting() {
		e.note("To reply, send again with " + words.Command("--task", task.ID))
	}
	return answer(task.State == a2a.Completed || task.State == a2a.InputRequired, err)
}
