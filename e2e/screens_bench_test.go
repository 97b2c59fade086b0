package e2e

import (
	"fmt"
	"math"
	"strings"
	"testing"
	"time"

	"github.com/kelpie-tui/kelpie/sandbox/peers"
)

const frame = 16 // ms

// step is keys, of which the last is timed until a text is on screen.
type step struct {
	name   string
	keys   []string
	shows  string
	loaded string // what comes later from the cluster, if anything does
}

// fleetSteps each start from the list of agents, in all namespaces.
func fleetSteps(namespace string) []step {
	key := func(name, key, shows, loaded string) step { return step{name, []string{key}, shows, loaded} }
	command := func(name, line, shows, loaded string) step {
		return step{name, []string{":" + line, "enter"}, shows, loaded}
	}
	filter := func(name, text string) step {
		return step{"filter by " + name, []string{"/", "\x1b[200~" + text + "\x1b[201~"}, "/" + text + "  ", ""}
	}
	return []step{
		key("a card", "enter", "› card", ""), key("describe", "d", "DESCRIBE", "PODS"), key("YAML", "y", "YAML", "kind: Deployment"),
		key("the policy screen", "n", "─ NETWORK", "WHO CAN REACH IT"), key("pods", "ctrl-p", "PODS", "Running"), key("objects", "Y", "OBJECTS", "AgentCard"),
		key("the quarantine dialog", "x", "QUARANTINE", "Would be"), key("failures", "f", "FAILURES", ""), key("faults only", "ctrl-z", "faults only", ""),
		key("wide", "ctrl-w", "IMAGE", ""), key("help", "?", "THIS SCREEN", ""), key("sort by name", "N", "NAME↑", ""), key("sort by age", "A", "AGE↑", ""),
		command("sort by signature", "sort sig", "SIGNATURE↑", ""), command("the map", "graph", "GRAPH [", "1/1 ready  "), command("skills", "skills", "SKILLS [", ""),
		command("tools", "tools", "TOOLS [", ""), command("quarantines", "quarantines", "QUARANTINES", ""), command("the list of namespaces", "ns", "NAMESPACES", "kube-system"),
		filter("text", "ing"), filter("expression", `^(b|w).*[4r]$`), filter("label", "rossoctl.io/type=agent"), filter("state", "!sig:verified"), filter("skill", "skill:search"),
		filter("tag", "tag:weather"), filter("use", "uses:weather"),
		command("switch namespace", "ns "+namespace, "› "+namespace, "● live"),
	}
}

// timeStep returns the time in ms to the first frame, or until it is loaded.
func (term *terminal) timeStep(s step, loaded bool) float64 {
	term.t.Helper()
	term.press("esc", "esc", ":agents", "enter").sees("AGENTS [", "● live").lacks(s.shows).press(s.keys[:len(s.keys)-1]...)
	texts := []string{s.shows}
	if loaded {
		texts = append(texts, s.loaded)
	}
	took := term.timeKey(s.keys[len(s.keys)-1], texts...)
	if strings.HasPrefix(s.keys[0], ":ns ") {
		term.press("0").sees("all namespaces", "● live")
	}
	return took
}

func (term *terminal) timeKey(key string, shows ...string) float64 {
	term.t.Helper()
	time.Sleep(50 * time.Millisecond) // a typist's pace
	seen, started := term.awaits(shows...), time.Now()
	term.press(key).until(fmt.Sprintf("showed %q", shows), func(string) bool { return len(seen) > 0 })
	return ms((<-seen).Sub(started))
}

func timeScreens(b *testing.B, s *site, namespace string) {
	term := s.open(200, 50, "-A").sees("● live")
	for _, step := range fleetSteps(namespace) {
		var first, whole []float64
		for range 5 {
			if first = append(first, term.timeStep(step, false)); step.loaded != "" {
				whole = append(whole, term.timeStep(step, true))
			}
		}
		if compare(b, step.name, "ms", median(first), frame, 1); whole != nil {
			compare(b, step.name+"/loaded", "ms", median(whole), 0, 0)
		}
	}
}

func largeScreens(b *testing.B, s *site, _ fleetSize) { timeScreens(b, s, "team-03") }

