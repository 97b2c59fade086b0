package saved

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/kelpie-tui/kelpie/inspector/a2a"
	"github.com/kelpie-tui/kelpie/internal/jsondoc"
	"github.com/kelpie-tui/kelpie/internal/words"
)

// Expect is what a reply must be like.
type Expect struct {
	State    a2a.State     `yaml:"state,omitempty"` // completed, if not given
	Contains Texts         `yaml:"contains,omitempty"`
	Matches  string        `yaml:"matches,omitempty"`
	Data     *jsondoc.Node `yaml:"data,omitempty"` // a data part must have at least this
	Within   time.Duration `yaml:"within,omitempty"`
	Clean    bool          `yaml:"clean,omitempty"` // nothing breaks the protocol or misses a schema
}

func (e Expect) check() error {
	if err := cmp.Or(e.State, a2a.Completed).Check(); err != nil {
		return fmt.Errorf("expect.state: %w", err)
	}
	if _, err := regexp.Compile(e.Matches); err != nil {
		return fmt.Errorf("expect.matches: %w", err)
	}
	return nil
}

// Unmet returns each way in which a reply is not as expected.
func (e Expect) Unmet(p a2a.Progress) (unmet []string) {
	miss := func(format string, args ...any) { unmet = append(unmet, fmt.Sprintf(format, args...)) }
	text := p.Text()
	if want := cmp.Or(e.State, a2a.Completed); p.State != want {
		why := text
		if refusal := p.Refusal(); refusal != nil {
			why = refusal.Reason
		} else if p.Err != nil {
			why = p.Err.Error()
		}
		miss("the state is %s, not %s%s", p.State, want, strings.TrimSuffix(": "+words.Clip(why, 200), ": "))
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
		if why := e.dataUnmet(p.Task); why != "" {
			miss("%s", why)
		}
	}
	if e.Within > 0 && p.Took > e.Within {
		miss("it took %s, not at most %s", words.Elapsed(p.Took), e.Within)
	}
	if e.Clean {
		unmet = slices.Concat(unmet, p.Flags, p.Warnings)
	}
	return unmet
}

// dataUnmet returns "" if any data part fits, and else what is wrong with the likeliest.
func (e Expect) dataUnmet(task a2a.Task) string {
	var likeliest string
	for _, data := range task.Data() {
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
