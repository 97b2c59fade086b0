// Package userfile writes files that only the user can read, and never over one that it was not asked to replace.
package userfile

import (
	"cmp"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
	"unicode"
)

const maxName = 100

// Clean returns a remote name as one that is safe in any folder and shell: no path, no leading dot or dash, nothing invisible.
func Clean(name string) string {
	name = path.Base(strings.ReplaceAll(name, `\`, "/"))
	runes := []rune(strings.Trim(strings.Map(func(r rune) rune {
		if (unicode.IsLetter(r) || unicode.IsDigit(r)) && !unicode.Is(unicode.Other_Default_Ignorable_Code_Point, r) || r == '.' || r == '-' {
			return r
		}
		return '_'
	}, name), "._-"))
	for len(string(runes)) > maxName {
		runes = runes[max(len(runes)-maxName, 1):] // the end has the extension
	}
	name = strings.TrimLeft(string(runes), "._-")
	if name == "" || !filepath.IsLocal(name) { // on Windows, a device such as NUL
		return "file" + name
	}
	return name
}

// Create writes a new file in a folder under the cleaned name, with a number added if that is taken. It returns the path.
func Create(dir, name string, content []byte) (string, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return "", err
	}
	name = Clean(name)
	stem, extension := strings.TrimSuffix(name, path.Ext(name)), path.Ext(name)
	for n := 2; ; n++ {
		file, err := os.OpenFile(filepath.Join(dir, name), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
		if errors.Is(err, fs.ErrExist) {
			name = fmt.Sprintf("%s-%d%s", stem, n, extension)
			if n > 100 { // counting on would take ever longer
				name = stem + "-" + rand.Text()[:8] + extension
			}
			continue
		} else if err != nil {
			return "", err
		}
		return file.Name(), fill(file, content, false)
	}
}

func fill(file *os.File, content []byte, sync bool) error {
	_, err := file.Write(content)
	if err == nil && sync {
		err = file.Sync()
	}
	if err = errors.Join(err, file.Close()); err != nil {
		os.Remove(file.Name())
	}
	return err
}

// State returns the path of what kelpie keeps under a key, in a folder of the XDG state place.
func State(folder, key string) string {
	home, _ := os.UserHomeDir()
	state := cmp.Or(os.Getenv("XDG_STATE_HOME"), filepath.Join(cmp.Or(home, os.DevNull), ".local", "state")) // with no home, writing fails and says so
	hash := sha256.Sum256([]byte(key))
	return filepath.Join(state, "kelpie", folder, fmt.Sprintf("%s-%x", Clean(strings.ReplaceAll(key, "/", "_")), hash[:6]))
}
