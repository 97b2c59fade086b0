// Package bench sends one request many times, and judges its latency as Kovrex does.
package bench

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/kelpie-tui/kelpie/inspector/a2a"
	"github.com/kelpie-tui/kelpie/inspector/check"
	"github.com/kelpie-tui/kelpie/inspector/history"
	"github.com/kelpie-tui/kelpie/inspector/mcp"
	"github.com/kelpie-tui/kelpie/inspector/wire"
	"github.com/kelpie-tui/kelpie/internal/words"
)

// The bounds of a Plan.
const (
	MaxCount       = 10_000
	MaxConcurrency = 200
)

// What Kovrex recommends and requires of p95.
const recommended, required = 5 * time.Second, 30 * time.Second

// Plan is how often a request is sent, how many at once, and how long each may take.
type Plan struct {
	Count, Concurrency int
	Timeout            time.Duration // 0 for no limit
}

// Check says why a plan is out of bounds.
func (p Plan) Check() error {
	if p.Count < 1 || p.Count > MaxCount || p.Concurrency < 1 || p.Concurrency > MaxConcurrency {
		return fmt.Errorf("a run is of 1 to %d calls, 1 to %d at a time", MaxCount, MaxConcurrency)
	}
	return nil
}

// Call makes the request once. Its error is why there was no whole answer.
type Call func(context.Context) (history.Sample, error)

// Task returns the Call that sends a message, each time as a new task.
func Task(client *a2a.Client, m a2a.Message) Call {
	return func(ctx context.Context) (history.Sample, error) {
		p := client.Send(ctx, m).Wait()
		return history.Sample{State: p.State, Took: p.Took, FirstEvent: p.FirstEvent}, p.Err
	}
}

// Tool returns the Call that makes an MCP request.
func Tool(session *mcp.Session, r mcp.Request) Call {
	return func(ctx context.Context) (history.Sample, error) {
		s := session.Start(ctx, r).Wait()
		return history.Sample{Outcome: s.Outcome, Took: s.Took}, s.Err
	}
}

// Report is the outcome of a run.
type Report struct {
	history.Stats
	Planned     int          `json:"planned"`
	Concurrency int          `json:"concurrency"`
	Seconds     float64      `json:"seconds"`
	Result      check.Result `json:"result"`
	Detail      string       `json:"detail"`
	Stopped     string       `json:"stopped,omitempty"` // why it ended early
	Histogram   []Bucket     `json:"histogram"`
	Faults      []Fault      `json:"faults"`
	Cause       error        `json:"-"` // of the first call that had no whole answer
}

// Bucket counts the answers that took up to a time, and longer than the bucket before.
type Bucket struct {
	UpToMs float64 `json:"upToMs"`
	Count  int     `json:"count"`
}

// Fault is one way in which calls failed.
type Fault struct {
	Error string `json:"error"`
	Count int    `json:"count"`
}

// Run follows a plan. It starts no more calls once the target has asked for credentials or for a pause. done counts the calls as they end.
func Run(ctx context.Context, plan Plan, call Call, done func(int)) Report {
	var mu sync.Mutex
	var samples []history.Sample
	var stop, first error
	faults, begun, started := map[string]int{}, 0, time.Now()
	take := func() bool {
		mu.Lock()
		defer mu.Unlock()
		begun++
		return begun <= plan.Count && stop == nil && ctx.Err() == nil
	}
	var workers sync.WaitGroup
	for range plan.Concurrency {
		workers.Go(func() {
			for take() {
				limited, cancel := context.WithTimeout(ctx, cmp.Or(plan.Timeout, math.MaxInt64))
				sample, err := call(limited)
				if cancel(); ctx.Err() != nil {
					return
				}
				mu.Lock()
				if samples = append(samples, sample); err != nil {
					first = cmp.Or(first, err)
					faults[words.Clip(err.Error(), 300)]++
				} else if sample.Failed() {
					faults["it ended as "+string(sample.State)+string(sample.Outcome)]++
				}
				if refused, ok := errors.AsType[*wire.HTTPError](err); wire.Unauthorized(err) || ok && refused.Response.Status == http.StatusTooManyRequests {
					stop = cmp.Or(stop, err)
				}
				done(len(samples))
				mu.Unlock()
			}
		})
	}
	workers.Wait()

	r := Report{Stats: history.Sum(samples), Planned: plan.Count, Concurrency: plan.Concurrency, Seconds: time.Since(started).Seconds(), Histogram: histogram(samples), Cause: first}
	for _, text := range slices.SortedFunc(maps.Keys(faults), func(a, b string) int { return cmp.Or(faults[b]-faults[a], cmp.Compare(a, b)) }) {
		r.Faults = append(r.Faults, Fault{text, faults[text]})
	}
	if r.Faults = r.Faults[:min(len(r.Faults), 10)]; len(samples) < plan.Count {
		r.Stopped = cmp.Or(stop, errors.New("it was interrupted")).Error()
	}
	r.judge()
	return r
}

func (r *Report) judge() {
	if r.P95 == nil {
		r.Result, r.Detail = check.Fail, "no call was answered"
		return
	}
	p95 := time.Duration(*r.P95 * float64(time.Millisecond))
	switch r.Result, r.Detail = check.Pass, "p95 is "+words.Elapsed(p95)+", "; {
	case p95 >= required:
		r.Result, r.Detail = check.Fail, r.Detail+"and Kovrex requires under 30 s"
	case p95 >= recommended:
		r.Result, r.Detail = check.Warn, r.Detail+"within the 30 s that Kovrex requires, but not the 5 s that it recommends"
	default:
		r.Detail += "within the 5 s that Kovrex recommends"
	}
	if r.Errors > 0 {
		r.Result, r.Detail = check.Fail, fmt.Sprintf("%d of %s failed; of the answers, %s", r.Errors, words.Count(r.Count, "call"), r.Detail)
	} else if r.Stopped != "" && r.Result == check.Pass {
		r.Result, r.Detail = check.Warn, r.Detail+", but the run is not whole"
	}
}

// histogram spaces its buckets evenly in ratio, as latencies have long tails.
func histogram(samples []history.Sample) (buckets []Bucket) {
	var times []float64
	for _, s := range samples {
		if s.Answered() {
			times = append(times, max(s.Took.Seconds()*1000, 0.01))
		}
	}
	if slices.Sort(times); len(times) == 0 {
		return nil
	}
	least, most, count := times[0], times[len(times)-1], min(len(times), 10)
	for i := 1; len(times) > 0; i++ {
		bound := most
		if i < count {
			bound = least * math.Pow(most/least, float64(i)/float64(count))
		}
		within, _ := slices.BinarySearch(times, math.Nextafter(bound, math.Inf(1)))
		buckets, times = append(buckets, Bucket{math.Round(bound*1000) / 1000, within}), times[within:]
	}
	return buckets
}
