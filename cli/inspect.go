package cli

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/kelpie-tui/kelpie/backend/fleet"
	"github.com/kelpie-tui/kelpie/backend/quarantine"
	"github.com/kelpie-tui/kelpie/views"
)

func (e *env) inspect() *cobra.Command {
	var choice choiceFlags
	var session sessionFlags
	var options views.Options
	cmd := &cobra.Command{
		Use: "inspect TARGET", Short: "Open the console's inspector on one agent or tool", Args: takes(1, 1),
		Long:    "Open the console's inspector on one agent, one tool or the MCP Gateway. A URL needs no cluster and no kubeconfig.",
		Example: "  kelpie inspect team1/weather\n  kelpie inspect http://localhost:8000 --token-env TOKEN",
	}
	choice.add(cmd)
	session.add(cmd)
	cmd.Flags().BoolVar(&options.NoHistory, "no-history", false, "keep nothing of this in the history")
	e.protocolFlag(cmd)
	e.headerFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		subject := new(views.Subject)
		if subject.Choice, err = choice.choice(); err != nil {
			return err
		}
		if subject.Session, err = session.options(); err != nil {
			return err
		}
		return e.openOn(cmd.Context(), args[0], subject, options)
	}
	return cmd
}

// openOn opens the console on what an argument names.
func (e *env) openOn(ctx context.Context, arg string, subject *views.Subject, options views.Options) error {
	limited, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	e.forConsole(&options)
	s, err := e.find(limited, arg, "", fleet.Scope{})
	if err != nil {
		return err
	}
	if subject.IsTool, err = e.isTool(s.place); err != nil {
		return err
	}
	subject.Workload, subject.Gateway, subject.Headers = s.workload, s.place.Gateway, s.options.Header
	options.Inspect, options.ProbeImage, options.Keyring, options.Target, options.View = subject, cmp.Or(options.ProbeImage, quarantine.ProbeImage), s.keys, s.options, "gateway"
	if options.Target.Header = nil; s.workload != nil {
		options.View = string(s.workload.Type) + "s"
		if c := s.keys.Cluster; c.Namespaces != nil && !slices.Contains(c.Namespaces, s.workload.Namespace) {
			c.Namespaces = []string{s.workload.Namespace} // or nothing would keep it up to date
		}
	} else if s.place.URL != nil {
		if subject.URL, err = s.open(limited); err != nil {
			return err
		}
	}
	return e.openConsole(ctx, options)
}
