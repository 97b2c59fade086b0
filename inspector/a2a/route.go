package a2a

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"path"
	"slices"
	"strconv"
	"strings"

	"google.golang.org/grpc/codes"

	"github.com/kelpie-tui/kelpie/card"
	"github.com/kelpie-tui/kelpie/inspector/wire"
)

// The dialects and bindings that kelpie speaks.
var (
	Dialects = []card.Dialect{card.V10, card.V03, card.V02, card.V01}
	Bindings = []string{card.JSONRPC, card.HTTPJSON, card.GRPC}
)

// Choice narrows the ways in which kelpie talks to an agent. Its zero value leaves that to the card and the agent.
type Choice struct {
	Dialect  card.Dialect
	Binding  string
	NoStream bool
}

// ParseChoice reads a dialect and a binding as people write them. Either may be "".
func ParseChoice(dialect, binding string) (Choice, error) {
	spelling := strings.NewReplacer("-", "", "REST", card.HTTPJSON).Replace(strings.ToUpper(binding))
	choice := Choice{Dialect: card.Dialect(dialect), Binding: spelling}
	switch {
	case dialect != "" && !slices.Contains(Dialects, choice.Dialect):
		return choice, fmt.Errorf("%q is not a dialect of A2A; choose from 1.0, 0.3, 0.2, 0.1", dialect)
	case binding != "" && !slices.Contains(Bindings, choice.Binding):
		return choice, fmt.Errorf("%q is not a binding; choose from jsonrpc, http+json, grpc", binding)
	case !choice.Exists():
		return choice, errors.New("A2A 0.1 has only the binding jsonrpc")
	}
	return choice, nil
}

// Exists reports whether the dialect has that binding.
func (c Choice) Exists() bool {
	return c.Dialect != card.V01 || c.Binding == "" || c.Binding == card.JSONRPC
}

// Flags returns the choice as the flags of a command.
func (c Choice) Flags() (flags []string) {
	if c.Dialect != "" {
		flags = append(flags, "--dialect", string(c.Dialect))
	}
	if c.Binding != "" {
		flags = append(flags, "--binding", strings.ToLower(c.Binding))
	}
	if c.NoStream {
		flags = append(flags, "--no-stream")
	}
	return flags
}

// Route is one way to talk to the agent.
type Route struct {
	Dialect card.Dialect
	Binding string
	URL     string
	Tenant  string
	Port    int  // of gRPC, where the card names one
	Loose   bool // the reply may be in any dialect, so nothing in it is flagged
}

// BindingName returns a binding as prose spells it.
func BindingName(binding string) string {
	return cmp.Or(map[string]string{card.JSONRPC: "JSON-RPC", card.GRPC: "gRPC"}[binding], binding)
}

func (r Route) String() string {
	if r.Loose {
		return "GET /tasks/{id}"
	}
	return "A2A " + string(r.Dialect) + " " + BindingName(r.Binding)
}

// same reports whether two routes send the same bytes. For the calls that kelpie makes, 0.2 is 0.3.
func (r Route) same(other Route) bool {
	for _, route := range []*Route{&r, &other} {
		if route.Dialect == card.V02 {
			route.Dialect = card.V03
		}
	}
	return r == other
}

// base returns the endpoint's URL without the name of a card.
func base(u *url.URL) *url.URL {
	if before, _, isCard := strings.Cut(u.Path, "/.well-known/"); isCard {
		return u.ResolveReference(&url.URL{Path: cmp.Or(before, "/")})
	}
	return u
}

// offered returns the routes that the card names, best first, on the endpoint's own host.
func offered(client *wire.Client, served *Served) (routes []Route) {
	for _, way := range served.Interfaces {
		route := Route{Dialect: way.Dialect, Binding: way.Binding, URL: servedPath(client.URL, served, way).String(), Tenant: way.Tenant}
		if !slices.Contains(Dialects, route.Dialect) || !(Choice{Dialect: route.Dialect, Binding: route.Binding}).Exists() {
			route.Dialect = card.V03 // what most agents in the field speak
		}
		if way.Binding == card.GRPC {
			route.URL, route.Port = base(client.URL).String(), grpcPort(client, way.URL)
		}
		if slices.Contains(Bindings, route.Binding) {
			routes = append(routes, route)
		}
	}
	return routes
}

