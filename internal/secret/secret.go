// Package secret keeps tokens and passwords out of what kelpie shows and saves.
package secret

import (
	"bytes"
	"errors"
	"io"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/go-json-experiment/json/jsontext"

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

// InHeader reports whether a header or a query parameter is likely to hold a secret, by its name or its value.
func InHeader(name, value string) bool {
	name = strings.ToLower(name)
	return Named(name) && !strings.Contains(name, "idempotency") || slices.Contains(strings.Split(name, "-"), "auth") ||
		Token(value) != value && name != "www-authenticate" || strings.HasPrefix(value, "eyJ")
}

// MaskHeader returns a copy of the headers with their secrets hidden.
func MaskHeader(header http.Header) http.Header {
	header = header.Clone()
	for name, values := range header {
		for i, value := range values {
			if InHeader(name, value) {
				values[i] = strings.TrimSuffix(value, Token(value)) + Masked
			}
		}
	}
	return header
}

// Values are secrets that are known exactly.
type Values []string

// Add takes note of a secret, unless it is so short that it would be found in ordinary text.
func (v *Values) Add(value string) {
	if len(value) >= 8 && !slices.Contains(*v, value) {
		// The longest come first, or one that another starts with would leave the other's end in sight.
		at, _ := slices.BinarySearchFunc(*v, value, func(known, value string) int { return len(value) - len(known) })
		*v = slices.Insert(slices.Clip(*v), at, value) // readers may still hold the old slice
	}
}

// Mask hides the values wherever text holds them.
func (v Values) Mask(text string) string {
	for _, value := range v {
		text = strings.ReplaceAll(text, value, Masked)
	}
	return text
}

// MaskJSON is Mask for a document, which stays valid. It returns data itself if that holds no secret.
func (v Values) MaskJSON(data []byte) []byte {
	// Some encoders escape the / + and = of base64, so any escape may be part of a secret.
	if !slices.ContainsFunc(v, func(value string) bool {
		return bytes.Contains(data, []byte(value)) || bytes.Contains(data, []byte(`\`))
	}) {
		return data
	}
	var out []byte
	decoder, copied := jsontext.NewDecoder(bytes.NewBuffer(data), jsondoc.Lenient), 0
	for {
		start := int(decoder.InputOffset())
		token, err := decoder.ReadToken()
		switch {
		case errors.Is(err, io.EOF) && out == nil:
			return data
		case errors.Is(err, io.EOF):
			return append(out, data[copied:]...)
		case err != nil:
			return []byte(v.Mask(string(data)))
		}
		text := token.String()
		if masked := v.Mask(text); masked != text {
			start = len(data) - len(bytes.TrimLeft(data[start:], " \t\r\n,:"))
			out, _ = jsontext.AppendQuote(append(out, data[copied:start]...), masked) // it fails only on invalid UTF-8, which it replaces
			copied = int(decoder.InputOffset())
		}
	}
}

// Longest returns the length of the longest value.
func (v Values) Longest() (n int) {
	for _, value := range v {
		n = max(n, len(value))
	}
	return n
}

// Settled returns text without an end that may be the start of a secret, for text that is still arriving.
func (v Values) Settled(text string) string {
	for at := max(len(text)-v.Longest(), 0); at < len(text); at++ {
		if slices.ContainsFunc(v, func(value string) bool { return strings.HasPrefix(value, text[at:]) }) {
			return text[:at]
		}
	}
	return text
}

// shape is a form of secret. In its pattern, the first group is what comes before the secret and the second what comes after.
type shape struct {
	hints   []string // in lower case; text with none of them is spared the pattern, which is a hundred times slower
	pattern func() *regexp.Regexp
}

func shaped(hints, pattern string) shape {
	return shape{strings.Split(hints, ","), sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(pattern) })}
}

var shapes = []shape{
	shaped("bearer ,basic ", `(\b(?i:bearer|basic) )[\w.~+/=-]{8,}()`),
	shaped("eyj", `()\beyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*()`),
	shaped("sk-,kvx_,ghp_,gho_,ghu_,ghs_,ghr_,github_pat_,xox,akia", `()\b(?:sk-|kvx_|gh[pousr]_|github_pat_|xox[a-z]-|AKIA)[\w-]{12,}()`),
	shaped("@", `(://[^/\s:@"]*:)[^/\s@"]+(@)`),
	shaped("private key", `(-----BEGIN [A-Z ]*PRIVATE KEY-----)[^-]+()`),
	shaped("cookie,authorization", `(?i)(\b(?:cookie|authorization)\\?["']?: ?\\?["']?(?:bearer |basic |token )?)[^\r\n"'\\]{4,}()`),
	shaped("key,secret,token,pass", `(?i)((?:(?:api|access|private)[_-]?key|secret(?:[_-]?key)?|token|passw(?:or)?d|[_-]pass)\\?["']? ?[:=] ?\\?["']?)[^\s"'\\&,;{\[]{4,}()`),
}

// Scrub hides whatever has the shape of a secret, in text whose secrets are not known.
func Scrub(text string) string {
	lower := strings.ToLower(text)
	for i, s := range shapes {
		if !slices.ContainsFunc(s.hints, func(hint string) bool { return strings.Contains(lower, hint) }) {
			continue
		}
		text = s.pattern().ReplaceAllStringFunc(text, func(match string) string {
			// "A basic understanding" is prose.
			if _, word, _ := strings.Cut(match, " "); i == 0 && len(word) < 20 && strings.Trim(word[1:], "abcdefghijklmnopqrstuvwxyz.-") == "" {
				return match
			}
			return s.pattern().ReplaceAllString(match, "${1}"+Masked+"${2}")
		})
	}
	return text
}

// ScrubJSON is Scrub on each string of a document, which it changes. A string's name counts, as in "password": "…".
func ScrubJSON(root *jsondoc.Node) {
	for n := range root.All() {
		if isNamed(n) {
			n.Text = Masked
		} else if n.Kind == jsondoc.String {
			n.Text = Scrub(n.Text)
		}
	}
}

// Within returns the strings of these documents whose names say that they are secrets.
func Within(documents ...jsontext.Value) (values []string) {
	for _, document := range documents {
		if root, err := jsondoc.Parse(document); err == nil {
			for n := range root.All() {
				if isNamed(n) {
					values = append(values, n.Text)
				}
			}
		}
	}
	return values
}

// isNamed is stricter than Named, as data has keys and page tokens that are no secrets.
func isNamed(n *jsondoc.Node) bool {
	assignment := n.Name + "=12345678"
	return n.Str() != "" && Named(n.Name) && !strings.Contains(strings.ToLower(n.Name), "page") && Scrub(assignment) != assignment
}
