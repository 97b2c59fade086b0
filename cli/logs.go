package cli

import (
	"cmp"
	"context"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/kelpie-tui/kelpie/backend/logs"
	"github.com/kelpie-tui/kelpie/ui"
	"github.com/kelpie-tui/kelpie/views/page"
)

func (e *env) logs() *cobra.Command {
	var choice logs.Choice
	var style page.LogStyle
	var follow, all bool
	var since time.Duration
	cmd := &cobra.Command{Use: "logs TARGET", Short: "Print the logs of a workload's pods, in the order of time", Args: takes(1, 1), Example: "  kelpie logs team1/weather --tail 20"}
	flags := cmd.Flags()
	flags.BoolVarP(&follow, "follow", "f", false, "go on, across new pods and restarts")
	flags.StringVarP(&choice.Container, "container", "c", "", "the container's `name` (default: the app's)")
	flags.BoolVar(&all, "all-containers", false, "the sidecar's and the others' too")
	flags.BoolVarP(&choice.Previous, "previous", "p", false, "the run before the last restart")
	choice.Lines = flags.Int("tail", 500, "at most this many past `lines` of each container; -1 for all")
	flags.DurationVar(&since, "since", 0, "only what is no older than this")
	flags.BoolVar(&style.Time, "timestamps", false, "put the time before each line")
	cmd.MarkFlagsMutuallyExclusive("container", "all-containers")
	return waits(cmd, time.Minute, func(ctx context.Context, args []string) error {
		cluster, w, err := e.workload(ctx, args[0], "", quick)
		if err != nil {
			return err
		}
		if style.Pod, style.Container = w.Replicas > 1, all; all {
			choice.Container = logs.AllContainers
		}
		if since > 0 {
			choice.Since = time.Now().Add(-since)
		}
		pods, err := w.OwnPods(ctx, cluster.Client)
		if err = cmp.Or(err, choice.Check(pods)); err != nil {
			return err
		} else if follow && !choice.Previous {
			ctx, stop := context.WithCancel(endless(ctx, cmd))
			defer stop()
			logs.Follow(ctx, cluster.Client, w.Spec, choice, func(line logs.Line) {
				if e.logLine(style, line); e.unread.Load() {
					stop()
				}
			})
			return nil
		}
		lines, err := logs.Read(ctx, cluster.Client, w.Spec, pods, choice)
		if err != nil && lines == nil {
			return err
		}
		printErr := e.print(lines, func() {
			doc := make(ui.Doc, len(lines))
			for i, line := range lines {
				doc[i] = style.Line(line)
			}
			_ = e.put(doc.String()) // it sets unread
		})
		if err != nil {
			return e.late(err)
		}
		return printErr
	})
}

func (e *env) logLine(style page.LogStyle, line logs.Line) {
	switch text := strings.TrimSuffix(ui.Doc{style.Line(line)}.String(), "\n"); {
	case line.Note:
		e.note(text)
	case e.format != "":
		_ = e.stream(line) // it sets unread
	default:
		e.say(text)
	}
}
