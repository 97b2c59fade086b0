package markdown

import (
	"bytes"
	"strings"

	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/util"

	"github.com/kelpie-tui/kelpie/themes"
	"github.com/kelpie-tui/kelpie/ui"
)

// inline returns a block's text. A line break stays one, as agents write for a chat.
func (r renderer) inline(block ast.Node, tone themes.Tone) []ui.Line {
	lines := []ui.Line{nil}
	write := func(tone themes.Tone, text string) {
		lines[len(lines)-1] = append(lines[len(lines)-1], ui.Toned(tone, strings.ReplaceAll(text, "\t", "    "))...)
	}
	var walk func(ast.Node, themes.Tone)
	link := func(node ast.Node, address []byte) {
		walk(node, themes.Accent)
		if *r.addresses += len(address); *r.addresses <= maxAddresses {
			write(themes.Dim, " ("+string(address)+")")
		}
	}
	walk = func(parent ast.Node, tone themes.Tone) {
		for node := parent.FirstChild(); node != nil; node = node.NextSibling() {
			switch node := node.(type) {
			case *ast.Text:
				if value := node.Value(r.source); node.IsRaw() {
					write(tone, string(bytes.ReplaceAll(value, []byte("\n"), []byte(" "))))
				} else {
					write(tone, unescape(value))
				}
				if node.SoftLineBreak() || node.HardLineBreak() {
					lines = append(lines, nil)
				}
			case *ast.String:
				write(tone, string(node.Value))
			case *ast.CodeSpan:
				walk(node, themes.Literal)
			case *ast.Emphasis:
				walk(node, map[int]themes.Tone{1: themes.Italic, 2: themes.Bold}[node.Level])
			case *ast.Link:
				link(node, node.Destination)
			case *ast.Image:
				write(themes.Dim, "image: ")
				link(node, node.Destination)
			case *ast.AutoLink:
				write(themes.Accent, string(node.Label(r.source)))
			case *ast.RawHTML:
				write(themes.Dim, string(node.Segments.Value(r.source)))
			default:
				walk(node, tone)
			}
		}
	}
	walk(block, tone)
	return lines
}

func unescape(text []byte) string {
	return string(util.UnescapePunctuations(util.ResolveNumericReferences(util.ResolveEntityNames(text))))
}
