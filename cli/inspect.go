package cli

import (
	"cmp"
	"path"
	"time"

	"github.com/spf13/cobra"

	"github.com/kelpie-tui/kelpie/backend/fleet"
	"github.com/kelpie-tui/kelpie/backend/quarantine"
	"github.com/kelpie-tui/kelpie/backend/target"
	"github.com/kelpie-tui/kelpie/views"
)

func (e *env) inspect() *cobra.Command {
	var choice choiceFlags
	var session sessionFlags
	var protocol string
	var options views.Options
	cmd := &cobra.Command{
		Use: "inspect TARGET", Short: "Open the console's inspector on one agent or tool", Args: takes(1, 1),
		Long:    "Open the console's inspector on one agent, one tool or the MCP Gateway. A URL needs no cluster and no kubeconfig.",
		Example: "  kelpie inspect team1/weather\n  kelpie inspect http://localhost:8000 -H \"Authorization: Bearer $TOKEN\"",
	}
	choice.add(cmd)
	session.add(cmd)
	cmd.Flags().StringVar(&protocol, "protocol", "", "what a URL speaks: a2a or mcp (default: mcp if it ends in /mcp or /sse)")
	cmd.Flags().BoolVar(&options.NoHistory, "no-history", false, "keep nothing of this in the history")
	e.headerFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		subject := new(views.Subject)
		if subject.Choice, err = choice.choice(); err != nil {
			return err
		}
		if err := oneOf("a protocol", cmp.Or(protocol, "a2a"), "a2a", "mcp"); err != nil {
			return err
		}
		if subject.Session, err = session.options(); err != nil {
			return err
		}
		reach, err := e.targetOptions()
		if err != nil {
			return err
		}
		options.Inspect, subject.Headers = subject, reach.Header
		options.ProbeImage = quarantine.ProbeImage
		if target.IsGateway(args[0]) {
			cluster, err := e.cluster()
			if err != nil {
				return err
			}
			options.View, subject.Gateway = "gateway", args[0]
			return e.openConsole(cmd.Context(), cluster, options)
		} else if !target.IsURL(args[0]) {
			ctx, cancel := within(cmd.Context(), time.Minute)
			defer cancel()
			var cluster fleet.Cluster
			if cluster, subject.Workload, err = e.workload(ctx, args[0], "", fleet.Scope{}); err != nil {
				return err
			}
			options.View = string(subject.Workload.Type) + "s"
			return e.openConsole(cmd.Context(), cluster, options)
		}
		if subject.URL, err = target.FromURL(args[0], reach); err != nil {
			return err
		}
		last := path.Base(subject.URL.URL.Path)
		subject.IsTool = protocol == "mcp" || protocol == "" && (last == "mcp" || last == "sse")
		return e.openConsole(cmd.Context(), fleet.Cluster{}, options)
	}
	return cmd
}
