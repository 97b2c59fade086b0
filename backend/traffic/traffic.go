// Package traffic reads the calls that a workload's AuthBridge sidecars have seen.
package traffic

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"slices"
	"sync"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/kelpie-tui/kelpie/backend/fleet"
	"github.com/kelpie-tui/kelpie/backend/kube"
	"github.com/kelpie-tui/kelpie/backend/tunnel"
	"github.com/kelpie-tui/kelpie/inspector/wire"
	"github.com/kelpie-tui/kelpie/internal/jsondoc"
	"github.com/kelpie-tui/kelpie/internal/latch"
)

// The sidecar's ports, and how many pods and sessions are read.
const (
	statsPort, sessionPort = 9093, 9094
	maxPods, maxSessions   = 10, 20
)

// ErrNoSidecar means that there is nothing to read.
var ErrNoSidecar = errors.New("it has no running pod with the AuthBridge sidecar, so nothing records its traffic")

var errNotFound = errors.New("HTTP 404 Not Found")

// Traffic is what the sidecars have seen, the oldest first.
type Traffic struct {
	Calls   []Call   `json:"calls"`
	Denials []Denial `json:"denials"`
	Unread  int      `json:"unreadSessions"` // older ones, whose calls are left out
	Loaded  bool     `json:"-"`
	Err     error    `json:"-"` // why it is not all
}

// Monitor gathers it. It is safe for concurrent use.
type Monitor struct {
	Changed latch.Latch

	mu sync.Mutex
	ledger
	counted map[string]map[Denial]int // by pod
	unread  map[string]int            // the same
	faults  map[string]error          // by pod, and for "" of the list of pods
}

func newMonitor() *Monitor {
	return &Monitor{Changed: latch.New(), counted: map[string]map[Denial]int{}, unread: map[string]int{}, faults: map[string]error{}}
}

func (m *Monitor) update(change func()) {
	m.mu.Lock()
	defer m.mu.Unlock()
	change()
	m.Changed.Set()
}

// Traffic returns what has been gathered.
func (m *Monitor) Traffic() Traffic {
	m.mu.Lock()
	defer m.mu.Unlock()
	t, counted := Traffic{Calls: slices.Clone(m.calls), Loaded: len(m.counted) > 0}, map[Denial]int{}
	for pod, counts := range m.counted {
		t.Unread += m.unread[pod]
		for d, count := range counts {
			counted[d] += count
		}
	}
	for _, err := range m.faults {
		t.Err = cmp.Or(t.Err, err)
	}
	t.Denials = denials(t.Calls, counted)
	return t
}

func guarded(pods []*fleet.Pod) ([]*fleet.Pod, error) {
	pods = slices.DeleteFunc(slices.Clone(pods), func(p *fleet.Pod) bool { return p.Sidecar == nil || !p.Running })
	if len(pods) == 0 {
		return nil, ErrNoSidecar
	} else if len(pods) > maxPods {
		return pods[:maxPods], fmt.Errorf("only %d of its %d pods are read", maxPods, len(pods))
	}
	return pods, nil
}

// Read returns what the sidecars of these pods still hold.
func Read(ctx context.Context, c *kube.Client, all []*fleet.Pod) Traffic {
	m := newMonitor()
	pods, err := guarded(all)
	m.faults[""] = err
	var readers sync.WaitGroup
	for _, pod := range pods {
		readers.Go(func() {
			s := sidecarOf(c, pod)
			defer s.CloseIdleConnections()
			m.report(pod.Name, m.load(ctx, s))
		})
	}
	readers.Wait()
	return m.Traffic()
}

// Watch reads that and all later traffic, also of new pods, until ctx ends.
func Watch(ctx context.Context, c *kube.Client, w *fleet.Spec) *Monitor {
	m, following := newMonitor(), map[string]context.CancelFunc{}
	go w.FollowPods(ctx, c, func(all []*fleet.Pod, listErr error) {
		pods, err := guarded(all)
		m.update(func() { m.faults[""] = cmp.Or(listErr, err) })
		for name, stop := range following {
			if !slices.ContainsFunc(pods, func(p *fleet.Pod) bool { return p.Name == name }) {
				stop()
				delete(following, name)
			}
		}
		for _, pod := range pods {
			if following[pod.Name] == nil {
				var alive context.Context
				alive, following[pod.Name] = context.WithCancel(ctx)
				go m.follow(alive, sidecarOf(c, pod))
			}
		}
	})
	return m
}

