package page

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/kelpie-tui/kelpie/inspector/bench"
	"github.com/kelpie-tui/kelpie/inspector/history"
	"github.com/kelpie-tui/kelpie/internal/words"
	"github.com/kelpie-tui/kelpie/themes"
	"github.com/kelpie-tui/kelpie/ui"
)

// LastCall returns how a target's latest call went, and when. r is nil if there was none.
func LastCall(r *history.Record) Badge {
	if r == nil {
		return none
	}
	badge := recordState(*r)
	badge.Word = strings.TrimSuffix(badge.Word, " (last seen)") + " " + Age(r.At).Word
	return badge
}

func millis(ms float64) string {
	if ms < 10 {
		return fmt.Sprintf("%.1fms", ms)
	}
	return words.Elapsed(time.Duration(ms * float64(time.Millisecond)))
}

func latency(s history.Stats) ui.Line {
	if s.P50 == nil {
		return nil
	}
	one := func(name string, ms float64) ui.Line { return ui.Join(ui.Dim(name+" "), ui.Plain(millis(ms))) }
	return ui.Spaced(2, one("p50", *s.P50), one("p95", *s.P95), one("p99", *s.P99))
}

func share(count int, rate float64, noun string, tone themes.Tone) ui.Line {
	if count == 0 {
		return ui.Dim("no " + noun + "s")
	}
	return ui.Toned(tone, fmt.Sprintf("%s (%.3g%%)", words.Count(count, noun), 100*rate))
}

func callCounts(s history.Stats) ui.Line {
	return ui.Spaced(2, ui.Plain(words.Count(s.Count, "call")), share(s.Errors, s.ErrorRate, "error", themes.Bad), share(s.Refusals, s.RefusalRate, "refusal", themes.Warn))
}

// StatsLine returns a target's behaviour on one line, or nil if it has had no call.
func StatsLine(s history.Stats) ui.Line {
	if s.Count == 0 {
		return nil
	}
	return ui.Spaced(2, callCounts(s), latency(s))
}

// Stats lays out a target's behaviour.
func Stats(s history.Stats) (doc ui.Doc) {
	if s.Count == 0 {
		return ui.Doc{{Text: ui.Dim("No call to it has ended on this machine yet.")}}
	}
	doc.Field("Calls", callCounts(s))
	doc.Field("Latency", latency(s))
	if s.FirstEvent != nil {
		doc.Field("First event", ui.Dim("p50 "), ui.Plain(millis(*s.FirstEvent)))
	}
	return doc
}

// Bench lays out a run, with its histogram.
func Bench(r bench.Report) (doc ui.Doc) {
	const cells = 40
	doc.Labelled(CheckResult(r.Result).Line().Fit(8), ui.Plain(words.Sentence(r.Detail)))
	if r.Stopped != "" {
		Caution(&doc, fmt.Sprintf("It stopped after %d of %d: %s.", r.Count, r.Planned, r.Stopped))
	}
	doc.Add()
	doc = append(doc, Stats(r.Stats)...)
	doc.Field("Pace", ui.Plain(fmt.Sprintf("%.1f a second, %d at a time", float64(r.Count)/r.Seconds, r.Concurrency)))
	if len(r.Histogram) > 0 {
		doc.Add()
	}
	for _, bucket := range r.Histogram {
		most := slices.MaxFunc(r.Histogram, func(a, b bench.Bucket) int { return a.Count - b.Count }).Count
		doc.Labelled(ui.Dim(fmt.Sprintf("%10s  ", "≤ "+millis(bucket.UpToMs))), ui.Spaced(1, ui.Accent(strings.Repeat("█", (bucket.Count*cells+most-1)/most)), ui.Dim(fmt.Sprint(bucket.Count))))
	}
	for i, fault := range r.Faults {
		if i == 0 {
			doc.Heading("FAULTS")
		}
		doc.Labelled(ui.Bad(fmt.Sprintf("%d × ", fault.Count)), ui.Plain(words.Sentence(fault.Error)))
	}
	return doc
}
