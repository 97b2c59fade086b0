package ui

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/kelpie-tui/kelpie/internal/jsondoc"
)

func treeOf(t testing.TB, text string) *Tree {
	t.Helper()
	outline, ok := jsondoc.NewOutline([]byte(text))
	if !ok {
		t.Fatalf("%.80s is not JSON", text)
	}
	return NewTree(outline)
}

func TestTree(t *testing.T) {
	tree := treeOf(t, `{"id": 9007199254740993, "days": [{"sky": "Tr\u00e8s beau", "high": 1.50}, {}], "a b": [[null]]}`)
	shows := func(keys string, want ...string) {
		t.Helper()
		for _, key := range strings.Fields(keys) {
			bindings := tree.Keys(NewApp())
			bindings[slices.IndexFunc(bindings, func(b Binding) bool { return b.has(key) })].Do()
		}
		if got := texts(tree.View(40, 4)); !slices.Equal(got, want) {
			t.Errorf("after %q: %q", keys, got)
		}
	}
	shows("- j", " ▾ 3 keys", "▌    id: 9007199254740993", `   ▸ days: 2 items  [{"sky":"Très beau…`, "   ▸ a b: 1 item  [[null]]")
	if !tree.Find("TRÈS") || tree.Path(tree.Cursor()) != ".days[0].sky" || tree.Find("absent") {
		t.Errorf("the search went to %s", tree.Path(tree.Cursor()))
	}
	shows("j", "   ▾ days: 2 items", "     ▾ 0: 2 keys", `         sky: "Très beau"`, "▌        high: 1.50")
	shows("h h G l j l j", "       1: {}", "   ▾ a b: 1 item", "     ▾ 0: 1 item", "▌        0: null")
	if got := tree.Path(tree.Cursor()); got != `.["a b"][0][0]` {
		t.Errorf("the path is %s", got)
	}
}

func TestEveryRowOfATreeIsItsValue(t *testing.T) {
	r := rand.New(rand.NewPCG(2, 2))
	var random func(depth int) string
	random = func(depth int) string {
		var items []string
		kind := r.IntN(3 - 2*(depth/4))
		for i := range r.IntN(4) * min(kind, 1) {
			items = append(items, map[int]string{2: fmt.Sprintf(`"k,%d]":`, i)}[kind]+random(depth+1))
		}
		return []string{[]string{"1e400", `"],\"}"`, "null"}[r.IntN(3)], "[" + strings.Join(items, " , ") + "]", "{" + strings.Join(items, ",") + " }"}[kind]
	}
	for range 500 {
		text := random(0)
		tree, row := treeOf(t, text), 0
		var compare func(*jsondoc.Node)
		compare = func(node *jsondoc.Node) {
			if got := tree.Value(row); string(got) != string(node.JSON()) || tree.Size(row) != len(node.Children) {
				t.Fatalf("row %d of %s is %s", row, text, got)
			}
			row++
			for _, child := range node.Children {
				compare(child)
			}
		}
		root, _ := jsondoc.Parse([]byte(text))
		compare(root)
	}
}

func TestALongTextIsWholeAndSearchableAcrossItsChunks(t *testing.T) {
	for _, unit := range []string{"x", "é", "a word ", "a line\n"} {
		text := strings.Repeat(unit, 3*chunkSize/len(unit)) + "end"
		at := chunkEnd(text)
		text = text[:at] + "NEEDLE" + text[at:]
		var doc Doc
		doc.Block(nil, text, Plain)
		var p Pager
		p.Set(doc)
		p.View(100, 5)
		if len(doc) < 3 || doc.String() != text+"\n" || !p.Find(strings.TrimPrefix(unit[len(unit)-1:], "\xa9")+"needle") {
			t.Errorf("%q: %d chunks, %d bytes of %d", unit, len(doc), len(doc.String()), len(text)+1)
		}
	}
}

func TestASearchStepsThroughEveryRow(t *testing.T) {
	var doc Doc
	doc.Block(nil, "hit 1\nmiss\nHIT 2", Plain)
	doc.Add(Plain("hit 3"))
	var p Pager
	p.Set(doc)
	p.View(20, 1)
	p.Find("hit")
	var got []string
	for _, direction := range []int{1, 1, 1, -1, -1} {
		p.next(direction)
		got = append(got, texts(p.View(20, 1))...)
	}
	if !slices.Equal(got, []string{"HIT 2", "hit 3", "hit 1", "hit 3", "HIT 2"}) {
		t.Errorf("got %q", got)
	}
}
