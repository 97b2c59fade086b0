// Package proxy gives other clients one local URL for an agent or a tool, and adds the user's credentials to their calls.
package proxy

import (
	"context"
	"crypto/rand"
	"crypto/subtle"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httputil"
	"net/url"
	"path"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/kelpie-tui/kelpie/inspector/history"
	"github.com/kelpie-tui/kelpie/inspector/wire"
)

// Proxy is a running proxy.
type Proxy struct {
	URL string // for clients

	client  *wire.Client
	server  *http.Server
	relay   *httputil.ReverseProxy
	hosts   []string // that a request may name
	prefix  string   // the path that nobody can guess
	keep    func(history.Record)
	serving sync.WaitGroup

	mu    sync.Mutex
	paths []string // that belong to the target: its own, and those that it has named
}

// Start listens on a port of loopback; 0 is any. keep gets each task and tool call as it ends.
func Start(client *wire.Client, port int, keep func(history.Record)) (*Proxy, error) {
	if client.ReadOnly {
		return nil, wire.ErrReadOnly
	}
	listener, err := net.Listen("tcp", fmt.Sprint("127.0.0.1:", port))
	if err != nil {
		return nil, err
	}
	address, own := listener.Addr().String(), client.URL.Path
	if strings.HasSuffix(own, ".json") { // it is the URL of a card
		own, _, _ = strings.Cut(path.Dir(own), "/.well-known")
	}
	p := &Proxy{client: client, keep: keep, prefix: "/" + strings.ToLower(rand.Text()), hosts: []string{address, strings.Replace(address, "127.0.0.1", "localhost", 1)}, paths: []string{own}}
	p.URL = p.local(&url.URL{Path: path.Join("/", own)})
	quiet := log.New(io.Discard, "", 0)
	p.relay = &httputil.ReverseProxy{Transport: client, FlushInterval: -1, Rewrite: p.rewrite, ModifyResponse: p.pass, ErrorHandler: p.fail, ErrorLog: quiet, BufferPool: new(buffers)}
	p.server = &http.Server{Handler: p, ReadHeaderTimeout: 10 * time.Second, ErrorLog: quiet}
	go p.server.Serve(listener) //nolint:errcheck // it ends with Close
	return p, nil
}

// Close stops listening, and cuts the calls that are under way.
func (p *Proxy) Close() {
	_ = p.server.Close() // it only repeats the listener's
	p.serving.Wait()
}

// local returns the address here of a path of the target. The target's own query stays out, as it may hold a key.
func (p *Proxy) local(u *url.URL) string {
	query := u.Query()
	for name := range p.client.URL.Query() {
		query.Del(name)
	}
	return (&url.URL{Scheme: "http", Host: p.hosts[0], Path: p.prefix + u.Path, RawQuery: query.Encode()}).String()
}

// own takes note of a path that the target has named, and returns its address here.
func (p *Proxy) own(u *url.URL) string {
	p.mu.Lock()
	defer p.mu.Unlock()
	if !slices.Contains(p.paths, u.Path) && len(p.paths) < 10_000 {
		p.paths = append(p.paths, u.Path)
	}
	return p.local(u)
}

// owns keeps the credentials from the target's neighbours, such as another agent behind the same gateway.
func (p *Proxy) owns(requested string) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return !slices.Contains(strings.Split(requested, "/"), "..") &&
		slices.ContainsFunc(p.paths, func(own string) bool { return strings.HasPrefix(requested+"/", strings.TrimSuffix(own, "/")+"/") })
}

func (p *Proxy) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	p.serving.Add(1)
	defer p.serving.Done()
	cut := min(len(p.prefix), len(r.URL.Path))
	origin, rest := r.Header.Get("Origin"), r.URL.Path[cut:]
	switch {
	case !slices.Contains(p.hosts, r.Host) || origin != "" && origin != "http://"+r.Host:
		http.Error(w, "kelpie's proxy serves no other host, and no web page", http.StatusForbidden)
	case subtle.ConstantTimeCompare([]byte(r.URL.Path[:cut]), []byte(p.prefix)) == 0 || rest != "" && rest[0] != '/':
		http.Error(w, "use the whole URL that kelpie has printed", http.StatusNotFound)
	case r.Method == http.MethodGet && (strings.HasSuffix(rest, "/.well-known/agent-card.json") || strings.HasSuffix(rest, "/.well-known/agent.json")):
		p.serveCard(w, r)
	case !p.owns(rest):
		http.Error(w, "that path is not the target's", http.StatusNotFound)
	default:
		p.forward(w, r)
	}
}

func (p *Proxy) rewrite(r *httputil.ProxyRequest) {
	to, target := r.Out.URL, p.client.URL
	to.Scheme, to.Host, r.Out.Host = target.Scheme, target.Host, ""
	to.Path, to.RawPath = strings.TrimPrefix(to.Path, p.prefix), strings.TrimPrefix(to.RawPath, p.prefix)
	// Cookies of localhost belong to other programs, and the wire pane shows plain bytes.
	for _, name := range []string{"Cookie", "Origin", "Referer", "Accept-Encoding", "Upgrade", "Connection"} {
		r.Out.Header.Del(name)
	}
	if password, ok := target.User.Password(); ok {
		r.Out.SetBasicAuth(target.User.Username(), password)
	}
}

func (p *Proxy) fail(w http.ResponseWriter, r *http.Request, err error) {
	if !errors.Is(err, context.Canceled) {
		http.Error(w, "kelpie: "+p.client.Log.Mask(err.Error()), http.StatusBadGateway)
	}
	if t, ok := r.Context().Value(tallyKey{}).(*tally); ok {
		t.err = err
	}
}

type buffers struct{ sync.Pool }

func (b *buffers) Get() []byte {
	if buffer, ok := b.Pool.Get().(*[]byte); ok {
		return *buffer
	}
	return make([]byte, 16<<10)
}

func (b *buffers) Put(buffer []byte) { b.Pool.Put(&buffer) }
