package logs

import (
	"regexp"
	"strings"
	"sync"

	"github.com/kelpie-tui/kelpie/internal/secret"
)

var colours = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\x1b\[[0-9;]*m`) })

// cleaner takes the colours and the secrets out of the lines of one log.
type cleaner struct {
	inKey bool // a private key spans lines
}

func (c *cleaner) clean(text string) string {
	if strings.Contains(text, "\x1b[") {
		text = colours().ReplaceAllString(text, "")
	}
	if strings.Contains(text, "PRIVATE KEY-----") {
		c.inKey = !strings.Contains(text, "-----END")
	} else if body := strings.TrimSpace(text); c.inKey && !strings.Contains(body, " ") {
		return secret.Masked
	} else if c.inKey { // a logger has put words before it, or the key was cut short
		at := strings.LastIndexByte(body, ' ') + 1
		if c.inKey = len(body)-at >= 40 || strings.HasSuffix(body, "="); c.inKey {
			text = body[:at] + secret.Masked
		}
	}
	return secret.Scrub(text)
}
