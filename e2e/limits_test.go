package e2e

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/kelpie-tui/kelpie/internal/fixture"
)

const mib = 1 << 20

// sized returns a text of at most that many bytes, with a piece repeated in place of its @.
func sized(size int, frame, piece string) string {
	return strings.Replace(frame, "@", strings.Repeat(piece, (size-len(frame)+1)/len(piece)), 1)
}

func nested(depth int) string { return strings.Repeat("[", depth) + strings.Repeat("]", depth) }

// limitPeer is an agent and a tool server in one. It answers what the test is about with answer, and the rest plainly.
func limitPeer(t *testing.T, answer func(w http.ResponseWriter, id, cursor string)) string {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var call struct {
			ID     json.RawMessage
			Method string
			Params struct{ Cursor string }
		}
		_ = json.NewDecoder(r.Body).Decode(&call) // a GET has no body
		w.Header().Set("Content-Type", "application/json")
		switch id := string(call.ID); {
		case strings.HasPrefix(r.URL.Path, "/card"), strings.HasPrefix(call.Method, "message/"), call.Method == "tools/call", call.Method == "prompts/list":
			answer(w, id, call.Params.Cursor)
		case strings.Contains(r.URL.Path, "well-known"):
			fmt.Fprintf(w, `{"name":"a","protocolVersion":"0.3.0","url":"http://%s","capabilities":{"streaming":true}}`, r.Host)
		case call.Method == "initialize":
			fmt.Fprint(w, enveloped(id, `{"protocolVersion":"2025-06-18","capabilities":{"tools":{},"prompts":{}},"serverInfo":{"name":"s","version":"1"}}`))
		case call.Method == "tools/list":
			fmt.Fprint(w, enveloped(id, `{"tools":[{"name":"t","inputSchema":{"type":"object"}}]}`))
		case id != "":
			fmt.Fprintf(w, `{"jsonrpc":"2.0","id":%s,"error":{"code":-32601,"message":"no such method"}}`, id)
		case r.Method == http.MethodPost:
			w.WriteHeader(http.StatusAccepted)
		default:
			w.WriteHeader(http.StatusMethodNotAllowed)
		}
	}))
	t.Cleanup(server.Close)
	return server.URL
}

func enveloped(id, result string) string {
	return `{"jsonrpc":"2.0","id":` + id + `,"result":` + result + `}`
}

// source makes the argument that stands for an input, when its case runs.
type source func(*testing.T) string

func fileOf(name string, size int, frame, piece string) source {
	return func(t *testing.T) string { return writeFile(t, name, []byte(sized(size, frame, piece))) }
}

func replyOf(size int, frame, piece string) source {
	return func(t *testing.T) string {
		return limitPeer(t, func(w http.ResponseWriter, id, _ string) { fmt.Fprint(w, enveloped(id, sized(size, frame, piece))) })
	}
}

// eventsOf streams an event so many times, and then the last, if there is one.
func eventsOf(times, size int, frame, piece, last string) source {
	return func(t *testing.T) string {
		return limitPeer(t, func(w http.ResponseWriter, id, _ string) {
			w.Header().Set("Content-Type", "text/event-stream")
			event := "data: " + enveloped(id, sized(size, frame, piece)) + "\n\n"
			for range times {
				if _, err := io.WriteString(w, event); err != nil {
					return
				}
			}
			if last != "" {
				fmt.Fprint(w, "data: ", enveloped(id, last), "\n\n")
			}
		})
	}
}

// endless answers with a start that never ends, so that only a refusal can end the command.
func endless(path, media, start string) source {
	return func(t *testing.T) string {
		return limitPeer(t, func(w http.ResponseWriter, _, _ string) {
			w.Header().Set("Content-Type", media)
			more := strings.Repeat("x", 64<<10)
			for _, err := io.WriteString(w, start); err == nil; {
				_, err = io.WriteString(w, more)
			}
		}) + path
	}
}

func pagesOf(pages, size int) source {
	return func(t *testing.T) string {
		return limitPeer(t, func(w http.ResponseWriter, id, cursor string) {
			page, _ := strconv.Atoi(cursor)
			next := map[bool]string{true: strconv.Itoa(page + 1)}[page+1 < pages]
			fmt.Fprint(w, enveloped(id, sized(size, fmt.Sprintf(`{"prompts":[{"name":"p%d","description":"@"}],"nextCursor":%q}`, page, next), "x")))
		})
	}
}

// asReleased returns the program without cgo and the race detector, which would both reserve much of a cap.
func asReleased(t *testing.T) string {
	if os.Getenv("KELPIE_BINARY") != "" {
		return binary
	}
	path := filepath.Join(t.TempDir(), "kelpie")
	build := exec.Command("go", "build", "-o", path)
	build.Dir, build.Env = fixture.Root(), append(os.Environ(), "CGO_ENABLED=0")
	if output, err := build.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	return path
}

