package e2e

import (
	"cmp"
	"fmt"
	"image/color"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/charmbracelet/x/ansi"
)

// palette is the sixteen colours of the terminal in the pictures.
var palette = [16]uint32{0x171717, 0xf7768e, 0x9ece6a, 0xe0af68, 0x7aa2f7, 0xbb9af7, 0x7dcfff, 0xc4c4c4, 0x565f89, 0xf7768e, 0x9ece6a, 0xe0af68, 0x7aa2f7, 0xbb9af7, 0x7dcfff, 0xffffff}

// picture writes the screen in the few escape codes that freeze reads.
func (term *terminal) picture(dir, name string) {
	term.t.Helper()
	term.mu.Lock()
	defer term.mu.Unlock()
	code := func(layer int, c color.Color) string {
		if basic, ok := c.(ansi.BasicColor); ok {
			c = color.RGBA{R: uint8(palette[basic] >> 16), G: uint8(palette[basic] >> 8), B: uint8(palette[basic]), A: 255}
		} else if c == nil {
			return ""
		}
		r, g, b, _ := c.RGBA()
		return fmt.Sprintf("\x1b[%d;2;%d;%d;%dm", layer, r>>8, g>>8, b>>8)
	}
	var foreground color.Color
	if name == "light" { // a theme sets the terminal's own colours, which freeze knows nothing of
		foreground = term.emulator.ForegroundColor()
	}
	var out strings.Builder
	for y := range term.emulator.Height() {
		current := ""
		for x := range term.emulator.Width() {
			cell := term.emulator.CellAt(x, y)
			if style := code(48, cell.Style.Bg) + code(38, cmp.Or(cell.Style.Fg, foreground)); style != current {
				out.WriteString("\x1b[0m" + style)
				current = style
			}
			out.WriteString(cell.Content)
		}
		out.WriteString("\x1b[0m\n")
	}
	if err := os.WriteFile(filepath.Join(dir, name+".ansi"), []byte(strings.TrimSuffix(out.String(), "\n")), 0o600); err != nil {
		term.t.Fatal(err)
	}
}

// TestScreenshots plays the scenes of `make screenshots`, on a cluster of their own.
func TestScreenshots(t *testing.T) {
	dir := os.Getenv("KELPIE_SCREENSHOTS")
	if dir == "" {
		t.Skip("run by `make screenshots`")
	}
	s := shared(true)(t)
	s.run(0, "quarantine", "team2/mail-triage", "--reason", "unsigned, and reads the shared inbox", "--yes")
	term := s.open(120, 26).sees("× 2 failed", "■ 1 quarantined", "● live").press("v").sees("Checked 20 agents").row(`support-chat.*× failed`)
	term.sees("has failed").press("f").sees("SIGNATURE MISMATCH").press("esc", "j").row(`▌.*refunds`).sees("enter card", "The operator calls it verified").picture(dir, "agents")

	term.resize(120, 34).press("j", "enter").sees("as served").press("2").sees("Why they differ").picture(dir, "signature")
	term.press("3").sees("skills[export]").picture(dir, "diff")
	term.press("esc", "g", "x").sees("Dry run").press("card changed outside a release").sees("--reason 'card", "a release'").picture(dir, "quarantine")
	term.press("esc").choose("weather").press("enter").sees("as served").picture(dir, "card")
	term.press("esc").choose("research").press("i").sees("Its card suggests").press("up", "enter").sees("✓ completed", "status completed").picture(dir, "inspector")
	term.press("esc", ":tools", "enter").choose("forecast").press("i").sees("get_forecast").press("enter", "Lisbon", "tab", "2", "enter").
		sees("✓ result", "← result").picture(dir, "tool-call")
	term.resize(120, 26).press("esc", ":agents", "enter").choose("payments").press("i").sees("Its card suggests").press("up", "enter").sees("not let in").picture(dir, "refused")
	term.press("ctrl-a").sees("There is no token").press("l").sees("Logged in").press("esc", "K").sees("✓ pass other-audience").picture(dir, "check")
	term.resize(120, 16).press("esc", ":gateway", "enter").sees("serves none").picture(dir, "gateway")
	term.resize(120, 34).press(":tools", "enter").choose("crm").press("n").sees("WHO CAN REACH IT").picture(dir, "network")
	term.press("esc", ":graph", "enter").sees("GRAPH", "■ quarantined", "× nowhere").lacks("following").picture(dir, "graph")
	term.resize(120, 26).press(":agents", "enter").choose("news").press("i").sees("Its card suggests").press("up", "enter").sees("× failed").press("ctrl-z").sees("LIKELY CAUSE").picture(dir, "timeline")
	term.press(":agents", "enter").choose("payments").press("i").sees("INSPECT").press("ctrl-u", "Pay invoice 7", "enter").sees("It is paid").press("Pay the salaries", "enter").sees("× failed")
	term.resize(120, 16).press("esc", "ctrl-t").sees("token_exchange_failed").picture(dir, "traffic")
	term.resize(120, 26).press(":agents", "enter", ":theme paper", "enter").sees("AGENTS [20]", "enter card").row(`▌.*invoice-reader`).picture(dir, "light")
}

// TestScreenshotsOfAnIncident plays the frames of the README's recording.
func TestScreenshotsOfAnIncident(t *testing.T) {
	dir := os.Getenv("KELPIE_SCREENSHOTS")
	if dir == "" {
		t.Skip("run by `make screenshots`")
	}
	term, frames := shared(true)(t).alone().open(110, 30), 0
	hold := func(_ *terminal, ms int) {
		frames++
		term.picture(filepath.Join(dir, "film"), fmt.Sprintf("%02d-%d", frames, ms))
	}
	hold(term.sees("× 2 failed", "● live", "sidecar"), 2500)
	hold(term.press("v").sees("Checked 20 agents", "has failed"), 2500)
	hold(term.press("j").row(`▌.*refunds`).sees("The operator calls it verified"), 1200)
	hold(term.press("j").row(`▌.*support-chat`), 2000)
	hold(term.press("f").sees("SIGNATURE MISMATCH").press("esc", "enter").sees("as served").press("2").sees("Why they differ"), 3000)
	hold(term.press("3").sees("skills[export]"), 3000)
	hold(term.press("esc", "x").sees("Dry run"), 2500)
	for _, words := range []string{"card", " edited", " after", " signing"} {
		hold(term.press(words).row(`Reason .*`+words+` `), 250)
	}
	hold(term.press("tab", "tab").sees("enter press the button"), 1200)
	hold(term.press("enter").sees("Now ■ quarantined", "■ 1 quarantined"), 3000)
	hold(term.press("esc").row(`▌.*support-chat.*■ quarantined`).sees("■ 1 quarantined"), 4000)
}
