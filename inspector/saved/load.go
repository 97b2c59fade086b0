package saved

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"

	"go.yaml.in/yaml/v3"

	"github.com/kelpie-tui/kelpie/inspector/a2a"
	"github.com/kelpie-tui/kelpie/inspector/mcp"
	"github.com/kelpie-tui/kelpie/internal/jsondoc"
	"github.com/kelpie-tui/kelpie/internal/textfile"
	"github.com/kelpie-tui/kelpie/internal/yamlfile"
)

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
	var document yaml.Node
	if err := cmp.Or(yaml.Unmarshal(text, &document), emptyExpectation(&document, false)); err != nil {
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
		r.Earlier, r.dir = named[r.ReplyTo], dir
		if r.Earlier != nil {
			r.inherit(r.Earlier)
		}
		if err := r.check(); err != nil {
			return nil, fmt.Errorf("request %q: %w", r.Name, err)
		}
		named[r.Name] = r
	}
	return file, nil
}

func (r *Request) inherit(earlier *Request) {
	r.Target, r.Dialect, r.Binding = cmp.Or(r.Target, earlier.Target), cmp.Or(r.Dialect, earlier.Dialect), cmp.Or(r.Binding, earlier.Binding)
	if len(r.Headers) == 0 {
		r.Headers = earlier.Headers
	}
}

// emptyExpectation finds a key under expect that has no value, and so would pass whatever came.
func emptyExpectation(node *yaml.Node, within bool) error {
	for i, child := range node.Content {
		key := ""
		if node.Kind == yaml.MappingNode && i%2 == 1 {
			key = node.Content[i-1].Value
		}
		if within && key != "" && child.Kind == yaml.ScalarNode && (child.Value == "" || child.ShortTag() == "!!null") {
			return fmt.Errorf("line %d: expect.%s is empty", child.Line, key)
		} else if within || key != "" && key != "requests" && key != "expect" {
			continue
		}
		if err := emptyExpectation(child, key == "expect"); err != nil {
			return err
		}
	}
	return nil
}

func (u *Use) check() error {
	for _, answer := range u.Answers {
		if err := mcp.Answer(answer.Display()).Check(); err != nil {
			return err
		}
	}
	if u.Name+u.URI == "" {
		return errors.New("call and prompt need a name, and read a uri")
	} else if u.Arguments != nil && u.Arguments.Kind != jsondoc.Object {
		return errors.New("arguments must be keys and values")
	}
	return nil
}

func (r *Request) check() error {
	sends := r.Send.Text != "" || r.Send.Data != nil || len(r.Send.DataParts)+len(r.Send.Files) > 0
	if kinds := slices.DeleteFunc([]bool{sends, r.Call != nil, r.Read != nil, r.Prompt != nil}, func(has bool) bool { return !has }); len(kinds) > 1 {
		return errors.New("it must have just one of send, call, read and prompt")
	}
	for name, value := range r.Headers {
		if bare := regexp.MustCompile(`\$[A-Z][A-Z_0-9]+$`).FindString(value); bare != "" {
			return fmt.Errorf("the header %s has %s; a variable is written ${%s}", name, bare, bare[1:])
		}
	}
	if _, use := r.Use(); use != nil {
		return cmp.Or(use.check(), r.Expect.check(true))
	}
	_, err := a2a.ParseChoice(r.Dialect, r.Binding)
	switch s := r.Send; {
	case err != nil:
		return err
	case r.ReplyTo != "" && r.Earlier == nil:
		return fmt.Errorf("replyTo names %q, which is not an earlier request", r.ReplyTo)
	case r.Earlier != nil && r.Target != r.Earlier.Target:
		return errors.New("it has another target than the request that it replies to")
	case !sends:
		return errors.New("there is nothing to send: give send a text, data or files, or have a call, a read or a prompt")
	case s.Metadata != nil && s.Metadata.Kind != jsondoc.Object:
		return errors.New("metadata must be keys and values")
	case slices.Contains(s.DataParts, nil):
		return errors.New("an entry of dataParts is empty")
	}
	return r.Expect.check(false)
}
