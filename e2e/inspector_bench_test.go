package e2e

import (
	"fmt"
	"net/http"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/kelpie-tui/kelpie/sandbox"
	"github.com/kelpie-tui/kelpie/sandbox/peers"
)

func reportMedian(b *testing.B, times []time.Duration, unit string) float64 {
	slices.Sort(times)
	median := times[len(times)/2].Seconds() * 1000
	b.ReportMetric(median, unit)
	return median
}

// BenchmarkSend times `kelpie send` to a pod, in turn with a port-forward and one curl that already knows the request.
func BenchmarkSend(b *testing.B) {
	if _, err := exec.LookPath("kubectl"); err != nil {
		b.Skip("the comparison needs kubectl and curl")
	}
	s := demo(b).own(sandbox.Workload{Name: "translator", Agent: peers.Translator()}).alone()
	var ours, theirs []time.Duration
	timed := func(cmd *exec.Cmd) time.Duration {
		started := time.Now()
		if output, err := cmd.Output(); err != nil || !strings.Contains(string(output), "olá") {
			b.Fatalf("%s: %v", output, err)
		}
		return time.Since(started)
	}
	for b.Loop() {
		ours = append(ours, timed(s.command("send", "translator", "hello")))
		// It waits for kubectl's first line, never sleeps, and does not wait for kubectl to end.
		theirs = append(theirs, timed(exec.Command("bash", "-ec", fmt.Sprintf(`
			coproc forward { exec kubectl --kubeconfig %s -n %s port-forward svc/translator :8080 2>/dev/null; }
			read -r _ _ address _ <&"${forward[0]}"
			curl -sf "http://$address/" -d '{"jsonrpc":"2.0","id":1,"method":"message/send","params":{"message":{"kind":"message","messageId":"m","role":"user","parts":[{"kind":"text","text":"hello"}]}}}'
			kill $forward_PID`, s.kubeconfig, s.namespace))))
	}
	b.ReportMetric(reportMedian(b, theirs, "kubectl-ms")/reportMedian(b, ours, "kelpie-ms"), "times-faster")
}

// BenchmarkStreamToScreen times an event from the agent's write, through a port-forward, to the terminal's getting its text.
func BenchmarkStreamToScreen(b *testing.B) {
	for _, before := range []int{0, 100_000} {
		b.Run(fmt.Sprint("after ", before), func(b *testing.B) {
			words := make(chan string)
			defer close(words)
			replay := peers.Replay(func(send func(string)) {
				for i := range before + 1 {
					send(peers.Chunk(fmt.Sprintf("%d. The tide rose.\n", i), i > 0))
				}
				for word := range words {
					send(peers.Chunk(word+"\n", true))
				}
			}, true)
			s := demo(b).own(sandbox.Workload{Name: "replay", Agent: peers.Weather(), Wrap: func(http.Handler) http.Handler { return replay }}).alone()
			term := s.open(160, 45, "inspect", "replay").sees("A2A 1.0 HTTP+JSON").press("go", "enter").sees(fmt.Sprintf("%d. The tide", before))
			var times []time.Duration
			for i := 0; b.Loop(); i++ {
				for j := range 10 {
					time.Sleep(20 * time.Millisecond) // a model's pace
					word := fmt.Sprintf("mark-%d-%d", i, j)
					seen := term.awaits(word)
					started := time.Now()
					words <- word
					times = append(times, (<-seen).Sub(started))
				}
			}
			reportMedian(b, times, "p50-ms")
			b.ReportMetric(times[len(times)*99/100].Seconds()*1000, "p99-ms")
		})
	}
}
