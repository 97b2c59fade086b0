// Package config reads kelpie's config file.
package config

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/kelpie-tui/kelpie/internal/textfile"
	"github.com/kelpie-tui/kelpie/internal/yamlfile"
)

const maxSize = 1 << 20

// File is the config file. Its zero value is the default.
type File struct {
	Theme      Text               `yaml:"theme"`
	Mouse      bool               `yaml:"mouse"`
	CopyToFile bool               `yaml:"copyToFile"` // for a terminal that takes no OSC 52
	Keys       map[Key]Key        `yaml:"keys"`       // where each of kelpie's own has moved to
	Aliases    map[string]Text    `yaml:"aliases"`
	Trust      Trust              `yaml:"trust"`
	Contexts   map[string]Context `yaml:"contexts"`
	Targets    map[string]Target  `yaml:"targets"`

	path string
}

// Context holds the settings for one kubeconfig context.
type Context struct {
	Color       Color                `yaml:"color"`
	ReadOnly    bool                 `yaml:"readonly"`
	Trust       Trust                `yaml:"trust"`
	Credentials Credentials          `yaml:"credentials"`
	Namespaces  map[string]Namespace `yaml:"namespaces"`
}

// Trust says whose signatures on a card count.
type Trust struct {
	Bundle         string   `yaml:"bundle"`
	JWKS           string   `yaml:"jwks"`
	Domain         string   `yaml:"domain"`
	Signers        []string `yaml:"signers"`
	AllowUncovered []string `yaml:"allowUncovered"`
	Signer         string   `yaml:"-"` // the one identity that must have signed; only a flag sets it
}

// Over returns t with its gaps filled from base. Lists add up.
func (t Trust) Over(base Trust) Trust {
	return Trust{
		Bundle: cmp.Or(t.Bundle, base.Bundle), JWKS: cmp.Or(t.JWKS, base.JWKS), Domain: cmp.Or(t.Domain, base.Domain),
		Signer: t.Signer, Signers: slices.Concat(t.Signers, base.Signers), AllowUncovered: slices.Concat(t.AllowUncovered, base.AllowUncovered),
	}
}

// TrustIn returns the trust settings for a kubeconfig context.
func (f *File) TrustIn(context string) Trust { return f.Contexts[context].Trust.Over(f.Trust) }

// Load reads the named file, else $KELPIE_CONFIG, else the one in the XDG place, which need not exist.
func Load(path string) (*File, error) {
	home, _ := os.UserHomeDir() // without one, there is no file to find
	path = cmp.Or(path, os.Getenv("KELPIE_CONFIG"))
	named := path != ""
	if !named {
		path = filepath.Join(cmp.Or(os.Getenv("XDG_CONFIG_HOME"), filepath.Join(home, ".config")), "kelpie", "config.yaml")
	}
	file := &File{path: path}
	text, err := textfile.ReadFile(path, maxSize)
	if errors.Is(err, fs.ErrNotExist) && !named {
		return file, nil
	} else if err != nil {
		return nil, fmt.Errorf("cannot read the config file: %w", err)
	}
	if err := yamlfile.Decode(text, file); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	if err := checkKeys(file.Keys); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}

	locate := func(names ...*string) {
		for _, name := range names {
			if rest, ok := strings.CutPrefix(*name, "~/"); ok {
				*name = filepath.Join(home, rest)
			} else if *name != "" && !filepath.IsAbs(*name) {
				*name = filepath.Join(filepath.Dir(path), *name)
			}
		}
	}
	if locate(&file.Trust.Bundle, &file.Trust.JWKS); IsThemeFile(file.Theme.Value) {
		locate(&file.Theme.Value)
	}
	for name, context := range file.Contexts {
		locate(&context.Trust.Bundle, &context.Trust.JWKS)
		context.Credentials.locate(locate)
		for name, namespace := range context.Namespaces {
			namespace.Credentials.locate(locate)
			context.Namespaces[name] = namespace
		}
		file.Contexts[name] = context
	}
	for name, target := range file.Targets {
		if err := target.check(); err != nil {
			return nil, fmt.Errorf("%s: the target %s: %w", path, name, err)
		}
		target.Credentials.locate(locate)
		file.Targets[name] = target
	}
	return file, nil
}
