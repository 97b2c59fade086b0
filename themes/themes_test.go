package themes

import (
	"image/color"
	"strings"
	"testing"
)

func TestTheDefaultKeepsTheTerminalsOwnColours(t *testing.T) {
	palette, err := Load("")
	if err != nil {
		t.Fatal(err)
	}
	for background, selection := range map[color.Gray]string{{Y: 255}: "48;2;224;224;224", {Y: 0}: "48;2;35;35;35"} {
		theme := palette.Theme(background, true)
		if theme.Background != nil || theme.Foreground != nil || strings.Contains(theme.Code(Plain, false), "3") {
			t.Errorf("on %v it sets the colours of plain text", background)
		}
		for tone := range tones {
			if code := theme.Code(tone, false); strings.Contains(code, "8;2;") {
				t.Errorf("on %v, tone %d has a colour of its own: %q", background, tone, code)
			}
		}
		if code := theme.Code(Plain, true); !strings.Contains(code, selection) || strings.Contains(code, "38;") {
			t.Errorf("on %v the selection is %q, and not a shade of it", background, code)
		}
	}
}
