// Package mcp talks to one MCP server through go-sdk. Results are read from the wire, where they are exact.
package mcp

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/kelpie-tui/kelpie/inspector/wire"
	"github.com/kelpie-tui/kelpie/internal/jsondoc"
	"github.com/kelpie-tui/kelpie/internal/version"
)

// Revisions are those that kelpie speaks, newest first.
var Revisions = []string{stateless, "2025-11-25", "2025-06-18", "2025-03-26", "2024-11-05"}

// stateless is the first revision with no handshake and no session.
const stateless = "2026-07-28"

// The transports.
const (
	Streamable = "streamable HTTP"
	OldSSE     = "SSE"
)

// Options say what a session is for. kelpie advertises only what they ask it to serve.
type Options struct {
	Revision  string // to offer in place of the newest
	Transport string // the only one to try
	Listen    bool   // for changes to its lists
	Elicits   bool   // someone answers the server's questions
	LogLevel  string // "" asks for no logs
}

// Session is a connection to one server. It is safe for concurrent use.
type Session struct {
	Wire *wire.Client
	inbox
	options Options
	untap   func()

	opening sync.Mutex
	link    *link // nil after a fault, until the next request
	closed  bool
}

// link is one of the SDK's sessions.
type link struct {
	*sdk.ClientSession
	stop   context.CancelFunc
	listed atomic.Bool // the SDK has seen the tools, which it needs for their Mcp-Param headers
}

// Info is what the server said of itself.
type Info struct {
	Name         string         `json:"name"`
	Title        string         `json:"title,omitempty"`
	Version      string         `json:"version"`
	Revision     string         `json:"revision"` // of the protocol
	Transport    string         `json:"transport"`
	Instructions string         `json:"instructions"`
	Capabilities jsontext.Value `json:"capabilities"`

	declared *jsondoc.Node
}

// Offers reports whether the server declares a capability.
func (i Info) Offers(capability string) bool { return !i.declared.Get(capability).Is(jsondoc.Null) }

// Connect opens a session, over streamable HTTP or else the SSE transport of 2024.
func Connect(ctx context.Context, client *wire.Client, o Options) (*Session, error) {
	s := &Session{Wire: client, options: o, inbox: inbox{changed: client.Log.Changed()}}
	s.untap = client.Log.Tap(s.receive)
	transports := []string{Streamable, OldSSE}
	if o.Transport != "" {
		transports = []string{o.Transport}
	} else if strings.HasSuffix(client.URL.Path, "/sse") {
		slices.Reverse(transports)
	}
	err := s.open(ctx, transports[0])
	if refused, ok := errors.AsType[*wire.HTTPError](err); ok && len(transports) > 1 &&
		slices.Contains([]int{http.StatusBadRequest, http.StatusNotFound, http.StatusMethodNotAllowed}, refused.Response.Status) && s.open(ctx, transports[1]) == nil {
		err = nil
	}
	if err != nil {
		s.untap()
		return nil, fmt.Errorf("open an MCP session at %s: %w", client.URL.EscapedPath(), err)
	}
	return s, nil
}

func (s *Session) open(ctx context.Context, by string) error {
	// The Python SDK sends progress, and others their questions, on the stream that belongs to no call.
	listens := s.options.Listen || s.options.Elicits || s.options.LogLevel != ""
	// A stream that is cut is resumed by a GET, which runs nothing.
	var transport sdk.Transport = &sdk.StreamableClientTransport{
		Endpoint: s.Wire.URL.String(), MaxRetries: 2, DisableStandaloneSSE: !listens,
		HTTPClient: &http.Client{Transport: impatient{s.Wire}, CheckRedirect: s.Wire.HTTP.CheckRedirect},
	}
	if by == OldSSE {
		transport = &sdk.SSEClientTransport{Endpoint: s.Wire.URL.String(), HTTPClient: s.Wire.HTTP}
	}
	// The session's streams live on this context, so ctx may end only the handshake.
	lifetime, stop := context.WithCancel(context.WithoutCancel(ctx))
	defer context.AfterFunc(ctx, stop)()
	call := &wire.Call{Script: wire.Script{Command: []string{"mcp", "info"}}, Harmless: true}
	session, err := s.client().Connect(call.Track(lifetime), transport, &sdk.ClientSessionOptions{ProtocolVersion: s.options.Revision})
	if err != nil {
		defer stop()
		return call.Explain(ctx, err)
	}
	result := session.InitializeResult()
	raw, _ := jsondoc.Parse(s.Wire.Log.Secrets().MaskJSON(call.Result())) // if it is too deep, it declares nothing
	info := Info{Revision: result.ProtocolVersion, Transport: by, Instructions: s.Wire.Log.Mask(result.Instructions), declared: raw.Get("capabilities")}
	if info.Capabilities = info.declared.JSON(); result.ServerInfo != nil {
		info.Name, info.Title, info.Version = result.ServerInfo.Name, result.ServerInfo.Title, result.ServerInfo.Version
	}
	if s.options.LogLevel != "" && info.Offers("logging") && info.Revision < stateless {
		//nolint:staticcheck // deprecated from 2026, which this is before
		_ = session.SetLoggingLevel(ctx, &sdk.SetLoggingLevelParams{Level: sdk.LoggingLevel(s.options.LogLevel)}) // the wire shows a refusal
	}
	s.link = &link{ClientSession: session, stop: stop}
	s.setInfo(info)
	return nil
}

