package ui

import (
	"io"
	"os"
	"os/exec"
	"runtime/debug"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/x/ansi"
	"github.com/charmbracelet/x/term"
)

// Lend gives the terminal, in its ordinary mode, to a function, and calls done once the console has it again.
func (a *App) Lend(use func(stdin io.Reader, stdout io.Writer) error, done func(error)) {
	l := &loan{use: use}
	// A program that is already asking for a password has turned the echo off, and it must stay off.
	if now, err := term.GetState(os.Stdin.Fd()); err == nil && a.modes != nil && *now != *a.modes {
		l.modes = now
	}
	a.commands = append(a.commands, tea.Exec(l, func(err error) tea.Msg { return apply(func() { done(err) }) }))
}

type loan struct {
	use    func(io.Reader, io.Writer) error
	modes  *term.State
	stdin  io.Reader
	stdout io.Writer
}

func (l *loan) Run() error {
	if l.modes != nil {
		_ = term.Restore(os.Stdin.Fd(), l.modes) // they have just been read from it
	}
	return l.use(l.stdin, l.stdout)
}

func (l *loan) SetStdin(r io.Reader)  { l.stdin = r }
func (l *loan) SetStdout(w io.Writer) { l.stdout = w }
func (l *loan) SetStderr(io.Writer)   {}

// restore waits for a crash's first line. It then leaves the console's modes, and repeats the trace, which went to the screen that is gone.
const restore = `trap '' TTOU HUP INT QUIT; IFS= read -r first || exit; stty sane </dev/tty; printf '%s%s\n' "$1" "$first"; cat`

// GuardTerminal has the terminal restored after a crash in any goroutine. Bubble Tea recovers only its own, and Go runs no code after the others,
// so a shell waits for the runtime's report. Without one, as on Windows, it does nothing.
func GuardTerminal() (stop func()) {
	const leave = ansi.ResetModeAltScreenSaveCursor + ansi.ShowCursor + ansi.ResetModeBracketedPaste + ansi.ResetModeMouseButtonEvent + ansi.ResetModeMouseExtSgr +
		ansi.DisableKittyKeyboard + ansi.ResetModifyOtherKeys + ansi.ResetBackgroundColor + ansi.ResetForegroundColor + ansi.ResetStyle
	report, crash, err := os.Pipe()
	if err != nil {
		return func() {}
	}
	defer report.Close()
	defer crash.Close()
	shell := exec.Command("/bin/sh", "-c", restore, "sh", leave)
	if shell.Stdin, shell.Stdout = report, os.Stderr; shell.Start() != nil {
		return func() {}
	}
	_ = debug.SetCrashOutput(crash, debug.CrashOptions{}) // a crash is then as it would have been
	return func() {
		_ = debug.SetCrashOutput(nil, debug.CrashOptions{})
		_ = shell.Wait() // it ends with an error when it has nothing to read
	}
}
