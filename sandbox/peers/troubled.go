package peers

import (
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/a2aproject/a2a-go/v2/a2a"
)

// News cannot reach its model, and tells its caller no more than that something went wrong.
func News(log *Journal) *Agent {
	return &Agent{
		Name: "News", Description: "Sums up the day's headlines.", Streaming: true,
		Skills: []Skill{skill("digest", "Sum up the news", "Reads the feeds, and writes a digest.", "news", "What happened today?")},
		Answer: func(r *Reply) {
			log.Add("INFO  task " + string(r.TaskID) + " received")
			r.State(a2a.TaskStateWorking, "Reading the feeds")
			for attempt := range 2 {
				r.Think(40 * time.Millisecond)
				log.Add(fmt.Sprintf("WARN  retrying POST http://ollama:11434/v1/chat/completions (%d of 2)", attempt+1))
			}
			log.Add("Traceback (most recent call last):", `  File "/app/agent.py", line 58, in digest`, "openai.APIConnectionError: ollama:11434: Connection refused")
			r.State(a2a.TaskStateFailed, "Something went wrong.")
		},
	}
}

func countStock(log *Journal, item string) error {
	log.Add("INFO  count_stock item="+item, `ERROR query failed: relation "stock_levels" does not exist`)
	return errors.New("internal error")
}

// Stock has lost a table, which only its log tells.
func Stock(log *Journal) http.Handler {
	type question struct {
		Item string `json:"item"`
	}
	server := newServer("stock")
	add(server, "count_stock", "Counts an item in the warehouse.", readOnly, func(q question) (none found, _ error) { return none, countStock(log, q.Item) })
	return Serve(server, false)
}

// Orders depends on Stock.
func Orders(log, stock *Journal) *Agent {
	return &Agent{
		Name: "Orders", Description: "Takes orders for what is in stock.", Streaming: true,
		Skills: []Skill{skill("order", "Take an order", "Checks the stock, and books an order.", "sales", "Order 3 lamps")},
		Answer: func(r *Reply) {
			log.Add("INFO  task "+string(r.TaskID)+" received", "INFO  calling the tool count_stock")
			r.State(a2a.TaskStateWorking, "Checking the stock")
			r.Think(30 * time.Millisecond)
			log.Add(fmt.Sprintf("WARN  task %s: count_stock answered: %v", r.TaskID, countStock(stock, "lamp")))
			r.State(a2a.TaskStateFailed, "The order could not be placed.")
		},
	}
}
