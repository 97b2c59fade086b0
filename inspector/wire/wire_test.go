package wire

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"
	"testing/iotest"
)

func TestTheLogMasksWhatWasSent(t *testing.T) {
	const token = "tok-0123456789"
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Set-Cookie", "session=abc")
		fmt.Fprint(w, r.Host, " ", r.Header.Get("X-Api-Key"), " ", r.Header.Get("X-Tenant"))
	}))
	defer server.Close()
	address, _ := url.Parse(server.URL + "/?api_key=in-the-query")
	header, _ := ParseHeaders([]string{"x-api-key: " + token, "Authorization: Bearer short", "X-Tenant: north", "Host: weather.team1"})
	client := NewClient(Endpoint{URL: address}, header)
	response, err := client.HTTP.Get(address.String())
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	if body, _ := io.ReadAll(response.Body); string(body) != "weather.team1 "+token+" north" {
		t.Errorf("the server got %q", body)
	}
	entries := client.Log.Entries()
	logged := fmt.Sprintf("%s %v %v %s", entries[0].Start, entries[0].Header, entries[1].Header, entries[1].Body)
	for text, want := range map[string]bool{token: false, "in-the-query": false, "short": false, "session=abc": false, "Bearer ••••••": true, "•••••• north": true} {
		if strings.Contains(logged, text) != want {
			t.Errorf("%q is logged: %t, in %s", text, !want, logged)
		}
	}
}

func TestTheLogMasksASecretThatComesBackEscaped(t *testing.T) {
	client := NewClient(Endpoint{URL: new(url.URL)}, http.Header{"X-Api-Key": {"c2Vj/cmV0IQ="}})
	x, _ := client.begin(t.Context(), &sent{url: client.URL, header: http.Header{}})
	e := &Entry{Kind: Event, Body: []byte(`data: {"a": "no c2Vj\/cmV0IQ\u003d"}` + "\n\n")}
	if _ = x.received(e); string(e.Body) != "data: {\"a\": \"no ••••••\"}\n\n" || !strings.Contains(string(e.Exact()), "c2Vj") {
		t.Errorf("it shows %s for %s", e.Body, e.Exact())
	}
	const several = "id: 1\r\ndata: {\r\ndata:\r\ndata:  \"a\": \"%[1]s\",\r\n: ping\r\ndata:  \"a\": \"%[1]s\",\r\ndata:\"b\": \"\\n\"}\r\n\r\n"
	e = &Entry{Kind: Event, Body: fmt.Appendf(nil, several, `c2Vj\/cmV0IQ\u003d`)}
	if _ = x.received(e); string(e.Body) != fmt.Sprintf(several, "••••••") || strings.Count(string(e.Exact()), "c2Vj") != 2 {
		t.Errorf("an event of several lines shows %q for %q", e.Body, e.Exact())
	}
}

func TestEventsAreCutAlikeHoweverTheyArrive(t *testing.T) {
	const events = ": ping\n\nevent: message\r\ndata: {\"a\":\r\ndata: 1}\r\n\r\n\ndata:last"
	for _, reader := range []io.Reader{strings.NewReader(events), iotest.OneByteReader(strings.NewReader(events))} {
		client := NewClient(Endpoint{URL: new(url.URL)}, nil)
		x, _ := client.begin(t.Context(), &sent{url: client.URL, header: http.Header{}})
		if passed, err := io.ReadAll(&stream{ReadCloser: io.NopCloser(reader), exchange: x, ctx: t.Context()}); string(passed) != events || err != nil {
			t.Errorf("passed on %q, %v", passed, err)
		}
		var messages []string
		for _, e := range client.Log.Entries()[1:] {
			messages = append(messages, string(e.Message()))
		}
		if got := strings.Join(messages, "|"); got != "|{\"a\":\n1}|last" {
			t.Errorf("got %q", got)
		}
	}
}

func TestAnEndlessStreamDropsItsOldestEntries(t *testing.T) {
	log, body := newLog(), make([]byte, 1<<20)
	for range 200 {
		log.append(&Entry{Kind: Event, Body: body})
	}
	if entries := log.Entries(); len(entries) > maxLogged>>20 || entries[len(entries)-1].Position != 199 {
		t.Errorf("%d entries are kept", len(entries))
	}
}
