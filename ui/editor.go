package ui

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"strings"

	tea "charm.land/bubbletea/v2"

	"github.com/kelpie-tui/kelpie/internal/textfile"
	"github.com/kelpie-tui/kelpie/internal/words"
)

const maxEdited = 32 << 20

// Edit gives the terminal to the user's editor, on a private file with that extension. done gets what was saved.
// If the editor fails, done is not called, and the hint line says why.
func (a *App) Edit(text, extension string, done func(edited string)) {
	fail := func(err error) { a.Flash(Bad("× "), Plain(words.Sentence(err.Error())+" Nothing was changed.")) }
	file, err := os.CreateTemp("", "kelpie-*"+extension)
	if err != nil {
		fail(err)
		return
	}
	if _, err := file.WriteString(text + "\n"); errors.Join(err, file.Close()) != nil {
		os.Remove(file.Name())
		fail(fmt.Errorf("cannot write %s for the editor", file.Name()))
		return
	}
	editor := cmp.Or(os.Getenv("VISUAL"), os.Getenv("EDITOR"))
	command := exec.Command("sh", "-c", cmp.Or(editor, "vi")+` "$1"`, "sh", file.Name()) // as git does, so that it may have flags
	if runtime.GOOS == "windows" {
		command = exec.Command("cmd", "/c", cmp.Or(editor, "notepad"), file.Name())
	}
	a.commands = append(a.commands, tea.ExecProcess(command, func(err error) tea.Msg {
		defer os.Remove(file.Name())
		var edited []byte
		if err == nil {
			edited, err = textfile.ReadFile(file.Name(), maxEdited)
		}
		return apply(func() {
			if err != nil {
				fail(fmt.Errorf("the editor (%s) failed: %w; $VISUAL or $EDITOR names another", cmp.Or(editor, "the default"), err))
				return
			}
			done(strings.TrimSuffix(strings.ReplaceAll(string(edited), "\r\n", "\n"), "\n"))
		})
	}))
}
