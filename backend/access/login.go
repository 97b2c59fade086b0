package access

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/kelpie-tui/kelpie/backend/fleet"
	"github.com/kelpie-tui/kelpie/backend/platform"
	"github.com/kelpie-tui/kelpie/backend/target"
	"github.com/kelpie-tui/kelpie/inspector/auth"
	"github.com/kelpie-tui/kelpie/inspector/mcp"
	"github.com/kelpie-tui/kelpie/inspector/wire"
	"github.com/kelpie-tui/kelpie/internal/config"
	"github.com/kelpie-tui/kelpie/internal/words"
)

// Login logs in for a place, and stores the tokens. The zero Place is the cluster.
// A cluster's issuer, or one that is named, gets the device flow, and an MCP server at a URL the flow that it asks for.
func (k *Keyring) Login(ctx context.Context, p target.Place, prompt func(auth.Prompt)) error {
	settings, unclear := k.settings(p)
	client, err := k.client(settings)
	if err = cmp.Or(unclear, err); err != nil {
		return err
	}
	if p.URL != nil {
		refusal, err := k.challenge(ctx, p)
		if refusal != nil {
			return (&auth.BrowserLogin{Client: client, Resource: p.URL, Store: k.Store(p), Port: k.CallbackPort, Prompt: prompt}).Answer(ctx, refusal)
		} else if client.Issuer == "" {
			return err
		}
	} else if client.Issuer == "" {
		if client.Issuer, err = k.findIssuer(ctx, p); err != nil {
			return err
		}
	}
	// The platform names its public client after its realm. A client with a secret is for exchanges, unless the flags give it.
	if client.ID == "" || client.Secret != nil && k.flagsFor(p).OAuth.ClientSecret == (config.Secret{}) {
		client.ID, client.Secret = path.Base(strings.TrimSuffix(client.Issuer, "/")), nil
	}
	login, err := client.DeviceLogin(ctx, prompt)
	if err != nil {
		return err
	}
	return k.Store(p).Save(ctx, login)
}

// challenge returns an MCP server's demand for OAuth, or says why there is none.
func (k *Keyring) challenge(ctx context.Context, p target.Place) (*auth.Refusal, error) {
	t, err := target.FromURL(p.URL.String(), target.Options{Credentials: func(p target.Place) *auth.Credentials {
		own := k.For(p)
		return &auth.Credentials{TLS: own.TLS, Err: own.Err}
	}})
	if err != nil {
		return nil, err
	}
	defer t.Close()
	session, err := mcp.Connect(ctx, t.Client, mcp.Options{})
	if err == nil {
		defer session.Close()
		_, err = session.List(ctx, mcp.Tools)
	}
	if refused, ok := errors.AsType[*wire.HTTPError](err); ok && refused.Refusal.Challenges() {
		return refused.Refusal, nil
	}
	return nil, fmt.Errorf("it is no MCP server that asks for OAuth (%w); name its issuer with --issuer", cmp.Or(err, errors.New("it answers without a token")))
}

// findIssuer returns the one issuer that the workload's namespace trusts, or that those in view do.
func (k *Keyring) findIssuer(ctx context.Context, p target.Place) (string, error) {
	namespaces := k.Cluster.Namespaces
	if p.Workload != nil {
		namespaces = []string{p.Workload.Namespace}
	} else if len(namespaces) == 0 {
		snapshot, err := k.Cluster.Read(ctx, fleet.Scope{NoReports: true, NoPolicies: true})
		if err != nil {
			return "", err
		}
		for _, w := range snapshot.Workloads {
			namespaces = append(namespaces, w.Namespace)
		}
		namespaces = slices.Compact(slices.Sorted(slices.Values(namespaces)))
	}
	trusting := map[string]string{}
	var failure error
	for _, namespace := range namespaces {
		issuer, err := platform.Issuer(ctx, k.Cluster.Client, namespace)
		if failure = cmp.Or(failure, err); issuer != "" {
			trusting[issuer] = issuer + " in " + namespace
		}
	}
	switch len(trusting) {
	case 0:
		return "", fmt.Errorf("%w; name it with --issuer", cmp.Or(failure, fmt.Errorf("no ConfigMap authbridge-config in %s names an issuer", fleet.Where(namespaces))))
	case 1:
		return slices.Collect(maps.Keys(trusting))[0], nil
	}
	return "", fmt.Errorf("the namespaces trust different issuers (%s); choose with -n or --issuer", words.Some(slices.Sorted(maps.Values(trusting)), 4))
}

// Logout removes a login. unrevoked is why its issuer may still honour a copy.
func (k *Keyring) Logout(ctx context.Context, p target.Place, store auth.Store) (unrevoked, err error) {
	settings := k.Credentials
	if p.URL != nil || k.Cluster.Client != nil {
		settings, _ = k.settings(p) // the login goes whichever is meant
	}
	client, _ := k.client(settings) // without its CA, the issuer is not told
	return store.Logout(ctx, client)
}

// Report is what a place would be sent, beside what it needs.
type Report struct {
	Source   string         `json:"source"`
	Present  bool           `json:"present"`
	Claims   *auth.Claims   `json:"claims"` // null if the token is not a JWT
	Findings []auth.Finding `json:"checks"`
	Withheld string         `json:"withheld,omitempty"`
	Lapse    string         `json:"lapse,omitempty"`

	Token string    `json:"-"`
	Need  auth.Need `json:"-"`
}

// Fits reports whether there is a token, and nothing known stands against it.
func (r *Report) Fits() bool {
	return r.Present && r.Withheld == "" && !slices.ContainsFunc(r.Findings, func(f auth.Finding) bool { return f.Fit == auth.Misfits })
}

// Examine gets the token for a place, and compares it with the place's need. A token among the user's own headers wins, as in a call.
func (k *Keyring) Examine(ctx context.Context, p target.Place, c *auth.Credentials, own string) (*Report, error) {
	source := cmp.Or(auth.Bearer(c.Headers["Authorization"]), c.Tokens(), auth.Fixed("nowhere", ""))
	if own != "" {
		source = auth.Bearer(auth.Fixed("your Authorization header", own))
	}
	token, err := source.Get(ctx, nil)
	r := &Report{Source: source.Name, Token: token, Present: token != "", Claims: auth.Decode(token), Need: k.Need(ctx, p)}
	if errors.Is(err, auth.ErrLapsed) {
		r.Lapse, err = err.Error(), nil
	}
	if r.Present && own == "" && !c.Given {
		r.Withheld = c.Withheld(ctx)
	}
	if r.Claims != nil {
		if r.Findings = r.Claims.Against(r.Need, time.Now()); p == (target.Place{}) {
			r.Findings = r.Findings[:1] // there is no target to fit
		}
	}
	return r, cmp.Or(c.Err, err)
}
