// Package history keeps each target's past calls on the user's machine.
package history

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/kelpie-tui/kelpie/inspector/a2a"
	"github.com/kelpie-tui/kelpie/internal/jsondoc"
	"github.com/kelpie-tui/kelpie/internal/userfile"
)

// maxRecords is how many calls of each action are kept for a target.
const maxRecords = 500

// Store is one target's history. Each call is a file of its own, so that two kelpies need no lock and a damaged file costs one call.
type Store struct{ Dir string }

// For returns the store of the target with that key.
func For(key string) Store {
	home, _ := os.UserHomeDir()
	state := cmp.Or(os.Getenv("XDG_STATE_HOME"), filepath.Join(cmp.Or(home, os.DevNull), ".local", "state")) // with no home, writing fails and says so
	hash := sha256.Sum256([]byte(key))
	return Store{filepath.Join(state, "kelpie", "history", fmt.Sprintf("%s-%x", userfile.Clean(strings.ReplaceAll(key, "/", "_")), hash[:6]))}
}

// Add keeps a record, in place of an earlier one of the same call.
func (s Store) Add(r Record) error {
	text, err := json.Marshal(r, jsondoc.Lenient, json.Deterministic(true))
	if err == nil {
		err = userfile.Replace(filepath.Join(s.Dir, fmt.Sprintf("%s-%d.%s.json", r.At.UTC().Format("20060102T150405.000000000"), os.Getpid(), r.Action)), text)
	}
	if err != nil {
		return fmt.Errorf("the call is not in the history: %w", err)
	}
	s.prune(r.Action)
	return nil
}

// Keep records a turn, and returns when it has ended. While it lasts it is recorded whenever its state is seen
// to have changed, so that a task can be found again if kelpie is killed.
func (s Store) Keep(client *a2a.Client, turn *a2a.Turn) error {
	written := a2a.State("none")
	for wait := 100 * time.Millisecond; ; wait = time.Second {
		select {
		case <-turn.Done():
			return s.Add(Of(client, turn))
		case <-time.After(wait):
			if state := turn.State(); state != written && s.Add(Of(client, turn)) == nil {
				written = state
			}
		}
	}
}

// names returns the files of the records, oldest first.
func (s Store) names(suffix string) ([]string, error) {
	entries, err := os.ReadDir(s.Dir)
	var names []string
	for _, entry := range entries {
		if strings.HasSuffix(entry.Name(), suffix) {
			names = append(names, filepath.Join(s.Dir, entry.Name()))
		}
	}
	if errors.Is(err, fs.ErrNotExist) {
		err = nil
	}
	return names, err
}

func (s Store) prune(action string) {
	names, _ := s.names("." + action + ".json") // it has just been written to
	for _, name := range names[:max(len(names)-maxRecords, 0)] {
		os.Remove(name)
	}
}

// Records returns the past calls, oldest first. With an error it returns those that could be read.
func (s Store) Records() ([]Record, error) {
	names, failure := s.names(".json")
	var records []Record
	for _, name := range names {
		var r Record
		text, err := os.ReadFile(name)
		if err == nil {
			err = json.Unmarshal(text, &r, jsondoc.Lenient)
		}
		switch {
		case err == nil && r.Version == version:
			records = append(records, r)
		case r.Version > version:
			failure = fmt.Errorf("%s is left out, as a newer kelpie wrote it", name)
		case !errors.Is(err, fs.ErrNotExist): // another kelpie has pruned it
			failure = fmt.Errorf("%s is left out, as it is damaged or cannot be read", name)
		}
	}
	return records, failure
}

// Clear forgets every call.
func (s Store) Clear() error { return os.RemoveAll(s.Dir) }

// IsRequest reports whether the record is of something that the user composed, and not of an action on a task.
func (r Record) IsRequest() bool { return r.Action == string(a2a.Send) || r.Request.Kind != "" }

// Sent returns the records of requests, newest first.
func Sent(records []Record) []Record {
	sent := slices.DeleteFunc(slices.Clone(records), func(r Record) bool { return !r.IsRequest() })
	slices.Reverse(sent)
	return sent
}

// Conversation returns a message's record after those that came before it in its context, oldest first.
func Conversation(records []Record, last Record) []Record {
	var earlier []Record
	for _, r := range records {
		if r.IsRequest() && r.At.Before(last.At) && (r.ContextID != "" && r.ContextID == last.Request.ContextID || r.TaskID != "" && r.TaskID == last.Request.TaskID) {
			earlier = append(earlier, r)
		}
	}
	return append(earlier, last)
}
