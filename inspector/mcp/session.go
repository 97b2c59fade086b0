// Package mcp talks to one MCP server through go-sdk.
package mcp

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/kelpie-tui/kelpie/inspector/wire"
	"github.com/kelpie-tui/kelpie/internal/version"
)

// Session is a connection to one server. It is safe for concurrent use.
type Session struct {
	Wire *wire.Client
	Info Info

	mu   sync.Mutex
	sdk  *sdk.ClientSession // nil after a fault, until the next request
	stop context.CancelFunc
}

// Info is what the server said of itself.
type Info struct {
	Name, Version string
	Revision      string // of the protocol
	Transport     string
	Instructions  string
}

const streamable, oldSSE = "streamable HTTP", "SSE"

// Connect opens a session, over streamable HTTP or else the SSE transport of 2024.
func Connect(ctx context.Context, client *wire.Client) (*Session, error) {
	s := &Session{Wire: client}
	transports := []string{streamable, oldSSE}
	if strings.HasSuffix(client.URL.Path, "/sse") {
		slices.Reverse(transports)
	}
	s.Info.Transport = transports[0]
	err := s.open(ctx)
	if refused, ok := errors.AsType[*wire.HTTPError](err); ok &&
		slices.Contains([]int{http.StatusBadRequest, http.StatusNotFound, http.StatusMethodNotAllowed}, refused.Response.Status) {
		if s.Info.Transport = transports[1]; s.open(ctx) == nil {
			err = nil
		}
	}
	if err != nil {
		return nil, fmt.Errorf("open an MCP session at %s: %w", client.URL.EscapedPath(), err)
	}
	result := s.sdk.InitializeResult()
	if s.Info.Revision, s.Info.Instructions = result.ProtocolVersion, result.Instructions; result.ServerInfo != nil {
		s.Info.Name, s.Info.Version = result.ServerInfo.Name, result.ServerInfo.Version
	}
	return s, nil
}

func (s *Session) open(ctx context.Context) error {
	var transport sdk.Transport = &sdk.StreamableClientTransport{Endpoint: s.Wire.URL.String(), HTTPClient: s.Wire.HTTP, MaxRetries: -1, DisableStandaloneSSE: true}
	if s.Info.Transport == oldSSE {
		transport = &sdk.SSEClientTransport{Endpoint: s.Wire.URL.String(), HTTPClient: s.Wire.HTTP}
	}
	// The old transport's stream lives on this context, so ctx may end only the handshake.
	lifetime, stop := context.WithCancel(context.WithoutCancel(ctx))
	defer context.AfterFunc(ctx, stop)()
	call := new(wire.Call)
	// Empty capabilities, or the SDK would offer roots that kelpie does not serve.
	client := sdk.NewClient(&sdk.Implementation{Name: "kelpie", Version: version.String()}, &sdk.ClientOptions{Capabilities: &sdk.ClientCapabilities{}})
	session, err := client.Connect(call.Track(lifetime), transport, nil)
	if err != nil {
		defer stop()
		return call.Explain(ctx, err)
	}
	s.sdk, s.stop = session, stop
	return nil
}

// request makes one request and returns its exact result, which holds even where the SDK could not decode it.
// A request that fails is never repeated; the next one gets a new session.
func (s *Session) request(ctx context.Context, send func(context.Context, *sdk.ClientSession) error) ([]byte, error) {
	s.mu.Lock()
	var err error
	if s.sdk == nil {
		err = s.open(ctx)
	}
	session := s.sdk
	s.mu.Unlock()
	if err != nil {
		return nil, err
	}

	call := new(wire.Call)
	err = send(call.Track(ctx), session)
	if result := call.Result(); result != nil {
		return result, nil
	}
	if err == nil {
		err = errors.New("it sent no result")
	}
	err = call.Explain(ctx, err)
	if _, answered := errors.AsType[*wire.RPCError](err); ctx.Err() == nil && (!answered || call.Status() >= http.StatusBadRequest) {
		s.Close()
	}
	return nil, err
}

// Close ends the session.
func (s *Session) Close() {
	s.mu.Lock()
	session, stop := s.sdk, s.stop
	s.sdk = nil
	s.mu.Unlock()
	if session != nil {
		_ = session.Close() // the server forgets it sooner or later anyway
		stop()
	}
}
