package logs

import (
	"strings"
	"testing"
)

func FuzzLines(f *testing.F) {
	f.Add("\x1b[32mINFO\x1b[0m started\nE0102 15:04:05 no", "DEBUG ")
	f.Add("-----BEGIN EC PRIVATE KEY-----\nab==\n-----END EC PRIVATE KEY-----", "")
	f.Fuzz(func(t *testing.T, earlier, prefix string) {
		body := strings.Repeat("MIIEvQ+/", 8)
		if strings.Contains(earlier+prefix, body[:8]) || strings.Contains(prefix, "\n") {
			t.Skip()
		}
		var c cleaner
		for line := range strings.SplitSeq(earlier, "\n") {
			if LevelOf(c.clean(line)); LevelOf("ERROR "+line) != Error {
				t.Errorf("%q hides an error", line)
			}
		}
		// Whatever was logged before, and whatever a logger puts before each line, no secret shows.
		for _, line := range []string{"-----BEGIN PRIVATE KEY-----", body, body, "-----END PRIVATE KEY-----", "Bearer \x1b[1m" + body + "\x1b[0m"} {
			if got := c.clean(prefix + " " + line); strings.Contains(got, body[:8]) {
				t.Errorf("it shows %q", got)
			}
		}
	})
}
