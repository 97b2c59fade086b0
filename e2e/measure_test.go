package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"
)

// The benchmarks here choose their own numbers of rounds, and so run with -benchtime 1x.

// compare writes a line for e2e/table. The goal is the most that ours may be of theirs, or 0.
func compare(b *testing.B, what, unit string, ours, theirs, goal float64) {
	b.ReportMetric(0, "ns/op") // which leaves it out
	fmt.Printf("\n%s/%s 1 %g %s %g against %g goal\n", b.Name(), strings.ReplaceAll(what, " ", "_"), ours, unit, theirs, goal)
}

// medians runs the steps in turn, that many times, and returns each one's median time in ms.
func medians(times int, steps ...func()) []float64 {
	all := make([][]float64, len(steps))
	for range times {
		for i, step := range steps {
			started := time.Now()
			step()
			all[i] = append(all[i], ms(time.Since(started)))
		}
	}
	result := make([]float64, len(steps))
	for i := range all {
		result[i] = median(all[i])
	}
	return result
}

func median(values []float64) float64 { return slices.Sorted(slices.Values(values))[len(values)/2] }

func p99(values []float64) float64 { return slices.Sorted(slices.Values(values))[len(values)*99/100] }

func ms(d time.Duration) float64 { return d.Seconds() * 1000 }
