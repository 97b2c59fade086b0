package mcp

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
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
	Unsure  bool // it came on a shared stream while several calls ran, so it may be for another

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
		} else if _, err := a.content(); err != nil {
			return err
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
	c, _ := ctx.Value(callKey{}).(*Call)
	seen := s.questions[q.Message]
	// Before 2026 only the stream that a question comes on says which call it is for.
	if i := slices.IndexFunc(s.calls, func(c *Call) bool { return c.Trace == seen.trace }); c == nil && i >= 0 {
		c = s.calls[i]
	} else if c == nil && len(s.calls) > 0 {
		c, q.Unsure = s.calls[len(s.calls)-1], len(s.calls) > 1
	}
	q.Schema = seen.Schema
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
	content, err := answer.content()
	return &sdk.ElicitResult{Action: "accept", Content: content}, err
}

// content returns an answer as the SDK takes it. That checks it again, and knows no numbers but Go's own.
func (a Answer) content() (content map[string]any, err error) {
	object, _ := jsondoc.Parse([]byte(a)) // Check has
	err = json.Unmarshal([]byte(a), &content)
	for _, member := range object.Members() {
		if double, isNumber := content[member.Name].(float64); !isNumber {
			continue
		} else if whole, err := strconv.ParseInt(member.Text, 10, 64); err == nil {
			content[member.Name] = whole
		} else if !jsondoc.SameNumber(member.Text, strconv.FormatFloat(double, 'g', -1, 64)) {
			return nil, fmt.Errorf("%s has more digits than an answer can carry", member.Name)
		}
	}
	return content, err
}
