package page

import (
	"cmp"
	"strings"

	"github.com/kelpie-tui/kelpie/inspector/mcp"
	"github.com/kelpie-tui/kelpie/internal/words"
	"github.com/kelpie-tui/kelpie/themes"
)

// Bypass is said whenever a quarantined workload is called.
const Bypass = "It is under quarantine. A port-forward bypasses network policies, so an answer here does not mean that it leaks."

// ToolColumns are the columns of a server's tools.
var ToolColumns = []Column[*mcp.Tool]{
	{"NAME", func(t *mcp.Tool) Badge { return plain(t.Name) }, 24, 0},
	{"ARGUMENTS", arguments, 16, 1},
	{"EFFECT", Effect, 0, 0},
	{"DESCRIPTION", func(t *mcp.Tool) Badge { return Badge{Word: words.Clip(t.Description, 100), Tone: themes.Dim} }, 20, 2},
}

// OddSchema is said of a tool whose arguments are marked in the list.
const OddSchema = "Its schema does not have the type object, which MCP requires. Other clients may refuse this tool."

func arguments(t *mcp.Tool) Badge {
	if t.Input.SaysObject() {
		return plain(cmp.Or(t.Input.Synopsis(), "-"))
	}
	return Badge{"!", strings.TrimSuffix("odd schema: "+t.Input.Synopsis(), ": "), themes.Warn}
}

// Effect returns what the server claims that a tool does.
func Effect(t *mcp.Tool) Badge {
	if t.ReadOnly {
		return plain(t.Effect())
	}
	return Badge{"!", t.Effect(), themes.Warn}
}
