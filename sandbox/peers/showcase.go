package peers

import (
	"encoding/json"
	"fmt"
	"strings"

	"github.com/a2aproject/a2a-go/v2/a2a"

	"github.com/kelpie-tui/kelpie/card"
)

// CreditCheck is an agent as Kovrex lists them: A2A 0.1, with schemas. It refuses what is outside its scope.
func CreditCheck() *Agent {
	rate := skill("rate_company", "Rate a company", "Gives a credit rating for a company in Portugal or Spain.", "finance",
		`{"company": "Tagus Freight", "country": "PT"}`, `{"company": "Fjord Cargo", "country": "NO"}`)
	rate.InputSchema = json.RawMessage(`{"type":"object","required":["company","country"],"properties":{
		"company":{"type":"string","description":"The registered name."},
		"country":{"type":"string","enum":["PT","ES","NO"],"description":"Where it is registered."},
		"amount":{"type":"integer","minimum":1,"description":"The credit wanted, in euros."}}}`)
	rate.OutputSchema = json.RawMessage(`{"type":"object","required":["rating","limit"],"properties":{
		"rating":{"enum":["A","B","C"]},"limit":{"type":"integer"},"registryId":{"type":"integer"},"factors":{"type":"array"}}}`)
	return &Agent{
		Name: "Credit Check", Description: "Rates companies for trade credit.", Dialect: card.V01, Skills: []Skill{rate},
		Answer: func(r *Reply) {
			asked := r.Data()
			company, _ := asked["company"].(string)
			answer := object{
				"company": company, "rating": string(rune('A' + invent(company, 3))), "limit": 5000 * (2 + invent(company, 9)), "registryId": json.Number("9007199254740993"),
				"factors": []any{object{"name": "payment history", "weight": 0.6}, object{"name": "years trading", "weight": 0.4}},
			}
			if company == "" {
				answer = object{"refused": true, "refusal_code": "INVALID_INPUT", "refusal_reason": "I need a data part that names a company."}
			} else if asked["country"] != "PT" && asked["country"] != "ES" {
				answer = object{"refused": true, "refusal_code": "OUT_OF_SCOPE", "refusal_reason": "I rate only companies in Portugal and Spain."}
			}
			r.Give("rating", a2a.NewDataPart(answer))
			r.Done()
		},
	}
}

// Expenses takes several turns over gRPC: it asks a question, waits with its stream open for an approval, and ends with a file.
func Expenses() *Agent {
	return &Agent{
		Name: "Expenses", Description: "Files expense claims.", Binding: card.GRPC, Streaming: true,
		Skills:  []Skill{skill("claim", "File a claim", "Files a claim, and gives a receipt.", "finance", "Claim 42 euros for a taxi", "Claim a yacht")},
		Private: []Skill{skill("approve", "Approve a claim", "For managers only.", "finance", "Approve the open claims")},
		Answer: func(r *Reply) {
			r.State(a2a.TaskStateWorking, "")
			switch r.Think(beat); {
			case r.StoredTask == nil && strings.Contains(r.Asked, "yacht"):
				r.State(a2a.TaskStateRejected, "That is not a business expense.")
			case r.StoredTask == nil:
				r.State(a2a.TaskStateInputRequired, "Which project is it for?")
			default:
				r.State(a2a.TaskStateAuthRequired, "Approve the claim on your phone. In this demo, that happens by itself.")
				r.Think(40 * beat)
				claim := r.StoredTask.History[0].Parts[0].Text()
				number := 7000 + invent(claim, 999)
				r.Give("claim", a2a.NewTextPart(fmt.Sprintf("Claim **%d** is filed.", number)))
				r.Give("claim", &a2a.Part{Content: a2a.Raw(fmt.Sprintf("claim,text\n%d,%q\n", number, claim)), Filename: "receipt.csv", MediaType: "text/csv"})
				r.Done()
			}
		},
	}
}

// TideWatch streams Markdown over HTTP+JSON for about two minutes, or for as many readings as the message names.
func TideWatch() *Agent {
	return &Agent{
		Name: "Tide Watch", Description: "Reports the tide gauges as their readings come in.", Binding: card.HTTPJSON, Streaming: true,
		Skills: []Skill{skill("watch", "Watch the gauges", "Streams a reading at a time.", "sea", "Report 8 readings", "Watch the gauges")},
		Answer: func(r *Reply) {
			readings := 1000
			_, _ = fmt.Sscanf(r.Asked, "Report %d", &readings) // any other message gets the long watch
			r.State(a2a.TaskStateWorking, "Connecting to the gauges…")
			r.Give("report", a2a.NewTextPart("## Tide gauges\n\nHeights are in metres above *chart datum*.\n\n| Reading | Gauge | Height |\n|--:|---|--:|\n"))
			for i := 1; i <= readings && r.Think(3*beat); i++ {
				gauge := []string{"Cascais", "Leixões", "Sines", "Lagos"}[i%4]
				r.Give("report", a2a.NewTextPart(fmt.Sprintf("| %d | %s | %.2f |\n", i, gauge, 0.5+float64(invent(fmt.Sprint(i, gauge), 300))/100)))
			}
			r.Give("report", a2a.NewTextPart("\n- **No surge** was seen.\n- The next high water is at `18:42`."))
			r.Done()
		},
	}
}
