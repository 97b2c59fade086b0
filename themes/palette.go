package themes

import (
	"cmp"
	"embed"
	"fmt"
	"image/color"
	"strings"

	"charm.land/lipgloss/v2"

	"github.com/kelpie-tui/kelpie/internal/config"
	"github.com/kelpie-tui/kelpie/internal/textfile"
	"github.com/kelpie-tui/kelpie/internal/words"
	"github.com/kelpie-tui/kelpie/internal/yamlfile"
)

// Default names the theme of the terminal's own colours.
const Default = "terminal"

//go:embed builtin
var builtin embed.FS

// Palette is a theme as its file has it. What it leaves out is the terminal's own.
type Palette struct {
	Background config.Color `yaml:"background"`
	Foreground config.Color `yaml:"foreground"`
	Dim        config.Color `yaml:"dim"`
	Border     config.Color `yaml:"border"`
	Accent     config.Color `yaml:"accent"`
	Good       config.Color `yaml:"good"`
	Warn       config.Color `yaml:"warn"`
	Bad        config.Color `yaml:"bad"`
	Held       config.Color `yaml:"held"`
	Selection  config.Color `yaml:"selection"`
	Context    config.Color `yaml:"-"` // of its name, which the config file gives
}

// Names returns those of the themes that are built in.
func Names() []string {
	names := []string{Default}
	files, _ := builtin.ReadDir("builtin") // it is embedded
	for _, file := range files {
		names = append(names, strings.TrimSuffix(file.Name(), ".yaml"))
	}
	return names
}

// Load returns a theme that is built in, or reads the file at a path that ends in .yaml or .yml.
func Load(name string) (p Palette, _ error) {
	text, err := builtin.ReadFile("builtin/" + name + ".yaml")
	switch {
	case name == Default || name == "":
		return p, nil
	case config.IsThemeFile(name):
		if text, err = textfile.ReadFile(name, 64<<10); err != nil {
			return p, err
		}
	case err != nil:
		return p, fmt.Errorf("there is no theme named %q; there are %s, or name a .yaml file", name, words.List(Names()))
	}
	if err := yamlfile.Decode(text, &p); err != nil {
		return p, fmt.Errorf("%s: %w", name, err)
	}
	return p, nil
}

// Kind says whether it is dark or light.
func (p Palette) Kind() string {
	background := colorOf(p.Background, "")
	if background == nil {
		return "the terminal's own colours"
	} else if color.GrayModel.Convert(background).(color.Gray).Y < 128 {
		return "dark"
	}
	return "light"
}

// colorOf returns nil for none.
func colorOf(c, fallback config.Color) color.Color {
	if c = cmp.Or(c, fallback); c == "" {
		return nil
	}
	return lipgloss.Color(string(c))
}
