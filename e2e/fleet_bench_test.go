package e2e

import (
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// tool returns the path of a program that kube-up has installed.
func tool(name string) string {
	user, _ := os.UserHomeDir()
	return filepath.Join(user, ".cache", "kube-up", "bin", name)
}

func BenchmarkFleet(b *testing.B) {
	for _, f := range []fleetSize{{1000, false}, {5000, false}, {1000, true}, {5000, true}, {10_000, true}} {
		b.Run(f.String(), func(b *testing.B) {
			s := f.start(b)
			part := func(name string, wanted bool, run func(*testing.B, *site, fleetSize)) {
				if wanted {
					b.Run(name, func(b *testing.B) {
						own := *s
						own.t = b
						run(b, &own, f)
					})
				}
			}
			part("k9s", f.agents <= 5000, againstK9s)
			part("curl", true, againstCurl)
			part("far", f == fleetSize{1000, true}, farAway)
			part("screens", f == fleetSize{5000, true}, largeScreens)
			part("commands", f == fleetSize{5000, true}, largeCommands)
		})
	}
}

func againstK9s(b *testing.B, s *site, f fleetSize) {
	type times struct{ P50, P99 float64 }
	type result struct {
		FirstRow times   `json:"first_row_ms"`
		Complete times   `json:"complete_ms"`
		Key      times   `json:"key_ms"`
		BusyKey  times   `json:"churn_key_ms"`
		Filter   times   `json:"filter_ms"`
		Change   times   `json:"change_ms"`
		IdleCPU  float64 `json:"idle_cpu_pct"`
		BusyCPU  float64 `json:"churn_cpu_pct"`
		Memory   float64 `json:"peak_rss_mib"`
	}
	measure := func(command ...string) (r result) {
		args := []string{"measure", "--kubeconfig", s.kubeconfig, "--agents", strconv.Itoa(f.agents), "--rows", strconv.Itoa(f.rows()), "--"}
		s.must(json.Unmarshal(s.execute(tuibench(b), append(args, command...)...), &r))
		return r
	}
	b.Setenv("K9S_CONFIG_DIR", filepath.Dir(writeFile(b, "config.yaml", []byte("k9s: {skipLatestRevCheck: true}")))) // or it goes online
	b.Setenv("XDG_STATE_HOME", s.dir)
	ours := measure(binary, "-A", "-c", "all")
	var operators appsv1.DeploymentList
	s.must(s.List(b.Context(), &operators, client.InNamespace("rossoctl-system")))
	for _, operator := range operators.Items { // k9s would list it first, where tuibench expects an agent
		s.must(s.Delete(b.Context(), &operator))
		operator.ResourceVersion = ""
		defer func() { s.must(s.Create(b.Context(), &operator)) }()
	}
	theirs := measure(tool("k9s"), "-A", "-c", "deployments", "--splashless")
	compare(b, "first row", "ms", ours.FirstRow.P50, theirs.FirstRow.P50, 1.0/15)
	compare(b, "all rows", "ms", ours.Complete.P50, theirs.Complete.P50, 1.0/3)
	compare(b, "key to paint", "ms", ours.Key.P50, theirs.Key.P50, 1.0/2)
	compare(b, "p99 of that under churn", "ms", ours.BusyKey.P99, theirs.BusyKey.P99, 1.0/5)
	compare(b, "filter", "ms", ours.Filter.P50, theirs.Filter.P50, 1.0/25)
	compare(b, "a change", "ms", ours.Change.P50, theirs.Change.P50, 1.0/30)
	compare(b, "idle CPU", "%", ours.IdleCPU, theirs.IdleCPU, 1.0/30)
	compare(b, "CPU under churn", "%", ours.BusyCPU, theirs.BusyCPU, 1.0/2)
	compare(b, "peak memory", "MiB", ours.Memory, theirs.Memory, 1.0/4)
}

// floor returns a step in which one curl downloads what use asks the API server for, one after the other: each list whole, in the same encoding.
func (s *site) floor(use func(*site)) func() {
	var mu sync.Mutex
	var args []string
	watched, _ := s.behind(func(w http.ResponseWriter, r *http.Request, server http.Handler) {
		query := r.URL.Query()
		for _, paging := range []string{"limit", "resourceVersion", "resourceVersionMatch"} {
			query.Del(paging)
		}
		address := s.Config.Host + r.URL.Path + "?" + query.Encode()
		if mu.Lock(); r.Method == http.MethodGet && !query.Has("watch") && !query.Has("continue") && !slices.Contains(args, address) {
			args = append(args, "--next", "-s", "--cacert", s.Config.CAFile, "--oauth2-bearer", s.Config.BearerToken, "-H", "Accept: "+r.Header.Get("Accept"), "-o", os.DevNull, address)
		}
		mu.Unlock()
		server.ServeHTTP(w, r)
	})
	use(watched)
	mu.Lock()
	defer mu.Unlock()
	if args == nil {
		return func() {}
	}
	all := slices.Clone(args[1:])
	return func() { s.execute("curl", all...) }
}

// peak returns the most memory that the program has had, in MiB.
func (term *terminal) peak() float64 { return term.status("VmHWM") / 1024 }

func (term *terminal) status(field string) (value float64) {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", term.cmd.Process.Pid))
	_, rest, _ := strings.Cut(string(status), field+":")
	if _, err := fmt.Sscan(rest, &value); err != nil {
		term.t.Fatal(err)
	}
	return value
}

func againstCurl(b *testing.B, s *site, f fleetSize) {
	var peaks []float64
	console := func(s *site) {
		term := s.open(200, 50, "-A", "-c", "all")
		<-term.awaits("● live") // which it is not before every verdict is in
		peaks = append(peaks, term.peak())
		s.must(term.cmd.Process.Kill())
	}
	get := func(s *site) {
		if o := s.run(0, "get", "all", "-A", "-o", "json"); strings.Count(o.stdout, `"replicas"`) != f.rows() {
			b.Fatal(o.stderr)
		}
	}
	times := medians(3, func() { console(s) }, s.floor(console), func() { get(s) }, s.floor(get))
	compare(b, "every verdict on screen", "ms", times[0], times[1], 1.5)
	compare(b, "get all", "ms", times[2], times[3], 1.5)
	compare(b, "the console's memory", "MiB", median(peaks), 0, 0)
}

// distant returns the site as seen over a line with that round-trip time. Connecting takes one too.
func (s *site) distant(roundTrip time.Duration) *site {
	server, err := url.Parse(s.Config.Host)
	s.must(err)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	s.must(err)
	s.t.Cleanup(func() { listener.Close() })
	carry := func(to io.WriteCloser, from io.Reader) {
		line := make(chan func(), 1<<16)
		go func() {
			for deliver := range line {
				deliver()
			}
			to.Close()
		}()
		defer close(line)
		for buffer := make([]byte, 64<<10); ; {
			n, err := from.Read(buffer)
			if err != nil {
				return
			}
			data, due := slices.Clone(buffer[:n]), time.Now().Add(roundTrip/2)
			line <- func() {
				time.Sleep(time.Until(due))
				_, _ = to.Write(data)
			}
		}
	}
	go func() {
		for {
			near, err := listener.Accept()
			if err != nil {
				return
			}
			time.AfterFunc(roundTrip, func() {
				if far, err := net.Dial("tcp", server.Host); err == nil {
					go carry(far, near)
					carry(near, far)
				}
			})
		}
	}()
	return s.edited(func(config *clientcmdapi.Config) {
		for _, cluster := range config.Clusters {
			cluster.Server = "https://" + listener.Addr().String()
		}
	})
}

func farAway(b *testing.B, s *site, _ fleetSize) {
	const roundTrip = 100 * time.Millisecond
	far := s.distant(roundTrip)
	var first, all []float64
	var term *terminal
	for range 5 {
		if term != nil {
			s.must(term.cmd.Process.Kill())
		}
		started := time.Now()
		term = far.open(200, 50, "-A", "-c", "all")
		first = append(first, ms((<-term.awaits("-agent-")).Sub(started)))
		all = append(all, ms((<-term.awaits("● live")).Sub(started)))
	}
	compare(b, "first rows", "ms", median(first), ms(roundTrip), 5)
	compare(b, "every verdict", "ms", median(all), ms(roundTrip), 0)
	var slowest float64
	for _, step := range fleetSteps("team-03") {
		slowest = max(slowest, term.timeStep(step, false))
	}
	compare(b, "the slowest key", "ms", slowest, ms(roundTrip), 0.5)
}

func BenchmarkVersion(b *testing.B) {
	if _, err := exec.LookPath(tool("kubectl")); err != nil {
		b.Skip("the comparison needs the kubectl of kube-up")
	}
	s := offline(b)
	times := medians(51, func() { s.execute(binary, "version") }, func() { s.execute(tool("kubectl"), "version", "--client") })
	compare(b, "kubectl", "ms", times[0], times[1], 0.5)
}

// BenchmarkIdle counts the requests other than watches in 130 idle seconds, for an administrator and for a user who lacks most rights.
func BenchmarkIdle(b *testing.B) {
	admin := demo(b).own(agent("alpha"))
	var others atomic.Int64
	s, _ := admin.behind(func(w http.ResponseWriter, r *http.Request, server http.Handler) {
		if !r.URL.Query().Has("watch") {
			others.Add(1)
		}
		server.ServeHTTP(w, r)
	})
	user := strings.TrimSuffix(filepath.Base(admin.as(readWorkloads).kubeconfig), ".kubeconfig")
	s.open(160, 24).sees("● live").row(`alpha.* none `)
	s.open(160, 24, "--as", user).sees("! incomplete")
	time.Sleep(3 * time.Second) // for what follows the first screen
	before := others.Load()
	time.Sleep(130 * time.Second)
	compare(b, "other than watches", "requests", float64(others.Load()-before), 0, 0)
}
