package page

import (
	"cmp"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/kelpie-tui/kelpie/backend/traffic"
	"github.com/kelpie-tui/kelpie/internal/words"
	"github.com/kelpie-tui/kelpie/themes"
	"github.com/kelpie-tui/kelpie/ui"
)

func callStatus(c traffic.Call) Badge {
	switch status := strconv.Itoa(c.Status); {
	case c.Denied != "":
		return Badge{"×", pick(c.Status == 0, "", status+" ") + c.Denied, themes.Bad}
	case c.Status == 0:
		return dim("not recorded")
	case c.Status >= http.StatusBadRequest:
		return Badge{"×", status, themes.Bad}
	default:
		return Badge{"✓", status, themes.Good}
	}
}

// CallColumns are the columns of a sidecar's traffic.
var CallColumns = []Column[traffic.Call]{
	{"TIME", func(c traffic.Call) Badge { return dim(c.At.Local().Format(time.TimeOnly)) }, 0, 0},
	{"WAY", func(c traffic.Call) Badge {
		return Badge{Glyph: pick(c.Direction == "inbound", "←", "→"), Word: strings.TrimSuffix(c.Direction, "bound")}
	}, 0, 0},
	{"USER", func(c traffic.Call) Badge { return plain(cmp.Or(words.Clip(c.User, 40), "-")) }, 8, 0},
	{"ADDRESS", func(c traffic.Call) Badge { return plain(words.Clip(c.Host+c.Path, 100)) }, 16, 0},
	{"METHOD", func(c traffic.Call) Badge { return dim(cmp.Or(words.Clip(c.Method, 60), "-")) }, 12, 2},
	{"STATUS", callStatus, 14, 0},
	{"TOOK", func(c traffic.Call) Badge {
		if c.TookMs == nil {
			return none
		}
		return dim(millis(*c.TookMs))
	}, 0, 1},
}

// Denials sums up the calls that were turned away.
func Denials(t traffic.Traffic) ui.Line {
	line := ui.Dim(pick(len(t.Calls) > 0, "None of these calls was denied.", ""))
	for i, d := range t.Denials {
		if i == 0 {
			line = ui.Dim("Denied")
		}
		line = ui.Spaced(2, line, ui.Join(ui.Bad(fmt.Sprintf("× %d %s", d.Count, d.Reason)), ui.Dim(" "+d.Direction)))
	}
	return ui.Spaced(2, line, ui.Warn(pick(t.Unread > 0, "! "+words.Count(t.Unread, "older session")+" not read", "")))
}

// Call says more about one, but not what was said in it.
func Call(c traffic.Call) (doc ui.Doc) {
	if c.Detail != "" {
		doc.Labelled(callStatus(c).Mark(), ui.Plain(words.Sentence(c.Detail)))
	}
	doc.Labelled(ui.Spaces(2), ui.Spaced(2, ui.Plain(c.Method), ui.Plain(c.Host+c.Path), ui.Dim("in "+c.Pod)))
	return doc
}
