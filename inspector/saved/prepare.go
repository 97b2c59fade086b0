package saved

import (
	"cmp"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/kelpie-tui/kelpie/inspector/a2a"
	"github.com/kelpie-tui/kelpie/inspector/mcp"
	"github.com/kelpie-tui/kelpie/inspector/wire"
	"github.com/kelpie-tui/kelpie/internal/jsondoc"
	"github.com/kelpie-tui/kelpie/internal/secret"
)

// Prepared is a request with its variables filled in and its files read.
type Prepared struct {
	Target  string
	Header  http.Header
	Secrets []string // the values of the variables whose names say that they are secrets

	Message a2a.Message

	Name      string // of a tool or a prompt, or a URI
	Arguments jsontext.Value
	Answers   []mcp.Answer

	err error
}

var variable = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\$?\$\{\w+\}`) })

func (p *Prepared) text(text string) string {
	if strings.Contains(text, secret.Masked) {
		p.err = fmt.Errorf("it holds a masked secret (%s); write ${VARIABLE} in its place", secret.Masked)
	}
	return variable().ReplaceAllStringFunc(text, func(match string) string {
		if strings.HasPrefix(match, "$$") {
			return match[1:]
		}
		name := match[2 : len(match)-1]
		value := strings.TrimSpace(os.Getenv(name))
		if value == "" {
			p.err = fmt.Errorf("it needs the variable %s, which is not set; if that is meant as text, write $%s", name, match)
		} else if secret.Named(name) {
			p.Secrets = append(p.Secrets, value)
		}
		return value
	})
}

func (p *Prepared) data(node *jsondoc.Node) jsontext.Value {
	if node == nil {
		return nil
	}
	return mapStrings(node.JSON(), p.text).JSON()
}

// mapStrings returns a document with each of its strings changed, or nil for none.
func mapStrings(data jsontext.Value, change func(string) string) *jsondoc.Node {
	root, err := jsondoc.Parse(data)
	if err != nil {
		return nil
	}
	for node := range root.All() {
		if node.Kind == jsondoc.String {
			node.Text = change(node.Text)
		}
	}
	return root
}

// Prepare replaces each ${NAME} from the environment, and reads the files.
func (r *Request) Prepare() (*Prepared, error) {
	p := new(Prepared)
	var lines []string
	for name, value := range r.Headers {
		lines = append(lines, name+": "+p.text(value))
	}
	p.Target = p.text(r.Target)
	if _, use := r.Use(); use != nil {
		p.Name, p.Arguments = p.text(use.Name+use.URI), p.data(cmp.Or(use.Arguments, &jsondoc.Node{Kind: jsondoc.Object}))
		for _, answer := range use.Answers {
			p.Answers = append(p.Answers, mcp.Answer(mapStrings(answer.JSON(), p.text).Display()))
		}
	}
	p.Message = a2a.Message{Text: p.text(r.Send.Text), Metadata: p.data(r.Send.Metadata), Skill: r.Send.Skill}
	for _, data := range append([]*jsondoc.Node{r.Send.Data}, r.Send.DataParts...) {
		if data != nil {
			p.Message.Data = append(p.Message.Data, p.data(data))
		}
	}
	var files []string
	for _, name := range r.Send.Files {
		if name = p.text(name); !strings.Contains(name, "://") && !filepath.IsAbs(name) {
			name = filepath.Join(r.dir, filepath.FromSlash(name))
		}
		files = append(files, name)
	}
	if p.err != nil {
		return nil, p.err
	}
	var err error
	if p.Header, err = wire.ParseHeaders(lines); err != nil {
		return nil, err
	}
	return p, p.Message.Attach(files...)
}
