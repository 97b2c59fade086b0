// Package words writes counts, sizes, times and lists for people.
package words

import (
	"fmt"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"
)

// Count returns "1 pod" or "3 pods".
func Count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	if stem, ok := strings.CutSuffix(noun, "cy"); ok {
		noun = stem + "cie"
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

// List returns "a", "a and b" or "a, b and c".
func List(items []string) string {
	if len(items) < 2 {
		return strings.Join(items, "")
	}
	return strings.Join(items[:len(items)-1], ", ") + " and " + items[len(items)-1]
}

// Some is List cut to at most n items and a count of the rest.
func Some(items []string, n int) string {
	if len(items) > n+1 {
		items = append(items[:n:n], fmt.Sprintf("%d more", len(items)-n))
	}
	return List(items)
}

// Sentence capitalises s and ends it with a full stop.
func Sentence(s string) string {
	s = strings.TrimSpace(s)
	first, size := utf8.DecodeRuneInString(s)
	if s == "" {
		return ""
	}
	if !strings.HasSuffix(s, ".") && !strings.HasSuffix(s, "?") {
		s += "."
	}
	// A name keeps its spelling: team1/weather, kelpie, mTLS.
	if word, _, _ := strings.Cut(s, " "); word == "kelpie" || strings.ContainsFunc(word, notLowerCase) {
		return s
	}
	return string(unicode.ToUpper(first)) + s[size:]
}

func notLowerCase(r rune) bool { return !unicode.IsLower(r) && !strings.ContainsRune(".,:'", r) }

// Clip shortens s to at most n characters on one line.
func Clip(s string, n int) string {
	kept := []rune(strings.Join(strings.Fields(s[:min(len(s), 8*n)]), " "))
	if len(kept) > n || len(s) > 8*n {
		return string(kept[:min(len(kept), n-1)]) + "…"
	}
	return string(kept)
}

// Size returns a number of bytes such as "214 B" or "4 MiB".
func Size(n int) string {
	value, unit := float64(n), "B"
	for _, larger := range []string{"KiB", "MiB", "GiB"} {
		if value >= 1024 {
			value, unit = value/1024, larger
		}
	}
	return strings.TrimSuffix(fmt.Sprintf("%.1f", value), ".0") + " " + unit
}

// Span returns d in its largest whole unit, such as "40s" or "3d".
func Span(d time.Duration) string {
	const day = 24 * time.Hour
	switch d = max(d, 0); {
	case d < time.Minute:
		return fmt.Sprintf("%ds", d/time.Second)
	case d < time.Hour:
		return fmt.Sprintf("%dm", d/time.Minute)
	case d < 2*day:
		return fmt.Sprintf("%dh", d/time.Hour)
	case d < 730*day:
		return fmt.Sprintf("%dd", d/day)
	}
	return fmt.Sprintf("%dy", d/(365*day))
}

// Ago returns how long ago t was, such as "3m ago".
func Ago(t time.Time) string {
	if time.Since(t) < time.Minute {
		return "just now"
	}
	return Span(time.Since(t)) + " ago"
}

// Elapsed returns a latency such as "31ms" or "2.4s".
func Elapsed(d time.Duration) string {
	switch {
	case d < time.Second:
		return fmt.Sprintf("%dms", d.Milliseconds())
	case d < time.Minute:
		return fmt.Sprintf("%.1fs", d.Seconds())
	}
	return d.Round(time.Second).String()
}

// Command returns a line that a POSIX shell splits into exactly these arguments.
func Command(args ...string) string {
	special := func(r rune) bool {
		return r > unicode.MaxASCII || !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("-_./:,@=", r)
	}
	quoted := make([]string, len(args))
	for i, arg := range args {
		if quoted[i] = arg; strings.ContainsFunc(arg, unprintable) || !utf8.ValidString(arg) {
			quoted[i] = escaped(arg)
		} else if arg == "" || arg[0] == '=' || strings.ContainsFunc(arg, special) {
			quoted[i] = "'" + strings.ReplaceAll(arg, "'", `'\''`) + "'"
		}
	}
	return strings.Join(quoted, " ")
}

func unprintable(r rune) bool { return !unicode.IsGraphic(r) }

// escaped returns arg in $'…', as a control character that is pasted acts on the terminal even inside quotes.
func escaped(arg string) string {
	var out strings.Builder
	for len(arg) > 0 {
		r, size := utf8.DecodeRuneInString(arg)
		switch char := arg[:size]; {
		case r == '\n':
			out.WriteString(`\n`)
		case r == '\'' || r == '\\':
			out.WriteString(`\` + char)
		case unprintable(r) || r == utf8.RuneError:
			for _, b := range []byte(char) {
				fmt.Fprintf(&out, `\%03o`, b)
			}
		default:
			out.WriteString(char)
		}
		arg = arg[size:]
	}
	return "$'" + out.String() + "'"
}
