package cli

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/kelpie-tui/kelpie/backend/access"
	"github.com/kelpie-tui/kelpie/backend/fleet"
	"github.com/kelpie-tui/kelpie/backend/target"
	"github.com/kelpie-tui/kelpie/inspector/auth"
	"github.com/kelpie-tui/kelpie/inspector/wire"
	"github.com/kelpie-tui/kelpie/internal/config"
	"github.com/kelpie-tui/kelpie/internal/secret"
	"github.com/kelpie-tui/kelpie/internal/words"
	"github.com/kelpie-tui/kelpie/ui"
)

// credentialFlags are what a run says of authentication.
type credentialFlags struct {
	access.Flags
	headers          []string
	idempotencyKey   string
	login, noBrowser bool
	repeated         []string // those that were given, for a command that is copied
}

func (f *credentialFlags) set() *pflag.FlagSet {
	flags := pflag.NewFlagSet("credentials", pflag.ContinueOnError)
	flags.SortFlags = false
	flags.StringVar(&f.Token.Env, "token-env", "", "send the bearer token, or Kovrex API key, in this `variable`")
	flags.StringVar(&f.Token.File, "token-file", "", "send the token in this `file`")
	flags.StringVar(&f.Token.Command, "token-command", "", "send the token that this `command` prints, such as 'rossoctl auth token'")
	flags.StringVar(&f.OAuth.Issuer, "issuer", "", "the OpenID issuer's `URL` (default for a login: the cluster's)")
	flags.StringVar(&f.OAuth.ClientID, "client-id", "", "the OAuth client's `ID`")
	flags.StringVar(&f.OAuth.ClientSecret.Env, "client-secret-env", "", "the `variable` with the client's secret; with it, the client gets its own token")
	flags.StringSliceVar(&f.OAuth.Scopes, "scope", nil, "`scopes` to ask for, as a comma list")
	flags.BoolVar(&f.OAuth.AllowHTTP, "allow-http", false, "let an issuer on another machine be plain HTTP")
	flags.BoolVar(&f.Exchange, "exchange", false, "first exchange the token for the workload's own audience, as an agent would")
	flags.StringVar(&f.Audience, "audience", "", "first exchange the token for this `audience`")
	flags.BoolVar(&f.login, "login", false, "log in whenever an MCP server at a URL asks for OAuth")
	flags.BoolVar(&f.noBrowser, "no-browser", false, "only print the address of a login")
	flags.IntVar(&f.CallbackPort, "callback-port", 0, "the `port` of 127.0.0.1 that a login comes back to, at /callback (default: any)")
	flags.StringVar(&f.TLS.CA, "ca", "", "also trust the authorities in this PEM `file`")
	flags.StringVar(&f.TLS.Cert, "cert", "", "the PEM `file` of a client certificate")
	flags.StringVar(&f.TLS.Key, "key", "", "the PEM `file` of its key, if that is another")
	flags.StringVar(&f.KovrexSecret.Env, "kovrex-secret-env", "", "sign each call as Kovrex's gateway does, with the secret in this `variable`")
	flags.StringVar(&f.idempotencyKey, "idempotency-key", "", "the X-Idempotency-Key `value` (default with a Kovrex API key: a new one for each call)")
	flags.BoolVar(&f.Anonymous, "anonymous", false, "send nothing from the config file or a login")
	flags.BoolVar(&f.Force, "send-token", false, "send what is stored even over plain HTTP, or to a failed or quarantined workload")
	return flags
}

// add gives a command the flags. Most commands need none of them, so only those named are in its help.
func (f *credentialFlags) add(cmd *cobra.Command, shown ...string) {
	flags := f.set()
	flags.VisitAll(func(flag *pflag.Flag) { flag.Hidden = true })
	for _, name := range shown {
		flags.Lookup(name).Hidden = false
	}
	cmd.Flags().AddFlagSet(flags)
	cmd.MarkFlagsMutuallyExclusive("token-env", "token-file", "token-command")
	cmd.PreRun = func(*cobra.Command, []string) {
		flags.VisitAll(func(flag *pflag.Flag) {
			if flag.Changed {
				f.repeated = append(f.repeated, "--"+flag.Name+"="+secret.Scrub(strings.Trim(flag.Value.String(), "[]")))
			}
		})
	}
}

func (e *env) headerFlag(cmd *cobra.Command, shown ...string) {
	cmd.Flags().StringArrayVarP(&e.headers, "header", "H", nil, "a `header` for the target, as 'Name: value'; kelpie help credentials has the flags for tokens")
	e.credentialFlags.add(cmd, shown...)
}

func credentialsTopic() *cobra.Command {
	const short = "The flags for tokens, OAuth, TLS and Kovrex"
	return &cobra.Command{Use: "credentials", Short: short, Long: short + ". Every command that calls a target takes them.\n\n" + new(credentialFlags).set().FlagUsagesWrapped(120)}
}

