package logs

import (
	"strings"
	"testing"
)

func TestLevels(t *testing.T) {
	for level, lines := range map[Level][]string{
		Error: {
			`HTTP Request: POST http://llm/v1 "HTTP/1.1 503 Service Unavailable"`, `10.0.0.1 - "POST / HTTP/1.1" 500 Internal Server Error`, "httpx.ReadTimeout: timed out",
			"httpx.ConnectTimeout", "asyncio.exceptions.TimeoutError", "error: boom", "E0102 15:04:05.000000 1 main.go:1] no", `{"level":50,"msg":"no"}`,
		},
		Warning: {`HTTP Request: POST http://llm/v1 "HTTP/1.1 429 Too Many Requests"`, "W0102 15:04:05.000000 1 main.go:1] hm", `{"level":40}`},
		Info:    {`HTTP Request: POST http://llm/v1 "HTTP/1.1 200 OK"`, "I0102 15:04:05.000000 1 main.go:1] fine", "set the readTimeout", "0 errors", ""},
	} {
		for _, line := range lines {
			if got := LevelOf(line); got != level {
				t.Errorf("%q is %s, want %s", line, got, level)
			}
		}
	}
}

func TestAKeyOverSeveralLinesIsMasked(t *testing.T) {
	body := strings.Repeat("MIIE", 16)
	var c cleaner
	var got []string
	for _, line := range []string{"key: -----BEGIN EC PRIVATE KEY-----", body, "DEBUG " + body, "ab==", "-----END EC PRIVATE KEY-----", "\x1b[32mINFO\x1b[0m", "-----BEGIN PRIVATE KEY-----", "INFO cut short", "next"} {
		got = append(got, c.clean(line))
	}
	const want = "key: -----BEGIN EC PRIVATE KEY-----|••••••|DEBUG ••••••|••••••|-----END EC PRIVATE KEY-----|INFO|-----BEGIN PRIVATE KEY-----|INFO cut short|next"
	if strings.Join(got, "|") != want {
		t.Errorf("got %q", got)
	}
}
