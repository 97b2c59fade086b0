package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/kelpie-tui/kelpie/sandbox"
	"github.com/kelpie-tui/kelpie/sandbox/peers"
)

func TestCompletion(t *testing.T) {
	t.Parallel()
	s := demo(t).configured("targets: {rater: {url: 'https://example.com'}}")
	for line, want := range map[string]string{
		"get all --context s":           "sandbox :4",
		"get all -n team1,lega":         "team1,legacy :4",
		"send team":                     "team1/ team2/ :6",
		"send ra":                       "rater :4",
		"send team1/t":                  "team1/tide-watch team1/translator team1/trip-planner :4",
		"mcp call -n team1 ":            "documents forecast maps rater :4",
		"mcp call team1/forecast li":    "list_cities :4",
		"quarantine team1/news legacy/": "legacy/faq legacy/wiki :4",
		"legacy/f":                      "legacy/faq :4",
		"card ./":                       ":0", // files
		"send No_Such/":                 ":4",
	} {
		if got := strings.Join(strings.Fields(s.run(0, append([]string{"__completeNoDesc"}, strings.Split(line, " ")...)...).stdout), " "); got != want {
			t.Errorf("%q completes to %q, want %q", line, got, want)
		}
	}
}

func TestAsAKubectlPlugin(t *testing.T) {
	t.Parallel()
	s := demo(t).alone()
	under := func(name string, args ...string) string {
		cmd := s.command(args...)
		cmd.Path = filepath.Join(s.dir, name)
		s.must(os.Symlink(binary, cmd.Path))
		cmd.Args[0] = cmd.Path
		out, err := cmd.Output()
		if failed, ok := err.(*exec.ExitError); ok { //nolint:errorlint // Output does not wrap it
			t.Fatalf("%s", failed.Stderr)
		}
		return string(out)
	}
	if help := under("kubectl-kelpie", "send", "--help"); !strings.Contains(help, "kubectl kelpie send TARGET") {
		t.Errorf("its help is:\n%s", help)
	}
	if words := under("kubectl_complete-kelpie", "send", "team1/we"); words != "team1/weather\n:4\n" {
		t.Errorf("it completes to %q", words)
	}
}

func TestTheConsoleOpensOnAWorkload(t *testing.T) {
	t.Parallel()
	s := demo(t).own(agent("alpha"), agent("bravo"), sandbox.Workload{Name: "forecast", Tool: peers.Forecast()})
	// The workload is not in the namespace that was asked for.
	term := s.open(100, 24, s.namespace+"/bravo", "-n", "default").sees("as served", "Weather Assistant", "● live", "x quarantine")
	if strings.Contains(term.output(), "gone") {
		t.Error("it was called gone while the list came in")
	}
	term.press("esc").sees("AGENTS [2]").row(`▌.*bravo`)
	s.open(100, 24, s.namespace+"/forecast").sees("get_forecast", "list_cities")
	s.open(200, 24, s.namespace+"/nobody").exits(2).sees("no agent or tool named nobody")
}
