// Package saved is the YAML files of named requests that a team keeps in a repository and replays.
package saved

import (
	"fmt"
	"slices"

	"go.yaml.in/yaml/v3"

	"github.com/kelpie-tui/kelpie/inspector/mcp"
	"github.com/kelpie-tui/kelpie/internal/jsondoc"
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
	Send    Send              `yaml:"send,omitempty"`
	Call    *Use              `yaml:"call,omitempty"`
	Read    *Use              `yaml:"read,omitempty"`
	Prompt  *Use              `yaml:"prompt,omitempty"`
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

// Use is an MCP request, with the fields that MCP gives it.
type Use struct {
	Name      string          `yaml:"name,omitempty"`
	URI       string          `yaml:"uri,omitempty"`
	Arguments *jsondoc.Node   `yaml:"arguments,omitempty"`
	Answers   []*jsondoc.Node `yaml:"answers,omitempty"` // to the server's questions, in order
}

// Use returns the request's MCP part, or nil if it is for an agent.
func (r *Request) Use() (mcp.Kind, *Use) {
	switch {
	case r.Call != nil:
		return mcp.Tools, r.Call
	case r.Prompt != nil:
		return mcp.Prompts, r.Prompt
	}
	return mcp.Resources, r.Read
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
