package cli

import (
	"bufio"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/kelpie-tui/kelpie/backend/target"
	"github.com/kelpie-tui/kelpie/inspector/wire"
	"github.com/kelpie-tui/kelpie/internal/words"
)

// wireFlags are the wire pane for a script.
type wireFlags struct {
	verbose, curl bool
	path          string
}

func (f *wireFlags) add(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.BoolVarP(&f.verbose, "verbose", "v", false, "list each request, response and event on stderr")
	flags.BoolVar(&f.curl, "curl", false, "also print each request that is sent, on stderr, as a curl command")
	flags.StringVar(&f.path, "wire", "", "add the traffic to this `file`, one JSON object a line, with secrets masked")
}

// tap starts showing and saving a target's traffic. stop reports whether all of it was saved.
func (f *wireFlags) tap(e *env, t *target.Target) (stop func() error, err error) {
	var file *os.File
	if f.path != "" {
		if file, err = os.OpenFile(f.path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600); err != nil {
			return nil, err
		}
	}
	saved := bufio.NewWriter(file)
	untap := t.Log.Tap(func(entry *wire.Entry) {
		if f.verbose {
			e.note(entryLine(entry))
		}
		if f.curl && entry.Kind == wire.Request {
			e.note(t.Curl(entry))
		}
		if file != nil {
			_ = entry.Save(saved) // Flush has the error
		}
	})
	return func() error {
		if untap(); file == nil {
			return nil
		}
		return errors.Join(saved.Flush(), file.Close())
	}, nil
}

func entryLine(e *wire.Entry) string {
	after, arrow := words.Elapsed(e.After), "<"
	if e.Kind == wire.Request {
		after, arrow = "", ">"
	}
	line := fmt.Sprintf("%6s  %s %s", after, arrow, e.Summary())
	if len(e.Body) > 0 {
		line += "  " + words.Size(len(e.Body))
	}
	return strings.Join(append([]string{line}, e.Flags...), "\n          ! ")
}

// tapped uses a target, with its traffic shown as the flags ask, and then closes it. An error gets the target's name.
func (e *env) tapped(t *target.Target, f *wireFlags, use func() error) error {
	defer t.Close()
	stop, err := f.tap(e, t)
	if err != nil {
		return err
	}
	err = use()
	if saveErr := stop(); saveErr != nil {
		e.note("! The traffic is not all saved: " + saveErr.Error())
	}
	if t.Moved() {
		e.note("! The pod was replaced. The route is now a " + t.Via() + ".")
	}
	if err != nil {
		return fmt.Errorf("%s: %w", t.Name, loginAdvice(t, err))
	}
	return nil
}
