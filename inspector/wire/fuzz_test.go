package wire

import (
	"bytes"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"
)

func FuzzStream(f *testing.F) {
	f.Add(": ping\n\nevent: message\r\ndata: {\"a\":\r\ndata: 1}\r\n\r\n\ndata:last", uint8(1))
	f.Add("id: 7\ndata: {\"jsonrpc\":\"2.0\",\"id\":1,\"error\":{\"code\":-1}}\n\ndata:  x\n\n", uint8(7))
	f.Add("data:a\ndata\ndata:b", uint8(0))
	f.Fuzz(func(t *testing.T, events string, size uint8) {
		var pieces []io.Reader
		for piece := range slices.Chunk([]byte(events), 1+int(size)) {
			pieces = append(pieces, bytes.NewReader(piece))
		}
		client := NewClient(Endpoint{URL: new(url.URL)}, nil)
		x, _ := client.begin(t.Context(), &sent{url: client.URL, header: http.Header{}})
		if passed, err := io.ReadAll(&stream{ReadCloser: io.NopCloser(io.MultiReader(pieces...)), exchange: x, ctx: t.Context()}); string(passed) != events || err != nil {
			t.Fatalf("passed on %q, %v", passed, err)
		}
		var got []string
		for _, e := range client.Log.Entries()[1:] {
			if message := strings.TrimSpace(string(e.Exact())); message != "" {
				got = append(got, message)
			}
		}
		// Neither SDK ends a line at a lone CR.
		if want := messagesOf(events); !slices.Equal(got, want) && strings.Count(events, "\r") == strings.Count(events, "\r\n") {
			t.Errorf("got %q, want %q", got, want)
		}
	})
}

// messagesOf reads a whole stream as the HTML standard does, but keeps an event that is unfinished.
func messagesOf(events string) (messages []string) {
	var data string
	for line := range strings.SplitSeq(strings.ReplaceAll(events, "\r\n", "\n")+"\n\n", "\n") {
		if field, value, _ := strings.Cut(line, ":"); field == "data" {
			data += strings.TrimPrefix(value, " ") + "\n"
		} else if line == "" {
			if data = strings.TrimSpace(data); data != "" {
				messages = append(messages, data)
			}
			data = ""
		}
	}
	return messages
}
