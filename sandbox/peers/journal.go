package peers

import (
	"context"
	"fmt"
	"net/http"
	"sync"
	"time"
)

// Journal keeps lines in order, for readers that follow them.
type Journal struct {
	mu      sync.Mutex
	lines   []Stamped
	changed chan struct{}
}

// Stamped is one line of a Journal.
type Stamped struct {
	At   time.Time
	Text string
}

// Add appends lines.
func (j *Journal) Add(lines ...string) {
	j.mu.Lock()
	defer j.mu.Unlock()
	for _, line := range lines {
		j.lines = append(j.lines, Stamped{time.Now(), line})
	}
	if j.changed != nil {
		close(j.changed)
		j.changed = nil
	}
}

// Read returns the lines, and a channel that is closed when there are more.
func (j *Journal) Read() ([]Stamped, <-chan struct{}) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.changed == nil {
		j.changed = make(chan struct{})
	}
	return j.lines, j.changed
}

// Follow writes the lines from an index on, each as format has it, until ctx ends.
func (j *Journal) Follow(ctx context.Context, w http.ResponseWriter, from int, format func(Stamped) string) {
	for {
		lines, changed := j.Read()
		for ; from < len(lines); from++ {
			fmt.Fprint(w, format(lines[from]))
		}
		if ctx.Err() != nil || http.NewResponseController(w).Flush() != nil {
			return
		}
		select {
		case <-changed:
		case <-ctx.Done():
		}
	}
}
