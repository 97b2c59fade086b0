package target

import (
	"context"
	"net/url"
	"slices"
	"strings"

	"github.com/kelpie-tui/kelpie/backend/fleet"
	"github.com/kelpie-tui/kelpie/backend/kube"
	"github.com/kelpie-tui/kelpie/internal/config"
)

// Place is what a target is, whether or not it can be reached now. At most one field is set.
type Place struct {
	URL      *url.URL
	Workload *fleet.Spec
	Gateway  string // its name as a target
}

// Key tells the place from every other, for what is kept about it. It holds no secret. c is nil for a URL.
func (p Place) Key(c *kube.Client) string {
	switch {
	case p.URL != nil:
		return p.URL.Scheme + "://" + strings.ToLower(p.URL.Host) + strings.TrimSuffix(p.URL.EscapedPath(), "/")
	case p.Workload != nil:
		return KeyOf(c, p.Workload.Key.String())
	}
	return KeyOf(c, p.Gateway)
}

// KeyOf returns the Key of a workload or the gateway by its name.
func KeyOf(c *kube.Client, name string) string { return c.Context + "/" + name }

// Open finds the way to the place.
func (p Place) Open(ctx context.Context, c *kube.Client, o Options) (*Target, error) {
	switch {
	case p.URL != nil:
		return FromURL(p.URL.String(), o)
	case p.Workload != nil:
		return FromWorkload(ctx, c, p.Workload, o)
	}
	return FromGateway(ctx, c, p.Gateway, o)
}

// Is reports whether the place is a target of the config file.
func (p Place) Is(named config.Target, c *kube.Client) bool {
	if p.URL != nil {
		u, err := url.Parse(named.URL)
		if err != nil {
			return false
		}
		for name, values := range u.Query() { // it may choose the tenant
			if !slices.Equal(p.URL.Query()[name], values) {
				return false
			}
		}
		return Place{URL: u}.Key(nil) == p.Key(nil)
	} else if named.Context != c.Context {
		return false
	}
	name, err := fleet.ParseName(named.Workload)
	return p.Workload != nil && err == nil && name.Matches(p.Workload.Key) || p.Gateway != "" && named.Workload == Gateway
}
