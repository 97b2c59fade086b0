package jsondoc

import (
	"bytes"
	"slices"
	"sort"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"
)

// Outline is a document with one row for each value, in order. A row is a few offsets, so a large document costs little more than its text.
type Outline struct {
	Text []byte // compact, with no needless escapes, so that it can be searched
	rows []row
}

type row struct {
	start, value int32 // of its name, if it has one, and of its value
	parent, next int32 // next is the row after its last descendant
	place        int32 // among its siblings
}

// NewOutline indexes a JSON value of less than 2 GiB. It reports false for anything else.
func NewOutline(data []byte) (*Outline, bool) {
	text := jsontext.Value(bytes.Clone(data))
	if text.Format(Lenient) != nil {
		return nil, false
	}
	o := &Outline{Text: text}
	decoder := jsontext.NewDecoder(bytes.NewBuffer(text), Lenient)
	offset := func() int32 {
		at := int32(decoder.InputOffset())
		if text[at] == ',' || text[at] == ':' {
			at++
		}
		return at
	}
	for parent := int32(-1); parent >= 0 || len(o.rows) == 0; {
		if kind := decoder.PeekKind(); kind == ']' || kind == '}' {
			o.rows[parent].next, parent = int32(len(o.rows)), o.rows[parent].parent
		} else {
			within, tokens := decoder.StackIndex(decoder.StackDepth())
			r := row{start: offset(), parent: parent, next: int32(len(o.rows)) + 1, place: int32(tokens)}
			if within == '{' {
				r.place /= 2
				_ = decoder.SkipValue() // Format has vouched for the syntax
			}
			r.value = offset()
			if kind := decoder.PeekKind(); kind == '[' || kind == '{' {
				parent = int32(len(o.rows))
			}
			o.rows = append(o.rows, r)
		}
		_, _ = decoder.ReadToken()
	}
	return o, true
}

// Len returns the number of rows.
func (o *Outline) Len() int { return len(o.rows) }

// Parent returns the row of the list or object that holds a row, or -1.
func (o *Outline) Parent(i int) int { return int(o.rows[i].parent) }

// After returns the row that follows a row and all that it holds.
func (o *Outline) After(i int) int { return int(o.rows[i].next) }

// Size returns how many values a row holds directly.
func (o *Outline) Size(i int) int {
	last := o.After(i) - 1
	for last > i && o.Parent(last) != i {
		last = o.Parent(last)
	}
	if last == i {
		return 0
	}
	return int(o.rows[last].place) + 1
}

// Name returns a row's key, or its index in a list. named tells which.
func (o *Outline) Name(i int) (name string, named bool) {
	r := o.rows[i]
	if r.start == r.value {
		return strconv.Itoa(int(r.place)), false
	}
	unquoted, _ := jsontext.AppendUnquote(nil, o.Text[r.start:r.value-1]) // Format has vouched for it
	return string(unquoted), true
}

// Value returns a row's JSON.
func (o *Outline) Value(i int) jsontext.Value {
	// Up to the next row there is a comma, and a bracket for each ancestor that ends here.
	next, end := o.After(i), len(o.Text)
	if next < len(o.rows) {
		end = int(o.rows[next].start) - 1
	}
	for above := o.Parent(i); above >= 0 && o.After(above) == next; above = o.Parent(above) {
		end--
	}
	return o.Text[o.rows[i].value:end]
}

// Start returns where a row starts in Text. The row after the last starts at its end.
func (o *Outline) Start(i int) int {
	if i == len(o.rows) {
		return len(o.Text)
	}
	return int(o.rows[i].start)
}

// RowAt returns the row at an offset of Text.
func (o *Outline) RowAt(offset int) int {
	return sort.Search(len(o.rows), func(i int) bool { return int(o.rows[i].start) > offset }) - 1
}

// Path returns the way to a row, as jq writes it.
func (o *Outline) Path(i int) string {
	var steps []string
	for ; i > 0; i = o.Parent(i) {
		switch name, named := o.Name(i); {
		case !named:
			steps = append(steps, "["+name+"]")
		case name != "" && name[0] > '9' && strings.TrimFunc(name, func(r rune) bool { return r == '_' || r < utf8.RuneSelf && (unicode.IsLetter(r) || unicode.IsDigit(r)) }) == "":
			steps = append(steps, "."+name)
		default:
			steps = append(steps, "["+string(appendString(nil, name))+"]")
		}
	}
	slices.Reverse(steps)
	return "." + strings.TrimPrefix(strings.Join(steps, ""), ".")
}
