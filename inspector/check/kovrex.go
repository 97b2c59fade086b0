package check

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"net/http"
	"net/netip"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/kelpie-tui/kelpie/card"
	"github.com/kelpie-tui/kelpie/inspector/a2a"
	"github.com/kelpie-tui/kelpie/inspector/auth"
	"github.com/kelpie-tui/kelpie/inspector/wire"
	"github.com/kelpie-tui/kelpie/internal/jsondoc"
	"github.com/kelpie-tui/kelpie/internal/words"
)

const kovrexOrigin = "https://gateway.kovrex.ai"

// Site is what is known of where an agent runs.
type Site struct {
	Addresses []netip.Addr // of its public URL's host; none through a tunnel
	Sidecar   bool         // callers from outside meet Rossoctl's sidecar
}

// local reports whether the way to the agent is none that Kovrex could take.
func (s Site) local() bool {
	return !slices.ContainsFunc(s.Addresses, func(a netip.Addr) bool { return !a.IsLoopback() })
}

// kovrex is one run of the checklist.
type kovrex struct {
	Options
	Site
	gateway *wire.Client // sends only the X-Kovrex headers
	signs   bool
	card    *card.Card
	agent   *a2a.Client
}

// Kovrex goes through Kovrex's deployment checklist, calling as its gateway would.
func Kovrex(ctx context.Context, c *wire.Client, site Site, o Options) []Line {
	k := &kovrex{Options: o, Site: site, gateway: c.As(c.Credentials.Signing())}
	grant, _ := k.gateway.Credentials.Authorize(ctx, "", http.Header{}, nil) // the lines then say that there is no secret
	k.signs = len(grant.Secrets) > 0
	var cardLine Line
	k.card, cardLine = Rule("card").fetchCard(ctx, k.gateway, "agent.json")
	k.agent = k.agentFor(k.gateway)
	unknown := probe(ctx, k.gateway, http.MethodPost, k.agent.Route().URL, getUnknownTask())
	lines := slices.Concat([]Line{cardLine}, k.fields(), []Line{k.reachable(cardLine), k.https(cardLine), k.cors(ctx), k.health(ctx), k.sidecar(unknown), k.errors(ctx)})
	sent, err := k.send(ctx)
	return append(append(lines, k.signature(ctx, unknown, err)), sent...)
}

func (k *kovrex) agentFor(c *wire.Client) *a2a.Client {
	agent := &a2a.Client{Wire: c}
	if k.card != nil {
		agent = a2a.WithCard(c, k.card, c.URL.JoinPath(".well-known/agent.json"))
	}
	agent.Choose(a2a.Choice{Dialect: card.V01, Binding: card.JSONRPC, NoStream: true})
	return agent
}

func (k *kovrex) fields() []Line {
	const fields, skills, address Rule = "card-fields", "skill-fields", "card-url"
	if k.card == nil {
		const why, fix = "there is no card", "serve one"
		return []Line{fields.Skip(why, fix), skills.Skip(why, fix), address.Skip(why, fix)}
	}
	root, _ := jsondoc.Parse(k.card.Raw) // the card has been read from it
	var missing []string
	var odd findings
	for _, name := range []string{"name", "description", "url", "version"} {
		if root.Get(name).Str() == "" {
			missing = append(missing, "it has no "+name)
		}
	}
	if version := root.Get("version").Str(); version != "" && !regexp.MustCompile(`^\d+\.\d+\.\d+([-+].+)?$`).MatchString(version) {
		missing = append(missing, fmt.Sprintf("its version %q is not semantic", words.Clip(version, 40)))
	}
	if len(k.card.Skills) == 0 {
		missing = append(missing, "it has no skills")
	}
	snakeCase := regexp.MustCompile(`^[a-z][a-z0-9]*(_[a-z0-9]+)*$`)
	for i, skill := range root.Get("skills").Items() {
		title := cmp.Or(words.Clip(skill.Get("id").Str(), 40), fmt.Sprint("skill ", i+1))
		for _, name := range []string{"id", "name", "description", "inputSchema", "outputSchema"} {
			switch value := skill.Get(name); {
			case value.Is(jsondoc.Null) || value.Is(jsondoc.String) && value.Text == "":
				odd.faults = append(odd.faults, title+" has no "+name)
			case name == "id" && !snakeCase.MatchString(value.Text):
				odd.faults = append(odd.faults, title+" is not in snake_case")
			case strings.HasSuffix(name, "Schema"):
				odd.judge("the "+name+" of "+title, value.JSON())
			}
		}
	}
	lines := []Line{
		fields.sum(findings{faults: missing}, "it has a name, a description, a url, a semantic version and skills", "add them to the card"),
		skills.sum(odd, "each skill has an id in snake_case, a name, a description and both schemas", "correct the card's skills"),
		address.Pass("the card's url is on this host"),
	}
	switch named, err := url.Parse(root.Get("url").Str()); {
	case err != nil || named.Scheme != "https" || named.Host == "":
		lines[2] = address.Fail(fmt.Sprintf("the card's url %q, which Kovrex forwards to, is not an HTTPS URL", words.Clip(root.Get("url").Str(), 100)), "put the agent's public URL there")
	case k.local():
		lines[2] = address.Skip("Kovrex will call "+named.Host+", which is not the way that kelpie took", givePublic)
	case !strings.EqualFold(named.Host, k.gateway.URL.Host):
		lines[2] = address.Fail("Kovrex will call "+named.Host+", as the card says, and not this host", "put the agent's public URL in the card")
	}
	if len(k.card.Skills) == 0 {
		lines[1] = skills.Skip("it has no skills", "add one")
	}
	return lines
}

