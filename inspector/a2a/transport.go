package a2a

import (
	"context"
	"errors"
	"net/url"

	legacypb "github.com/a2aproject/a2a-go/a2apb"
	sdk "github.com/a2aproject/a2a-go/v2/a2a"
	"github.com/a2aproject/a2a-go/v2/a2aclient"
	"github.com/a2aproject/a2a-go/v2/a2acompat/a2av0"
	grpcv0 "github.com/a2aproject/a2a-go/v2/a2agrpc/v0"
	grpcv1 "github.com/a2aproject/a2a-go/v2/a2agrpc/v1"
	pb "github.com/a2aproject/a2a-go/v2/a2apb/v1"

	"github.com/kelpie-tui/kelpie/card"
	"github.com/kelpie-tui/kelpie/inspector/wire"
)

// errNoSuchCall means that a dialect or a binding lacks the call, so nothing was sent.
var errNoSuchCall = errors.New("this dialect of A2A has no such call")

// open returns the SDK's client for a route. It is given just that transport, or it might choose another by version.
func (r Route) open(ctx context.Context, client *wire.Client) (*a2aclient.Client, error) {
	version, binding := a2av0.Version, sdk.TransportProtocol(r.Binding)
	if r.Dialect == card.V10 {
		version = sdk.Version
	}
	return a2aclient.NewFromEndpoints(ctx, []*sdk.AgentInterface{{URL: r.URL, ProtocolBinding: binding, ProtocolVersion: version, Tenant: r.Tenant}},
		a2aclient.WithDefaultsDisabled(),
		a2aclient.WithCompatTransport(version, binding, a2aclient.TransportFactoryFn(func(context.Context, *sdk.AgentCard, *sdk.AgentInterface) (a2aclient.Transport, error) {
			return r.transport(client)
		})))
}

func (r Route) transport(client *wire.Client) (a2aclient.Transport, error) {
	switch current := r.Dialect == card.V10 || r.Loose; {
	case r.Dialect == card.V01 && !r.Loose:
		return &firstTransport{url: r.URL, client: client.HTTP}, nil
	case r.Binding == card.GRPC && current:
		return grpcv1.NewGRPCTransportFromClient(pb.NewA2AServiceClient(client.GRPC(r.Port))), nil
	case r.Binding == card.GRPC:
		return grpcv0.NewGRPCTransportFromClient(legacypb.NewA2AServiceClient(client.GRPC(r.Port))), nil
	case r.Binding == card.HTTPJSON && current:
		address, err := url.Parse(r.URL)
		return a2aclient.NewRESTTransport(address, client.HTTP), err
	case r.Binding == card.HTTPJSON:
		return a2av0.NewRESTTransport(a2av0.RESTTransportConfig{URL: r.URL, Client: client.HTTP})
	case current:
		return a2aclient.NewJSONRPCTransport(r.URL, client.HTTP), nil
	}
	return a2av0.NewJSONRPCTransport(a2av0.JSONRPCTransportConfig{URL: r.URL, Client: client.HTTP}), nil
}

// taskID returns an id as the SDK needs it. For HTTP+JSON it pastes the id into a path and unescapes that once.
func (r Route) taskID(id string) sdk.TaskID {
	if r.Binding != card.HTTPJSON {
		return sdk.TaskID(id)
	}
	if id == "." || id == ".." {
		return sdk.TaskID(url.PathEscape("%2E%2E"[:3*len(id)]))
	}
	return sdk.TaskID(url.PathEscape(url.PathEscape(id)))
}
