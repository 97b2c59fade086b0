// Package access decides which of the user's credentials each target gets, and logs in.
package access

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/kelpie-tui/kelpie/backend/fleet"
	"github.com/kelpie-tui/kelpie/backend/sweep"
	"github.com/kelpie-tui/kelpie/backend/target"
	"github.com/kelpie-tui/kelpie/card"
	"github.com/kelpie-tui/kelpie/inspector/auth"
	"github.com/kelpie-tui/kelpie/internal/config"
	"github.com/kelpie-tui/kelpie/internal/words"
)

// verdictLife is how long the judgement of a target holds before a stored token goes there again.
const verdictLife = 5 * time.Second

// Flags are what the user has said for this run. They win over the config file.
type Flags struct {
	config.Credentials
	Named     []string // the targets of the config file that were asked for by name
	Anonymous bool     // send none of what is stored
	Force     bool     // send it even where it would be withheld
	Exchange  bool     // for each workload's own audience
	Audience  string   // or for this one
	// Prompt, if set, logs in whenever an MCP server at a URL asks for OAuth.
	Prompt       func(auth.Prompt)
	CallbackPort int
}

func (f Flags) exchanges() bool { return f.Exchange || f.Audience != "" }

// Keyring is the user's credentials. It is safe for concurrent use.
type Keyring struct {
	Flags
	// Subject is the Key of the one target that the Flags are for. Without one they are for all, and count as stored.
	Subject string
	File    *config.File
	Cluster fleet.Cluster // its Client is nil where there is none

	sources sync.Map // by what they read, so that a command runs once for a whole fleet
	choices sync.Map // by the place's key
}

func shared[K comparable](k *Keyring, key K, source *auth.Source) *auth.Source {
	if source == nil {
		return nil
	}
	kept, _ := k.sources.LoadOrStore(key, source)
	return kept.(*auth.Source)
}

func (k *Keyring) secret(from config.Secret) *auth.Source {
	return shared(k, from, auth.FromSecret(from))
}

func (k *Keyring) flagsFor(p target.Place) Flags {
	if k.Subject != "" && k.Subject != p.Key(k.Cluster.Client) {
		return Flags{}
	}
	return k.Flags
}

// settings returns those for a place: the flags, then its entry under targets, then its namespace's and its context's.
func (k *Keyring) settings(p target.Place) (_ config.Credentials, err error) {
	var stored config.Credentials
	if p.URL == nil {
		var namespace string
		if p.Workload != nil {
			namespace = p.Workload.Namespace
		}
		stored = k.File.CredentialsIn(k.Cluster.Context, namespace)
	}
	isOther := func(name string) bool { return !p.Is(k.File.Targets[name], k.Cluster.Client) }
	names, flags := slices.DeleteFunc(slices.Clone(k.Named), isOther), k.flagsFor(p)
	if len(names) == 0 {
		names = slices.DeleteFunc(slices.Collect(maps.Keys(k.File.Targets)), isOther)
	}
	if names = slices.Compact(slices.Sorted(slices.Values(names))); len(names) == 1 {
		stored = k.File.Targets[names[0]].Credentials.Over(stored)
	} else if len(names) > 1 && !flags.Anonymous {
		err = fmt.Errorf("the config file has it as %s; name the one whose credentials you mean", words.List(names))
	}
	if flags.Anonymous {
		stored = config.Credentials{TLS: config.TLS{CA: stored.TLS.CA}}
	}
	return flags.Credentials.Over(stored), err
}

// Store returns where the login for a place is kept: each URL has its own, and each cluster one.
func (k *Keyring) Store(p target.Place) auth.Store {
	if p.URL != nil {
		return auth.StoreOf(p.Key(nil), p.Key(nil))
	}
	// A context's name says nothing of its cluster: the same one is often given to the next.
	return auth.StoreOf(k.Cluster.Context+" "+k.Cluster.Server(), k.Cluster.Context)
}

func (k *Keyring) client(settings config.Credentials) (auth.Client, error) {
	o := settings.OAuth
	trusted, err := auth.LoadTLS(config.TLS{CA: settings.TLS.CA})
	return auth.Client{Issuer: o.Issuer, ID: o.ClientID, Secret: k.secret(o.ClientSecret), Scopes: o.Scopes, TLS: trusted, AllowHTTP: o.AllowHTTP}, err
}

// For returns the credentials of a place. It reads no secret yet.
func (k *Keyring) For(p target.Place) *auth.Credentials { return k.with(p, k.flagsFor(p)) }