const (
	notPublic  = "kelpie did not come by a public URL"
	givePublic = "give that URL, as the target or with --url"
)

func (k *kovrex) reachable(cardLine Line) Line {
	const r Rule = "reachable"
	switch {
	case k.local():
		return r.Skip(notPublic, givePublic)
	case slices.ContainsFunc(k.Addresses, func(a netip.Addr) bool { return a.IsPrivate() || !a.IsGlobalUnicast() }):
		return r.Fail("its host has the private address "+k.Addresses[0].String(), "give it a public one")
	case cardLine.Result == Fail:
		return r.Skip("its card did not come", "see the line for the card")
	}
	return r.Pass("it answers at the public address " + k.Addresses[0].String())
}

func (k *kovrex) https(cardLine Line) Line {
	const r Rule = "https"
	switch own := k.gateway.Credentials.TLS; {
	case k.local():
		return r.Skip(notPublic, givePublic)
	case k.gateway.URL.Scheme != "https":
		return r.Fail("it is plain HTTP", "serve it over HTTPS")
	case strings.Contains(cardLine.Detail, "tls: "):
		return r.Fail(cardLine.Detail, "use a certificate for this host from a public authority")
	case !slices.ContainsFunc(k.gateway.Log.Entries(), func(e *wire.Entry) bool { return e.Kind == wire.Response }):
		return r.Skip("it did not answer", "see the line for the card")
	case own != nil:
		return r.Warn("it speaks HTTPS, but kelpie had your own CA or certificate, and Kovrex has neither", "check again without them")
	}
	return r.Pass("its certificate is valid")
}

func (k *kovrex) cors(ctx context.Context) Line {
	const r Rule = "cors"
	if k.gateway.Tunnel != nil {
		return r.Skip(notPublic+", and an ingress may add it", givePublic)
	}
	a := probe(ctx, k.gateway, http.MethodOptions, k.agent.Route().URL, "", "Origin: "+kovrexOrigin, "Access-Control-Request-Method: POST")
	if allowed := a.Header.Get("Access-Control-Allow-Origin"); (allowed == kovrexOrigin || allowed == "*") && a.Status < http.StatusMultipleChoices {
		return r.Pass("it allows the origin " + allowed)
	} else if a.Status == 0 {
		return r.Skip(a.fault().Error(), "try again once it answers")
	}
	return r.Fail(fmt.Sprintf("a preflight from %s gets HTTP %d, and is not allowed", kovrexOrigin, a.Status), "answer OPTIONS with Access-Control-Allow-Origin for it")
}

func (k *kovrex) health(ctx context.Context) Line {
	const r Rule = "health"
	for _, name := range []string{"health", "healthz"} {
		if a := probe(ctx, k.gateway, http.MethodGet, k.gateway.URL.JoinPath(name).String(), ""); a.Status == http.StatusOK && a.json.Get("error") == nil {
			return r.Pass("/" + name + " answers")
		}
	}
	return r.Warn("neither /health nor /healthz answers", "Kovrex recommends a health endpoint, and names no path")
}

func bySidecar(a answer) bool { return a.json.Get("error").Str() == "auth.unauthorized" }

