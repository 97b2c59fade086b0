package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/kelpie-tui/kelpie/backend/fleet"
	"github.com/kelpie-tui/kelpie/backend/target"
	"github.com/kelpie-tui/kelpie/inspector/a2a"
	"github.com/kelpie-tui/kelpie/inspector/history"
	"github.com/kelpie-tui/kelpie/internal/words"
)

// choiceFlags force how an agent is spoken to.
type choiceFlags struct {
	dialect, binding string
	noStream         bool
}

func (f *choiceFlags) add(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVar(&f.dialect, "dialect", "", "speak only this `version` of A2A: 1.0, 0.3, 0.2 or 0.1 (default: the card's)")
	flags.StringVar(&f.binding, "binding", "", "use only this `binding`: jsonrpc, http+json or grpc (default: the card's)")
	if cmd.Name() != "card" {
		flags.BoolVar(&f.noStream, "no-stream", false, "poll, even if the card offers streaming")
	}
}

func (f *choiceFlags) choice() (a2a.Choice, error) {
	choice, err := a2a.ParseChoice(f.dialect, f.binding)
	choice.NoStream = f.noStream
	return choice, err
}

// talkFlags are those of every command that calls an agent.
type talkFlags struct {
	choiceFlags
	wireFlags
	noHistory bool
}

func (f *talkFlags) add(e *env, cmd *cobra.Command) {
	f.choiceFlags.add(cmd)
	f.wireFlags.add(cmd)
	cmd.Flags().BoolVar(&f.noHistory, "no-history", false, "keep nothing of this in the history")
	e.headerFlag(cmd)
}

// agent is a connection that a command has opened.
type agent struct {
	*a2a.Client
	target  *target.Target
	history history.Store
	keeps   bool
}

// talk connects to the agent that an argument names, and hands it to use.
func (e *env) talk(ctx context.Context, arg string, f *talkFlags, use func(*agent) error) error {
	choice, err := f.choice()
	if err != nil {
		return err
	}
	t, err := e.reach(ctx, arg, fleet.Agent)
	if err != nil {
		return err
	}
	return e.talkTo(ctx, t, choice, f, use)
}

func (e *env) talkTo(ctx context.Context, t *target.Target, choice a2a.Choice, f *talkFlags, use func(*agent) error) error {
	return e.tapped(t, &f.wireFlags, func() error {
		client, err := a2a.Connect(ctx, t.Client, choice)
		if err != nil {
			return err
		}
		for _, caution := range client.Cautions() {
			e.note("! " + caution)
		}
		return use(&agent{client, t, history.For(t.Key), !f.noHistory})
	})
}

// keep records a turn in the history while it lasts. The function that it returns waits for that.
func (e *env) keep(a *agent, turn *a2a.Turn) (wait func()) {
	kept := make(chan error, 1)
	if a.keeps {
		go func() { kept <- a.history.Keep(a.Client, turn) }()
	} else {
		close(kept)
	}
	return func() {
		if err := <-kept; err != nil {
			e.note("! " + words.Sentence(err.Error()))
		}
	}
}

// records returns what can be read of a history.
func (e *env) records(store history.Store) []history.Record {
	records, err := store.Records()
	if err != nil {
		e.note("! " + words.Sentence(err.Error()))
	}
	return records
}
