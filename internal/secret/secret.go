// Package secret keeps tokens and passwords out of what kelpie shows and saves.
package secret

import (
	"net/http"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/kelpie-tui/kelpie/internal/jsondoc"
)

// Masked stands in for a secret.
const Masked = "••••••"

var telltales = []string{"authorization", "cookie", "key", "token", "secret", "passw", "passphrase", "pwd", "credential", "signature"}

// Named reports whether a header, variable or flag of that name is likely to hold a secret.
func Named(name string) bool {
	name = strings.ReplaceAll(strings.ToLower(name), "keycloak", "")
	return slices.ContainsFunc(telltales, func(word string) bool { return strings.Contains(name, word) }) ||
		slices.Contains(strings.FieldsFunc(name, func(r rune) bool { return r == '_' || r == '-' }), "pass")
}

// Token returns a header's value without its scheme, which is no secret.
func Token(value string) string {
	if word, rest, ok := strings.Cut(value, " "); ok && (strings.EqualFold(word, "bearer") || strings.EqualFold(word, "basic")) {
		return rest
	}
	return value
}

// MaskHeader returns a copy of the headers with the values of those that are Named hidden.
func MaskHeader(header http.Header) http.Header {
	header = header.Clone()
	for name, values := range header {
		for i := 0; i < len(values) && Named(name); i++ {
			values[i] = strings.TrimSuffix(values[i], Token(values[i])) + Masked
		}
	}
	return header
}

// Values are secrets that are known exactly.
type Values []string

// Add takes note of a secret, unless it is so short that it would be found in ordinary text.
func (v *Values) Add(value string) {
	if len(value) >= 8 && !slices.Contains(*v, value) {
		*v = append(*v, value)
	}
}

// Mask hides the values wherever text holds them.
func (v Values) Mask(text string) string {
	for _, value := range v {
		text = strings.ReplaceAll(text, value, Masked)
	}
	return text
}

// In each shape, the first group is what comes before the secret and the second what comes after.
var shapes = sync.OnceValue(func() []*regexp.Regexp {
	return []*regexp.Regexp{
		regexp.MustCompile(`(\b(?i:bearer|basic) )[\w.~+/=-]{8,}()`),
		regexp.MustCompile(`()\beyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*()`),
		regexp.MustCompile(`()\b(?:sk-|kvx_|gh[pousr]_|github_pat_|xox[a-z]-|AKIA)[\w-]{12,}()`),
		regexp.MustCompile(`(://[^/\s:@"]*:)[^/\s@"]+(@)`),
		regexp.MustCompile(`(-----BEGIN [A-Z ]*PRIVATE KEY-----)[^-]+()`),
		regexp.MustCompile(`(?i)(\b(?:cookie|authorization)\\?["']?: ?\\?["']?(?:bearer |basic |token )?)[^\r\n"'\\]{4,}()`),
		regexp.MustCompile(`(?i)((?:(?:api|access|private)[_-]?key|secret(?:[_-]?key)?|token|passw(?:or)?d|[_-]pass)\\?["']? ?[:=] ?\\?["']?)[^\s"'\\&,;{\[]{4,}()`),
	}
})

// Scrub hides whatever has the shape of a secret, in text whose secrets are not known.
func Scrub(text string) string {
	for i, shape := range shapes() {
		text = shape.ReplaceAllStringFunc(text, func(match string) string {
			// "A basic understanding" is prose.
			if _, word, _ := strings.Cut(match, " "); i == 0 && len(word) < 20 && strings.Trim(word[1:], "abcdefghijklmnopqrstuvwxyz.-") == "" {
				return match
			}
			return shape.ReplaceAllString(match, "${1}"+Masked+"${2}")
		})
	}
	return text
}

// ScrubJSON is Scrub on each string of a document, which it changes. A string's name counts, as in "password": "…".
func ScrubJSON(n *jsondoc.Node) {
	if n.Kind == jsondoc.String {
		if n.Text = Scrub(n.Text); n.Text != "" && Scrub(n.Name+"=12345678") != n.Name+"=12345678" {
			n.Text = Masked
		}
	}
	for _, child := range n.Children {
		ScrubJSON(child)
	}
}
