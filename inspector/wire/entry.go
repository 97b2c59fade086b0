package wire

import (
	"bytes"
	"io"
	"net/http"
	"runtime"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/kelpie-tui/kelpie/internal/jsondoc"
	"github.com/kelpie-tui/kelpie/internal/needle"
	"github.com/kelpie-tui/kelpie/internal/safetext"
	"github.com/kelpie-tui/kelpie/internal/secret"
)

// Kind is what an Entry records.
type Kind string

// The kinds of entry.
const (
	Request  Kind = "request"
	Response Kind = "response"
	Event    Kind = "event"   // one event of a stream
	Failure  Kind = "failure" // Start says what went wrong
)

// Entry is one thing that went over the wire, with secrets masked. Once logged it never changes.
type Entry struct {
	Position int // counts from the first entry ever logged
	Kind     Kind
	At       time.Time
	After    time.Duration // since its request
	Start    string        // the request line or the status
	Status   int
	Header   http.Header
	Body     []byte // for gRPC, the message as JSON

	Gist  string   // what the message is, in a few words
	Bad   bool     // it is bad news
	Flags []string // how it breaks the protocol

	sent  *sent
	exact []byte // the body before it was masked, if that changed it
}

// Trace returns the id of the trace that the entry's request carried.
func (e *Entry) Trace() string { return e.sent.trace }

// Message returns the body without the framing of a server-sent event.
func (e *Entry) Message() []byte { return e.unframed(e.Body) }

// Exact is Message with its secrets, for a protocol to act on. What is shown of it must be masked with Secrets.
func (e *Entry) Exact() []byte { return e.unframed(e.exactBody()) }

// Secrets returns those of the entry's log.
func (e *Entry) Secrets() secret.Values { return e.sent.log.Secrets() }

func (e *Entry) exactBody() []byte {
	if e.exact != nil {
		return e.exact
	}
	return e.Body
}

func (e *Entry) unframed(body []byte) []byte {
	if e.Kind == Event && !e.sent.grpc {
		return eventData(body)
	}
	return body
}

// Unfinished reports whether the entry is an event that its stream ended within.
func (e *Entry) Unfinished() bool {
	return e.Kind == Event && !e.sent.grpc && !bytes.HasSuffix(e.Body, []byte("\n\n")) && !bytes.HasSuffix(e.Body, []byte("\n\r\n"))
}

// Mentions reports whether a text is anywhere in the entry.
func (e *Entry) Mentions(n *needle.Needle) bool {
	return n.IndexBytes(e.Body) >= 0 || n.In(e.Gist) || n.In(e.Start) || slices.ContainsFunc(e.Flags, n.In) || e.Header != nil && slices.ContainsFunc(HeaderLines(e.Header), n.In)
}

// Select returns the entries that pass a test, in order. It uses every core, as a search of a full log mostly waits for memory.
func Select(entries []*Entry, test func(*Entry) bool) []*Entry {
	batches := slices.Collect(slices.Chunk(entries, 512))
	var group sync.WaitGroup
	for i, batch := range batches {
		group.Go(func() {
			prefetch(batch)
			batches[i] = slices.DeleteFunc(slices.Clone(batch), func(e *Entry) bool { return !test(e) })
		})
	}
	group.Wait()
	return slices.Concat(batches...)
}

// prefetch reads a byte of each cache line at the start of the entries' texts. In so short a loop, the waits for memory overlap.
func prefetch(entries []*Entry) {
	var sum byte
	for _, e := range entries {
		for at := 0; at < min(len(e.Body), 512); at += 64 {
			sum += e.Body[at]
		}
		for at := 0; at < len(e.Gist); at += 64 {
			sum += e.Gist[at]
		}
	}
	runtime.KeepAlive(sum)
}

// Save writes the entry as one line of JSON.
func (e *Entry) Save(w io.Writer) error {
	line, err := json.Marshal(struct {
		Kind    Kind        `json:"kind"`
		At      time.Time   `json:"at"`
		AfterMs float64     `json:"afterMs"`
		Trace   string      `json:"traceId"`
		Start   string      `json:"start,omitempty"`
		Header  http.Header `json:"headers,omitempty"`
		Size    int         `json:"size"`
		Body    string      `json:"body,omitempty"`
		Flags   []string    `json:"flags,omitempty"`
	}{e.Kind, e.At, float64(e.After.Microseconds()) / 1000, e.Trace(), e.Start, e.Header, len(e.Body), string(e.Body), e.Flags}, jsondoc.Lenient, json.Deterministic(true))
	if err == nil {
		_, err = io.WriteString(w, safetext.JSON(string(line))+"\n")
	}
	return err
}

func (e *Entry) weight() int {
	weight := cap(e.Body) + cap(e.exact) + len(e.Gist) + 64*len(e.Flags) + 200
	for name, values := range e.Header {
		weight += len(name) + len(strings.Join(values, ""))
	}
	return weight
}