func (m *Monitor) report(pod string, err error) {
	if err != nil {
		err = fmt.Errorf("the sidecar of %s: %w", pod, err)
	}
	m.update(func() { m.faults[pod] = err })
}

// sidecar is the way to one pod's.
type sidecar struct {
	*http.Transport
	pod string
}

func sidecarOf(c *kube.Client, pod *fleet.Pod) sidecar {
	return sidecar{&http.Transport{DialContext: func(ctx context.Context, _, address string) (net.Conn, error) {
		var port int32
		_, _ = fmt.Sscanf(address, "localhost:%d", &port) // open writes it
		return tunnel.Dial(ctx, c, pod.Namespace, pod.Name, port)
	}}, pod.Name}
}

func (s sidecar) open(ctx context.Context, port int, path string) (io.ReadCloser, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, fmt.Sprintf("http://localhost:%d%s", port, path), nil)
	if err != nil {
		return nil, err
	}
	response, err := s.RoundTrip(request)
	if err != nil {
		return nil, err
	} else if response.StatusCode == http.StatusOK {
		return response.Body, nil
	}
	if response.Body.Close(); response.StatusCode == http.StatusNotFound {
		return nil, fmt.Errorf("%s answers %w", path, errNotFound)
	}
	return nil, fmt.Errorf("%s answers HTTP %s", path, response.Status)
}

func get[T any](ctx context.Context, s sidecar, port int, path string) (value T, _ error) {
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	body, err := s.open(ctx, port, path)
	if err != nil {
		return value, err
	}
	defer body.Close()
	err = json.UnmarshalRead(io.LimitReader(body, wire.MaxReply), &value, jsondoc.Lenient)
	return value, err
}

type session struct {
	ID      string    `json:"id"`
	Updated time.Time `json:"updatedAt"`
	Events  []event   `json:"events"`
}

func (m *Monitor) load(ctx context.Context, s sidecar) error {
	list, err := get[struct {
		Sessions []session `json:"sessions"`
	}](ctx, s, sessionPort, "/v1/sessions")
	if err != nil {
		return err
	}
	slices.SortFunc(list.Sessions, func(a, b session) int { return b.Updated.Compare(a.Updated) })
	var events []event
	for _, listed := range list.Sessions[:min(len(list.Sessions), maxSessions)] {
		whole, err := get[session](ctx, s, sessionPort, "/v1/sessions/"+url.PathEscape(listed.ID))
		if err != nil && !errors.Is(err, errNotFound) { // it may have been renamed since
			return err
		}
		events = append(events, whole.Events...)
	}
	slices.SortStableFunc(events, func(a, b event) int { return a.At.Compare(b.At) })
	stats, _ := get[map[string]map[string]int](ctx, s, statsPort, "/stats") // the events have the recent ones
	m.update(func() {
		m.counted[s.pod], m.unread[s.pod] = map[Denial]int{}, max(len(list.Sessions)-maxSessions, 0)
		for _, direction := range []string{"inbound", "outbound"} {
			for reason, count := range stats[direction+"_denials"] {
				m.counted[s.pod][Denial{Direction: direction, Reason: reason}] = count
			}
		}
		for _, e := range events {
			m.add(s.pod, e)
		}
	})
	return nil
}

func (m *Monitor) follow(ctx context.Context, s sidecar) {
	defer s.CloseIdleConnections()
	defer m.report(s.pod, nil)
	for ctx.Err() == nil {
		m.report(s.pod, m.stream(ctx, s))
		select {
		case <-ctx.Done():
		case <-time.After(2 * time.Second):
		}
	}
}

// stream opens the events before it reads the sessions, as the stream replays nothing.
func (m *Monitor) stream(ctx context.Context, s sidecar) error {
	body, err := s.open(ctx, sessionPort, "/v1/events")
	if err != nil {
		return err
	}
	defer body.Close()
	if err := m.load(ctx, s); err != nil {
		return err
	}
	m.report(s.pod, nil)
	lines := bufio.NewScanner(body)
	for lines.Buffer(nil, wire.MaxEvent); lines.Scan(); {
		if e, ok := eventIn(lines.Bytes()); ok {
			m.update(func() { m.add(s.pod, e) })
		}
	}
	return cmp.Or(lines.Err(), errors.New("its stream has ended"))
}

// eventIn reads one line of the stream.
func eventIn(line []byte) (e event, ok bool) {
	data, ok := bytes.CutPrefix(line, []byte("data:"))
	ok = ok && json.Unmarshal(data, &e, jsondoc.Lenient) == nil
	return e, ok
}
