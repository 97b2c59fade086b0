package schema

import (
	"fmt"
	"math/big"
	"slices"
	"strconv"
	"strings"

	"github.com/kelpie-tui/kelpie/internal/jsondoc"
)

// maxDigits bounds both the length and the exponent of a number, as 1e999999999 takes gigabytes to write out.
const maxDigits = 1000

// number returns the exact value of a number. If it has none, the check fails.
func (c *checker) number(n *node) *big.Rat {
	exact := new(big.Rat)
	if !n.Is(jsondoc.Number) {
		c.misread(n)
		return exact
	}
	var exponent int
	if i := strings.IndexAny(n.Text, "eE"); i >= 0 {
		exponent, _ = strconv.Atoi(n.Text[i+1:]) // out of range, it gives the nearest int
	}
	if len(n.Text) > maxDigits || exponent > maxDigits || exponent < -maxDigits {
		c.fail(fmt.Errorf("the number %s has more than %d digits", brief(n), maxDigits))
	} else if c.spend(2 + (len(n.Text)+max(exponent, -exponent))/4) {
		exact.SetString(n.Text)
	}
	return exact
}

func (c *checker) compare(a, b *node) int { return c.number(a).Cmp(c.number(b)) }

// outside returns the words for a bound that a value breaks, or "".
func (c *checker) outside(schema, keyword, value *node) string {
	if !value.Is(jsondoc.Number) || keyword.Is(jsondoc.Bool) {
		return ""
	}
	name := keyword.Name
	if name == "multipleOf" {
		if step := c.number(keyword); step.Sign() <= 0 {
			c.misread(keyword)
		} else if !step.Quo(c.number(value), step).IsInt() {
			return "a multiple of"
		}
		return ""
	}
	// In draft 4, exclusiveMinimum is a flag beside minimum.
	if flag := "exclusiveM" + name[1:]; c.get(schema, flag).True() {
		name = flag
	}
	switch order := c.compare(value, keyword); {
	case name == "minimum" && order < 0:
		return "at least"
	case name == "maximum" && order > 0:
		return "at most"
	case name == "exclusiveMinimum" && order <= 0:
		return "more than"
	case name == "exclusiveMaximum" && order >= 0:
		return "less than"
	}
	return ""
}

// key returns the same text for equal values: 1.0 is 1, and members have no order.
func (c *checker) key(n *node) string {
	if !c.spend(1 + len(n.Text)/32) {
		return ""
	}
	switch n.Kind {
	case jsondoc.Number:
		return c.number(n).RatString()
	case jsondoc.Array, jsondoc.Object:
		keys := make([]string, len(n.Children))
		for i := 0; i < len(keys) && c.err == nil; i++ {
			keys[i] = strconv.Quote(n.Children[i].Name) + c.key(n.Children[i])
			c.spend(len(keys[i]) / 32)
		}
		if n.Kind == jsondoc.Object {
			slices.Sort(keys)
		}
		return n.Kind.String() + "(" + strings.Join(keys, ",") + ")"
	}
	return string(n.JSON())
}
