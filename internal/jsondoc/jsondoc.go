// Package jsondoc holds a JSON document as its author wrote it: members in
// order, repeated names kept, and numbers with their exact digits.
package jsondoc

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"iter"
	"math/big"
	"slices"
	"unicode/utf8"
	"unsafe"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// The limits of Parse. A value may take two bytes as text and a hundred in memory, so a limit on size is not enough.
const (
	MaxDepth  = 1000
	MaxValues = 1_000_000
)

// maxObjects is for readers that make a map or a wide struct of each.
const maxObjects = 250_000

func tooMany(most int, what string) error {
	return fmt.Errorf("larger than the limit of %d %s", most, what)
}

// Kind is a JSON type.
type Kind uint8

// The JSON types. A nil Node is Null, so that absent and null read alike.
const (
	Null Kind = iota
	Bool
	Number
	String
	Array
	Object
)

func (k Kind) String() string {
	return [...]string{"null", "a boolean", "a number", "a string", "a list", "an object"}[k]
}

// Node is a JSON value.
type Node struct {
	Kind     Kind
	Name     string  // the member's name, when the parent is an object
	Text     string  // a string's value; the literal of a number or boolean
	Children []*Node // an array's items or an object's members
}

// Lenient reads JSON as most programs do.
var Lenient = json.JoinOptions(jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))

// Parse reads one JSON value. Its errors name the line and column.
func Parse(data []byte) (*Node, error) {
	decoder := jsontext.NewDecoder(bytes.NewBuffer(data), Lenient)
	root, err := (&parser{decoder, MaxDepth, MaxValues}).value()
	if err == nil {
		rest := bytes.TrimLeft(data[decoder.InputOffset():], " \t\r\n")
		if len(rest) == 0 {
			return root, nil
		}
		err = &jsontext.SyntacticError{ByteOffset: int64(len(data) - len(rest)), Err: errors.New("more text follows the value")}
	}
	syntax, ok := errors.AsType[*jsontext.SyntacticError](err)
	switch {
	case errors.Is(err, io.EOF):
		return nil, errors.New("not valid JSON: it is empty")
	case !ok:
		return nil, err
	}
	before := data[:min(int(syntax.ByteOffset), len(data))]
	column := 1 + utf8.RuneCount(before[bytes.LastIndexByte(before, '\n')+1:])
	return nil, fmt.Errorf("not valid JSON at line %d, column %d: %w", 1+bytes.Count(before, []byte("\n")), column, syntax.Err)
}

// CheckCount refuses a document of more values than most, or of more than maxObjects objects, before another reader
// gets it. What is within members of the uncounted names does not count.
func CheckCount(data []byte, most int, uncounted ...string) error {
	if braces := bytes.Count(data, []byte("{")); braces <= maxObjects && braces+bytes.Count(data, []byte("["))+bytes.Count(data, []byte(",")) < most {
		return nil // every value but the first follows one of them
	}
	decoder := jsontext.NewDecoder(bytes.NewBuffer(data), Lenient)
	for values, objects := 0, 0; values <= most; {
		token, err := decoder.ReadToken()
		switch within, tokens := decoder.StackIndex(decoder.StackDepth()); {
		case err != nil:
			return nil // it has ended, or that reader will say what is wrong
		case token.Kind() == '"' && within == '{' && tokens%2 == 1:
			if slices.Contains(uncounted, token.String()) && decoder.SkipValue() != nil {
				return nil
			}
		case token.Kind() == '{':
			if values, objects = values+1, objects+1; objects > maxObjects {
				return tooMany(maxObjects, "objects")
			}
		case token.Kind() != ']' && token.Kind() != '}':
			values++
		}
	}
	return tooMany(most, "values")
}

type parser struct {
	decoder       *jsontext.Decoder
	depth, values int // the most, and how many are left
}

func (p *parser) value() (*Node, error) {
	decoder := p.decoder
	token, err := decoder.ReadToken()
	if err != nil {
		return nil, err
	} else if p.values--; p.values < 0 {
		return nil, tooMany(MaxValues, "values")
	}
	var node *Node
	switch token.Kind() {
	case 'n':
		return new(Node), nil
	case 't', 'f':
		return &Node{Kind: Bool, Text: token.String()}, nil
	case '0':
		return &Node{Kind: Number, Text: token.String()}, nil
	case '"':
		return &Node{Kind: String, Text: token.String()}, nil
	case '[':
		node = &Node{Kind: Array}
	default:
		node = &Node{Kind: Object}
	}
	if decoder.StackDepth() > p.depth {
		return nil, fmt.Errorf("nested deeper than the limit of %d levels", MaxDepth)
	}
	for next := decoder.PeekKind(); next != ']' && next != '}'; next = decoder.PeekKind() {
		var name string
		if node.Kind == Object {
			if token, err = decoder.ReadToken(); err != nil {
				return nil, err
			}
			name = token.String()
		}
		child, err := p.value()
		if err != nil {
			return nil, err
		}
		child.Name = name
		node.Children = append(node.Children, child)
	}
	_, err = decoder.ReadToken()
	return node, err
}

