package peers

import (
	"encoding/json"
	"fmt"
	"net/http"

	"github.com/kelpie-tui/kelpie/card"
)

// Replay is an agent of A2A 1.0 over HTTP+JSON that sends ready-made results. It is for volumes that a2a-go's
// server cannot reach, as that copies the whole task for each event.
func Replay(answer func(send func(result string)), streaming bool) http.Handler {
	served := (&Agent{Name: "Replay", Binding: card.HTTPJSON, Streaming: streaming}).Card("/")
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		switch {
		case r.Method == http.MethodGet:
			_, _ = w.Write(served)
		case !streaming:
			answer(func(result string) { fmt.Fprint(w, result) })
		default:
			w.Header().Set("Content-Type", "text/event-stream")
			answer(func(result string) {
				fmt.Fprintf(w, "data: %s\n\n", result)
				_ = http.NewResponseController(w).Flush() // the client has gone
			})
		}
	})
}

// The ids are as long as real ones.
const replayTask, replayContext = `"0198d69d-b157-72d7-96dd-9d1e4faaf950"`, `"contextId":"0198d69d-b157-72d7-96dd-9d1e4faaf951"`

// Chunk returns the result that adds text to the one artifact.
func Chunk(text string, appends bool) string {
	quoted, _ := json.Marshal(text) // a string
	return fmt.Sprintf(`{"artifactUpdate":{"taskId":%s,%s,"append":%t,"artifact":{"artifactId":"0198d69d-b157-72d7-96dd-9d1e4faaf952","parts":[{"text":%s}]}}}`, replayTask, replayContext, appends, quoted)
}

// Ending returns the completed task, with this part as another artifact unless it is "".
func Ending(part string) string {
	if part != "" {
		part = `,"artifacts":[{"artifactId":"b","parts":[` + part + `]}]`
	}
	return fmt.Sprintf(`{"task":{"id":%s,%s,"status":{"state":"TASK_STATE_COMPLETED"}%s}}`, replayTask, replayContext, part)
}
