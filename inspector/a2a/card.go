package a2a

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"github.com/kelpie-tui/kelpie/card"
	"github.com/kelpie-tui/kelpie/inspector/wire"
	"github.com/kelpie-tui/kelpie/internal/textfile"
)

// Served is a card as an agent serves it. It may not be JSON; its Problems then say so.
type Served struct {
	*card.Card
	URL *url.URL

	client *wire.Client
}

// Shown returns the card with any secret that it repeats masked. That is no longer what was signed.
func (s *Served) Shown() *card.Card {
	masked := s.client.Log.Secrets().MaskJSON(s.Raw)
	if bytes.Equal(masked, s.Raw) {
		return s.Card
	}
	shown, _ := card.Parse(masked) // its Problems say what is wrong
	shown.LintHosts(s.client.Hosts)
	return shown
}

// ErrNoCard means that the endpoint answered, but with no card.
var ErrNoCard = errors.New("it serves no card")

// cardURLs returns where the card may be, in the order to try.
func cardURLs(base *url.URL) []*url.URL {
	if strings.HasSuffix(base.Path, ".json") {
		return []*url.URL{base}
	}
	prefixes := []*url.URL{base}
	if strings.Trim(base.Path, "/") != "" {
		// The URL may be the agent's own prefix, or its endpoint below a card at the root.
		prefixes = append(prefixes, base.ResolveReference(&url.URL{Path: "/"}))
	}
	var all []*url.URL
	for _, prefix := range prefixes {
		all = append(all, prefix.JoinPath("/.well-known/agent-card.json"), prefix.JoinPath("/.well-known/agent.json"))
	}
	return all
}

// FetchCard reads the card from the first well-known path that has it.
func FetchCard(ctx context.Context, client *wire.Client) (*Served, error) {
	var tried []string
	var page *Served
	for _, address := range cardURLs(client.URL) {
		served, err := fetch(ctx, client, &wire.Call{Limit: card.MaxSize, Script: wire.Script{Command: []string{"card"}}}, address)
		refused, answered := errors.AsType[*wire.HTTPError](err)
		switch {
		case err == nil && (served.IsJSON() || !bytes.HasPrefix(bytes.TrimSpace(served.Raw), []byte("<"))):
			return served, nil
		case err == nil:
			page = served // many web servers answer every path with a page
		case !answered:
			return nil, fmt.Errorf("fetch the card: %w", err)
		case refused.Response.Status != http.StatusNotFound && refused.Response.Status != http.StatusMethodNotAllowed:
			return nil, fmt.Errorf("fetch the card at %s: %w", address.Path, err)
		default:
			tried = append(tried, fmt.Sprintf("%s gave %d", address.Path, refused.Response.Status))
		}
	}
	if page != nil {
		return page, nil
	}
	return nil, fmt.Errorf("%w: %s", ErrNoCard, strings.Join(tried, ", "))
}

func fetch(ctx context.Context, client *wire.Client, call *wire.Call, address *url.URL) (*Served, error) {
	request, err := http.NewRequestWithContext(call.Track(ctx), http.MethodGet, address.String(), nil)
	if err != nil {
		return nil, err
	}
	request.Header.Set("Accept", "application/json")
	response, err := client.HTTP.Do(request)
	if err != nil {
		return nil, call.Explain(ctx, err)
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return nil, call.Explain(ctx, fmt.Errorf("it answered HTTP %s", response.Status))
	}
	raw, err := textfile.Read(response.Body, card.MaxSize)
	if err != nil {
		return nil, err
	}
	parsed, _ := card.Parse(raw) // a faulty card is still shown, and never blocks a call
	parsed.LintHosts(client.Hosts)
	return &Served{parsed, address, client}, nil
}
