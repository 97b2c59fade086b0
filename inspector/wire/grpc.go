package wire

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"

	"github.com/kelpie-tui/kelpie/internal/words"
)

// ErrWithheld means that a call was not made, as its secret would have gone to a port that only a card names.
var ErrWithheld = errors.New("kelpie sends no secret to a port that only the card names")

// GRPCError is a gRPC status other than OK.
type GRPCError struct {
	Code    codes.Code
	Message string
	Reason  string // from its ErrorInfo, if it has one

	login bool
}

func (e *GRPCError) Error() string {
	return fmt.Sprintf("the gRPC call ended with %s: %s", e.Code, words.Clip(e.Message, 500))
}

// GRPC returns a connection for an SDK's generated client, to a port of the endpoint's host; 0 is the endpoint's own.
// Its calls need a Call with Receive, which gets each message as JSON.
func (c *Client) GRPC(port int) grpc.ClientConnInterface { return grpcConn{c, port} }

type grpcConn struct {
	client *Client
	port   int
}

func (g grpcConn) Invoke(ctx context.Context, method string, request, reply any, _ ...grpc.CallOption) error {
	return (&grpcCall{grpcConn: g, ctx: ctx, method: method, request: request.(proto.Message)}).RecvMsg(reply)
}

func (g grpcConn) NewStream(ctx context.Context, _ *grpc.StreamDesc, method string, _ ...grpc.CallOption) (grpc.ClientStream, error) {
	return &grpcCall{grpcConn: g, ctx: ctx, method: method, streams: true}, nil
}

// grpcCall stands in for a stream until the SDK asks for the first reply, and with that names its type.
type grpcCall struct {
	grpc.ClientStream
	grpcConn
	ctx     context.Context
	method  string
	streams bool
	request proto.Message
	reply   proto.Message
}

func (g *grpcCall) SendMsg(request any) error { g.request = request.(proto.Message); return nil }
func (g *grpcCall) CloseSend() error          { return nil }

func (g *grpcCall) RecvMsg(reply any) error {
	g.reply = reply.(proto.Message)
	own := g.client.URL
	port := cmp.Or(own.Port(), map[string]string{"http": "80", "https": "443"}[own.Scheme])
	address := &url.URL{Scheme: own.Scheme, Host: net.JoinHostPort(own.Hostname(), port), Path: g.method}
	if named := strconv.Itoa(g.port); g.port != 0 && named != port {
		address.Host = net.JoinHostPort(own.Hostname(), named)
		if g.client.Tunnel == nil && g.client.hasSecrets(g.ctx) {
			return g.refuse(fmt.Errorf("%w; if you trust it, name %s://%s yourself, with the binding grpc", ErrWithheld, address.Scheme, address.Host))
		}
	}
	md, _ := metadata.FromOutgoingContext(g.ctx)
	return g.run(g.ctx, &sent{method: "gRPC", url: address, header: headerOf(md), body: protoJSON(g.request), grpc: true, port: g.port, again: g.run})
}

func (c *Client) hasSecrets(ctx context.Context) bool {
	grant, _ := c.dress(ctx, &sent{header: http.Header{}}) // the call itself will report that
	return grant.Keyed
}

func (c *Client) hasSecretHeader() bool {
	return !slices.Equal(HeaderLines(c.Headers()), HeaderLines(c.Log.MaskHeader(c.Headers())))
}

// refuse keeps the reason where Explain finds it, as the SDK rewrites errors.
func (g *grpcCall) refuse(err error) error {
	call := callOf(g.ctx)
	call.mu.Lock()
	defer call.mu.Unlock()
	call.last = &exchange{response: new(Entry), err: err}
	return err
}

func protoJSON(m proto.Message) []byte {
	text, _ := protojson.Marshal(m)        // it was made from JSON, or decoded
	_ = (*jsontext.Value)(&text).Compact() // protojson varies its spaces on purpose
	return text
}

func headerOf(md metadata.MD) http.Header {
	header := http.Header{}
	for name, values := range md {
		header[http.CanonicalHeaderKey(name)] = values
	}
	return header
}

