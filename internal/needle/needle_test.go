package needle

import (
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"
)

func TestItAgreesWithARegularExpression(t *testing.T) {
	pieces := []string{"a", "A", "b", " ", "\x00", "@", "`", "é", "É", "я", "Я", "σ", "Σ", "ς", "東"}
	r := rand.New(rand.NewPCG(3, 3))
	random := func(n int) (text string) {
		for range n {
			text += pieces[r.IntN(len(pieces))]
		}
		return text
	}
	for i := range 20_000 {
		text, n := random(r.IntN(60)), New(random(1+r.IntN(3)))
		if i%1000 == 0 {
			text += strings.Repeat("-", 16<<10-r.IntN(8))
		}
		pattern := "(?i)(" + regexp.QuoteMeta(n.Text) + ")"
		first := append(regexp.MustCompile(pattern).FindStringIndex(text), -1)[0]
		last := append(regexp.MustCompile("(?s).*"+pattern).FindStringSubmatchIndex(text), -1, -1, -1)[2]
		if got, gotLast := n.Index(text), n.LastIndexBytes([]byte(text)); got != first || gotLast != last {
			t.Fatalf("%q in %.200q: got %d and %d, want %d and %d", n.Text, text, got, gotLast, first, last)
		}
	}
}

func BenchmarkAMiss(b *testing.B) {
	text, n, pattern := strings.Repeat("The tide rose by a metre, and then it eased. ", 20_000), New("the reason"), regexp.MustCompile("(?i)the reason")
	for name, find := range map[string]func(string) bool{"needle": n.In, "regexp": pattern.MatchString} {
		b.Run(name, func(b *testing.B) {
			for b.SetBytes(int64(len(text))); b.Loop(); {
				find(text)
			}
		})
	}
}
