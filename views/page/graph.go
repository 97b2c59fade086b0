package page

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/kelpie-tui/kelpie/backend/fleet"
	"github.com/kelpie-tui/kelpie/backend/wiring"
	"github.com/kelpie-tui/kelpie/card"
	"github.com/kelpie-tui/kelpie/internal/words"
	"github.com/kelpie-tui/kelpie/themes"
	"github.com/kelpie-tui/kelpie/ui"
)

// Branch is one line of the map.
type Branch struct {
	wiring.Link
	Place   BranchPlace
	Role    string
	Relayed bool // of a caller: it calls through the gateway
	twig    string
	note    string
}

// BranchPlace tells a Branch from all others.
type BranchPlace struct {
	workload fleet.Key // of the root
	name     string    // or else its name
	line     int       // 0 for the root
}

// IsRoot reports whether the branches that follow hang from this one.
func (b Branch) IsRoot() bool { return b.Place.line == 0 }

func linkTo(w *fleet.Workload) wiring.Link { return wiring.Link{End: wiring.Workload, Workload: w} }

func roleOf(link wiring.Link) string {
	if link.End == wiring.Gateway {
		return "gateway"
	} else if link.Workload != nil {
		return string(link.Workload.Type)
	}
	return string(fleet.Tool)
}

// grow draws the twigs. What the gateway serves hangs from the link before it.
func grow(tree []Branch) []Branch {
	var place BranchPlace
	var more, moreInner bool
	if w := tree[0].Workload; w != nil {
		place.workload = w.Key
	} else {
		place.name = cmp.Or(tree[0].Service, tree[0].Name())
	}
	for i := len(tree) - 1; i >= 0; i-- {
		b := &tree[i]
		place.line = i
		switch b.Place = place; {
		case i == 0:
		case b.Through:
			b.twig, moreInner = pick(more, "│  ", "   ")+pick(moreInner, "├─ ", "└─ "), true
		default:
			b.twig, more, moreInner = pick(more, "├─ ", "└─ "), true, false
		}
	}
	return tree
}

func pick(condition bool, yes, no string) string {
	if condition {
		return yes
	}
	return no
}

// calls returns an agent, and below it what it calls.
func calls(a *wiring.Agent) []Branch {
	tree := make([]Branch, 1, 2+len(a.Tools))
	tree[0] = Branch{Link: linkTo(a.Workload), Role: string(fleet.Agent)}
	for _, link := range a.Tools {
		tree = append(tree, Branch{Link: link, Role: roleOf(link)})
	}
	if a.Model != nil {
		tree = append(tree, Branch{Link: *a.Model, Role: "model", note: a.ModelName})
	} else if a.ModelName != "" {
		tree = append(tree, Branch{Link: wiring.Link{URL: a.ModelName, End: wiring.Unknown, Why: "it names no " + fleet.ModelURLVariable}, Role: "model"})
	}
	return grow(tree)
}

// callers returns a tool or a model, and below it who calls it.
func callers(d *wiring.Dependency) []Branch {
	tree := []Branch{{Link: d.Link, Role: pick(d.IsModel, "model", roleOf(d.Link)), note: pick(d.Users == nil, "no agent in view names it", "")}}
	tree[0].Through, tree[0].From = false, pick(d.Workload == nil && d.URL == "", d.From, "")
	for _, user := range d.Users {
		tree = append(tree, Branch{Link: linkTo(user.Workload), Role: string(fleet.Agent), Relayed: user.Through})
	}
	return grow(tree)
}

// State says where the branch leads, and how that is doing.
func (b Branch) State() Badge {
	switch w := b.Workload; {
	case w != nil && w.Record != nil:
		return Network(w.Network)
	case w != nil && w.Signature.State == card.Failed:
		return Badge{"×", "card failed", themes.Bad}
	case w != nil && w.Ready == 0:
		return Badge{"!", "no ready pod", themes.Warn}
	case w != nil:
		return dim(Ready(w).Word + " ready")
	case b.End == wiring.Nowhere:
		return Badge{"×", "nowhere", themes.Bad}
	case b.End == wiring.External:
		return Badge{"→", "outside", themes.Accent}
	case b.End == wiring.Unknown:
		return Badge{"?", "unknown", themes.Warn}
	case b.End == wiring.Local:
		return dim("in its own pod")
	case b.End == "":
		return loading
	}
	return dim("in the cluster")
}

// Faulty reports whether the branch is marked as in trouble.
func (b Branch) Faulty() bool {
	return b.Trouble() != "" || b.Workload != nil && b.Workload.Alarming()
}

