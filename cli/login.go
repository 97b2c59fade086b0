package cli

import (
	"context"
	"errors"
	"io/fs"
	"time"

	"github.com/spf13/cobra"

	"github.com/kelpie-tui/kelpie/backend/access"
	"github.com/kelpie-tui/kelpie/backend/fleet"
	"github.com/kelpie-tui/kelpie/backend/target"
	"github.com/kelpie-tui/kelpie/inspector/auth"
	"github.com/kelpie-tui/kelpie/inspector/wire"
	"github.com/kelpie-tui/kelpie/internal/words"
	"github.com/kelpie-tui/kelpie/views/page"
)

// keysFor returns the place that the one argument names, or else the cluster, with its credentials.
func (e *env) keysFor(ctx context.Context, args []string) (*access.Keyring, target.Place, error) {
	if len(args) == 1 {
		s, err := e.find(ctx, args[0], "", quick)
		return s.keys, s.place, err
	}
	cluster, err := e.cluster()
	if err != nil {
		return nil, target.Place{}, err
	}
	keys, _, err := e.keyring(cluster, new(target.Place))
	return keys, target.Place{}, err
}

func (e *env) logIn() *cobra.Command {
	cmd := &cobra.Command{
		Use: "login [TARGET]", Short: "Log in to the cluster's issuer, or to an MCP server that asks for OAuth", Args: takes(0, 1),
		Long:    "Log in to the issuer that the cluster's sidecars trust, with the device flow. For a URL, log in as its MCP server asks, or at --issuer. The tokens are stored, and refresh by themselves.",
		Example: "  kelpie login\n  kelpie login https://tools.example.com/mcp",
	}
	e.credentialFlags.add(cmd, "issuer", "client-id", "scope", "no-browser")
	return waits(cmd, 10*time.Minute, func(ctx context.Context, args []string) error {
		keys, place, err := e.keysFor(ctx, args)
		if err != nil {
			return err
		}
		if err := keys.Login(ctx, place, e.prompt); err != nil {
			return new(wire.Call).Explain(ctx, err)
		}
		store := keys.Store(place)
		report, err := keys.Examine(ctx, place, &auth.Credentials{Token: store.Source(auth.Client{})}, "")
		if err != nil {
			return err
		}
		if used := keys.For(place).Token; used != nil && used.Name != report.Source && e.OAuth.ClientSecret.Env == "" {
			e.note("! Calls will send " + used.Name + ", which wins over a login.")
		}
		return e.print(report, func() { e.say(page.LoggedIn(store.For, report.Claims)) })
	})
}

func (e *env) logOut() *cobra.Command {
	var all bool
	cmd := &cobra.Command{Use: "logout [TARGET]", Short: "Remove the stored tokens of the cluster or a URL, and revoke them", Args: takes(0, 1)}
	cmd.Flags().BoolVar(&all, "all", false, "those of every login")
	return waits(cmd, 30*time.Second, func(ctx context.Context, args []string) (err error) {
		var keys *access.Keyring
		var place target.Place
		stores := auth.Stores()
		if all {
			keys, _, err = e.keyring(fleet.Cluster{}, nil)
		} else if keys, place, err = e.keysFor(ctx, args); err == nil {
			stores = []auth.Store{keys.Store(place)}
		}
		if err != nil {
			return err
		}
		var removed []string
		for _, store := range stores {
			unrevoked, err := keys.Logout(ctx, place, store)
			if errors.Is(err, fs.ErrNotExist) {
				continue
			} else if err != nil {
				return err
			}
			if removed = append(removed, store.For); unrevoked != nil {
				e.note("! The issuer of " + store.For + " may still honour a copy of the tokens: " + unrevoked.Error() + ".")
			}
		}
		return e.print(struct {
			Removed []string `json:"removed"`
		}{removed}, func() {
			if removed == nil {
				e.say("There was no login.")
			} else {
				e.say("Logged out of " + words.List(removed) + ".")
			}
		})
	})
}

func (e *env) token() *cobra.Command {
	var tool string
	var raw bool
	cmd := &cobra.Command{
		Use: "token [TARGET]", Short: "Decode the token that a call would carry, and compare it with what the target needs", Args: takes(0, 1),
		Long:    "Decode the token that a call would carry, and compare it with what the target needs. It exits 1 if it would not do, and 2 if there is none.",
		Example: "  kelpie token team2/payments\n  kelpie token --for team2/vault",
	}
	cmd.Flags().StringVar(&tool, "for", "", "exchange it for the audience of this `TOOL` (RFC 8693), as an agent would")
	cmd.Flags().BoolVar(&raw, "raw", false, "print the token itself, and nothing else")
	e.headerFlag(cmd, "token-env", "token-file", "token-command")
	return waits(cmd, time.Minute, func(ctx context.Context, args []string) (err error) {
		if tool != "" && len(args) > 0 {
			return usage(cmd, errors.New("--for is the TARGET"))
		} else if tool != "" {
			if tool, err = e.named(tool); err != nil {
				return err
			}
			args, e.Exchange = []string{tool}, true
		}
		keys, place, err := e.keysFor(ctx, args)
		if err != nil {
			return err
		}
		header, _ := wire.ParseHeaders(e.headers) // keysFor has
		report, err := keys.Examine(ctx, place, keys.For(place), header.Get("Authorization"))
		switch {
		case err != nil:
			return err
		case !report.Present && report.Lapse != "":
			return errors.New(report.Lapse + "; run `kelpie login`")
		case !report.Present:
			return errors.New("there is no token; run `kelpie login`, or name one with --token-env")
		case raw && report.Withheld != "":
			return errors.New("the token is withheld, as " + report.Withheld + "; --send-token prints it anyway")
		case raw:
			e.say(report.Token)
			return nil
		}
		return answer(report.Fits(), e.print(report, func() { show(e.stdout, page.Token(report)) }))
	})
}
