package page

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/kelpie-tui/kelpie/backend/fleet"
	"github.com/kelpie-tui/kelpie/backend/netpol"
	"github.com/kelpie-tui/kelpie/card"
	"github.com/kelpie-tui/kelpie/inspector/history"
	"github.com/kelpie-tui/kelpie/internal/secret"
	"github.com/kelpie-tui/kelpie/internal/words"
	"github.com/kelpie-tui/kelpie/themes"
	"github.com/kelpie-tui/kelpie/ui"
)

// Caution appends a sentence that needs a look.
func Caution(doc *ui.Doc, text string) { doc.Labelled(ui.Warn("! "), ui.Plain(text)) }

// Failure appends what went wrong.
func Failure(doc *ui.Doc, err error) {
	doc.Labelled(ui.Bad("× "), ui.Plain(words.Sentence(err.Error())))
}

// Why says what there is to know about a row, the most pressing first.
func Why(w *fleet.Workload, checksOff bool) ui.Doc {
	var doc ui.Doc
	s := w.Signature
	if w.Record != nil {
		doc.Labelled(Network(w.Network).Mark(), ui.Plain(w.Network.Why(w.Record)))
	}
	signature := func() { doc.Labelled(Signature(w, checksOff).Mark(), ui.Plain(s.Why())) }
	pressing := s.State == card.Failed || s.State == card.Partial
	if pressing {
		signature()
	}
	if readiness := w.Readiness(); readiness != "" && w.Network.State != fleet.Stopped {
		Caution(&doc, words.Sentence(readiness))
	}
	if synced, failed := w.Report.SyncFailure(); failed && w.Record == nil {
		text := fmt.Sprintf("The operator cannot fetch the card (%s: %s).", synced.Reason, words.Clip(synced.Message, 200))
		if s.Stale {
			text += " Its verdict is from an earlier fetch."
		}
		Caution(&doc, text)
	} else if s.Stale && !failed {
		Caution(&doc, "The operator's checks are off, and its verdict is left from when they were on.")
	}
	if s.Unreachable != nil && w.Ready > 0 {
		Caution(&doc, fmt.Sprintf("kelpie could not fetch the card: %v.", s.Unreachable))
	}
	for _, warning := range s.Warnings() {
		Caution(&doc, words.Sentence(warning))
	}
	// The banner has said that nothing is checked.
	if quiet := checksOff && s.Served == nil && s.State != card.Verified; w.Type == fleet.Agent && !pressing && !quiet {
		signature()
	}
	if w.Description != "" {
		doc.Labelled(ui.Spaces(2), ui.Dim(words.Clip(w.Description, 300)))
	}
	return doc
}

// Reach explains who can reach a workload and what it can reach.
func Reach(n fleet.Network, record *fleet.Record) ui.Doc {
	var doc ui.Doc
	doc.Labelled(ui.Join(Network(n).Line(), ui.Spaces(2)), ui.Plain(n.Why(record)))
	if n.State == fleet.Unknown {
		return doc
	}
	for direction, title := range []string{netpol.Ingress: "WHO CAN REACH IT", netpol.Egress: "WHAT IT CAN REACH"} {
		doc.Heading(title)
		count := len(doc)
		for _, a := range n.Allowed {
			if int(a.Direction) == direction {
				doc.Labelled(ui.Plain("• "), ui.Plain(words.Sentence(a.Traffic())))
				doc.Labelled(ui.Spaces(2), ui.Dim(a.Cause()))
			}
		}
		if len(doc) == count {
			doc.Add(ui.Plain("Nothing."))
		}
	}
	if len(n.Policies) > 0 {
		doc.Heading("POLICIES THAT SELECT IT")
	}
	for _, p := range n.Policies {
		var notes []string
		for _, d := range netpol.Directions {
			if rules := len(p.Rules[d]); rules > 0 {
				notes = append(notes, words.Count(rules, d.String()+" rule"))
			} else if p.Isolates[d] {
				notes = append(notes, "allows no "+d.String())
			}
		}
		if p.Operator {
			notes = append(notes, "the operator's")
		}
		doc.Labelled(ui.Plain("• "), ui.Plain(p.String()+"  "), ui.Dim(strings.Join(notes, ", ")))
	}
	doc.Add()
	doc.Add(ui.Dim("This is what the policies say; a network plugin may ignore them. The pod's own node and a port-forward are never filtered."))
	return doc
}

