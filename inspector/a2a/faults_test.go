package a2a

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/kelpie-tui/kelpie/card"
	"github.com/kelpie-tui/kelpie/inspector/content"
	"github.com/kelpie-tui/kelpie/inspector/wire"
	"github.com/kelpie-tui/kelpie/internal/needle"
)

var requestID = regexp.MustCompile(`"id":("[^"]*")}$`)

// script is how a 0.3 agent answers. In what it writes, ID stands for the request's.
type script struct {
	http.ResponseWriter
	*http.Request
	body string
}

func (s script) reply(text string) {
	s.ResponseWriter.Header().Set("Content-Type", "application/json")
	fmt.Fprint(s.ResponseWriter, strings.Replace(text, `"ID"`, s.id(), 1))
}

func (s script) id() string {
	if match := requestID.FindStringSubmatch(s.body); match != nil {
		return match[1]
	}
	return "null"
}

// events reports whether the client still listens.
func (s script) events(all ...string) bool {
	s.ResponseWriter.Header().Set("Content-Type", "text/event-stream")
	for _, data := range all {
		fmt.Fprint(s.ResponseWriter, "data: "+strings.Replace(data, `"ID"`, s.id(), 1)+"\r\n\r\n")
	}
	return http.NewResponseController(s.ResponseWriter).Flush() == nil
}

// scripted returns a client of an agent whose card is at the old path, and the number of messages that it has been sent.
func scripted(t *testing.T, streaming bool, answer, other func(script)) (*Client, *atomic.Int64) {
	var messages atomic.Int64
	return connect(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		switch s := (script{w, r, string(body)}); {
		case r.URL.Path == "/.well-known/agent.json":
			fmt.Fprintf(w, `{"protocolVersion":"0.3.0","url":"http://elsewhere.invalid/rpc","capabilities":{"streaming":%t}}`, streaming)
		case strings.Contains(strings.ToLower(s.body), `"message"`):
			messages.Add(1)
			answer(s)
		case other != nil && !strings.HasPrefix(r.URL.Path, "/.well-known/"):
			other(s)
		default:
			http.NotFound(w, r)
		}
	})), &messages
}

func wrap(result string) string { return `{"jsonrpc":"2.0","id":"ID","result":` + result + `}` }

func result(state, more string) string {
	return wrap(`{"kind":"task","id":"t","contextId":"c","status":{"state":"` + state + `"}` + more + `}`)
}

func withParts(parts string) string {
	return `,"artifacts":[{"artifactId":"a","parts":[` + parts + `]}]`
}
func withData(data string) string { return withParts(`{"kind":"data","data":` + data + `}`) }

func update(state, more string) string {
	return wrap(`{"kind":"status-update","taskId":"t","contextId":"c","final":true,"status":{"state":"` + state + `"` + more + `}}`)
}

func chunk(text string, appends bool) string {
	return wrap(fmt.Sprintf(`{"kind":"artifact-update","taskId":"t","contextId":"c","append":%t,"artifact":{"artifactId":"a","parts":[{"kind":"text","text":%q}]}}`, appends, text))
}

