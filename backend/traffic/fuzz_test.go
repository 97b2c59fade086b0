package traffic

import (
	"bytes"
	"slices"
	"testing"

	"github.com/go-json-experiment/json"

	"github.com/kelpie-tui/kelpie/internal/fixture"
	"github.com/kelpie-tui/kelpie/internal/jsondoc"
)

func FuzzEvents(f *testing.F) {
	for _, stream := range fixture.All(f, "traffic/*/*.sse") {
		f.Add(stream[:min(len(stream), 4<<10)])
	}
	f.Add([]byte(`data:{"at":"2026-01-02T03:04:05Z","phase":"request"}` + "\n" + `data:{"at":"2026-01-02T03:04:06Z","phase":"response","durationMs":1e3,"statusCode":200}`))
	f.Fuzz(func(t *testing.T, stream []byte) {
		var l ledger
		read := func() (events int) {
			for line := range bytes.Lines(stream) {
				if e, ok := eventIn(line); ok {
					l.add("pod", e)
					events++
				}
			}
			return events
		}
		events := read()
		calls := len(l.calls)
		if read(); len(l.calls) != calls || calls > events || calls == 0 && events > 0 {
			t.Errorf("%d events made %d calls, and %d when they came again", events, calls, len(l.calls))
		}
		if !slices.IsSortedFunc(l.calls, func(a, b Call) int { return a.At.Compare(b.At) }) {
			t.Errorf("the calls are out of order: %+v", l.calls)
		}
		if _, err := json.Marshal(Traffic{Calls: l.calls, Denials: denials(l.calls, nil)}, jsondoc.Lenient); err != nil {
			t.Errorf("the calls cannot be printed: %v", err)
		}
	})
}
