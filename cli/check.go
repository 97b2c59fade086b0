package cli

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/spf13/cobra"

	"github.com/kelpie-tui/kelpie/backend/contract"
	"github.com/kelpie-tui/kelpie/backend/target"
	"github.com/kelpie-tui/kelpie/inspector/auth"
	"github.com/kelpie-tui/kelpie/inspector/check"
	"github.com/kelpie-tui/kelpie/internal/config"
	"github.com/kelpie-tui/kelpie/views/page"
)

func (e *env) check() *cobra.Command {
	var c contract.Check
	var message messageFlags
	var traffic wireFlags
	var public, otherToken string
	var strict bool
	cmd := &cobra.Command{
		Use: "check TARGET [TEXT]", Short: "Check an agent or a tool against the contract of Rossoctl, Kovrex or MCP", Args: takes(1, -1),
		Long:    "Check an agent or a tool against a contract, with a reason and a fix for each line. Nothing is run without --send. It exits 1 if a line fails.",
		Example: "  kelpie check team1/weather --send\n  kelpie check team2/risk-score --profile kovrex --kovrex-secret-env KOVREX_SECRET",
	}
	flags := cmd.Flags()
	flags.StringVar((*string)(&c.Profile), "profile", "", "the `contract`: rossoctl, kovrex or mcp (default: kovrex with its secret, mcp for a tool's URL, else rossoctl)")
	flags.BoolVar(&c.Send, "send", false, "also take the steps that run the agent, with TEXT or --data or else its card's first example")
	flags.BoolVar(&strict, "strict", false, "also exit 1 for a warning or a skipped line")
	flags.StringVar(&public, "url", "", "the public `URL` by which Kovrex reaches the workload")
	flags.StringVar(&otherToken, "other-token-env", "", "the `variable` with a valid token for another audience (default: yours, exchanged)")
	message.addContent(cmd)
	traffic.add(cmd)
	e.protocolFlag(cmd)
	e.headerFlag(cmd, "kovrex-secret-env")
	return waits(cmd, 5*time.Minute, func(ctx context.Context, args []string) (err error) {
		if c.Message, err = message.read(e, args[1:]); err != nil && !errors.Is(err, errNothingToSend) {
			return err
		} else if err == nil && !c.Send {
			return usage(cmd, errors.New("a task is sent only with --send"))
		}
		if c.Profile == contract.MCP {
			e.protocol = cmp.Or(e.protocol, "mcp")
		}
		s, err := e.find(ctx, args[0], "", quick)
		if err != nil {
			return err
		}
		if c.IsTool, err = e.isTool(s.place); err != nil {
			return err
		}
		c.Keyring, c.Place, c.OtherToken = s.keys, s.place, auth.Bearer(auth.FromSecret(config.Secret{Env: otherToken}))
		c.Profile = cmp.Or(c.Profile, c.Usual())
		if err := oneOf("a profile", string(c.Profile), "rossoctl", "kovrex", "mcp"); err != nil {
			return err
		}
		c.Target, c.NoRoute = s.open(ctx)
		if public != "" && (c.Profile != contract.Kovrex || s.place.Workload == nil) {
			return usage(cmd, errors.New("--url is for a workload with --profile kovrex"))
		} else if public != "" {
			if c.Public, err = target.FromURL(public, target.Options{ReadOnly: e.kube.ReadOnly, Credentials: func(target.Place) *auth.Credentials { return s.keys.For(s.place) }}); err != nil {
				return err
			}
		}
		var lines []check.Line
		run := func() (err error) {
			lines, err = c.Run(ctx)
			return err
		}
		if called := cmp.Or(c.Public, c.Target); called != nil {
			err = e.tapped(called, &traffic, run)
		} else {
			err = run()
		}
		if err != nil {
			return err
		}
		return answer(check.Passed(lines, strict), e.print(struct {
			Profile contract.Profile `json:"profile"`
			Checks  []check.Line     `json:"checks"`
		}{c.Profile, lines}, func() { show(e.stdout, page.Checks(lines)) }))
	})
}
