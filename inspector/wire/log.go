package wire

import (
	"bytes"
	"net/http"
	"net/url"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/kelpie-tui/kelpie/internal/latch"
	"github.com/kelpie-tui/kelpie/internal/secret"
)

// maxLogged bounds the memory of an endless stream. The oldest entries go first.
const maxLogged = 64 << 20

// Log is the traffic with one endpoint. It is safe for concurrent use.
type Log struct {
	changed       latch.Latch
	secrets, keys atomic.Pointer[secret.Values]

	mu      sync.Mutex
	entries []*Entry
	next    int
	weight  int
	taps    []*func(*Entry)
}

func newLog() *Log {
	l := &Log{changed: latch.New()}
	l.secrets.Store(new(secret.Values))
	l.keys.Store(new(secret.Values))
	return l
}

// Hide masks these values from now on.
func (l *Log) Hide(values ...string) { l.add(&l.secrets, values) }

func (l *Log) hideKeys(values ...string) {
	l.add(&l.secrets, values)
	l.add(&l.keys, values)
}

func (l *Log) add(to *atomic.Pointer[secret.Values], values []string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	secrets := slices.Clip(*to.Load())
	for _, value := range values {
		token := secret.Token(value)
		secrets.Add(token)
		secrets.Add(url.QueryEscape(token))
	}
	to.Store(&secrets)
}

// hide masks the secrets among these headers or query parameters.
func (l *Log) hide(sent map[string][]string) {
	for name, values := range sent {
		for _, value := range values {
			if secret.InHeader(name, value) {
				l.hideKeys(value)
			}
		}
	}
}

// Keys returns the secrets that were sent as credentials. One in an argument may be an ordinary word, which a definition has too.
func (l *Log) Keys() secret.Values { return *l.keys.Load() }

// Secrets returns those that are known now.
func (l *Log) Secrets() secret.Values { return *l.secrets.Load() }

// Mask hides the secrets that were sent, in text that may echo them.
func (l *Log) Mask(text string) string { return l.secrets.Load().Mask(text) }

// MaskHeader returns a copy of the headers with their secrets hidden.
func (l *Log) MaskHeader(header http.Header) http.Header {
	header = secret.MaskHeader(header)
	for _, values := range header {
		for i, value := range values {
			values[i] = l.Mask(value)
		}
	}
	return header
}

func (l *Log) mask(e *Entry) {
	e.Header, e.Start = l.MaskHeader(e.Header), l.Mask(e.Start)
	if slices.ContainsFunc(*l.secrets.Load(), func(value string) bool { return bytes.Contains(e.Body, []byte(value)) }) {
		e.exact, e.Body = e.Body, []byte(l.Mask(string(e.Body)))
	}
	if len(l.Secrets()) == 0 || !bytes.Contains(e.Body, []byte(`\`)) {
		return
	}
	message := e.Message()
	if masked := l.Secrets().MaskJSON(message); !bytes.Equal(masked, message) { // the peer has written one with escapes
		e.exact, e.Body = e.exactBody(), replaceLines(e.Body, message, masked)
	}
}

// replaceLines swaps a message for another within body. It goes by lines, as an event has its framing between them.
func replaceLines(body, message, other []byte) (out []byte) {
	newline := []byte("\n")
	for line := range bytes.SplitSeq(message, newline) {
		var framing, replacement []byte
		framing, body, _ = bytes.Cut(body, line)
		replacement, other, _ = bytes.Cut(other, newline)
		out = append(append(out, framing...), replacement...)
	}
	return append(out, body...)
}

// Tap shows every later entry to a function, in order, before an SDK sees it. The function must not use the log.
func (l *Log) Tap(tap func(*Entry)) (stop func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.taps = append(l.taps, &tap)
	return func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		l.taps = slices.DeleteFunc(l.taps, func(other *func(*Entry)) bool { return other == &tap })
	}
}

func (l *Log) append(e *Entry) {
	l.mu.Lock()
	defer l.mu.Unlock()
	e.Position = l.next
	l.entries, l.next, l.weight = append(l.entries, e), l.next+1, l.weight+e.weight()
	if l.weight > maxLogged {
		dropped := 0
		for ; l.weight > maxLogged*3/4 && dropped < len(l.entries)-1; dropped++ {
			l.weight -= l.entries[dropped].weight()
		}
		l.entries = slices.Clone(l.entries[dropped:]) // readers may still hold the old slice
	}
	for _, tap := range l.taps {
		(*tap)(e)
	}
	l.changed.Set()
}

// Entries returns what is logged so far. The slice is never written to again.
func (l *Log) Entries() []*Entry {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.Clip(l.entries)
}

// Changed is set by every new entry. Whatever else one reader waits for may set it too.
func (l *Log) Changed() latch.Latch { return l.changed }
