// Package safetext makes remote text safe to draw or print. Control, bidi and
// invisible characters become visible escapes, so that text can neither drive
// the terminal nor hide from its reader.
package safetext

import (
	"fmt"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"
)

// Line returns s as one safe line: line breaks and tabs are escaped too.
func Line(s string) string { return replace(s, false, goEscape) }

// Text returns s as safe text that keeps its line breaks and tabs.
func Text(s string) string { return replace(strings.ReplaceAll(s, "\r\n", "\n"), true, goEscape) }

// JSON returns a JSON document with the same value and no unsafe character.
func JSON(doc string) string { return replace(doc, true, jsonEscape) }

// Hides reports whether s holds anything that Text would escape.
func Hides(s string) bool { return Text(s) != strings.ReplaceAll(s, "\r\n", "\n") }

func replace(s string, keepLayout bool, escape func(char string) string) string {
	var out strings.Builder
	copied := 0
	var previous rune // zero after an escape, so that a run of joiners is shown
	for i := 0; i < len(s); {
		r := rune(s[i])
		if r >= ' ' && r <= '~' || keepLayout && (r == '\n' || r == '\t') {
			previous = r
			i++
			continue
		}
		r, size := utf8.DecodeRuneInString(s[i:])
		invalid := r == utf8.RuneError && size == 1
		if invalid || hidden(r) && !shapes(previous, r, s[i+size:]) {
			out.WriteString(s[copied:i])
			out.WriteString(escape(s[i : i+size]))
			copied, r = i+size, 0
		}
		previous = r
		i += size
	}
	if copied == 0 {
		return s
	}
	out.WriteString(s[copied:])
	return out.String()
}

func hidden(r rune) bool {
	return unicode.In(r, unicode.Cc, unicode.Cf, unicode.Zl, unicode.Zp,
		unicode.Variation_Selector, unicode.Other_Default_Ignorable_Code_Point)
}

// shapes reports whether the invisible r has a visible effect where it stands:
// emoji and several scripts cannot be written without these four.
func shapes(previous, r rune, rest string) bool {
	const nonJoiner, joiner, textStyle, emojiStyle = '\u200c', '\u200d', '\ufe0e', '\ufe0f'
	next, _ := utf8.DecodeRuneInString(rest)
	switch r {
	case textStyle, emojiStyle:
		return previous > unicode.MaxASCII && !hidden(previous) && !unicode.IsLetter(previous) || next == '\u20e3'
	case nonJoiner, joiner:
		return (previous == emojiStyle || joins(previous)) && joins(next)
	}
	return false
}

func joins(r rune) bool {
	return r > unicode.MaxASCII && r != utf8.RuneError && !hidden(r) && !unicode.In(r, unicode.Latin, unicode.Greek, unicode.Cyrillic)
}

func goEscape(char string) string {
	quoted := strconv.QuoteToASCII(char)
	return quoted[1 : len(quoted)-1]
}

func jsonEscape(char string) string {
	var out strings.Builder
	for _, unit := range utf16.Encode([]rune(char)) {
		fmt.Fprintf(&out, `\u%04x`, unit)
	}
	return out.String()
}
