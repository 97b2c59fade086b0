// Package cli is the command line: one file for each subcommand. With none, it opens the console.
package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/kelpie-tui/kelpie/backend/kube"
	"github.com/kelpie-tui/kelpie/inspector/wire"
	"github.com/kelpie-tui/kelpie/internal/config"
	"github.com/kelpie-tui/kelpie/internal/safetext"
	"github.com/kelpie-tui/kelpie/internal/version"
)

// The exit codes.
const (
	exitYes      = 0
	exitNo       = 1
	exitNoAnswer = 2
)

// errNo ends a command that has printed its answer, when that answer is no.
var errNo = errors.New("the answer is no")

// errUnanswered ends a command that has printed a list, when some of it has no answer.
var errUnanswered = errors.New("part of the answer is missing")

// env is the streams and the flags that commands share.
type env struct {
	stdin          io.Reader
	stdout, stderr io.Writer
	unread         atomic.Bool // stdout is a pipe that has been closed
	midLine        atomic.Bool // a streamed answer has not ended its line

	kube       kube.Options
	configPath string
	trust      config.Trust
	file       *config.File
	protocol   string // of a URL
	credentialFlags
	format format
}

// Main runs kelpie and returns its exit code. The first argument is the name that it was called by.
func Main(args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	context.AfterFunc(ctx, stop) // a second ctrl-c need not wait for the tidying up

	e := &env{stdin: stdin, stdout: stdout, stderr: stderr}
	root := e.root()
	// kubectl finds a plugin, and its completion, by these names.
	switch strings.TrimSuffix(filepath.Base(args[0]), ".exe") {
	case "kubectl-kelpie":
		root.Annotations = map[string]string{cobra.CommandDisplayNameAnnotation: "kubectl kelpie"}
	case "kubectl_complete-kelpie":
		args = slices.Insert(args, 1, cobra.ShellCompRequestCmd)
	}
	root.SetArgs(args[1:])
	err := root.ExecuteContext(ctx)
	switch {
	case err == nil:
		return exitYes
	case errors.Is(err, errNo):
		return exitNo
	case errors.Is(err, errUnanswered):
		return exitNoAnswer
	case errors.Is(err, context.Canceled):
		err = errors.New("interrupted")
	}
	err = withAdvice(err)
	fmt.Fprintln(stderr, "kelpie:", strings.TrimSpace(safetext.Text(err.Error())))
	if e.formatFrom(args); e.format != text {
		_ = e.encode(struct {
			Error string `json:"error"`
		}{err.Error()})
	}
	return exitNoAnswer
}

// withAdvice adds what only a command can be told to do.
func withAdvice(err error) error {
	if errors.Is(err, wire.ErrTimeout) {
		return fmt.Errorf("%w; allow longer with --timeout", err)
	}
	return err
}

// formatFrom finds -o when the mistake came before the flags were read.
func (e *env) formatFrom(args []string) {
	flags := pflag.NewFlagSet("", pflag.ContinueOnError)
	flags.ParseErrorsAllowlist.UnknownFlags = true
	flags.SetOutput(io.Discard)
	flags.VarP(&e.format, "output", "o", "")
	_ = flags.Parse(args) // any mistake has been reported
}

func (e *env) root() *cobra.Command {
	root := e.console()
	root.Use, root.Version = "kelpie [NAMESPACE/NAME]", version.String()
	root.Short = "A console for the AI agents (A2A) and tools (MCP) on a Kubernetes cluster"
	root.Long = root.Short + `.

With no command it opens the console, on that workload if one is named. A TARGET is NAMESPACE/NAME, a NAME with -n, an http(s) URL, @gateway, or a name from the config file.
Exit codes: 0 yes; 1 no (not verified, task failed, tool error, quarantine leaks); 2 no answer.`
	root.SilenceErrors, root.SilenceUsage = true, true
	root.SetIn(e.stdin)
	root.SetOut(e.stdout)
	root.SetErr(e.stderr)
	root.SetFlagErrorFunc(usage)
	root.PersistentPreRunE = e.unalias

	flags := root.PersistentFlags()
	flags.StringVar(&e.kube.Kubeconfig, "kubeconfig", "", "the kubeconfig `file`")
	flags.StringVar(&e.kube.Context, "context", "", "the kubeconfig context to use")
	flags.StringSliceVarP(&e.kube.Namespaces, "namespace", "n", nil, "namespaces, as a comma `list` (default: the context's, else all)")
	flags.BoolVarP(&e.kube.AllNamespaces, "all-namespaces", "A", false, "all namespaces that you can read")
	flags.StringVar(&e.kube.As, "as", "", "the `user` to impersonate")
	flags.StringArrayVar(&e.kube.AsGroups, "as-group", nil, "a `group` to impersonate")
	flags.BoolVar(&e.kube.ReadOnly, "readonly", false, "change nothing, send no task and call no tool")
	flags.StringVar(&e.configPath, "config", "", "kelpie's config `file` (default ~/.config/kelpie/config.yaml)")
	flags.VarP(&e.format, "output", "o", "json or yaml, in place of text")

	root.AddCommand(e.get(), e.card(), e.verify(), e.resync(), e.inspect(), e.send(), e.task(), e.history(), e.run(), e.mcp(),
		e.logIn(), e.logOut(), e.token(), e.check(), e.proxy(), e.bench(), e.stats(), credentialsTopic(),
		e.network(), e.quarantine(), e.release(), e.prove(), e.evidence(),
		e.graph(), e.logs(), e.traffic(), e.why(), e.restart(), e.scale(), e.doctor(), e.version())
	e.addCompletions(root)
	return root
}

func usage(cmd *cobra.Command, err error) error {
	return fmt.Errorf("%w; see `%s --help`", err, cmd.CommandPath())
}

// takes checks the number of arguments. most is -1 for no limit.
func takes(least, most int) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		if len(args) < least || most >= 0 && len(args) > most {
			return usage(cmd, errors.New("usage: "+strings.TrimSuffix(cmd.UseLine(), " [flags]")))
		}
		return nil
	}
}

// waits gives a command --timeout, and runs it with that deadline.
func waits(cmd *cobra.Command, limit time.Duration, run func(ctx context.Context, args []string) error) *cobra.Command {
	cmd.Flags().DurationVar(&limit, "timeout", limit, "how long to wait; 0 for no limit")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		ctx, cancel := within(cmd.Context(), limit)
		defer cancel()
		return run(ctx, args)
	}
	return cmd
}

// endless returns the context for what goes on until it is interrupted, unless --timeout was given.
func endless(ctx context.Context, cmd *cobra.Command) context.Context {
	if cmd.Flags().Changed("timeout") {
		return ctx
	}
	return cmd.Context()
}

func within(ctx context.Context, limit time.Duration) (context.Context, context.CancelFunc) {
	if limit <= 0 {
		return context.WithCancel(ctx)
	}
	return context.WithTimeout(ctx, limit)
}

// answer turns a verdict into the error that gives its exit code.
func answer(yes bool, err error) error {
	if err == nil && !yes {
		return errNo
	}
	return err
}

func oneOf(what, value string, choices ...string) error {
	if slices.Contains(choices, value) {
		return nil
	}
	return fmt.Errorf("%q is not %s; choose from %s", value, what, strings.Join(choices, ", "))
}

func (e *env) version() *cobra.Command {
	return &cobra.Command{Use: "version", Short: "Print kelpie's version", Args: takes(0, 0), RunE: func(*cobra.Command, []string) error {
		return e.print(struct {
			Version string `json:"version"`
		}{version.String()}, func() { e.say("kelpie " + version.String()) })
	}}
}
