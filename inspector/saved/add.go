package saved

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/kelpie-tui/kelpie/inspector/a2a"
	"github.com/kelpie-tui/kelpie/inspector/history"
	"github.com/kelpie-tui/kelpie/inspector/wire"
	"github.com/kelpie-tui/kelpie/internal/jsondoc"
	"github.com/kelpie-tui/kelpie/internal/secret"
	"github.com/kelpie-tui/kelpie/internal/textfile"
	"github.com/kelpie-tui/kelpie/internal/userfile"
)

// DefaultPath is where requests are saved, and run from, unless the user names a file.
const DefaultPath = "kelpie-requests.yaml"

// CanAdd says, before a request is sent, why it could not be saved under that name.
func CanAdd(path, name string) error {
	file, err := Load(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err == nil && slices.ContainsFunc(file.Requests, func(r *Request) bool { return r.Name == name }) {
		return fmt.Errorf("%s already has a request named %q", path, name)
	}
	return err
}

// Add appends a conversation to a file, which need not exist. Its last message gets the name, and each expects the state that it met.
func Add(path, name, target string, conversation []history.Record) error {
	text, err := textfile.ReadFile(path, maxSize)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	var requests []*Request
	for i, record := range conversation {
		r, err := fromRecord(record, filepath.Dir(path))
		if err != nil {
			return err
		}
		if r.Name, r.Target = name, target; i < len(conversation)-1 {
			r.Name = fmt.Sprintf("%s, step %d", name, i+1)
		}
		if i > 0 {
			r.ReplyTo, r.Target = requests[i-1].Name, ""
		}
		requests = append(requests, r)
	}
	if text, err = appended(text, requests); err == nil {
		_, err = parse(text, "") // so that no file is left which cannot be run
	}
	if err == nil && len(text) > maxSize {
		err = &wire.TooLarge{What: "the file", Limit: maxSize}
	}
	if err != nil {
		return fmt.Errorf("%s is unchanged: %w", path, err)
	}
	return userfile.Replace(path, text)
}

func fromRecord(record history.Record, dir string) (*Request, error) {
	sent := record.Request
	if sent.Clipped {
		return nil, history.ErrClipped
	}
	r := &Request{
		Dialect: string(sent.Dialect), Binding: strings.ToLower(sent.Binding), Headers: map[string]string{},
		Send: Send{Text: sent.Text, Skill: sent.Skill}, Expect: Expect{State: record.State},
	}
	if record.State.Underway() || record.State == a2a.Interrupted {
		r.Expect.State = a2a.Completed
	}
	for name, values := range sent.Headers {
		variable := "${" + strings.ToUpper(strings.ReplaceAll(strings.Replace(name, "Authorization", "Token", 1), "-", "_")) + "}"
		r.Headers[name] = strings.ReplaceAll(strings.Join(values, ", "), secret.Masked, variable)
	}
	for _, data := range sent.Data {
		node, _ := jsondoc.Parse(data) // the history keeps only JSON
		r.Send.DataParts = append(r.Send.DataParts, node)
	}
	if len(sent.Data) == 1 {
		r.Send.Data, r.Send.DataParts = r.Send.DataParts[0], nil
	}
	r.Send.Metadata, _ = jsondoc.Parse(sent.Metadata) // nil if there is none
	dir, err := filepath.Abs(dir)
	for _, file := range sent.Files {
		if relative, err := filepath.Rel(dir, file); err == nil {
			file = filepath.ToSlash(relative)
		}
		r.Send.Files = append(r.Send.Files, file)
	}
	return r, err
}

// appended returns the file with more requests. It edits the YAML's own nodes, so that comments and order stay.
func appended(text []byte, requests []*Request) ([]byte, error) {
	existing, err := parse(text, "")
	if err != nil {
		return nil, err
	}
	var document, more yaml.Node
	if err := errors.Join(yaml.Unmarshal(text, &document), more.Encode(requests)); err != nil {
		return nil, err
	}
	if len(document.Content) == 0 || document.Content[0].Kind != yaml.MappingNode { // at most comments
		if err := yaml.Unmarshal(fmt.Appendf(text, "\nversion: %d\n", version), &document); err != nil {
			return nil, err
		}
	}
	top := document.Content[0]
	at := slices.IndexFunc(top.Content, func(n *yaml.Node) bool { return n.Value == "requests" }) + 1
	switch {
	case at == 0:
		top.Content = append(top.Content, &yaml.Node{Kind: yaml.ScalarNode, Value: "requests"}, &more)
	case len(existing.Requests) == 0:
		top.Content[at] = &more
	default:
		top.Content[at].Content = append(top.Content[at].Content, more.Content...)
	}
	var out bytes.Buffer
	encoder := yaml.NewEncoder(&out)
	encoder.SetIndent(2)
	err = encoder.Encode(&document)
	if bytes.Contains(text, []byte("\r\n")) {
		return bytes.ReplaceAll(out.Bytes(), []byte("\n"), []byte("\r\n")), err
	}
	return out.Bytes(), err
}