func (k *Keyring) with(p target.Place, flags Flags) *auth.Credentials {
	settings, unclear := k.settings(p)
	choices, _ := k.choices.LoadOrStore(p.Key(k.Cluster.Client), new(auth.Choices))
	c := &auth.Credentials{
		Headers: map[string]*auth.Source{}, Shared: choices.(*auth.Choices),
		Kovrex: k.secret(settings.KovrexSecret), GivenKey: flags.KovrexSecret != config.Secret{} && k.Subject != "",
	}
	for name, header := range settings.Headers {
		c.Headers[name] = shared(k, struct {
			string
			config.Header
		}{name, header}, auth.FromHeader(name, header))
	}
	client, err := k.client(settings)
	c.TLS, c.Err = auth.LoadTLS(settings.TLS)
	if c.Err = cmp.Or(unclear, c.Err, err); c.Err != nil {
		return c
	} else if flags.exchanges() {
		settings.Token = cmp.Or(settings.Token, settings.Displaced)
	}
	c.Token, c.Given = k.token(p, flags, settings, client)
	if c.Given = c.Given && k.Subject != ""; flags.exchanges() {
		c.Token = k.exchanged(p, flags.Audience, client, cmp.Or(auth.Bearer(c.Headers["Authorization"]), c.Token))
		delete(c.Headers, "Authorization")
	}
	if c.Guard = k.guard(p); flags.Force && k.Subject != "" {
		c.Force()
	}
	return c
}

// token chooses among a named token, a login and the client's own. given is whether a flag names it.
func (k *Keyring) token(p target.Place, flags Flags, settings config.Credentials, client auth.Client) (_ *auth.Source, given bool) {
	type bearer config.Secret
	store, none := k.Store(p), config.Secret{}
	logsIn := flags.Prompt != nil && p.URL != nil
	ownFlags := flags.OAuth.ClientSecret != none && !flags.exchanges()
	switch {
	case settings.Token != none:
		return shared(k, bearer(settings.Token), auth.Bearer(auth.FromSecret(settings.Token))), flags.Token != none
	case logsIn:
		return (&auth.BrowserLogin{Client: client, Resource: p.URL, Store: store, Port: flags.CallbackPort, Prompt: flags.Prompt}).Source(), false
	case client.Secret != nil && (ownFlags || flags.Anonymous || !store.Exists()):
		return shared(k, fmt.Sprint(settings.OAuth), client.Own()), ownFlags
	case flags.Anonymous:
		return nil, false
	}
	return store.Source(client), false
}

func (k *Keyring) exchanged(p target.Place, audience string, client auth.Client, subject *auth.Source) *auth.Source {
	return client.Exchange(cmp.Or(subject, auth.Fixed("no token", "")), func(ctx context.Context) []string {
		if audience != "" {
			return []string{audience}
		}
		return k.Need(ctx, p).Audiences()
	})
}

// Exchanged returns the source of a place's token as exchanged for an audience, or for the place's own if that is "".
func (k *Keyring) Exchanged(p target.Place, audience string) *auth.Source {
	flags := k.flagsFor(p)
	flags.Exchange, flags.Audience = true, audience
	return k.with(p, flags).Token
}

// Need returns what a place asks of a token.
func (k *Keyring) Need(ctx context.Context, p target.Place) auth.Need {
	if p.Workload == nil {
		return auth.Need{}
	}
	return target.NeedOf(ctx, k.Cluster.Client, p.Workload)
}

func (k *Keyring) guard(p target.Place) func(context.Context) string {
	var mu sync.Mutex
	var verdict string
	var judged time.Time
	return func(ctx context.Context) string {
		mu.Lock()
		defer mu.Unlock()
		if time.Since(judged) > verdictLife {
			verdict = k.distrust(ctx, p, verdict)
			if ctx.Err() == nil {
				judged = time.Now()
			}
		}
		return verdict
	}
}

// distrust says why a place must not get a stored secret, or returns "". If the workload cannot be read now, the earlier verdict stands.
func (k *Keyring) distrust(ctx context.Context, p target.Place, earlier string) string {
	if p.URL != nil && auth.Exposed(ctx, p.URL) {
		return "it is plain HTTP, and not on this machine"
	} else if p.Workload == nil {
		return ""
	}
	w, _, err := k.Cluster.Find(ctx, p.Workload.Exact(), fleet.Scope{NoPolicies: true, Unlabelled: true})
	switch {
	case err != nil:
		return cmp.Or(earlier, "kelpie cannot tell whether it is to be trusted ("+err.Error()+")")
	case w.HasRecord(ctx, k.Cluster.Client):
		return "it is under quarantine"
	case w.Type == fleet.Agent && sweep.One(ctx, k.Cluster, w, target.Options{}).Workload.Signature.State == card.Failed:
		return "its card has failed"
	}
	return ""
}