// prompt tells the user where to log in.
func (e *env) prompt(p auth.Prompt) {
	if e.note("To log in, open " + p.URL); p.Code != "" {
		e.note("and confirm the code " + p.Code)
	}
	if _, watched := terminalWidth(e.stderr); watched && !e.noBrowser {
		go ui.Browse(p.URL) //nolint:errcheck // the address is printed
	}
}

// keyring returns the credentials of this run, and the options that use them. The flags are for that one place, or for all if it is nil.
func (e *env) keyring(cluster fleet.Cluster, only *target.Place) (*access.Keyring, target.Options, error) {
	file, err := e.config()
	header, headerErr := wire.ParseHeaders(e.headers)
	if err = cmp.Or(err, headerErr); err != nil {
		return nil, target.Options{}, err
	}
	if e.idempotencyKey != "" {
		header.Set("X-Idempotency-Key", e.idempotencyKey)
	}
	k := &access.Keyring{Flags: e.Flags, File: file, Cluster: cluster}
	if e.login {
		k.Prompt = e.prompt
	}
	if only != nil {
		k.Subject = only.Key(cluster.Client)
	} else if e.Force {
		err = errors.New("--send-token is for one TARGET")
	}
	return k, target.Options{Header: header, ReadOnly: e.kube.ReadOnly, Credentials: k.For, Flags: func(p target.Place) []string {
		if only != nil && p.Key(cluster.Client) != k.Subject {
			return nil
		}
		return e.repeated
	}}, err
}

// config reads the config file once.
func (e *env) config() (_ *config.File, err error) {
	if e.file == nil {
		e.file, err = config.Load(e.configPath)
	}
	return e.file, err
}

// unalias replaces each name from the config file among a command's targets.
func (e *env) unalias(cmd *cobra.Command, args []string) (err error) {
	for i := range args {
		if strings.Contains(cmd.Use, "TARGET...") || i == 0 && strings.Contains(cmd.Use, "TARGET") {
			if args[i], err = e.named(args[i]); err != nil {
				return err
			}
		}
	}
	return nil
}

// named returns the URL or the workload that has a name in the config file, and chooses its context. With -n or -A, a name is a workload's own.
func (e *env) named(arg string) (string, error) {
	file, err := e.config()
	if err != nil {
		return "", err
	}
	t, ok := file.Targets[arg]
	if !ok || len(e.kube.Namespaces) > 0 || e.kube.AllNamespaces {
		return arg, nil
	} else if t.Workload != "" && cmp.Or(e.kube.Context, t.Context) != t.Context {
		return "", fmt.Errorf("the target %s is in the context %s, not %s", arg, t.Context, e.kube.Context)
	}
	e.kube.Context, e.protocol = cmp.Or(e.kube.Context, t.Context), cmp.Or(e.protocol, t.Protocol)
	e.Named = append(e.Named, arg)
	return t.URL + t.Workload, nil
}

func (e *env) protocolFlag(cmd *cobra.Command) {
	cmd.Flags().StringVar(&e.protocol, "protocol", "", "what a URL speaks: a2a or mcp (default: mcp if it ends in /mcp or /sse)")
}

// isTool reports whether a place speaks MCP.
func (e *env) isTool(p target.Place) (bool, error) {
	if p.URL == nil {
		return p.Workload == nil || p.Workload.Type == fleet.Tool, nil
	}
	last := path.Base(p.URL.Path)
	return e.protocol == "mcp" || e.protocol == "" && (last == "mcp" || last == "sse"), oneOf("a protocol", cmp.Or(e.protocol, "a2a"), "a2a", "mcp")
}

// loginAdvice is the next step after a refusal that a token may get past.
func loginAdvice(t *target.Target, err error) error {
	refused, isHTTP := errors.AsType[*wire.HTTPError](err)
	switch {
	case isHTTP && refused.Refusal.Withheld != "":
		return fmt.Errorf("%w; --send-token sends them anyway", err)
	case !wire.WantsLogin(err):
		return err
	case t.Credentials.Given || t.Headers().Get("Authorization") != "":
		return fmt.Errorf("%w; get a new token", err)
	case t.Place.Workload != nil && t.Place.Workload.Type == fleet.Tool && isHTTP && refused.Refusal.Token != "":
		return fmt.Errorf("%w; --exchange gets one for this tool, as an agent would", err)
	case t.Place.URL == nil:
		return fmt.Errorf("%w; run `%s`, or give a token with --token-env", err, words.Command(append([]string{"kelpie", "login"}, t.Args[:3]...)...))
	case isHTTP && refused.Refusal.OfToken() && refused.Response.Header.Get("WWW-Authenticate") != "":
		return fmt.Errorf("%w; run it again with --login, or give a token with --token-env", err)
	}
	return fmt.Errorf("%w; give a token with --token-env, or log in with `kelpie login URL --issuer ISSUER`", err)
}
