package views

import (
	"maps"
	"time"

	"github.com/kelpie-tui/kelpie/backend/fleet"
	"github.com/kelpie-tui/kelpie/backend/target"
	"github.com/kelpie-tui/kelpie/inspector/history"
	"github.com/kelpie-tui/kelpie/ui"
)

// lastCalls is the LAST CALL column. It is read for the rows in sight, and again when they are drawn a little later.
type lastCalls struct {
	byKey   map[string]history.Record
	readAt  map[fleet.Key]time.Time
	reading bool
}

func (c *console) lastCall(w *fleet.Workload) *history.Record {
	if len(c.last.byKey) > 0 {
		if r, ok := c.last.byKey[target.KeyOf(c.cluster.Client, w.Key.String())]; ok {
			return &r
		}
	}
	return nil
}

func (c *console) readLastCalls(visible []*fleet.Workload) {
	var keys []string
	for _, w := range visible {
		if !c.last.reading && time.Since(c.last.readAt[w.Key]) > 5*time.Second {
			c.last.readAt[w.Key], keys = time.Now(), append(keys, target.KeyOf(c.cluster.Client, w.Key.String()))
		}
	}
	if keys == nil {
		return
	}
	c.last.reading = true
	ui.Go(c.App, func() (map[string]history.Record, error) { return history.LastCalls(keys), nil }, func(found map[string]history.Record, _ error) {
		for _, key := range keys {
			delete(c.last.byKey, key)
		}
		maps.Copy(c.last.byKey, found)
		c.last.reading = false
	})
}