func largeCommands(b *testing.B, s *site, _ fleetSize) {
	const agent, tool = "team-03/fraud-agent-00003", "team-03/fraud-tool-00003"
	for _, line := range []string{
		"get agents -n team-03", "get quarantines -A", "get skills -A", "get agents -A --filter uses:fraud", "graph -A", "graph " + agent, "graph " + tool,
		"card --stored " + agent, "network " + agent, "quarantine --dry-run " + agent, "doctor",
		"__complete send team-03/", "__complete send -A ", "__complete get all -n ",
	} {
		run := func(s *site) {
			if o := s.try(strings.Split(line, " ")...); o.code > 1 {
				b.Fatal(o.stderr)
			}
		}
		times := medians(3, func() { run(s) }, s.floor(run))
		compare(b, strings.NewReplacer(agent, "AGENT", tool, "TOOL", "team-03", "NS", "/", " ").Replace(line), "ms", times[0], math.Floor(times[1]), 0)
	}
}

// BenchmarkDemo times the screens and the commands on the small fleet, where agents and tools answer.
func BenchmarkDemo(b *testing.B) {
	s := demo(b).alone()
	b.Run("screens", func(b *testing.B) { timeScreens(b, s, "team2") })
	b.Run("commands", func(b *testing.B) {
		for _, line := range []string{
			"get all -A", "get gateway", "graph -A", "card team1/weather", "verify team1/weather", "verify -n team2", "send team1/translator hi", "task list team1/weather",
			"why team1/translator", "history team1/translator", "mcp tools team1/forecast", "mcp tools -n team1", "mcp call team1/forecast list_cities", "check team1/weather",
			"logs team1/weather", "traffic team2/payments", "network team2/crm", "quarantine --dry-run team2/invoice-reader", "evidence team1/weather", "doctor",
			"__complete mcp call team1/forecast ",
		} {
			compare(b, strings.ReplaceAll(line, "/", " "), "ms", medians(9, func() {
				if o := s.try(strings.Split(line, " ")...); o.code > 1 {
					b.Fatal(o.stderr)
				}
			})[0], 0, 0)
		}
	})
}

// BenchmarkAFullHistory has the 500 calls that are kept of a target, each with the 16 KiB of its reply that is.
func BenchmarkAFullHistory(b *testing.B) {
	w := agent("wordy")
	w.Agent.Answer = func(r *peers.Reply) { r.Say(strings.Repeat("The tide rose. ", 1200)) }
	s := demo(b).own(w).alone()
	for i := range 500 {
		s.run(0, "send", "wordy", fmt.Sprint("question ", i))
	}
	compare(b, "history", "ms", medians(9, func() { s.run(0, "history", "wordy") })[0], 0, 0)
	compare(b, "send", "ms", medians(9, func() { s.run(0, "send", "wordy", "question 499") })[0], 0, 0)
	term := s.open(200, 50).sees("● live")
	var opening, listing []float64
	for range 5 {
		opening, listing = append(opening, term.timeKey("i", "INSPECT")), append(listing, term.timeKey("ctrl-r", "question 490"))
		term.press("esc", "esc").sees("AGENTS")
	}
	compare(b, "open the inspector", "ms", median(opening), frame, 1)
	compare(b, "open the history", "ms", median(listing), frame, 1)
}

// BenchmarkLogs times keys while a log grows by 20,000 lines a second, for 15 seconds.
func BenchmarkLogs(b *testing.B) {
	w := agent("chatty")
	w.Journal = new(peers.Journal)
	term := demo(b).own(w).open(200, 50).choose("chatty").press("l").sees("listening on")
	const seconds, rate, batch = 15, 20_000, 100
	done := make(chan struct{})
	go func() {
		defer close(done)
		for i, started := 0, time.Now(); i < seconds*rate; i++ {
			if w.Journal.Add(fmt.Sprintf(`INFO  10.244.0.7:%d - "POST /v1/chat/completions HTTP/1.1" 200 OK, line %d.`, 30000+i%999, i)); i%batch == 0 {
				time.Sleep(time.Until(started.Add(time.Duration(i) * time.Second / rate)))
			}
		}
	}()
	var times []float64
	for running := true; running; {
		select {
		case <-done:
			running = false
		case <-time.After(70 * time.Millisecond):
			seen, started := term.awaits(":zq"), time.Now()
			term.press(":zq")
			times = append(times, ms((<-seen).Sub(started)))
			term.press("esc").lacks(":zq")
		}
	}
	ended := time.Now()
	term.sees(fmt.Sprintf("line %d.", seconds*rate-1))
	compare(b, "behind at the end", "ms", ms(time.Since(ended)), 0, 0)
	compare(b, "a key", "ms", median(times), frame, 1)
	compare(b, "p99 of that", "ms", p99(times), frame, 1)
	compare(b, "peak memory", "MiB", term.peak(), 0, 0)
}
