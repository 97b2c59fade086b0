package auth

import (
	"cmp"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"golang.org/x/oauth2"
	"golang.org/x/oauth2/clientcredentials"

	"github.com/kelpie-tui/kelpie/internal/secret"
	"github.com/kelpie-tui/kelpie/internal/words"
)

// Exposed reports whether a request to a URL would leave this machine as plain text.
func Exposed(ctx context.Context, u *url.URL) bool {
	if u.Scheme == "https" {
		return false
	}
	if proxy, _ := http.ProxyFromEnvironment(&http.Request{URL: u}); proxy != nil {
		return true
	}
	addresses, err := net.DefaultResolver.LookupIP(ctx, "ip", u.Hostname())
	return err != nil || slices.ContainsFunc(addresses, func(ip net.IP) bool { return !ip.IsLoopback() })
}

// Client is an OAuth client of an issuer.
type Client struct {
	Issuer    string
	ID        string
	Secret    *Source // nil for a public client
	Scopes    []string
	TLS       *tls.Config
	AllowHTTP bool
}

// sealed lets no request leave this machine as plain text.
type sealed struct {
	http.RoundTripper
	allowHTTP bool
}

func (t sealed) RoundTrip(request *http.Request) (*http.Response, error) {
	if !t.allowHTTP && Exposed(request.Context(), request.URL) {
		return nil, fmt.Errorf("%s is plain HTTP, and not on this machine; if its network is safe, give --allow-http", request.URL.Host)
	}
	return t.RoundTripper.RoundTrip(request)
}

// http returns a client for the issuer. It follows no redirect of a request that may hold a secret.
func (c Client) http() *http.Client {
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.TLSClientConfig, transport.DisableKeepAlives = c.TLS.Clone(), true
	return &http.Client{Transport: sealed{transport, c.AllowHTTP}, Timeout: fetchTimeout, CheckRedirect: func(_ *http.Request, via []*http.Request) error {
		if via[0].Method != http.MethodGet || len(via) > 5 {
			return http.ErrUseLastResponse
		}
		return nil
	}}
}

func (c Client) context(ctx context.Context) context.Context {
	return context.WithValue(ctx, oauth2.HTTPClient, c.http())
}

func (c Client) secret(ctx context.Context) (string, error) {
	if c.Secret == nil {
		return "", nil
	}
	return c.Secret.Get(ctx, nil)
}

type endpoints struct {
	Issuer string `json:"issuer"`
	Token  string `json:"token_endpoint"`
	Device string `json:"device_authorization_endpoint"`
	Revoke string `json:"revocation_endpoint"`
}

// discover reads the issuer's OpenID configuration. go-sdk's would refuse the platform's own issuer, a name for loopback over plain HTTP.
func (c Client) discover(ctx context.Context) (e endpoints, err error) {
	address := strings.TrimSuffix(c.Issuer, "/") + "/.well-known/openid-configuration"
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil || request.URL.Host == "" {
		return e, fmt.Errorf("the issuer %q is not a URL", c.Issuer)
	}
	response, err := c.http().Do(request)
	if err != nil {
		return e, fmt.Errorf("the issuer %s does not answer: %w", c.Issuer, cmp.Or(errors.Unwrap(err), err))
	}
	defer response.Body.Close()
	if json.NewDecoder(io.LimitReader(response.Body, 1<<20)).Decode(&e) != nil || e.Token == "" {
		return e, fmt.Errorf("%s is no OpenID configuration (HTTP %d)", address, response.StatusCode)
	} else if strings.TrimSuffix(e.Issuer, "/") != strings.TrimSuffix(c.Issuer, "/") {
		return e, fmt.Errorf("the issuer %s calls itself %s; use that name, as its tokens will", c.Issuer, words.Clip(e.Issuer, 200))
	}
	return e, nil
}

