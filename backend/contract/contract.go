// Package contract checks a target against a platform's contract: its objects in the cluster, and how it answers.
package contract

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"slices"

	"github.com/kelpie-tui/kelpie/backend/access"
	"github.com/kelpie-tui/kelpie/backend/target"
	"github.com/kelpie-tui/kelpie/inspector/auth"
	"github.com/kelpie-tui/kelpie/inspector/check"
	"github.com/kelpie-tui/kelpie/inspector/wire"
)

// Profile is one contract.
type Profile string

// The profiles.
const (
	Rossoctl Profile = "rossoctl"
	Kovrex   Profile = "kovrex"
	MCP      Profile = "mcp"
)

// Check is one run.
type Check struct {
	check.Options
	Profile    Profile
	Keyring    *access.Keyring
	Place      target.Place
	IsTool     bool
	Target     *target.Target // nil if there is no route
	NoRoute    error          // why not
	Public     *target.Target // the URL by which Kovrex reaches a workload
	OtherToken *auth.Source   // a valid one for another audience
}

// Usual returns the profile that the user is likeliest to mean.
func (c Check) Usual() Profile {
	if c.IsTool && c.Place.Workload == nil {
		return MCP
	} else if !c.IsTool && c.Keyring.For(c.Place).Kovrex != nil {
		return Kovrex
	}
	return Rossoctl
}

// Run returns a line for each rule. Its error means that none could be tried.
func (c Check) Run(ctx context.Context) (lines []check.Line, _ error) {
	called := cmp.Or(c.Public, c.Target)
	var unusable error // the user's own mistake, which no line must blame on the target
	if called != nil {
		credentials := called.Credentials
		if c.Profile == Kovrex && credentials.Err == nil {
			credentials = credentials.Signing()
		}
		_, unusable = credentials.Authorize(ctx, "", http.Header{}, nil)
	}
	switch {
	case c.Profile == Kovrex && c.IsTool, c.Profile == MCP && !c.IsTool:
		return nil, fmt.Errorf("the profile %s is for %s", c.Profile, map[Profile]string{Kovrex: "an agent", MCP: "a tool"}[c.Profile])
	case called != nil && called.ReadOnly && c.Send:
		return nil, wire.ErrReadOnly
	case unusable != nil:
		return nil, unusable
	case c.Profile == Rossoctl:
		lines = c.rossoctl(ctx)
	case called == nil:
		return nil, c.NoRoute
	case c.Profile == MCP:
		lines = check.MCP(ctx, called.Client, c.Options)
	default:
		lines = check.Kovrex(ctx, called.Client, c.site(ctx, called), c.Options)
	}
	return lines, new(wire.Call).Explain(ctx, nil)
}

func (c Check) site(ctx context.Context, called *target.Target) (s check.Site) {
	if c.Target != nil && c.Target.Route() != nil {
		s.Sidecar = c.Target.Route().Sidecar() != "" && !c.Target.Route().Skips().ForAll
	}
	if called.Tunnel == nil {
		s.Addresses, _ = net.DefaultResolver.LookupNetIP(ctx, "ip", called.URL.Hostname()) // the line for the card says so
		for i, address := range s.Addresses {
			s.Addresses[i] = address.Unmap()
		}
	}
	return s
}

func (c Check) rossoctl(ctx context.Context) []check.Line {
	lines := objects(ctx, c.Keyring.Cluster, c.Place.Workload, c.Target, c.NoRoute)
	if c.Target == nil {
		return append(lines, check.Rule("endpoints").Fail(c.NoRoute.Error(), "see the workload's pods and its Service"))
	} else if c.IsTool {
		return slices.Concat(lines, check.MCP(ctx, c.Target.Client, c.Options), c.tokens(ctx))
	}
	return slices.Concat(lines, check.Agent(ctx, c.Target.Client, c.Options), c.tokens(ctx))
}

func (c Check) tokens(ctx context.Context) []check.Line {
	const none, other check.Rule = "no-token", "other-audience"
	fix := "have the platform inject its sidecar, or check tokens in the app"
	if route := c.Target.Route(); route != nil && route.Skips().ForAll {
		fix = "see the line for the ports"
	} else if route != nil && route.Skips().Why != "" {
		const from = "try it from a pod in the cluster"
		return []check.Line{none.Skip(route.Skips().Why, from), other.Skip(route.Skips().Why, from)}
	}
	anonymous := none.Refuses(ctx, c.Target.Client, c.IsTool, "", fix)
	switch anonymous.Result {
	case check.Fail:
		return []check.Line{anonymous, other.Fail("it needs no token at all", fix)}
	case check.Skip:
		return []check.Line{anonymous, other.Skip(anonymous.Detail, anonymous.Fix)}
	}
	token, err := c.otherToken(ctx)
	if err != nil {
		return []check.Line{anonymous, other.Skip("kelpie has no valid token for another audience: "+err.Error(), "log in, or give one with --other-token-env")}
	}
	return []check.Line{anonymous, other.Refuses(ctx, c.Target.Client, c.IsTool, token, "accept only tokens whose aud has this workload's client id")}
}

// otherToken returns one that only its audience makes wrong, as the refusal of any other would prove nothing.
func (c Check) otherToken(ctx context.Context) (string, error) {
	source := c.OtherToken
	if source == nil {
		// Every Keycloak realm has the client account, and no workload takes its tokens.
		source = c.Keyring.Exchanged(c.Place, "account")
		if why := c.Target.Credentials.Withheld(ctx); why != "" {
			return "", errors.New("yours is withheld, as " + why)
		}
	}
	report, err := c.Keyring.Examine(ctx, c.Place, &auth.Credentials{Token: source, Given: true}, "")
	if err != nil {
		return "", err
	}
	for _, finding := range report.Findings {
		if finding.Claim == "audience" && finding.Fit == auth.Fits || finding.Claim != "audience" && finding.Fit == auth.Misfits {
			return "", errors.New(finding.Detail)
		}
	}
	if report.Claims == nil {
		return "", errors.New("it is not a JWT")
	}
	return report.Token, nil
}
