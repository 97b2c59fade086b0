package userfile

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"
)

// lockTimeout outlasts the refresh of a token, which is the longest that a lock is held.
const lockTimeout = time.Minute

// Locked keeps other kelpies from changing a file while change reads and replaces it. Readers need no lock.
func Locked(ctx context.Context, name string, change func() error) error {
	name = resolve(name)
	if info, err := os.Stat(name); err == nil && !info.Mode().IsRegular() { // a rename would put a file in a device's place
		return fmt.Errorf("%s is not an ordinary file", name)
	}
	if err := os.MkdirAll(filepath.Dir(name), 0o700); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeoutCause(ctx, lockTimeout, errors.New("another kelpie is still changing it"))
	defer cancel()
	lock := flock.New(beside(name, "lock"))
	defer lock.Close()
	// Each holder removes the lock's file, so as to leave none in a repository. A lock on one that is gone keeps nobody out.
	for !holds(lock) {
		lock.Close()
		if _, err := lock.TryLockContext(ctx, 10*time.Millisecond); err != nil {
			return fmt.Errorf("%s is unchanged: %w", name, cmp.Or(context.Cause(ctx), err))
		}
	}
	defer os.Remove(lock.Path())
	os.Remove(beside(name, "new")) // of a kelpie that was killed
	return change()
}

func holds(lock *flock.Flock) bool {
	held, _ := lock.Stat() // either is nil if it fails, and so not the same
	named, _ := os.Stat(lock.Path())
	return lock.Locked() && os.SameFile(held, named)
}

// Replace writes a Locked file whole or not at all, even if the power fails. One that exists keeps its mode, and a link its target.
func Replace(name string, content []byte) error { return replace(name, content, true) }

// Put is Replace for a file that no other kelpie writes, and that is not worth a wait for the disk. A power failure may leave it empty.
func Put(name string, content []byte) error {
	if err := os.MkdirAll(filepath.Dir(name), 0o700); err != nil {
		return err
	}
	return replace(name, content, false)
}

func replace(name string, content []byte, sync bool) error {
	name = resolve(name)
	file, err := os.OpenFile(beside(name, "new"), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	defer os.Remove(file.Name())
	if old, err := os.Stat(name); err == nil {
		_ = file.Chmod(old.Mode()) // it stays private if this fails
	}
	if err := fill(file, content, sync); err != nil {
		return fmt.Errorf("cannot write %s: %w", name, cause(err))
	}
	return os.Rename(file.Name(), name)
}

// cause leaves out the name of a file that the user never sees.
func cause(err error) error {
	if failed, ok := errors.AsType[*os.PathError](err); ok {
		return failed.Err
	}
	return err
}

func resolve(name string) string {
	target, _ := filepath.EvalSymlinks(name) // it may not exist yet
	return cmp.Or(target, name)
}

func beside(name, use string) string {
	folder, file := filepath.Split(name)
	return folder + "." + file + ".kelpie-" + use
}
