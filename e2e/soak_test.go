package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/kelpie-tui/kelpie/backend/kube"
	"github.com/kelpie-tui/kelpie/backend/platform"
	"github.com/kelpie-tui/kelpie/sandbox"
	"github.com/kelpie-tui/kelpie/sandbox/peers"
)

// tour opens and closes every kind of screen, tunnel and stream once.
func tour(term *terminal, namespace string, n int) {
	term.press(":agents", "enter").choose("weather")
	term.press("enter").sees("as served").press("esc", "l").sees("LOGS", "INFO").press("esc", "ctrl-p").sees("Running").press("esc", "ctrl-e").sees("EVENTS")
	term.press("esc", "n").sees("WHO CAN REACH IT").press("esc", "x").sees("Would be").press("esc", "i").sees("INSPECT")
	term.press("ctrl-n", fmt.Sprintf("Day %d: rain in Oslo?", n), "enter").row(fmt.Sprintf(`you +Day %d:.*\n.*✓ completed`, n)).press("ctrl-z").sees("TIMELINE").press("esc", "esc")
	term.choose("payments").press("ctrl-t").sees("TRAFFIC", "no call yet").press("esc", "/", "ctrl-u", "weather", "enter", "v").row(`weather.*✓ verified  `)
	term.press(":tools", "enter").choose("forecast").press("i").sees("get_forecast").press("G", "enter").sees("CALL list_cities").press("enter").sees("✓ result").press("esc", "esc")
	term.press(":graph", "enter").sees("GRAPH", "ready").press(":functions", "enter").sees("list_cities")
	term.press(":agents default", "enter").sees("› default").press(":ns "+namespace, "enter").sees("› "+namespace, "● live")
}

// BenchmarkSoak tours the console for 20 minutes under churn, and compares the last quarter with the second.
func BenchmarkSoak(b *testing.B) {
	length := 20 * time.Minute
	if shorter, err := time.ParseDuration(os.Getenv("KELPIE_SOAK")); err == nil {
		length = shorter
	}
	// Go's runtime lists its goroutines on stderr that often.
	s := demo(b).own(agent("weather"), guardedAgent("payments", peers.InPlace), agent("restless"), sandbox.Workload{Name: "forecast", Tool: peers.Forecast()}).
		alone("GODEBUG=schedtrace=5000,scheddetail=1")
	trace, err := os.Create(filepath.Join(s.dir, "trace"))
	s.must(err)
	defer trace.Close()
	cmd := s.command()
	cmd.Stderr = trace
	term := openCommand(b, cmd, 160, 45).sees("● live")

	var memory, files, goroutines []float64
	for i, started := 0, time.Now(); time.Since(started) < length; i++ {
		passing := agent(fmt.Sprint("passing-", i))
		s.add(passing).patch(kube.Deployments, "restless", fmt.Sprintf(`{"spec":{"replicas":%d}}`, 1+i%4))
		tour(term, s.namespace, i)
		s.remove(kube.Deployments, passing.Name)
		s.remove(kube.Services, passing.Name)
		s.remove(platform.Spellings[0].AgentCards(), passing.Name+"-card")
		s.remove(platform.Spellings[0].AgentRuntimes(), passing.Name)
		open, err := os.ReadDir(fmt.Sprintf("/proc/%d/fd", cmd.Process.Pid))
		s.must(err)
		memory, files = append(memory, term.status("VmRSS")/1024), append(files, float64(len(open)))
		term.forget()
		time.Sleep(time.Second) // a user's pace
	}
	for _, listing := range strings.Split(s.read("trace"), "SCHED ")[1:] {
		goroutines = append(goroutines, float64(len(regexp.MustCompile(`G\d+: status=[^6]`).FindAllString(listing, -1)))) // 6 is dead
	}
	flat := func(what, unit string, all []float64) {
		compare(b, what, unit, median(all[len(all)*3/4:]), median(all[len(all)/4:len(all)/2]), 1.1)
	}
	compare(b, "tours", "times", float64(len(memory)), 0, 0)
	flat("memory", "MiB", memory)
	flat("open files", "files", files)
	flat("goroutines", "goroutines", goroutines)
}