func (s *Session) client() *sdk.Client {
	// Empty capabilities, or the SDK would offer roots that kelpie does not serve.
	options := &sdk.ClientOptions{Capabilities: &sdk.ClientCapabilities{}}
	if s.options.Elicits {
		options.ElicitationHandler = s.elicit
	}
	if s.options.Listen { // the inbox reads these from the wire; a handler makes the SDK ask for them
		options.ToolListChangedHandler = func(context.Context, *sdk.ToolListChangedRequest) {}
		options.PromptListChangedHandler = func(context.Context, *sdk.PromptListChangedRequest) {}
		options.ResourceListChangedHandler = func(context.Context, *sdk.ResourceListChangedRequest) {}
	}
	client := sdk.NewClient(&sdk.Implementation{Name: "kelpie", Version: version.String()}, options)
	client.AddSendingMiddleware(uncached)
	return client
}

// uncached keeps the SDK from answering out of its cache: an inspector shows what the server says now.
func uncached(next sdk.MethodHandler) sdk.MethodHandler {
	return func(ctx context.Context, method string, request sdk.Request) (sdk.Result, error) {
		result, err := next(ctx, method, request)
		if err == nil {
			switch result := result.(type) {
			case *sdk.ListToolsResult:
				result.TTLMs, result.Tools = 0, slices.DeleteFunc(result.Tools, func(t *sdk.Tool) bool { return t == nil })
			case *sdk.ListResourcesResult:
				result.TTLMs = 0
			case *sdk.ListResourceTemplatesResult:
				result.TTLMs = 0
			case *sdk.ListPromptsResult:
				result.TTLMs = 0
			case *sdk.ReadResourceResult:
				result.TTLMs = 0
			}
		}
		return result, err
	}
}

// impatient gives up on the optional stream of notices if it does not open at once. The SDK would wait
// for it before the first request, and a proxy that buffers never sends its headers.
type impatient struct{ http.RoundTripper }

func (t impatient) RoundTrip(request *http.Request) (*http.Response, error) {
	if request.Method != http.MethodGet || request.Header.Get("Last-Event-ID") != "" {
		return t.RoundTripper.RoundTrip(request)
	}
	ctx, giveUp := context.WithCancel(request.Context())
	defer time.AfterFunc(2*time.Second, giveUp).Stop()
	response, err := t.RoundTripper.RoundTrip(request.WithContext(ctx))
	if err != nil && request.Context().Err() == nil {
		return &http.Response{StatusCode: http.StatusMethodNotAllowed, Body: http.NoBody}, nil
	}
	return response, err
}

func (s *Session) current(ctx context.Context) (*link, error) {
	s.opening.Lock()
	defer s.opening.Unlock()
	if s.closed {
		return nil, context.Canceled
	} else if s.link == nil {
		if err := s.open(ctx, s.Info().Transport); err != nil {
			return nil, fmt.Errorf("open the session again: %w", err)
		}
		s.notice(Notice{Level: FromKelpie, Text: "The session had ended, so kelpie opened a new one."}, "")
	}
	return s.link, nil
}

// drop forgets a session that has ended.
func (s *Session) drop(l *link) {
	s.opening.Lock()
	defer s.opening.Unlock()
	if s.link == l {
		s.link = nil
		go l.close()
	}
}

func (l *link) close() {
	_ = l.Close() // the server forgets it sooner or later anyway
	l.stop()
}

// request makes one request and returns its exact result, which holds even where the SDK could not decode it.
// It is made once more, on a new session, only if it was never sent or the server did not know the session.
func (s *Session) request(ctx context.Context, trace string, script wire.Script, send func(context.Context, *link) error) ([]byte, error) {
	for again := true; ; again = false {
		l, err := s.current(ctx)
		if err != nil {
			return nil, err
		}
		call := &wire.Call{Trace: trace, Script: script, Harmless: script.Command[1] != Tools.Verb()}
		err = send(call.Track(ctx), l)
		if result := call.Result(); result != nil && (err == nil || ctx.Err() == nil) {
			return result, nil
		}
		err = call.Explain(ctx, cmp.Or(err, errors.New("it sent no result")))
		if ctx.Err() != nil || call.Request() != nil && !forgotten(call) {
			return nil, err // if that has ended the SDK's session, the next request finds out
		}
		if s.drop(l); !again {
			return nil, err
		}
	}
}

var sessionFault = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?i)session[ _-]?id|session (not found|(has )?expired|has been terminated)|(invalid|unknown|expired) session`)
})

// forgotten reports whether the server turned a request away for its session's id, and so did not run it.
// The specification says 404. Servers on the JavaScript SDK say 400, with the generic code of their transport.
func forgotten(call *wire.Call) bool {
	request, response := call.Request(), call.Response()
	if request.Header.Get("Mcp-Session-Id") == "" && !strings.Contains(strings.ToLower(request.Start), "session") {
		return false
	}
	body, _ := jsondoc.Parse(response.Body) // it need not be JSON
	code := body.Get("error").Get("code")
	saysSo := sessionFault().Match(response.Body) && (code == nil || code.Text != "-32603" && code.Text != "-32602")
	return response.Status == http.StatusNotFound && (code == nil || saysSo) || response.Status == http.StatusBadRequest && saysSo
}

// Close ends the session.
func (s *Session) Close() {
	s.opening.Lock()
	l := s.link
	s.link, s.closed = nil, true
	s.opening.Unlock()
	if s.untap(); l != nil {
		l.close()
	}
}
