package views

import (
	"fmt"
	"runtime"
	"strings"
	"testing"

	tea "charm.land/bubbletea/v2"

	"github.com/kelpie-tui/kelpie/backend/access"
	"github.com/kelpie-tui/kelpie/backend/target"
	"github.com/kelpie-tui/kelpie/inspector/a2a"
	"github.com/kelpie-tui/kelpie/inspector/mcp"
	"github.com/kelpie-tui/kelpie/internal/jsondoc"
	"github.com/kelpie-tui/kelpie/sandbox/peers"
	"github.com/kelpie-tui/kelpie/ui"
)

// answered returns an inspector, 200 by 50, that has had these results from an agent.
func answered(b *testing.B, results ...string) *agentScreen {
	server := peers.Listen(peers.Replay(func(send func(string)) {
		for _, result := range results {
			send(result)
		}
	}, len(results) > 1))
	defer server.Close()
	t, _ := target.FromURL(server.URL, target.Options{})
	c := (&window{App: ui.NewApp(), untilQuit: b.Context()}).newConsole(Options{Keyring: new(access.Keyring), NoHistory: true, Inspect: &Subject{URL: t}})
	s := newAgentScreen(c, Subject{URL: t})
	s.target, s.wire.target, s.connected = t, t, true
	s.client, _ = a2a.Connect(b.Context(), t.Client, a2a.Choice{})
	s.input.Set("hi")
	s.send()
	if p := s.turns[0].Wait(); p.State != a2a.Completed {
		b.Fatalf("%s: %v", p.State, p.Err)
	}
	s.retell()()
	c.Push(s)
	c.Update(tea.WindowSizeMsg{Width: 200, Height: 50})
	return s
}

// timeKeys times what the console does for a key, up to the finished frame. A search is for text that is nowhere.
func timeKeys(b *testing.B, name string, s *agentScreen) {
	press := func(code rune) {
		s.Update(tea.KeyPressMsg{Code: code, Text: when(code > ' ' && code < 128, string(code))})
	}
	b.Run(name+"/scroll", func(b *testing.B) {
		for press('g'); b.Loop(); {
			press(tea.KeyPgDown)
		}
	})
	b.Run(name+"/search", func(b *testing.B) {
		for b.Loop() {
			press('/')
			s.Update(tea.PasteMsg{Content: "the reason"})
			press(tea.KeyEnter)
			if s.wire.focused {
				s.wire.filter = ""
			}
		}
		var memory runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&memory)
		b.ReportMetric(float64(memory.HeapAlloc)/(1<<20), "live-MiB")
	})
}

const sentence = "The tide **rose** by a metre at the northern gauge, and then it eased."

func BenchmarkAStreamOf100000Events(b *testing.B) {
	events := make([]string, 100_000)
	for i := range events {
		events[i] = peers.Chunk(fmt.Sprintf("%d. %s\n", i, sentence), i > 0)
	}
	s := answered(b, append(events, peers.Ending(""))...)
	s.refocus(true)
	timeKeys(b, "wire", s)
	s.refocus(true)
	timeKeys(b, "reply", s)
}

func BenchmarkAReplyOf20MB(b *testing.B) {
	for name, unit := range map[string]string{"markdown": "- " + sentence + `\n`, "one line": sentence} {
		s := answered(b, peers.Ending(`{"text":"`+strings.Repeat(unit, 20_000_000/len(unit))+`"}`))
		s.refocus(false)
		timeKeys(b, name, s)
	}
	row := `{"id":9007199254740993,"note":"` + sentence + `","heights":[1.5,2.25]},`
	s := answered(b, peers.Ending(`{"data":{"rows":[`+strings.Repeat(row, 20_000_000/len(row))+`0]}}`))
	outline, _ := jsondoc.NewOutline(s.progress[0].Data()[0])
	s.Push(&viewerScreen{console: s.console, tree: ui.NewTree(outline)})
	timeKeys(b, "tree", s)
}

// BenchmarkFilter2000Tools times a key of a filter up to the finished frame. Each tool has a description of 700 bytes.
func BenchmarkFilter2000Tools(b *testing.B) {
	listener := peers.Listen(peers.Counter(2000, strings.Repeat(sentence, 10), nil))
	defer listener.Close()
	t, _ := target.FromURL(listener.URL+"/mcp", target.Options{})
	session, err := mcp.Connect(b.Context(), t.Client, mcp.Options{})
	if err != nil {
		b.Fatal(err)
	}
	tools, err := session.List(b.Context(), mcp.Tools)
	if len(tools) != 2000 {
		b.Fatal(len(tools), err)
	}
	c := (&window{App: ui.NewApp(), untilQuit: b.Context()}).newConsole(Options{Keyring: new(access.Keyring), Inspect: &Subject{URL: t}})
	s := newServerScreen(c, Subject{URL: t})
	s.shelve(&s.shelves[0], listing{items: tools}, nil)
	c.Push(s)
	c.Update(tea.WindowSizeMsg{Width: 200, Height: 50})
	for _, text := range []string{"the reason", "gauge eased 19"} {
		b.Run(text, func(b *testing.B) {
			for b.Loop() {
				s.shelves[0].filter = ""
				c.Update(tea.KeyPressMsg{Code: '/', Text: "/"})
				c.Update(tea.PasteMsg{Content: text})
				c.Update(tea.KeyPressMsg{Code: tea.KeyEnter})
			}
		})
	}
}
