// Package a2a talks to one A2A agent through a2a-go.
package a2a

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"sync"

	sdk "github.com/a2aproject/a2a-go/v2/a2a"
	"github.com/a2aproject/a2a-go/v2/a2aclient"
	"github.com/a2aproject/a2a-go/v2/a2acompat/a2av0"

	"github.com/kelpie-tui/kelpie/card"
	"github.com/kelpie-tui/kelpie/inspector/wire"
)

// Dialects are those that kelpie speaks. 0.2 and 0.3 are the same on the wire, as far as sending goes.
var Dialects = []card.Dialect{card.V10, card.V03, card.V02}

// Client is a connection to one agent.
type Client struct {
	Wire    *wire.Client
	Card    *Served // nil when it has none
	CardErr error

	mu     sync.Mutex
	routes []Route // the one in use, then those to try if the agent does not understand it
}

// Route is one way to talk to the agent.
type Route struct {
	Dialect card.Dialect
	Binding string
	URL     *url.URL
	Tenant  string
}

// Connect reads the agent's card and chooses how to talk to it. A dialect other than "" is the only one tried.
// An agent that answers is usable whatever its card is like.
func Connect(ctx context.Context, client *wire.Client, force card.Dialect) (*Client, error) {
	if force != "" && !slices.Contains(Dialects, force) {
		return nil, fmt.Errorf("kelpie does not speak A2A %s; choose 1.0, 0.3 or 0.2", force)
	}
	c := &Client{Wire: client}
	c.Card, c.CardErr = FetchCard(ctx, client)
	_, refused := errors.AsType[*wire.HTTPError](c.CardErr)
	_, large := errors.AsType[*wire.TooLarge](c.CardErr)
	if c.CardErr != nil && !refused && !large && !errors.Is(c.CardErr, ErrNoCard) {
		return nil, c.CardErr
	}
	first, err := c.firstRoute(force)
	if err != nil {
		return nil, err
	}
	if c.routes = []Route{first}; force == "" && first.Binding == card.JSONRPC {
		other := first
		if other.Dialect = card.V10; first.Dialect == card.V10 {
			other.Dialect = card.V03
		}
		c.routes = append(c.routes, other)
	}
	return c, nil
}

func (c *Client) firstRoute(force card.Dialect) (Route, error) {
	route := Route{Dialect: card.Unknown, Binding: card.JSONRPC, URL: c.Wire.URL}
	if before, _, isCard := strings.Cut(route.URL.Path, "/.well-known/"); isCard {
		route.URL = route.URL.ResolveReference(&url.URL{Path: cmp.Or(before, "/")})
	}
	if c.Card != nil {
		route.Dialect = c.Card.Dialect
		usable := slices.DeleteFunc(slices.Clone(c.Card.Interfaces), func(i card.Interface) bool { return i.Binding != card.JSONRPC && i.Binding != card.HTTPJSON })
		if len(usable) == 0 && len(c.Card.Interfaces) > 0 {
			return route, fmt.Errorf("its card offers only %s; kelpie speaks JSON-RPC and HTTP+JSON", c.Card.Interfaces[0].Binding)
		}
		if len(usable) > 0 {
			chosen := usable[max(0, slices.IndexFunc(usable, func(i card.Interface) bool { return i.Dialect == force }))]
			route.Dialect, route.Binding, route.Tenant = chosen.Dialect, chosen.Binding, chosen.Tenant
			// A path that the user gave wins: behind a gateway, the card's is the agent's own.
			if path := chosen.Path(); path.Path != "" && strings.Trim(route.URL.Path, "/") == "" {
				route.URL = c.Card.URL.ResolveReference(path)
			}
		}
	}
	if route.Dialect = cmp.Or(force, route.Dialect); !slices.Contains(Dialects, route.Dialect) {
		route.Dialect = card.V03 // what most agents in the field speak
	}
	return route, nil
}

// Route returns the way that is in use.
func (c *Client) Route() Route {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.routes[0]
}

// Streams reports whether the card offers streaming.
func (c *Client) Streams() bool { return c.Card != nil && c.Card.Capabilities.Streaming }

// open returns the SDK's client for a route. It is given just that transport, or it might choose another by version.
func (c *Client) open(ctx context.Context, route Route) (*a2aclient.Client, error) {
	version, transport := sdk.Version, a2aclient.WithJSONRPCTransport(c.Wire.HTTP)
	switch rest := route.Binding == card.HTTPJSON; {
	case route.Dialect == card.V10 && rest:
		transport = a2aclient.WithRESTTransport(c.Wire.HTTP)
	case route.Dialect == card.V10:
	case rest:
		version, transport = a2av0.Version, a2av0.WithRESTTransport(a2av0.RESTTransportConfig{Client: c.Wire.HTTP})
	default:
		version, transport = a2av0.Version, a2av0.WithJSONRPCTransport(a2av0.JSONRPCTransportConfig{Client: c.Wire.HTTP})
	}
	endpoint := &sdk.AgentInterface{URL: route.URL.String(), ProtocolBinding: sdk.TransportProtocol(route.Binding), ProtocolVersion: version, Tenant: route.Tenant}
	return a2aclient.NewFromEndpoints(ctx, []*sdk.AgentInterface{endpoint}, a2aclient.WithDefaultsDisabled(), transport)
}

// notUnderstood reports whether the agent said that it does not speak this dialect, and so ran nothing.
func notUnderstood(err error) bool {
	const invalidRequest, methodNotFound, versionNotSupported = -32600, -32601, -32009
	refusal, ok := errors.AsType[*wire.RPCError](err)
	return ok && slices.Contains([]int{invalidRequest, methodNotFound, versionNotSupported}, refusal.Code)
}
