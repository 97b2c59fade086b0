package cli

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"text/tabwriter"

	"github.com/charmbracelet/colorprofile"
	"github.com/charmbracelet/x/term"
	"github.com/go-json-experiment/json"

	"github.com/kelpie-tui/kelpie/internal/jsondoc"
	"github.com/kelpie-tui/kelpie/internal/safetext"
	"github.com/kelpie-tui/kelpie/themes"
	"github.com/kelpie-tui/kelpie/ui"
	"github.com/kelpie-tui/kelpie/views/page"
)

// format is the value of -o.
type format string

const text, asJSON, asYAML format = "", "json", "yaml"

func (f *format) String() string { return string(*f) }
func (f *format) Type() string   { return "format" }

func (f *format) Set(value string) error {
	if err := oneOf("a format", value, string(asJSON), string(asYAML)); err != nil {
		return err
	}
	*f = format(value)
	return nil
}

// print writes value in the format that -o names, or else calls asText.
func (e *env) print(value any, asText func()) error {
	if e.format != text {
		return e.encode(value)
	}
	asText()
	return nil
}

func (e *env) encode(value any) error { return e.encodeWith(value, true) }

// stream writes one of a series of values: a line of JSON, or a document of YAML.
func (e *env) stream(value any) error {
	if e.format == asYAML {
		e.say("---")
	}
	return e.encodeWith(value, false)
}

// maxIndented is more JSON than anyone reads by eye. Indenting it would take several copies.
const maxIndented = 16 << 20

func (e *env) encodeWith(value any, indent bool) error {
	var compact strings.Builder
	if err := json.MarshalWrite(&compact, value, jsondoc.Lenient, json.Deterministic(true)); err != nil {
		return err
	}
	switch {
	case e.format == asYAML:
		out, err := jsondoc.ToYAML([]byte(compact.String()))
		if err != nil {
			return err
		}
		return e.put(out)
	case indent && compact.Len() <= maxIndented:
		return e.put(safetext.JSON(jsondoc.Indent([]byte(compact.String()))) + "\n")
	}
	compact.WriteByte('\n')
	return e.put(safetext.JSON(compact.String()))
}

func (e *env) put(text string) error {
	_, err := io.WriteString(e.stdout, text)
	e.unread.Store(err != nil)
	return err
}

// say writes a result to stdout, and note writes progress to stderr.
func (e *env) say(text string) { e.write(text + "\n") }

func (e *env) note(text string) {
	if e.midLine.Load() && sameFile(e.stdout, e.stderr) {
		e.endLine()
	}
	fmt.Fprintln(e.stderr, safetext.Text(text))
}

// progress returns functions that write over one line of stderr, and erase it, if that is a terminal.
func (e *env) progress() (show func(string), erase func()) {
	_, watched := terminalWidth(e.stderr)
	show = func(text string) {
		if watched {
			fmt.Fprint(e.stderr, "\r"+text+"\x1b[K")
		}
	}
	return show, func() { show("") }
}

// write is say for a piece of a line.
func (e *env) write(text string) {
	e.midLine.Store(!strings.HasSuffix(text, "\n"))
	_ = e.put(safetext.Text(text)) // it sets unread
}

func (e *env) endLine() {
	if e.midLine.Swap(false) {
		fmt.Fprintln(e.stdout)
	}
}

func sameFile(a, b io.Writer) bool {
	stat := func(w io.Writer) (info os.FileInfo) {
		if file, ok := w.(*os.File); ok {
			info, _ = file.Stat() // without it, they are not the same
		}
		return info
	}
	return os.SameFile(stat(a), stat(b))
}

func terminalWidth(stream any) (width int, ok bool) {
	file, ok := stream.(*os.File)
	if !ok || !term.IsTerminal(file.Fd()) {
		return 0, false
	}
	width, _, _ = term.GetSize(file.Fd()) // 0 if the terminal does not say
	return width, true
}

// show writes a document: wrapped and in colour to a terminal, and plain to anything else.
func show(w io.Writer, doc ui.Doc) {
	width, _ := terminalWidth(w)
	if width == 0 {
		fmt.Fprint(w, doc.String())
		return
	}
	var out strings.Builder
	theme := themes.Palette{}.Theme(nil, true)
	for _, row := range doc.Rows(min(width, 120)) {
		out.WriteString(row.Render(theme) + "\n")
	}
	fmt.Fprint(&colorprofile.Writer{Forward: w, Profile: colorprofile.Env(os.Environ())}, out.String())
}

// table writes rows in aligned columns, in words only.
func table[T any](w io.Writer, columns []page.Column[T], rows []T, heading bool) {
	buffered := bufio.NewWriter(w)
	defer buffered.Flush()
	aligned := tabwriter.NewWriter(buffered, 0, 0, 3, ' ', 0)
	defer aligned.Flush()
	line := func(cell func(page.Column[T]) string) {
		cells := make([]string, len(columns))
		for i, column := range columns {
			cells[i] = safetext.Line(cell(column))
		}
		fmt.Fprintln(aligned, strings.Join(cells, "\t"))
	}
	if heading {
		line(func(c page.Column[T]) string { return c.Title })
	}
	for _, row := range rows {
		line(func(c page.Column[T]) string { return c.Badge(row).Bare() })
	}
}

// confirm asks on the terminal before a write. Anything but yes is an error.
func (e *env) confirm(ctx context.Context, question string) error {
	if _, ok := terminalWidth(e.stdin); !ok {
		return errors.New("there is no terminal to confirm on, so nothing was changed; add --yes")
	}
	fmt.Fprint(e.stderr, safetext.Line(question)+" [y/N] ")
	typed := make(chan string, 1)
	go func() {
		line, _ := bufio.NewReader(e.stdin).ReadString('\n') // no line is no yes
		typed <- strings.ToLower(strings.TrimSpace(line))
	}()
	select {
	case line := <-typed:
		if line == "y" || line == "yes" {
			return nil
		}
	case <-ctx.Done():
		e.note("")
	}
	return errors.New("not confirmed, so nothing was changed")
}