func TestWhatCanGoWrong(t *testing.T) {
	begun := []string{result("working", ""), chunk("so far", false)}
	for name, c := range map[string]struct {
		answer      func(script)
		state       State
		cause, text string
	}{
		"a page": {func(s script) { fmt.Fprint(s.ResponseWriter, "<html>hello</html>") }, "", "not JSON: an HTML page", ""},
		"an error page": {func(s script) {
			s.ResponseWriter.Header().Set("Content-Type", "text/html")
			s.WriteHeader(http.StatusBadGateway)
		}, "", "HTTP 502 Bad Gateway: an HTML page", ""},
		"other JSON":    {func(s script) { s.reply(`{"answer":"hi"}`) }, "", `not JSON-RPC: {"answer":"hi"}`, ""},
		"a list":        {func(s script) { s.reply(`[1]`) }, "", "JSON, but not A2A", ""},
		"no task":       {func(s script) { s.reply(wrap(`"done"`)) }, "", "neither a task nor a message", ""},
		"nothing":       {func(s script) { s.WriteHeader(http.StatusAccepted) }, "", "HTTP 202 with no message", ""},
		"no event":      {func(s script) { s.events() }, "", "with no message", ""},
		"an error code": {func(s script) { s.reply(`{"error":{"code":-32000,"message":"no","data":{"details":"why"}}}`) }, "", `-32000: no {"details":"why"}`, ""},
		"bad arguments": {func(s script) { s.reply(`{"error":{"code":-32602,"message":"no"}}`) }, "", `-32602`, ""},
		"a hang-up":     {func(script) { panic(http.ErrAbortHandler) }, "", "the request may have run", ""},
		"a redirect": {func(s script) {
			http.Redirect(s.ResponseWriter, s.Request, "http://elsewhere.invalid/", http.StatusTemporaryRedirect)
		}, "", "another host", ""},
		"an early end":  {func(s script) { s.events(begun...) }, Interrupted, "ended before the task did", "so far"},
		"a cut":         {func(s script) { s.events(begun...); panic(http.ErrAbortHandler) }, Interrupted, "the stream was cut", "so far"},
		"half an event": {func(s script) { s.events(begun...); fmt.Fprint(s.ResponseWriter, `data: {"jsonrpc":"2`) }, Interrupted, "in the middle of an event", "so far"},
		"a late refusal to understand": {
			func(s script) { s.events(append(begun[:2:2], `{"error":{"code":-32601,"message":"no"}}`)...) }, Interrupted, "-32601", "so far"},
		"an endless stream": {func(s script) {
			for listening := s.events(begun...); listening; {
				listening = s.events(chunk(strings.Repeat("x", 1<<20), true))
			}
		}, Interrupted, "limit of 32 MiB", "so far"},
		"a huge event":   {func(s script) { s.events(strings.Repeat(" ", wire.MaxEvent) + "{}") }, "", "limit of 10 MiB", ""},
		"a huge reply":   {func(s script) { s.reply(strings.Repeat(" ", wire.MaxReply+1)) }, "", "limit of 32 MiB", ""},
		"a large event":  {func(s script) { s.events(chunk(strings.Repeat("x", 2<<20), false), update("completed", "")) }, Completed, "", strings.Repeat("x", 2<<20)},
		"a refusal":      {func(s script) { s.events(result("completed", withData(`{"refused":true,"refusal_code":7}`))) }, Refused, "", ""},
		"no stream":      {func(s script) { s.reply(result("failed", "")) }, Failed, "", ""},
		"an open stream": {func(s script) { s.events(result("input-required", "")); <-s.Context().Done() }, InputRequired, "", ""},
		"a late chunk":   {func(s script) { s.events(result("completed", ""), chunk("late", false)); panic(http.ErrAbortHandler) }, Completed, "", "late"},
	} {
		client, messages := scripted(t, true, c.answer, nil)
		p := client.Send(t.Context(), Message{Text: "hi"}).Wait()
		if p.State != c.state || (p.Err == nil) != (c.cause == "") || p.Err != nil && !strings.Contains(p.Err.Error(), c.cause) || messages.Load() != 1 || !strings.HasPrefix(p.Text(), c.text) {
			t.Errorf("%s: state %q after %d messages, with %.20q: %v; want %q, %s", name, p.State, messages.Load(), p.Text(), p.Err, c.state, c.cause)
		}
	}
}

func TestAServerThatNeverAnswers(t *testing.T) {
	ctx, stop := context.WithCancel(t.Context())
	client, messages := scripted(t, true, func(s script) { stop(); <-s.Context().Done() }, nil)
	if p := client.Send(ctx, Message{Text: "hi"}).Wait(); p.State != "" || !errors.Is(p.Err, context.Canceled) || messages.Load() != 1 {
		t.Errorf("got %+v", p)
	}
}

