// Package timeline gathers all that happened around one task, to show why it went wrong.
package timeline

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/kelpie-tui/kelpie/backend/fleet"
	"github.com/kelpie-tui/kelpie/backend/logs"
	"github.com/kelpie-tui/kelpie/backend/traffic"
	"github.com/kelpie-tui/kelpie/backend/wiring"
	"github.com/kelpie-tui/kelpie/inspector/a2a"
	"github.com/kelpie-tui/kelpie/inspector/history"
	"github.com/kelpie-tui/kelpie/internal/words"
)

const (
	// How far before and after the task to look. A node's clock may differ, and a log is often written after the reply.
	before, after = 500 * time.Millisecond, 2 * time.Second
	maxLines      = 5000 // of each container
	maxTools      = 20
	maxLeads      = 5
)

// Kind is where an entry comes from.
type Kind string

// The kinds.
const (
	Task    Kind = "task"
	Agent   Kind = "agent"
	Sidecar Kind = "sidecar"
	Call    Kind = "call" // that the sidecar saw go out, or turned away
	Tool    Kind = "tool"
	Event   Kind = "event"
)

// Entry is one thing that happened.
type Entry struct {
	At     time.Time  `json:"at"`
	Kind   Kind       `json:"kind"`
	Source string     `json:"source"`        // a workload, or an event's object
	Pod    string     `json:"pod,omitempty"` // if the workload has several
	Level  logs.Level `json:"level"`
	Text   string     `json:"text"`
	Own    bool       `json:"own"` // it is the task's, or names its id or its trace
}

// Timeline is the entries in order, with what stands out.
type Timeline struct {
	Sent    time.Time `json:"sent"` // or with no call, the start of the hour
	Failed  bool      `json:"failed"`
	Leads   []Entry   `json:"leads"`   // the errors likeliest to be the cause
	Broken  []string  `json:"broken"`  // what the agent depends on that is down now
	Missing []string  `json:"missing"` // what could not be read
	Entries []Entry   `json:"entries"`
}

type gatherer struct {
	Timeline
	cluster fleet.Cluster
	record  history.Record
	until   time.Time
	mu      sync.Mutex
	work    sync.WaitGroup
}

// Gather reads the cluster around a task or a tool call. Of its moments, which the history does not keep, the notes are shown.
// With no call, it reads the last hour.
func Gather(ctx context.Context, c fleet.Cluster, w *fleet.Workload, r history.Record, moments []a2a.Moment) *Timeline {
	g := &gatherer{Timeline: Timeline{Sent: time.Now().Add(-time.Hour)}, cluster: c, record: r, until: time.Now().Add(after)}
	if !r.At.IsZero() {
		if g.Sent, g.Entries, g.Failed = r.At, own(r, moments), failed(r); r.Outcome != "" || r.State == "" || !r.State.Underway() {
			g.until = r.At.Add(time.Duration(r.TookMs)*time.Millisecond + after)
		}
	}
	g.work.Go(func() { g.workload(ctx, w, Kind(w.Type)) })
	g.work.Go(func() { g.dependencies(ctx, w) })
	g.work.Wait()
	slices.SortStableFunc(g.Entries, func(a, b Entry) int { return a.At.Compare(b.At) })
	slices.Sort(g.Missing)
	g.Leads = leads(g.Entries, g.Sent)
	return &g.Timeline
}

func failed(r history.Record) bool {
	return (history.Sample{State: r.State, Outcome: r.Outcome}).Failed() && (r.State == "" || !r.State.Underway())
}

func own(r history.Record, moments []a2a.Moment) []Entry {
	step := func(at time.Time, text string) Entry {
		return Entry{At: at, Kind: Task, Level: logs.Info, Text: text, Own: true}
	}
	entries := []Entry{step(r.At, "sent "+r.Request.Title())}
	for _, moment := range moments {
		if moment.Note != "" && moment.State.Underway() {
			entries = append(entries, step(moment.Seen, "said: "+words.Clip(moment.Note, 300)))
		}
	}
	for _, moment := range r.Timeline {
		entries = append(entries, step(moment.At, string(moment.State)))
	}
	if len(r.Timeline) == 0 {
		entries = append(entries, step(r.At.Add(time.Duration(r.TookMs)*time.Millisecond), cmp.Or(string(r.State), string(r.Outcome), "the call failed")))
	}
	last := &entries[len(entries)-1]
	if said := words.Clip(cmp.Or(r.Error, r.Text), 300); said != "" {
		last.Text += ": " + said
	}
	if failed(r) {
		last.Level = logs.Error
	}
	return entries
}

func (g *gatherer) add(e Entry) {
	if e.At.Before(g.Sent.Add(-before)) || e.At.After(g.until) {
		return
	}
	e.Own = slices.ContainsFunc([]string{g.record.TraceID, g.record.TaskID}, func(id string) bool { return len(id) >= 8 && strings.Contains(e.Text, id) })
	g.mu.Lock()
	defer g.mu.Unlock()
	g.Entries = append(g.Entries, e)
}

func (g *gatherer) miss(what string, err error) {
	if err != nil {
		g.mu.Lock()
		defer g.mu.Unlock()
		g.Missing = append(g.Missing, what+": "+err.Error())
	}
}

