package config

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net/textproto"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// Credentials say how to authenticate to a target. They name where each secret is, and hold none.
type Credentials struct {
	Headers      map[string]Header `yaml:"headers"`
	Token        Secret            `yaml:"token"`
	OAuth        OAuth             `yaml:"oauth"`
	KovrexSecret Secret            `yaml:"kovrexSecret"`
	TLS          TLS               `yaml:"tls"`
	// Displaced is the token that a client's secret has won over. It is still the one to exchange.
	Displaced Secret `yaml:"-"`
}

// Secret is where a secret is read from: one of the three.
type Secret struct {
	Env     string `yaml:"env"`
	File    string `yaml:"file"`
	Command string `yaml:"command"`
}

// Header is a header's value: plain text, or where to read it.
type Header struct {
	Text string
	Secret
	Public bool // what is read is no secret
}

// UnmarshalYAML implements yaml.Unmarshaler. A value in place of a source is refused without quoting it.
func (s *Secret) UnmarshalYAML(node *yaml.Node) error {
	if node.Kind == yaml.MappingNode && len(node.Content) == 2 && node.Content[1].Value != "" {
		if field := map[string]*string{"env": &s.Env, "file": &s.File, "command": &s.Command}[node.Content[0].Value]; field != nil {
			*field = node.Content[1].Value
			return nil
		}
	}
	return fmt.Errorf("line %d: say where the secret is, with one of {env: NAME}, {file: PATH} and {command: LINE}", node.Line)
}

// UnmarshalYAML implements yaml.Unmarshaler.
func (h *Header) UnmarshalYAML(node *yaml.Node) error {
	if node.Kind == yaml.ScalarNode {
		if h.Text = node.Value; regexp.MustCompile(`\$[{(]\w|(^| )\$[A-Z_]+$`).MatchString(h.Text) {
			return fmt.Errorf("line %d: no variable is expanded here; write {env: NAME}, or use token for a bearer token", node.Line)
		}
		return nil
	}
	for i := 0; i+1 < len(node.Content); i += 2 {
		if node.Content[i].Value == "secret" && node.Content[i+1].Value == "false" {
			h.Public, node = true, &yaml.Node{Kind: node.Kind, Line: node.Line, Content: slices.Concat(node.Content[:i], node.Content[i+2:])}
		}
	}
	return h.Secret.UnmarshalYAML(node)
}

// OAuth is an issuer and a client of it. With a secret, the client can get tokens by itself.
type OAuth struct {
	Issuer       string   `yaml:"issuer"`
	ClientID     string   `yaml:"clientId"`
	ClientSecret Secret   `yaml:"clientSecret"`
	Scopes       []string `yaml:"scopes"`
	AllowHTTP    bool     `yaml:"allowHTTP"` // for an issuer beyond this machine
}

// TLS names PEM files.
type TLS struct {
	CA   string `yaml:"ca"`
	Cert string `yaml:"cert"`
	Key  string `yaml:"key"`
}

// Namespace holds the settings for one namespace of a context.
type Namespace struct {
	Credentials Credentials `yaml:"credentials"`
}

// Target is a URL, or a workload of a context, under a name.
type Target struct {
	URL         string      `yaml:"url"`
	Protocol    string      `yaml:"protocol"` // of a URL
	Workload    string      `yaml:"workload"`
	Context     string      `yaml:"context"`
	Credentials Credentials `yaml:"credentials"`
}

func (t Target) check() error {
	switch {
	case (t.URL == "") == (t.Workload == ""):
		return errors.New("it needs either a url or a workload")
	case t.URL != "" && !strings.HasPrefix(t.URL, "http://") && !strings.HasPrefix(t.URL, "https://"):
		return errors.New("its url must start with http:// or https://")
	case t.Workload != "" && (t.Context == "" || !strings.Contains(t.Workload, "/") && t.Workload != "@gateway"):
		return errors.New("a workload is given as NAMESPACE/NAME, with its context, so that its credentials go to no namesake")
	case t.Protocol != "" && t.Protocol != "a2a" && t.Protocol != "mcp":
		return errors.New("its protocol must be a2a or mcp")
	}
	return nil
}

// Over returns c with its gaps filled from base. A client's secret stays with its own id and issuer.
// A token and an Authorization header are one setting.
func (c Credentials) Over(base Credentials) Credentials {
	headers := map[string]Header{}
	take := func(from map[string]Header) {
		for _, name := range slices.Sorted(maps.Keys(from)) {
			headers[textproto.CanonicalMIMEHeaderKey(name)] = from[name]
		}
	}
	if take(base.Headers); c.Token != (Secret{}) || c.OAuth.ClientSecret != (Secret{}) {
		delete(headers, "Authorization")
	}
	take(c.Headers)
	if c.Headers, c.Displaced = headers, cmp.Or(c.Displaced, base.Token, base.Displaced); c.OAuth.ClientSecret == (Secret{}) {
		c.Token = cmp.Or(c.Token, base.Token)
	}
	c.KovrexSecret, c.TLS.CA = cmp.Or(c.KovrexSecret, base.KovrexSecret), cmp.Or(c.TLS.CA, base.TLS.CA)
	if c.TLS.Cert == "" {
		c.TLS.Cert, c.TLS.Key = base.TLS.Cert, base.TLS.Key
	}
	if own := &c.OAuth; cmp.Or(own.Issuer, base.OAuth.Issuer) == base.OAuth.Issuer {
		if own.Issuer, own.AllowHTTP = base.OAuth.Issuer, own.AllowHTTP || base.OAuth.AllowHTTP; own.ClientID == "" {
			own.ClientID, own.ClientSecret = base.OAuth.ClientID, cmp.Or(own.ClientSecret, base.OAuth.ClientSecret)
		}
		if own.Scopes == nil {
			own.Scopes = base.OAuth.Scopes
		}
	}
	return c
}

// CredentialsIn returns those for a namespace of a context.
func (f *File) CredentialsIn(context, namespace string) Credentials {
	return f.Contexts[context].Namespaces[namespace].Credentials.Over(f.Contexts[context].Credentials)
}

func (c *Credentials) locate(locate func(...*string)) {
	locate(&c.Token.File, &c.OAuth.ClientSecret.File, &c.KovrexSecret.File, &c.TLS.CA, &c.TLS.Cert, &c.TLS.Key)
	for name, header := range c.Headers {
		locate(&header.File)
		c.Headers[name] = header
	}
}
