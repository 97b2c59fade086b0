package proxy

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/kelpie-tui/kelpie/card"
	"github.com/kelpie-tui/kelpie/inspector/a2a"
	"github.com/kelpie-tui/kelpie/inspector/history"
	"github.com/kelpie-tui/kelpie/inspector/mcp"
	"github.com/kelpie-tui/kelpie/inspector/wire"
	"github.com/kelpie-tui/kelpie/internal/jsondoc"
)

// tally is what becomes of one relayed call.
type tally struct {
	outcome mcp.Outcome
	err     error
}

type tallyKey struct{}

func (p *Proxy) forward(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, wire.MaxReply))
	if err != nil {
		http.Error(w, (&wire.TooLarge{What: "the request", Limit: wire.MaxReply}).Error(), http.StatusRequestEntityTooLarge)
		return
	}
	var rpc struct {
		Method string `json:"method"`
	}
	_ = json.Unmarshal(body, &rpc, jsondoc.Lenient) // HTTP+JSON has its method in the path
	method, started, t := cmp.Or(rpc.Method, strings.TrimPrefix(r.URL.Path, p.prefix)), time.Now(), new(tally)
	call := &wire.Call{Relayed: true}
	see, end := a2a.Overhear(p.client, method)
	if call.See = see; method == "tools/call" {
		call.See = func(e *wire.Entry) { t.outcome = cmp.Or(t.outcome, mcp.OutcomeOf(e.Message())) }
	}
	// The relay panics to cut the client's connection when the target's is cut.
	defer func() {
		sample := history.Sample{Outcome: cmp.Or(t.outcome, mcp.TransportError), Took: time.Since(started)}
		if end != nil {
			progress := end(t.err)
			sample = history.Sample{State: progress.State, Took: progress.Took, FirstEvent: progress.FirstEvent}
		}
		// A client that hangs up says nothing of the target, and the old SSE transport answers elsewhere.
		if call.See != nil && call.Request() != nil && call.Status() != http.StatusAccepted && (r.Context().Err() == nil || sample.Answered()) {
			p.keep(history.OfProxied(method, call.Request().Trace(), started, sample))
		}
	}()
	r = r.WithContext(context.WithValue(call.Track(r.Context()), tallyKey{}, t))
	r.Body, r.ContentLength, r.TransferEncoding = io.NopCloser(bytes.NewReader(body)), int64(len(body)), nil
	p.relay.ServeHTTP(w, r)
}

// pass readies a response for the client, who must not learn a secret from a target that echoes it.
func (p *Proxy) pass(response *http.Response) error {
	log, header := p.client.Log, response.Header.Clone()
	for _, values := range header {
		for i, value := range values {
			values[i] = log.Keys().Mask(value)
		}
	}
	header.Del("Set-Cookie")
	if to, err := response.Location(); err == nil && to.Host == p.client.URL.Host {
		header.Set("Location", p.local(to))
	}
	if response.Header = header; strings.HasPrefix(strings.ToLower(header.Get("Content-Type")), "text/event-stream") {
		header.Del("Content-Length")
		response.Body = &events{Closer: response.Body, proxy: p, from: response.Request.URL, lines: bufio.NewReader(response.Body)}
		return nil
	}
	body, err := io.ReadAll(response.Body) // the wire has read it whole
	if masked := log.Keys().Mask(string(body)); masked != string(body) {
		body = []byte(masked)
		header.Set("Content-Length", strconv.Itoa(len(body)))
	}
	response.Body = io.NopCloser(bytes.NewReader(body))
	return err
}

// events passes a stream on line by line, as no client can act on less.
type events struct {
	io.Closer
	proxy *Proxy
	from  *url.URL
	lines *bufio.Reader

	ready    []byte
	err      error
	endpoint bool // the event is the old SSE transport's address for requests
}

func (e *events) Read(p []byte) (int, error) {
	for e.err == nil && (len(e.ready) == 0 || len(e.ready) < len(p) && e.hasLine()) {
		var line string
		line, e.err = e.lines.ReadString('\n')
		e.ready = append(e.ready, e.proxy.client.Log.Keys().Mask(e.relocate(line))...)
	}
	n := copy(p, e.ready)
	if e.ready = e.ready[n:]; len(e.ready) > 0 {
		return n, nil
	}
	return n, e.err
}

func (e *events) hasLine() bool {
	buffered, _ := e.lines.Peek(e.lines.Buffered()) // that much is there
	return bytes.IndexByte(buffered, '\n') >= 0
}

func (e *events) relocate(line string) string {
	field, value, _ := strings.Cut(line, ":")
	if field == "event" || strings.TrimSpace(line) == "" {
		e.endpoint = strings.TrimSpace(value) == "endpoint"
	} else if e.endpoint && field == "data" {
		if to, err := e.from.Parse(strings.TrimSpace(value)); err == nil && to.Host == e.from.Host {
			return "data: " + e.proxy.own(to) + "\n"
		}
	}
	return line
}

// serveCard serves the target's card with addresses that lead here. That ends its signatures, so they are left out.
func (p *Proxy) serveCard(w http.ResponseWriter, r *http.Request) {
	agent, err := a2a.Connect(r.Context(), p.client, a2a.Choice{})
	var root *jsondoc.Node
	if err == nil && agent.Card != nil {
		root, err = jsondoc.Parse(p.client.Log.Keys().MaskJSON(agent.Card.Raw))
	} else if err == nil {
		err = agent.CardErr
	}
	if errors.Is(err, a2a.ErrNoCard) {
		http.Error(w, err.Error(), http.StatusNotFound)
		return
	} else if err != nil {
		p.fail(w, r, err)
		return
	}
	relocate := func(way *jsondoc.Node) (drop bool) {
		if address := way.Get("url"); address.Is(jsondoc.String) {
			address.Text = p.own(agent.PathOf(address.Text))
		}
		return strings.EqualFold(cmp.Or(way.Get("protocolBinding"), way.Get("transport")).Str(), card.GRPC)
	}
	relocate(root)
	root.Children = slices.DeleteFunc(root.Children, func(member *jsondoc.Node) bool {
		if name := strings.ToLower(member.Name); strings.HasSuffix(name, "interfaces") {
			member.Children = slices.DeleteFunc(member.Children, relocate)
		}
		return member.Name == "signatures"
	})
	w.Header().Set("Content-Type", "application/json")
	_, _ = w.Write(root.JSON()) // the client has gone
}
