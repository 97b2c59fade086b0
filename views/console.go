// Package views is the console: one file for each screen.
package views

import (
	"context"
	"path/filepath"

	"github.com/kelpie-tui/kelpie/backend/fleet"
	"github.com/kelpie-tui/kelpie/backend/kube"
	"github.com/kelpie-tui/kelpie/inspector/wire"
	"github.com/kelpie-tui/kelpie/internal/quickstart"
	"github.com/kelpie-tui/kelpie/internal/userfile"
	"github.com/kelpie-tui/kelpie/internal/words"
	"github.com/kelpie-tui/kelpie/themes"
	"github.com/kelpie-tui/kelpie/ui"
)

// console is what the screens of one context share.
type console struct {
	*window
	ctx     context.Context // ends when the user leaves the context
	stop    context.CancelFunc
	cluster fleet.Cluster
	options Options

	store     *fleet.Store
	snapshot  *fleet.Snapshot // replaced on every change, so screens can tell by the pointer
	tally     tally
	stopWatch context.CancelFunc
	alarms    alarms
	wired     *wired

	sweep   *sweeping
	agents  map[string]*agentScreen // kept, so that a task goes on while the user looks elsewhere
	servers map[string]*serverScreen
	last    lastCalls
}

func (c *console) hasCluster() bool { return c.cluster.Client != nil }

// contextName is for the corner of a dialog.
func (c *console) contextName() ui.Line {
	if !c.hasCluster() {
		return nil
	}
	return ui.Toned(themes.Context, c.cluster.Context)
}

// watch follows these namespaces in place of the earlier ones.
func (c *console) watch(namespaces []string) {
	if c.stopWatch != nil {
		c.stopWatch()
		c.stopSweep()
	}
	var ctx context.Context
	ctx, c.stopWatch = context.WithCancel(c.ctx)
	c.store = c.cluster.Watch(ctx, fleet.Scope{Namespaces: namespaces})
	c.snapshot, c.tally, c.alarms = &fleet.Snapshot{Namespaces: namespaces, Trust: c.cluster.Trust.Named()}, tally{}, alarms{}
	store := c.store
	ui.Each(ctx, c.App, store.Changed(), 4*ui.Frame, func() counted { return count(store.Snapshot()) }, func(latest counted) {
		if latest.Listed && !c.snapshot.Listed {
			go quickstart.Settle()
		}
		c.snapshot, c.tally = latest.Snapshot, latest.tally
		c.raiseAlarms()
	})
}

// current returns a workload as it is now, or as it was last seen if it is gone.
func (c *console) current(w *fleet.Workload) (now *fleet.Workload, gone bool) {
	if now := c.snapshot.Find(w.Key); now != nil && now.UID == w.UID {
		return now, false
	}
	return w, c.snapshot.Listed
}

// backTo closes the screens above one that is in the stack.
func (c *console) backTo(s ui.Screen) {
	for c.Shows(s) && c.Top() != s {
		c.Remove(c.Top())
	}
}

// write is ui.Go for work that changes the cluster or a file, which quitting waits for.
func write[T any](c *console, work func() T, done func(T)) {
	result := make(chan T, 1)
	c.writes.Go(func() { result <- work() })
	ui.Go(c.App, func() (T, error) { return <-result, nil }, func(value T, _ error) { done(value) })
}

// cannotWrite says why no key may change the cluster, or returns "".
func (c *console) cannotWrite() string {
	if c.options.Target.ReadOnly {
		return words.Sentence(kube.ErrReadOnly.Error())
	}
	return ""
}

// cannotCall says why no key may run an agent or a tool, or returns "".
func (c *console) cannotCall() string {
	if c.options.Target.ReadOnly {
		return words.Sentence(wire.ErrReadOnly.Error())
	}
	return ""
}

// tell says in the hint line how something went.
func (c *console) tell(success string, err error) {
	if err != nil {
		c.Flash(ui.Bad("× "), ui.Plain(words.Sentence(err.Error())))
	} else if success != "" {
		c.Flash(ui.Good("✓ "), ui.Plain(success))
	}
}

// save writes a new file in the background, and says where.
func (c *console) save(create func() (path string, err error)) {
	var path string
	write(c, func() (err error) {
		if path, err = create(); err == nil {
			path, err = filepath.Abs(path)
		}
		return err
	}, func(err error) { c.tell("Saved "+path, err) })
}

// spill saves text in place of copying it.
func (c *console) spill(text string) {
	if text == "" {
		c.Flash(ui.Warn("There is nothing to save."))
		return
	}
	c.save(func() (string, error) { return userfile.Create(".", "kelpie-copy.txt", []byte(text)) })
}

// when returns a reason if a condition holds, and "" if not.
func when(condition bool, reason string) string {
	if condition {
		return reason
	}
	return ""
}
