package a2a

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"mime"
	"net/http"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"strings"

	sdk "github.com/a2aproject/a2a-go/v2/a2a"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/kelpie-tui/kelpie/inspector/wire"
	"github.com/kelpie-tui/kelpie/internal/jsondoc"
	"github.com/kelpie-tui/kelpie/internal/secret"
)

// Message is what the user sends.
type Message struct {
	Text     string
	Data     []jsontext.Value // each a data part, with its exact digits
	Files    []File
	Metadata jsontext.Value // an object
	Skill    string         // the id of the skill whose schemas apply; A2A has no way to send it

	TaskID, ContextID string // to go on with a task or a conversation
	NoWait            bool   // return as soon as the agent has taken the task
	Credential        bool   // it answers auth-required, so it may be a secret of any shape
}

// Empty reports whether there is nothing to send.
func (m Message) Empty() bool {
	return strings.TrimSpace(m.Text) == "" && len(m.Data)+len(m.Files) == 0
}

// ParseData reads the JSON of a data part. Its error reads on from "… is".
func ParseData(text []byte) (jsontext.Value, error) {
	node, err := jsondoc.Parse(text)
	if err != nil {
		return nil, err
	} else if node.Is(jsondoc.Null) {
		return nil, errors.New("null, which A2A cannot tell from no data")
	}
	return node.JSON(), nil
}

// ParseMetadata is ParseData for a message's metadata.
func ParseMetadata(text []byte) (jsontext.Value, error) {
	value, err := ParseData(text)
	if err == nil && value.Kind() != '{' {
		return nil, errors.New("not a JSON object")
	}
	return value, err
}

// Attach reads files into the message. A URL is passed on for the agent to fetch.
func (m *Message) Attach(names ...string) error {
	for _, name := range names {
		file, err := readFile(name)
		if err != nil {
			return err
		}
		m.Files = append(m.Files, file)
	}
	return nil
}

// After puts the message in the conversation of a task, and in the task itself if that is waiting.
func (m *Message) After(task Task) {
	if m.ContextID, m.Credential = task.ContextID, task.State == AuthRequired; task.State.Waiting() {
		m.TaskID = task.ID
	}
}

func readFile(name string) (File, error) {
	if u, err := url.Parse(name); err == nil && u.Host != "" && strings.Contains(name, "://") {
		return File{Name: strings.Trim(path.Base(u.Path), "./"), MediaType: mediaType(u.Path, nil), URL: name}, nil
	}
	file, err := os.Open(name)
	if err != nil {
		return File{}, err
	}
	defer file.Close()
	content, err := io.ReadAll(io.LimitReader(file, wire.MaxReply+1))
	if err != nil {
		return File{}, err
	} else if len(content) > wire.MaxReply {
		return File{}, &wire.TooLarge{What: name, Limit: wire.MaxReply}
	}
	absolute, err := filepath.Abs(name)
	return File{Name: filepath.Base(name), MediaType: mediaType(name, content), Bytes: content, Path: absolute}, err
}

func mediaType(name string, content []byte) string {
	media := mime.TypeByExtension(path.Ext(name))
	if media == "" && content != nil {
		media = http.DetectContentType(content)
	}
	media, _, _ = strings.Cut(media, ";")
	return media
}

// Source returns what Attach takes to read the file again.
func (f File) Source() string { return f.URL + f.Path }

// decoded returns JSON as the SDK takes it: maps, with numbers that keep their digits.
func decoded[T any](value jsontext.Value) (out T, err error) {
	decoder := json.NewDecoder(bytes.NewReader(value))
	decoder.UseNumber()
	err = decoder.Decode(&out)
	return out, err
}

func (m Message) request() (*sdk.SendMessageRequest, error) {
	message := sdk.NewMessage(sdk.MessageRoleUser)
	message.TaskID, message.ContextID = sdk.TaskID(m.TaskID), m.ContextID
	if m.Text != "" || m.Empty() {
		message.Parts = append(message.Parts, sdk.NewTextPart(m.Text))
	}
	for _, value := range m.Data {
		data, err := decoded[any](value)
		if err != nil {
			return nil, fmt.Errorf("the data is not JSON: %w", err)
		}
		message.Parts = append(message.Parts, sdk.NewDataPart(data))
	}
	for _, file := range m.Files {
		part := &sdk.Part{Content: sdk.Raw(file.Bytes), Filename: file.Name, MediaType: file.MediaType}
		if file.URL != "" {
			part.Content = sdk.URL(file.URL)
		}
		message.Parts = append(message.Parts, part)
	}
	if m.Metadata != nil {
		var err error
		if message.Metadata, err = decoded[map[string]any](m.Metadata); err != nil {
			return nil, fmt.Errorf("the metadata is not a JSON object: %w", err)
		}
	}
	// Early 0.2 servers refuse a configuration that lacks the output modes.
	return &sdk.SendMessageRequest{Message: message, Config: &sdk.SendMessageConfig{
		AcceptedOutputModes: []string{"text/plain", "application/json", "*/*"}, ReturnImmediately: m.NoWait,
	}}, nil
}

// Script returns the command that sends the message.
func (m Message) Script() wire.Script {
	var args []string
	flag := func(name, value string) {
		if value != "" {
			args = append(args, name, value)
		}
	}
	for _, data := range m.Data {
		flag("--data", string(data))
	}
	for _, file := range m.Files {
		flag("--file", file.Source())
	}
	flag("--metadata", string(m.Metadata))
	flag("--skill", m.Skill)
	flag("--task", m.TaskID)
	flag("--context-id", m.ContextID)
	if m.NoWait {
		args = append(args, "--no-wait")
	}
	if m.Credential {
		m.Text = secret.Masked
	}
	if strings.HasPrefix(m.Text, "-") {
		flag("--text", m.Text)
	} else if m.Text != "" {
		args = append([]string{m.Text}, args...)
	}
	return wire.Script{Command: []string{"send"}, Arguments: args}
}
