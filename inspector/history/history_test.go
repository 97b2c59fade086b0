package history

import (
	"fmt"
	"io/fs"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/kelpie-tui/kelpie/inspector/a2a"
	"github.com/kelpie-tui/kelpie/inspector/wire"
	"github.com/kelpie-tui/kelpie/internal/fixture"
	"github.com/kelpie-tui/kelpie/sandbox/peers"
)

func echo(t *testing.T, header http.Header) *a2a.Client {
	agent := &peers.Agent{Answer: func(r *peers.Reply) { r.Say(r.Asked) }}
	server := peers.Listen(agent.Handler(agent.Card("/")))
	t.Cleanup(server.Close)
	address, _ := url.Parse(server.URL)
	client, err := a2a.Connect(t.Context(), wire.NewClient(wire.Endpoint{URL: address}, header), a2a.Choice{})
	if err != nil {
		t.Fatal(err)
	}
	return client
}

func TestNoSecretIsKept(t *testing.T) {
	t.Setenv("XDG_STATE_HOME", t.TempDir())
	client, store := echo(t, http.Header{"X-Api-Key": {"SECRET-in-a-header"}}), For("ctx/../../team1/a")
	for _, m := range []a2a.Message{
		{Text: "a basic understanding of SECRET-in-a-header and sk-SECRET0123456789", Data: []jsontext.Value{[]byte(`{"password":"SECRET","n":9007199254740993}`)}},
		{Text: "the code is SECRET-4711", Credential: true},
		{Text: strings.Repeat("long ", 100_000)},
	} {
		if err := store.Keep(client, client.Send(t.Context(), m)); err != nil {
			t.Fatal(err)
		}
	}
	err := filepath.Walk(store.Dir, func(path string, info fs.FileInfo, _ error) error {
		if text, _ := os.ReadFile(path); strings.Contains(string(text), "SECRET") || info.Mode().Perm()&0o077 != 0 || len(text) > maxRequest+maxReply+4096 {
			return fmt.Errorf("%s, mode %s: %.500s", path, info.Mode(), text)
		}
		return nil
	})
	records, _ := store.Records()
	if err != nil || len(records) != 3 || filepath.Dir(store.Dir) != filepath.Dir(For("b").Dir) {
		t.Fatalf("%d records in %s: %v", len(records), store.Dir, err)
	}
	if first := records[0].Request; !strings.HasPrefix(first.Text, "a basic understanding") || !strings.Contains(string(first.Data[0]), "9007199254740993") || !first.Masked() {
		t.Errorf("got %+v", first)
	}
	if _, err := records[2].Request.Message(); err == nil || !records[2].Clipped {
		t.Error("a request that was cut can be sent again")
	}
}

func TestTheFirstFormatStillOpensBesideADamagedFile(t *testing.T) {
	client, store := echo(t, nil), Store{t.TempDir()}
	for i := range maxRecords + 3 {
		text := map[bool][]byte{false: fixture.Read(t, "formats/history-1.json"), true: []byte(`{"version":1,"at`)}[i == 10]
		if err := os.WriteFile(filepath.Join(store.Dir, fmt.Sprintf("%04d.send.json", i)), text, 0o600); err != nil {
			t.Fatal(err)
		}
	}
	if err := store.Keep(client, client.Send(t.Context(), a2a.Message{Text: "newest"})); err != nil {
		t.Fatal(err)
	}
	records, err := store.Records()
	if len(records) != maxRecords-1 || err == nil || !strings.Contains(err.Error(), "0010.send.json") || Sent(records)[0].Text != "newest" {
		t.Fatalf("%d records, %v", len(records), err)
	}
	if r := records[0]; r.State != a2a.Refused || string(r.Request.Data[0]) != `{"company":"Fjord Cargo","country":"NO"}` || r.Request.Skill != "rate_company" || len(r.Timeline) != 1 {
		t.Errorf("got %+v", r)
	}
}

func TestTasksJoinTheHistoryAndTheList(t *testing.T) {
	at := func(second int64) time.Time { return time.Unix(second, 0) }
	sent := func(id, text string, moments ...Moment) Record {
		return Record{Action: "send", TaskID: id, Request: Request{Text: text}, Timeline: moments}
	}
	listed := func(id string, state a2a.State, second int64) a2a.Task {
		return a2a.Task{ID: id, Timeline: []a2a.Moment{{State: state, Seen: at(99), Dated: at(second)}}}
	}
	var got []string
	for _, task := range Tasks([]Record{
		sent("a", "question", Moment{a2a.Working, at(1)}, Moment{a2a.InputRequired, at(2)}), sent("b", "no", Moment{a2a.Refused, at(3)}),
		sent("a", "answer", Moment{a2a.Working, at(4)}), sent("", "bare", Moment{a2a.Completed, at(5)}), sent("c", "old", Moment{a2a.Working, at(0)}),
	}, []a2a.Task{listed("a", a2a.Failed, 7), listed("b", a2a.Completed, 3), listed("d", a2a.Working, 6)}) {
		got = append(got, fmt.Sprint(task.ID, " ", task.Asked, " ", task.State, " ", len(task.Timeline), task.Listed))
	}
	if want := "a question failed 4 true|d  working 1 true|b no refused 1 true|c old working 1 false"; strings.Join(got, "|") != want {
		t.Errorf("got %q", got)
	}
}
