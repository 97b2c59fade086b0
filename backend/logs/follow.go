package logs

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/kelpie-tui/kelpie/backend/fleet"
	"github.com/kelpie-tui/kelpie/backend/kube"
	"github.com/kelpie-tui/kelpie/internal/latch"
	"github.com/kelpie-tui/kelpie/internal/words"
)

// statusLag is how long a pod's status may take to tell of a restart.
const statusLag = 5 * time.Second

// follower reads one container through all its runs. A request cannot name a run, so a reader for each would show lines twice.
type follower struct {
	source
	restarted latch.Latch
	listed    context.Context // ends when the pod has gone
	stop      context.CancelFunc
}

func (s source) sameContainer(other source) bool {
	return s.pod == other.pod && s.container == other.container
}

func (s source) note(text string) Line {
	return Line{At: time.Now(), Pod: s.pod, Container: s.container, Text: text, Note: true}
}

func (s source) beginning() Line {
	if s.restarts == 0 {
		return s.note("a new pod has started")
	}
	return s.note("the container has started again, after " + words.Count(s.restarts, "restart"))
}

// Follow hands over the lines so far and all later ones, one at a time, until ctx ends. New pods and restarts are picked up, and each fault is a note.
func Follow(ctx context.Context, c *kube.Client, w *fleet.Spec, o Choice, each func(Line)) {
	var mu sync.Mutex
	var readers sync.WaitGroup
	defer readers.Wait()
	give := func(line Line) {
		mu.Lock()
		defer mu.Unlock()
		if ctx.Err() == nil {
			each(line)
		}
	}
	var followers []*follower
	first, said := true, ""
	w.FollowPods(ctx, c, func(pods []*fleet.Pod, err error) {
		fresh := o.sources(pods)
		if err == nil && len(fresh) == 0 {
			err = o.none(w, pods)
		} else if err == nil && len(pods) > maxPods {
			err = fmt.Errorf("only %d of its %d pods are followed", maxPods, len(pods))
		}
		if err != nil && err.Error() != said {
			said = err.Error()
			give(source{}.note(said))
		}
		followers = slices.DeleteFunc(followers, func(f *follower) (gone bool) {
			i := slices.IndexFunc(fresh, f.sameContainer)
			if i < 0 {
				f.stop()
				return true
			} else if fresh[i] != f.source {
				f.source = fresh[i]
				give(f.beginning())
				f.restarted.Set()
			}
			fresh = slices.Delete(fresh, i, i+1)
			return false
		})
		last := map[source]time.Time{}
		if first && len(fresh) > 1 { // so that the pods' past lines are in one order
			backlog, _ := Read(ctx, c, w, pods, o) // following says what is wrong
			for _, line := range backlog {
				give(line)
				last[source{pod: line.Pod, container: line.Container}] = line.At
			}
		}
		for _, s := range fresh {
			f := &follower{source: s, restarted: latch.New()}
			f.listed, f.stop = context.WithCancel(ctx)
			o, seen := o, last[source{pod: s.pod, container: s.container}]
			if followers = append(followers, f); !first || !seen.IsZero() {
				o.Lines = new(-1) // all that it has not given is new
			}
			if !first {
				give(s.beginning())
			}
			readers.Go(func() {
				f.follow(o, cmp.Or(seen, o.Since), func(o Choice, after time.Time) (time.Time, error) {
					return s.read(ctx, c, w.Namespace, o, !o.Previous, after, give)
				}, func(err error) { give(s.note(err.Error())) })
			})
		}
		first = first && len(fresh) == 0
	})
}

// follow reads each stream to its end, and while the pod is there opens another where that one stopped.
func (f *follower) follow(o Choice, after time.Time, read func(Choice, time.Time) (time.Time, error), failed func(error)) {
	var said string
	for delay := time.Second; f.listed.Err() == nil; delay = min(2*delay, time.Minute) {
		reached, err := read(o, after)
		if err != nil && err.Error() != said && f.listed.Err() == nil {
			said = err.Error()
			failed(err)
		}
		if reached.After(after) {
			after, delay = reached, time.Second
		}
		if !after.IsZero() {
			o.Lines = new(-1) // or what was written in the gap would be cut
		}
		if err == nil { // the run has most likely ended, and the note on the next should come before its lines
			delay = max(delay, statusLag)
		}
		var again <-chan time.Time
		if !o.Previous {
			again = time.After(delay)
		}
		select {
		case <-f.listed.Done():
		case <-f.restarted:
			o.Lines = new(-1)
		case <-again:
		}
	}
}
