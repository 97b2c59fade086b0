package secret

import (
	"strings"
	"testing"
)

func TestScrub(t *testing.T) {
	for text, want := range map[string]string{
		"Authorization: Bearer abc.def-12345":                              "Authorization: Bearer *",
		"got eyJhbGciOiJ.eyJzdWIiOiJ4In0.c2ln here":                        "got * here",
		"using sk-proj-0123456789abcdef.":                                  "using *.",
		"postgres://app:hunter2@db:5432/x":                                 "postgres://app:*@db:5432/x",
		`{"client_secret": "hunter2", "user": "app"}`:                      `{"client_secret": "*", "user": "app"}`,
		"GET /v1?api_key=hunter2&q=rain":                                   "GET /v1?api_key=*&q=rain",
		"AWS_SECRET_ACCESS_KEY=hunter2 SECRET_KEY=hunter2 DB_PASS=hunter2": "AWS_SECRET_ACCESS_KEY=* SECRET_KEY=* DB_PASS=*",
		"Cookie: session=abc; theme=dark\nAuthorization: Token abcd":       "Cookie: *\nAuthorization: Token *",
		"-----BEGIN EC PRIVATE KEY-----\nMHcC\nAQEE\n-----END":             "-----BEGIN EC PRIVATE KEY-----*-----END",
		"A basic understanding. Basic YWRhOnNlY3JldA==":                    "A basic understanding. Basic *",
		"http://tools:8000/mcp used 120 tokens in total.":                  "http://tools:8000/mcp used 120 tokens in total.",
	} {
		if got := strings.ReplaceAll(Scrub(text), Masked, "*"); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestNamed(t *testing.T) {
	for name, want := range map[string]bool{"X-Api-Key": true, "DB_PASSWORD": true, "DB_PASS": true, "BYPASS_CACHE": false, "KEYCLOAK_CLIENT_SECRET": true, "KEYCLOAK_URL": false, "Accept": false} {
		if Named(name) != want {
			t.Errorf("Named(%s) is %t", name, !want)
		}
	}
}