func (g *gatherer) dependencies(ctx context.Context, w *fleet.Workload) {
	if w.Ready == 0 {
		g.Broken = append(g.Broken, cmp.Or(w.Readiness(), "it has no ready pod"))
	}
	agent := wiring.NewTracer(g.cluster, nil).Agent(ctx, w)
	var read []fleet.Key
	visit := func(role string, link wiring.Link) {
		if trouble := link.Trouble(); trouble != "" && (!link.Through || link.Workload != nil) {
			g.Broken = append(g.Broken, fmt.Sprintf("its %s %s is down: %s", role, link.Name(), trouble))
		} else if link.End == wiring.Unknown {
			g.miss("its "+role+"s", errors.New(link.Why))
		}
		switch tool := link.Workload; {
		case tool == nil || tool.Key == w.Key || slices.Contains(read, tool.Key):
		case len(read) == maxTools:
			g.miss(tool.Key.String(), fmt.Errorf("only %d tools are read", maxTools))
		default:
			read = append(read, tool.Key)
			g.work.Go(func() { g.workload(ctx, tool, Tool) })
		}
	}
	if agent.Model != nil {
		visit("model", *agent.Model)
	}
	for _, link := range agent.Tools {
		visit("tool", link)
	}
}

func (g *gatherer) workload(ctx context.Context, row *fleet.Workload, kind Kind) {
	w, c, name := *row, g.cluster.Client, row.Key.String()
	var err error
	if w.Pods, err = w.OwnPods(ctx, c); err != nil {
		g.miss("the pods of "+name, err)
		return
	}
	g.work.Go(func() {
		events, err := w.Events(ctx, c)
		g.miss("the events of "+name, err)
		for _, e := range events {
			level := logs.Info
			if e.Severity == "Warning" {
				level = logs.Error
			}
			if g.Sent.Truncate(time.Second).Equal(e.At) { // an event has only seconds
				e.At = g.Sent
			}
			g.add(Entry{At: e.At, Kind: Event, Source: e.Object, Level: level, Text: e.Reason + ": " + e.Message})
		}
	})
	g.work.Go(func() { g.calls(ctx, &w) })
	// What a container said before it died is often the cause.
	for _, previous := range []bool{false, true} {
		lines, err := logs.Read(ctx, c, w.Spec, w.Pods, logs.Choice{Container: logs.AllContainers, Previous: previous, Since: g.Sent.Add(-before), Lines: new(maxLines)})
		if !previous && len(lines) >= maxLines && lines[0].At.After(g.Sent) {
			err = fmt.Errorf("only its last %d lines are read, and they start later", maxLines)
		} else if !previous && err == nil && !slices.ContainsFunc(w.Pods, func(p *fleet.Pod) bool { return p.Created.Before(g.until) }) {
			err = errors.New("its pods have been replaced since")
		}
		if !previous {
			g.miss("the logs of "+name, err)
		}
		for _, line := range lines {
			e := Entry{At: line.At, Kind: kind, Source: name, Level: logs.LevelOf(line.Text), Text: line.Text}
			if sidecar := w.Pods[0].Sidecar; sidecar != nil && line.Container == sidecar.Container {
				e.Kind = Sidecar
			}
			if len(w.Pods) > 1 {
				e.Pod = line.Pod
			}
			g.add(e)
		}
	}
}

func (g *gatherer) calls(ctx context.Context, w *fleet.Workload) {
	seen := traffic.Read(ctx, g.cluster.Client, w.Pods)
	if !errors.Is(seen.Err, traffic.ErrNoSidecar) {
		g.miss("the calls of "+w.Key.String(), seen.Err)
	}
	for _, call := range seen.Calls {
		arrow := map[string]string{"outbound": "→ ", "inbound": "← "}[call.Direction]
		e := Entry{At: call.At, Kind: Call, Source: w.Key.String(), Level: logs.Info, Text: strings.TrimSpace(arrow + call.Host + call.Path + " " + call.Method)}
		if call.Status != 0 {
			e.Text = strings.TrimSpace(fmt.Sprint(e.Text, "  ", call.Status, " ", call.Denied))
		}
		if call.Status >= 400 || call.Denied != "" {
			e.Level = logs.Error
		}
		if call.Direction == "outbound" || call.Denied != "" {
			g.add(e)
		}
	}
}

// leads picks the first error of each source, as others follow from it, and then the last, which the first may have nothing to do with.
// Those that name the task count before the rest, and those after it was sent before the earlier.
func leads(entries []Entry, sent time.Time) (found []Entry) {
	errs := slices.DeleteFunc(slices.Clone(entries), func(e Entry) bool {
		return e.Level != logs.Error || e.Kind == Task || strings.Contains(e.Text, "Traceback (") // its last line says what it is
	})
	rank := func(e Entry) int { return slices.Index([]bool{e.Own, !e.At.Before(sent), true}, true) }
	for range 2 {
		slices.SortStableFunc(errs, func(a, b Entry) int { return rank(a) - rank(b) })
		heard := map[[2]string]bool{}
		for _, e := range errs {
			source := [2]string{e.Source, string(e.Kind)}
			if len(found) < maxLeads && !heard[source] && !slices.ContainsFunc(found, func(other Entry) bool { return other.Source == e.Source && other.Text == e.Text }) {
				found = append(found, e)
			}
			heard[source] = true
		}
		slices.Reverse(errs)
	}
	slices.SortStableFunc(found, func(a, b Entry) int { return a.At.Compare(b.At) })
	return found
}
