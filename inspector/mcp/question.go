package mcp

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/kelpie-tui/kelpie/internal/jsondoc"
	"github.com/kelpie-tui/kelpie/internal/schema"
	"github.com/kelpie-tui/kelpie/internal/secret"
)

// Question is a server's request for input during a call, which MCP calls elicitation.
type Question struct {
	Message string
	Schema  jsontext.Value

	answer chan Answer
}

// Answer is a JSON object that accepts, or one of the two words.
type Answer string

// The ways not to answer.
const (
	Decline Answer = "decline"
	Dismiss Answer = "cancel"
)

// Check returns an error unless a is an answer at all.
func (a Answer) Check() error {
	if object, _ := jsondoc.Parse([]byte(a)); a == Decline || a == Dismiss || object.Is(jsondoc.Object) {
		return nil
	}
	return errors.New("an answer is a JSON object, decline or cancel")
}

// WithDefaults returns an object with the schema's defaults in the places that it leaves out. given may be nil.
func (q *Question) WithDefaults(given []byte) jsontext.Value {
	object, err := jsondoc.Parse(given)
	if err != nil {
		object = &jsondoc.Node{Kind: jsondoc.Object}
	}
	root, _ := jsondoc.Parse(q.Schema) // without one there are no defaults
	for _, property := range root.Get("properties").Members() {
		if value := property.Get("default"); !value.Is(jsondoc.Null) && object.Get(property.Name) == nil {
			value.Name, object.Children = property.Name, append(object.Children, value)
		}
	}
	return object.JSON()
}

// Answer gives the server its answer, unless that does not fit the schema: the specification lets no such answer be sent.
func (q *Question) Answer(a Answer) error {
	if err := a.Check(); err != nil {
		return err
	} else if a != Decline && a != Dismiss {
		a = Answer(q.WithDefaults([]byte(a)))
		if faults := slices.DeleteFunc(schema.Check(q.Schema, []byte(a)), func(f string) bool { return strings.HasPrefix(f, "not checked") }); len(faults) > 0 {
			return fmt.Errorf("the answer does not fit: %s", strings.Join(faults, "; "))
		}
	}
	select {
	case q.answer <- a:
	default: // it has one
	}
	return nil
}

func (s *Session) elicit(ctx context.Context, request *sdk.ElicitRequest) (*sdk.ElicitResult, error) {
	q := &Question{Message: s.Wire.Log.Mask(request.Params.Message), answer: make(chan Answer, 1)}
	s.mu.Lock()
	// Before 2026 a question does not say which call it is for.
	c, _ := ctx.Value(callKey{}).(*Call)
	if q.Schema = s.questions[q.Message]; c == nil && len(s.calls) > 0 {
		c = s.calls[len(s.calls)-1]
	}
	s.mu.Unlock()
	if c == nil || request.Params.URL != "" {
		return &sdk.ElicitResult{Action: string(Decline)}, nil
	}

	c.asking.Lock()
	defer c.asking.Unlock()
	c.update(func(s *Status) { s.Question = q; c.idle.Stop() })
	answer := Dismiss
	select {
	case answer = <-q.answer:
	case <-ctx.Done():
	case <-c.ctx.Done():
	}
	c.update(func(s *Status) { s.Question, s.Answers = nil, append(s.Answers, answer); c.rewind() })
	if answer == Decline || answer == Dismiss {
		return &sdk.ElicitResult{Action: string(answer)}, nil
	}
	s.Wire.Log.Hide(secret.Within([]byte(answer))...)
	// The SDK checks the answer again, and takes only a float64 for a number.
	result := &sdk.ElicitResult{Action: "accept"}
	err := json.Unmarshal([]byte(answer), &result.Content)
	return result, err
}
