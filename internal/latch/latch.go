// Package latch turns any number of changes into one wake-up.
package latch

// Latch is received from by the one goroutine that redraws or recomputes.
type Latch chan struct{}

// New returns a latch that is not set.
func New() Latch { return make(Latch, 1) }

// Set wakes the receiver, now or when it next waits. It never blocks.
func (l Latch) Set() {
	select {
	case l <- struct{}{}:
	default:
	}
}
