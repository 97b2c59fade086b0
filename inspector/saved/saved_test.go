package saved

import (
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/kelpie-tui/kelpie/inspector/a2a"
	"github.com/kelpie-tui/kelpie/inspector/content"
	"github.com/kelpie-tui/kelpie/inspector/history"
	"github.com/kelpie-tui/kelpie/internal/fixture"
)

func TestTheFirstFormatStillOpens(t *testing.T) {
	file, err := Load(fixture.Path("formats/requests-1.yaml"))
	if err != nil {
		t.Fatal(err)
	}
	t.Setenv("TOKEN", "tok-0123456789")
	rating, reply := file.Requests[1], file.Requests[3]
	prepared, err := rating.Prepare()
	m, header, secrets := prepared.Message, prepared.Header, prepared.Secrets
	if err != nil || string(m.Data[0]) != `{"company":"Tagus Freight","country":"PT","amount":9007199254740993}` || string(m.Metadata) != `{"ticket":"007"}` || m.Skill != "rate_company" ||
		header.Get("Authorization") != "Bearer tok-0123456789" || len(secrets) != 1 || rating.Expect.Within != 5*time.Second {
		t.Errorf("got %+v, %v, %v", m, header, err)
	}
	if only, _ := Only(file.Requests, []string{reply.Name}); len(only) != 2 || only[0] != reply.Earlier || reply.Target != "team1/trip-planner" {
		t.Errorf("got %+v", only)
	}
}

func TestMistakesAreNamed(t *testing.T) {
	const start = "requests:\n- name: a\n  target: t\n"
	bomb := "  send:\n    data:\n      a0: &a0 [1, 1, 1, 1, 1, 1, 1, 1]\n"
	for i := '1'; i <= '9'; i++ {
		bomb += "      a" + string(i) + ": &a" + string(i) + " [" + strings.Repeat("*a"+string(i-1)+", ", 8) + "]\n"
	}
	for text, want := range map[string]string{
		start + "  send: {txt: hi}":            "line 4: there is no setting named txt",
		start + "  send: hi":                   "line 4, send: expected indented keys",
		start:                                  "nothing to send",
		start + "  send: {data: {zip: 007}}":   "line 4: 007 is not a number as JSON writes one",
		start + "  send: {data: {a: 1, a: 2}}": "given once",
		start + "  send: {text: hi}\n  expect: {state: done}":    `"done" is not a state`,
		start + "  send: {text: hi}\n  expect: {within: 5}":      "a time with its unit",
		start + "  send: {text: hi}\n  expect: {matches: '('}":   "expect.matches",
		start + "  send: {text: hi}\n  replyTo: b":               "not an earlier request",
		start + "  send: {text: hi}\n  dialect: 2":               "not a dialect",
		start + "  send: {text: hi}\n- {name: a}":                "already a request",
		start + "  send: {text: hi}\n---\nrequests: [{name: b}]": "second document",
		start + bomb:                     "larger than",
		"version: 2\nsteps: []":          "needs a newer kelpie",
		"requests: {name: a}":            "expected a list",
		"requests: [{send: {text: hi}}]": "request 1 has no name",
		start + "  send: {text: hi}\n  expect:\n    contains:":    "line 6: expect.contains is empty",
		start + "  send: {text: hi}\n  headers: {X-Key: $KEY}":    "written ${KEY}",
		start + "  send: {text: hi}\n  call: {name: t}":           "just one of",
		start + "  call: {name: t}\n  expect: {state: completed}": "choose from ok",
		start + "  call: {name: t, answers: [maybe]}":             "an answer is",
		start + "  send: {data: {expect: {a: null}}}\n# x":        "",
	} {
		if _, err := parse([]byte(text), ""); (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %s", text, err, want)
		}
	}
}

func TestExpectations(t *testing.T) {
	reply := a2a.Progress{Took: 2 * time.Second, Task: a2a.Task{State: a2a.Completed, Flags: []string{"a flag"}, Message: []content.Part{
		{Text: "Oslo is wet"}, {Data: []byte(`{"other":1}`)}, {Data: []byte(`{"id":9007199254740993,"high":14.0,"days":[{"a":1,"b":2}]}`)},
	}}}
	for expect, want := range map[string]string{
		`{}`: "",
		`{contains: [Oslo, wet], matches: '^Oslo', within: 3s, data: {high: 14, id: 9007199254740993, days: [{b: 2}]}}`: "",
		`{state: refused}`:               "the state is completed, not refused: Oslo is wet",
		`{contains: dry}`:                `the text lacks "dry"; it is "Oslo is wet"`,
		`{matches: '^wet'}`:              `the text does not match ^wet; it is "Oslo is wet"`,
		`{within: 1s}`:                   "it took 2.0s, not at most 1s",
		`{clean: true}`:                  "a flag",
		`{data: {other: "1"}}`:           `data.other is 1, not "1"`,
		`{data: {id: 9007199254740992}}`: "data.id is 9007199254740993, not 9007199254740992",
		`{data: {days: []}}`:             "data.days has 1 item, not 0",
		`{data: {absent: null}}`:         "data.absent is missing",
	} {
		file, err := parse([]byte("requests: [{name: a, send: {text: hi}, expect: "+expect+"}]"), "")
		if err != nil {
			t.Fatal(err)
		}
		if got := strings.Join(file.Requests[0].Expect.Unmet(FromAgent(reply)), "; "); got != want {
			t.Errorf("%s: got %q, want %q", expect, got, want)
		}
	}
}

func TestAddKeepsWhatTheFileHas(t *testing.T) {
	record := history.Record{State: a2a.Refused, Request: history.Request{
		Text: "no: yes\n\ttabbed \x1b ${HOME} $${HOME} ••••••", Data: []jsontext.Value{[]byte(`{"z":1e400,"a":"007","n":[null,9007199254740993]}`)},
		Headers: http.Header{"Authorization": {"Bearer ••••••"}, "X-Tenant": {"north"}},
	}}
	t.Setenv("TOKEN", "t")
	t.Setenv("SECRET_2", "hunter2")
	for _, before := range []string{"", "# mine\n", "# mine\nrequests: []\n", "# mine\r\nrequests:\r\n  - name: old # why\r\n    send: {text: hi}\r\n"} {
		path := filepath.Join(t.TempDir(), "r.yaml")
		if err := os.WriteFile(path, []byte(before), 0o644); err != nil {
			t.Fatal(err)
		}
		if said, err := Add(path, "new", "team1/a", []history.Record{record, record}); err != nil || !strings.Contains(said, "${TOKEN}, ${SECRET_1} and ${SECRET_2}") {
			t.Fatalf("%q: %s, %v", before, said, err)
		}
		text, _ := os.ReadFile(path)
		file, err := Load(path)
		if err != nil {
			t.Fatal(err)
		}
		last := file.Requests[len(file.Requests)-1]
		prepared, err := last.Prepare()
		if err != nil {
			t.Fatal(err)
		}
		if m := prepared.Message; m.Text != strings.Replace(record.Request.Text, "••••••", "hunter2", 1) || string(m.Data[0]) != string(record.Request.Data[0]) || last.Earlier == nil || last.Expect.State != "refused" ||
			last.Headers["Authorization"] != "Bearer ${TOKEN}" || strings.Count(string(text), "#") != strings.Count(before, "#") {
			t.Errorf("after %q:\n%s", before, text)
		}
		_, err = Add(path, "new", "team1/a", []history.Record{record})
		if after, _ := os.ReadFile(path); err == nil || string(after) != string(text) {
			t.Errorf("a name that is taken gives %v", err)
		}
	}
}
