// Package wire is the HTTP and gRPC client beneath the A2A and MCP SDKs. It keeps the exact bytes, status and
// headers that they lose, holds replies to the size limits, and lets no request leave for another host.
package wire

import (
	"bytes"
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"maps"
	"mime"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"

	"golang.org/x/net/http/httpguts"

	"github.com/kelpie-tui/kelpie/inspector/auth"
	"github.com/kelpie-tui/kelpie/internal/jsondoc"
	"github.com/kelpie-tui/kelpie/internal/secret"
)

// The limits on what a peer may send, in bytes.
const (
	MaxEvent = 10 << 20
	MaxReply = 32 << 20
)

// ErrReadOnly is returned in place of anything that would run an agent or a tool.
var ErrReadOnly = errors.New("read-only mode sends no task and calls no tool")

// Endpoint is one agent or tool, and the way there.
type Endpoint struct {
	URL         *url.URL
	Tunnel      Tunnel    // nil connects to the URL's host
	Hosts       []string  // the names that other clients know it by
	Gate        auth.Gate // nil for a URL
	Credentials *auth.Credentials
	Routing     http.Header // what a gateway needs to route each request; the user's headers win
	ReadOnly    bool
}

// Tunnel leads to a workload. Port 0 is its usual one; another is what its card gives for gRPC.
type Tunnel interface {
	Dial(ctx context.Context, port int) (net.Conn, error)
	// Command returns the command that opens the same way from a local port.
	Command(local string, port int) []string
}

// Client talks to one Endpoint and records the traffic.
type Client struct {
	Endpoint
	Log  *Log
	HTTP *http.Client

	header    atomic.Pointer[http.Header]
	transport *http.Transport
}

// NewClient returns a client that sends these headers with every request. It has no timeout: callers give contexts.
func NewClient(e Endpoint, header http.Header) *Client {
	c := &Client{Endpoint: e, Log: newLog(), transport: http.DefaultTransport.(*http.Transport).Clone()}
	if c.Credentials == nil {
		c.Credentials = new(auth.Credentials)
	}
	c.transport.TLSClientConfig, c.transport.MaxIdleConnsPerHost = c.Credentials.TLS.Clone(), 64
	c.Log.hide(e.URL.Query())
	if password, ok := e.URL.User.Password(); ok {
		c.Log.hideKeys(password, base64.StdEncoding.EncodeToString([]byte(e.URL.User.Username()+":"+password)))
	}
	c.SetHeaders(header)
	c.transport.DisableCompression = true // so that the bytes shown are the bytes sent
	if e.Tunnel != nil {
		c.transport.Proxy = nil
		c.transport.DialContext = func(ctx context.Context, _, _ string) (net.Conn, error) { return e.Tunnel.Dial(ctx, 0) }
	}
	c.HTTP = &http.Client{Transport: c, CheckRedirect: checkRedirect}
	return c
}

func checkRedirect(next *http.Request, via []*http.Request) error {
	if next.Method != via[0].Method || len(via) > 5 {
		return http.ErrUseLastResponse // a call turned into a GET would only hide what happened
	}
	return nil
}

// As returns a client of the same endpoint and log that has these credentials, and none of the user's, in the headers or in the URL.
func (c *Client) As(credentials *auth.Credentials) *Client {
	other := &Client{Endpoint: c.Endpoint, Log: c.Log, transport: c.transport}
	other.HTTP, other.Credentials, credentials.TLS = &http.Client{Transport: other, CheckRedirect: checkRedirect}, credentials, c.Credentials.TLS
	other.SetHeaders(nil)
	bare, query := *c.URL, c.URL.Query()
	maps.DeleteFunc(query, func(name string, values []string) bool { return secret.InHeader(name, values[0]) })
	other.URL, bare.User, bare.RawQuery = &bare, nil, query.Encode()
	return other
}

// Headers returns the user's headers, which the caller must not change.
func (c *Client) Headers() http.Header { return *c.header.Load() }

// SetHeaders replaces the user's headers for all later requests.
func (c *Client) SetHeaders(header http.Header) {
	c.Log.hide(header)
	c.header.Store(new(header.Clone()))
}

// Address returns the endpoint's URL with its secrets masked, however short they are.
func (c *Client) Address() string {
	u := *c.URL
	pairs := strings.Split(u.RawQuery, "&")
	for i, pair := range pairs {
		if name, value, _ := strings.Cut(pair, "="); secret.InHeader(name, value) {
			pairs[i] = name + "=" + secret.Masked
		}
	}
	u.RawQuery = strings.Join(pairs, "&")
	return strings.Replace(u.Redacted(), ":xxxxx@", ":"+secret.Masked+"@", 1)
}

// Close ends the connections that are not in use.
func (c *Client) Close() { c.transport.CloseIdleConnections() }

