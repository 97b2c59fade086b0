package config

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"
)

// Text is a value that only its user can judge, with its line for the error.
type Text struct {
	Value string
	Line  int
}

// UnmarshalYAML implements yaml.Unmarshaler.
func (t *Text) UnmarshalYAML(node *yaml.Node) error {
	t.Line = node.Line
	return node.Decode(&t.Value)
}

// Fault returns the error for a setting whose value its user refuses.
func (f *File) Fault(key string, t Text, err error) error {
	return fmt.Errorf("%s: line %d, %s: %w", f.path, t.Line, key, err)
}

// IsThemeFile reports whether a theme is named by its path.
func IsThemeFile(name string) bool {
	name = strings.ToLower(name)
	return strings.HasSuffix(name, ".yaml") || strings.HasSuffix(name, ".yml")
}

// Color is #rrggbb, or the number of one of the terminal's 256.
type Color string

var colorNames = []string{"black", "red", "green", "yellow", "blue", "magenta", "cyan", "white"}

// UnmarshalYAML implements yaml.Unmarshaler.
func (c *Color) UnmarshalYAML(node *yaml.Node) error {
	text := strings.ToLower(node.Value)
	if i := slices.Index(colorNames, text); i >= 0 {
		text = strconv.Itoa(i)
	}
	if _, err := strconv.ParseUint(text, 10, 8); err != nil && !regexp.MustCompile(`^#([0-9a-f]{3}){1,2}$`).MatchString(text) {
		return fmt.Errorf(`line %d: %q is no colour; write a name such as red, a number up to 255, or "#rrggbb" in quotes`, node.Line, node.Value)
	}
	*c = Color(text)
	return nil
}

// Key is one as Bubble Tea names it.
type Key string

// UnmarshalYAML implements yaml.Unmarshaler. It reads keys as kelpie and k9s write them too.
func (k *Key) UnmarshalYAML(node *yaml.Node) error {
	text := node.Value
	if utf8.RuneCountInString(text) > 1 {
		text = strings.NewReplacer("-", "+", "pgdn", "pgdown").Replace(strings.ToLower(text))
		if letter, ok := strings.CutPrefix(text, "shift+"); ok && len(letter) == 1 {
			text = strings.ToUpper(letter)
		}
	}
	if !regexp.MustCompile(`^((ctrl|alt|shift)\+)*(\S|f\d\d?|enter|esc|tab|space|backspace|delete|insert|home|end|up|down|left|right|pgup|pgdown)$`).MatchString(text) || text == "ctrl+c" {
		return fmt.Errorf("line %d: %q is not a key that can be given; write one such as x, X, ctrl-x or f5", node.Line, node.Value)
	}
	*k = Key(text)
	return nil
}

func checkKeys(moved map[Key]Key) error {
	taken := map[Key]Key{}
	for _, from := range slices.Sorted(maps.Keys(moved)) {
		to := moved[from]
		if to == "" {
			return fmt.Errorf("the key %s is given no other", from)
		} else if taken[to] != "" {
			return fmt.Errorf("the keys %s and %s cannot both move to %s", taken[to], from, to)
		}
		taken[to] = from
	}
	return nil
}
