package sweep

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"

	"github.com/kelpie-tui/kelpie/backend/fleet"
	"github.com/kelpie-tui/kelpie/backend/kube"
	"github.com/kelpie-tui/kelpie/backend/target"
	"github.com/kelpie-tui/kelpie/card"
	"github.com/kelpie-tui/kelpie/internal/words"
)

// Group is the cards that fail for one cause.
type Group struct {
	Cause     card.Cause
	Since     time.Time // when the first of them began to fail, if that is recorded
	Workloads []*fleet.Workload
}

// Groups sorts the failed cards by cause, the most common first.
func Groups(workloads []*fleet.Workload) []*Group {
	var groups []*Group
	for _, w := range fleet.Failed(workloads) {
		cause, since := w.Signature.Cause(), w.Signature.Since
		i := slices.IndexFunc(groups, func(g *Group) bool { return g.Cause == cause })
		if i < 0 {
			i, groups = len(groups), append(groups, &Group{Cause: cause})
		}
		group := groups[i]
		if group.Workloads = append(group.Workloads, w); group.Since.IsZero() || !since.IsZero() && since.Before(group.Since) {
			group.Since = since
		}
	}
	slices.SortStableFunc(groups, func(a, b *Group) int { return len(b.Workloads) - len(a.Workloads) })
	return groups
}

// CommonCause returns a warning when most of the judged cards fail for one cause, and "" otherwise.
func CommonCause(workloads []*fleet.Workload) string {
	const several = 3
	judged := 0
	for _, w := range workloads {
		if state := w.Signature.State; state != card.Unchecked && state != card.Unsigned {
			judged++
		}
	}
	groups := Groups(workloads)
	if len(groups) == 0 || len(groups[0].Workloads) < several || 2*len(groups[0].Workloads) <= judged {
		return ""
	}
	suspect := map[card.Cause]string{
		card.Untrusted: "the trust bundle", card.OtherDomain: "the trust domain", card.NotYetValid: "the clocks",
		card.OtherWorkload: "whether one signer is meant to sign for all",
	}[groups[0].Cause]
	return fmt.Sprintf("%d of %d signed cards fail for one cause (%s), so it is probably not the agents: check %s first.",
		len(groups[0].Workloads), judged, groups[0].Cause, cmp.Or(suspect, "the platform's signing set-up"))
}

// ImageChange is when a workload began to run its present images.
type ImageChange struct {
	At   time.Time `json:"at"`
	From []string  `json:"from"` // none when it has had no others, as far as its history goes
	To   []string  `json:"to"`
}

// revision is a ReplicaSet or a ControllerRevision.
type revision struct {
	kube.Meta `json:"metadata"`
	Spec      templated `json:"spec"`
	Data      struct {
		Spec templated `json:"spec"`
	} `json:"data"`
	Revision int `json:"revision"`
}

type templated struct {
	Template corev1.PodTemplateSpec `json:"template"`
}

// ImageChanges returns the last image change of each workload whose history can be read.
func ImageChanges(ctx context.Context, c *kube.Client, workloads []*fleet.Workload) map[fleet.Key]*ImageChange {
	changes := make([]*ImageChange, len(workloads))
	var group errgroup.Group
	group.SetLimit(target.Concurrency)
	for i, w := range workloads {
		group.Go(func() error {
			changes[i] = lastImageChange(ctx, c, w.Spec)
			return nil
		})
	}
	_ = group.Wait()
	byKey := map[fleet.Key]*ImageChange{}
	for i, w := range workloads {
		byKey[w.Key] = changes[i]
	}
	return byKey
}

func lastImageChange(ctx context.Context, c *kube.Client, w *fleet.Spec) *ImageChange {
	plural, kept := map[string]string{kube.Deployments.Kind: "replicasets", kube.StatefulSets.Kind: "controllerrevisions"}[w.Kind]
	if !kept {
		return nil
	}
	history, err := kube.List[revision](ctx, c, kube.Resource{Group: "apps", Version: "v1", Plural: plural}.In(w.Namespace).Labelled(w.Selector.String()))
	if err != nil {
		return nil
	}
	number := func(r *revision) int {
		n, _ := strconv.Atoi(r.Annotations["deployment.kubernetes.io/revision"])
		return max(n, r.Revision)
	}
	slices.SortFunc(history, func(a, b *revision) int { return number(b) - number(a) })
	var change *ImageChange
	for _, r := range history {
		var images []string
		for _, container := range append(r.Spec.Template.Spec.Containers, r.Data.Spec.Template.Spec.Containers...) {
			images = append(images, container.Image)
		}
		if change != nil && !slices.Equal(images, change.To) {
			change.From = images
			break
		}
		change = &ImageChange{At: r.Created, To: images}
	}
	return change
}

func (c *ImageChange) String() string {
	switch {
	case c == nil:
		return "no image history"
	case len(c.From) == 0:
		return "same image for " + words.Span(time.Since(c.At))
	}
	return fmt.Sprintf("image changed %s, from %s to %s", words.Ago(c.At), words.List(c.From), words.List(c.To))
}