// Describe lays out a workload with its Pods and events.
func Describe(w *fleet.Workload, events []*fleet.Event, eventsErr error, route string, stats history.Stats) ui.Doc {
	var doc ui.Doc
	doc.Heading(strings.ToUpper(string(w.Type)), ui.Plain(w.Ref().String()))
	doc.Field("About", ui.Plain(w.Description))
	doc.Field("Created", ui.Plain(w.Created.UTC().Format("2006-01-02 15:04 UTC")), ui.Dim("  "+words.Ago(w.Created)))
	doc.Field("Ready", ui.Spaced(2, Ready(w).Line(), ui.Plain(w.Readiness())))
	if w.Type == fleet.Agent {
		doc.Field("Signature", ui.Spaced(2, Signature(w, false).Line(), ui.Plain(w.Signature.Why())))
	}
	doc.Field("Network", ui.Spaced(2, Network(w.Network).Line(), ui.Plain(w.Network.Why(w.Record))))
	doc.Field("Protocol", ui.Spaced(2, ui.Plain(w.Protocol), ui.Dim(w.Transport)))
	doc.Field("Route", ui.Plain(route))
	doc.Field("Framework", ui.Plain(w.Framework))
	doc.Field("Account", ui.Plain(w.ServiceAccount))
	doc.Fields("Images", themes.Plain, w.Images)
	for i, address := range w.ToolURLs {
		doc.Field(map[bool]string{true: "Tools"}[i == 0], ui.Plain(secret.Scrub(address)))
	}
	doc.Field("Selector", ui.Plain(w.Selector.String()))
	for i, key := range slices.Sorted(maps.Keys(w.Labels)) {
		doc.Field(map[bool]string{true: "Labels"}[i == 0], ui.Plain(key), ui.Dim("="), ui.Plain(w.Labels[key]))
	}

	if stats.Count > 0 {
		doc.Heading("CALLS FROM THIS MACHINE")
		doc = append(doc, Stats(stats)...)
	}
	doc.Heading("PODS")
	for _, pod := range w.Pods {
		tone := map[bool]themes.Tone{true: themes.Good, false: themes.Warn}[pod.Ready && !pod.Terminating]
		doc.Add(ui.Spaced(2, ui.Plain(pod.Name), ui.Toned(tone, pod.Condition()),
			ui.Dim(fmt.Sprintf("%s, on %s, %s old", words.Count(pod.Restarts, "restart"), cmp.Or(pod.Node, "no node"), Age(pod.Created).Word))))
	}
	nothing(&doc, len(w.Pods), w.PodsErr)
	for _, report := range slices.Compact([]*fleet.Report{w.Report, w.Runtime}) {
		if report != nil {
			doc.Heading(strings.ToUpper(report.Ref.Kind), ui.Plain(report.Ref.Name))
			conditions(&doc, report.Conditions)
		}
	}
	doc.Heading("EVENTS")
	for _, e := range events {
		tone := map[bool]themes.Tone{true: themes.Warn}[e.Severity == "Warning"]
		doc.Labelled(Age(e.At).Line().Fit(5), ui.Spaced(2, ui.Toned(tone, e.Reason), ui.Plain(e.Message), ui.Dim(e.Object)))
	}
	nothing(&doc, len(events), eventsErr)
	return doc
}

// nothing tells an empty list from one that could not be read.
func nothing(doc *ui.Doc, count int, err error) {
	if err != nil {
		Failure(doc, err)
	} else if count == 0 {
		doc.Add(ui.Dim("None."))
	}
}

func conditions(doc *ui.Doc, all fleet.Conditions) {
	for _, c := range all {
		doc.Labelled(ui.Join(ui.Dim(c.Type).Fit(19), ui.Plain(c.Status).Fit(6)), ui.Spaced(2, ui.Plain(c.Reason), ui.Dim(words.Clip(c.Message, 500))))
	}
	nothing(doc, len(all), nil)
}
