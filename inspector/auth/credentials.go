package auth

import (
	"cmp"
	"context"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"time"

	"github.com/kelpie-tui/kelpie/internal/config"
	"github.com/kelpie-tui/kelpie/internal/textfile"
)

// SignatureHeader carries the signature of Kovrex's gateway.
const SignatureHeader = "X-Kovrex-Signature"

// kovrexKey is how Kovrex's API keys start.
const kovrexKey = "kvx_"

// Credentials are what one target is sent besides the user's own headers. They are safe for concurrent use.
type Credentials struct {
	Headers map[string]*Source
	Token   *Source
	Kovrex  *Source // the secret to sign with
	TLS     *tls.Config
	Err     error // why they cannot be used at all

	// Guard, if set, says why what is stored must not be sent now, or returns "". It is asked only if there is something to send.
	Guard    func(context.Context) string
	Given    bool     // the token was named for this call, so the Guard has no say over it
	GivenKey bool     // the same of the secret to sign with
	OnDemand bool     // nothing is sent until the target has refused a request
	Shared   *Choices // with the other Credentials of the same target, unless it is nil

	own      Choices
	demanded atomic.Bool
}

// Choices are what the user has decided about a target while kelpie runs.
type Choices struct {
	forced   atomic.Bool
	replaced atomic.Pointer[Source]
}

func (c *Credentials) choices() *Choices { return cmp.Or(c.Shared, &c.own) }

// Signing returns the credentials with nothing but the secret to sign with.
func (c *Credentials) Signing() *Credentials {
	return &Credentials{Kovrex: c.Kovrex, GivenKey: c.GivenKey, Guard: c.Withheld}
}

// Replace has later requests carry the tokens of another source.
func (c *Credentials) Replace(token *Source) { c.choices().replaced.Store(token) }

// Tokens returns the source in use, or nil.
func (c *Credentials) Tokens() *Source { return cmp.Or(c.choices().replaced.Load(), c.Token) }

// Force overrules the Guard.
func (c *Credentials) Force() { c.choices().forced.Store(true) }

// Withheld says why what is stored would not be sent now, or returns "".
func (c *Credentials) Withheld(ctx context.Context) string {
	if c.Guard == nil || c.choices().forced.Load() {
		return ""
	}
	return c.Guard(ctx)
}

// Grant is what one request was given.
type Grant struct {
	Token    string
	Keyed    bool     // it has a secret in another header
	Secrets  []string // to mask
	Withheld string   // why something was left out
	Lapse    error    // why there is no token, or no new one
}

// Authorize adds to a request's headers what they lack.
func (c *Credentials) Authorize(ctx context.Context, method string, header http.Header, body []byte) (g Grant, err error) {
	if c.Err != nil || c.OnDemand && !c.demanded.Load() {
		return g, c.Err
	}
	add := func(name, prefix string, from *Source, guarded bool) string {
		if from == nil || header.Get(name) != "" || err != nil {
			return ""
		}
		var value string
		if value, err = from.Get(ctx, nil); errors.Is(err, ErrLapsed) {
			g.Lapse, err = err, nil // the target may not need it
		}
		if value != "" && guarded && !from.plain {
			if why := c.Withheld(ctx); why != "" {
				g.Withheld, value = why, ""
			}
		}
		if value != "" {
			if header.Set(name, prefix+value); !from.plain {
				g.Secrets = append(g.Secrets, value)
			}
		}
		return value
	}
	for name, from := range c.Headers {
		add(name, "", from, true)
	}
	if g.Token = add("Authorization", "Bearer ", c.Tokens(), !c.Given); err != nil {
		return g, err
	}
	if method == http.MethodPost && strings.HasPrefix(header.Get("Authorization"), "Bearer "+kovrexKey) && header.Get("X-Idempotency-Key") == "" {
		header.Set("X-Idempotency-Key", rand.Text())
	}
	// A signature names no host, so whoever gets one can use it at any agent that shares the secret.
	if key := add(SignatureHeader, "", c.Kovrex, !c.GivenKey); key != "" {
		Sign(header, key, body, time.Now())
	}
	return g, err
}

// Renew tries for better credentials after a refusal, and reports whether another request would have any.
func (c *Credentials) Renew(ctx context.Context, r *Refusal) (bool, error) {
	if c.OnDemand && !c.demanded.Swap(true) {
		g, err := c.Authorize(ctx, "", http.Header{}, nil)
		return len(g.Secrets) > 0, err
	}
	if c.Tokens() == nil || r.Withheld != "" || r.Token == "" && r.Sent.Get("Authorization") != "" {
		return false, nil
	}
	token, err := c.Tokens().Get(ctx, r)
	return token != "" && token != r.Token, err
}

// Sign adds the four headers that Kovrex's gateway sends to an agent. The caller's own organisation and request id stay.
func Sign(header http.Header, secret string, body []byte, now time.Time) {
	timestamp := now.UTC().Format(time.RFC3339)
	mac := hmac.New(sha256.New, []byte(secret))
	mac.Write([]byte(timestamp + "."))
	mac.Write(body)
	header.Set(SignatureHeader, fmt.Sprintf("sha256=%x", mac.Sum(nil)))
	header.Set("X-Kovrex-Timestamp", timestamp)
	for name, value := range map[string]string{"X-Kovrex-Caller-Org": "org_kelpie", "X-Kovrex-Request-Id": "req_" + strings.ToLower(rand.Text())} {
		if header.Get(name) == "" {
			header.Set(name, value)
		}
	}
}

// LoadTLS returns nil if the settings name no file. A CA adds to the system's.
func LoadTLS(files config.TLS) (*tls.Config, error) {
	if files == (config.TLS{}) {
		return nil, nil
	}
	read := func(path string) ([]byte, error) { return textfile.ReadFile(path, 4<<20) }
	settings := new(tls.Config)
	if files.CA != "" {
		roots, err := read(files.CA)
		if err != nil {
			return nil, fmt.Errorf("read the CA: %w", err)
		}
		if settings.RootCAs, err = x509.SystemCertPool(); err != nil {
			settings.RootCAs = x509.NewCertPool()
		}
		if !settings.RootCAs.AppendCertsFromPEM(roots) {
			return nil, fmt.Errorf("the CA file %s has no certificate in PEM", files.CA)
		}
	}
	if files.Cert == "" && files.Key == "" {
		return settings, nil
	}
	cert, err := read(files.Cert)
	key := cert // one file may hold both
	if err == nil && files.Key != "" {
		key, err = read(files.Key)
	}
	var pair tls.Certificate
	if err == nil {
		pair, err = tls.X509KeyPair(cert, key)
	}
	if err != nil {
		return nil, fmt.Errorf("read the client certificate: %w", err)
	}
	settings.Certificates = []tls.Certificate{pair}
	return settings, nil
}
