package page

import (
	"slices"

	"github.com/kelpie-tui/kelpie/backend/fleet"
	"github.com/kelpie-tui/kelpie/backend/quarantine"
	"github.com/kelpie-tui/kelpie/internal/words"
	"github.com/kelpie-tui/kelpie/themes"
	"github.com/kelpie-tui/kelpie/ui"
)

var outcomes = map[quarantine.Outcome]Badge{
	quarantine.Planned: {"›", "", themes.Accent},
	quarantine.Done:    {"✓", "", themes.Good},
	quarantine.InPlace: {"=", "", themes.Dim},
	quarantine.Skipped: {"!", "Skipped: ", themes.Warn},
	quarantine.Failed:  {"×", "", themes.Bad},
}

// Results lays out the forecasts or the results of quarantines, or of releases. What they share is said once, at the end.
func Results(results []*quarantine.Result, releasing bool) ui.Doc {
	var doc ui.Doc
	var common []string
	if len(results) > 1 {
		common = slices.DeleteFunc(slices.Clone(results[0].Caveats), func(caveat string) bool {
			return slices.ContainsFunc(results, func(r *quarantine.Result) bool { return !slices.Contains(r.Caveats, caveat) })
		})
		var names []string
		for _, r := range results {
			names = append(names, r.Key().String())
		}
		doc.Field("Workloads", ui.Bold(words.List(names)))
	}
	for _, r := range results {
		if len(results) > 1 {
			doc.Heading(r.Key().String())
		}
		if releasing {
			released(&doc, r)
		} else {
			isolated(&doc, r)
		}
		steps(&doc, r)
		doc.Field("Pods", ui.Plain(words.Some(r.Pods, 3)))
		doc.Field("Used by", ui.Warn(words.Some(r.Dependents, 6)))
		caveats(&doc, slices.DeleteFunc(slices.Clone(r.Caveats), func(caveat string) bool { return slices.Contains(common, caveat) }))
	}
	if len(common) > 0 {
		doc.Heading("For all of them")
		caveats(&doc, common)
	}
	return doc
}

func caveats(doc *ui.Doc, all []string) {
	label := "Mind"
	for _, caveat := range all {
		doc.Labelled(ui.Join(ui.Label(label), ui.Warn("! ")), ui.Plain(caveat))
		label = ""
	}
}

func isolated(doc *ui.Doc, r *quarantine.Result) {
	if r.Error != "" {
		doc.Field(map[bool]string{true: "Refused", false: "Failed"}[r.DryRun], ui.Bad("× "), ui.Plain(words.Sentence(r.Error)))
		if r.DryRun {
			return
		}
	}
	label, meaning := map[bool]string{true: "Would be", false: "Now"}[r.DryRun], map[fleet.NetworkState]string{
		fleet.Quarantined: "no policy allows a new connection in or out", fleet.Stopped: "no pod is left", fleet.Leaking: "it is not cut off",
	}[r.Network]
	doc.Field(label, ui.Spaced(2, NetworkState(r.Network).Line(), ui.Plain(meaning)))
	if r.Network == fleet.Leaking {
		doc.Fields("Still open", themes.Warn, r.StillAllowed)
		if !r.Stray && !slices.ContainsFunc(r.Steps, func(s *quarantine.Step) bool { return s.Action == quarantine.Stop }) {
			doc.Field("", ui.Plain("Stopping its pods (--stop) would end that."))
		}
	}
	if r.StopFailed() {
		doc.Field("", ui.Bad("× "), ui.Plain("Its pods are not stopped, so their open connections go on."))
	}
	if !r.DryRun && r.Error == "" && (r.Network != fleet.Stopped || r.Proof != "") {
		doc.Field("Enforcement", ui.Spaced(2, Enforcement(r.Enforcement).Line(), ui.Plain(proofOf(r))))
	}
}

func proofOf(r *quarantine.Result) string {
	if r.Proof == "" {
		return "the policies are applied, but no packet has tested them (--prove)"
	}
	return r.Proof
}

func released(doc *ui.Doc, r *quarantine.Result) {
	switch {
	case r.Error != "":
		doc.Field(map[bool]string{true: "Refused", false: "Not released"}[r.DryRun], ui.Bad("× "), ui.Plain(words.Sentence(r.Error)))
		doc.Field("Now", NetworkState(r.Network).Line())
	case len(r.Steps) == 0:
		doc.Field("Now", ui.Spaced(2, NetworkState(r.Network).Line(), ui.Plain("it is not quarantined, so there is nothing to release")))
	case r.DryRun:
		doc.Field("Now", NetworkState(r.Network).Line())
	case r.Network == fleet.Stopped:
		doc.Field("Now", ui.Good("✓ released"), ui.Plain("  the workload is gone, and so is its record"))
	default:
		doc.Field("Now", ui.Good("✓ released"), ui.Plain("  its network is "), NetworkState(r.Network).Line())
	}
}

func steps(doc *ui.Doc, r *quarantine.Result) {
	label := "Steps"
	for _, step := range r.Steps {
		badge := outcomes[step.Outcome]
		text := ui.Plain(step.Text)
		if step.Outcome == quarantine.InPlace {
			text = ui.Dim("In place: " + step.Text)
		}
		doc.Labelled(ui.Join(ui.Label(label), badge.Mark()), text)
		if label = ""; step.Detail != "" {
			doc.Field("", ui.Spaces(2), ui.Toned(badge.Tone, badge.Word+step.Detail))
		}
	}
	has := func(outcome quarantine.Outcome) bool {
		return slices.ContainsFunc(r.Steps, func(s *quarantine.Step) bool { return s.Outcome == outcome })
	}
	if r.DryRun && has(quarantine.Planned) && !has(quarantine.Failed) {
		doc.Field("Dry run", ui.Good("✓ "), ui.Plain("the server accepts these changes"))
	}
}

// Proof lays out the result of a test of enforcement.
func Proof(proof fleet.Proof) ui.Doc {
	return ui.Doc{{Label: ui.Join(Enforcement(proof.Result).Line(), ui.Spaces(2)), Text: ui.Plain(words.Sentence(proof.Detail))}}
}
