package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/kelpie-tui/kelpie/backend/target"
	"github.com/kelpie-tui/kelpie/inspector/content"
	"github.com/kelpie-tui/kelpie/inspector/history"
	"github.com/kelpie-tui/kelpie/inspector/saved"
)

// saveFlags keep a request for kelpie run.
type saveFlags struct{ saveAs, saveTo string }

func (f *saveFlags) add(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.saveAs, "save", "", "save the request under this `name`, for kelpie run")
	cmd.Flags().StringVar(&f.saveTo, "save-to", saved.DefaultPath, "the `file` that --save adds to")
}

// check is for before the request is sent.
func (f *saveFlags) check() error {
	if f.saveAs == "" {
		return nil
	}
	return saved.CanAdd(f.saveTo, f.saveAs)
}

// unsaved adds to the error of a request that got no answer.
func (f *saveFlags) unsaved(err error) error {
	if f.saveAs == "" {
		return err
	}
	return fmt.Errorf("%w; so the request is not saved", err)
}

// late reports a fault that comes after the result has been printed.
func (e *env) late(err error) error {
	e.note("kelpie: " + err.Error())
	return errUnanswered
}

func (e *env) saveRequest(f *saveFlags, t *target.Target, conversation func() []history.Record) error {
	if f.saveAs == "" {
		return nil
	}
	said, err := saved.Add(f.saveTo, f.saveAs, append(e.Named, t.Name)[0], conversation())
	if err != nil {
		return e.late(err)
	}
	e.note(said)
	return nil
}

// saveFiles writes the files among the parts in a folder, unless that is "".
func (e *env) saveFiles(dir string, parts []content.Part) (paths []string, _ error) {
	for _, part := range parts {
		if dir == "" || part.File == nil || part.File.URL != "" {
			continue
		}
		path, err := part.File.Save(dir)
		if err != nil {
			return paths, e.late(err)
		}
		paths = append(paths, path)
		e.note("Saved " + path)
	}
	return paths, nil
}
