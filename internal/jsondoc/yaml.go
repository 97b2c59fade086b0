package jsondoc

import (
	"bytes"
	"fmt"
	"math"
	"regexp"
	"strings"
	"sync"

	"go.yaml.in/yaml/v3"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/kelpie-tui/kelpie/internal/safetext"
)

// YAML returns n as YAML that has the same value and is safe to print.
func (n *Node) YAML() (string, error) {
	var out strings.Builder
	encoder := yaml.NewEncoder(&out)
	encoder.SetIndent(2)
	encoder.CompactSeqIndent()
	if err := encoder.Encode(n.yamlNode()); err != nil {
		return "", err
	}
	// Unsafe characters are all within double quotes, where YAML reads JSON's escapes.
	return safetext.JSON(out.String()), nil
}

// ToYAML is YAML for kelpie's own output, which may pass the limits of Parse as it holds documents that reach them.
func ToYAML(data []byte) (string, error) {
	p := parser{jsontext.NewDecoder(bytes.NewBuffer(data), Lenient), math.MaxInt, math.MaxInt}
	root, err := p.value()
	if err != nil {
		return "", err
	}
	return root.YAML()
}

// MarshalYAML implements yaml.Marshaler.
func (n *Node) MarshalYAML() (any, error) { return n.yamlNode(), nil }

// UnmarshalYAML implements yaml.Unmarshaler. Order and digits stay as they were written.
func (n *Node) UnmarshalYAML(from *yaml.Node) error {
	budget := maxFromYAML
	return n.fromYAML(from, 0, &budget)
}

// maxFromYAML is a number of values. It stops aliases that multiply.
const maxFromYAML = 1 << 20

func (n *Node) fromYAML(from *yaml.Node, depth int, budget *int) error {
	if *budget -= 1 + len(from.Value)/64; *budget < 0 || depth > MaxDepth {
		return fmt.Errorf("line %d: the data is deeper than %d levels or larger than %d values", from.Line, MaxDepth, maxFromYAML)
	}
	switch tag := from.ShortTag(); {
	case from.Kind == yaml.AliasNode:
		return n.fromYAML(from.Alias, depth+1, budget)
	case from.Kind == yaml.SequenceNode:
		n.Kind = Array
	case from.Kind == yaml.MappingNode:
		n.Kind = Object
	case tag == "!!null":
	case tag == "!!bool":
		n.Kind, n.Text = Bool, strings.ToLower(from.Value)
	case from.Style == 0 && isNumber(from.Value): // YAML takes one past a double's range for text
		n.Kind, n.Text = Number, from.Value
	case tag != "!!int" && tag != "!!float":
		n.Kind, n.Text = String, from.Value
	default:
		return fmt.Errorf("line %d: %s is not a number as JSON writes one; quote it if it is text", from.Line, from.Value)
	}
	seen := map[string]bool{}
	for i := 0; i < len(from.Content); i++ {
		child := new(Node)
		if key := from.Content[i]; n.Kind == Object {
			if key.Kind != yaml.ScalarNode || key.ShortTag() == "!!merge" || seen[key.Value] {
				return fmt.Errorf("line %d: a key in data must be plain text, given once", key.Line)
			}
			child.Name, seen[key.Value], i = key.Value, true, i+1
		}
		if err := child.fromYAML(from.Content[i], depth+1, budget); err != nil {
			return err
		}
		n.Children = append(n.Children, child)
	}
	return nil
}

func isNumber(text string) bool {
	value := jsontext.Value(text)
	return value.Kind() == '0' && value.IsValid()
}

func (n *Node) yamlNode() *yaml.Node {
	switch n.Kind {
	case String:
		return yamlString(n.Text)
	case Array, Object:
		out := &yaml.Node{Kind: yaml.SequenceNode}
		if n.Kind == Object {
			out.Kind = yaml.MappingNode
		}
		for _, child := range n.Children {
			if n.Kind == Object {
				out.Content = append(out.Content, yamlString(child.Name))
			}
			out.Content = append(out.Content, child.yamlNode())
		}
		return out
	}
	return &yaml.Node{Kind: yaml.ScalarNode, Value: string(n.JSON())}
}

// oldLiteral matches what YAML 1.1 readers, kubectl among them, take for a boolean, a merge or a base-60 number.
var oldLiteral = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?i)^(y|n|yes|no|on|off|<<|[-+]?[0-9_]+(:[0-9_.]+)+)$`)
})

func yamlString(s string) *yaml.Node {
	out := &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: s}
	// The encoder would start a block with a tab, which the decoder takes for indentation.
	if safetext.Text(s) != s || strings.HasPrefix(strings.TrimLeft(s, "\n"), "\t") || oldLiteral().MatchString(s) || isNumber(s) {
		out.Style = yaml.DoubleQuotedStyle
	}
	return out
}
