// Package evidence saves what is known of a workload to a folder, before a quarantine or a restart destroys it.
package evidence

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/kelpie-tui/kelpie/backend/fleet"
	"github.com/kelpie-tui/kelpie/backend/kube"
	"github.com/kelpie-tui/kelpie/backend/sweep"
	"github.com/kelpie-tui/kelpie/backend/target"
	"github.com/kelpie-tui/kelpie/internal/jsondoc"
	"github.com/kelpie-tui/kelpie/internal/safetext"
	"github.com/kelpie-tui/kelpie/internal/secret"
)

const maxLogLines, maxLogSize = 10_000, 8 << 20

// Folder is a saved incident folder.
type Folder struct {
	Path    string   `json:"path"`
	Files   []string `json:"files"`
	Missing []string `json:"missing"` // what could not be read, and why
}

// collector gathers the files in memory, as a secret found in one must be masked in all.
type collector struct {
	ctx    context.Context
	client *kube.Client
	wg     sync.WaitGroup

	mu      sync.Mutex
	files   map[string]string
	missing []string
	secrets secret.Values
}

// Save writes a new folder inside parent. Whatever cannot be read is listed in the summary, and stops nothing else.
func Save(ctx context.Context, c fleet.Cluster, name fleet.Name, parent string) (*Folder, error) {
	w, _, err := c.Find(ctx, name, fleet.Scope{Pods: true})
	if err != nil {
		return nil, err
	}
	col := &collector{ctx: ctx, client: c.Client, files: map[string]string{}}
	col.objects(w)
	col.wg.Go(func() { col.events(w) })
	for _, pod := range w.Pods {
		for _, container := range pod.Containers {
			col.wg.Go(func() { col.log(pod, container, false) })
			if pod.Restarts > 0 {
				col.wg.Go(func() { col.log(pod, container, true) })
			}
		}
	}
	if w.Type == fleet.Agent {
		w = col.cards(sweep.One(ctx, c, w, target.Options{}))
	}
	col.wg.Wait()
	slices.Sort(col.missing)

	now := time.Now().UTC()
	col.files["summary.md"] = summary(w, c.Context, now, col)
	return col.write(parent, fmt.Sprintf("kelpie-%s-%.80s-%s-", w.Namespace, w.Name, now.Format("20060102T150405Z")))
}

func (c *collector) add(name, text string, err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if err != nil {
		c.missing = append(c.missing, fmt.Sprintf("%s: %v", name, err))
	} else {
		c.files[name] = text
	}
}

func (c *collector) objects(w *fleet.Workload) {
	if w.PodsErr != nil {
		c.add("pods and logs", "", w.PodsErr)
	}
	refs, err := Related(c.ctx, c.client, w)
	if err != nil {
		c.add("services", "", err)
	}
	for _, ref := range refs {
		c.wg.Go(func() {
			text, err := c.object(ref)
			c.add(fmt.Sprintf("objects/%s-%s.yaml", strings.ToLower(ref.Kind), shorten(ref.Name)), text, err)
		})
	}
}

// shorten keeps both ends of a name that is too long for a file.
func shorten(name string) string {
	if len(name) <= 120 {
		return name
	}
	return name[:80] + "..." + name[len(name)-37:]
}

func (c *collector) object(ref kube.Ref) (string, error) {
	object, secrets, err := c.client.Manifest(c.ctx, ref)
	c.mu.Lock()
	defer c.mu.Unlock()
	c.secrets = append(c.secrets, secrets...)
	return object, err
}

// cards saves both copies and the verdicts, and returns the workload as the served card shows it.
func (c *collector) cards(result sweep.Result) *fleet.Workload {
	w := result.Workload
	if stored := w.Stored(); stored != nil {
		c.add("card-stored.json", jsondoc.Indent(stored.Card), nil)
	}
	if result.Err != nil {
		c.add(servedCard, "", result.Err)
	} else {
		c.add(servedCard, string(result.Served.Raw), nil)
	}
	verdicts, err := json.Marshal(result.Report(), jsontext.WithIndent("  "), jsontext.AllowInvalidUTF8(true))
	c.add("verdicts.json", safetext.JSON(string(verdicts))+"\n", err)
	return w
}

// servedCard is kept byte for byte but for secrets, so that `kelpie verify` can judge it again.
const servedCard = "card-served.json"

func (c *collector) events(w *fleet.Workload) {
	events, err := w.Events(c.ctx, c.client)
	var text strings.Builder
	for _, e := range events {
		fmt.Fprintf(&text, "%s  %-7s  %s  %s: %s\n", e.At.UTC().Format(time.RFC3339), e.Severity, e.Object, e.Reason, safetext.Line(e.Message))
	}
	c.add("events.txt", text.String(), err)
}

func (c *collector) log(pod *fleet.Pod, container string, previous bool) {
	name := fmt.Sprintf("logs/%s-%s%s.log", shorten(pod.Name), container, map[bool]string{true: "-previous"}[previous])
	stream, err := c.client.Logs(c.ctx, pod.Namespace, pod.Name, kube.LogOptions{Container: container, Previous: previous, Tail: maxLogLines})
	var text []byte
	if err == nil {
		defer stream.Close()
		text, err = io.ReadAll(io.LimitReader(stream, maxLogSize))
	}
	c.add(name, safetext.Text(string(text)), err)
}

func (c *collector) mask(text string) string { return secret.Scrub(c.secrets.Mask(text)) }

func (c *collector) write(parent, prefix string) (*Folder, error) {
	if err := os.MkdirAll(parent, 0o700); err != nil {
		return nil, err
	}
	path, err := os.MkdirTemp(parent, prefix)
	if err != nil {
		return nil, err
	}
	folder := &Folder{Path: path, Missing: c.missing}
	for name, text := range c.files {
		file := filepath.Join(path, filepath.FromSlash(name))
		if strings.HasPrefix(name, "card-") {
			text = c.secrets.Mask(text) // cards are public, and scrubbing by shape could break a signature
		} else if name != "summary.md" {
			text = c.mask(text)
		}
		if err := os.MkdirAll(filepath.Dir(file), 0o700); err != nil {
			return nil, err
		}
		if err := os.WriteFile(file, []byte(text), 0o600); err != nil {
			return nil, err
		}
		folder.Files = append(folder.Files, name)
	}
	slices.Sort(folder.Files)
	return folder, nil
}
