package kube

import (
	"bytes"
	"context"
	"io"
	"net/http"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/kelpie-tui/kelpie/internal/latch"
	"github.com/kelpie-tui/kelpie/internal/secret"
	"github.com/kelpie-tui/kelpie/internal/words"
)

// Plugin watches the kubeconfig's credential plugin for a console. client-go runs that whenever it likes, and it may prompt.
type Plugin struct {
	stirred latch.Latch // a request has begun, which may run it, or it has written something

	stderr  *os.File
	marking sync.Mutex
	marked  latch.Latch  // a NUL has come through stderr
	waiting atomic.Int64 // requests that are in client-go, and not on the network

	mu   sync.Mutex
	said []byte
	to   io.Writer
}

// plugin is one for the process, as client-go keeps each plugin's stderr for good.
var plugin = sync.OnceValues(func() (*Plugin, error) {
	from, to, err := os.Pipe()
	p := &Plugin{stirred: latch.New(), marked: latch.New(), stderr: to}
	if err == nil {
		go io.Copy(p, from) //nolint:errcheck // it lasts as long as the process
	}
	return p, err
})

// Write takes what the plugin says.
func (p *Plugin) Write(text []byte) (int, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	said := bytes.ReplaceAll(text, []byte{0}, nil)
	if p.said = append(p.said[max(len(p.said)-4096, 0):], said...); p.to != nil {
		_, _ = p.to.Write(said) // there is nowhere else to show it
	}
	if p.stirred.Set(); len(said) < len(text) {
		p.marked.Set()
	}
	return len(text), nil
}

// catchUp returns when all that the plugin has written so far has come through the pipe.
func (p *Plugin) catchUp() {
	p.marking.Lock()
	defer p.marking.Unlock()
	if _, err := p.stderr.Write([]byte{0}); err == nil {
		<-p.marked
	}
}

// pollGap is how often a plugin that runs is looked at. client-go tells nothing of it.
const pollGap = 50 * time.Millisecond

// AwaitPrompt returns nil when the plugin seems to wait for the user: it has said something and goes on running, or it has run for long.
func (p *Plugin) AwaitPrompt(ctx context.Context) error {
	for {
		select {
		case <-p.stirred:
		case <-ctx.Done():
			return ctx.Err()
		}
		for began := time.Now(); p.waiting.Load() > 0 && pause(ctx, pollGap) == nil; {
			if waited := time.Since(began); p.waiting.Load() > 0 && (waited > 3*time.Second || waited > 300*time.Millisecond && p.lastWords() != "") {
				return nil
			}
		}
	}
}

// Attend shows what the plugin says until it has ended.
func (p *Plugin) Attend(ctx context.Context, to io.Writer) {
	defer p.show(to)()
	for p.waiting.Load() > 0 && ctx.Err() == nil {
		time.Sleep(pollGap)
	}
}

// show writes what the plugin has said and goes on to say, until hide is called.
func (p *Plugin) show(to io.Writer) (hide func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.to = to
	_, _ = to.Write(p.said) // as above
	return func() {
		p.catchUp()
		p.mu.Lock()
		defer p.mu.Unlock()
		p.to = nil
	}
}

// lastWords returns the plugin's last line.
func (p *Plugin) lastWords() string {
	p.catchUp()
	p.mu.Lock()
	defer p.mu.Unlock()
	text := strings.TrimSpace(string(p.said))
	return words.Clip(secret.Scrub(text[strings.LastIndex(text, "\n")+1:]), 300)
}

// counting changes the number of waiting requests while one passes through it.
type counting struct {
	http.RoundTripper
	plugin *Plugin
	by     int64
}

func (c counting) RoundTrip(request *http.Request) (*http.Response, error) {
	c.plugin.waiting.Add(c.by)
	defer c.plugin.waiting.Add(-c.by)
	defer c.plugin.stirred.Set() // a 401 runs the plugin on the way back
	if c.plugin.stirred.Set(); c.by < 0 {
		c.plugin.mu.Lock()
		c.plugin.said = nil // it has done its work
		c.plugin.mu.Unlock()
	}
	return c.RoundTripper.RoundTrip(request)
}

// WrappedRoundTripper lets client-go reach the transport beneath.
func (c counting) WrappedRoundTripper() http.RoundTripper { return c.RoundTripper }
