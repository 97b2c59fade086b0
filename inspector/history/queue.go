package history

import (
	"sync"
	"time"

	"github.com/kelpie-tui/kelpie/internal/latch"
)

// Queue adds records of one action to a store in the background, so that no call waits for the disk. It is safe for concurrent use.
type Queue struct {
	mu      sync.Mutex
	waiting []Record

	added        latch.Latch
	stop, closed chan struct{}
}

// Queue starts one. failed is told of the first record that could not be kept.
func (s Store) Queue(failed func(error)) *Queue {
	q := &Queue{added: latch.New(), stop: make(chan struct{}), closed: make(chan struct{})}
	go func() {
		defer close(q.closed)
		var told sync.Once
		for open := true; open; {
			select {
			case <-q.added:
				time.Sleep(100 * time.Millisecond) // for a burst to gather
			case <-q.stop:
				open = false
			}
			q.mu.Lock()
			batch := q.waiting
			q.waiting = nil
			q.mu.Unlock()
			if err := s.Add(batch...); err != nil {
				told.Do(func() { failed(err) })
			}
		}
	}()
	return q
}

// Add takes a record. Of a burst, only as many wait as the store would keep.
func (q *Queue) Add(r Record) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.waiting = append(q.waiting[max(len(q.waiting)-maxRecords+1, 0):], r)
	q.added.Set()
}

// Close returns when every record has been written.
func (q *Queue) Close() {
	close(q.stop)
	<-q.closed
}