// refusedBy returns an issuer's refusal in its own words, but without what it may echo.
func refusedBy(err error, secrets ...string) error {
	if refusal, ok := errors.AsType[*oauth2.RetrieveError](err); ok {
		var hidden secret.Values
		for _, value := range secrets {
			hidden.Add(value)
		}
		said := strings.Trim(refusal.ErrorCode+": "+refusal.ErrorDescription, ": ")
		return fmt.Errorf("the issuer answered %s", cmp.Or(words.Clip(secret.Scrub(hidden.Mask(said)), 300), "HTTP "+refusal.Response.Status))
	} else if failed, ok := errors.AsType[*url.Error](err); ok {
		return fmt.Errorf("the issuer does not answer: %w", failed.Err)
	}
	return err
}

// authStyle keeps a public client from sending an empty password.
func authStyle(secret string) oauth2.AuthStyle {
	if secret == "" {
		return oauth2.AuthStyleInParams
	}
	return oauth2.AuthStyleAutoDetect
}

// grant asks the token endpoint for a token, with client credentials unless the parameters name another grant.
func (c Client) grant(ctx context.Context, params url.Values) (string, time.Time, error) {
	key, err := c.secret(ctx)
	if err != nil {
		return "", time.Time{}, err
	}
	found, err := c.discover(ctx)
	if err != nil {
		return "", time.Time{}, err
	}
	token, err := (&clientcredentials.Config{
		ClientID: c.ID, ClientSecret: key, TokenURL: found.Token, Scopes: c.Scopes, EndpointParams: params, AuthStyle: authStyle(key),
	}).Token(c.context(ctx))
	if err != nil {
		return "", time.Time{}, refusedBy(err, key, params.Get("subject_token"))
	} else if token.Expiry.IsZero() {
		return token.AccessToken, time.Time{}, nil
	}
	return token.AccessToken, token.Expiry.Add(-margin), nil
}

// Own returns the source of the client's own tokens.
func (c Client) Own() *Source {
	return &Source{Name: "the client " + c.ID, fetch: func(ctx context.Context, _ *Refusal) (string, time.Time, error) {
		if c.Issuer == "" || c.ID == "" {
			return "", time.Time{}, errors.New("client credentials need an issuer and a client id")
		}
		return c.grant(ctx, nil)
	}}
}

// Exchange returns the source of another's tokens, exchanged for the first audience that the issuer grants (RFC 8693).
// What the client lacks is taken from the token, which so goes back only to its own issuer.
func (c Client) Exchange(subject *Source, audiences func(context.Context) []string) *Source {
	const accessToken = "urn:ietf:params:oauth:token-type:access_token"
	var own string
	exchange := func(ctx context.Context, _ *Refusal) (token string, until time.Time, err error) {
		client := c
		if claims := Decode(own); claims != nil {
			client.Issuer, client.ID = cmp.Or(c.Issuer, claims.Issuer), cmp.Or(c.ID, claims.Client)
		}
		var first error
		for _, audience := range audiences(ctx) {
			token, until, err = client.grant(ctx, url.Values{
				"grant_type": {"urn:ietf:params:oauth:grant-type:token-exchange"}, "audience": {audience},
				"subject_token": {own}, "subject_token_type": {accessToken}, "requested_token_type": {accessToken},
			})
			if err == nil {
				return token, until, nil
			}
			first = cmp.Or(first, fmt.Errorf("for the audience %s, %w", audience, err))
		}
		if first != nil && c.Secret == nil {
			return "", until, fmt.Errorf("%w; Keycloak exchanges tokens only for a confidential client, which --client-id and --client-secret-env name", first)
		}
		return "", until, cmp.Or(first, errors.New("only a workload's audience is known; name another with --audience"))
	}
	kept := &Source{fetch: exchange}
	// The subject is asked every time, so that no token outlives the login that it came from.
	return &Source{Name: subject.Name + ", exchanged", fetch: func(ctx context.Context, refused *Refusal) (string, time.Time, error) {
		now, err := subject.Get(ctx, nil)
		switch {
		case err != nil:
			return "", time.Now(), errors.New(err.Error()) // without it there is nothing to send, even if it has only lapsed
		case now == "":
			return "", time.Now(), errors.New("there is no token to exchange; log in first")
		case now != own:
			own, kept = now, &Source{fetch: exchange}
		}
		token, err := kept.Get(ctx, refused)
		return token, time.Now(), cmp.Or(errors.Unwrap(err), err)
	}}
}
