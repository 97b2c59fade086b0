// Package needle finds text in any case, at a speed that lets tens of megabytes be searched within a frame.
// A regular expression takes fifty times as long.
package needle

import (
	"encoding/binary"
	"math/bits"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
	"unsafe"
)

const ones, highs = 0x0101010101010101, 0x8080808080808080

// Needle is text to find. Its zero value is the empty text, which is at the start of everything.
type Needle struct {
	Text   string
	probes [3]probe
}

// probe is one byte of the text, repeated for eight places at once.
type probe struct {
	offset       int
	want, ignore uint64 // ignore has the bits in which its cases differ
}

// New prepares a search. A letter matches those of its cases that take as many bytes, which is all but a few.
func New(text string) Needle {
	n := Needle{Text: text}
	for i := 0; i < len(n.probes) && text != ""; i++ {
		offset := (len(text) - 1) * i / 2
		start := offset
		for start > 0 && !utf8.RuneStart(text[start]) {
			start--
		}
		var ignore byte
		r, size := utf8.DecodeRuneInString(text[start:])
		for other := unicode.SimpleFold(r); other != r; other = unicode.SimpleFold(other) {
			if utf8.RuneLen(other) == size && offset < start+size {
				ignore |= string(other)[offset-start] ^ text[offset]
			}
		}
		n.probes[i] = probe{offset, uint64(text[offset]|ignore) * ones, uint64(ignore) * ones}
	}
	return n
}

// Index returns where the first match in text starts, or -1.
func (n *Needle) Index(text string) int {
	return n.IndexBytes(unsafe.Slice(unsafe.StringData(text), len(text)))
}

// In reports whether text has a match.
func (n *Needle) In(text string) bool { return n.Index(text) >= 0 }

// IndexBytes is Index for bytes.
func (n *Needle) IndexBytes(text []byte) int {
	places := len(text) - len(n.Text) + 1
	matches := func(at int) bool {
		return strings.EqualFold(unsafe.String(unsafe.SliceData(text[at:]), len(n.Text)), n.Text)
	}
	if places < 8 || n.Text == "" {
		for at := range places {
			if matches(at) {
				return at
			}
		}
		return -1
	}
	a, b, c := n.probes[0], n.probes[1], n.probes[2]
	for at := 0; at < places; at += 8 {
		at := min(at, places-8) // the last eight may overlap those before
		misses := (binary.LittleEndian.Uint64(text[at:]) | a.ignore ^ a.want) |
			(binary.LittleEndian.Uint64(text[at+b.offset:]) | b.ignore ^ b.want) | (binary.LittleEndian.Uint64(text[at+c.offset:]) | c.ignore ^ c.want)
		// A byte of misses is zero where all three probes fit.
		for likely := (misses - ones) &^ misses & highs; likely != 0; likely &= likely - 1 {
			if found := at + bits.TrailingZeros64(likely)/8; matches(found) {
				return found
			}
		}
	}
	return -1
}

// LastIndexBytes returns where the last match in text starts, or -1.
func (n *Needle) LastIndexBytes(text []byte) int {
	const block = 16 << 10
	for end := len(text); end > 0; end -= block {
		last := -1
		for from := max(end-block-len(n.Text), 0); from < end; from = last + 1 {
			i := n.IndexBytes(text[from:end])
			if i < 0 {
				break
			}
			last = from + i
		}
		if last >= 0 {
			return last
		}
	}
	return -1
}

// Filter returns the rows that have every word of a text.
func Filter[T any](rows []T, text string, has func(row T, word *Needle) bool) []T {
	rows = slices.Clone(rows)
	for word := range strings.FieldsSeq(text) {
		n := New(word)
		rows = slices.DeleteFunc(rows, func(row T) bool { return !has(row, &n) })
	}
	return rows
}

// Best returns the rows with those first that have the whole text in their name.
func Best[T any](rows []T, text string, name func(T) string) []T {
	var first, rest []T
	whole := New(strings.TrimSpace(text))
	for _, row := range rows {
		if whole.In(name(row)) {
			first = append(first, row)
		} else {
			rest = append(rest, row)
		}
	}
	return append(first, rest...)
}
