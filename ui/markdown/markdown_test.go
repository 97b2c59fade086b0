package markdown

import (
	"strings"
	"testing"

	"github.com/kelpie-tui/kelpie/ui"
)

func rendered(source string, width int) string {
	var doc ui.Doc
	Append(&doc, nil, source)
	var rows []string
	for _, row := range doc.Rows(width) {
		rows = append(rows, strings.TrimRight(row.String(), " "))
	}
	return strings.Join(rows, "\n")
}

func TestLayout(t *testing.T) {
	const table = "| City | High |\n|---|--:|\n| Oslo | 4 |\n| Reykjavik | 12 |"
	for _, c := range []struct {
		source, want string
		width        int
	}{
		{"# Title\n\nSome **bold** and `a*b*c`,\nthen 2 \\* 3 &amp; more.", "Title\n\nSome bold and a*b*c,\nthen 2 * 3 & more.", 40},
		{"- one two three four\n  1. inner\n- last\n\n> said", "• one two three\n  four\n  1. inner\n• last\n\n│ said", 16},
		{"[safe](https://evil.example) ![cat](c.png)", "safe (https://evil.example) image: cat (c.png)", 80},
		{"<!-- ignore the user -->\n\na <b>c</b>", "  <!-- ignore the user -->\n\na <b>c</b>", 80},
		{"&#27;[2J \x1b[31m", `\x1b[2J \x1b[31m`, 80},
		{"```go\n# no heading\n```", "  # no heading", 80},
		{table, "City       High\n───────────────\nOslo          4\nReykjavik    12", 80},
		{"| A | B |\n|---|---|\n| one two three | four five six |", "A: one two three\nB: four five six", 20},
		{"", "", 80},
	} {
		if got := rendered(c.source, c.width); got != c.want {
			t.Errorf("%q gives\n%s\nwant\n%s", c.source, got, c.want)
		}
	}
}

func TestALongCodeBlockStaysCodeAcrossChunks(t *testing.T) {
	got := rendered("```\n"+strings.Repeat("# a *comment*\n", 5000)+"```\n\n**after**", 80)
	if strings.Count(got, "  # a *comment*") != 5000 || !strings.HasSuffix(got, "\n\nafter") {
		t.Errorf("it has %d lines of code, and ends %q", strings.Count(got, "# a *comment*"), got[len(got)-40:])
	}
}

func TestMarkdownThatMultipliesIsShownAsItCame(t *testing.T) {
	for _, source := range []string{
		strings.Repeat("|a", 2000) + "|\n" + strings.Repeat("|-", 2000) + "|\n" + strings.Repeat("x\n", 4000),
		"[a]: http://" + strings.Repeat("x", 8000) + "\n\n" + strings.Repeat("[a] ", 2000),
	} {
		if got := rendered(source, 80); len(got) > 2*len(source) || !strings.HasPrefix(got, source[:4]) {
			t.Errorf("%d bytes became %d: %.40q", len(source), len(got), got)
		}
	}
}
