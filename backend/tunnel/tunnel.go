// Package tunnel opens a port-forward as a net.Conn, with no local listener that others could use.
package tunnel

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"os"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/tools/portforward"
	"k8s.io/client-go/transport/spdy"
	"k8s.io/streaming/pkg/httpstream"

	"github.com/kelpie-tui/kelpie/backend/kube"
)

// Dial connects to a port of a pod through the API server. Each connection gets
// its own tunnel, because one unread body would stall the others in a shared one.
func Dial(ctx context.Context, c *kube.Client, namespace, pod string, port int32) (net.Conn, error) {
	type dialed struct {
		conn *conn
		err  error
	}
	// client-go's dialers take no context.
	done := make(chan dialed)
	go func() {
		conn, err := dial(c, namespace, pod, port)
		select {
		case done <- dialed{conn, err}:
		case <-ctx.Done():
			if err == nil {
				conn.Close()
			}
		}
	}()
	select {
	case d := <-done:
		if d.err != nil && strings.Contains(d.err.Error(), ` cannot create resource "pods/portforward"`) { // the dialers keep only the server's words
			return nil, fmt.Errorf("forbidden: you may not create pods/portforward in namespace %s", namespace)
		} else if d.err != nil {
			return nil, fmt.Errorf("port-forward to pod %s/%s: %w", namespace, pod, d.err)
		}
		return d.conn, nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func dial(c *kube.Client, namespace, pod string, port int32) (*conn, error) {
	tunnel, err := upgrade(c, c.URL(kube.Pods.Named(namespace, pod), "portforward"))
	if err != nil {
		return nil, err
	}

	open := func(kind string) (httpstream.Stream, error) {
		headers := http.Header{}
		headers.Set(corev1.StreamType, kind)
		headers.Set(corev1.PortHeader, strconv.Itoa(int(port)))
		headers.Set(corev1.PortForwardRequestIDHeader, "0")
		return tunnel.CreateStream(headers)
	}
	opened := &conn{tunnel: tunnel, remote: address(fmt.Sprintf("%s/%s:%d", namespace, pod, port)), fault: make(chan string, 1)}
	faults, err := open(corev1.StreamTypeError)
	if err == nil {
		go func() {
			text, _ := io.ReadAll(faults)
			opened.fault <- string(text)
		}()
		opened.Stream, err = open(corev1.StreamTypeData)
	}
	if err != nil {
		tunnel.Close()
		return nil, err
	}
	return opened, nil
}

// upgrade makes kubectl's choice: WebSocket passes more proxies, and SPDY more old servers.
func upgrade(c *kube.Client, address *url.URL) (httpstream.Connection, error) {
	websocket, err := portforward.NewSPDYOverWebsocketDialerForStreaming(address, c.Config())
	if err != nil {
		return nil, err
	}
	tunnel, _, err := websocket.Dial(portforward.PortForwardProtocolV1Name)
	if !httpstream.IsUpgradeFailure(err) && !httpstream.IsHTTPSProxyError(err) {
		return tunnel, err
	}
	transport, upgrader, err := spdy.RoundTripperFor(c.Config())
	if err != nil {
		return nil, err
	}
	tunnel, _, err = spdy.NewDialerForStreaming(upgrader, &http.Client{Transport: transport}, http.MethodPost, address).Dial(portforward.PortForwardProtocolV1Name)
	return tunnel, err
}

type conn struct {
	httpstream.Stream
	tunnel   httpstream.Connection
	remote   address
	fault    chan string // what the kubelet wrote on the error stream
	answered bool
}

// Read explains an end before the first byte: a closed port looks like that, and only the error stream has the cause.
func (c *conn) Read(p []byte) (int, error) {
	n, err := c.Stream.Read(p)
	if c.answered = c.answered || n > 0; c.answered || !errors.Is(err, io.EOF) {
		return n, err
	}
	select {
	case text := <-c.fault:
		if text != "" {
			return 0, fmt.Errorf("pod %s did not take the connection: %s", c.remote, text)
		}
	case <-time.After(time.Second):
	}
	return 0, err
}

func (c *conn) Close() error {
	_ = c.Reset() // drops unread data, which would block the close
	return c.tunnel.Close()
}

func (c *conn) LocalAddr() net.Addr  { return address("kelpie") }
func (c *conn) RemoteAddr() net.Addr { return c.remote }

// A deadline on a stream kills its tunnel, so callers must use contexts.
func (c *conn) SetDeadline(time.Time) error      { return os.ErrNoDeadline }
func (c *conn) SetReadDeadline(time.Time) error  { return os.ErrNoDeadline }
func (c *conn) SetWriteDeadline(time.Time) error { return os.ErrNoDeadline }

type address string

func (address) Network() string  { return "port-forward" }
func (a address) String() string { return string(a) }
