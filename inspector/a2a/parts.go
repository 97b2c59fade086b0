package a2a

import (
	"cmp"
	"encoding/base64"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/kelpie-tui/kelpie/card"
	"github.com/kelpie-tui/kelpie/inspector/content"
	"github.com/kelpie-tui/kelpie/internal/jsondoc"
	"github.com/kelpie-tui/kelpie/internal/words"
)

func (r *reader) message(o *object) []content.Part {
	if want := map[bool]string{false: "agent", true: "ROLE_AGENT"}[r.proto()]; o.Role != want {
		r.flag("the message's role is %q, not %q", words.Clip(o.Role, 40), want)
	}
	if o.MessageID == "" && r.Dialect != card.V01 {
		r.flag("messageId is missing")
	}
	return r.parts(append(o.Parts, o.Content...))
}

func (r *reader) artifact(from *artifact) Artifact {
	out := Artifact{ID: cmp.Or(from.ID, from.SnakeID), Name: r.entry.Secrets().Mask(from.Name), Parts: r.parts(from.Parts)}
	if r.Dialect == card.V01 {
		out.ID = cmp.Or(out.ID, strconv.Itoa(from.Index))
	} else if from.ID == "" {
		r.flag("artifactId is missing")
	}
	return out
}

// wereChunks reports whether the text parts of a stored artifact came as a stream. A server keeps each chunk as a part
// and no mark of that, so the sign is a space where two parts meet.
func wereChunks(parts []content.Part) bool {
	for i := 1; i < len(parts); i++ {
		before, after := parts[i-1].Text, parts[i].Text
		if before != "" && after != "" && strings.ContainsAny(before[len(before)-1:]+after[:1], " \n") {
			return true
		}
	}
	return false
}

func (r *reader) parts(from []*part) []content.Part {
	parts := make([]content.Part, 0, len(from))
	for _, p := range from {
		if p != nil {
			parts = append(parts, r.part(p))
		}
	}
	return parts
}

func (r *reader) part(p *part) (out content.Part) {
	var kind string
	switch hasData := p.Data != nil && p.Data.Kind() != 'n'; {
	case p.Text != nil:
		kind, out.Text = "text", r.entry.Secrets().Mask(*p.Text)
	case hasData:
		kind, out.Data = "data", r.entry.Secrets().MaskJSON(r.data(p.Data))
	case p.File != nil:
		kind, out.File = "file", &content.File{Name: p.File.Name, MediaType: p.File.MimeType, URL: cmp.Or(p.File.URI, p.File.WithURI), Bytes: r.bytes(cmp.Or(p.File.Bytes, p.File.WithBytes))}
		if p.File.WithBytes != nil {
			decodeAgain(out.File)
		}
	case p.Raw != nil || p.URL != "":
		kind, out.File = "file", &content.File{Name: p.Filename, MediaType: p.MediaType, URL: p.URL, Bytes: r.bytes(p.Raw)}
	default:
		r.flag("a part is neither text, data nor a file, and is shown as data")
		whole, _ := json.Marshal(p, json.OmitZeroStructFields(true), jsondoc.Lenient) // it came from JSON
		return content.Part{Data: r.entry.Secrets().MaskJSON(whole)}
	}
	if out.File != nil {
		out.File.URL = r.entry.Secrets().Mask(out.File.URL)
	}
	if name, tag := "kind", p.Kind; !r.proto() {
		if r.Dialect == card.V01 {
			name, tag = "type", p.Type
		}
		if tag != kind {
			r.flag("a %s part lacks %s: %q", kind, name, kind)
		}
	}
	return out
}

// decodeAgain is for the proto of 0.3, where the Go and Python SDKs encode a file twice, and the JavaScript one once.
// Text that only looks like base64, such as a digest, does not decode to text.
func decodeAgain(file *content.File) {
	twice, err := base64.StdEncoding.Strict().AppendDecode(nil, file.Bytes)
	if err == nil && (utf8.Valid(twice) || !strings.HasPrefix(cmp.Or(file.MediaType, mediaType(file.Name, nil)), "text/")) {
		file.Bytes = twice
	}
}

func (r *reader) data(value jsontext.Value) jsontext.Value {
	if r.proto() && r.Dialect != card.V10 { // the proto of 0.3 has one more level
		var outer struct {
			Data jsontext.Value `json:"data"`
		}
		if json.Unmarshal(value, &outer, jsondoc.Lenient) == nil && outer.Data != nil {
			return outer.Data
		}
	} else if value.Kind() != '{' && r.Dialect != card.V10 {
		r.flag("a data part is not an object, which it must be before A2A 1.0")
	}
	return value
}

// bytes decodes a file. What is not base64 is kept as it came.
func (r *reader) bytes(text *string) []byte {
	if text == nil {
		return nil
	}
	encoding := base64.RawStdEncoding
	if strings.ContainsAny(*text, "-_") {
		encoding = base64.RawURLEncoding // ProtoJSON allows both
	}
	decoded, err := encoding.DecodeString(strings.TrimRight(*text, "=\r\n"))
	if err != nil {
		r.flag("a file's bytes are not base64, and are kept as they came")
		return []byte(*text)
	}
	return decoded
}
