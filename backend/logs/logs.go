// Package logs reads the logs of a workload's pods.
package logs

import (
	"bufio"
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/kelpie-tui/kelpie/backend/fleet"
	"github.com/kelpie-tui/kelpie/backend/kube"
	"github.com/kelpie-tui/kelpie/internal/latch"
)

const (
	firstLines = 500
	// These bound the memory of a log that never ends.
	maxLines, maxLineSize = 20_000, 16 << 10
)

// Tail is the end of one container's log, as it grows. It is safe for concurrent use.
type Tail struct {
	Source  string // pod/container
	Changed latch.Latch

	mu    sync.Mutex
	lines []string
	err   error
}

// Follow opens the log of the workload's best pod, or of that pod's previous container, until ctx ends.
func Follow(ctx context.Context, c *kube.Client, w *fleet.Spec, previous bool) (*Tail, error) {
	pods, err := w.OwnPods(ctx, c)
	if err != nil {
		return nil, err
	}
	if len(pods) == 0 {
		return nil, fmt.Errorf("%s has no pod to read logs from", w.Key)
	}
	pod := pods[0]
	stream, err := c.Logs(ctx, w.Namespace, pod.Name, kube.LogOptions{Container: pod.Containers[0], Previous: previous, Follow: !previous, Tail: firstLines})
	if err != nil {
		return nil, err
	}
	t := &Tail{Source: pod.Name + "/" + pod.Containers[0], Changed: latch.New()}
	go func() {
		defer stream.Close()
		for reader := bufio.NewReaderSize(stream, maxLineSize); ; {
			line, _, err := reader.ReadLine() // a longer line comes in pieces
			if t.add(string(line), err); err != nil {
				return
			}
		}
	}()
	return t, nil
}

func (t *Tail) add(line string, err error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	defer t.Changed.Set()
	if t.err = err; err != nil {
		return
	}
	if t.lines = append(t.lines, line); len(t.lines) > maxLines {
		t.lines = slices.Clone(t.lines[maxLines/4:]) // readers may still hold the old slice
	}
}

// Lines returns the log so far, and what ended it: nil while it goes on, io.EOF at its end.
func (t *Tail) Lines() ([]string, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	return slices.Clip(t.lines), t.err
}
