package views

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/kelpie-tui/kelpie/backend/fleet"
	"github.com/kelpie-tui/kelpie/backend/target"
	"github.com/kelpie-tui/kelpie/card"
	"github.com/kelpie-tui/kelpie/inspector/a2a"
	"github.com/kelpie-tui/kelpie/inspector/history"
	"github.com/kelpie-tui/kelpie/inspector/mcp"
	"github.com/kelpie-tui/kelpie/inspector/wire"
	"github.com/kelpie-tui/kelpie/internal/secret"
	"github.com/kelpie-tui/kelpie/internal/words"
	"github.com/kelpie-tui/kelpie/ui"
	"github.com/kelpie-tui/kelpie/views/page"
)

const (
	connectTimeout = 30 * time.Second
	// trafficGap is shorter than a frame, as a reader of a stream sees each pause.
	trafficGap = 4 * time.Millisecond
)

var errNotConnected = errors.New("there is no connection yet")

// Subject is what an inspector is opened on: a workload, a URL, or the gateway.
type Subject struct {
	Workload *fleet.Workload
	URL      *target.Target
	Gateway  string // its name as a target
	IsTool   bool   // said of a URL

	Headers http.Header
	Choice  a2a.Choice
	Session mcp.Options
}

func (s Subject) name() string {
	switch {
	case s.Workload != nil:
		return s.Workload.Key.String()
	case s.URL != nil:
		return s.URL.Name
	}
	return s.Gateway
}

func (s Subject) place() target.Place {
	switch {
	case s.Workload != nil:
		return target.Place{Workload: s.Workload.Spec}
	case s.URL != nil:
		return s.URL.Place
	}
	return target.Place{Gateway: s.Gateway}
}

func (s Subject) isTool() bool {
	return s.IsTool || s.Gateway != "" || s.Workload != nil && s.Workload.Type == fleet.Tool
}

// id tells the subject from others, also from a workload of the same name and another kind.
func (s Subject) id() string {
	if s.Workload != nil {
		return s.Workload.Kind + "/" + s.name()
	}
	return s.name()
}

// replaces reports whether the subject is a workload that was made again since the other was opened.
func (s Subject) replaces(other Subject) bool {
	return s.Workload != nil && s.Workload.UID != other.Workload.UID
}

func (c *console) open(s Subject) {
	if s.isTool() {
		c.showServer(s, true)
	} else {
		c.showAgent(s)
	}
}

// link is what both inspectors have of their subject: the connection, its traffic and its history.
type link struct {
	Subject
	journal
	owner    *console
	wire     *wirePane
	reading  bool // the replies have the focus
	lifetime context.Context
	hangUp   context.CancelFunc
	// traffic runs in the background after every step and all later traffic. What it returns may change the screen.
	traffic func() (show func())

	target                *target.Target
	connecting, connected bool
	err                   error // why there is no connection
}

func newLink(c *console, s Subject) link {
	l := link{Subject: s, owner: c, wire: newWirePane()}
	l.past = history.For(s.place().Key(c.cluster.Client))
	l.lifetime, l.hangUp = context.WithCancel(c.ctx)
	return l
}

func (l *link) subject() Subject { return l.Subject }

// connect finds the route unless it has one, and then opens a protocol over it, so that the wire pane shows a handshake that fails.
func connect[T any](l *link, open func(context.Context, *target.Target) (T, error), done func(T, error)) {
	c, known, place := l.owner, l.target, l.place()
	ctx, cancel := context.WithTimeout(l.lifetime, connectTimeout)
	l.connecting, l.err = true, nil
	finish := func(session T, err error) {
		if cancel(); errors.Is(err, wire.ErrTimeout) {
			err = fmt.Errorf("it has not answered in %s", words.Span(connectTimeout))
		}
		l.connecting, l.connected, l.err = false, err == nil, err
		done(session, err)
	}
	ui.Go(c.App, func() (*target.Target, error) {
		if known != nil {
			return known, nil
		}
		return place.Open(ctx, c.cluster.Client, c.options.Target)
	}, func(t *target.Target, err error) {
		if err != nil {
			finish(*new(T), err)
			return
		} else if l.target == nil {
			l.attach(t)
		}
		ui.Go(c.App, func() (T, error) { return open(ctx, t) }, finish)
	})
}

func (l *link) attach(t *target.Target) {
	l.target, l.wire.target = t, t
	t.SetHeaders(l.Headers)
	context.AfterFunc(l.lifetime, t.Close)
	ui.Each(l.lifetime, l.owner.App, t.Log.Changed(), trafficGap, l.traffic, func(show func()) { show() })
}

// resend sends an edited request that no protocol has to follow.
func (l *link) resend(draft *wire.Draft) {
	client := l.target.Client
	ui.Go(l.owner.App, func() (none struct{}, _ error) { return none, client.Resend(l.lifetime, new(wire.Call), draft) }, func(_ struct{}, err error) { l.owner.tell("", err) })
}

// typing reports whether what the user writes has the focus.
func (l *link) typing() bool { return !l.wire.focused && !l.reading }

// refocus moves round from what the user writes to the wire, and on to the replies.
func (l *link) refocus(forward bool) {
	if forward {
		l.wire.focused, l.reading = l.typing(), l.wire.focused
	} else {
		l.wire.focused, l.reading = l.reading, l.typing()
	}
}

// askHeader sets a header of all later requests, or removes one that is given no value.
func (l *link) askHeader(start string, changed func()) {
	l.owner.Ask(ui.Prompt{Label: "Header: ", Text: start, Placeholder: "Name: value", Secret: secretFrom, Accept: func(line string) {
		added, err := wire.ParseHeaders([]string{line})
		if l.owner.tell("", err); err == nil {
			l.setHeaders(added)
			changed()
		}
	}})
}

func (l *link) setHeaders(changes http.Header) {
	header := http.Header{}
	maps.Copy(header, l.Headers)
	maps.Copy(header, changes)
	maps.DeleteFunc(header, func(_ string, values []string) bool { return strings.Join(values, "") == "" })
	if l.Headers = header; l.target != nil {
		l.target.SetHeaders(header)
	}
}

// secretFrom returns where the value of a header that is being typed starts, if that is a secret.
func secretFrom(line string) int {
	if name, _, ok := strings.Cut(line, ":"); ok && secret.Named(name) {
		return utf8.RuneCountInString(line[:len(line)-len(secret.Token(strings.TrimLeft(line[len(name)+1:], " ")))])
	}
	return -1
}

// cautions says what to bear in mind when talking to this workload.
func (l *link) cautions() ui.Doc {
	var doc ui.Doc
	if l.Workload != nil && l.Workload.Record != nil {
		page.Caution(&doc, page.Bypass)
	}
	if l.Workload != nil && l.Workload.Signature.State == card.Failed {
		page.Caution(&doc, "Its card has failed, so do not trust what it says or send it anything secret.")
	}
	if l.target != nil && l.target.Caution() != "" {
		page.Caution(&doc, l.target.Caution())
	}
	return doc
}

// preamble says how the connection stands.
func (l *link) preamble() ui.Doc {
	doc := l.cautions()
	if l.target != nil && l.URL == nil {
		doc.Add(ui.Dim(words.Sentence("by " + l.target.Via())))
	}
	if l.err != nil {
		page.Failure(&doc, l.err)
	} else if !l.connected {
		doc = append(doc, waitingFor("connecting")...)
	}
	return doc
}
