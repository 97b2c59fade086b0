package a2a

import (
	"context"
	"errors"
	"fmt"
	"net/url"

	sdk "github.com/a2aproject/a2a-go/v2/a2a"
	"github.com/a2aproject/a2a-go/v2/a2aclient"

	"github.com/kelpie-tui/kelpie/card"
	"github.com/kelpie-tui/kelpie/inspector/wire"
)

// ExtendedCard fetches the card that the agent shows to callers whom it knows. Its skills then replace the public card's.
func (c *Client) ExtendedCard(ctx context.Context) (extended *card.Card, err error) {
	if c.Route().Dialect == card.V01 {
		return nil, errors.New("A2A 0.1 has no extended card")
	}
	err = try(c.ways(), func(route Route) (err error) {
		extended, err = c.extendedBy(ctx, route)
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("fetch the extended card: %w", err)
	}
	if extended.IsJSON() {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.skills = extended.Skills
	}
	return extended, nil
}

func (c *Client) extendedBy(ctx context.Context, route Route) (extended *card.Card, err error) {
	if route.Dialect == card.V01 {
		return nil, errNoSuchCall
	}
	call := &wire.Call{Limit: card.MaxSize, Script: wire.Script{Command: []string{"card"}, Flags: []string{"--extended"}}}
	if route.Dialect == card.V02 && route.Binding == card.JSONRPC {
		address, err := url.Parse(route.URL)
		if err != nil {
			return nil, err
		}
		served, err := fetch(ctx, c.Wire, call, address.JoinPath("../agent/authenticatedExtendedCard"))
		if err == nil {
			return served.Shown(), nil
		} else if !notUnderstood(err) {
			return nil, err
		}
		// A card that declares no version is taken for 0.2, so it may have the call of 0.3.
	}
	err = c.call(ctx, route, call, func(ctx context.Context, client *a2aclient.Client) error {
		_, err := client.GetExtendedAgentCard(ctx, new(sdk.GetExtendedAgentCardRequest))
		return err
	}, func(r *reader) error {
		payload, err := r.payload()
		if err == nil {
			r.entry.Gist = "extended card"
			extended, _ = card.Parse(r.entry.Secrets().MaskJSON(payload)) // its Problems say what is wrong
			extended.LintHosts(c.Wire.Hosts)
		}
		return err
	})
	return extended, err
}
