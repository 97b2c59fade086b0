package auth

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/auth"
	"github.com/modelcontextprotocol/go-sdk/oauthex"
	"golang.org/x/oauth2"

	"github.com/kelpie-tui/kelpie/internal/words"
)

// maxLogins ends a server's demands for ever more scopes.
const maxLogins = 3

// BrowserLogin is MCP's authorization: go-sdk finds the issuer and registers, and the browser comes back to loopback.
type BrowserLogin struct {
	Client   Client // its ID, if any, is a registered one or the URL of a metadata document
	Resource *url.URL
	Store    Store
	Port     int // to come back to; 0 for any
	Prompt   func(Prompt)

	handler *sdk.AuthorizationCodeHandler
	address string
	logins  int
	failure error
}

// Source returns that of the stored login, which logs in whenever the server asks and a refresh does not do.
func (b *BrowserLogin) Source() *Source {
	stored := b.Store.Source(b.Client)
	var refreshed string
	return &Source{Name: stored.Name, fetch: func(ctx context.Context, r *Refusal) (string, time.Time, error) {
		if r == nil || r.Status == http.StatusUnauthorized && (r.Token == "" || r.Token != refreshed) {
			token, until, err := stored.fetch(ctx, r)
			if r == nil {
				return token, until, err
			} else if token != "" && token != r.Token {
				refreshed = token
				return token, until, nil
			}
		}
		if err := b.Answer(ctx, r); err != nil {
			return "", time.Time{}, fmt.Errorf("the login failed: %w", err)
		}
		return stored.fetch(ctx, nil)
	}}
}

// Answer logs in as a refusal asks. After one failure it tries no more.
func (b *BrowserLogin) Answer(ctx context.Context, r *Refusal) error {
	if b.logins++; b.failure == nil && b.logins > maxLogins {
		b.failure = fmt.Errorf("the server still refuses after %d logins", maxLogins)
	} else if b.failure == nil {
		b.failure = b.login(ctx, r)
	}
	return b.failure
}

func (b *BrowserLogin) login(ctx context.Context, r *Refusal) error {
	listener, err := net.Listen("tcp", cmp.Or(b.address, fmt.Sprint("127.0.0.1:", b.Port)))
	if err != nil {
		return err
	}
	b.address = listener.Addr().String() // the one that is registered
	returns := make(chan url.Values, 16)
	server := &http.Server{ReadHeaderTimeout: fetchTimeout, Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprintln(w, "You can close this tab, and go back to kelpie.")
		_ = http.NewResponseController(w).Flush() // the server may close at any moment now
		select {
		case returns <- r.URL.Query():
		default:
		}
	})}
	go server.Serve(listener) //nolint:errcheck // it ends with Close
	defer server.Close()
	if b.handler == nil {
		if b.handler, err = b.newHandler(ctx); err != nil {
			return err
		}
	}
	resource := *b.Resource
	resource.User, resource.RawQuery = nil, "" // they may hold a key, and the issuer is told the resource
	key, _ := b.Client.secret(ctx)             // newHandler has read it
	return refusedBy(b.handler.Authorize(context.WithValue(ctx, returnsKey{}, returns), &http.Request{URL: &resource},
		&http.Response{StatusCode: r.Status, Header: r.Header, Body: http.NoBody}), key)
}

type returnsKey struct{}

func (b *BrowserLogin) newHandler(ctx context.Context) (*sdk.AuthorizationCodeHandler, error) {
	redirect := "http://" + b.address + "/callback"
	settings := &sdk.AuthorizationCodeHandlerConfig{
		RedirectURL: redirect, RequestRefreshToken: true, AcceptUnadvertisedIss: true, Client: b.Client.http(), AuthorizationCodeFetcher: b.fetchCode,
		ScopeFilter: func(discovered []string) []string { return append(discovered, b.Client.Scopes...) },
		DynamicClientRegistrationConfig: &sdk.DynamicClientRegistrationConfig{Metadata: &oauthex.ClientRegistrationMetadata{
			ClientName: "kelpie", RedirectURIs: []string{redirect}, GrantTypes: []string{"authorization_code", "refresh_token"}, TokenEndpointAuthMethod: "none",
		}},
		NewTokenSource: func(ctx context.Context, c *oauth2.Config, token *oauth2.Token) (oauth2.TokenSource, error) {
			login := &Login{TokenURL: c.Endpoint.TokenURL, ClientID: c.ClientID, ClientSecret: c.ClientSecret, AllowHTTP: b.Client.AllowHTTP}
			login.take(token)
			return oauth2.StaticTokenSource(token), b.Store.Save(ctx, login)
		},
	}
	key, err := b.Client.secret(ctx)
	if id := b.Client.ID; strings.HasPrefix(id, "https://") {
		settings.ClientIDMetadataDocumentConfig = &sdk.ClientIDMetadataDocumentConfig{URL: id}
	} else if id != "" {
		if settings.PreregisteredClient = (&oauthex.ClientCredentials{ClientID: id, Issuer: b.Client.Issuer}); key != "" {
			settings.PreregisteredClient.ClientSecretAuth = &oauthex.ClientSecretAuth{ClientSecret: key}
		}
	}
	if err != nil {
		return nil, err
	} else if key != "" && b.Client.Issuer == "" {
		return nil, errors.New("a client's secret needs its issuer, so that it does not go to one that the server names")
	}
	return sdk.NewAuthorizationCodeHandler(settings)
}

func (b *BrowserLogin) fetchCode(ctx context.Context, args *sdk.AuthorizationArgs) (*sdk.AuthorizationResult, error) {
	asked, err := url.Parse(args.URL)
	if err != nil {
		return nil, err
	}
	b.Prompt(Prompt{URL: args.URL})
	for {
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case query := <-ctx.Value(returnsKey{}).(chan url.Values):
			if query.Get("state") != asked.Query().Get("state") {
				continue // a favicon, or another page's request
			} else if refusal := query.Get("error"); refusal != "" {
				return nil, fmt.Errorf("the issuer answered %s", words.Clip(refusal+" "+query.Get("error_description"), 300))
			}
			return &sdk.AuthorizationResult{Code: query.Get("code"), State: query.Get("state"), Iss: query.Get("iss")}, nil
		}
	}
}
