package wire

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/kelpie-tui/kelpie/inspector/auth"
	"github.com/kelpie-tui/kelpie/internal/jsondoc"
	"github.com/kelpie-tui/kelpie/internal/secret"
	"github.com/kelpie-tui/kelpie/internal/words"
)

// sent is a request with its secrets, which only leave this package to go to the endpoint.
type sent struct {
	method string
	url    *url.URL
	header http.Header
	body   []byte
	grpc   bool
	port   int // of the Tunnel
	again  func(context.Context, *sent) error

	log    *Log
	entry  *Entry
	id     jsontext.Value
	trace  string
	script Script
}

// Request returns the request that the entry is, or belongs to.
func (e *Entry) Request() *Entry { return e.sent.entry }

// RequestID returns the JSON-RPC id of the entry's request, or nil if that was not JSON-RPC.
func (e *Entry) RequestID() jsontext.Value { return e.sent.id }

// Script returns the kelpie command that makes the entry's request. It is empty if there is none.
func (e *Entry) Script() Script { return e.sent.script }

// localPort is one that a developer's own servers are unlikely to hold.
const localPort = "28473"

// Curl returns a shell command that makes the entry's request without kelpie. Secrets stay masked.
func (c *Client) Curl(e *Entry) string {
	request, s := e.Request(), e.sent
	address := *s.url
	if address.User = nil; c.Tunnel != nil { // a password is in the headers
		address.Host = "127.0.0.1:" + localPort
	}
	args := []string{"curl", "-sSN", "-g", "-X", s.method, c.Log.Mask(address.String())}
	if s.grpc {
		args = append([]string{"grpcurl"}, map[bool][]string{true: {"-plaintext"}}[address.Scheme == "http"]...)
	}
	for _, line := range HeaderLines(request.Header) {
		if !strings.HasPrefix(line, "Traceparent:") && !strings.HasPrefix(line, "User-Agent:") {
			args = append(args, "-H", line)
		}
	}
	if s.grpc {
		args = append(args, "-d", string(request.Body), address.Host, strings.TrimPrefix(address.Path, "/"))
	} else if len(request.Body) > 0 {
		args = append(args, "--data-raw", string(request.Body))
	}
	if c.Tunnel == nil {
		return words.Command(args...)
	}
	return fmt.Sprintf("%s & sleep 2; kill -0 $! && %s; kill $!", words.Command(c.Tunnel.Command(localPort, s.port)...), words.Command(args...))
}

// Editable returns the entry's request as text for Edited: its first line, its headers, a blank line and its body.
func (e *Entry) Editable() string { return e.Request().text() }

func (e *Entry) text() string {
	lines := slices.DeleteFunc(HeaderLines(e.Header), func(line string) bool { return strings.HasPrefix(line, "Traceparent:") })
	return strings.Join(append([]string{e.Start}, lines...), "\n") + "\n\n" + jsondoc.Indent(e.Body)
}

// Draft is a request that is ready to be sent again.
type Draft struct {
	Start string // its first line, masked
	Text  string // all of it, masked
	sent  *sent
}

// Edited reads what a user made of an entry's Editable. A masked value that was left alone stands for the real one.
func (c *Client) Edited(e *Entry, text string) (*Draft, error) {
	request, edited := e.Request(), *e.sent
	head, body, _ := strings.Cut(strings.TrimLeft(text, "\n"), "\n\n")
	lines := strings.Split(strings.TrimRight(head, "\n"), "\n")
	if lines[0] != request.Start {
		method, path, _ := strings.Cut(strings.TrimSpace(lines[0]), " ")
		relative, err := url.ParseRequestURI(strings.TrimSpace(path))
		if err != nil || relative.Host != "" || edited.grpc || strings.Trim(method, "ABCDEFGHIJKLMNOPQRSTUVWXYZ") != "" {
			return nil, errors.New("the first line must be a method and a path, such as POST /; for gRPC it cannot change")
		}
		query := relative.Query()
		for name := range c.URL.Query() {
			if query.Get(name) == secret.Masked {
				query.Del(name) // RoundTrip puts it back
				relative.RawQuery = query.Encode()
			}
		}
		edited.method, edited.url = method, edited.url.ResolveReference(relative)
	}
	header, err := ParseHeaders(lines[1:])
	if err != nil {
		return nil, fmt.Errorf("%w; a blank line must come before the body", err)
	}
	for name, values := range header {
		if slices.Equal(values, request.Header[name]) {
			header[name] = e.sent.header[name]
		}
	}
	if body = strings.TrimSpace(body); body != jsondoc.Indent(request.Body) {
		edited.body = []byte(body)
	}
	if strings.Contains(strings.Join(HeaderLines(header), "\n")+string(edited.body), secret.Masked) {
		return nil, fmt.Errorf("a changed header or body still holds %s; write the real value in its place", secret.Masked)
	}
	if c.Credentials.Kovrex != nil && slices.Equal(header[auth.SignatureHeader], e.sent.header[auth.SignatureHeader]) {
		header.Del(auth.SignatureHeader) // it is made anew
	}
	c.Log.hide(header)
	edited.header = header
	shown := &Entry{Start: edited.method + " " + edited.url.RequestURI(), Header: header, Body: edited.body}
	c.Log.mask(shown)
	return &Draft{Start: shown.Start, Text: shown.text(), sent: &edited}, nil
}

// verbatim marks the context of a request whose headers the user has written.
type verbatim struct{}

// Resend sends a draft once, as it is written.
func (c *Client) Resend(ctx context.Context, call *Call, d *Draft) error {
	if c.ReadOnly {
		return ErrReadOnly
	}
	s := *d.sent
	if s.header = s.header.Clone(); s.header.Get("Traceparent") == "" {
		s.header.Set("Traceparent", traceparent(cmp.Or(call.Trace, c.NewTrace())))
	}
	return call.Explain(ctx, s.again(context.WithValue(call.Track(ctx), verbatim{}, true), &s))
}

func (c *Client) againByHTTP(ctx context.Context, s *sent) error {
	request, err := http.NewRequestWithContext(ctx, s.method, s.url.String(), bytes.NewReader(s.body))
	if err != nil {
		return err
	}
	request.Header = s.header
	response, err := c.HTTP.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	_, err = io.Copy(io.Discard, response.Body)
	return err
}
