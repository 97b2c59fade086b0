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
	"slices"
	"strings"

	sdk "github.com/a2aproject/a2a-go/v2/a2a"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/kelpie-tui/kelpie/inspector/content"
	"github.com/kelpie-tui/kelpie/inspector/wire"
	"github.com/kelpie-tui/kelpie/internal/jsondoc"
	"github.com/kelpie-tui/kelpie/internal/secret"
)

// Message is what the user sends.
type Message struct {
	Text     string
	Data     []jsontext.Value // each a data part, with its exact digits
	Files    []content.File
	Metadata jsontext.Value // an object
	Skill    string         // the id of the skill whose schemas apply; A2A has no way to send it

	TaskID, ContextID string // to go on with a task or a conversation
	NoWait            bool   // return as soon as the agent has taken the task
	Credential        bool   // it answers auth-required, so it may be a secret of any shape

	question string // that it answers, if that is known
}

// Empty reports whether there is nothing to send.
func (m Message) Empty() bool {
	return strings.TrimSpace(m.Text) == "" && len(m.Data)+len(m.Files) == 0
}

// ParseData reads the JSON of a data part. Its error reads on from "… is".
func ParseData(text []byte) (jsontext.Value, error) {
	if err := jsondoc.CheckCount(text, jsondoc.MaxValues); err != nil { // the SDK takes it as maps
		return nil, err
	}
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

// FromExample returns the message for an example on a card. One that is a JSON object goes as data.
func FromExample(skill, text string) Message {
	if data, err := ParseMetadata([]byte(text)); err == nil {
		return Message{Skill: skill, Data: []jsontext.Value{data}}
	}
	return Message{Text: text}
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
	m.ContextID, m.Credential = task.ContextID, task.State == AuthRequired
	if task.State.Waiting() {
		m.TaskID, m.question = task.ID, task.Text()
	}
}

// secrets returns what must not be shown of the message. Of a credential that is all of its text, its words that are no ordinary ones, and its data.
func (m Message) secrets() []string {
	if !m.Credential {
		return secret.Within(append(slices.Clip(m.Data), m.Metadata)...)
	}
	all := []string{strings.TrimSpace(m.Text)}
	for word := range strings.FieldsSeq(m.Text) {
		if len(word) >= 20 || strings.ContainsAny(word, "0123456789") {
			all = append(all, word)
		}
	}
	for _, data := range m.Data {
		if root, err := jsondoc.Parse(data); err == nil {
			for node := range root.All() {
				all = append(all, node.Text)
			}
		}
	}
	return all
}

func readFile(name string) (content.File, error) {
	if u, err := url.Parse(name); err == nil && u.Host != "" && strings.Contains(name, "://") {
		return content.File{Name: strings.Trim(path.Base(u.Path), "./"), MediaType: mediaType(u.Path, nil), URL: name}, nil
	}
	file, err := os.Open(name)
	if err != nil {
		return content.File{}, err
	}
	defer file.Close()
	read, err := io.ReadAll(io.LimitReader(file, wire.MaxReply+1))
	if err != nil {
		return content.File{}, err
	} else if len(read) > wire.MaxReply {
		return content.File{}, &wire.TooLarge{What: name, Limit: wire.MaxReply}
	}
	absolute, err := filepath.Abs(name)
	return content.File{Name: filepath.Base(name), MediaType: mediaType(name, read), Bytes: read, Path: absolute}, err
}

func mediaType(name string, start []byte) string {
	media := mime.TypeByExtension(path.Ext(name))
	if media == "" && start != nil {
		media = http.DetectContentType(start)
	}
	media, _, _ = strings.Cut(media, ";")
	return media
}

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
	if m.Credential {
		m = Message{Text: secret.Masked, TaskID: m.TaskID, ContextID: m.ContextID}
	}
	script := wire.Script{Command: []string{"send"}}
	flag := func(name, value string) {
		if value != "" {
			script.Flags = append(script.Flags, name, value)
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
		script.Flags = append(script.Flags, "--no-wait")
	}
	if m.Text != "" {
		script.Operands = []string{m.Text}
	}
	return script
}
