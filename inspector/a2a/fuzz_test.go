package a2a

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"

	"github.com/kelpie-tui/kelpie/inspector/wire"
	"github.com/kelpie-tui/kelpie/internal/jsondoc"
)

// canned is a tunnel to an agent that gives one response, as a socket for each input would be slow.
type canned string

func (c canned) Command(string, int) []string { return nil }

func (c canned) Dial(context.Context, int) (net.Conn, error) {
	ours, theirs := net.Pipe()
	go func() {
		defer theirs.Close()
		if request, err := http.ReadRequest(bufio.NewReader(theirs)); err == nil {
			_, _ = io.Copy(io.Discard, request.Body)
			_, _ = io.WriteString(theirs, string(c))
		}
	}()
	return ours, nil
}

func FuzzReply(f *testing.F) {
	const token = "tok-0123456789"
	methods := []string{"tasks/send", "message/send", "SendMessage", "message:send"}
	for method, seed := range []string{
		`{"id":"t","status":{"state":"completed"},"artifacts":[{"index":0,"parts":[{"type":"data","data":{"refused":true,"key":"` + token + `"}}]}],"history":[{"role":"agent"}]}`,
		`{"kind":"status-update","taskId":"t","status":{"state":"working","message":{"parts":[{"text":"hm"}]}}}` + "\n" +
			`{"artifact":{"artifactId":"a","parts":[{"text":"tok-01"}]}}` + "\n" + `{"append":true,"artifact":{"artifactId":"a","parts":[{"text":"23456789"},{"file":{"bytes":"AA=="}}]}}`,
		`{"task":{"id":"t","status":{"state":"TASK_STATE_INPUT_REQUIRED","timestamp":"2026-01-02T03:04:05Z"}}}` + "\n" + `{"message":{"role":"ROLE_AGENT","parts":[{"raw":"AA"},{"odd":1}]}}`,
		`{"error":{"code":-32001,"message":"no ` + token + `"}}`,
	} {
		f.Add(seed, uint8(method))
	}
	f.Fuzz(func(t *testing.T, results string, method uint8) {
		name, response := methods[int(method)%len(methods)], "HTTP/1.0 200 OK\r\nContent-Type: application/json\r\n\r\n"
		frame, request := "%s", "{}"
		if !strings.Contains(name, ":") {
			frame, request = `{"jsonrpc":"2.0","id":1,"result":%s}`, `{"jsonrpc":"2.0","id":1,"method":"`+name+`"}`
		}
		if strings.Contains(results, "\n") {
			frame, response = "data: "+frame+"\n\n", strings.Replace(response, "application/json", "text/event-stream", 1)
		}
		for result := range strings.SplitSeq(results, "\n") {
			response += fmt.Sprintf(frame, result)
		}
		client := wire.NewClient(wire.Endpoint{URL: &url.URL{Scheme: "http", Host: "agent"}, Tunnel: canned(response)}, http.Header{"X-Api-Key": {token}})
		see, end := Overhear(client, name)
		post, _ := http.NewRequestWithContext((&wire.Call{See: see}).Track(t.Context()), http.MethodPost, client.URL.String(), strings.NewReader(request))
		reply, err := client.HTTP.Do(post)
		if err != nil {
			t.Fatal(err)
		}
		defer reply.Body.Close()
		_, err = io.Copy(io.Discard, reply.Body)

		p := end(err)
		if p.State.Check() != nil && (p.State != "" || p.Err == nil) || p.State == Completed && p.Refusal() != nil || len(p.Flags) > maxFlags {
			t.Errorf("the state is %q, with %v, %v and %q", p.State, p.Err, p.Refusal(), p.Flags)
		}
		if _, err := json.Marshal(p.Parts(), jsondoc.Lenient); err != nil {
			t.Errorf("the parts cannot be printed: %v", err)
		}
		if shown := fmt.Sprintf("%s %s %v %v %v", p.Text(), p.Data(), p.Err, p.Changes(), p.Flags); strings.Contains(shown, token) {
			t.Errorf("the secret is in %s", shown)
		}
	})
}
