package wire

import (
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/kelpie-tui/kelpie/internal/latch"
	"github.com/kelpie-tui/kelpie/internal/secret"
)

// maxLogged bounds the memory of an endless stream. The oldest entries go first.
const maxLogged = 64 << 20

// Kind is what an Entry records.
type Kind int

// The kinds of entry.
const (
	Request Kind = iota
	Response
	Event   // one server-sent event
	Failure // Start says what went wrong
)

// Entry is one thing that went over the wire, with secrets masked.
type Entry struct {
	Position int // counts from the first entry ever logged
	Kind     Kind
	At       time.Time
	After    time.Duration // since its request
	Start    string        // the request line or the status
	Status   int
	Header   http.Header
	Body     []byte
}

// Message returns the body without the framing of a server-sent event.
func (e Entry) Message() []byte {
	if e.Kind == Event {
		return eventData(e.Body)
	}
	return e.Body
}

func (e Entry) weight() int { return len(e.Body) + 200 }

// Log is the traffic with one endpoint. It is safe for concurrent use.
type Log struct {
	changed latch.Latch
	secrets secret.Values

	mu      sync.Mutex
	entries []Entry
	next    int
	weight  int
}

// newLog returns a log that masks the secrets among these headers and query parameters.
func newLog(sent ...map[string][]string) *Log {
	l := &Log{changed: latch.New()}
	for _, set := range sent {
		for name, values := range set {
			for _, value := range values {
				if _, token := splitScheme(value); secret.Named(name) {
					l.secrets.Add(token)
					l.secrets.Add(url.QueryEscape(token))
				}
			}
		}
	}
	return l
}

func splitScheme(value string) (scheme, token string) {
	if word, rest, ok := strings.Cut(value, " "); ok && (strings.EqualFold(word, "bearer") || strings.EqualFold(word, "basic")) {
		return word + " ", rest
	}
	return "", value
}

// Mask hides the secrets that were sent, in text that may echo them.
func (l *Log) Mask(text string) string {
	return l.secrets.Mask(text)
}

func (l *Log) mask(e Entry) Entry {
	e.Header, e.Start = e.Header.Clone(), l.Mask(e.Start)
	for name, values := range e.Header {
		for i, value := range values {
			if values[i] = l.Mask(value); secret.Named(name) {
				scheme, _ := splitScheme(value)
				values[i] = scheme + secret.Masked
			}
		}
	}
	if len(l.secrets) > 0 && len(e.Body) > 0 {
		e.Body = []byte(l.Mask(string(e.Body)))
	}
	return e
}

func (l *Log) add(e Entry, started time.Time) int { return l.append(l.mask(e), started) }

func (l *Log) append(e Entry, started time.Time) int {
	l.mu.Lock()
	defer l.mu.Unlock()
	if e.Position, e.At = l.next, time.Now(); e.Kind != Request {
		e.After = e.At.Sub(started)
	}
	l.entries, l.next, l.weight = append(l.entries, e), l.next+1, l.weight+e.weight()
	if l.weight > maxLogged {
		dropped := 0
		for ; l.weight > maxLogged*3/4 && dropped < len(l.entries)-1; dropped++ {
			l.weight -= l.entries[dropped].weight()
		}
		l.entries = slices.Clone(l.entries[dropped:]) // readers may still hold the old slice
	}
	l.changed.Set()
	return e.Position
}

// Entries returns what is logged so far. The slice is never written to again.
func (l *Log) Entries() []Entry {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.Clip(l.entries)
}

// Changed is set by every new entry. Whatever else one reader waits for may set it too.
func (l *Log) Changed() latch.Latch { return l.changed }
