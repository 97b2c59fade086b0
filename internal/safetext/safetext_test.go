package safetext

import (
	"encoding/json"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"
)

func TestLine(t *testing.T) {
	for in, want := range map[string]string{
		"plain, café, 東京":          "plain, café, 東京",
		"a\x1b[2Jb":                `a\x1b[2Jb`,
		"bell\a\rover\b":           `bell\a\rover\b`,
		"two\nlines\t":             `two\nlines\t`,
		"c1 \u009b31m":             `c1 \u009b31m`,
		"raw c1 \x9b31m":           `raw c1 \x9b31m`,
		"bidi \u202eon":            `bidi \u202eon`,
		"zero\u200bwidth":          `zero\u200bwidth`,
		"tag \U000e0041":           `tag \U000e0041`,
		"filler \u3164":            `filler \u3164`,
		"ad\u200dmin":              `ad\u200dmin`,
		"⚠\ufe0f 👩\u200d💻":         "⚠\ufe0f 👩\u200d💻",
		"می\u200cخواهم":            "می\u200cخواهم",
		"⚠\ufe0f\ufe0f\ufe01 data": "⚠\ufe0f" + `\ufe0f\ufe01 data`,
	} {
		if got := Line(in); got != want {
			t.Errorf("Line(%q) = %q, want %q", in, got, want)
		}
	}
}

func TestTextKeepsLayoutButNotALoneReturn(t *testing.T) {
	if got, want := Text("a\r\nb\tc\rd"), "a\nb\tc\\rd"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
	if Hides("a\r\nb\tc") || !Hides("a\rb") {
		t.Error("Hides disagrees with Text")
	}
}

func FuzzSafe(f *testing.F) {
	f.Add("a\x1b]0;title\a\u202e\U000e0041\x7f\xff")
	f.Fuzz(func(t *testing.T, s string) {
		unsafe := func(r rune) bool { return unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r) }
		if line := Line(s); !utf8.ValidString(line) || strings.ContainsFunc(line, unsafe) {
			t.Errorf("Line(%q) = %q", s, line)
		}
		doc, _ := json.Marshal(s)
		safe := JSON(string(doc))
		var back string
		if err := json.Unmarshal([]byte(safe), &back); err != nil || back != string([]rune(s)) || strings.ContainsFunc(safe, unsafe) {
			t.Errorf("JSON(%s) = %s, %v", doc, safe, err)
		}
	})
}
