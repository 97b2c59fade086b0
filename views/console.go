// Package views is the console: one file for each screen.
package views

import (
	"context"
	"errors"
	"path/filepath"
	"sync"
	"time"

	tea "charm.land/bubbletea/v2"

	"github.com/kelpie-tui/kelpie/backend/access"
	"github.com/kelpie-tui/kelpie/backend/fleet"
	"github.com/kelpie-tui/kelpie/backend/kube"
	"github.com/kelpie-tui/kelpie/backend/target"
	"github.com/kelpie-tui/kelpie/inspector/history"
	"github.com/kelpie-tui/kelpie/inspector/wire"
	"github.com/kelpie-tui/kelpie/internal/words"
	"github.com/kelpie-tui/kelpie/ui"
)

// lastWrites is how long a change may go on after the user has quit. A proof then still removes its pods.
const lastWrites = 5 * time.Second

// Options are the flags that the console takes.
type Options struct {
	View       string
	Target     target.Options
	ProbeImage string
	Inspect    *Subject // to open at once; with a URL there is no cluster
	NoHistory  bool
	Keyring    *access.Keyring
	Proxy      bool // serve Inspect to other clients, in place of inspecting it
	ProxyPort  int
}

// console is what the screens share.
type console struct {
	*ui.App
	ctx     context.Context // ends when the user quits
	writing context.Context // ends a little later, so that quitting does not cut a confirmed change short
	cluster fleet.Cluster
	options Options

	store     *fleet.Store
	snapshot  *fleet.Snapshot // replaced on every change, so screens can tell by the pointer
	tally     tally
	stopWatch context.CancelFunc

	sweep     *sweeping
	agents    map[string]*agentScreen // kept, so that a task goes on while the user looks elsewhere
	servers   map[string]*serverScreen
	last      lastCalls
	savedPath string // where requests were last saved
	writes    sync.WaitGroup
}

// Run shows the console until the user quits or ctx ends. notify gets a line for stderr if the exit has to wait.
func Run(ctx context.Context, cluster fleet.Cluster, o Options, notify func(string)) error {
	running, stop := context.WithCancel(ctx)
	defer stop()
	writing, stopWriting := context.WithCancel(context.WithoutCancel(ctx))
	defer stopWriting()
	c := &console{
		App: ui.NewApp(), ctx: running, writing: writing, cluster: cluster, options: o, snapshot: new(fleet.Snapshot),
		agents: map[string]*agentScreen{}, servers: map[string]*serverScreen{},
		last: lastCalls{byKey: map[string]history.Record{}, readAt: map[fleet.Key]time.Time{}},
	}
	c.Header, c.Global = c.header, c.globalKeys
	if o.Inspect != nil && o.Inspect.Gateway != "" { // its headers serve the list of registrations too
		c.server(Subject{Gateway: target.Gateway, Headers: o.Inspect.Headers, Session: o.Inspect.Session})
	}
	if c.hasCluster() {
		c.watch(cluster.Namespaces)
		if err := c.command(o.View); err != nil {
			return err
		}
	}
	if o.Proxy {
		c.showProxy(*o.Inspect, o.ProxyPort)
	} else if o.Inspect != nil {
		c.open(*o.Inspect)
	}
	_, err := tea.NewProgram(c.App, tea.WithContext(ctx), tea.WithoutSignalHandler(), tea.WithFPS(120)).Run()

	stop()
	for _, server := range c.servers {
		server.disconnect()
	}
	defer time.AfterFunc(lastWrites, stopWriting).Stop()
	defer time.AfterFunc(200*time.Millisecond, func() { notify("Finishing the changes that are under way…") }).Stop()
	c.writes.Wait()
	if ctx.Err() != nil && errors.Is(err, tea.ErrProgramKilled) {
		return nil
	}
	return err
}

func (c *console) hasCluster() bool { return c.cluster.Client != nil }

// contextName is for the corner of a dialog.
func (c *console) contextName() ui.Line {
	if !c.hasCluster() {
		return nil
	}
	return ui.Bold(c.cluster.Context)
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
	c.snapshot, c.tally = &fleet.Snapshot{Namespaces: namespaces, Trust: c.cluster.Trust.Named()}, tally{}
	store := c.store
	ui.Each(ctx, c.App, store.Changed(), ui.Frame, func() counted { return count(store.Snapshot()) }, func(latest counted) {
		c.snapshot, c.tally = latest.Snapshot, latest.tally
	})
}

// current returns a workload as it is now, or as it was last seen if it is gone.
func (c *console) current(w *fleet.Workload) (now *fleet.Workload, gone bool) {
	if now := c.snapshot.Find(w.Key); now != nil && now.UID == w.UID {
		return now, false
	}
	return w, true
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

// when returns a reason if a condition holds, and "" if not.
func when(condition bool, reason string) string {
	if condition {
		return reason
	}
	return ""
}