// servedPath decides between the path that the user gave and the one on the card.
func servedPath(given *url.URL, served *Served, way card.Interface) *url.URL {
	prefix, relative := base(given), way.Path()
	if relative.Path == "" {
		return prefix
	}
	named := served.URL.ResolveReference(relative)
	if own := strings.TrimSuffix(prefix.Path, "/"); strings.HasPrefix(path.Clean(named.Path)+"/", own+"/") || served.URL.Path == given.Path && given == prefix {
		return named // it lies below the user's prefix, or the user named only the card
	}
	return prefix // behind a gateway, the card's path is the agent's own
}

// grpcPort returns the port of a card's gRPC address, if that address is on the endpoint's host.
func grpcPort(client *wire.Client, address string) int {
	if _, rest, ok := strings.Cut(address, "://"); ok {
		address = strings.TrimLeft(rest, "/")
	}
	u, err := url.Parse("//" + address)
	if err != nil || client.Tunnel == nil && !slices.Contains([]string{client.URL.Hostname(), "", "0.0.0.0", "::", "localhost", "127.0.0.1"}, u.Hostname()) {
		return 0
	}
	port, _ := strconv.Atoi(u.Port()) // with none, it is the endpoint's own
	return port
}

// plan returns the routes to try, in order: the card's, then the other dialects at its address.
func plan(client *wire.Client, served *Served, choice Choice) []Route {
	first := Route{Dialect: card.V03, Binding: card.JSONRPC, URL: base(client.URL).String()}
	var candidates []Route
	if served != nil {
		if candidates = offered(client, served); slices.Contains(Dialects, served.Dialect) {
			first.Dialect = served.Dialect
		}
	}
	if len(candidates) == 0 {
		candidates = []Route{first}
	}
	for _, binding := range append([]string{candidates[0].Binding}, Bindings...) {
		i := slices.IndexFunc(candidates, func(r Route) bool { return r.Binding == binding })
		if i < 0 && binding == card.GRPC && choice.Binding != card.GRPC {
			continue // a server that does not speak it cannot say so
		}
		other := candidates[max(i, 0)]
		for _, dialect := range []card.Dialect{choice.Dialect, card.V10, card.V03, card.V01} {
			if other.Dialect, other.Binding = dialect, binding; dialect != "" && (Choice{Dialect: dialect, Binding: binding}).Exists() {
				candidates = append(candidates, other)
			}
		}
	}
	var routes []Route
	for _, route := range candidates {
		if cmp.Or(choice.Dialect, route.Dialect) == route.Dialect && cmp.Or(choice.Binding, route.Binding) == route.Binding &&
			!slices.ContainsFunc(routes, route.same) && len(routes) < maxRoutes {
			routes = append(routes, route)
		}
	}
	return routes
}

// maxRoutes keeps a card that lists thousands of interfaces from causing as many requests.
const maxRoutes = 12

// The codes of JSON-RPC and of A2A (§5.4) that kelpie acts on.
const (
	codeUnsupported    = -32004
	codeVersion        = -32009
	codeInvalidRequest = -32600
)

// declined is a way in which an agent says that it has run nothing. After any other error the call may have run.
type declined int

const (
	mayHaveRun declined = iota
	unknownCall
	unofferedCall // it knows the call, as for a stream, but does not offer it
)

func declinedBy(err error) declined {
	var reason string
	if refusal, ok := errors.AsType[*wire.RPCError](err); ok {
		return map[int]declined{codeInvalidRequest: unknownCall, wire.MethodNotFound: unknownCall, codeVersion: unknownCall, codeUnsupported: unofferedCall}[refusal.Code]
	} else if refusal, ok := errors.AsType[*wire.GRPCError](err); ok {
		if reason = refusal.Reason; reason == "" && refusal.Code == codes.Unimplemented {
			return unknownCall
		} else if refusal.Code != codes.Unimplemented && refusal.Code != codes.FailedPrecondition {
			return mayHaveRun
		}
	} else if refusal, ok := errors.AsType[*wire.HTTPError](err); ok {
		status := refusal.Response.Status
		if reason = refusal.Reason(); reason == "" && (status == http.StatusNotFound || status == http.StatusMethodNotAllowed) {
			return unknownCall
		} else if status/100 != 4 && status != http.StatusNotImplemented {
			return mayHaveRun
		}
	} else if errors.Is(err, wire.ErrWithheld) || errors.Is(err, errNoSuchCall) {
		return unknownCall
	}
	return map[string]declined{"VERSION_NOT_SUPPORTED": unknownCall, "METHOD_NOT_FOUND": unknownCall, "UNSUPPORTED_OPERATION": unofferedCall}[reason]
}

func notUnderstood(err error) bool { return declinedBy(err) == unknownCall }