func TestAnIdempotencyKeyDoesNotMakeTheTransportSendAgain(t *testing.T) {
	client, messages := scripted(t, false, func(script) { panic(http.ErrAbortHandler) }, nil)
	client.Wire.SetHeaders(http.Header{"X-Idempotency-Key": {"1"}})
	if p := client.Send(t.Context(), Message{Text: "hi"}).Wait(); p.Err == nil || messages.Load() != 1 {
		t.Errorf("it was sent %d times: %v", messages.Load(), p.Err)
	}
}

func TestACutTaskIsFetchedByItsID(t *testing.T) {
	for state, want := range map[string]string{"completed": "[working interrupted completed] all of it", "working": "[working interrupted] all of it"} {
		client, messages := scripted(t, true, func(s script) { s.events(result("working", ""), chunk("all", false)) },
			func(s script) {
				s.reply(result(state, withParts(`{"kind":"text","text":"all"},{"kind":"text","text":" of it"}`)))
			})
		p := client.Send(t.Context(), Message{Text: "hi"}).Wait()
		var states []State
		for _, moment := range p.Timeline {
			states = append(states, moment.State)
		}
		if got := fmt.Sprint(states, " ", p.Text()); got != want || (p.Err == nil) != (state == "completed") || messages.Load() != 1 {
			t.Errorf("got %s, %v; want %s", got, p.Err, want)
		}
	}
}

func TestDigitsAreExactAndASlowTaskIsFollowedByRossoctlsGet(t *testing.T) {
	const data = `{"z":9007199254740993,"a":1.50}`
	client, _ := scripted(t, false, func(s script) {
		if strings.Contains(s.body, `"z":9007199254740993`) {
			s.reply(result("working", ""))
		}
	}, func(s script) {
		if s.Method == http.MethodGet && s.URL.Path == "/tasks/t" {
			s.reply(`{"id":"t","status":{"state":"completed"}` + withData(data) + `}`)
		} else {
			s.reply(`{"error":{"code":-32601,"message":"no"}}`)
		}
	})
	if p := ends(t, client.Send(t.Context(), Message{Data: []jsontext.Value{[]byte(data)}}), Completed); len(p.Timeline) != 2 || string(p.Data()[0]) != data {
		t.Errorf("got %+v", p)
	}
	ends(t, client.Get(t.Context(), "t"), Completed)
}

func TestWhatBreaksTheProtocolIsFlaggedAndStillRead(t *testing.T) {
	done := update("completed", "")
	for flag, events := range map[string][]string{
		"RFC 3339 with a time zone":   {update("completed", `,"timestamp":"2027-01-02T03:04:05.678"`)},
		"id is not the request's":     {strings.Replace(done, `"ID"`, "7", 1)},
		`jsonrpc is not "2.0"`:        {strings.Replace(done, `"jsonrpc":"2.0",`, "", 1)},
		"no JSON-RPC envelope":        {`{"kind":"task","id":"t","contextId":"c","status":{"state":"completed"}}`},
		"lacks final":                 {strings.Replace(done, `"final":true,`, "", 1)},
		`kind is ""`:                  {strings.Replace(done, `"kind":"status-update",`, "", 1)},
		"contextId is missing":        {strings.Replace(done, `"contextId":"c",`, "", 1)},
		"snake_case":                  {strings.Replace(done, "contextId", "context_id", 1)},
		"not spelt as in":             {update("TASK_STATE_COMPLETED", "")},
		"not one of A2A's":            {update("thinking", ""), done},
		"wrapped as in A2A 1.0":       {wrap(`{"task":{"id":"t","contextId":"c","status":{"state":"completed"}}}`)},
		"is skipped":                  {wrap(`{"kind":"heartbeat"}`), done},
		"never begun":                 {chunk("a", true), done},
		"after its last chunk":        {strings.Replace(chunk("a", false), `"append"`, `"lastChunk":true,"append"`, 1), chunk("b", true), done},
		"not that of the earlier":     {strings.Replace(chunk("a", false), `"t"`, `"u"`, 1), done},
		"after the end":               {done, chunk("a", false)},
		"messageId is missing":        {update("completed", `,"message":{"role":"agent","parts":[]}`)},
		`role is "assistant"`:         {update("completed", `,"message":{"messageId":"m","role":"assistant","parts":[]}`)},
		`lacks kind: "text"`:          {result("completed", withParts(`{"type":"text","text":"a"}`))},
		"neither text, data nor":      {result("completed", withParts(`{"kind":"video","src":"a"}`))},
		"not base64":                  {result("completed", withParts(`{"kind":"file","file":{"bytes":"?"}}`))},
		"not an object":               {result("completed", withData("[1]"))},
		"number, which is the wrong ": {result("completed", `,"history":5`)},
	} {
		client, _ := scripted(t, true, func(s script) { s.events(events...) }, nil)
		p := client.Send(t.Context(), Message{Text: "hi"}).Wait()
		flagged := slices.ContainsFunc(client.Wire.Log.Entries(), func(e *wire.Entry) bool { return e.Mentions(new(needle.New(flag))) })
		if p.State != Completed || p.Err != nil || len(p.Flags) != 1 || !strings.Contains(p.Flags[0], flag) || !flagged {
			t.Errorf("%s: %s, %v, flags %q", flag, p.State, p.Err, p.Flags)
		}
	}
}

