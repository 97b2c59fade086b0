package bench

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/kelpie-tui/kelpie/inspector/a2a"
	"github.com/kelpie-tui/kelpie/inspector/check"
	"github.com/kelpie-tui/kelpie/inspector/history"
	"github.com/kelpie-tui/kelpie/inspector/wire"
)

func TestP95IsJudged(t *testing.T) {
	for step, want := range map[time.Duration]check.Result{52 * time.Millisecond: check.Pass, 53 * time.Millisecond: check.Warn, 315 * time.Millisecond: check.Warn, 316 * time.Millisecond: check.Fail} {
		var n atomic.Int64
		r := Run(t.Context(), Plan{Count: 100, Concurrency: 7}, func(context.Context) (history.Sample, error) {
			i := n.Add(1)
			return history.Sample{State: map[bool]a2a.State{false: a2a.Completed, true: a2a.Refused}[i%10 == 0], Took: time.Duration(i) * step}, nil
		}, func(int) {})
		total, ms := 0, float64(step.Milliseconds())
		for _, bucket := range r.Histogram {
			total += bucket.Count
		}
		if r.Result != want || n.Load() != 100 || total != 100 || len(r.Histogram) != 10 || *r.P50 != 50*ms || *r.P95 != 95*ms || *r.P99 != 99*ms || r.RefusalRate != 0.1 {
			t.Errorf("%s: got %+v", step, r)
		}
	}
}

func TestThatManyRunAtOnce(t *testing.T) {
	var together sync.WaitGroup
	var running, calls atomic.Int64
	together.Add(5)
	Run(t.Context(), Plan{Count: 50, Concurrency: 5}, func(context.Context) (history.Sample, error) {
		defer running.Add(-1)
		if running.Add(1) > 5 {
			t.Error("too many ran at once")
		}
		if calls.Add(1) <= 5 { // these end only once all five have begun
			together.Done()
			together.Wait()
		}
		return history.Sample{State: a2a.Completed}, nil
	}, func(int) {})
}

func TestFaultsFailARunAndA429EndsIt(t *testing.T) {
	var n atomic.Int64
	r := Run(t.Context(), Plan{Count: 100, Concurrency: 1}, func(context.Context) (history.Sample, error) {
		switch n.Add(1) {
		case 1:
			return history.Sample{State: a2a.Completed, Took: time.Second}, nil
		case 2, 3:
			return history.Sample{}, errors.New("cut")
		}
		return history.Sample{}, &wire.HTTPError{Response: &wire.Entry{Status: http.StatusTooManyRequests, Start: "429"}}
	}, func(int) {})
	if r.Result != check.Fail || r.Count != 4 || *r.P50 != 1000 || r.Stopped == "" || fmt.Sprint(r.Faults[0]) != "{cut 2}" {
		t.Errorf("got %+v", r)
	}
}
