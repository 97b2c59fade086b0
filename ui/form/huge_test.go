package form

import (
	"fmt"
	"strings"
	"testing"
)

// repeat joins n copies of a format, which gets each one's number and the next.
func repeat(n int, format string) string {
	parts := make([]string, n)
	for i := range parts {
		parts[i] = strings.NewReplacer("THIS", fmt.Sprint(i), "NEXT", fmt.Sprint(i+1)).Replace(format)
	}
	return strings.Join(parts, ",")
}

type huge struct{ name, schema, shows string }

func hugeSchemas() []huge {
	const next = `{"$ref":"#/$defs/NEXT"}`
	bomb := func(level string) string {
		return `{"properties":{` + repeat(100, `"pTHIS":{"$ref":"#/$defs/0"}`) + `},"$defs":{` + repeat(50, `"THIS":`+level) + `,"50":{"type":"string"}}}`
	}
	return []huge{
		{"properties", `{"properties":{` + repeat(10_000, `"pTHIS":{"type":"string"}`) + `},"required":[` + repeat(10_000, `"pTHIS"`) + `]}`, "1/10000"},
		{"enum", `{"properties":{"p":{"enum":[` + repeat(10_000, `"vTHIS"`) + `]}}}`, "one of 10000"},
		{"variants", `{"oneOf":[` + repeat(10_000, `{"properties":{"kind":{"const":"vTHIS"}}}`) + `]}`, "1 of 10000"},
		{"deep", strings.Repeat(`{"required":["a"],"properties":{"a":`, 499) + `{}` + strings.Repeat(`}}`, 499), "folded"},
		{"too-deep", strings.Repeat(`{"properties":{"a":`, 1000) + `{}` + strings.Repeat(`}}`, 1000), "nested deeper"},
		{"object-bomb", bomb(`{"properties":{"a":` + next + `,"b":` + next + `},"required":["a","b"]}`), "p0"},
		{"allOf-bomb", bomb(`{"allOf":[` + next + `,` + next + `]}`), "too involved"},
		{"anyOf-bomb", bomb(`{"anyOf":[` + next + `,` + next + `]}`), "too involved"},
		{"pattern", `{"type":"string","pattern":"` + strings.Repeat("[ab]{1000}", 2) + `"}`, "text"},
		{"long-texts", `{"properties":{"` + strings.Repeat("n", 1<<20) + `":{"description":"` + strings.Repeat("d", 1<<20) + `","default":[` + repeat(100_000, "THIS") + `]}}}`, "ddd"},
	}
}

func TestHugeSchemasOpen(t *testing.T) {
	for _, c := range hugeSchemas() {
		t.Run(c.name, func(t *testing.T) {
			s := open(t, c.schema).sees(c.shows).press("right", "down", "v9", "down", "right")
			if _, err := s.Value(); err != nil || len(s.rows) > 10_000 {
				t.Errorf("%d rows, %v", len(s.rows), err)
			}
		})
	}
}

func BenchmarkHugeSchema(b *testing.B) {
	for _, c := range hugeSchemas() {
		b.Run(c.name+"/open", func(b *testing.B) {
			for b.Loop() {
				open(b, c.schema)
			}
		})
		b.Run(c.name+"/key", func(b *testing.B) {
			s, keys := open(b, c.schema), []string{"right", "v", "backspace", "down", "up"}
			for i := 0; b.Loop(); i++ {
				s.press(keys[i%len(keys)])
			}
		})
	}
}
