// Package secret keeps tokens and passwords out of what kelpie shows and saves.
package secret

import (
	"regexp"
	"slices"
	"strings"
	"sync"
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

// Values are secrets that are known exactly.
type Values []string

// Add takes note of a secret, unless it is so short that it would be found in ordinary text.
func (v *Values) Add(value string) {
	if len(value) >= 8 {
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
		regexp.MustCompile(`(?i)(\b(?:bearer|basic) )[\w.~+/=-]{8,}()`),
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
	for _, shape := range shapes() {
		text = shape.ReplaceAllString(text, "${1}"+Masked+"${2}")
	}
	return text
}
