// Package target turns what a user names into an endpoint that the inspector can talk to.
package target

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"github.com/kelpie-tui/kelpie/backend/fleet"
	"github.com/kelpie-tui/kelpie/backend/kube"
	"github.com/kelpie-tui/kelpie/inspector/wire"
)

// Target is an agent or a tool that can be reached.
type Target struct {
	*wire.Client
	Name  string
	route *Route // nil for a URL
}

// Options are the user's choices for every call.
type Options struct {
	Header   http.Header
	ReadOnly bool
}

// IsURL reports whether text names a URL, and so needs no cluster.
func IsURL(text string) bool {
	scheme, _, ok := strings.Cut(text, "://")
	return ok && !strings.Contains(scheme, "/")
}

// FromURL returns the target at an http or https URL.
func FromURL(text string, o Options) (*Target, error) {
	u, err := url.Parse(text)
	if err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" {
		return nil, errors.New("the target is not an http or https URL with a host, such as http://localhost:8000")
	}
	if u.Path == "" {
		u.Path = "/"
	}
	endpoint := wire.Endpoint{URL: u, Header: o.Header, ReadOnly: o.ReadOnly, Hosts: []string{strings.ToLower(u.Hostname())}}
	client := wire.NewClient(endpoint)
	return &Target{Client: client, Name: client.Log.Mask(u.Redacted())}, nil
}

// FromWorkload returns the target behind a workload's Service, reached by port-forward. The API
// server's service proxy will not do: it drops the Authorization header.
func FromWorkload(ctx context.Context, c *kube.Client, w *fleet.Spec, o Options) (*Target, error) {
	route, err := FindRoute(ctx, c, w)
	if err != nil {
		return nil, err
	}
	return route.Target(o), nil
}

// Target returns the target at the end of the route.
func (r *Route) Target(o Options) *Target {
	// A forwarded connection arrives on loopback, where MCP servers refuse any Host but localhost.
	u := &url.URL{Scheme: "http", Host: fmt.Sprintf("localhost:%d", r.port), Path: "/"}
	if r.workload.Type == fleet.Tool {
		if u.Path = "/mcp"; r.workload.Transport == "sse" {
			u.Path = "/sse"
		}
	}
	endpoint := wire.Endpoint{URL: u, Dial: r.dial, Header: o.Header, ReadOnly: o.ReadOnly, Hosts: fleet.Hosts(r.workload.Namespace, r.Service.Name)}
	return &Target{Client: wire.NewClient(endpoint), Name: r.workload.Key.String(), route: r}
}

// Via says how the target is reached now.
func (t *Target) Via() string {
	if t.route == nil {
		return t.Name
	}
	return t.route.String()
}
