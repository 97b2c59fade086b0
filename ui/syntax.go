package ui

import (
	"strings"

	"github.com/kelpie-tui/kelpie/themes"
)

// JSON styles one line of indented JSON.
func JSON(line string) Line {
	value := strings.TrimLeft(line, " ")
	out := Plain(line[:len(line)-len(value)])
	if end := closingQuote(value); end > 0 && strings.HasPrefix(value[end:], ":") {
		out, value = Join(out, Accent(value[:end]), Dim(":")), value[end+1:]
	}
	switch start := strings.TrimLeft(value, " "); {
	case strings.Trim(start, "{}[],") == "":
		return Join(out, Dim(value))
	case strings.IndexByte("-0123456789tfn", start[0]) >= 0 && !strings.Contains(start, " "):
		literal := strings.TrimSuffix(value, ",")
		return Join(out, Toned(themes.Literal, literal), Dim(value[len(literal):]))
	}
	return Join(out, Plain(value))
}

// closingQuote returns the length of the string that text starts with, or 0.
func closingQuote(text string) int {
	for i := 1; i < len(text) && text[0] == '"'; i++ {
		switch text[i] {
		case '\\':
			i++
		case '"':
			return i + 1
		}
	}
	return 0
}

// YAML styles one line of YAML.
func YAML(line string) Line {
	rest := strings.TrimLeft(line, " -")
	key, value, ok := strings.Cut(rest, ":")
	if !ok || strings.ContainsAny(key, ` "'`) || value != "" && value[0] != ' ' {
		return Plain(line)
	}
	return Join(Dim(line[:len(line)-len(rest)]), Accent(key), Dim(":"), Plain(value))
}
