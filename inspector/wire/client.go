// Package wire is the HTTP client beneath the A2A and MCP SDKs. It keeps the exact bytes, status and
// headers that they lose, holds replies to the size limits, and lets no request leave for another host.
package wire

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"mime"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"

	"golang.org/x/net/http/httpguts"

	"github.com/kelpie-tui/kelpie/internal/words"
)

// The limits on what a peer may send, in bytes.
const (
	MaxEvent = 10 << 20
	MaxReply = 32 << 20
)

// ErrReadOnly is returned in place of anything that would run an agent or a tool.
var ErrReadOnly = errors.New("read-only mode (--readonly) sends no task and calls no tool")

// Endpoint is one agent or tool, and the way there.
type Endpoint struct {
	URL      *url.URL
	Dial     func(context.Context) (net.Conn, error) // nil connects to the URL's host
	Header   http.Header
	Hosts    []string // the names that other clients know it by
	ReadOnly bool
}

// Client talks to one Endpoint and records the traffic.
type Client struct {
	Endpoint
	Log  *Log
	HTTP *http.Client

	transport *http.Transport
}

// NewClient returns a client for the endpoint. It has no timeout: callers give contexts.
func NewClient(e Endpoint) *Client {
	c := &Client{Endpoint: e, Log: newLog(e.Header, e.URL.Query()), transport: http.DefaultTransport.(*http.Transport).Clone()}
	c.transport.DisableCompression = true // so that the bytes shown are the bytes sent
	if e.Dial != nil {
		c.transport.Proxy = nil
		c.transport.DialContext = func(ctx context.Context, _, _ string) (net.Conn, error) { return e.Dial(ctx) }
	}
	c.HTTP = &http.Client{Transport: c, CheckRedirect: func(next *http.Request, via []*http.Request) error {
		if next.Method != via[0].Method || len(via) > 5 {
			return http.ErrUseLastResponse // a call turned into a GET would only hide what happened
		}
		return nil
	}}
	return c
}

// Close ends the connections that are not in use.
func (c *Client) Close() { c.transport.CloseIdleConnections() }

// sameHost allows the endpoint's own origin, and the step from its plain HTTP to its HTTPS.
func (c *Client) sameHost(u *url.URL) bool {
	upgrade := u.Scheme == "https" && c.URL.Port() == "" && u.Port() == ""
	return strings.EqualFold(u.Host, c.URL.Host) && (u.Scheme == c.URL.Scheme || upgrade)
}

// RoundTrip implements http.RoundTripper.
func (c *Client) RoundTrip(request *http.Request) (*http.Response, error) {
	call := callOf(request.Context())
	request = request.Clone(request.Context())
	var body []byte
	if request.Body != nil {
		var err error
		if body, err = io.ReadAll(request.Body); err != nil {
			return nil, err
		}
		request.Body.Close()
		request.Body = io.NopCloser(bytes.NewReader(body))
	}
	x := &exchange{log: c.Log, call: call, started: time.Now(), request: body}
	call.begin(x)
	if !c.sameHost(request.URL) {
		return nil, x.fail(fmt.Errorf("it points to another host, %s, which kelpie does not follow; name that URL yourself if you trust it", c.Log.Mask(request.URL.Redacted())))
	}
	request.Header.Set("User-Agent", "kelpie")
	for name, values := range c.Header {
		request.Header[name] = values
	}
	if host := c.Header.Get("Host"); host != "" {
		request.Host = host
	}
	x.position = c.Log.add(Entry{Kind: Request, Start: request.Method + " " + request.URL.RequestURI(), Header: request.Header, Body: body}, x.started)

	response, err := c.transport.RoundTrip(request)
	if err != nil {
		return nil, x.fail(err)
	}
	entry := Entry{Kind: Response, Start: response.Status, Status: response.StatusCode, Header: response.Header}
	if media, _, _ := mime.ParseMediaType(response.Header.Get("Content-Type")); media == "text/event-stream" && response.StatusCode == http.StatusOK {
		x.received(entry)
		response.Body = &stream{ReadCloser: response.Body, exchange: x, ctx: request.Context()}
		return response, nil
	}
	defer response.Body.Close()
	limit := call.limit()
	entry.Body, err = io.ReadAll(io.LimitReader(response.Body, int64(limit)+1))
	if len(entry.Body) > limit {
		entry.Body, err = entry.Body[:4096], &TooLarge{"the reply", limit}
	}
	if x.received(entry); err != nil {
		return nil, x.fail(err)
	}
	answered := *response
	answered.Body = io.NopCloser(bytes.NewReader(entry.Body))
	return &answered, nil
}

// TooLarge is the refusal of something past a stated limit.
type TooLarge struct {
	What  string
	Limit int
}

func (e *TooLarge) Error() string {
	return fmt.Sprintf("%s is larger than the limit of %s", e.What, words.Size(e.Limit))
}

// ParseHeaders reads headers written as "Name: value".
func ParseHeaders(lines []string) (http.Header, error) {
	header := http.Header{}
	for i, line := range lines {
		name, value, ok := strings.Cut(line, ":")
		if name, value = strings.TrimSpace(name), strings.TrimSpace(value); !ok || !httpguts.ValidHeaderFieldName(name) || !httpguts.ValidHeaderFieldValue(value) {
			return nil, fmt.Errorf("header %d is not of the form 'Name: value' on one line", i+1) // not quoted, as it may hold a token
		}
		header.Add(name, value)
	}
	return header, nil
}
