// Package target turns what a user names into an endpoint that the inspector can talk to.
package target

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/kelpie-tui/kelpie/backend/fleet"
	"github.com/kelpie-tui/kelpie/backend/kube"
	"github.com/kelpie-tui/kelpie/inspector/auth"
	"github.com/kelpie-tui/kelpie/inspector/wire"
	"github.com/kelpie-tui/kelpie/internal/words"
)

// Target is an agent or a tool that can be reached.
type Target struct {
	*wire.Client
	Place Place
	Name  string
	Args  []string // that name it in a command
	Key   string   // tells it from every other target, for its history; it holds no secret
	route *Route   // nil for a URL
}

// Options are the user's choices for every call.
type Options struct {
	Header   http.Header
	ReadOnly bool
	// Credentials, if set, returns those of a place.
	Credentials func(Place) *auth.Credentials
	OnDemand    bool                 // they go only to a target that has refused a request without them
	Flags       func(Place) []string // returns those that give the same credentials in a command
}

// Looking returns the options for a look at many workloads, most of which need no token.
func (o Options) Looking() Options {
	o.OnDemand = true
	return o
}

func (o Options) args(p Place, args ...string) []string {
	if o.Flags == nil {
		return args
	}
	return append(args, o.Flags(p)...)
}

func (o Options) credentials(p Place) *auth.Credentials {
	c := new(auth.Credentials)
	if o.Credentials != nil {
		c = o.Credentials(p)
	}
	c.OnDemand = o.OnDemand
	return c
}

// IsURL reports whether text names a URL, and so needs no cluster.
func IsURL(text string) bool {
	scheme, _, ok := strings.Cut(text, "://")
	return ok && !strings.Contains(scheme, "/")
}

// ParseURL reads an http or https URL.
func ParseURL(text string) (*url.URL, error) {
	u, err := url.Parse(text)
	if err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" {
		return nil, errors.New("the target is not an http or https URL with a host, such as http://localhost:8000")
	}
	if u.Path == "" {
		u.Path = "/"
	}
	return u, nil
}

// FromURL returns the target at such a URL.
func FromURL(text string, o Options) (*Target, error) {
	u, err := ParseURL(text)
	if err != nil {
		return nil, err
	}
	place := Place{URL: u}
	endpoint := wire.Endpoint{URL: u, ReadOnly: o.ReadOnly, Hosts: []string{strings.ToLower(u.Hostname())}, Credentials: o.credentials(place)}
	client := wire.NewClient(endpoint, o.Header)
	name := client.Address()
	return &Target{Client: client, Place: place, Name: name, Args: o.args(place, name), Key: place.Key(nil)}, nil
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
	t := r.target(Place{Workload: r.workload}, r.workload.Key.String(), o)
	t.Gate = r
	return t
}

func (r *Route) target(place Place, name string, o Options) *Target {
	// A forwarded connection arrives on loopback, where MCP servers refuse any Host but localhost.
	u := &url.URL{Scheme: "http", Host: fmt.Sprintf("localhost:%d", r.port), Path: "/"}
	if r.workload.Type == fleet.Tool {
		if u.Path = "/mcp"; r.workload.Transport == "sse" {
			u.Path = "/sse"
		}
	}
	endpoint := wire.Endpoint{URL: u, Tunnel: r, ReadOnly: o.ReadOnly, Hosts: fleet.Hosts(r.workload.Namespace, r.Service.Name), Credentials: o.credentials(place)}
	r.secure(u, endpoint.Credentials)
	return &Target{
		Client: wire.NewClient(endpoint, o.Header), Place: place, Name: name, Args: o.args(place, name, "--context", r.client.Context),
		Key: place.Key(r.client), route: r,
	}
}

// Command returns the kelpie command for a script on this target, with its headers masked.
func (t *Target) Command(script wire.Script) string {
	operands, flags := slices.Concat(t.Args[:1], script.Operands), slices.Concat(script.Flags, t.Args[1:])
	for _, line := range wire.HeaderLines(t.Log.MaskHeader(t.Headers())) {
		flags = append(flags, "-H", line)
	}
	rest := slices.Concat(operands, flags)
	// An id or a name from a server must not be read as a flag.
	if slices.ContainsFunc(operands, func(operand string) bool { return strings.HasPrefix(operand, "-") }) {
		rest = slices.Concat(flags, []string{"--"}, operands)
	}
	return t.Log.Mask(words.Command(slices.Concat([]string{"kelpie"}, script.Command, rest)...))
}

// Workload returns the one that the target is, and its cluster. It is nil for a URL and for the gateway.
func (t *Target) Workload() (*kube.Client, *fleet.Spec) {
	if t.route == nil || IsGateway(t.Name) {
		return nil, nil
	}
	return t.route.client, t.route.workload
}

// Moved reports whether the pod that the route led to has been replaced.
func (t *Target) Moved() bool { return t.route != nil && t.route.hasMoved() }

// Via says how the target is reached now.
func (t *Target) Via() string {
	if t.route == nil {
		return t.Name
	}
	return t.route.String()
}
