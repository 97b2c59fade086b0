package page

import (
	"cmp"
	"strconv"
	"strings"

	"github.com/kelpie-tui/kelpie/backend/fleet"
	"github.com/kelpie-tui/kelpie/backend/logs"
	"github.com/kelpie-tui/kelpie/backend/rollout"
	"github.com/kelpie-tui/kelpie/internal/secret"
	"github.com/kelpie-tui/kelpie/internal/words"
	"github.com/kelpie-tui/kelpie/themes"
	"github.com/kelpie-tui/kelpie/ui"
)

// Container is a row of the list of pods.
type Container struct {
	fleet.Container
	Pod *fleet.Pod
}

// Containers returns those of all the pods.
func Containers(pods []*fleet.Pod) (all []Container) {
	for _, pod := range pods {
		for _, c := range pod.States {
			all = append(all, Container{c, pod})
		}
	}
	return all
}

func (c Container) state() Badge {
	switch {
	case c.Pod.Terminating:
		return Badge{"…", c.Pod.Status, themes.Dim}
	case strings.HasSuffix(c.State, "(exit 0)"):
		return Badge{"○", c.State, themes.Dim}
	case c.State == "Running" && c.Ready:
		return Badge{"✓", c.State, themes.Good}
	case c.State == "Running":
		return Badge{"!", "Not ready", themes.Warn}
	case c.State == "Pending":
		return Badge{"!", c.Pod.Status, themes.Warn}
	case c.State == "ContainerCreating" || c.State == "PodInitializing":
		return Badge{"…", c.State, themes.Warn}
	}
	return Badge{"×", c.State, themes.Bad}
}

// ContainerColumns are the columns of the list of pods.
var ContainerColumns = []Column[Container]{
	{"POD", func(c Container) Badge { return plain(c.Pod.Name) }, 32, 0},
	{"CONTAINER", func(c Container) Badge { return plain(c.Name + map[bool]string{true: " (init)"}[c.Init]) }, 10, 0},
	{"STATE", Container.state, 0, 0},
	{"RESTARTS", func(c Container) Badge {
		return Badge{Word: strconv.Itoa(c.Restarts), Tone: map[bool]themes.Tone{true: themes.Warn}[c.Restarts > 0]}
	}, 0, 0},
	{"LAST RUN", func(c Container) Badge { return dim(cmp.Or(c.Last, "-")) }, 0, 2},
	{"NODE", func(c Container) Badge { return dim(cmp.Or(c.Pod.Node, "-")) }, 12, 3},
	{"AGE", func(c Container) Badge { return Age(c.Pod.Created) }, 0, 1},
}

// Detail says more about the container.
func (c Container) Detail() (doc ui.Doc) {
	if message := cmp.Or(c.Message, c.Pod.Message); message != "" && !c.Ready {
		doc.Labelled(c.state().Mark(), ui.Plain(words.Sentence(secret.Scrub(message))))
	}
	doc.Field("Last run", ui.Plain(c.Last))
	doc.Field("Image", ui.Plain(c.Image))
	doc.Field("Node", ui.Plain(c.Pod.Node))
	return doc
}

// EventColumns are the columns of the list of events.
var EventColumns = []Column[*fleet.Event]{
	{"AGE", func(e *fleet.Event) Badge { return Age(e.At) }, 0, 0},
	{"REASON", func(e *fleet.Event) Badge {
		if e.Severity == "Warning" {
			return Badge{"!", e.Reason, themes.Warn}
		}
		return plain(e.Reason)
	}, 12, 0},
	{"COUNT", func(e *fleet.Event) Badge { return dim(strconv.Itoa(e.Count)) }, 0, 1},
	{"OBJECT", func(e *fleet.Event) Badge { return dim(e.Object) }, 30, 2},
	{"MESSAGE", func(e *fleet.Event) Badge { return plain(words.Clip(e.Message, 200)) }, 30, 0},
}

var levelTones = map[logs.Level]themes.Tone{logs.Error: themes.Bad, logs.Warning: themes.Warn}

// podSuffix is what tells a workload's pods apart.
func podSuffix(name string) string { return name[strings.LastIndexByte(name, '-')+1:] }

// LogStyle is what stands before each line of a log.
type LogStyle struct{ Time, Pod, Container bool }

// Line lays out one.
func (s LogStyle) Line(line logs.Line) ui.Paragraph {
	var label string
	if s.Time {
		label = line.At.Local().Format("15:04:05.000 ")
	}
	if s.Pod && line.Pod != "" {
		label += podSuffix(line.Pod) + " "
	}
	if s.Container && line.Container != "" {
		label += line.Container + " "
	}
	if line.Note {
		return ui.Paragraph{Label: ui.Dim(label), Text: ui.Accent("── " + words.Sentence(line.Text))}
	}
	return ui.Paragraph{Label: ui.Dim(label), Text: ui.Toned(levelTones[logs.LevelOf(line.Text)], strings.ReplaceAll(line.Text, "\t", "    "))}
}

// Change lays out a restart or a scaling.
func Change(ch *rollout.Change) (doc ui.Doc) {
	doc.Add(ui.Plain(words.Sentence(ch.Description)), ui.Good("  ✓ dry run"))
	for _, caveat := range ch.Caveats {
		Caution(&doc, caveat)
	}
	return doc
}
