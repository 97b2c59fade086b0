// Package content is what agents and tools send back, whatever the protocol.
package content

import (
	"cmp"
	"mime"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/kelpie-tui/kelpie/internal/userfile"
	"github.com/kelpie-tui/kelpie/internal/words"
)

// Part is text, data or a file.
type Part struct {
	Text string         `json:"text,omitempty"`
	Data jsontext.Value `json:"data,omitzero"` // with its exact digits
	File *File          `json:"file,omitzero"`
}

// File is a file in a message. A URL is never fetched.
type File struct {
	Name      string `json:"name,omitempty"`
	MediaType string `json:"mediaType,omitempty"`
	URL       string `json:"url,omitempty"`
	Bytes     []byte `json:"bytes,omitempty"`
	Path      string `json:"-"` // where it was read from, if it is the user's
}

// Save writes the file in a folder, under a safe name that no other file has, and returns its path.
func (f File) Save(dir string) (string, error) {
	name := f.Name
	if extensions, _ := mime.ExtensionsByType(f.MediaType); name == "" && len(extensions) > 0 {
		_, kind, _ := strings.Cut(f.MediaType, "/")
		name = "file" + extensions[max(slices.IndexFunc(extensions, func(e string) bool { return e == "."+kind || e == ".txt" }), 0)]
	}
	return userfile.Create(dir, name, f.Bytes)
}

// IsText reports whether the part is neither data nor a file.
func (p Part) IsText() bool { return p.Data == nil && p.File == nil }

// String describes the file without its bytes.
func (f File) String() string {
	return strings.Join(strings.Fields(words.Clip(f.Name, 200)+" "+words.Clip(f.MediaType, 100)+" "+cmp.Or(words.Clip(f.URL, 2000), words.Size(len(f.Bytes)))), " ")
}

// Source returns the path or URL from which the file can be attached again.
func (f File) Source() string { return f.URL + f.Path }