// sameHost allows the endpoint's own origin, and the step from its plain HTTP to its HTTPS.
func (c *Client) sameHost(u *url.URL) bool {
	upgrade := u.Scheme == "https" && c.URL.Port() == "" && u.Port() == ""
	return strings.EqualFold(u.Host, c.URL.Host) && (u.Scheme == c.URL.Scheme || upgrade)
}

// withQuery adds the target's own query, which may hold a key, where an SDK or a card's path has dropped it.
func (c *Client) withQuery(u *url.URL) {
	missing, present := c.URL.Query(), u.Query()
	for name := range present {
		missing.Del(name)
	}
	if len(missing) > 0 {
		u.RawQuery = strings.TrimPrefix(u.RawQuery+"&"+missing.Encode(), "&")
	}
}

// RoundTrip implements http.RoundTripper.
func (c *Client) RoundTrip(request *http.Request) (*http.Response, error) {
	request = request.Clone(request.Context())
	var body []byte
	if request.Body != nil {
		var err error
		if body, err = io.ReadAll(request.Body); err != nil {
			return nil, err
		}
		if request.Body.Close(); len(body) == 0 {
			body, request.Body = nil, http.NoBody
		}
	}
	c.withQuery(request.URL)
	for again := true; ; again = false {
		x, response, err := c.attempt(request, body)
		if err != nil || !again || !x.renew(request.Context(), response.StatusCode) {
			return response, err
		}
	}
}

func (c *Client) attempt(request *http.Request, body []byte) (*exchange, *http.Response, error) {
	s := &sent{method: request.Method, url: request.URL, header: request.Header, body: body, again: c.againByHTTP}
	x, err := c.begin(request.Context(), s)
	if !c.sameHost(request.URL) {
		err = fmt.Errorf("%w, %s, which kelpie does not follow; name that URL yourself if you trust it", ErrElsewhere, c.Log.Mask(request.URL.Redacted()))
	}
	if err != nil {
		return x, nil, x.fail(err)
	}
	request = request.WithContext(request.Context())
	if request.Header, request.Host = s.header, cmp.Or(s.header.Get("Host"), request.Host); body != nil {
		request.Body = io.NopCloser(bytes.NewReader(body))
	}
	if request.Header.Get("Idempotency-Key")+request.Header.Get("X-Idempotency-Key") != "" {
		request.GetBody = nil // with such a key, net/http would send it again by itself when a connection drops
	}
	response, err := c.transport.RoundTrip(request)
	if err != nil {
		return x, nil, x.fail(err)
	}
	response, err = x.read(request.Context(), response)
	return x, response, err
}

// read records a response, and hands it on unless the call's Receive takes it.
func (x *exchange) read(ctx context.Context, response *http.Response) (*http.Response, error) {
	entry := &Entry{Kind: Response, Start: response.Status, Status: response.StatusCode, Header: response.Header}
	taken := x.call.Receive != nil && response.StatusCode < http.StatusMultipleChoices
	if media, _, _ := mime.ParseMediaType(response.Header.Get("Content-Type")); media == "text/event-stream" && response.StatusCode == http.StatusOK {
		_ = x.received(entry) // it has no body to judge
		response.Body = &stream{ReadCloser: response.Body, exchange: x, ctx: ctx}
		if !taken {
			return response, nil
		}
		defer response.Body.Close()
		_, _ = io.Copy(io.Discard, response.Body) // the exchange keeps the outcome
		return nil, errTaken
	}
	defer response.Body.Close()
	limit := x.call.limit()
	body := bytes.NewBuffer(make([]byte, 0, min(max(response.ContentLength, 0), int64(limit))+bytes.MinRead))
	_, err := body.ReadFrom(io.LimitReader(response.Body, int64(limit)+1))
	if entry.Body = body.Bytes(); len(entry.Body) > limit {
		entry.Body, err = bytes.Clone(entry.Body[:4096]), &TooLarge{"the reply", limit}
	} else if err == nil {
		err = x.checkCount(entry.Body)
	}
	entry.Bad = err != nil
	_ = x.received(entry) // the exchange keeps the verdict
	if err != nil {
		return nil, x.fail(err)
	} else if taken {
		return nil, errTaken
	}
	answered := *response
	answered.Body = io.NopCloser(bytes.NewReader(entry.exactBody()))
	return &answered, nil
}

// checkCount refuses a message that is for an SDK, which makes an object of every value.
func (x *exchange) checkCount(message []byte) error {
	if x.call.Receive != nil || x.call.Relayed {
		return nil
	} else if err := jsondoc.CheckCount(message, jsondoc.MaxValues); err != nil {
		return fmt.Errorf("the reply is %w", err)
	}
	return nil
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

// HeaderLines is the reverse of ParseHeaders, in the order of the names.
func HeaderLines(header http.Header) []string {
	var lines []string
	for _, name := range slices.Sorted(maps.Keys(header)) {
		for _, value := range header[name] {
			lines = append(lines, name+": "+value)
		}
	}
	return lines
}