func (k *kovrex) sidecar(unknown answer) Line {
	const r Rule = "sidecar"
	switch {
	case bySidecar(unknown) || k.Sidecar && k.local():
		return r.Fail("Rossoctl's sidecar would refuse Kovrex's calls, which carry a signature and no token", "give Kovrex a way in that has no sidecar, and check the signature in the agent")
	case unknown.Status == 0:
		return r.Skip(unknown.fault().Error(), "try again once it answers")
	}
	return r.Pass("no sidecar turns away a call that has no token")
}

// turnedAway reports whether a request was refused for who sent it.
func turnedAway(err error) bool {
	return err != nil && (wire.Unauthorized(err) || !unreached(err) && regexp.MustCompile(`(?i)signature|unauthori[sz]ed|forbidden`).MatchString(err.Error()))
}

const giveSecret = "give the secret with --kovrex-secret-env"

func (k *kovrex) errors(ctx context.Context) Line {
	const r Rule = "errors"
	for _, request := range [][2]string{{"an unknown method", rpc(unknownID(), "{}")}, {"a body that is not JSON", "{"}} {
		a := probe(ctx, k.gateway, http.MethodPost, k.agent.Route().URL, request[1])
		if turnedAway(a.err) {
			return r.Skip(a.err.Error(), giveSecret)
		} else if !a.isRPC() || a.code() == "" {
			return r.Fail("for "+request[0]+", "+a.fault().Error(), "answer every fault with a JSON-RPC error that has a code and a message")
		}
	}
	return r.Pass("it answers an unknown method and broken JSON with JSON-RPC errors")
}

// signature takes the answers to a rightly signed probe, and to the task.
func (k *kovrex) signature(ctx context.Context, rightly answer, sent error) Line {
	const r Rule = "signature"
	right := rightly.err
	for _, key := range []*auth.Source{auth.Fixed("another secret", rand.Text()), nil} {
		forger, what := k.gateway.As(&auth.Credentials{Kovrex: key}), map[bool]string{true: "no", false: "a wrong"}[key == nil]
		wrongly := probe(ctx, forger, http.MethodPost, k.agent.Route().URL, getUnknownTask())
		refusal := wrongly.err
		// tasks/get is optional, and an agent may look at the method first.
		if wrongly.code() == "-32601" && !k.Send {
			return r.unsent()
		} else if wrongly.code() == "-32601" {
			refusal, right = k.agentFor(forger).Send(ctx, k.message(k.card)).Wait().Err, sent
		}
		if bySidecar(wrongly) || !turnedAway(refusal) && (unreached(refusal) || !wrongly.isRPC()) {
			return r.Skip(cmp.Or(refusal, wrongly.fault()).Error(), "try again once the agent itself answers")
		} else if !turnedAway(refusal) {
			return r.Fail("it takes a call with "+what+" signature", "compare X-Kovrex-Signature with the HMAC of the timestamp, a dot and the body, on every call")
		}
	}
	switch {
	case !k.signs:
		return r.Skip("it refuses a wrong signature, but may refuse the right one too", giveSecret)
	case turnedAway(right):
		return r.Fail("it also refuses the signature made with your secret", "check the secret, and hash the body's exact bytes; Kovrex's Python sample hashes b'…' if it is given bytes")
	case unreached(right) || !rightly.isRPC():
		return r.Skip("it refuses a wrong signature, but with the right one, "+cmp.Or(right, rightly.fault()).Error(), "try again once the agent itself answers")
	}
	return r.Pass("it refuses a wrong signature and none, and takes the right one")
}

// send also returns what came of its task.
func (k *kovrex) send(ctx context.Context) ([]Line, error) {
	const send, output Rule = "send", "output-schema"
	if !k.Send {
		return []Line{send.unsent(), output.unsent()}, nil
	}
	m := k.message(k.card)
	p := k.agent.Send(ctx, m).Wait()
	sent, fits := send.outcome(p, "answer tasks/send of A2A 0.1 at the card's url"), output.Pass("the reply's data fits the skill's outputSchema")
	if turnedAway(p.Err) && !k.signs {
		sent = send.Skip(p.Err.Error(), giveSecret)
	} else if turnedAway(p.Err) {
		sent = send.Fail(p.Err.Error(), "see the lines for the signature and the sidecar")
	}
	switch misfits, checked := k.agent.CheckReply(m, p.Task); {
	case p.State != a2a.Completed:
		fits = output.Skip("the task did not complete with an answer", "give one that the agent can do, with --data")
	case misfits != nil:
		fits = output.Fail(words.Some(misfits, 4), "make the reply and the schema agree")
	case !checked:
		fits = output.Skip("there is no data, or no outputSchema for it", "answer with a data part, and name its skill with --skill")
	}
	return []Line{sent, fits}, p.Err
}
