package e2e

import (
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/kelpie-tui/kelpie/internal/fixture"
	"github.com/kelpie-tui/kelpie/sandbox/peers"
)

// pages returns the text of each page of the manual, by its path.
func pages(t *testing.T) map[string]string {
	all := map[string]string{}
	for _, pattern := range []string{"*.md", "docs/*.md"} {
		paths, _ := filepath.Glob(filepath.Join(fixture.Root(), pattern))
		for _, path := range paths {
			text, err := os.ReadFile(path)
			offline(t).must(err)
			all[path] = string(text)
		}
	}
	return all
}

func TestTheManualsLinks(t *testing.T) {
	t.Parallel()
	all := pages(t)
	for path, text := range all {
		for _, link := range regexp.MustCompile(`\]\(([^)#:]*)(?:#([^)]+))?\)`).FindAllStringSubmatch(text, -1) {
			to := path
			if link[1] != "" {
				to = filepath.Join(filepath.Dir(path), link[1])
			}
			heading := regexp.MustCompile(`(?im)^#+ ` + strings.ReplaceAll(link[2], "-", `\W+`) + `\W*$`)
			if _, err := os.Stat(to); err != nil || link[2] != "" && !heading.MatchString(all[to]) {
				t.Errorf("%s: %s leads nowhere", filepath.Base(path), link[0])
			}
		}
	}
}

// TestTheManualsExamples runs each one in a block, and each in the text that names a workload of the demo.
// Those for a host on the internet are left to the tests that have a stand-in for it.
func TestTheManualsExamples(t *testing.T) {
	t.Parallel()
	var examples []string
	for _, text := range pages(t) {
		for _, found := range regexp.MustCompile("(?m)^(kelpie [a-z]+\\b[^`|#\n]*)|`(kelpie [^`]*team[12][^`]*)`").FindAllStringSubmatch(strings.Join(regexp.MustCompile("(?s)```sh.*?```|`[^`\n]+`").FindAllString(text, -1), "\n"), -1) {
			if line := strings.TrimSpace(found[1] + found[2]); !strings.Contains(line, "https://") {
				examples = append(examples, line)
			}
		}
	}
	slices.Sort(examples) // which has quarantine before release
	if examples = slices.Compact(examples); len(examples) < 50 {
		t.Fatalf("only %d examples were found", len(examples))
	}

	weather := peers.Weather()
	local := listen(t, weather.Handler(weather.Card("/")))
	s := shared(true)(t).alone("TOKEN=a-token-0123456789", "KOVREX_SECRET="+peers.DemoSecret)
	s.must(os.Symlink(binary, filepath.Join(s.dir, "kelpie")))
	s.run(0, "login")
	s.run(0, "send", "team1/weather", "Rain in Oslo?", "--save", "rain in Oslo", "--save-to", "smoke.yaml")
	s.run(0, "send", "team1/weather", "Rain in Oslo?", "--save", "rain")
	s.run(2, "mcp", "tools", "-A", "--pin", "tools.json") // one tool takes only an exchanged token
	var weatherCard struct{ Card json.RawMessage }
	s.must(json.Unmarshal([]byte(s.run(0, "card", "team1/weather", "-o", "json").stdout), &weatherCard))
	served := string(weatherCard.Card)
	for name, text := range map[string]string{"card.json": served, "agent-card.json": served, "bundle.pem": s.Authority.Bundle()} {
		s.must(os.WriteFile(filepath.Join(s.dir, name), []byte(text), 0o600))
	}
	for _, line := range examples {
		line = strings.ReplaceAll(line, "http://localhost:8000", local)
		if regexp.MustCompile(`^kelpie (quarantine|release|restart|scale|resync|prove) `).MatchString(line) {
			line += " --yes"
		}
		cmd := s.command()
		cmd.Path, cmd.Args = "/bin/sh", []string{"sh", "-c", "exec ./" + line}
		term := openCommand(t, cmd, 160, 60)
		if regexp.MustCompile(`^kelpie (inspect|proxy|prove|team\d/)| -f$| --every `).MatchString(line) { // these go on, or need a real node
			term.until("showed the work of "+line, regexp.MustCompile(`╭|http://127|INFO|failed|scratch`).MatchString).press("ctrl-c")
			continue
		}
		// A sweep of the demo has a workload that does not answer, so the exit code would not do.
		if term.until("saw the end of "+line, func(string) bool { return term.ended() }); strings.Contains("\n"+term.screen(), "\nkelpie: ") || cmd.ProcessState.ExitCode() > 2 {
			t.Errorf("%s has no answer:\n%s", line, strings.TrimSpace(term.screen()))
		}
	}
}
