// Command sandbox runs the demo cluster.
//
//	sandbox              run it until ctrl-c, and print its kubeconfig
//	sandbox COMMAND...   run it for as long as COMMAND does, which gets $KUBECONFIG
package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"syscall"

	"github.com/kelpie-tui/kelpie/sandbox"
)

func main() {
	slog.SetDefault(slog.New(slog.DiscardHandler)) // the demo's servers would log over the console
	signal.Ignore(syscall.SIGPIPE)                 // a closed terminal must not end the program before it has tidied up
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	err := run(ctx, os.Args[1:])
	stop()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		os.Exit(exit.ExitCode())
	} else if err != nil && !errors.Is(err, context.Canceled) {
		fmt.Fprintln(os.Stderr, "sandbox:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, command []string) (err error) {
	fmt.Fprintln(os.Stderr, "Starting a sandbox cluster on loopback…")
	cluster, err := sandbox.Start(ctx, sandbox.Options{})
	if err != nil {
		return err
	}
	defer func() {
		fmt.Fprintln(os.Stderr, "Removing the sandbox cluster…")
		err = errors.Join(err, cluster.Stop())
	}()
	if err := cluster.InstallDemo(ctx); err != nil {
		return err
	}
	if len(command) == 0 {
		fmt.Println("export KUBECONFIG=" + cluster.Kubeconfig)
		fmt.Fprintln(os.Stderr, "Run that line in another terminal, and try `bin/kelpie get all`. ctrl-c here ends the cluster.")
		<-ctx.Done()
		return nil
	}
	child := exec.CommandContext(ctx, command[0], command[1:]...)
	child.Env = append(os.Environ(), "KUBECONFIG="+cluster.Kubeconfig, "KELPIE_CONFIG="+os.DevNull,
		"XDG_STATE_HOME="+filepath.Dir(cluster.Kubeconfig)) // its history and its login end with it
	child.Stdin, child.Stdout, child.Stderr = os.Stdin, os.Stdout, os.Stderr
	child.Cancel = func() error { return child.Process.Signal(syscall.SIGTERM) } // so that it restores the terminal
	return child.Run()
}
