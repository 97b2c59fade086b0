package history

import (
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/kelpie-tui/kelpie/inspector/a2a"
	"github.com/kelpie-tui/kelpie/inspector/mcp"
	"github.com/kelpie-tui/kelpie/internal/userfile"
)

// Proxied is the Action of another client's call. Only its method, its outcome and its times are kept.
const Proxied = "proxy"

// OfProxied returns the record of such a call. It has a state or an outcome.
func OfProxied(method, trace string, at time.Time, s Sample) Record {
	return Record{
		Version: version, At: at, Action: Proxied, Request: Request{Name: method}, State: s.State, Outcome: s.Outcome,
		TraceID: trace, TookMs: s.Took.Milliseconds(), FirstEventMs: s.FirstEvent.Milliseconds(),
	}
}

// Sample is how one task or tool call went.
type Sample struct {
	State            a2a.State
	Outcome          mcp.Outcome
	Took, FirstEvent time.Duration
}

// Answered reports whether it has a latency: a call that was turned away at once, or cut off, says nothing of that.
func (s Sample) Answered() bool {
	return s.State != "" && s.State != a2a.Interrupted || s.Outcome == mcp.OK || s.Outcome == mcp.ToolError
}

// Refused reports whether the agent declined, which is no fault of it.
func (s Sample) Refused() bool { return s.State == a2a.Refused || s.State == a2a.Rejected }

// Failed reports whether it ended in an error of any kind.
func (s Sample) Failed() bool {
	return !s.Refused() && s.Outcome != mcp.OK && s.State != a2a.Completed && !s.State.Waiting()
}

// counts reports whether it says anything of the target: it was sent, has ended, and was not called off.
func (s Sample) counts() bool {
	return s.Outcome != mcp.NotSent && s.Outcome != mcp.Canceled && s.State != a2a.Canceled && (s.State == "" || !s.State.Underway())
}

func isCall(action string) bool {
	return action == string(a2a.Send) || action == mcp.Tools.Verb() || action == Proxied
}

// Stats are a target's behaviour. The times are in milliseconds, and null if no call was answered.
type Stats struct {
	Count       int      `json:"count"`
	Errors      int      `json:"errors"`
	Refusals    int      `json:"refusals"`
	ErrorRate   float64  `json:"errorRate"`
	RefusalRate float64  `json:"refusalRate"`
	P50         *float64 `json:"p50Ms"`
	P95         *float64 `json:"p95Ms"`
	P99         *float64 `json:"p99Ms"`
	FirstEvent  *float64 `json:"firstEventP50Ms"`
}

// StatsOf sums up the tasks and tool calls among the records.
func StatsOf(records []Record) Stats {
	var samples []Sample
	for _, r := range records {
		if isCall(r.Action) {
			samples = append(samples, Sample{r.State, r.Outcome, time.Duration(r.TookMs) * time.Millisecond, time.Duration(r.FirstEventMs) * time.Millisecond})
		}
	}
	return Sum(samples)
}

// Sum sums up samples.
func Sum(samples []Sample) (s Stats) {
	var took, first []time.Duration
	for _, sample := range samples {
		if !sample.counts() {
			continue
		}
		if s.Count++; sample.Failed() {
			s.Errors++
		} else if sample.Refused() {
			s.Refusals++
		}
		if sample.Answered() {
			took = append(took, sample.Took)
		}
		if sample.State != "" {
			first = append(first, sample.FirstEvent)
		}
	}
	s.ErrorRate, s.RefusalRate = float64(s.Errors)/float64(max(s.Count, 1)), float64(s.Refusals)/float64(max(s.Count, 1))
	s.P50, s.P95, s.P99, s.FirstEvent = percentile(took, 50), percentile(took, 95), percentile(took, 99), percentile(first, 50)
	return s
}

// percentile is by nearest rank, so it is always a time that was seen.
func percentile(times []time.Duration, p float64) *float64 {
	if len(times) == 0 {
		return nil
	}
	slices.Sort(times)
	return new(float64(times[int(math.Ceil(p*float64(len(times))/100))-1].Microseconds()) / 1000)
}

// LastCalls returns the latest task or tool call of each of these targets that has one.
func LastCalls(keys []string) map[string]Record {
	last, kept := map[string]Record{}, map[string]bool{}
	root := filepath.Dir(userfile.State("history", ""))
	folders, _ := os.ReadDir(root) // there is then no history
	for _, folder := range folders {
		kept[filepath.Join(root, folder.Name())] = true
	}
	for _, key := range keys {
		if len(kept) == 0 || !kept[For(key).Dir] {
			continue
		}
		names, _ := For(key).names(".json")
		for _, name := range slices.Backward(names) {
			if !isCall(strings.TrimPrefix(filepath.Ext(strings.TrimSuffix(name, ".json")), ".")) {
				continue
			} else if r, err := read(name); err == nil {
				last[key] = r
				break
			}
		}
	}
	return last
}
