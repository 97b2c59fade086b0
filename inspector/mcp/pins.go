package mcp

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/kelpie-tui/kelpie/inspector/wire"
	"github.com/kelpie-tui/kelpie/internal/jsondoc"
	"github.com/kelpie-tui/kelpie/internal/safetext"
	"github.com/kelpie-tui/kelpie/internal/textfile"
	"github.com/kelpie-tui/kelpie/internal/userfile"
)

// pinVersion is that of the format. A later kelpie must go on reading it.
const pinVersion = 1

const maxPins = 64 << 20

// Pins are the definitions of servers' tools at one time.
type Pins struct {
	Version int                         `json:"version"`
	Servers map[string][]jsontext.Value `json:"servers"` // by target
}

// LoadPins reads a file of pins.
func LoadPins(path string) (*Pins, error) {
	text, err := textfile.ReadFile(path, maxPins)
	if err != nil {
		return nil, err
	}
	pins := new(Pins)
	err = json.Unmarshal(text, pins, jsondoc.Lenient)
	switch _, notJSON := errors.AsType[*jsontext.SyntacticError](err); {
	case notJSON:
		_, err = jsondoc.Parse(text) // for the line and the column
		return nil, fmt.Errorf("%s is %w", path, err)
	case pins.Version > pinVersion:
		return nil, fmt.Errorf("%s has version %d, which needs a newer kelpie", path, pins.Version)
	case err != nil || pins.Version != pinVersion || pins.Servers == nil:
		return nil, fmt.Errorf("%s is not a file of pinned tools", path)
	}
	return pins, nil
}

// Pin records these servers' tools in a file, and keeps those of any others that it has. It replaces no other kind of file.
func Pin(path string, servers map[string][]*Item) error {
	return userfile.Locked(context.Background(), path, func() error { return pin(path, servers) })
}

func pin(path string, servers map[string][]*Item) error {
	pins := &Pins{pinVersion, map[string][]jsontext.Value{}}
	if info, err := os.Stat(path); err == nil && info.Size() > 0 {
		if pins, err = LoadPins(path); err != nil {
			return fmt.Errorf("%w, so it is left as it is", err)
		}
	}
	for server, tools := range servers {
		pins.Servers[server] = nil
		for _, tool := range slices.SortedStableFunc(slices.Values(tools), func(a, b *Item) int { return strings.Compare(a.Name, b.Name) }) {
			pins.Servers[server] = append(pins.Servers[server], tool.Raw)
		}
	}
	text, err := json.Marshal(pins, jsondoc.Lenient, json.Deterministic(true))
	if err != nil {
		return err
	}
	// Escaped, so that a reviewer of the file sees what a model would.
	if text = []byte(safetext.JSON(jsondoc.Indent(text)) + "\n"); len(text) > maxPins { // it could never be read again
		return fmt.Errorf("%s is unchanged: %w", path, &wire.TooLarge{What: "the file", Limit: maxPins})
	}
	return userfile.Replace(path, text)
}

// Tools returns a server's pinned tools.
func (p *Pins) Tools(server string) (tools []*Item) {
	for _, raw := range p.Servers[server] {
		tools = append(tools, readItem(Tools, raw))
	}
	return tools
}

// Drift is how one tool has changed.
type Drift struct {
	Server string           `json:"server"`
	Tool   string           `json:"tool"`
	Change string           `json:"change"` // added, removed or changed
	Fields []jsondoc.Change `json:"fields"`
	Flags  []string         `json:"flags"`
}

// Drifted compares two lists of a server's tools, in the order of the names.
func Drifted(server string, before, after []*Item) (drifts []Drift) {
	pairs := map[string]*[2]*Item{}
	for side, tools := range [][]*Item{before, after} {
		for _, tool := range tools {
			key := tool.ID()
			for pairs[key] != nil && pairs[key][side] != nil {
				key += "\x00" // a namesake must not hide behind the first
			}
			if pairs[key] == nil {
				pairs[key] = new([2]*Item)
			}
			pairs[key][side] = tool
		}
	}
	for _, key := range slices.Sorted(maps.Keys(pairs)) {
		switch was, is := pairs[key][0], pairs[key][1]; {
		case was == nil:
			drifts = append(drifts, Drift{server, is.ID(), "added", nil, is.Flags})
		case is == nil:
			drifts = append(drifts, Drift{server, was.ID(), "removed", nil, nil})
		default:
			if fields := changes(was.Raw, is.Raw); fields != nil {
				drifts = append(drifts, Drift{server, is.ID(), "changed", fields, is.Flags})
			}
		}
	}
	return drifts
}

// FlagDrift is Drifted for a server that is being watched. It also flags each tool that is new or has changed.
func FlagDrift(server string, before, after []*Item) []Drift {
	drifts, change := Drifted(server, before, after), map[string]string{}
	for _, d := range drifts {
		change[d.Tool] = d.Change
	}
	for _, tool := range after {
		if how := change[tool.ID()]; how != "" {
			tool.Flags = append([]string{"it was " + how + " after kelpie first listed the tools"}, tool.Flags...)
		}
	}
	return drifts
}

func changes(before, after jsontext.Value) []jsondoc.Change {
	was, errBefore := jsondoc.Parse(before)
	is, errAfter := jsondoc.Parse(after)
	if errBefore == nil && errAfter == nil {
		return jsondoc.Diff(was, is)
	}
	before, after = before.Clone(), after.Clone()
	if errors.Join(before.Format(jsondoc.Lenient), after.Format(jsondoc.Lenient)) == nil && bytes.Equal(before, after) {
		return nil
	}
	return []jsondoc.Change{{Path: "its definition, which is too deep to compare by field"}}
}
