// Package logs reads the logs of a workload, across its pods and their restarts.
package logs

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/kelpie-tui/kelpie/backend/fleet"
	"github.com/kelpie-tui/kelpie/backend/kube"
	"github.com/kelpie-tui/kelpie/internal/words"
)

const (
	firstLines  = 500
	maxLineSize = 16 << 10 // a longer line comes in pieces
	maxPods     = 50
)

// AllContainers chooses every container of a pod.
const AllContainers = "*"

// Choice is which logs are wanted.
type Choice struct {
	Pod       string // "" for all
	Container string // "" for the app's
	Previous  bool   // the run before the last restart
	Since     time.Time
	Lines     *int // past ones of each container: nil for 500, and negative for all
}

// Line is one line of a log, with its secrets masked, or else a note on that log.
type Line struct {
	At        time.Time `json:"at"` // by the node's clock
	Pod       string    `json:"pod"`
	Container string    `json:"container"`
	Text      string    `json:"text"`
	Note      bool      `json:"note,omitzero"`
}

// source is one run of one container.
type source struct {
	pod, container string
	restarts       int
}

func (o Choice) sources(pods []*fleet.Pod) (all []source) {
	for _, pod := range pods[:min(len(pods), maxPods)] {
		for _, c := range pod.States {
			chosen := o.Container == AllContainers || c.Name == cmp.Or(o.Container, pod.Containers[0])
			if chosen && cmp.Or(o.Pod, pod.Name) == pod.Name && c.Started && (!o.Previous || c.Restarts > 0) {
				all = append(all, source{pod.Name, c.Name, c.Restarts})
			}
		}
	}
	return all
}

// Check refuses a container that the pods do not have.
func (o Choice) Check(pods []*fleet.Pod) error {
	if len(pods) > 0 && o.Container != "" && o.Container != AllContainers && !slices.Contains(Containers(pods[0]), o.Container) {
		return fmt.Errorf("its pods have no container %s; they have %s", o.Container, words.List(Containers(pods[0])))
	}
	return nil
}

// none says why there is no log to read.
func (o Choice) none(w *fleet.Spec, pods []*fleet.Pod) error {
	switch err := o.Check(pods); {
	case len(pods) == 0:
		return fmt.Errorf("%s has no pod to read logs from", w.Key)
	case err != nil:
		return err
	case o.Previous:
		return errors.New("no container has restarted, so there is no previous log")
	}
	return fmt.Errorf("no container has started: %s is %s", pods[0].Name, pods[0].Condition())
}

// read hands over the lines after a time, and returns the time of the last.
func (s source) read(ctx context.Context, c *kube.Client, namespace string, o Choice, follow bool, after time.Time, each func(Line)) (time.Time, error) {
	options := kube.LogOptions{Container: s.container, Previous: o.Previous, Follow: follow, Timestamps: true, Tail: *cmp.Or(o.Lines, new(firstLines))}
	if !after.IsZero() {
		options.Within = time.Since(after) + time.Minute // the clocks may differ
	}
	stream, err := c.Logs(ctx, namespace, s.pod, options)
	if err != nil {
		return after, err
	}
	defer stream.Close()
	line := Line{At: after, Pod: s.pod, Container: s.container}
	var cleaner cleaner
	for reader, continued := bufio.NewReaderSize(stream, maxLineSize), false; ; {
		piece, more, err := reader.ReadLine()
		if errors.Is(err, io.EOF) {
			return line.At, nil
		} else if err != nil {
			return line.At, err
		}
		line.Text = string(piece)
		if stamp, text, _ := strings.Cut(line.Text, " "); !continued {
			if at, err := time.Parse(time.RFC3339Nano, stamp); err == nil {
				line.At, line.Text = at, text
			}
		}
		if continued, line.Text = more, cleaner.clean(line.Text); line.At.After(after) || after.IsZero() {
			each(line)
		}
	}
}

// Read returns what these pods of the workload have logged so far, in the order of time. With an error it returns what could be read.
func Read(ctx context.Context, c *kube.Client, w *fleet.Spec, pods []*fleet.Pod, o Choice) (lines []Line, failure error) {
	sources := o.sources(pods)
	if len(sources) == 0 {
		return nil, o.none(w, pods)
	}
	var mu sync.Mutex
	var readers sync.WaitGroup
	for _, s := range sources {
		readers.Go(func() {
			var own []Line
			_, err := s.read(ctx, c, w.Namespace, o, false, o.Since, func(line Line) { own = append(own, line) })
			mu.Lock()
			defer mu.Unlock()
			lines, failure = append(lines, own...), cmp.Or(failure, err)
		})
	}
	readers.Wait()
	slices.SortStableFunc(lines, func(a, b Line) int { return a.At.Compare(b.At) })
	return lines, failure
}

// Containers returns the names of a pod's containers, the app's first.
func Containers(pod *fleet.Pod) []string {
	names := slices.Clone(pod.Containers)
	for _, c := range pod.States {
		if c.Init {
			names = append(names, c.Name)
		}
	}
	return names
}