func TestEachLimitHoldsWithin512MiB(t *testing.T) {
	const (
		card, denseCard  = `{"name":"a","description":"@"}`, `{"name":"a","skills":[@{}]}`
		message          = `{"kind":"message","role":"agent","messageId":"m","parts":[`
		text, data, many = message + `{"kind":"text","text":"@"}]}`, message + `{"kind":"data","data":{"a":[@0]}}]}`, message + `@{"kind":"text","text":"x"}]}`
		chunk            = `{"kind":"artifact-update","taskId":"t","contextId":"c","append":true,"artifact":{"artifactId":"a","parts":[{"kind":"text","text":"@"}]}}`
		done             = `{"kind":"status-update","taskId":"t","contextId":"c","final":true,"status":{"state":"completed"}}`
		result, rows     = `{"content":[{"type":"text","text":"@"}]}`, `{"content":[],"structuredContent":{"a":[@0]}}`
		row              = `{"id":1234,"city":"Oslo","high":4.5,"dry":true},`
		requests         = "requests:\n- {name: a, target: '${UNSET}', send: {data: [@0]}}"
		tooMany          = "limit of 1000000 values"
		most             = 199_000 * len(row) // as a row has five values
		objects          = 249_000 * len("{},")
		task             = `{"id":"t","status":{"state":"completed"},`
		event, reply     = 10*mib - 200, 32*mib - 200 // with room for the envelope
	)
	program, signed := asReleased(t), fixture.Path("a2a/js-es256.json")
	agent, tools := replyOf(200, text, "x")(t), replyOf(200, result, "x")(t)
	for _, c := range []struct {
		name, args string
		input      source
		code       int
		says       string
	}{
		{"a card below", "card @ -o json", fileOf("c.json", 4*mib, card, "x"), 0, `"name": "a"`},
		{"a card of many values", "card @", fileOf("c.json", 3*999_000, denseCard, "{},"), 0, "only the first 10000"},
		{"a card of too many values", "card @", fileOf("c.json", 4*mib, denseCard, "{},"), 1, tooMany},
		{"a card of many values, verified", "verify @", fileOf("c.json", 2*999_000, `{"name":"a","signatures":[{"protected":"e30","signature":"AA"}],"a":[@0]}`, "0,"), 1, "failed"},
		{"a card past", "card @", fileOf("c.json", 4*mib+1, card, "x"), 2, "limit of 4 MiB"},
		{"a card without end", "card @", endless("/card.json", "application/json", `{"name":"`), 2, "limit of 4 MiB"},
		{"nesting below", "card @ -o yaml", fileOf("c.json", 2100, `{"name":"@","a":`+nested(999)+`}`, "x"), 0, "name: x"},
		{"nesting past", "card @", fileOf("c.json", 2100, `{"name":"@","a":`+nested(1000)+`}`, "x"), 1, "limit of 1000 levels"},
		{"nesting without end", "card @", fileOf("c.json", 4*mib, "@", "["), 1, "limit of 1000 levels"},
		{"signatures past", "verify @", fileOf("c.json", mib, `{"name":"a","signatures":[@{}]}`, "{},"), 1, "16"},
		{"a bundle past", "verify " + signed + " --bundle @", fileOf("b.pem", 4*mib+1, "@", "x"), 2, "limit of 4 MiB"},
		{"keys below", "verify " + signed + " --jwks @", fileOf("k.json", 4*mib, `{"a":[@0],`+string(fixture.Read(t, "a2a/jwks.json"))[1:], row), 0, "verified"},
		{"keys past", "verify " + signed + " --jwks @", fileOf("k.json", 4*mib+1, "@", " "), 2, "limit of 4 MiB"},
		{"a config below", "verify " + signed + " --config @", fileOf("c.yaml", mib, "trust: {allowUncovered: [@a]}", "a,"), 1, "not checked"},
		{"a config past", "verify " + signed + " --config @", fileOf("c.yaml", mib+1, "@", "#"), 2, "limit of 1 MiB"},
		{"requests below", "run @", fileOf("r.yaml", 4*mib, requests, row), 2, "UNSET"},
		{"requests past", "run @", fileOf("r.yaml", 4*mib+1, "@", "#"), 2, "limit of 4 MiB"},
		{"pins past", "mcp tools " + tools + " --diff @", fileOf("p.json", 64*mib+1, "@", " "), 2, "limit of 64 MiB"},
		{"a file below", "send " + agent + " --file @", fileOf("f.txt", 32*mib, "@", "x"), 0, "xxx"},
		{"a file past", "send " + agent + " --file @", fileOf("f.txt", 32*mib+1, "@", "x"), 2, "limit of 32 MiB"},
		{"data below", "send " + agent + " --data @@", fileOf("d.json", 32*mib, `{"a":"@"}`, "x"), 0, "xxx"},
		{"data of many values", "send " + agent + " --data @@", fileOf("d.json", most, `{"a":[@0]}`, row), 0, "xxx"},
		{"data of too many values", "send " + agent + " --data @@", fileOf("d.json", 32*mib, `{"a":[@0]}`, "0,"), 2, tooMany},
		{"data past", "send " + agent + " --data @@", fileOf("d.json", 32*mib+1, `"@"`, "x"), 2, "limit of 32 MiB"},
		{"an event below", "send @ hi", eventsOf(1, event, chunk, "x", done), 0, "xxx"},
		{"an event without end", "send @ hi", endless("", "text/event-stream", "data: "), 2, "limit of 10 MiB"},
		{"a stream below", "send @ hi -o json", eventsOf(31, mib, chunk, "x", done), 0, "completed"},
		{"a stream without end", "send @ hi", eventsOf(1<<30, mib, chunk, "x", done), 1, "limit of 32 MiB"},
		{"a reply below", "send @ hi -o json", replyOf(reply, text, "x"), 0, "completed"},
		{"a reply of rows", "send @ hi -o json", replyOf(reply, data, row), 0, "completed"},
		{"a reply of many values", "send @ hi", replyOf(reply, data, "0,"), 0, "0,"},
		{"a reply of many parts", "send @ hi", replyOf(objects, many, "{},"), 0, "completed"},
		{"a reply of too many parts", "send @ hi", replyOf(reply, many, "{},"), 2, "limit of 250000 objects"},
		{"a task of many artifacts", "send @ hi", replyOf(2*499_000, task+`"artifacts":[@0]}`, "0,"), 1, "limit of 32 MiB"},
		{"a task of many messages", "send @ hi", replyOf(2*499_000, task+`"history":[@0]}`, "0,"), 0, "completed"},
		{"a task of too many messages", "send @ hi", replyOf(reply, task+`"history":[@0]}`, "0,"), 2, "limit of 500000 values"},
		{"a reply without end", "send @ hi", endless("", "application/json", `{"result":"`), 2, "limit of 32 MiB"},
		{"a tool's event below", "mcp call @ t", eventsOf(1, event, result, "x", ""), 0, "xxx"},
		{"a tool's event of too many values", "mcp call @ t", eventsOf(1, event, rows, "0,", ""), 2, tooMany},
		{"a tool's event without end", "mcp call @ t", endless("", "text/event-stream", "data: "), 2, "limit of 10 MiB"},
		{"a result below", "mcp call @ t -o json", replyOf(reply, result, "x"), 0, "xxx"},
		{"a result of rows", "mcp call @ t", replyOf(most, rows, row), 0, "Oslo"},
		{"a result of too many values", "mcp call @ t", replyOf(reply, rows, "0,"), 2, tooMany},
		{"a result of many blocks", "mcp call @ t", replyOf(objects, `{"content":[@{}]}`, "{},"), 0, "{}"},
		{"a result without end", "mcp call @ t", endless("", "application/json", `{"result":"`), 2, "limit of 32 MiB"},
		{"a result's nesting past", "mcp call @ t", replyOf(2100, `{"a":"@","structuredContent":`+nested(1000)+`}`, "x"), 2, "limit of 1000 levels"},
		{"pages below", "mcp prompts @", pagesOf(1000, 32<<10), 0, "p999"},
		{"pages past", "mcp prompts @", pagesOf(1001, 100), 2, "limit of 1000"},
		{"a list of many items", "mcp prompts @", replyOf(3*49_000, `{"prompts":[@{"name":"last"}]}`, "{},"), 0, "last"},
		{"a list of too many items", "mcp prompts @", replyOf(objects, `{"prompts":[@{}]}`, "{},"), 2, "limit of 50000"},
		{"a list without end", "mcp prompts @", pagesOf(1<<30, mib), 2, "limit of 32 MiB"},
	} {
		t.Run(c.name, func(t *testing.T) {
			args := strings.Fields(c.args)
			at := slices.IndexFunc(args, func(arg string) bool { return strings.Trim(arg, "@") == "" })
			args[at] = args[at][1:] + c.input(t)
			cmd := offline(t).alone().command()
			cmd.Path, cmd.Args = "/bin/sh", append([]string{"sh", "-c", `ulimit -d 524288 && exec "$@"`, "sh", program}, args...)
			var stdout, stderr bytes.Buffer
			cmd.Stdout, cmd.Stderr = &stdout, &stderr
			err := cmd.Run()
			if said := stdout.String() + stderr.String(); cmd.ProcessState.ExitCode() != c.code || !strings.Contains(said, c.says) || strings.Contains(said, "goroutine ") {
				t.Errorf("want exit %d and %q, got %v: %.600s", c.code, c.says, err, cmp.Or(stderr.String(), said))
			}
		})
	}
}
