package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/kelpie-tui/kelpie/backend/kube"
	"github.com/kelpie-tui/kelpie/sandbox"
	"github.com/kelpie-tui/kelpie/sandbox/peers"
)

// edited returns the site with a changed copy of its kubeconfig.
func (s *site) edited(edit func(*clientcmdapi.Config)) *site {
	s.t.Helper()
	config, err := clientcmd.LoadFromFile(s.kubeconfig)
	s.must(err)
	edit(config)
	path := filepath.Join(s.t.TempDir(), "kubeconfig")
	s.must(clientcmd.WriteToFile(*config, path))
	return s.with(path)
}

// configured returns the site with that config file in the XDG place.
func (s *site) configured(text string) *site {
	s.t.Helper()
	dir := s.t.TempDir()
	s.must(os.Mkdir(filepath.Join(dir, "kelpie"), 0o700))
	s.must(os.WriteFile(filepath.Join(dir, "kelpie", "config.yaml"), []byte(text), 0o600))
	return s.alone("XDG_CONFIG_HOME=" + dir)
}

func TestTheCommandLine(t *testing.T) {
	t.Parallel()
	term := demo(t).configured("aliases: {bad: agents team2 /sig:failed}").open(120, 30, "-n", "team1").sees("AGENTS [9]", "● live")
	term.press(":too").sees(":tools").press("enter").sees("TOOLS [3]")
	term.press(":bad", "enter").sees("› team2", "/sig:failed", "AGENTS [2]")
	term.press(":", "up", "up", "enter").sees("TOOLS [4]")
	term.press(":ns", "enter").sees("NAMESPACES", "kube-system").press("/", "legacy", "enter", "space", "/", "ctrl-u", "team1", "enter", "space", "enter").sees("› legacy,team1", "TOOLS [4]", "wiki")
	term.press(":doctor", "enter").sees("DOCTOR", "✓ pass may-quarantine")
}

func TestSortingWideColumnsAndTheMouse(t *testing.T) {
	t.Parallel()
	s := demo(t).own(agent("alpha"), sandbox.Workload{Name: "bravo", Agent: peers.Weather(), Replicas: 10}, sandbox.Workload{Name: "charlie", Agent: peers.Weather(), Replicas: 2}, fenced("zulu", "")).alone()
	order := func(names string) string { return strings.ReplaceAll(names, " ", `.*\n.*`) }
	term := s.open(160, 24).sees("● live").row(order("zulu alpha bravo charlie"))
	term.press("N").row(order("alpha bravo charlie zulu")).press("I").row(order("zulu charlie bravo alpha"))
	term.press(":sort ready", "enter").row(order("charlie bravo")).press(":sort colour", "enter").sees("cannot be sorted by colour")
	term.press("ctrl-w").sees("IMAGE", "alpha:1.").press("ctrl-w").lacks("IMAGE")
	term.resize(50, 14).sees("NAME", "SIGNATURE").lacks("AGE ").resize(160, 24).sees("AGE ")

	term.press(":mouse", "enter").sees("The mouse is on")
	above, _, _ := strings.Cut(term.screen(), "bravo")
	y := strings.Count(above, "\n") + 1
	term.press(fmt.Sprintf("\x1b[<0;20;%dM", y)).row(`▌.*bravo`)
	if name := term.copied("c"); name != s.namespace+"/bravo" {
		t.Errorf("it copied %q", name)
	}
	if term.press(":save", "enter"); s.read("kelpie-copy.txt") != s.namespace+"/bravo" {
		t.Error("the file does not have what was copied")
	}
}

func TestSwitchingContext(t *testing.T) {
	t.Parallel()
	other := upstream(t).own(sandbox.Workload{Name: "faraway", Agent: peers.Weather(), Seal: sandbox.Unreported})
	far, err := clientcmd.LoadFromFile(other.kubeconfig)
	other.must(err)
	near := demo(t).own(agent("nearby"))
	s := near.edited(func(config *clientcmdapi.Config) {
		config.Contexts[sandbox.Context].Namespace = near.namespace
		config.Clusters["prod"], config.AuthInfos["prod"] = far.Clusters[sandbox.Context], far.AuthInfos["on-call"]
		config.Contexts["prod"] = &clientcmdapi.Context{Cluster: "prod", AuthInfo: "prod", Namespace: other.namespace}
	}).configured(`contexts: {prod: {readonly: true, color: "#ff0001"}}`)
	s.namespace = ""

	term := s.open(100, 24).row(`▌.*nearby`).lacks("read-only").press(":ctx nowhere", "enter").sees(`no context "nowhere"`, "nearby")
	term.press(":ctx", "enter").row(`prod +read-only`).row(`sandbox +in use`).press("enter").sees("prod › "+other.namespace, "read-only", "faraway").lacks("nearby")
	if term.press("x").sees("changes nothing"); !strings.Contains(term.output(), "255;0;1") {
		t.Error("the context is not in its colour")
	}
	term.press(":ctx san", "tab", "enter").sees("nearby", "x quarantine").lacks("read-only")
	s.run(2, "quarantine", "faraway", "--context", "prod", "--reason", "x", "--yes").says("read-only")
	s.run(2, "send", "faraway", "hi", "--context", "prod", "--readonly=false").says("read-only")
}

