package card

import (
	"net/netip"
	"net/url"
	"slices"
	"strings"

	"github.com/kelpie-tui/kelpie/internal/jsondoc"
)

// kovrex reports whether the card is written for Kovrex's gateway, which is A2A 0.1 with schemas.
func (c *Card) kovrex() bool { return c.Dialect == V01 }

func (c *Card) rules() string {
	if c.Dialect == Unknown {
		return "A2A"
	}
	return "A2A " + string(c.Dialect)
}

// requireByDialect reports the fields that the card's own generation requires and it lacks.
func (r *reader) requireByDialect(top object) {
	c := r.card
	top.require(c.rules(), "name", "version", "capabilities", "skills")
	if c.kovrex() {
		top.require("Kovrex", "description")
		if c.Version != "" && !semanticVersion(c.Version) {
			r.problem("version", "is %q; Kovrex requires a semantic version such as 1.2.0", c.Version)
		}
	} else {
		top.require(c.rules(), "description", "defaultInputModes", "defaultOutputModes")
	}
	// The layout decides where the address belongs: a 1.0 card may offer only a 0.3 interface.
	switch listed := top.get("supportedInterfaces"); {
	case listed.Is(jsondoc.Array) && listed.Empty():
		r.problem("supportedInterfaces", "is empty, so the card gives no address")
	case c.Dialect == V10:
		top.require(c.rules(), "supportedInterfaces")
	case listed == nil:
		top.require(c.rules(), "url")
	}
}

func (r *reader) requireOfSkill(entry object, skill Skill) {
	c := r.card
	entry.require(c.rules(), "id", "name")
	if !c.kovrex() {
		entry.require(c.rules(), "description", "tags")
		return
	}
	entry.require("Kovrex", "description", "inputSchema", "outputSchema")
	if strings.Trim(skill.ID, "abcdefghijklmnopqrstuvwxyz0123456789_") != "" {
		r.problem(entry.at("id"), "is %q; Kovrex requires snake_case", skill.ID)
	}
}

func semanticVersion(version string) bool {
	core := version[:strings.IndexAny(version+"-", "-+")]
	parts := strings.Split(core, ".")
	return len(parts) == 3 && !slices.ContainsFunc(parts, func(p string) bool { return p == "" || strings.Trim(p, "0123456789") != "" })
}

// lintAddresses reports the URLs that are of no use to a client, wherever the card came from.
func (r *reader) lintAddresses() {
	for _, i := range r.card.Interfaces {
		switch u, err := url.Parse(i.URL); {
		case i.Binding == GRPC: // a bare host and port is usual
		case err != nil || u.Opaque != "" || strings.ContainsAny(i.URL, "{}<>"):
			r.problem(i.field, "is %q, which is not a URL", i.URL)
		case u.Host == "":
			r.problem(i.field, "is the relative address %q; it is resolved against where the card came from, which most clients do not do", i.URL)
		case unspecified(u.Hostname()):
			r.problem(i.field, "is %s, an address to listen on; no client can connect to it", i.URL)
		}
	}
}

// AddressProblems returns the problems with the card's addresses.
func (c *Card) AddressProblems() []Problem {
	fields := map[string]bool{}
	for _, i := range c.Interfaces {
		fields[i.field] = true
	}
	return slices.DeleteFunc(slices.Clone(c.Problems), func(p Problem) bool { return !fields[p.Field] })
}

func unspecified(host string) bool {
	ip, err := netip.ParseAddr(host)
	return err == nil && ip.IsUnspecified()
}

// LintHosts adds a problem for each address that is on none of the hosts where the card is really served.
func (c *Card) LintHosts(hosts []string) {
	r := reader{card: c}
	for _, i := range c.Interfaces {
		u, err := url.Parse(i.URL)
		if err != nil || u.Host == "" || unspecified(u.Hostname()) || len(hosts) == 0 {
			continue
		}
		if host := strings.TrimSuffix(strings.ToLower(u.Hostname()), "."); !slices.Contains(hosts, host) {
			r.problem(i.field, "names %s, but the card is served at %s; other clients will go there, and kelpie does not", u.Host, hosts[0])
		}
	}
}
