package schema

import (
	"encoding/json"
	"fmt"
	"regexp"
	"regexp/syntax"
	"strconv"
	"strings"
	"time"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/kelpie-tui/kelpie/internal/jsondoc"
	"github.com/kelpie-tui/kelpie/internal/words"
)

const (
	checkSteps, frameSteps = 1_000_000, 10_000 // a step is a fraction of a microsecond
	maxTime                = time.Second       // for the work that the steps misjudge
	maxDepth               = 200               // each fault holds a copy of its path
	maxDigits              = 1000              // of a number written out, as 1e999999999 takes gigabytes
)

// budget bounds the validator's work. What cannot be interrupted is paid for first.
// Its methods panic with the reason to give up, which validate recovers.
type budget struct {
	steps    int
	deadline time.Time
}

func newBudget(steps int) *budget { return &budget{steps, time.Now().Add(maxTime)} }

func (b *budget) spend(steps int) {
	if b.steps -= steps; b.steps < 0 || time.Until(b.deadline) < 0 {
		panic("it would take too long")
	}
}

// admit returns a value in the validator's types.
func (b *budget) admit(n *node, depth int) any {
	if depth > maxDepth {
		panic(fmt.Sprintf("the JSON is nested deeper than %d levels", maxDepth))
	}
	b.spend(1 + len(n.Children) + len(n.Text)/64)
	switch n.Kind {
	case jsondoc.Bool:
		return n.True()
	case jsondoc.String:
		return n.Text
	case jsondoc.Number:
		if digits(n.Text) > maxDigits {
			panic(fmt.Sprintf("the number %s has more than %d digits", brief(n), maxDigits))
		}
		b.spend(size(json.Number(n.Text)))
		return json.Number(n.Text)
	case jsondoc.Array:
		items := make([]any, len(n.Children))
		for i, item := range n.Children {
			items[i] = b.admit(item, depth+1)
		}
		return items
	case jsondoc.Object:
		members := make(map[string]any, len(n.Children))
		for _, member := range n.Children {
			members[member.Name] = b.admit(member, depth+1)
		}
		return members
	}
	return nil
}

// digits returns about how long a number is when written out.
func digits(number string) int {
	_, suffix, _ := strings.Cut(strings.ToLower(number), "e")
	exponent, _ := strconv.ParseInt(suffix, 10, 16) // out of range, it gives the nearest
	return max(len(number), int(exponent), int(-exponent))
}

// size is the work of going through a value once, without what is inside its members.
func size(value any) int {
	switch value := value.(type) {
	case json.Number:
		return 1 + digits(string(value))/4
	case string:
		return 1 + len(value)/64
	case []any:
		return 1 + 2*len(value)
	case map[string]any:
		return 1 + 2*len(value)
	}
	return 1
}

// payToCompile pays for all that may be a subschema. The compiler spells out the path of each, and looks for it among the others.
func (b *budget) payToCompile(schema *node) {
	count := 0
	var walk func(n *node, depth, path int)
	walk = func(n *node, depth, path int) {
		if b.spend(depth * path / 256); n.Is(jsondoc.Object) || n.Is(jsondoc.Bool) {
			count++
			b.spend(50 + count/25)
		}
		for _, child := range n.Children {
			walk(child, depth+1, path+1+len(child.Name))
		}
	}
	walk(schema, 0, 0)
}

// toll returns a hook that pays for applying a schema to a value, and for the branches that may end before their own toll.
func (b *budget) toll(s *jsonschema.Schema) func(value any) error {
	passes := 1 + len(s.AllOf) + len(s.AnyOf) + len(s.OneOf) + len(s.DependentSchemas) + len(s.Dependencies)
	if s.Enum != nil {
		passes += len(s.Enum.Values) / 16
		for _, choice := range s.Enum.Values {
			if _, text := choice.(string); !text { // a number is parsed anew for each comparison
				passes += 2 * size(choice)
			}
		}
	}
	return func(value any) error {
		b.spend(8 + len(s.Required) + passes*size(value))
		return nil
	}
}

// pattern is compiled when first used, so one that Go cannot run spoils only the checks that need it.
type pattern struct {
	source   string
	budget   *budget
	compiled *regexp.Regexp
	size     int
}

func (p *pattern) String() string { return p.source }

func (p *pattern) MatchString(text string) bool {
	if p.compiled == nil {
		p.budget.spend(8 * len(p.source))
		if ignoresCase, _ := regexp.MatchString(`\(\?[msU]*i`, p.source); ignoresCase {
			p.budget.spend(10_000 * strings.Count(p.source, "-")) // the parser goes through each range letter by letter
		}
		parsed, err := syntax.Parse(p.source, syntax.Perl)
		if err != nil {
			panic("kelpie cannot run the pattern " + words.Clip(p.source, 60))
		}
		p.size = programSize(parsed)
		p.budget.spend(2 * p.size)
		p.compiled = regexp.MustCompile(p.source)
	}
	p.budget.spend(1 + p.size*len(text)/32)
	return p.compiled.MatchString(text)
}

func programSize(re *syntax.Regexp) int {
	size := 1
	if re.Op == syntax.OpLiteral {
		size = len(re.Rune)
	}
	for _, sub := range re.Sub {
		size += programSize(sub)
	}
	return size * max(re.Min, re.Max, 1)
}
