package ui

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/x/ansi"
)

func texts(lines []Line) []string {
	var all []string
	for _, line := range lines {
		all = append(all, strings.TrimRight(line.String(), " "))
	}
	return all
}

func TestWrapAndFitMeasureInCells(t *testing.T) {
	pieces := []string{"a", "word ", " ", "東京", "e\u0301", "─", "─\u0301", "✓", "🌊", "\x1b", "\t", strings.Repeat("x", 30)}
	r := rand.New(rand.NewPCG(1, 1))
	for range 2000 {
		var line Line
		for range r.IntN(25) {
			line = Join(line, []func(string) Line{Plain, Bad}[r.IntN(2)](pieces[r.IntN(len(pieces))]))
		}
		width := 2 + r.IntN(40)
		if got := ansi.StringWidthWc(line.Fit(width).String()); got != width {
			t.Fatalf("%q fitted to %d is %d wide", line, width, got)
		}
		rows := line.Wrap(width)
		if slices.ContainsFunc(rows, func(row Line) bool { return ansi.StringWidthWc(row.String()) > width }) ||
			strings.ReplaceAll(strings.Join(texts(rows), ""), " ", "") != strings.ReplaceAll(line.String(), " ", "") {
			t.Fatalf("%q wrapped to %d is %q", line, width, texts(rows))
		}
	}
}

func TestParagraphsHang(t *testing.T) {
	var doc Doc
	doc.Labelled(Plain("! "), Plain("one two three four"))
	doc.Block(nil, "  \"key\": \"a long value\"\r\n", JSON)
	doc.Field("A label", Plain("too wide to stand beside"))
	want := []string{"! one two three", "  four", `  "key": "a long`, `  value"`, "A label", "  too wide to", "  stand beside"}
	if got := texts(doc.Rows(16)); !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}

func TestPager(t *testing.T) {
	var doc Doc
	doc.Block(nil, "first\n"+strings.Repeat("0123456789", 3)+"NEEDLE\nlast", Plain)
	var p Pager
	shows := func(want ...string) {
		t.Helper()
		if got := texts(p.View(10, 2)); !slices.Equal(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	}
	p.Set(doc)
	shows("first", "0123456789")
	p.Find("needle")
	shows("NEEDLE", "last")
	p.Scroll(100)
	doc.Add(Plain("newer"))
	p.Set(doc)
	shows("last", "newer")
	p.Scroll(-1)
	doc.Add(Plain("newest"))
	p.Set(doc)
	shows("NEEDLE", "last")
	p.Set(Doc{{Text: Plain("first")}})
	shows("first")
}

func TestColumnsGiveWay(t *testing.T) {
	column := func(title string, width, least, spare int) Column[int] {
		return Column[int]{Title: title, Min: least, Spare: spare, Cell: func(int) Line { return Plain(strings.Repeat("x", width)) }}
	}
	table := Table[int, int]{Key: func(n int) int { return n }, Columns: []Column[int]{column("NAME", 20, 8, 0), column("KIND", 10, 0, 2), column("AGE", 3, 0, 1)}}
	if lines := (&Table[int, int]{Bare: true, Columns: table.Columns}).View(40, 5, true); len(lines) != 0 {
		t.Errorf("a table with no rows drew %q", texts(lines))
	}
	table.SetRows([]int{1})
	for width, want := range map[int]string{60: "NAME KIND AGE", 28: "NAME KIND AGE", 27: "NAME AGE", 15: "NAME"} {
		lines := table.View(width, 2, true)
		if got := strings.Join(strings.Fields(lines[0].String()), " "); got != want || lines[1].Width() != width {
			t.Errorf("at %d: %q", width, texts(lines))
		}
	}
}

type blank struct{ keys []Binding }

func (b *blank) Keys() []Binding      { return b.keys }
func (b *blank) View(int, int) []Line { return nil }

func TestAQuickKeyAfterEscIsTwoKeys(t *testing.T) {
	var pressed []string
	app := NewApp()
	app.Global = func() []Binding { return nil }
	note := func(key string) Binding { return Binding{Keys: key, Do: func() { pressed = append(pressed, key) }} }
	app.Push(&blank{[]Binding{note("esc"), note("j")}})
	if app.press(tea.KeyPressMsg{Code: 'j', Mod: tea.ModAlt}); !slices.Equal(pressed, []string{"esc", "j"}) {
		t.Errorf("got %q", pressed)
	}
}

func BenchmarkScrollALongLine(b *testing.B) {
	var p Pager
	var doc Doc
	doc.Block(nil, strings.Repeat(`{"key":"value"},`, 250_000), Plain)
	p.Set(doc)
	for p.View(200, 50); b.Loop(); {
		p.Scroll(1)
		p.View(200, 50)
	}
}
