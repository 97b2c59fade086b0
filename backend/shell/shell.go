// Package shell opens a shell in a container.
package shell

import (
	"context"
	"errors"
	"io"
	"net/http"
	"net/url"
	"os"
	"sync"
	"time"

	"github.com/charmbracelet/x/term"
	"github.com/muesli/cancelreader"
	"k8s.io/client-go/tools/remotecommand"
	"k8s.io/client-go/util/exec"
	"k8s.io/streaming/pkg/httpstream"

	"github.com/kelpie-tui/kelpie/backend/kube"
)

// Run gives a terminal to bash, or else sh, until that exits.
func Run(ctx context.Context, c *kube.Client, namespace, pod, container string, terminal *os.File, stdout io.Writer) error {
	if c.Options.ReadOnly {
		return kube.ErrReadOnly
	}
	address := c.URL(kube.Pods.Named(namespace, pod), "exec")
	address.RawQuery = url.Values{
		"container": {container}, "stdin": {"true"}, "stdout": {"true"}, "tty": {"true"}, "command": {"sh", "-c", "command -v bash >/dev/null && exec bash || exec sh"},
	}.Encode()
	// As for a port-forward: WebSocket passes more proxies, and SPDY more old servers.
	websocket, err := remotecommand.NewWebSocketExecutor(c.Config(), http.MethodGet, address.String())
	spdy, spdyErr := remotecommand.NewSPDYExecutor(c.Config(), http.MethodPost, address)
	if err = errors.Join(err, spdyErr); err != nil {
		return err
	}
	executor, _ := remotecommand.NewFallbackExecutor(websocket, spdy, func(err error) bool { return httpstream.IsUpgradeFailure(err) || httpstream.IsHTTPSProxyError(err) }) // it has no error

	keys, release, err := borrow(terminal)
	if err != nil {
		return err
	}
	defer release()
	before, err := term.MakeRaw(terminal.Fd())
	if err != nil {
		return err
	}
	defer term.Restore(terminal.Fd(), before) //nolint:errcheck // the console sets its own modes next
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	err = executor.StreamWithContext(ctx, remotecommand.StreamOptions{Stdin: keys, Stdout: stdout, Tty: true, TerminalSizeQueue: &sizes{ctx: ctx, terminal: terminal.Fd()}})
	if exit, ended := errors.AsType[exec.CodeExitError](err); ended && exit.Code != 126 && exit.Code != 127 {
		return nil // that is the status of the user's last command
	}
	return err
}

// borrow reads the terminal until release returns. A read that outlasted the shell would take the console's next key.
func borrow(terminal *os.File) (keys io.Reader, release func(), err error) {
	reader, err := cancelreader.NewReader(terminal)
	if err != nil {
		return nil, nil, err
	}
	out, in := io.Pipe()
	var copying sync.WaitGroup
	copying.Go(func() {
		_, err := io.Copy(in, reader)
		in.CloseWithError(err)
	})
	return out, func() {
		if out.Close(); reader.Cancel() {
			copying.Wait() // closing it any sooner would take back the cancellation
		}
		reader.Close()
	}, nil
}

// sizes polls, as Windows has no signal for a new size.
type sizes struct {
	ctx      context.Context
	terminal uintptr
	last     remotecommand.TerminalSize
}

func (s *sizes) Next() *remotecommand.TerminalSize {
	for ; s.ctx.Err() == nil; time.Sleep(200 * time.Millisecond) {
		width, height, _ := term.GetSize(s.terminal) // none is no change
		if now := (remotecommand.TerminalSize{Width: uint16(width), Height: uint16(height)}); now != s.last && width > 0 {
			s.last = now
			return &now
		}
	}
	return nil
}
