package markdown

import (
	"strings"
	"testing"

	"github.com/kelpie-tui/kelpie/internal/safetext"
	"github.com/kelpie-tui/kelpie/ui"
)

func FuzzLayout(f *testing.F) {
	for _, seed := range []string{
		"# Title\n\nSome **bold**, `code` and [a link](https://example.com \"title\") ![cat](c.png) <https://a.b>", "- one\n  1. 天気は晴れ\n\n> said\n> > twice\n\n---",
		"| City | High |\n|---|--:|\n| Oslo 🌧️ | 4 |", "```json\n{\"a\": [1, \"\\u001b\"]}\n```\n\n\tcode", "<!-- a -->\n\n&#27;[2J \u202e <b>c</b>\n\n[a]: b",
	} {
		f.Add(seed, uint8(20))
	}
	f.Fuzz(func(t *testing.T, source string, columns uint8) {
		const last = "theEnd"
		width := 10 + int(columns)
		var doc ui.Doc
		Append(&doc, nil, source+"\n\n"+last)
		var shown strings.Builder
		for _, row := range doc.Rows(width) {
			if shown.WriteString(strings.TrimSpace(row.String())); row.Width() > width {
				t.Errorf("%q is %d wide, in %d", row, row.Width(), width)
			}
			if strings.ContainsFunc(row.String(), func(r rune) bool {
				return r != '\u200c' && r != '\u200d' && r != '\ufe0e' && r != '\ufe0f' && safetext.Line(string(r)) != string(r)
			}) {
				t.Errorf("%q is not safe to draw", row) // those four depend on their neighbours, which may be on another row
			}
		}
		if !strings.HasSuffix(shown.String(), last) {
			t.Errorf("it hides what follows it: %q", shown.String())
		}
	})
}
