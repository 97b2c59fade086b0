package evidence

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/kelpie-tui/kelpie/backend/fleet"
	"github.com/kelpie-tui/kelpie/internal/safetext"
)

// literal makes remote text stay text in Markdown: no links, images, HTML or formatting.
var literal = strings.NewReplacer(`\`, `\\`, "`", "\\`", "*", `\*`, "_", `\_`, "[", `\[`, "]", `\]`, "<", `\<`, "|", `\|`, "http://", `http\://`, "https://", `https\://`)

func summary(w *fleet.Workload, context string, at time.Time, c *collector) string {
	var out strings.Builder
	section := func(title string, items ...string) {
		if len(items) > 0 {
			fmt.Fprintf(&out, "\n## %s\n\n", title)
		}
		for _, item := range items {
			// Masked first, as escaping would change a secret's spelling.
			fmt.Fprintf(&out, "- %s\n", literal.Replace(safetext.Line(c.mask(item))))
		}
	}
	fmt.Fprintf(&out, "# Evidence on %s\n", w.Key)
	section("Workload",
		fmt.Sprintf("Saved %s from context %s", at.Format(time.RFC3339), context),
		fmt.Sprintf("%s %s, UID %s, %d of %d pods ready", w.Type, w.Kind, w.UID, w.Ready, w.Replicas),
		"Service account "+w.ServiceAccount, "Images: "+strings.Join(w.Images, ", "))
	if s := w.Signature; w.Type == fleet.Agent {
		section("Signature: "+string(s.State), s.Why(), fmt.Sprintf("The operator: %s. kelpie: %s.", s.Operator.State, s.Kelpie), "Expected signer: "+s.Expected.String())
	}
	section("Network: "+string(w.Network.State), append([]string{w.Network.Why(w.Record)}, w.Network.StillAllowed()...)...)
	var pods []string
	for _, pod := range w.Pods {
		pods = append(pods, fmt.Sprintf("%s on node %s: %s, %d restarts", pod.Name, pod.Node, pod.Condition(), pod.Restarts))
	}
	section("Pods", pods...)
	section("Not saved", c.missing...)
	section("Files", slices.Sorted(maps.Keys(c.files))...)
	out.WriteString("\nSecrets are masked by name and by shape, which cannot find them all: read the logs before you share them.\n")
	return out.String()
}
