// Package a2a talks to one A2A agent. a2a-go makes the requests, and the replies are read from the wire.
package a2a

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"sync"
	"time"

	"github.com/a2aproject/a2a-go/v2/a2aclient"

	"github.com/kelpie-tui/kelpie/card"
	"github.com/kelpie-tui/kelpie/inspector/wire"
	"github.com/kelpie-tui/kelpie/internal/words"
)

const cardTimeout = 10 * time.Second

// Client is a connection to one agent. It is safe for concurrent use.
type Client struct {
	Wire    *wire.Client
	Card    *Served // nil when it has none
	CardErr error

	// Listen keeps reading a stream that stays open while its task waits, as a task may go on by itself once the user has logged in elsewhere.
	Listen bool
	// OnEvent sees every event as it arrives.
	OnEvent func(Event)

	mu      sync.Mutex
	choice  Choice
	routes  []Route // the one in use, then those to try if the agent does not understand it
	streams bool
	skills  []card.Skill
}

// Connect reads the agent's card and chooses how to talk to it. An agent that answers is usable whatever its card is like.
func Connect(ctx context.Context, client *wire.Client, choice Choice) (*Client, error) {
	c := &Client{Wire: client}
	limited, cancel := context.WithTimeout(ctx, cardTimeout)
	defer cancel()
	c.Card, c.CardErr = FetchCard(limited, client)
	_, refused := errors.AsType[*wire.HTTPError](c.CardErr)
	_, large := errors.AsType[*wire.TooLarge](c.CardErr)
	switch {
	case c.CardErr == nil, refused, large, errors.Is(c.CardErr, ErrNoCard), errors.Is(c.CardErr, wire.ErrElsewhere):
	case ctx.Err() != nil:
		return nil, c.CardErr
	case limited.Err() != nil:
		c.CardErr = fmt.Errorf("its card did not come within %s", words.Span(cardTimeout))
	case choice.Binding != card.GRPC: // a port that speaks only gRPC has no card
		return nil, c.CardErr
	}
	if c.Card != nil {
		c.skills = c.Card.Shown().Skills
	}
	c.Choose(choice)
	return c, nil
}

// WithCard returns a client that goes by a card which was read from that URL. It needs a Choose.
func WithCard(client *wire.Client, served *card.Card, from *url.URL) *Client {
	return &Client{Wire: client, Card: &Served{served, from, client}, skills: served.Skills}
}

// PathOf returns the path at which an address on the card is reached from here.
func (c *Client) PathOf(address string) *url.URL {
	return servedPath(c.Wire.URL, c.Card, card.Interface{URL: address})
}

// Choose changes how later calls are made.
func (c *Client) Choose(choice Choice) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.choice, c.routes = choice, plan(c.Wire, c.Card, choice)
	c.streams = c.Card != nil && c.Card.Capabilities.Streaming && !choice.NoStream
}

// Choice returns what the user has forced.
func (c *Client) Choice() Choice {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.choice
}

func (c *Client) ways() []Route {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.routes
}

// Route returns the way that is in use.
func (c *Client) Route() Route { return c.ways()[0] }

// Offers reports whether the card names that dialect and binding.
func (c *Client) Offers(choice Choice) bool {
	return c.Card != nil && slices.ContainsFunc(c.Card.Interfaces, func(i card.Interface) bool { return i.Dialect == choice.Dialect && i.Binding == choice.Binding })
}

// Streams reports whether tasks are followed by a stream.
func (c *Client) Streams() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.streams
}

// Skills returns those of the card, or of the extended card once that has been fetched.
func (c *Client) Skills() []card.Skill {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.skills
}

// Cautions says where kelpie departs from the card, or has none to go by.
func (c *Client) Cautions() []string {
	switch {
	case c.CardErr != nil:
		return []string{words.Sentence(c.CardErr.Error())}
	case !c.Card.IsJSON():
		return []string{"Its card is " + c.Card.Problems[0].Message + "."}
	}
	var cautions []string
	if problems := c.Card.Shown().AddressProblems(); len(problems) > 0 {
		cautions = append(cautions, fmt.Sprintf("The card's %s %s.", problems[0].Field, words.Clip(problems[0].Message, 300)))
	}
	if len(c.Card.Interfaces) > 0 && len(offered(c.Wire, c.Card)) == 0 {
		cautions = append(cautions, fmt.Sprintf("The card offers only the binding %s, so kelpie tries those of A2A itself.", words.Clip(c.Card.Interfaces[0].Binding, 40)))
	}
	return cautions
}

// understood puts the route that a message went by first.
func (c *Client) understood(route Route, streams bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if i := slices.Index(c.routes, route); i >= 0 {
		c.routes, c.streams = slices.Concat(c.routes[i:i+1], c.routes[:i], c.routes[i+1:]), streams
	}
}

// try makes a call by each route in turn, for as long as the agent says that it does not understand.
func try(routes []Route, call func(Route) error) error {
	var first error
	var others []string
	for _, route := range routes {
		switch err := call(route); {
		case !notUnderstood(err):
			return err
		case first == nil:
			first = err
		case !errors.Is(err, errNoSuchCall):
			others = append(others, route.String())
		}
	}
	if others == nil {
		return first
	}
	return fmt.Errorf("%w (that was in %s; it did not understand %s either)", first, routes[0], words.List(others))
}

// request is one call of the SDK. What it returns counts only if no reply came.
type request func(context.Context, *a2aclient.Client) error

// call makes one request, and gives each reply or event to read.
func (c *Client) call(ctx context.Context, route Route, call *wire.Call, do request, read func(*reader) error) error {
	client, err := route.open(ctx, c.Wire)
	if err != nil {
		return err
	}
	call.Script.Flags = slices.Concat(call.Script.Flags, c.Choice().Flags())
	return reading(route, call, read, func() error { return call.Explain(ctx, do(call.Track(ctx), client)) })
}

func reading(route Route, call *wire.Call, read func(*reader) error, do func() error) error {
	empty := true
	call.Receive = func(e *wire.Entry) error {
		empty = false
		return read(&reader{Route: route, entry: e})
	}
	if err := do(); err != nil || !empty {
		return err
	}
	return fmt.Errorf("it answered HTTP %d with no message", call.Status())
}
