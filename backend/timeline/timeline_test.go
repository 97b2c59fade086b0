package timeline

import (
	"strings"
	"testing"
	"time"

	"github.com/kelpie-tui/kelpie/backend/logs"
)

func TestAnEarlierErrorDoesNotHideTheLast(t *testing.T) {
	sent := time.Now()
	var entries []Entry
	for i, line := range []string{"agent before", "agent exporter", "tool once", "agent retry", "agent Traceback (most", "agent quota", "tool once"} {
		source, text, _ := strings.Cut(line, " ")
		entries = append(entries, Entry{At: sent.Add(time.Duration(i-1) * time.Millisecond), Kind: Kind(source), Source: source, Level: logs.Error, Text: text})
	}
	var got []string
	for _, e := range leads(entries, sent) {
		got = append(got, e.Text)
	}
	if strings.Join(got, " ") != "exporter once quota" {
		t.Errorf("the leads are %q", got)
	}
}
