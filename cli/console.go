package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/kelpie-tui/kelpie/backend/quarantine"
	"github.com/kelpie-tui/kelpie/views"
)

func (e *env) console() *cobra.Command {
	var options views.Options
	cmd := &cobra.Command{
		SuggestionsMinimumDistance: 2,
		Args: func(cmd *cobra.Command, args []string) error {
			if len(args) == 0 || len(args) == 1 && strings.Contains(args[0], "/") {
				return nil
			}
			if near := cmd.SuggestionsFor(args[0]); len(near) > 0 {
				return fmt.Errorf("there is no command %q; did you mean %s?", args[0], near[0])
			}
			return usage(cmd, fmt.Errorf("there is no command %q", args[0]))
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) > 0 {
				options.Look = true
				return e.openOn(cmd.Context(), args[0], new(views.Subject), options)
			}
			e.forConsole(&options)
			if err := e.connect(&options); err != nil {
				return err
			}
			return e.openConsole(cmd.Context(), options)
		},
	}
	cmd.Flags().StringVarP(&options.View, "command", "c", "agents", "the `view` to open: "+strings.Join(views.Views(), ", "))
	probeImageFlag(cmd, &options.ProbeImage)
	e.trustFlags(cmd)
	e.credentialFlags.add(cmd)
	return cmd
}

func (e *env) hasTerminal() bool {
	_, canRead := terminalWidth(e.stdin)
	_, canDraw := terminalWidth(e.stdout)
	return canRead && canDraw
}

// forConsole comes before any connection that the console will use.
func (e *env) forConsole(options *views.Options) {
	e.login, e.kube.Console = false, true // there a login has a screen of its own
	asked := e.kube
	options.Connect = func(context string) (views.Options, error) {
		// The flags for namespaces and credentials were meant for the first context.
		other := &env{kube: asked, file: e.file, trust: e.trust}
		other.kube.Context, other.kube.Namespaces = context, nil
		next := views.Options{ProbeImage: options.ProbeImage, NoHistory: options.NoHistory, Connect: options.Connect}
		err := other.connect(&next)
		return next, err
	}
}

func (e *env) connect(options *views.Options) error {
	cluster, err := e.cluster()
	if err == nil {
		options.Keyring, options.Target, err = e.keyring(cluster, nil)
	}
	return err
}

func (e *env) openConsole(ctx context.Context, options views.Options) error {
	if !e.hasTerminal() {
		return errors.New("the console needs a terminal; in a script or a pipe, use `kelpie get all`, `kelpie send` or another command from `kelpie --help`")
	}
	return views.Run(ctx, options, e.note)
}

func probeImageFlag(cmd *cobra.Command, image *string) {
	cmd.Flags().StringVar(image, "probe-image", quarantine.ProbeImage, "the `image` of the scratch pods that prove enforcement")
}