// run makes the call on a connection of its own, so that it always finds the pod that runs now.
func (g *grpcCall) run(ctx context.Context, s *sent) error {
	second := *s
	err := g.attempt(ctx, s, true)
	if errors.Is(err, errRenewed) {
		return g.attempt(ctx, &second, false)
	}
	return err
}

var errRenewed = errors.New("there are better credentials now")

func (g *grpcCall) attempt(ctx context.Context, s *sent, first bool) error {
	request := g.request.ProtoReflect().New().Interface()
	if err := protojson.Unmarshal(s.body, request); err != nil {
		return fmt.Errorf("the body is not a %s: %w", request.ProtoReflect().Descriptor().Name(), err)
	}
	x, err := g.client.begin(ctx, s)
	if err != nil {
		return x.fail(err)
	}
	options := []grpc.DialOption{grpc.WithDisableRetry(), grpc.WithUserAgent(s.header.Get("User-Agent")), grpc.WithAuthority(s.header.Get("Host")),
		grpc.WithTransportCredentials(map[string]credentials.TransportCredentials{"http": insecure.NewCredentials(), "https": credentials.NewTLS(g.client.Credentials.TLS)}[s.url.Scheme])}
	if tunnel := g.client.Tunnel; tunnel != nil {
		options = append(options, grpc.WithContextDialer(func(ctx context.Context, _ string) (net.Conn, error) { return tunnel.Dial(ctx, g.port) }))
	}
	conn, err := grpc.NewClient("passthrough:///"+s.url.Host, options...)
	if err != nil {
		return x.fail(err)
	}
	defer conn.Close()
	md := metadata.MD{}
	for name, values := range s.header {
		if name != "Host" {
			md.Append(name, values...)
		}
	}
	err = g.receive(metadata.NewOutgoingContext(ctx, md), conn, request, x)
	refusal, isStatus := status.FromError(err)
	switch {
	case errors.Is(err, io.EOF) && x.response.Kind == "":
		return x.fail(errors.New("the gRPC stream ended with no message"))
	case err == nil || !isStatus || ctx.Err() != nil:
		return errTaken // the exchange keeps what Receive said
	}
	failure := &GRPCError{Code: refusal.Code(), Message: g.client.Log.Mask(strings.TrimPrefix(refusal.Message(), "connection error: desc = "))}
	for _, detail := range refusal.Details() {
		if info, ok := detail.(interface{ GetReason() string }); ok {
			failure.Reason = info.GetReason()
		}
	}
	if strings.Contains(failure.Message, "server preface") {
		failure.Message = s.url.Host + " does not speak gRPC"
	} else if failure.Code == codes.Unauthenticated {
		if first && x.response.Kind == "" && x.renew(ctx, http.StatusUnauthorized) {
			_ = x.fail(failure) // for the log
			return errRenewed
		}
		diagnosis := x.diagnose(ctx, http.StatusUnauthorized)
		failure.Message, failure.login = failure.Message+"; "+diagnosis.Cause, diagnosis.Login
	}
	return x.fail(failure)
}

func (g *grpcCall) receive(ctx context.Context, conn *grpc.ClientConn, request proto.Message, x *exchange) error {
	limit := map[bool]int{false: x.call.limit(), true: MaxEvent}[g.streams]
	stream, err := conn.NewStream(ctx, &grpc.StreamDesc{ServerStreams: g.streams}, g.method, grpc.MaxCallRecvMsgSize(limit))
	if err != nil {
		return err
	}
	if err := stream.SendMsg(request); err != nil && !errors.Is(err, io.EOF) { // after EOF, RecvMsg has the status
		return err
	}
	for first := true; ; first = false {
		reply := g.reply.ProtoReflect().New().Interface()
		if err := stream.RecvMsg(reply); err != nil {
			return err
		}
		entry := &Entry{Kind: Event, Body: protoJSON(reply)}
		if first {
			md, _ := stream.Header() // it came before the message
			response := &Entry{Kind: Response, Start: "gRPC stream", Header: headerOf(md)}
			if !g.streams {
				response.Start, response.Body = "gRPC OK", entry.Body
				return x.received(response)
			}
			_ = x.received(response) // it has no body to judge
		}
		if err := x.received(entry); err != nil {
			return err
		}
	}
}
