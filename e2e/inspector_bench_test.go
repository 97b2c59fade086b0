package e2e

import (
	"fmt"
	"net/http"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/kelpie-tui/kelpie/sandbox"
	"github.com/kelpie-tui/kelpie/sandbox/peers"
)

// BenchmarkSend times `kelpie send` to a pod, in turn with a port-forward and one curl that already knows the request.
func BenchmarkSend(b *testing.B) {
	if _, err := exec.LookPath("kubectl"); err != nil {
		b.Skip("the comparison needs kubectl and curl")
	}
	s := demo(b).own(sandbox.Workload{Name: "translator", Agent: peers.Translator()}).alone()
	var ours, theirs []float64
	timed := func(cmd *exec.Cmd) float64 {
		started := time.Now()
		if output, err := cmd.Output(); err != nil || !strings.Contains(string(output), "olá") {
			b.Fatalf("%s: %v", output, err)
		}
		return ms(time.Since(started))
	}
	for range 20 {
		ours = append(ours, timed(s.command("send", "translator", "hello")))
		// It waits for kubectl's first line, never sleeps, and does not wait for kubectl to end.
		theirs = append(theirs, timed(exec.Command("bash", "-ec", fmt.Sprintf(`
			coproc forward { exec kubectl --kubeconfig %s -n %s port-forward svc/translator :8080 2>/dev/null; }
			read -r _ _ address _ <&"${forward[0]}"
			curl -sf "http://$address/" -d '{"jsonrpc":"2.0","id":1,"method":"message/send","params":{"message":{"kind":"message","messageId":"m","role":"user","parts":[{"kind":"text","text":"hello"}]}}}'
			kill $forward_PID`, s.kubeconfig, s.namespace))))
	}
	compare(b, "kubectl and curl", "ms", median(ours), median(theirs), 0.5)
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
			var times []float64
			for i := range 20 {
				for j := range 10 {
					time.Sleep(20 * time.Millisecond) // a model's pace
					word := fmt.Sprintf("mark-%d-%d", i, j)
					seen := term.awaits(word)
					started := time.Now()
					words <- word
					times = append(times, ms((<-seen).Sub(started)))
				}
			}
			compare(b, "p50", "ms", median(times), 10, 1)
			compare(b, "p99", "ms", p99(times), 10, 1)
		})
	}
}

// BenchmarkMCPCall times a one-shot call of server-everything, in turn with the MCP Inspector's command line.
func BenchmarkMCPCall(b *testing.B) {
	inspector, err := exec.LookPath("mcp-inspector")
	if err != nil {
		b.Skip("the comparison needs mcp-inspector, from the npm package @modelcontextprotocol/inspector")
	}
	s, url := offline(b).alone(), everything(b, "streamableHttp")
	var times, peaks [2][]float64
	for range 20 {
		theirs := peer(b, "node", inspector, "--cli", url, "--transport", "http", "--method", "tools/call", "--tool-name", "get-sum", "--tool-arg", "a=2", "--tool-arg", "b=3")
		theirs.Env = []string{"HOME=" + s.dir, "PATH=" + filepath.Dir(theirs.Path)}
		for i, cmd := range []*exec.Cmd{s.command("mcp", "call", url, "get-sum", "a=2", "b=3"), theirs} {
			// A child of this large process would start out with its peak, so a small one measures.
			cmd.Args, cmd.Path = append([]string{"time", "-f", "peak %M"}, cmd.Args...), "/usr/bin/time"
			started := time.Now()
			output, err := cmd.CombinedOutput()
			took, kib := ms(time.Since(started)), 0.0
			if _, peak, _ := strings.Cut(string(output), "peak "); err != nil || !strings.Contains(string(output), "is 5") {
				b.Fatalf("%s: %v", output, err)
			} else if _, err := fmt.Sscan(peak, &kib); err != nil {
				b.Fatal(err)
			}
			times[i], peaks[i] = append(times[i], took), append(peaks[i], kib/1024)
		}
	}
	compare(b, "time", "ms", median(times[0]), median(times[1]), 0.1)
	compare(b, "memory", "MiB", median(peaks[0]), median(peaks[1]), 1.0/3)
}
