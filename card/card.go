// Package card reads, lints, compares and verifies A2A agent cards. It does no I/O.
package card

import (
	"cmp"
	"fmt"
	"net/url"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/kelpie-tui/kelpie/internal/jsondoc"
	"github.com/kelpie-tui/kelpie/internal/words"
)

// MaxSize is the largest card that is read, in bytes.
const MaxSize = 4 << 20

// Dialect is a generation of the A2A protocol.
type Dialect string

// The dialects, as major.minor.
const (
	V01     Dialect = "0.1"
	V02     Dialect = "0.2"
	V03     Dialect = "0.3"
	V10     Dialect = "1.0"
	Unknown Dialect = "unknown"
)

// The protocol bindings that A2A defines.
const (
	JSONRPC  = "JSONRPC"
	HTTPJSON = "HTTP+JSON"
	GRPC     = "GRPC"
)

// Card is all that could be read from an agent card of any generation.
type Card struct {
	Name         string       `json:"name"`
	Description  string       `json:"description,omitempty"`
	Version      string       `json:"version,omitempty"`
	Provider     string       `json:"provider,omitempty"`
	Dialect      Dialect      `json:"dialect"`
	Guessed      bool         `json:"dialectGuessed"` // the card declares no protocol version
	Interfaces   []Interface  `json:"interfaces"`     // best first
	Capabilities Capabilities `json:"capabilities"`
	InputModes   []string     `json:"inputModes"`
	OutputModes  []string     `json:"outputModes"`
	Security     []Scheme     `json:"security"`
	Skills       []Skill      `json:"skills"`
	Signatures   []Signature  `json:"signatures"`
	Problems     []Problem    `json:"problems"`
	Raw          []byte       `json:"-"`

	document *jsondoc.Node // the whole of Raw; nil when it is not JSON
	body     *jsondoc.Node // the card itself, inside any envelope
}

// Interface is one address at which the agent says it answers.
type Interface struct {
	URL     string  `json:"url"`
	Binding string  `json:"binding"`
	Dialect Dialect `json:"dialect"`
	Tenant  string  `json:"tenant,omitempty"`
	field   string
}

// Capabilities are the optional parts of A2A that the agent offers.
type Capabilities struct {
	Streaming         bool     `json:"streaming"`
	PushNotifications bool     `json:"pushNotifications"`
	ExtendedCard      bool     `json:"extendedCard"`
	Extensions        []string `json:"extensions"`
}

// Scheme is a way to authenticate that the card names.
type Scheme struct {
	Name     string `json:"name"`
	Kind     string `json:"kind"` // in words, such as "bearer token"
	Required bool   `json:"required"`
}

// Skill is one entry of the card's skills, however incomplete.
type Skill struct {
	ID           string         `json:"id"`
	Name         string         `json:"name"`
	Description  string         `json:"description,omitempty"`
	Tags         []string       `json:"tags,omitempty"`
	Examples     []string       `json:"examples,omitempty"`
	InputSchema  jsontext.Value `json:"inputSchema,omitzero"`
	OutputSchema jsontext.Value `json:"outputSchema,omitzero"`
}

// Title is the skill's name, or else its id.
func (s Skill) Title() string { return cmp.Or(s.Name, s.ID, "(unnamed)") }

// Problem is a fault in one field. An empty Field means the whole card.
type Problem struct {
	Field   string `json:"field"`
	Message string `json:"message"`
}

// Parse reads a card leniently: faults are listed in Problems, and never stop the rest from being read.
// The error is for a document that is too large or not JSON; the Card then holds only Raw and that problem.
func Parse(raw []byte) (*Card, error) {
	c := &Card{Raw: raw, Dialect: Unknown}
	var err error
	if len(raw) > MaxSize {
		err = fmt.Errorf("larger than the limit of %s", words.Size(MaxSize))
	} else {
		c.document, err = jsondoc.Parse(raw)
	}
	if err != nil {
		c.Problems = []Problem{{Message: err.Error()}}
		return c, err
	}
	c.body = c.document
	if inner := c.document.Get("agentCard"); inner.Is(jsondoc.Object) && (c.document.Get("name") == nil || attested(c.document)) {
		c.body = inner
	}
	(&reader{card: c}).read()
	return c, nil
}

// IsJSON reports whether the card could be parsed at all.
func (c *Card) IsJSON() bool { return c.document != nil }

// attested reports whether document is a Sigstore envelope, the only kind that the operator opens.
func attested(document *jsondoc.Node) bool {
	return document.Get("attestations") != nil || document.Get("verificationMaterial") != nil
}

// dialectOf reads major.minor from a declared protocol version.
func dialectOf(version string) Dialect {
	major, rest, _ := strings.Cut(strings.TrimPrefix(version, "v"), ".")
	minor, _, _ := strings.Cut(rest, ".")
	switch d := Dialect(major + "." + minor); d {
	case V01, V02, V03, V10:
		return d
	}
	return Unknown
}

// Path returns the path and query of the interface's URL. The host is left out on
// purpose: cards often name a wrong one, and a card must not choose where a token goes.
func (i Interface) Path() *url.URL {
	u, err := url.Parse(i.URL)
	if err != nil || u.Opaque != "" {
		return new(url.URL)
	}
	path := &url.URL{Path: u.Path, RawPath: u.RawPath, RawQuery: u.RawQuery}
	if u.Host != "" && u.Path == "" {
		path.Path = "/"
	}
	return path
}