func TestThemesAndKeys(t *testing.T) {
	t.Parallel()
	s := demo(t).own(fenced("invoice-reader", ""))
	shows := func(term *terminal, code string) *terminal {
		return term.until("wrote "+code, func(string) bool { return strings.Contains(term.output(), code) })
	}
	term := s.configured("theme: "+writeFile(t, "own.yaml", []byte(`bad: "#fe0102"`))+"\nkeys: {x: ctrl-q}\ncopyToFile: true").open(100, 24).row(`▌.*× failed`).sees("ctrl-q quarantine")
	shows(term, "254;1;2").press("x", "?").sees("THIS SCREEN").lacks("QUARANTINE").press("esc", "ctrl-q").sees("QUARANTINE").press("esc", "c").sees("Saved")
	shows(term.press(":theme paper", "enter"), "189;28;40").press(":theme neon", "enter").sees(`no theme named "neon"`, "high-contrast")
	term.press(":theme", "enter").sees("THEMES", "harbour").press("ctrl-c").exits(0)

	if plain := s.alone("NO_COLOR=1").open(100, 24).row(`▌.*× failed`).press(":theme paper", "enter", "?").sees("THIS SCREEN").output(); strings.Contains(plain, "38;") || strings.Contains(plain, "[31") {
		t.Error("it used colour under NO_COLOR")
	}
	for text, want := range map[string]string{
		"mouse: true\ntheme: neon":            "line 2, theme: there is no theme",
		"keys:\n  x: ctrl-alt-delete-all":     "line 2, x:",
		"aliases:\n  zz: nonsense":            "line 2, zz:",
		"contexts:\n  a:\n    color: pnk":     `line 3, color: "pnk" is no colour`,
		"contexts:\n  a:\n    color: #ff0000": "line 3, color: put the colour in quotes",
		"keys:\n  l: z\n  d: z":               "the keys d and l cannot both move to z",
		"keys:\n  l:":                         "the key l is given no other",
		"aliases:\n  q: agents":               "line 2, q: q is a command already",
		"mouse: maybe":                        "line 1, mouse: expected true or false",
		"thme: paper":                         "line 1: there is no setting named thme",
	} {
		s.configured(text).run(2, "doctor").says("config.yaml: " + want)
	}
}

func TestAMistakeInTheConfigIsNotPassedOver(t *testing.T) {
	t.Parallel()
	s := demo(t)
	s.configured("theme: neon").open(300, 24).exits(2).sees("line 1, theme: there is no theme")
	s.expect(s.configured("contexts: {sandbx: {readonly: true}}").json(0, "doctor"), "checks.[id=config].result", "warn", "checks.[id=config].detail", "~sandbx")
}

func TestATurnForTheWorseIsAnnouncedOnAnyScreen(t *testing.T) {
	t.Parallel()
	s := demo(t).own(agent("alpha"), fenced("known", ""))
	s.quarantine(0, "known")
	term := s.open(100, 24).choose("alpha").press("i").sees("Its card suggests").lacks("has failed")
	s.add(fenced("zulu", ""))
	term.sees("INSPECT", "The card of "+s.namespace+"/zulu has failed")
	term.press("esc", "y").sees("kind: Deployment")
	s.patch(kube.Deployments, "known", `{"spec":{"paused":false}}`)
	term.sees("kind: Deployment", "The quarantine of "+s.namespace+"/known leaks")
}

func TestTheTerminalIsRestoredAfterAnyExit(t *testing.T) {
	t.Parallel()
	// SIGQUIT ends a Go program as a panic in any goroutine does.
	for _, signal := range []syscall.Signal{syscall.SIGTERM, syscall.SIGINT, syscall.SIGQUIT} {
		s := demo(t)
		cmd := s.command("-n", "team1")
		pid := filepath.Join(t.TempDir(), "pid")
		cmd.Path, cmd.Args = "/bin/sh", append([]string{"sh", "-c", `sh -c 'echo $$ >"$0"; exec "$@"' "$@"; echo ended; read -r line; echo "got $line"`, "sh", pid}, cmd.Args...)
		term := openCommand(t, cmd, 100, 24).sees("● live")
		term.killed = signal == syscall.SIGQUIT
		var id int
		_, err := fmt.Sscan(s.read(pid), &id)
		s.must(err)
		s.must(syscall.Kill(id, signal))
		term.until("was given back", func(string) bool { return strings.Contains(term.output(), "\x1b[?1049l") }).lacks("● live")
		term.until("came back to the shell", func(string) bool { return strings.Contains(term.output(), "ended") })
		// Only a terminal in its ordinary mode takes a carriage return for the end of a line.
		term.press("typed", "enter").exits(0)
		if !strings.Contains(term.output(), "got typed") {
			t.Errorf("after %v the terminal takes no line", signal)
		}
	}
}
