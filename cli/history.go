package cli

import (
	"context"
	"time"

	"github.com/spf13/cobra"

	"github.com/kelpie-tui/kelpie/backend/fleet"
	"github.com/kelpie-tui/kelpie/backend/target"
	"github.com/kelpie-tui/kelpie/inspector/history"
	"github.com/kelpie-tui/kelpie/views/page"
)

func (e *env) history() *cobra.Command {
	var forget bool
	cmd := &cobra.Command{Use: "history TARGET", Short: "List what you have sent to a target, newest first", Args: takes(1, 1), Example: "  kelpie history team1/weather"}
	cmd.Flags().BoolVar(&forget, "clear", false, "delete the target's history")
	return waits(cmd, 30*time.Second, func(ctx context.Context, args []string) error {
		key, err := e.keyOf(ctx, args[0])
		if err != nil {
			return err
		}
		store := history.For(key)
		if forget {
			if err := store.Clear(); err != nil {
				return err
			}
		}
		sent := history.Sent(e.records(store))
		if len(sent) == 0 {
			e.note("The history is empty.")
		}
		return e.print(sent, func() { table(e.stdout, page.HistoryColumns, sent, len(sent) > 0) })
	})
}

// keyOf returns the key of a target's history. NAMESPACE/NAME need not exist any longer.
func (e *env) keyOf(ctx context.Context, arg string) (string, error) {
	if target.IsURL(arg) {
		u, err := target.ParseURL(arg)
		if err != nil {
			return "", err
		}
		return target.Place{URL: u}.Key(nil), nil
	}
	cluster, err := e.cluster()
	if err != nil {
		return "", err
	}
	if target.IsGateway(arg) {
		return target.KeyOf(cluster.Client, arg), nil
	} else if name, err := fleet.ParseName(arg); err == nil && name.Namespace != "" {
		return target.KeyOf(cluster.Client, fleet.Key{Namespace: name.Namespace, Name: name.Name}.String()), nil
	}
	w, err := find(ctx, cluster, arg, "", quick)
	if err != nil {
		return "", err
	}
	return target.KeyOf(cluster.Client, w.Key.String()), nil
}
