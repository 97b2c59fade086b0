package cli

import (
	"context"
	"time"

	"github.com/spf13/cobra"

	"github.com/kelpie-tui/kelpie/inspector/history"
	"github.com/kelpie-tui/kelpie/inspector/proxy"
	"github.com/kelpie-tui/kelpie/internal/words"
	"github.com/kelpie-tui/kelpie/views"
)

func (e *env) proxy() *cobra.Command {
	options := views.Options{Proxy: true}
	var traffic wireFlags
	var plain bool
	cmd := &cobra.Command{
		Use: "proxy TARGET", Short: "Give other clients one local URL for an agent or a tool, with your credentials added", Args: takes(1, 1),
		Long: "Give other clients one local URL for an agent or a tool, with your credentials or Kovrex's signature added. " +
			"In a terminal it shows the traffic in the wire pane. Otherwise it prints the URL, and runs until it is interrupted.",
		Example: "  kelpie proxy team2/payments\n  kelpie proxy http://localhost:8000 --kovrex-secret-env KOVREX_SECRET --plain -v",
	}
	cmd.Flags().IntVar(&options.ProxyPort, "port", 0, "the `port` of 127.0.0.1 to listen on (default: any)")
	cmd.Flags().BoolVar(&plain, "plain", false, "print the URL, also in a terminal")
	cmd.Flags().BoolVar(&options.NoHistory, "no-history", false, "keep nothing of this in the history")
	traffic.add(cmd)
	e.protocolFlag(cmd)
	e.headerFlag(cmd, "kovrex-secret-env")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if !plain && e.hasTerminal() && e.format == text && traffic == (wireFlags{}) {
			return e.openOn(cmd.Context(), args[0], new(views.Subject), options)
		}
		ctx, cancel := context.WithTimeout(cmd.Context(), time.Minute)
		defer cancel()
		t, err := e.reach(ctx, args[0], "")
		if err != nil {
			return err
		}
		return e.tapped(t, &traffic, func() error {
			kept := history.For(t.Key).Queue(func(err error) { e.note("! " + words.Sentence(err.Error())) })
			defer kept.Close()
			p, err := proxy.Start(t.Client, options.ProxyPort, func(r history.Record) {
				if !options.NoHistory {
					kept.Add(r)
				}
			})
			if err != nil {
				return err
			}
			defer p.Close()
			e.note("Whoever has this URL calls " + t.Name + " as you. ctrl-c ends it.")
			err = e.print(struct {
				URL string `json:"url"`
			}{p.URL}, func() { e.say(p.URL) })
			if err == nil {
				<-cmd.Context().Done()
			}
			return err
		})
	}
	return cmd
}
