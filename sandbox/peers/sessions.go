package peers

import (
	"encoding/json"
	"maps"
	"net/http"
	"time"
)

// record adds a session event.
func (s *Sidecar) record(direction, phase, host, user string, status int, invocation, more object) {
	event := object{
		"sessionId": "default", "at": time.Now().UTC(), "direction": direction, "phase": phase, "host": host, "statusCode": status,
		"identity": object{"subject": user}, "invocations": object{direction: []object{invocation}},
	}
	maps.Copy(event, more)
	text, _ := json.Marshal(event) // it has nothing that cannot be written
	s.events.Add(string(text))
}

// pass records a call that is let through, around the function that makes it.
func (s *Sidecar) pass(direction, host, path, user string, parsed object, call func() (status int)) {
	allowed := object{"action": "allow", "path": path}
	s.record(direction, "request", host, user, 0, allowed, parsed)
	status := call()
	s.record(direction, "response", host, user, status, allowed, parsed)
}

// Sessions serves the sidecar's record of its calls.
func (s *Sidecar) Sessions() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("/v1/sessions", func(w http.ResponseWriter, _ *http.Request) {
		reply(w, http.StatusOK, object{"sessions": []object{{"id": "default"}}})
	})
	mux.HandleFunc("/v1/sessions/default", func(w http.ResponseWriter, _ *http.Request) {
		var events []json.RawMessage
		lines, _ := s.events.Read()
		for _, line := range lines {
			events = append(events, json.RawMessage(line.Text))
		}
		reply(w, http.StatusOK, object{"id": "default", "events": events})
	})
	mux.HandleFunc("/v1/events", func(w http.ResponseWriter, r *http.Request) {
		past, _ := s.events.Read()
		s.events.Follow(r.Context(), w, len(past), func(line Stamped) string { return "event: session-event\ndata: " + line.Text + "\n\n" })
	})
	return mux
}
