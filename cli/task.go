package cli

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/kelpie-tui/kelpie/inspector/a2a"
	"github.com/kelpie-tui/kelpie/inspector/history"
	"github.com/kelpie-tui/kelpie/internal/words"
	"github.com/kelpie-tui/kelpie/views/page"
)

func (e *env) task() *cobra.Command {
	cmd := &cobra.Command{Use: "task", Short: "List, get, watch and cancel an agent's tasks", RunE: func(cmd *cobra.Command, _ []string) error {
		return usage(cmd, errors.New("task needs a command: list, get, watch or cancel"))
	}}
	const exits = " It exits 0 if the task has completed, asks for input or is at work, and 1 in any other state."
	cmd.AddCommand(e.taskList(),
		e.taskAction(a2a.Get, "Print a task as it is now", exits, 30*time.Second, (*a2a.Client).Get, goesWell),
		e.taskAction(a2a.Watch, "Follow a task until it ends or asks for input", exits, 5*time.Minute, (*a2a.Client).Watch, goesWell),
		e.taskAction(a2a.Cancel, "Ask the agent to stop a task", " It exits 0 only if the agent says that the task is canceled.", 30*time.Second, (*a2a.Client).Cancel,
			func(state a2a.State) bool { return state == a2a.Canceled }))
	return cmd
}

func (e *env) taskAction(action a2a.Action, short, exits string, limit time.Duration,
	start func(*a2a.Client, context.Context, string) *a2a.Turn, yes func(a2a.State) bool,
) *cobra.Command {
	var reply replyFlags
	cmd := &cobra.Command{Use: string(action) + " TARGET [ID]", Short: short, Long: short + ". With no ID, it is the last task in the target's history." + exits, Args: takes(1, 2)}
	reply.add(e, cmd)
	return waits(cmd, limit, func(ctx context.Context, args []string) error {
		if len(args) == 2 && args[1] == "" {
			return errors.New("the task's ID is empty")
		}
		return e.talk(ctx, args[0], &reply.talkFlags, func(a *agent) error {
			if len(args) == 2 && args[1] == a2a.ShortID(args[1]) {
				args[1] = history.FullID(e.records(a.history), args[1])
			} else if len(args) == 1 {
				sent := slices.DeleteFunc(history.Sent(e.records(a.history)), func(r history.Record) bool { return r.TaskID == "" })
				if len(sent) == 0 {
					return errors.New("its history has no task, so give an ID")
				}
				args = append(args, sent[0].TaskID)
			}
			_, p, err := e.follow(a, &reply, func() *a2a.Turn { return start(a.Client, ctx, args[1]) })
			return answer(yes(p.State), err)
		})
	})
}

func (e *env) taskList() *cobra.Command {
	var talk talkFlags
	var contextID, state string
	cmd := &cobra.Command{
		Use: "list TARGET", Short: "List the tasks that an agent has, and those in its history", Args: takes(1, 1),
		Long: "List the tasks that an agent has, and those in its history. Only A2A 1.0 is sure to have a list; a task that the agent does not list has the state that kelpie last saw.",
	}
	talk.add(e, cmd)
	cmd.Flags().StringVar(&contextID, "context-id", "", "only those of the conversation with this `ID`")
	cmd.Flags().StringVar(&state, "state", "", "only those in this `state`")
	return waits(cmd, 30*time.Second, func(ctx context.Context, args []string) error {
		if state != "" {
			if err := a2a.State(state).Check(); err != nil {
				return err
			}
		}
		return e.talk(ctx, args[0], &talk, func(a *agent) error {
			records := e.records(a.history)
			contextID = history.FullID(records, contextID)
			listed, err := a.List(ctx, contextID)
			if errors.Is(err, a2a.ErrNoList) {
				e.note(words.Sentence(err.Error()) + " These are from the history, as last seen.")
			} else if err != nil {
				return err
			}
			tasks := slices.DeleteFunc(history.Tasks(records, listed), func(t *history.Task) bool {
				return contextID != "" && t.ContextID != contextID || state != "" && string(t.State) != state
			})
			if len(tasks) == 0 {
				e.note("There are no tasks.")
			}
			return e.print(tasks, func() { table(e.stdout, page.TaskColumns(func(id string) string { return id }), tasks, len(tasks) > 0) })
		})
	})
}
