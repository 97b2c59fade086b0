package userfile

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/sync/errgroup"
)

func TestRemoteNamesAreMadeSafe(t *testing.T) {
	for name, want := range map[string]string{
		"report.pdf": "report.pdf", "../../.ssh/authorized_keys": "authorized_keys", `..\..\boot.ini`: "boot.ini", ".bashrc": "bashrc", "-rf": "rf",
		"a\x1b[2J $(id)\u202egnp.exe": "a__2J___id__gnp.exe", "": "file", "..": "file", "relatório.csv": "relatório.csv",
		strings.Repeat("é", 500) + ".txt": strings.Repeat("é", 48) + ".txt",
	} {
		if got := Clean(name); got != want {
			t.Errorf("%q gives %q, want %q", name, got, want)
		}
	}
}

func TestCreateNeverOverwritesOrFollowsALink(t *testing.T) {
	dir := t.TempDir()
	if err := os.Symlink(filepath.Join(dir, "victim"), filepath.Join(dir, "a.txt")); err != nil {
		t.Fatal(err)
	}
	for _, want := range []string{"a-2.txt", "a-3.txt"} {
		path, err := Create(dir, "a.txt", []byte("x"))
		if info, _ := os.Stat(path); err != nil || filepath.Base(path) != want || info.Mode().Perm() != 0o600 {
			t.Errorf("got %s, %v", path, err)
		}
	}
}

func TestALockKeepsOthersOutAndLeavesNoFile(t *testing.T) {
	name := filepath.Join(t.TempDir(), "count")
	var group errgroup.Group
	for range 16 {
		group.Go(func() (err error) {
			for i := 0; i < 10 && err == nil; i++ {
				err = Locked(t.Context(), name, func() error {
					text, _ := os.ReadFile(name)
					return Replace(name, append(text, 'x'))
				})
			}
			return err
		})
	}
	err := group.Wait()
	text, _ := os.ReadFile(name)
	if files, _ := os.ReadDir(filepath.Dir(name)); err != nil || len(text) != 160 || len(files) != 1 {
		t.Errorf("%d of 160 changes are kept, in %v: %v", len(text), files, err)
	}
}
