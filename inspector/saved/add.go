package saved

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/kelpie-tui/kelpie/inspector/a2a"
	"github.com/kelpie-tui/kelpie/inspector/history"
	"github.com/kelpie-tui/kelpie/inspector/mcp"
	"github.com/kelpie-tui/kelpie/inspector/wire"
	"github.com/kelpie-tui/kelpie/internal/jsondoc"
	"github.com/kelpie-tui/kelpie/internal/secret"
	"github.com/kelpie-tui/kelpie/internal/textfile"
	"github.com/kelpie-tui/kelpie/internal/userfile"
	"github.com/kelpie-tui/kelpie/internal/words"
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

// Add appends a conversation to a file, which need not exist. Its last request gets the name, and each expects the
// state that it met. A secret that was masked becomes a variable. Add returns a sentence on what it has saved.
func Add(path, name, target string, conversation []history.Record) (said string, _ error) {
	err := userfile.Locked(context.Background(), path, func() (err error) {
		said, err = add(path, name, target, conversation)
		return err
	})
	return said, err
}

func add(path, name, target string, conversation []history.Record) (string, error) {
	text, err := textfile.ReadFile(path, maxSize)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return "", err
	}
	var requests []*Request
	w := new(writer)
	if w.dir, err = filepath.Abs(filepath.Dir(path)); err != nil {
		return "", err
	}
	for i, record := range conversation {
		if record.Request.Clipped {
			return "", history.ErrClipped
		}
		r := w.request(record)
		r.Name = name
		if i < len(conversation)-1 {
			r.Name = fmt.Sprintf("%s, step %d", name, i+1)
		}
		if i == 0 {
			r.Target = w.text(target)
		} else if r.ReplyTo = requests[i-1].Name; maps.EqualFunc(record.Request.Headers, conversation[i-1].Request.Headers, slices.Equal) {
			r.Headers = nil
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
		return "", fmt.Errorf("%s is unchanged: %w", path, err)
	}
	said := fmt.Sprintf("Saved %q in %s, expecting %s.", name, path, requests[len(requests)-1].Expect.State)
	if len(requests) > 1 {
		said += " The earlier messages of its conversation were saved with it."
	}
	if len(w.variables) > 0 {
		said += " What looked like a secret is left to " + words.List(w.variables) + "."
	}
	return said, userfile.Replace(path, text)
}

// writer turns records into requests.
type writer struct {
	dir       string
	variables []string
	secrets   int
}

func (w *writer) variable(name string) string {
	if name = "${" + name + "}"; !slices.Contains(w.variables, name) {
		w.variables = append(w.variables, name)
	}
	return name
}

func (w *writer) text(text string) string {
	text = variable().ReplaceAllString(text, "$$$0")
	for strings.Contains(text, secret.Masked) {
		w.secrets++
		text = strings.Replace(text, secret.Masked, w.variable(fmt.Sprint("SECRET_", w.secrets)), 1)
	}
	return text
}

func (w *writer) request(record history.Record) *Request {
	sent := record.Request
	r := &Request{Dialect: string(sent.Dialect), Binding: strings.ToLower(sent.Binding), Headers: map[string]string{}}
	for name, values := range sent.Headers {
		if r.Headers[name] = strings.Join(values, ", "); strings.Contains(r.Headers[name], secret.Masked) {
			r.Headers[name] = strings.ReplaceAll(r.Headers[name], secret.Masked, w.variable(strings.ToUpper(strings.NewReplacer("Authorization", "Token", "-", "_").Replace(name))))
		}
	}
	if sent.Kind == "" {
		r.Send, r.Expect.State = w.send(sent), string(record.State)
		if record.State.Underway() || record.State == a2a.Interrupted {
			r.Expect.State = string(a2a.Completed)
		}
		return r
	}
	use := &Use{Name: w.text(sent.Name), Arguments: mapStrings(sent.Arguments(), w.text)}
	for _, answer := range sent.Answers {
		use.Answers = append(use.Answers, cmp.Or(mapStrings([]byte(answer), w.text), &jsondoc.Node{Kind: jsondoc.String, Text: string(answer)}))
	}
	switch sent.Kind {
	case mcp.Tools:
		r.Call = use
	case mcp.Prompts:
		r.Prompt = use
	default:
		r.Read, use.URI, use.Name = use, use.Name, ""
	}
	if r.Expect.State = string(mcp.OK); slices.Contains(outcomes, record.Outcome) {
		r.Expect.State = string(record.Outcome)
	}
	return r
}

func (w *writer) send(sent history.Request) Send {
	send := Send{Text: w.text(sent.Text), Skill: sent.Skill, Metadata: mapStrings(sent.Metadata, w.text)}
	for _, data := range sent.Data {
		send.DataParts = append(send.DataParts, mapStrings(data, w.text))
	}
	if len(sent.Data) == 1 {
		send.Data, send.DataParts = send.DataParts[0], nil
	}
	for _, file := range sent.Files {
		if relative, err := filepath.Rel(w.dir, file); err == nil {
			file = filepath.ToSlash(relative)
		}
		send.Files = append(send.Files, w.text(file))
	}
	return send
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
