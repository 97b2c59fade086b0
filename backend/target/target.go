// Package target turns what a user names into an endpoint that the inspector can talk to.
package target

import (
	"cmp"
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
	Name  string
	Args  []string // that name it in a command
	Key   string   // tells it from every other target, for its history; it holds no secret
	route *Route   // nil for a URL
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
	endpoint := wire.Endpoint{URL: u, ReadOnly: o.ReadOnly, Hosts: []string{strings.ToLower(u.Hostname())}}
	client := wire.NewClient(endpoint, o.Header)
	name := client.Address()
	return &Target{Client: client, Name: name, Args: []string{name}, Key: u.Scheme + "://" + strings.ToLower(u.Host) + strings.TrimSuffix(u.EscapedPath(), "/")}, nil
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
	w := r.workload
	endpoint := wire.Endpoint{
		URL: u, Tunnel: r, ReadOnly: o.ReadOnly, Hosts: fleet.Hosts(w.Namespace, r.Service.Name),
		Audience: auth.Workload{Namespace: w.Namespace, Name: w.Name, ServiceAccount: cmp.Or(w.ServiceAccount, "default")},
	}
	return &Target{
		Client: wire.NewClient(endpoint, o.Header), Name: w.Key.String(), Args: []string{w.Key.String(), "--context", r.client.Context},
		Key: KeyOf(r.client, w.Key.String()), route: r,
	}
}

// KeyOf returns the Key of a workload or the gateway by its Name. It need not be running.
func KeyOf(c *kube.Client, name string) string { return c.Context + "/" + name }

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
