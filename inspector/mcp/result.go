package mcp

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/kelpie-tui/kelpie/inspector/content"
	"github.com/kelpie-tui/kelpie/internal/jsondoc"
	"github.com/kelpie-tui/kelpie/internal/schema"
	"github.com/kelpie-tui/kelpie/internal/words"
)

// Result is what a tool, a resource or a prompt gave.
type Result struct {
	IsError bool
	Blocks  []Block
	Text    string         // of all its text content, as it came
	Raw     jsontext.Value // the server's own object

	structured jsontext.Value
	needsInput bool
}

// Block is one piece of a result. A link is a file with a URL.
type Block struct {
	content.Part
	Label string // the role or the resource that it belongs to, if any
}

// Data returns the structured content, and any text that is JSON.
func (r *Result) Data() (all []jsontext.Value) {
	for _, block := range r.Blocks {
		if block.Data != nil {
			all = append(all, block.Data)
		}
	}
	return all
}

func readResult(raw jsontext.Value) (*Result, error) {
	node, err := jsondoc.Parse(raw)
	if err != nil {
		return nil, fmt.Errorf("its result is %w", err)
	} else if !node.Is(jsondoc.Object) {
		return nil, fmt.Errorf("its result is not an object: %s", words.Clip(string(raw), 200))
	}
	flag := node.Get("isError")
	r := &Result{Raw: raw, IsError: flag.True() || strings.EqualFold(flag.Str(), "true"), needsInput: node.Get("resultType").Str() == "input_required"}
	structured := node.Get("structuredContent")
	var texts []string
	add := func(label string, from *jsondoc.Node) {
		block := readBlock(label, from)
		if block.IsText() {
			texts = append(texts, block.Text)
			// Servers put JSON in text, and repeat structured content so for older clients.
			if data, err := jsondoc.Parse([]byte(block.Text)); err == nil && len(data.Children) > 0 {
				if structured != nil && jsondoc.Diff(data, structured) == nil {
					return
				}
				block.Part = content.Part{Data: data.JSON()}
			}
		}
		r.Blocks = append(r.Blocks, block)
	}
	for _, from := range slices.Concat(node.Get("content").Items(), node.Get("contents").Items()) {
		add("", from)
	}
	for _, message := range node.Get("messages").Items() {
		add(message.Get("role").Str(), cmp.Or(message.Get("content"), message))
	}
	if r.Text = strings.Join(texts, "\n"); !structured.Is(jsondoc.Null) {
		r.structured = structured.JSON()
		block := Block{Part: content.Part{Data: r.structured}}
		if len(r.Blocks) > 0 {
			block.Label = "structured"
		}
		r.Blocks = append(r.Blocks, block)
	}
	return r, nil
}

func readBlock(label string, from *jsondoc.Node) Block {
	kind := from.Get("type").Str()
	if resource := from.Get("resource"); kind == "resource" && resource != nil {
		from, label = resource, strings.TrimSpace(label+" "+resource.Get("uri").Str())
	}
	uri, encoded := from.Get("uri").Str(), cmp.Or(from.Get("data"), from.Get("blob"))
	file := &content.File{Name: strings.Trim(path.Base(uri), "./"), MediaType: from.Get("mimeType").Str()}
	var err error
	switch {
	case from.Get("text").Is(jsondoc.String):
		return Block{content.Part{Text: from.Get("text").Text}, label}
	case kind == "resource_link":
		file.Name, file.URL = from.Get("name").Str(), uri
		return Block{content.Part{File: file}, label}
	case encoded.Is(jsondoc.String):
		if file.Bytes, err = base64.RawStdEncoding.DecodeString(strings.TrimRight(encoded.Text, "=\r\n")); err == nil {
			return Block{content.Part{File: file}, label}
		}
	}
	return Block{content.Part{Data: from.JSON()}, cmp.Or(label, "content that kelpie cannot read")}
}

// misfits checks a result, which may be nil, against a tool's output schema.
func (r *Result) misfits(tool *Item) (warnings []string) {
	if r == nil || r.IsError || tool.OutputSchema == nil {
		return nil
	} else if r.structured == nil {
		return []string{"the result has no structuredContent, though the tool has an outputSchema"}
	}
	for _, fault := range schema.Check(tool.OutputSchema, r.structured) {
		warnings = append(warnings, "the result, by the outputSchema: "+fault)
	}
	return warnings
}

// OutcomeOf judges the message that answers another client's call. It returns "" for any other message.
func OutcomeOf(message []byte) Outcome {
	var m struct {
		Result *struct {
			IsError bool `json:"isError"`
		} `json:"result"`
		Error jsontext.Value `json:"error"`
	}
	switch _ = json.Unmarshal(message, &m, jsondoc.Lenient); { // whatever else it is, it is no answer
	case m.Result != nil && m.Result.IsError:
		return ToolError
	case m.Result != nil:
		return OK
	case m.Error != nil:
		return ProtocolError
	}
	return ""
}

// Compare lists how two ended calls differ, in their outcomes or else in their results.
func Compare(a, b Status) []jsondoc.Change {
	essence := func(s Status) *jsondoc.Node {
		if s.Result == nil {
			return &jsondoc.Node{Kind: jsondoc.Object, Children: []*jsondoc.Node{jsondoc.Member("error", s.Err.Error())}}
		}
		node, _ := jsondoc.Parse(s.Result.Raw) // readResult has
		// These only say which revision or server it came through.
		return node.With(slices.DeleteFunc(node.Children, func(n *jsondoc.Node) bool {
			return n.Name == "_meta" || n.Name == "resultType" || n.Name == "isError"
		}))
	}
	if a.Outcome != b.Outcome {
		return []jsondoc.Change{{Path: "outcome", Before: string(a.Outcome), After: string(b.Outcome)}}
	}
	return jsondoc.Diff(essence(a), essence(b))
}