func TestWhereTheAnswerCanBe(t *testing.T) {
	says := func(text string) string {
		return `{"kind":"message","messageId":"m","role":"agent","parts":[{"kind":"text","text":"` + text + `"}]}`
	}
	note := func(text string) string { return update("working", `,"message":`+says(text)) }
	for want, events := range map[string][]string{
		"in the last note":  {note("first"), note("in the last note"), update("completed", "")},
		"in an artifact":    {note("thinking"), chunk("old", false), chunk("in an", false), chunk(" artifact", true), update("completed", "")},
		"status\nand chunk": {chunk("and chunk", false), update("completed", `,"message":`+says("status"))},
		"in the history":    {result("completed", `,"history":[{"role":"user","parts":[]},`+says("in the history")+`]`)},
		"two\nmessages":     {wrap(says("two")), wrap(says("messages"))},
		"One.\nTwo.":        {result("completed", withParts(`{"kind":"text","text":"One."},{"kind":"text","text":"Two."}`))},
	} {
		client, _ := scripted(t, true, func(s script) { s.events(events...) }, nil)
		if p := client.Send(t.Context(), Message{Text: "hi"}).Wait(); p.State != Completed || p.Text() != want {
			t.Errorf("got %s, %q; want %q", p.State, p.Text(), want)
		}
	}
}

func TestListPages(t *testing.T) {
	for last, want := range map[string]string{"": "2 <nil>", "1": "2 the agent's pages go round in a loop"} {
		client := connect(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			next := map[string]string{"": "1", "1": last}[r.URL.Query().Get("pageToken")]
			fmt.Fprintf(w, `{"supportedInterfaces":[{"url":"/","protocolBinding":"HTTP+JSON"}],"tasks":[{"id":"t","status":{"state":"TASK_STATE_WORKING"}}],"nextPageToken":%q}`, next)
		}))
		if tasks, err := client.List(t.Context(), ""); fmt.Sprint(len(tasks), err) != want {
			t.Errorf("got %d tasks, %v", len(tasks), err)
		}
	}
}

