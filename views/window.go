package views

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	tea "charm.land/bubbletea/v2"

	"github.com/kelpie-tui/kelpie/backend/access"
	"github.com/kelpie-tui/kelpie/backend/fleet"
	"github.com/kelpie-tui/kelpie/backend/target"
	"github.com/kelpie-tui/kelpie/inspector/history"
	"github.com/kelpie-tui/kelpie/internal/config"
	"github.com/kelpie-tui/kelpie/internal/quickstart"
	"github.com/kelpie-tui/kelpie/themes"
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
	Look       bool     // open a workload as enter does, and not its inspector
	NoHistory  bool
	Keyring    *access.Keyring // it also has the cluster and the config file
	Proxy      bool            // serve Inspect to other clients, in place of inspecting it
	ProxyPort  int
	Connect    func(context string) (Options, error)
}

// window is what outlasts a change of context.
type window struct {
	*ui.App
	untilQuit context.Context
	writing   context.Context // ends a little later, so that quitting does not cut a confirmed change short
	writes    sync.WaitGroup
	active    *console

	palette   themes.Palette
	view      string   // the first screen
	typed     []string // the commands so far
	savedPath string   // where requests were last saved
}

// Run shows the console until the user quits or ctx ends. notify gets a line for stderr if the exit has to wait.
func Run(ctx context.Context, o Options, notify func(string)) error {
	quickstart.Unlimit()
	running, stop := context.WithCancel(ctx)
	defer stop()
	writing, stopWriting := context.WithCancel(context.WithoutCancel(ctx))
	defer stopWriting()
	w := &window{App: ui.NewApp(), untilQuit: running, writing: writing}
	if err := w.configure(o.Keyring.File); err != nil {
		return err
	} else if err := w.start(o); err != nil {
		return err
	}
	unguard := ui.GuardTerminal()
	_, err := tea.NewProgram(w.App, tea.WithContext(ctx), tea.WithoutSignalHandler(), tea.WithFPS(120)).Run()
	unguard()

	w.active.stop()
	defer time.AfterFunc(lastWrites, stopWriting).Stop()
	defer time.AfterFunc(200*time.Millisecond, func() { notify("Finishing the changes that are under way…") }).Stop()
	w.writes.Wait()
	if ctx.Err() != nil && errors.Is(err, tea.ErrProgramKilled) {
		return nil
	}
	return err
}

// CheckConfig returns the mistake that would keep the console from starting.
func CheckConfig(file *config.File) error { return (&window{App: ui.NewApp()}).configure(file) }

func (w *window) configure(file *config.File) (err error) {
	if w.palette, err = themes.Load(file.Theme.Value); err != nil {
		return file.Fault("theme", file.Theme, err)
	}
	for name, alias := range file.Aliases {
		if _, _, taken := lookUp(name); taken {
			return file.Fault(name, alias, fmt.Errorf("%s is a command already", name))
		} else if _, _, found := lookUp(strings.TrimPrefix(alias.Value, ":")); !found {
			return file.Fault(name, alias, fmt.Errorf("%q does not start with a command, such as agents or ctx", alias.Value))
		}
	}
	w.Mouse, w.NoClipboard, w.Moved = file.Mouse, file.CopyToFile, map[string]string{}
	for from, to := range file.Keys {
		w.Moved[string(from)] = string(to)
	}
	return nil
}

func (w *window) newConsole(o Options) *console {
	c := &console{
		window: w, cluster: o.Keyring.Cluster, options: o, snapshot: new(fleet.Snapshot), agents: map[string]*agentScreen{}, servers: map[string]*serverScreen{},
		last: lastCalls{byKey: map[string]history.Record{}, readAt: map[fleet.Key]time.Time{}},
	}
	ctx, cancel := context.WithCancel(w.untilQuit)
	c.ctx, c.stop = ctx, func() {
		cancel()
		for _, server := range c.servers {
			server.disconnect()
		}
	}
	w.active, w.Header, w.Global, w.Spill = c, c.header, c.globalKeys, c.spill
	return c
}

// start opens the first screens of a context.
func (w *window) start(o Options) error {
	c := w.newConsole(o)
	c.paint()
	if o.Inspect != nil && o.Inspect.Gateway != "" { // its headers serve the list of registrations too
		c.server(Subject{Gateway: target.Gateway, Headers: o.Inspect.Headers, Session: o.Inspect.Session})
	}
	if c.hasCluster() {
		if c.watch(c.cluster.Namespaces); c.cluster.Plugin != nil {
			c.mindPlugin()
		}
		if err := c.command(o.View); err != nil {
			return err
		}
	}
	if o.Inspect == nil {
		return nil
	}
	if list, ok := ui.Find[*fleetScreen](c.App); ok && o.Inspect.Workload != nil {
		list.table.Seek(o.Inspect.Workload.Key)
	}
	switch {
	case o.Proxy:
		c.showProxy(*o.Inspect, o.ProxyPort)
	case o.Look && o.Inspect.Workload != nil:
		c.showWorkload(o.Inspect.Workload)
	default:
		c.open(*o.Inspect)
	}
	return nil
}