// Remark is what else there is to say of it.
func (b Branch) Remark() string {
	parts := []string{b.note, pick(b.Relayed, "through the gateway", ""), b.Why, pick(b.From != "" && !b.Through && b.From != b.Name() && !strings.Contains(b.Why, b.From), "from the "+b.From, "")}
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), "; ")
}

// BranchColumns are the columns of the map.
var BranchColumns = []Column[Branch]{
	{"NAME", func(b Branch) Badge {
		return Badge{Word: b.twig + b.Name(), Tone: map[bool]themes.Tone{true: themes.Bold}[b.IsRoot()]}
	}, 30, 0},
	{"ROLE", func(b Branch) Badge { return dim(b.Role) }, 0, 0},
	{"STATE", Branch.State, 0, 0},
	{"NOTE", func(b Branch) Badge { return dim(b.Remark()) }, 14, 1},
}

// Detail says more about the branch.
func (b Branch) Detail() (doc ui.Doc) {
	if text := cmp.Or(b.Remark(), b.Trouble(), pick(b.End == wiring.External, "it is outside the cluster", "")); text != "" {
		doc.Labelled(b.State().Mark(), ui.Plain(words.Sentence(text)))
	}
	if b.URL != "" {
		doc.Labelled(ui.Spaces(2), ui.Dim(b.URL))
	}
	if b.Workload != nil {
		doc = append(doc, Why(b.Workload, true)...)
	}
	return doc
}

// Tree is the lines of the map that hang together.
type Tree []Branch

// Passes reports whether the root passes a filter. A plain word may also be in a branch's name.
func (t Tree) Passes(filter *fleet.Filter) bool {
	return filter.Passes(t[0].Workload, func(yield func(string) bool) {
		for _, b := range t {
			if !yield(b.Name()) {
				return
			}
		}
	})
}

// Map returns each agent's tree, or in reverse, each tool's and model's. only, unless it is nil, is the one root that is wanted.
func Map(agents []*wiring.Agent, workloads []*fleet.Workload, reverse bool, only *fleet.Key) (trees []Tree) {
	wanted := func(w *fleet.Workload) bool { return only == nil || w != nil && w.Key == *only }
	if !reverse {
		for _, a := range agents {
			if wanted(a.Workload) {
				trees = append(trees, calls(a))
			}
		}
		return trees
	}
	for _, d := range wiring.Reverse(agents, workloads) {
		if wanted(d.Workload) {
			trees = append(trees, callers(d))
		}
	}
	return trees
}

// Mermaid returns the trees as a flowchart. Its arrows go from the caller either way.
func Mermaid(trees []Tree, reverse bool) string {
	var out strings.Builder
	out.WriteString("flowchart LR\n")
	ids, drawn := map[string]string{}, map[string]bool{}
	node := func(b Branch) string {
		key := cmp.Or(b.Service, b.Name())
		if b.Workload != nil {
			key = b.Workload.Path()
		}
		if ids[key] == "" {
			ids[key] = "n" + strconv.Itoa(len(ids))
			label := mermaidText(b.Name())
			if state := b.State(); state.Glyph != "" {
				label += "<br>" + state.Glyph + " " + state.Word
			}
			shape := cmp.Or(map[string]string{"agent": `(["%s"])`, "model": `[("%s")]`, "gateway": `{{"%s"}}`}[b.Role], `["%s"]`)
			fmt.Fprintf(&out, "  %s"+shape+"%s\n", ids[key], label, pick(b.Faulty(), ":::fault", ""))
		}
		return ids[key]
	}
	for _, tree := range trees {
		root := node(tree[0])
		var gateway string
		for _, b := range tree[1:] {
			from, to := pick(b.Through, gateway, root), node(b)
			if reverse {
				from, to = to, from
			} else if !b.Through {
				gateway = to
			}
			if edge := "  " + from + " --> " + to + "\n"; !drawn[edge] {
				drawn[edge] = true
				out.WriteString(edge)
			}
		}
	}
	return out.String() + "  classDef fault stroke:#d33,stroke-width:2px"
}

// mermaidText writes whatever could be syntax or HTML as an entity.
func mermaidText(text string) string {
	var out strings.Builder
	for _, r := range text {
		if unicode.IsLetter(r) || unicode.IsDigit(r) || strings.ContainsRune(" ./-:,", r) {
			out.WriteRune(r)
		} else {
			fmt.Fprintf(&out, "#%d;", r)
		}
	}
	return out.String()
}