func TestOnlyARefusalBeforeAnyAnswerLeadsToAnotherTry(t *testing.T) {
	reason := func(status int, name string) func(script) {
		return func(s script) {
			s.WriteHeader(status)
			fmt.Fprintf(s.ResponseWriter, `{"error":{"details":[{"reason":%q}]}}`, name)
		}
	}
	for i, answer := range []func(script){
		reason(http.StatusInternalServerError, "VERSION_NOT_SUPPORTED"), reason(http.StatusBadGateway, "UNSUPPORTED_OPERATION"), reason(http.StatusNotFound, "TASK_NOT_FOUND"),
		func(s script) { s.events(wrap(`{"kind":"heartbeat"}`), `{"error":{"code":-32004,"message":"no"}}`) },
	} {
		client, messages := scripted(t, true, answer, nil)
		if p := client.Send(t.Context(), Message{Text: "hi"}).Wait(); p.Err == nil || messages.Load() != 1 {
			t.Errorf("case %d was sent %d times: %v", i, messages.Load(), p.Err)
		}
	}
}

func TestASecretIsMaskedInTheAnswerAndCorruptsNothing(t *testing.T) {
	const key = "20270102"
	client, _ := scripted(t, true, func(s script) {
		s.events(strings.ReplaceAll(result("working", ""), `"t"`, `"job-`+key+`"`), chunk("it is 2027", false), chunk("0102.", true))
	}, func(s script) {
		if strings.Contains(s.body, "job-"+key) {
			s.reply(result("completed", `,"artifacts":[{"artifactId":"b","parts":[{"kind":"data","data":{"n":`+key+`,"order":"order-4711"}}]}]`))
		}
	})
	client.Wire.SetHeaders(http.Header{"X-Api-Key": {key}, "X-Idempotency-Key": {"order-4711"}})
	if p := client.Send(t.Context(), Message{Text: "hi"}).Wait(); p.State != Completed || fmt.Sprintf("%s %s", p.Text(), p.Data()) != `it is ••••••. [{"n":"••••••","order":"order-4711"}]` {
		t.Errorf("got %s %q %s: %v", p.State, p.Text(), p.Data(), p.Err)
	}
}

func TestASecondQuestionOnAnOpenStreamAndItsSecretAnswer(t *testing.T) {
	client, _ := scripted(t, true, func(s script) {
		s.events(wrap(`{"kind":"task","id":"t","contextId":"c","history":[` + s.body[strings.Index(s.body, `"message":`)+10:strings.LastIndex(s.body, `},"id"`)] +
			`],"status":{"state":"input-required","message":{"messageId":"m","role":"agent","parts":[{"kind":"text","text":"And the year?"}]}}}`))
		<-s.Context().Done()
	}, nil)
	m := Message{Text: "correcthorse", Data: []jsontext.Value{[]byte(`{"word":"batterystaple"}`)}}
	m.After(Task{State: AuthRequired, ID: "t", Message: []content.Part{{Text: "The password?"}}})
	if p := ends(t, client.Send(t.Context(), m), InputRequired); p.Text() != "And the year?" {
		t.Errorf("got %q", p.Text())
	}
	for _, e := range client.Wire.Log.Entries() {
		if shown := fmt.Sprint(string(e.Body), client.Wire.Curl(e), e.Script()); strings.Contains(shown, "horse") || strings.Contains(shown, "staple") {
			t.Errorf("it shows %s", shown)
		}
	}
}

func TestTwoArtifactsOfTheFirstDialectWithOneIndex(t *testing.T) {
	client, _ := scripted(t, true, func(s script) {
		s.events(wrap(`{"id":"t","artifact":{"parts":[{"type":"text","text":"summary"}]}}`), wrap(`{"id":"t","artifact":{"parts":[{"type":"text","text":"de"}]}}`),
			wrap(`{"id":"t","artifact":{"append":true,"parts":[{"type":"text","text":"tail"}]}}`))
	}, func(s script) {
		s.reply(wrap(`{"id":"t","status":{"state":"completed"},"artifacts":[{"parts":[{"type":"text","text":"summary"}]},{"parts":[{"type":"text","text":"details"}]}]}`))
	})
	client.Choose(Choice{Dialect: card.V01})
	if p := client.Send(t.Context(), Message{Text: "hi"}).Wait(); p.Text() != "summary\ndetails" {
		t.Errorf("got %q, %v", p.Text(), p.Err)
	}
}
