// Package saved is the YAML files of named requests that a team keeps in a repository and replays.
package saved

import (
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/kelpie-tui/kelpie/inspector/a2a"
	"github.com/kelpie-tui/kelpie/inspector/wire"
	"github.com/kelpie-tui/kelpie/internal/jsondoc"
	"github.com/kelpie-tui/kelpie/internal/textfile"
	"github.com/kelpie-tui/kelpie/internal/yamlfile"
)

// version is that of the format. A later kelpie must go on reading it.
const version = 1

const maxSize = 4 << 20

// File is one file of requests.
type File struct {
	Version  int        `yaml:"version"`
	Requests []*Request `yaml:"requests"`
}

// Request is one named call, and what is expected of it.
type Request struct {
	Name    string            `yaml:"name"`
	Target  string            `yaml:"target,omitempty"`
	ReplyTo string            `yaml:"replyTo,omitempty"` // an earlier request, whose target, context and waiting task this goes on with
	Dialect string            `yaml:"dialect,omitempty"`
	Binding string            `yaml:"binding,omitempty"`
	Headers map[string]string `yaml:"headers,omitempty"`
	Send    Send              `yaml:"send"`
	Expect  Expect            `yaml:"expect,omitempty"`

	Earlier *Request `yaml:"-"` // the one that ReplyTo names
	dir     string
}

// Send is a message.
type Send struct {
	Text      string          `yaml:"text,omitempty"`
	Data      *jsondoc.Node   `yaml:"data,omitempty"`
	DataParts []*jsondoc.Node `yaml:"dataParts,omitempty"` // for more than one
	Files     Texts           `yaml:"files,omitempty"`     // from the file's folder
	Metadata  *jsondoc.Node   `yaml:"metadata,omitempty"`
	Skill     string          `yaml:"skill,omitempty"`
}

// Texts is a list that may also be written as its one entry.
type Texts []string

// UnmarshalYAML implements yaml.Unmarshaler.
func (t *Texts) UnmarshalYAML(node *yaml.Node) error {
	if node.Kind == yaml.ScalarNode {
		*t = Texts{node.Value}
		return nil
	}
	return node.Decode((*[]string)(t))
}

// Load reads a file, and finds every mistake that can be found without a call.
func Load(path string) (*File, error) {
	text, err := textfile.ReadFile(path, maxSize)
	if err != nil {
		return nil, err
	}
	file, err := parse(text, filepath.Dir(path))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return file, nil
}

func parse(text []byte, dir string) (*File, error) {
	file := new(File)
	if err := yamlfile.Decode(text, file); file.Version > version {
		return nil, fmt.Errorf("it has version %d, which needs a newer kelpie", file.Version)
	} else if err != nil {
		return nil, err
	}
	file.Requests = slices.DeleteFunc(file.Requests, func(r *Request) bool { return r == nil })
	named := map[string]*Request{}
	for i, r := range file.Requests {
		if r.Name == "" {
			return nil, fmt.Errorf("request %d has no name", i+1)
		} else if named[r.Name] != nil {
			return nil, fmt.Errorf("there is already a request named %q", r.Name)
		}
		if r.Earlier, r.dir = named[r.ReplyTo], dir; r.Earlier != nil && r.Target == "" {
			r.Target = r.Earlier.Target
		}
		if err := r.check(); err != nil {
			return nil, fmt.Errorf("request %q: %w", r.Name, err)
		}
		named[r.Name] = r
	}
	return file, nil
}

func (r *Request) check() error {
	_, err := a2a.ParseChoice(r.Dialect, r.Binding)
	switch s := r.Send; {
	case err != nil:
		return err
	case r.ReplyTo != "" && r.Earlier == nil:
		return fmt.Errorf("replyTo names %q, which is not an earlier request", r.ReplyTo)
	case r.Earlier != nil && r.Target != r.Earlier.Target:
		return errors.New("it has another target than the request that it replies to")
	case s.Text == "" && s.Data == nil && len(s.DataParts)+len(s.Files) == 0:
		return errors.New("there is nothing to send: give send a text, data or files")
	case s.Metadata != nil && s.Metadata.Kind != jsondoc.Object:
		return errors.New("metadata must be keys and values")
	case slices.Contains(s.DataParts, nil):
		return errors.New("an entry of dataParts is empty")
	}
	return r.Expect.check()
}

// Only returns the requests with these names and those that they reply to, in their order. With no names it returns all.
func Only(requests []*Request, names []string) ([]*Request, error) {
	wanted := map[*Request]bool{}
	for _, name := range names {
		found := false
		for _, r := range requests {
			for match := r.Name == name; match && r != nil; r = r.Earlier {
				wanted[r], found = true, true
			}
		}
		if !found {
			return nil, fmt.Errorf("there is no request named %q", name)
		}
	}
	return slices.DeleteFunc(requests, func(r *Request) bool { return len(names) > 0 && !wanted[r] }), nil
}

// Message returns what to send. It reads the files.
func (r *Request) Message() (a2a.Message, error) {
	s := r.Send
	m := a2a.Message{Text: s.Text, Skill: s.Skill}
	for _, data := range append([]*jsondoc.Node{s.Data}, s.DataParts...) {
		if data != nil {
			m.Data = append(m.Data, data.JSON())
		}
	}
	if s.Metadata != nil {
		m.Metadata = s.Metadata.JSON()
	}
	for _, name := range s.Files {
		if !strings.Contains(name, "://") && !filepath.IsAbs(name) {
			name = filepath.Join(r.dir, filepath.FromSlash(name))
		}
		if err := m.Attach(name); err != nil {
			return m, err
		}
	}
	return m, nil
}

// Header returns the request's headers, with each ${NAME} replaced from the environment. secrets are the values that came from there.
func (r *Request) Header() (header http.Header, secrets []string, err error) {
	var lines []string
	variable := regexp.MustCompile(`\$\{\w+\}`)
	for name, value := range r.Headers {
		lines = append(lines, name+": "+variable.ReplaceAllStringFunc(value, func(match string) string {
			value := strings.TrimSpace(os.Getenv(match[2 : len(match)-1]))
			if secrets = append(secrets, value); value == "" {
				err = fmt.Errorf("the header %s needs the variable %s, which is not set", name, match[2:len(match)-1])
			}
			return value
		}))
	}
	if err != nil {
		return nil, nil, err
	}
	header, err = wire.ParseHeaders(lines)
	return header, secrets, err
}
