package e2e

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/charmbracelet/x/ansi"

	"github.com/kelpie-tui/kelpie/backend/kube"
	"github.com/kelpie-tui/kelpie/sandbox"
	"github.com/kelpie-tui/kelpie/sandbox/peers"
)

// framed waits until every frame closes at the right edge. A line that was too wide would have been cut there, or wrapped.
func (term *terminal) framed(width int) *terminal {
	term.t.Helper()
	return term.until(fmt.Sprintf("fitted %d columns", width), func(screen string) bool {
		closed := 0
		for line := range strings.SplitSeq(screen, "\n") {
			if strings.TrimLeft(line, "╭│├╰") == line {
				continue
			} else if ansi.StringWidth(line) != width || strings.TrimRight(line, "╮│┤╯") == line {
				return false
			}
			closed++
		}
		return closed > 2
	})
}

// everyScreen is the keys that lead to each from the list of all, and last what it then shows.
var everyScreen = [][]string{
	{"ALL ["}, {":quarantines", "enter", "held"}, {":skills", "enter", "Forecast"}, {":graph", "enter", "ready"}, {":functions", "enter", "list_cities"},
	{":gateway", "enter", "tides_"}, {":ns", "enter", "NAMESPACES"}, {":ctx", "enter", "CONTEXTS"}, {":theme", "enter", "THEMES"}, {":doctor", "enter", "may-read"},
	{":token", "enter", "TOKEN"}, {"?", "THIS SCREEN"}, {"f", "SIGNATURE MISMATCH"}, {"enter", "as served"}, {"enter", "2", "VERDICTS"}, {"d", "PODS"}, {"y", "kind:"},
	{"n", "WHO CAN REACH IT"}, {"l", "listening"}, {"ctrl-p", "Running"}, {"ctrl-e", "EVENTS"}, {"Y", "AgentCard"}, {"K", "pass"}, {"F", "http://127.0.0.1"}, {":why", "enter", "TIMELINE"},
	{"x", "Would be"}, {"r", "dry run"}, {"s", "2", "enter", "dry run"}, {"o", "READ AGAIN"}, {"P", "PROVE"}, {"/held", "enter", "ctrl-x", "Delete NetworkPolicy"},
	{"/payments", "enter", "ctrl-t", "no call yet"},
	{"i", "Its card suggests"}, {"i", "hi", "enter", "✓ completed"}, {"i", "hi", "enter", "tab", "enter", "GET /"}, {"i", "ctrl-r", "HISTORY"}, {"i", "ctrl-p", "ATTACH"}, {"i", "ctrl-l", "DIALECT"},
	{"/tides", "enter", "enter", "list_cities"}, {"/tides", "enter", "i", "WIRE"},
}

func TestRandomKeysOnEveryScreen(t *testing.T) {
	t.Parallel()
	wide := peers.Clerk("潮の案内 🌊 é́", strings.Repeat("満潮と干潮 ", 40), "tides")
	direct := demo(t).own(agent("weather"), agent("held"), fenced("invoice-reader", ""), guardedAgent("payments", peers.InPlace),
		sandbox.Workload{Name: "a-name-that-is-long-" + strings.Repeat("x", 40), Agent: wide}, sandbox.Workload{Name: "tides", Tool: peers.Forecast(), Registered: true})
	direct.quarantine(0, "held")
	var writes atomic.Int64
	s, _ := direct.behind(func(w http.ResponseWriter, r *http.Request, server http.Handler) {
		if changesCluster(r) && !strings.HasSuffix(r.URL.Path, "/exec") {
			writes.Add(1)
		}
		server.ServeHTTP(w, r)
	})
	// To confirm takes both a move of the focus and enter, so each run has only one of them.
	const others = "esc j j k g G x ctrl-x i l p d y Y n u f o P v t w 1 2 3 4 0 c e s r K T N A I < > b ctrl-z ctrl-d ctrl-k ctrl-g ctrl-n ctrl-p ctrl-t ctrl-r ctrl-e ctrl-w ctrl-s pgdn backspace / ? é 潮 "
	alphabets := [][]string{strings.Fields(others + strings.Repeat("enter space ", 5)), strings.Fields(others + strings.Repeat("tab shift-tab up down right ", 3))}
	random := rand.New(rand.NewPCG(3, 4))
	for n, way := range everyScreen {
		for _, keys := range alphabets {
			s := s.alone("PATH=") // so that it finds no browser and no editor
			term := s.open(120, 40, "-c", "all").sees("● live").row(`▌.*invoice-reader`).press(way[:len(way)-1]...).sees(way[len(way)-1])
			direct.patch(kube.Deployments, "weather", fmt.Sprintf(`{"spec":{"replicas":%d}}`, random.IntN(3)))
			for i := range 8 {
				width := 40 + 2*random.IntN(80) + i%2 // never the one before
				term.resize(width, 12+random.IntN(40)).framed(width).press(keys[random.IntN(len(keys))], keys[random.IntN(len(keys))])
			}
			if term.resize(1+random.IntN(39), 1+random.IntN(11)).press("j", "ctrl-c").exits(0); writes.Load() != 0 {
				t.Fatalf("from screen %d, %q, the console wrote with no confirmation", n, way)
			}
		}
	}
}
