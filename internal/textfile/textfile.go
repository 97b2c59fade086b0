// Package textfile reads text as people save it, up to a stated size.
package textfile

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/kelpie-tui/kelpie/internal/words"
)

// Read returns the text of r as UTF-8 with no byte-order mark. It stops reading as soon as limit is passed.
func Read(r io.Reader, limit int) ([]byte, error) {
	text, err := io.ReadAll(io.LimitReader(transform.NewReader(r, unicode.BOMOverride(transform.Nop)), int64(limit)+1))
	if err == nil && len(text) > limit {
		return nil, fmt.Errorf("it is larger than the limit of %s", words.Size(limit))
	}
	return text, err
}

// ReadFile is Read on the named file.
func ReadFile(path string, limit int) ([]byte, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	text, err := Read(f, limit)
	if _, named := errors.AsType[*fs.PathError](err); err != nil && !named {
		err = fmt.Errorf("read %s: %w", path, err)
	}
	return text, err
}
