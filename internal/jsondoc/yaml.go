package jsondoc

import (
	"regexp"
	"strings"
	"sync"

	"go.yaml.in/yaml/v3"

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
	if safetext.Text(s) != s || oldLiteral().MatchString(s) {
		out.Style = yaml.DoubleQuotedStyle
	}
	return out
}
