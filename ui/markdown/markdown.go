// Package markdown lays out Markdown for the terminal. It hides nothing that a reader needs to judge the text:
// a link shows its address, and HTML stays as it was written.
package markdown

import (
	"strconv"
	"strings"
	"sync"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	gfm "github.com/yuin/goldmark/extension/ast"
	"github.com/yuin/goldmark/parser"
	"github.com/yuin/goldmark/text"

	"github.com/kelpie-tui/kelpie/themes"
	"github.com/kelpie-tui/kelpie/ui"
)

var commonMark = sync.OnceValue(func() parser.Parser { return goldmark.New(goldmark.WithExtensions(extension.Table)).Parser() })

// Append adds text of any length to a document. Only the chunks on screen are parsed.
func Append(doc *ui.Doc, label ui.Line, source string) {
	var fence string // that of a code block which the chunk starts within
	doc.Chunks(label, source, func(chunk string) ui.Layout {
		open := fence
		if fence = fenceAfter(chunk, fence); open == "" {
			return layout
		}
		return func(chunk string, width int) ui.Doc { return layout(open+"\n"+chunk, width) }
	})
}

// fenceAfter returns the code fence that is open at the end of a chunk, or "".
func fenceAfter(chunk, open string) string {
	if !strings.Contains(chunk, "```") && !strings.Contains(chunk, "~~~") {
		return open
	}
	for line := range strings.Lines(chunk) {
		if line = strings.TrimLeft(line, " "); !strings.HasPrefix(line, "```") && !strings.HasPrefix(line, "~~~") {
			continue
		}
		info := strings.TrimLeft(line, line[:1])
		switch fence := line[:len(line)-len(info)]; {
		case open == "" && !strings.Contains(info, "`"):
			open = fence
		case open != "" && strings.HasPrefix(fence, open) && strings.TrimSpace(info) == "":
			open = ""
		}
	}
	return open
}

// Markdown can stand for far more than its size: a table has every cell of every row, and a link repeats an address
// that is written once. A chunk that passes these limits is shown as it came.
const maxCells, maxAddresses = 20_000, 64 << 10

func layout(chunk string, width int) ui.Doc {
	var columns, rows int
	for line := range strings.Lines(chunk) {
		if rows++; strings.Trim(line, "|:- >\t\r\n") == "" {
			columns = max(columns, strings.Count(line, "|"))
		}
	}
	if columns*rows > maxCells {
		return ui.Lines(ui.Plain)(chunk, width)
	}
	r := renderer{[]byte(chunk), new(int)}
	doc := r.blocks(commonMark().Parse(text.NewReader(r.source)), width, 0)
	if *r.addresses > maxAddresses {
		return ui.Lines(ui.Plain)(chunk, width)
	} else if strings.HasSuffix(chunk, "\n\n") {
		doc.Add()
	}
	return doc
}

type renderer struct {
	source    []byte
	addresses *int // bytes of them so far
}

// maxDepth is how far lists and quotes are indented. What lies deeper stands at that depth.
const maxDepth = 8

func (r renderer) blocks(parent ast.Node, width, depth int) (doc ui.Doc) {
	for node := parent.FirstChild(); node != nil; node = node.NextSibling() {
		_, tight := node.PreviousSibling().(*ast.TextBlock)
		if len(doc) > 0 && !tight && (node.HasBlankPreviousLines() || node.Kind() == gfm.KindTable) {
			doc.Add()
		}
		doc = append(doc, r.block(node, width, depth)...)
	}
	return doc
}

func (r renderer) block(node ast.Node, width, depth int) (doc ui.Doc) {
	add := func(lines []ui.Line) {
		for _, line := range lines {
			doc.Add(line)
		}
	}
	switch node := node.(type) {
	case *ast.Heading:
		add(r.inline(node, map[bool]themes.Tone{true: themes.Title, false: themes.Bold}[node.Level <= 2]))
	case *ast.Paragraph, *ast.TextBlock:
		add(r.inline(node, themes.Plain))
	case *ast.ThematicBreak:
		doc.Add(ui.Dim(strings.Repeat("─", min(max(width, 3), 40))))
	case *ast.Blockquote:
		return r.nested(node, ui.Dim("│ "), ui.Dim("│ "), width, depth)
	case *ast.List:
		for item, n := node.FirstChild(), node.Start; item != nil; item, n = item.NextSibling(), n+1 {
			if len(doc) > 0 && !node.IsTight {
				doc.Add()
			}
			marker := ui.Accent("• ")
			if node.IsOrdered() {
				marker = ui.Accent(strconv.Itoa(n) + ". ")
			}
			doc = append(doc, r.nested(item, marker, ui.Spaces(marker.Width()), width, depth)...)
		}
	case *gfm.Table:
		return r.table(node, width)
	default: // code, HTML, and the addresses of links
		style := ui.Dim
		if code, fenced := node.(*ast.FencedCodeBlock); fenced && string(code.Language(r.source)) == "json" {
			style = ui.JSON
		} else if node.Kind() == ast.KindFencedCodeBlock || node.Kind() == ast.KindCodeBlock {
			style = func(line string) ui.Line { return ui.Toned(themes.Literal, line) }
		}
		source := node.Lines().Value(r.source)
		if html, ok := node.(*ast.HTMLBlock); ok && html.HasClosure() {
			source = append(source, html.ClosureLine.Value(r.source)...)
		}
		for line := range strings.Lines(string(source)) {
			doc.Labelled(ui.Spaces(2), style(strings.ReplaceAll(strings.TrimRight(line, "\r\n"), "\t", "    ")))
		}
	}
	return doc
}

func (r renderer) nested(node ast.Node, first, others ui.Line, width, depth int) ui.Doc {
	if depth >= maxDepth {
		first, others = nil, nil
	}
	doc := r.blocks(node, width-first.Width(), depth+1)
	if len(doc) == 0 {
		doc.Add()
	}
	for i := 0; i < len(doc) && first != nil; i++ {
		doc[i].Label, first = ui.Join(first, doc[i].Label), others
	}
	return doc
}