// Member returns a string with a name, for an object.
func Member(name, value string) *Node { return &Node{Kind: String, Name: name, Text: value} }

// Is reports whether n has the given kind.
func (n *Node) Is(kind Kind) bool { return n == nil && kind == Null || n != nil && n.Kind == kind }

// Get returns the last member with that name, as most JSON readers do, or nil.
func (n *Node) Get(name string) *Node {
	members := n.Members()
	for i := len(members) - 1; i >= 0; i-- {
		if members[i].Name == name {
			return members[i]
		}
	}
	return nil
}

// Members returns the members of an object, and nothing for any other value.
func (n *Node) Members() []*Node {
	if !n.Is(Object) {
		return nil
	}
	return n.Children
}

// Items returns the items of an array, and nothing for any other value.
func (n *Node) Items() []*Node {
	if !n.Is(Array) {
		return nil
	}
	return n.Children
}

// All yields n and every value within it.
func (n *Node) All() iter.Seq[*Node] { return func(yield func(*Node) bool) { n.walk(yield) } }

func (n *Node) walk(yield func(*Node) bool) bool {
	return yield(n) && !slices.ContainsFunc(n.Children, func(child *Node) bool { return !child.walk(yield) })
}

// Str returns the value of a string, and "" for any other value.
func (n *Node) Str() string {
	if !n.Is(String) {
		return ""
	}
	return n.Text
}

// True reports whether n is the boolean true.
func (n *Node) True() bool { return n.Is(Bool) && n.Text == "true" }

// Empty reports whether n is null, "", [] or {}.
func (n *Node) Empty() bool { return n == nil || n.Text == "" && len(n.Children) == 0 }

// SameNumber reports whether two JSON numbers have the same value, to their last digit.
func SameNumber(a, b string) bool {
	precision := uint(4*max(len(a), len(b)) + 64)
	x, _, errX := big.ParseFloat(a, 10, precision, big.ToNearestEven)
	y, _, errY := big.ParseFloat(b, 10, precision, big.ToNearestEven)
	return a == b || errX == nil && errY == nil && x.Cmp(y) == 0
}

// With returns n with other children: a copy, unless it had none and gets none.
func (n *Node) With(children []*Node) *Node {
	if len(n.Children)+len(children) == 0 {
		return n
	}
	return &Node{Kind: n.Kind, Name: n.Name, Text: n.Text, Children: children}
}

// Display returns a string's value, and the JSON of any other value.
func (n *Node) Display() string {
	if n.Is(String) {
		return n.Text
	}
	return string(n.JSON())
}

// JSON returns n as compact JSON.
func (n *Node) JSON() jsontext.Value { return n.appendJSON(nil) }

func (n *Node) appendJSON(out []byte) []byte {
	switch {
	case n.Is(Null):
		return append(out, "null"...)
	case n.Kind == String:
		return appendString(out, n.Text)
	case n.Kind != Array && n.Kind != Object:
		return append(out, n.Text...)
	}
	brackets := "[]"
	if n.Kind == Object {
		brackets = "{}"
	}
	out = append(out, brackets[0])
	for i, child := range n.Children {
		if i > 0 {
			out = append(out, ',')
		}
		if n.Kind == Object {
			out = append(appendString(out, child.Name), ':')
		}
		out = child.appendJSON(out)
	}
	return append(out, brackets[1])
}

func appendString(out []byte, s string) []byte {
	out, _ = jsontext.AppendQuote(out, s) // fails only on invalid UTF-8, which it replaces
	return out
}

// Indent returns data indented for reading, with its order and digits. It returns data as it is when that
// is not JSON, or is so deep and wide that the spaces would dwarf it, or take 32 MiB.
func Indent(data []byte) string {
	decoder, spaces, tokens := jsontext.NewDecoder(bytes.NewBuffer(data), Lenient), 0, 0
	for _, err := decoder.ReadToken(); err == nil; _, err = decoder.ReadToken() {
		if spaces, tokens = spaces+2*decoder.StackDepth(), tokens+1; spaces > min(8*len(data)+1<<20, 32<<20) {
			return string(data)
		}
	}
	out := bytes.NewBuffer(make([]byte, 0, len(data)+spaces+tokens+1)) // growing to it would take several times as much
	if jsontext.NewEncoder(out, Lenient, jsontext.PreserveRawStrings(true), jsontext.WithIndent("  ")).WriteValue(data) != nil {
		return string(data)
	}
	return unsafe.String(unsafe.SliceData(out.Bytes()), out.Len()-1) // without the encoder's line break
}
