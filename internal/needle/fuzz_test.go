package needle

import (
	"strings"
	"testing"
	"unicode/utf8"
)

func FuzzIndex(f *testing.F) {
	f.Add("Will it rain in OSLO, or in oslo?", "Oslo")
	f.Add("ΣΊΣΥΦΟΣ and Straße, at 300 K", "σίσυφος")
	f.Add("aaaaaaaaaaaaaaaab\xff", "AB")
	f.Fuzz(func(t *testing.T, text, word string) {
		if word == "" || !utf8.ValidString(word) || strings.ContainsRune(word, utf8.RuneError) {
			t.Skip("nobody can type it")
		}
		first, last := -1, -1
		for at := 0; at+len(word) <= len(text); at++ {
			if sameLetters(text[at:at+len(word)], word) {
				if last = at; first < 0 {
					first = at
				}
			}
		}
		// It may also find a case that takes other bytes, but it must miss none that takes the same.
		n := New(word)
		matches := func(at int) bool { return strings.EqualFold(text[at:at+len(word)], word) }
		if got := n.Index(text); got >= 0 && !matches(got) || first >= 0 && (got < 0 || got > first) {
			t.Errorf("the first match is at %d, want %d", got, first)
		}
		if got := n.LastIndexBytes([]byte(text)); got >= 0 && !matches(got) || got < last {
			t.Errorf("the last match is at %d, want %d", got, last)
		}
	})
}

func sameLetters(text, word string) bool {
	for at, r := range word {
		if end := at + utf8.RuneLen(r); !strings.EqualFold(text[at:end], word[at:end]) {
			return false
		}
	}
	return true
}
