package saved

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/kelpie-tui/kelpie/inspector/a2a"
	"github.com/kelpie-tui/kelpie/inspector/mcp"
	"github.com/kelpie-tui/kelpie/internal/jsondoc"
	"github.com/kelpie-tui/kelpie/internal/words"
)

// Expect is what a reply must be like.
type Expect struct {
	State    string        `yaml:"state,omitempty"` // completed or ok, if not given
	Contains Texts         `yaml:"contains,omitempty"`
	Matches  string        `yaml:"matches,omitempty"`
	Data     *jsondoc.Node `yaml:"data,omitempty"` // a data part must have at least this
	Within   time.Duration `yaml:"within,omitempty"`
	Clean    bool          `yaml:"clean,omitempty"` // nothing breaks the protocol or misses a schema
}

// outcomes are those of MCP that are an answer.
var outcomes = []mcp.Outcome{mcp.OK, mcp.ToolError, mcp.ProtocolError}

func (e Expect) check(isMCP bool) error {
	if isMCP && e.State != "" && !slices.Contains(outcomes, mcp.Outcome(e.State)) {
		return fmt.Errorf("expect.state: %q is not a state; choose from ok, tool-error, protocol-error", e.State)
	} else if err := cmp.Or(a2a.State(e.State), a2a.Completed).Check(); !isMCP && err != nil {
		return fmt.Errorf("expect.state: %w", err)
	}
	if _, err := regexp.Compile(e.Matches); err != nil {
		return fmt.Errorf("expect.matches: %w", err)
	}
	return nil
}

// Reply is what there is to expect of an answer, in either protocol.
type Reply struct {
	State, Usual string // what it is, and what is expected unless the file says
	Why          string // it is in that state
	Text         string
	Data         []jsontext.Value
	Took         time.Duration
	Doubts       []string
}

// FromAgent returns an agent's answer as a Reply.
func FromAgent(p a2a.Progress) Reply {
	r := Reply{State: string(p.State), Usual: string(a2a.Completed), Text: p.Text(), Data: p.Data(), Took: p.Took, Doubts: slices.Concat(p.Flags, p.Warnings)}
	if refusal := p.Refusal(); refusal != nil {
		r.Why = refusal.Reason
	} else if p.Err != nil {
		r.Why = p.Err.Error()
	}
	return r
}

// FromServer returns an MCP server's answer as a Reply.
func FromServer(s mcp.Status) Reply {
	r := Reply{State: string(s.Outcome), Usual: string(mcp.OK), Took: s.Took, Doubts: s.Warnings}
	if s.Err != nil {
		r.Text = s.Err.Error()
	} else {
		r.Text, r.Data = s.Result.Text, s.Result.Data()
	}
	return r
}

// Unmet returns each way in which a reply is not as expected.
func (e Expect) Unmet(r Reply) (unmet []string) {
	miss := func(format string, args ...any) { unmet = append(unmet, fmt.Sprintf(format, args...)) }
	text := r.Text
	if want := cmp.Or(e.State, r.Usual); r.State != want {
		miss("the state is %s, not %s%s", r.State, want, strings.TrimSuffix(": "+words.Clip(cmp.Or(r.Why, text), 200), ": "))
	}
	for _, want := range e.Contains {
		if !strings.Contains(text, want) {
			miss("the text lacks %q; it is %q", want, words.Clip(text, 200))
		}
	}
	if !regexp.MustCompile(e.Matches).MatchString(text) {
		miss("the text does not match %s; it is %q", e.Matches, words.Clip(text, 200))
	}
	if e.Data != nil {
		if why := e.dataUnmet(r.Data); why != "" {
			miss("%s", why)
		}
	}
	if e.Within > 0 && r.Took > e.Within {
		miss("it took %s, not at most %s", words.Elapsed(r.Took), e.Within)
	}
	if e.Clean {
		unmet = append(unmet, r.Doubts...)
	}
	return unmet
}

// dataUnmet returns "" if any data part fits, and else what is wrong with the likeliest.
func (e Expect) dataUnmet(parts []jsontext.Value) string {
	var likeliest string
	for _, data := range parts {
		got, err := jsondoc.Parse(data)
		if err != nil {
			likeliest = cmp.Or(likeliest, "the data is "+err.Error())
			continue
		}
		if why := lacks(got, e.Data, "data"); why == "" {
			return ""
		} else if likeliest == "" || strings.HasSuffix(likeliest, missing) {
			likeliest = why
		}
	}
	return cmp.Or(likeliest, "the reply has no data")
}

const missing = " is missing"

// lacks says where got first falls short of want. An object may have more keys, but a list must have the same length.
func lacks(got, want *jsondoc.Node, path string) string {
	switch {
	case got == nil:
		return path + missing
	case got.Kind != want.Kind, got.Text != want.Text && (want.Kind != jsondoc.Number || !jsondoc.SameNumber(got.Text, want.Text)):
		return fmt.Sprintf("%s is %s, not %s", path, words.Clip(string(got.JSON()), 100), words.Clip(string(want.JSON()), 100))
	case len(got.Items()) != len(want.Items()):
		return fmt.Sprintf("%s has %s, not %d", path, words.Count(len(got.Items()), "item"), len(want.Items()))
	}
	for i, child := range want.Children {
		theirs, step := got.Get(child.Name), "."+child.Name
		if want.Kind == jsondoc.Array {
			theirs, step = got.Children[i], fmt.Sprintf("[%d]", i)
		}
		if why := lacks(theirs, child, path+step); why != "" {
			return why
		}
	}
	return ""
}
