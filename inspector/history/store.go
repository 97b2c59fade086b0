// Package history keeps each target's past calls on the user's machine.
package history

import (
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
func For(key string) Store { return Store{userfile.State("history", key)} }

// Add keeps records of one action, each in place of an earlier one of the same call.
func (s Store) Add(records ...Record) error {
	for _, r := range records {
		if err := s.write(r); err != nil {
			return fmt.Errorf("the call is not in the history: %w", err)
		}
	}
	if len(records) > 0 {
		s.prune(records[0].Action)
	}
	return nil
}

func (s Store) write(r Record) error {
	text, err := json.Marshal(r, jsondoc.Lenient, json.Deterministic(true))
	if err == nil {
		err = userfile.Put(filepath.Join(s.Dir, fmt.Sprintf("%s-%d.%s.json", r.At.UTC().Format("20060102T150405.000000000"), os.Getpid(), r.Action)), text)
	}
	return err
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
		if r, err := read(name); err == nil {
			records = append(records, r)
		} else if !errors.Is(err, fs.ErrNotExist) { // another kelpie has pruned it
			failure = err
		}
	}
	return records, failure
}

func read(name string) (r Record, _ error) {
	text, err := os.ReadFile(name)
	if err == nil {
		err = json.Unmarshal(text, &r, jsondoc.Lenient)
	}
	switch {
	case err == nil && r.Version == version, errors.Is(err, fs.ErrNotExist):
		return r, err
	case r.Version > version:
		return r, fmt.Errorf("%s is left out, as a newer kelpie wrote it", name)
	}
	return r, fmt.Errorf("%s is left out, as it is damaged or cannot be read", name)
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
