package peers

import (
	"fmt"
	"hash/fnv"
	"strings"
	"time"

	"github.com/a2aproject/a2a-go/v2/a2a"

	"github.com/kelpie-tui/kelpie/card"
)

const beat = 40 * time.Millisecond

// invent returns a number below n that is always the same for the same text.
func invent(text string, n int) int {
	hash := fnv.New32a()
	hash.Write([]byte(strings.ToLower(text)))
	return int(hash.Sum32() % uint32(n))
}

func cityIn(text string) string {
	for _, preposition := range []string{" in ", " to ", " for "} {
		if _, rest, ok := strings.Cut(text, preposition); ok && len(strings.Fields(rest)) > 0 {
			return strings.Trim(strings.Fields(rest)[0], "?.,!")
		}
	}
	return "Lisbon"
}

// Weather streams a short answer and its data, in A2A 1.0.
func Weather() *Agent {
	return &Agent{
		Name: "Weather Assistant", Description: "Answers questions about the weather in any city.", Streaming: true,
		Skills: []Skill{
			skill("forecast", "Forecast", "Says what the weather will be like.", "weather", "Will it rain in Lisbon?", "What should I wear in Oslo?"),
			skill("warnings", "Warnings", "Lists the storm and heat warnings in force.", "weather safety", "Any warnings for Porto?"),
		},
		Answer: func(r *Reply) {
			day := forecastFor(cityIn(r.Asked), 0)
			r.State(a2a.TaskStateWorking, "Asking the forecast tool…")
			r.Think(3 * beat)
			r.Give("forecast", a2a.NewTextPart(fmt.Sprintf("%s will be %s, with a high of %d °C. The chance of rain is %d%%.", day.City, day.Sky, day.High, day.Rain)))
			r.Give("forecast", a2a.NewDataPart(map[string]any{"city": day.City, "highC": day.High, "rainChance": day.Rain}))
			r.Done()
		},
	}
}

// TripPlanner asks a question back before it answers, in A2A 0.3.
func TripPlanner() *Agent {
	return &Agent{
		Name: "Trip Planner", Description: "Plans short trips around the weather.", Dialect: card.V03, Streaming: true,
		Skills: []Skill{skill("plan", "Plan a trip", "Suggests what to do on each day.", "travel", "Plan a weekend in Porto")},
		Answer: func(r *Reply) {
			r.State(a2a.TaskStateWorking, "")
			if r.Think(beat); r.StoredTask == nil {
				r.State(a2a.TaskStateInputRequired, "When would you like to leave?")
				return
			}
			city := cityIn(r.StoredTask.History[0].Parts[0].Text())
			r.Give("itinerary", a2a.NewTextPart(fmt.Sprintf("%s, leaving %s:\n- Day 1: the old town, on foot\n- Day 2: the market, then the coast", city, r.Asked)))
			r.Done()
		},
	}
}

// Translator answers with a bare message and does not stream, in A2A 0.3.
func Translator() *Agent {
	phrases := strings.NewReplacer("good morning", "bom dia", "thank you", "obrigado", "hello", "olá", "goodbye", "adeus")
	return &Agent{
		Name: "Translator", Description: "Translates a few phrases into Portuguese.", Dialect: card.V03,
		Skills: []Skill{skill("translate", "Translate", "English to Portuguese.", "language", "good morning")},
		Answer: func(r *Reply) { r.Say(phrases.Replace(strings.ToLower(r.Asked))) },
	}
}

// Research streams its answer word by word.
func Research() *Agent {
	return &Agent{
		Name: "Research", Description: "Writes a short brief from the document store.", Streaming: true,
		Skills: []Skill{skill("brief", "Write a brief", "Sums up what the documents say.", "documents", "Sum up the tide gauge reports")},
		Answer: func(r *Reply) {
			r.State(a2a.TaskStateWorking, "")
			brief := fmt.Sprintf("%d documents bear on this. They agree on the main point, and differ on the dates. The most recent one is the best place to start.", 3+invent(r.Asked, 9))
			for word := range strings.SplitAfterSeq(brief, " ") {
				r.Think(beat)
				r.Give("brief", a2a.NewTextPart(word))
			}
			r.Done()
		},
	}
}

// CodeRunner fails every task.
func CodeRunner() *Agent {
	return &Agent{
		Name: "Code Runner", Description: "Writes and runs small scripts in a sandbox.", Streaming: true,
		Skills: []Skill{skill("run", "Run a script", "Works out an answer by running code.", "code", "What is the 40th prime?")},
		Answer: func(r *Reply) {
			r.State(a2a.TaskStateWorking, "")
			r.Think(beat)
			r.State(a2a.TaskStateFailed, "The model did not answer: connection refused.")
		},
	}
}

// InvoiceReader answers with data only.
func InvoiceReader() *Agent {
	agent := Clerk("Invoice Reader", "Reads the amounts and dates from invoices.", "invoices")
	agent.Answer = func(r *Reply) {
		r.Give("invoice", a2a.NewDataPart(map[string]any{"number": 20000 + invent(r.Asked, 9999), "total": "418.60", "currency": "EUR"}))
		r.Done()
	}
	return agent
}

// Clerk is a plain agent that looks things up, in A2A 1.0 without streaming.
func Clerk(name, description, things string) *Agent {
	return &Agent{
		Name: name, Description: description,
		Skills: []Skill{skill("find-"+things, "Find "+things, "Finds the "+things+" that fit a question.", things, "Which "+things+" are open?")},
		Answer: func(r *Reply) {
			r.Give("answer", a2a.NewTextPart(fmt.Sprintf("I found %d %s for %q.", 2+invent(r.Asked, 12), things, r.Asked)))
			r.Done()
		},
	}
}
