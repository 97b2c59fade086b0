package words

import (
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"
)

func TestWording(t *testing.T) {
	for _, c := range [][2]string{
		{Count(1, "pod"), "1 pod"},
		{Count(0, "policy"), "0 policies"},
		{List([]string{"a", "b", "c"}), "a, b and c"},
		{Some([]string{"a", "b", "c"}, 2), "a, b and c"},
		{Some([]string{"a", "b", "c", "d"}, 2), "a, b and 2 more"},
		{Sentence("it failed"), "It failed."},
		{Sentence("team1/weather failed"), "team1/weather failed."},
		{Sentence("kelpie cannot tell."), "kelpie cannot tell."},
		{Clip("one\n  two three", 8), "one two…"},
		{Size(214), "214 B"},
		{Size(1536), "1.5 KiB"},
		{Size(4 << 20), "4 MiB"},
		{Span(-time.Second), "0s"},
		{Span(119 * time.Second), "1m"},
		{Span(72 * time.Hour), "3d"},
		{Elapsed(2400 * time.Millisecond), "2.4s"},
	} {
		if c[0] != c[1] {
			t.Errorf("got %q, want %q", c[0], c[1])
		}
	}
}

func TestCommandSurvivesAShell(t *testing.T) {
	args := []string{"team1/weather", "", "it's $(echo no) `x` *", "a\nb", "~", "é; #", "\x1b[2J\u202e\\'\xff7"}
	out, err := exec.Command("bash", "-c", `printf '%s\0' `+Command(args...)).Output()
	if got := strings.Split(strings.TrimSuffix(string(out), "\x00"), "\x00"); err != nil || !slices.Equal(got, args) || strings.ContainsAny(Command(args...), "\x1b\n\u202e") {
		t.Errorf("the shell read %q, %v", got, err)
	}
}
