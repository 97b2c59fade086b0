package e2e

import (
	"encoding/base64"
	"fmt"
	"image/color"
	"io"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/charmbracelet/x/vt"
	"github.com/creack/pty"

	"github.com/kelpie-tui/kelpie/internal/fixture"
)

// terminal is the program in a pseudo-terminal, and the screen that it has drawn.
type terminal struct {
	t      testing.TB
	cmd    *exec.Cmd
	pty    *os.File
	exited chan struct{}
	killed bool // by the test, so that a trace is no fault

	mu       sync.Mutex
	emulator *vt.Emulator
	raw      strings.Builder // every byte that the program wrote
	awaited  []string
	seen     chan time.Time
}

// open starts the program in a terminal of that size.
func (s *site) open(width, height int, args ...string) *terminal {
	s.t.Helper()
	return openCommand(s.t, s.command(args...), width, height)
}

func openCommand(t testing.TB, cmd *exec.Cmd, width, height int) *terminal {
	t.Helper()
	term := &terminal{t: t, cmd: cmd, emulator: vt.NewEmulator(width, height), exited: make(chan struct{})}
	term.emulator.SetDefaultBackgroundColor(color.Gray{Y: 0x17}) // that of the screenshots
	var err error
	if term.pty, err = pty.StartWithSize(cmd, &pty.Winsize{Cols: uint16(width), Rows: uint16(height)}); err != nil {
		t.Fatal(err)
	}
	go func() { // the answers to the program's questions, without which the emulator blocks
		_, _ = io.Copy(term.pty, term.emulator)
		_, _ = io.Copy(io.Discard, term.emulator)
	}()
	go func() {
		defer close(term.exited)
		_, _ = io.Copy(term, term.pty)
		_ = cmd.Wait()
	}()
	t.Cleanup(func() {
		<-term.exited // the test's context has killed it
		term.pty.Close()
		if raw := term.output(); strings.Contains(raw, "DATA RACE") || strings.Contains(raw, "goroutine ") && !term.killed {
			t.Errorf("the program crashed:\n%s", raw[strings.LastIndex(raw, "\x1b")+1:])
		}
	})
	return term
}

func (term *terminal) Write(p []byte) (int, error) {
	term.mu.Lock()
	defer term.mu.Unlock()
	now := time.Now()
	term.raw.Write(p)
	n, err := term.emulator.Write(p)
	if term.seen != nil && hasAll(term.emulator.String(), term.awaited) {
		term.seen <- now
		term.seen = nil
	}
	return n, err
}

// awaits returns a channel for the time at which the program writes what puts these texts on the screen.
func (term *terminal) awaits(texts ...string) <-chan time.Time {
	term.mu.Lock()
	defer term.mu.Unlock()
	term.awaited, term.seen = texts, make(chan time.Time, 1)
	return term.seen
}

func (term *terminal) output() string {
	term.mu.Lock()
	defer term.mu.Unlock()
	return term.raw.String()
}

// forget drops the output so far.
func (term *terminal) forget() {
	term.mu.Lock()
	defer term.mu.Unlock()
	term.raw.Reset()
}

func (term *terminal) screen() string {
	term.mu.Lock()
	defer term.mu.Unlock()
	return term.emulator.String()
}

// Escape is sent in the form that cannot be taken for the start of another key.
var keyCodes = map[string]string{
	"enter": "\r", "esc": "\x1b[27u", "tab": "\t", "up": "\x1b[A", "down": "\x1b[B", "right": "\x1b[C", "space": " ", "pgdn": "\x1b[6~",
	"shift-tab": "\x1b[Z", "backspace": "\x7f",
}

// press sends named keys, and types anything else.
func (term *terminal) press(keys ...string) *terminal {
	term.t.Helper()
	for _, key := range keys {
		if code, named := keyCodes[key]; named {
			key = code
		} else if letter, ok := strings.CutPrefix(key, "ctrl-"); ok {
			key = string(letter[0] - 'a' + 1)
		}
		if _, err := io.WriteString(term.pty, key); err != nil {
			term.t.Fatal(err)
		}
	}
	return term
}

// paste sends text as a terminal pastes it.
func (term *terminal) paste(text string) *terminal {
	return term.press("\x1b[200~" + text + "\x1b[201~")
}

var clipboard = regexp.MustCompile(`\x1b\]52;c;([^\x07\x1b]*)[\x07\x1b]`)

// copied presses a key, and returns what it sends to the clipboard.
func (term *terminal) copied(key string) string {
	term.t.Helper()
	before := len(term.output())
	term.press(key).until("copied anything", func(string) bool { return clipboard.MatchString(term.output()[before:]) })
	text, err := base64.StdEncoding.DecodeString(clipboard.FindStringSubmatch(term.output()[before:])[1])
	if err != nil {
		term.t.Fatal(err)
	}
	return string(text)
}

func (term *terminal) resize(width, height int) *terminal {
	term.t.Helper()
	term.mu.Lock()
	term.emulator.Resize(width, height)
	term.mu.Unlock()
	if err := pty.Setsize(term.pty, &pty.Winsize{Cols: uint16(width), Rows: uint16(height)}); err != nil {
		term.t.Fatal(err)
	}
	return term
}

var frameAndSpace = regexp.MustCompile(`[\s│]+`)

func (term *terminal) until(what string, holds func(screen string) bool) *terminal {
	term.t.Helper()
	fixture.Eventually(term.t, func() error {
		ended := term.ended()
		screen := term.screen()
		if holds(screen) {
			return nil
		}
		err := fmt.Errorf("the screen never %s:\n%s", what, screen)
		if ended {
			term.t.Fatal(err)
		}
		return err
	})
	return term
}

// sees waits until the screen has all the texts at once, wherever their lines break.
func (term *terminal) sees(texts ...string) *terminal {
	term.t.Helper()
	return term.until(fmt.Sprintf("showed %q", texts), func(screen string) bool {
		return hasAll(frameAndSpace.ReplaceAllString(screen, " "), texts)
	})
}

func hasAll(screen string, texts []string) bool {
	return !slices.ContainsFunc(texts, func(text string) bool { return !strings.Contains(screen, text) })
}

// lacks waits until the screen does not have the text.
func (term *terminal) lacks(text string) *terminal {
	term.t.Helper()
	return term.until(fmt.Sprintf("lost %q", text), func(screen string) bool { return !strings.Contains(screen, text) })
}

// row waits for a line that matches the pattern. The selected one starts with ▌.
func (term *terminal) row(pattern string) *terminal {
	term.t.Helper()
	return term.until("had a row like "+pattern, regexp.MustCompile(pattern).MatchString)
}

// choose filters the list down to one name, and waits until its row is selected.
func (term *terminal) choose(name string) *terminal {
	term.t.Helper()
	return term.sees("● live").press("/", "ctrl-u", name, "enter").row("/" + name + `  \d+ of`).row(`▌.* ` + name + ` `)
}

func (term *terminal) ended() bool {
	select {
	case <-term.exited:
		return true
	default:
		return false
	}
}

// exits waits for the program to end with that code.
func (term *terminal) exits(code int) *terminal {
	term.t.Helper()
	fixture.Eventually(term.t, func() error {
		if !term.ended() {
			return fmt.Errorf("the program did not exit:\n%s", term.screen())
		}
		return nil
	})
	if got := term.cmd.ProcessState.ExitCode(); got != code {
		term.t.Fatalf("the program exited %d, want %d:\n%s", got, code, term.screen())
	}
	return term
}
