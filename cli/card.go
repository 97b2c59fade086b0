package cli

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/spf13/cobra"

	"github.com/kelpie-tui/kelpie/backend/fleet"
	"github.com/kelpie-tui/kelpie/backend/sweep"
	"github.com/kelpie-tui/kelpie/card"
	"github.com/kelpie-tui/kelpie/ui"
	"github.com/kelpie-tui/kelpie/views/page"
)

type cardOutput struct {
	*card.Card
	Source    string             `json:"source"`
	Stored    bool               `json:"stored"`
	Signature *signatureRow      `json:"signature,omitzero"`
	Diff      *[]card.Difference `json:"diff,omitzero"`
	Document  jsontext.Value     `json:"card,omitzero"`

	lead ui.Doc
}

func (e *env) card() *cobra.Command {
	var stored, diff, extended bool
	var talk talkFlags
	cmd := &cobra.Command{
		Use: "card TARGET|FILE|-", Short: "Show an agent's card, and what is wrong with it", Args: takes(1, 1),
		Long:    "Show the card that an agent serves, and what is wrong with it. It exits 1 only if the card is not JSON.",
		Example: "  kelpie card team1/weather\n  kelpie card team2/invoice-reader --diff\n  kelpie card agent-card.json",
	}
	cmd.Flags().BoolVar(&stored, "stored", false, "show the operator's copy, without calling the agent")
	cmd.Flags().BoolVar(&diff, "diff", false, "show how the served card differs from the operator's copy")
	cmd.Flags().BoolVar(&extended, "extended", false, "show the card that the agent gives to callers whom it knows")
	cmd.MarkFlagsMutuallyExclusive("stored", "diff", "extended")
	talk.choiceFlags.add(cmd)
	e.headerFlag(cmd)
	e.trustFlags(cmd)
	return waits(cmd, 30*time.Second, func(ctx context.Context, args []string) (err error) {
		var out cardOutput
		switch {
		case extended:
			err = e.talk(ctx, args[0], &talk, func(a *agent) (err error) {
				out.Source = "its extended card, by " + a.target.Via()
				out.Card, err = a.ExtendedCard(ctx)
				return err
			})
		case !e.isLoose(args[0]):
			out, err = e.workloadCard(ctx, args[0], stored, diff)
		case stored || diff:
			err = errors.New("--stored and --diff need a workload, as only that has a stored copy")
		default:
			out.Card, out.Source, err = e.looseCard(ctx, args[0], true)
		}
		if err != nil {
			return err
		}
		if out.IsJSON() {
			out.Document = out.Raw
		}
		return answer(out.IsJSON(), e.print(out, func() {
			if out.Diff != nil {
				show(e.stdout, page.Diff(*out.Diff))
				return
			}
			doc := append(out.lead, page.Card(out.Card, out.Stored)...) //nolint:gocritic // lead is not used again
			doc.Add()
			doc.Add(ui.Dim("From " + out.Source + "."))
			show(e.stdout, doc)
		}))
	})
}

func (e *env) workloadCard(ctx context.Context, arg string, stored, diff bool) (out cardOutput, err error) {
	s, err := e.find(ctx, arg, fleet.Agent, fleet.Scope{NoPolicies: true})
	if err != nil {
		return out, err
	}
	w := s.workload
	report := w.Stored()
	switch {
	case (stored || diff) && report == nil:
		return out, fmt.Errorf("the operator has stored no card for %s that kelpie can read", w.Key)
	case stored:
		out.Card, _ = card.Parse(report.Card) // the API server keeps only JSON
		out.Source, out.Stored, out.Problems = report.Ref.String(), true, nil
	default:
		result := sweep.One(ctx, s.keys.Cluster, w, s.options)
		if result.Err != nil && report != nil {
			return out, fmt.Errorf("%w; --stored shows the operator's copy", result.Err)
		} else if result.Err != nil {
			return out, result.Err
		}
		w, out.Card, out.Source = result.Workload, result.Served.Shown(), result.Served.URL.Path+", by "+result.Via
		if differences, _ := result.Diff(); diff {
			out.Diff = &differences
		}
	}
	out.Signature = new(rowOf(w).Signature)
	out.lead = ui.Doc{page.Conclusion(w), {}}
	return out, nil
}
