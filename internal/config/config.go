// Package config reads kelpie's config file.
package config

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/kelpie-tui/kelpie/internal/textfile"
)

const maxSize = 1 << 20

// File is the config file. Its zero value is the default.
type File struct {
	Trust    Trust              `yaml:"trust"`
	Contexts map[string]Context `yaml:"contexts"`
}

// Context holds the settings for one kubeconfig context.
type Context struct {
	Trust Trust `yaml:"trust"`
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
	file := new(File)
	text, err := textfile.ReadFile(path, maxSize)
	if errors.Is(err, fs.ErrNotExist) && !named {
		return file, nil
	} else if err != nil {
		return nil, fmt.Errorf("cannot read the config file: %w", err)
	}
	decoder := yaml.NewDecoder(bytes.NewReader(text))
	decoder.KnownFields(true)
	if err := decoder.Decode(file); err != nil && !errors.Is(err, io.EOF) {
		return nil, fmt.Errorf("%s: %s", path, mistake(err))
	}

	locate := func(t *Trust) {
		for _, name := range []*string{&t.Bundle, &t.JWKS} {
			if rest, ok := strings.CutPrefix(*name, "~/"); ok {
				*name = filepath.Join(home, rest)
			} else if *name != "" && !filepath.IsAbs(*name) {
				*name = filepath.Join(filepath.Dir(path), *name)
			}
		}
	}
	locate(&file.Trust)
	for name, context := range file.Contexts {
		locate(&context.Trust)
		file.Contexts[name] = context
	}
	return file, nil
}

// mistake rewords the decoder's error, which speaks of Go types.
func mistake(err error) string {
	typed, ok := errors.AsType[*yaml.TypeError](err)
	if !ok {
		return strings.TrimPrefix(err.Error(), "yaml: ")
	}
	text := strings.Join(typed.Errors, "; ")
	for pattern, wording := range map[string]string{
		`field (\S+) not found in type [\w.]+`:                       "there is no setting named $1",
		`cannot unmarshal !!\w+ ?(.*?) into \[\]string`:              "expected a list, such as [a, b], at $1",
		`cannot unmarshal !!(?:seq|map) into string`:                 "expected one value",
		`cannot unmarshal !!\w+ ?(.*?) into (config\.\w+|map\[\S+)$`: "expected indented keys and values at $1",
	} {
		text = regexp.MustCompile(pattern).ReplaceAllString(text, wording)
	}
	return text
}
