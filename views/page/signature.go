package page

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/kelpie-tui/kelpie/backend/fleet"
	"github.com/kelpie-tui/kelpie/backend/sweep"
	"github.com/kelpie-tui/kelpie/backend/trust"
	"github.com/kelpie-tui/kelpie/card"
	"github.com/kelpie-tui/kelpie/internal/words"
	"github.com/kelpie-tui/kelpie/themes"
	"github.com/kelpie-tui/kelpie/ui"
)

const badgeWidth = 15

// FileVerdict lays out the verdict on a card that belongs to no workload.
func FileVerdict(v card.Verdict, want card.Identity, policy *trust.Policy) ui.Doc {
	var doc ui.Doc
	doc.Labelled(ui.Join(State(v.State).Line(), ui.Spaces(2)), ui.Plain(words.Sentence(v.Reason)))
	remarks(&doc, v.Warnings, v.Notes)
	nextStep(&doc, v.Cause.Advice())
	signer(&doc, v.Signer, v.Authentic(), v.Binding, want)
	evidence(&doc, v, policy)
	return doc
}

// Conclusion is a workload's signature state, and why.
func Conclusion(w *fleet.Workload) ui.Paragraph {
	return ui.Paragraph{Label: ui.Join(Signature(w, false).Line(), ui.Spaces(2)), Text: ui.Plain(w.Signature.Why())}
}

// TrustSource says which bundle and keys were used.
func TrustSource(policy *trust.Policy) string {
	text := "No trust bundle: " + cmp.Or(policy.NoBundle, "name one with --bundle") + "."
	if policy.Bundle != nil {
		text = "Trust bundle: " + policy.Bundle.Source + "."
	}
	if policy.Keys != nil {
		text += " Keys: " + policy.Keys.Source + "."
	}
	return text
}

// Verdicts lays out all that is known of a workload's signature, from the conclusion down to the evidence.
// fetch is why the served card is missing, as a clause, or "".
func Verdicts(w *fleet.Workload, policy *trust.Policy, fetch string) ui.Doc {
	doc, s := ui.Doc{Conclusion(w)}, w.Signature
	check := cmp.Or(s.Served, s.Stored)
	if check != nil && check.Authentic() {
		remarks(&doc, check.Warnings, check.Notes)
	}
	cause := s.Cause()
	if s.State != card.Failed && s.Served != nil {
		cause = cmp.Or(cause, s.Served.Cause)
	}
	nextStep(&doc, cmp.Or(cause.Advice(), operatorAdvice(s)))

	doc.Heading("VERDICTS")
	row := func(who string, badge Badge, text string) {
		doc.Labelled(ui.Join(ui.Dim(who).Fit(24), badge.Line().Fit(badgeWidth)), ui.Plain(text))
	}
	row("Operator", State(s.Operator.State), operatorSays(w))
	if s.Served != nil {
		row("kelpie, served card", State(s.Served.State), fmt.Sprintf("%s (%s)", s.Served.Reason, words.Ago(s.Served.At)))
	} else {
		row("kelpie, served card", State(card.Unchecked), fetch)
	}
	if stored := s.Stored; stored != nil && stored.State == card.Verified {
		row("kelpie, stored copy", Badge{"✓", "holds", themes.Plain}, "a stored copy can lower the verdict, never confirm it")
	} else if stored != nil {
		row("kelpie, stored copy", State(stored.State), stored.Reason)
	}
	if s.Decisive != nil && s.Decisive.Of == fleet.RecordedSigner {
		row("kelpie, recorded signer", State(card.Failed), s.Decisive.Reason)
	}
	if why := disagreement(s); why != "" {
		doc.Labelled(ui.Dim("Why they differ").Fit(24), ui.Plain(why))
	}

	if s.Identity() != fleet.UnknownSigner || check == nil {
		signer(&doc, s.Signer, true, s.Binding, s.Expected)
	} else {
		signer(&doc, check.Signer, false, card.Binding{}, s.Expected)
	}
	if check != nil {
		evidence(&doc, check.Verdict, policy)
	}
	recorded(&doc, w.Report, policy)
	return doc
}

func remarks(doc *ui.Doc, warnings, notes []string) {
	for _, warning := range warnings {
		Caution(doc, words.Sentence(warning))
	}
	for _, note := range notes {
		doc.Labelled(ui.Dim("· "), ui.Dim(words.Sentence(note)))
	}
}

func nextStep(doc *ui.Doc, advice string) {
	if advice != "" {
		doc.Add()
		doc.Labelled(ui.Title("NEXT  "), ui.Plain(advice))
	}
}

func operatorAdvice(s fleet.Signature) string {
	switch {
	case s.State == card.Failed && s.Kelpie == card.Verified:
		return "Ask the operator to read the card again. If it still rejects it, see its conditions below."
	case s.State == card.Failed:
		return "See the operator's conditions below. If nothing explains them, quarantine the agent."
	case len(s.Warnings()) > 0 && strings.Contains(strings.Join(s.Warnings(), ""), "expired"):
		return "A pod signs once, when it starts. Restart it for a fresh signature; if the operator should have done that, see why it has not."
	}
	return ""
}

func operatorSays(w *fleet.Workload) string {
	s := w.Signature
	switch f := s.Operator; {
	case s.Unreadable != nil:
		return s.Unreadable.Error()
	case s.Pending:
		return "its verdict has not arrived yet"
	case w.Report == nil:
		return "it has no AgentCard or AgentRuntime for this workload"
	case f.Method != "":
		return fmt.Sprintf("by %s: %s%s%s", f.Method.Title(), f.Said(), map[bool]string{true: " (audit mode)"}[f.Audit], map[bool]string{true: " (stale)"}[s.Stale])
	case f.State == card.Unsigned:
		return "the copy that it stored has no signature"
	case w.Report.Card == nil:
		return "it has not fetched the card"
	}
	return "it stored the card without checking it"
}

// disagreement says why the operator and kelpie come to different verdicts, if they do.
func disagreement(s fleet.Signature) string {
	operator := s.Operator
	switch {
	case s.Decisive == nil || operator.State == s.Kelpie || operator.State == card.Unchecked:
		return ""
	case operator.State != card.Verified && s.Served != nil && len(s.Served.Warnings) > 0:
		return "The signature is valid, but not in a way that the operator accepts."
	case operator.State != card.Verified:
		return "The operator judged the copy that it last fetched, with its own trust bundle; the card may have changed since."
	case s.Decisive.Cause == card.OtherWorkload:
		return "The operator lets any workload in the trust domain sign any card."
	case s.Decisive.Cause == card.OtherDomain:
		return "The operator accepts another trust domain unless identityBinding is strict."
	case s.Decisive.Cause == card.NotYetValid:
		return "The operator never looks at the clock."
	case operator.Method != fleet.JWS:
		return "The operator's verdict rests on " + operator.Method.Title() + ", and says nothing of the card's own signature."
	case s.Decisive.Cause == card.Uncovered, s.Decisive.Cause == card.Ambiguous:
		return "The operator reads only a fixed list of fields, and ignores whatever else the card says."
	case s.Decisive.Cause == card.Untrusted:
		return "The operator used another trust bundle, or judged another copy."
	}
	return "The operator judged another copy: one from a ConfigMap, or from an earlier fetch."
}

func signer(doc *ui.Doc, id string, authentic bool, binding card.Binding, want card.Identity) {
	if id == "" && want.String() == "" {
		return
	}
	doc.Heading("SIGNER")
	switch {
	case id == "":
		doc.Field("Signed by", ui.Dim("nobody known"))
	case !authentic:
		doc.Field("Claims", ui.Plain(id), ui.Warn("  ? not proven"))
	case binding.Exact:
		doc.Field("Signed by", ui.Plain(id), ui.Good("  ✓ as expected"))
	case binding.Cause != "":
		doc.Field("Signed by", ui.Plain(id), ui.Bad("  × not its own"))
	default:
		doc.Field("Signed by", ui.Plain(id))
	}
	doc.Field("Expected", ui.Plain(want.String()))
}

func evidence(doc *ui.Doc, v card.Verdict, policy *trust.Policy) {
	if v.Algorithm == "" {
		return
	}
	doc.Heading("SIGNATURE")
	doc.Field("Key", ui.Spaced(2, ui.Plain(cmp.Or(v.KeyID, "not named")), ui.Dim(v.Algorithm)))
	doc.Field("Form", ui.Plain(string(v.Form)))
	if doc.Field("Trusted by", ui.Plain(v.TrustedBy)); v.TrustedBy == "" {
		doc.Field("Tried", ui.Plain(TrustSource(policy)))
	}
	doc.Fields("Uncovered", themes.Warn, v.Uncovered)
	for i, cert := range v.Chain {
		doc.Field(map[bool]string{true: "Chain"}[i == 0], ui.Spaced(2, ui.Plain(cert.Subject), ui.Dim(map[bool]string{true: "(root)"}[cert.Root])))
		doc.Field("", ui.Spaces(2), lifetime(cert))
	}
	if last := len(v.Chain) - 1; last >= 0 && !v.Chain[last].Root {
		doc.Field("", ui.Plain(v.Chain[last].Issuer), ui.Warn("  (not a trusted root)"))
	}
}

func lifetime(cert card.Certificate) ui.Line {
	const layout = "2006-01-02 15:04"
	span := ui.Dim(cert.NotBefore.UTC().Format(layout) + " to " + cert.NotAfter.UTC().Format(layout) + " UTC, ")
	switch now := time.Now(); {
	case now.After(cert.NotAfter):
		return ui.Join(span, ui.Warn("expired "+words.Ago(cert.NotAfter)))
	case now.Before(cert.NotBefore):
		return ui.Join(span, ui.Warn("not yet valid"))
	default:
		return ui.Join(span, ui.Dim(words.Span(cert.NotAfter.Sub(now))+" left"))
	}
}

func recorded(doc *ui.Doc, r *fleet.Report, policy *trust.Policy) {
	if r == nil {
		return
	}
	doc.Heading("AS THE OPERATOR RECORDED IT", ui.Dim("kelpie has not checked these"))
	doc.Field("Source", ui.Plain(r.Ref.String()))
	if !r.Changed.IsZero() {
		doc.Field("Changed", ui.Plain(words.Ago(r.Changed)), ui.Dim("  this moves only when the card does"))
	}
	if o := policy.Operator; o != nil && o.Audit {
		doc.Field("Mode", ui.Warn("audit"), ui.Plain(": it reports a bad signature, and lets the agent serve"))
	}
	doc.Field("mTLS peer", ui.Plain(r.Peer))
	if sigstore := r.Sigstore; sigstore.Verified || sigstore.Identity != "" {
		doc.Field("Sigstore", ui.Spaced(2, ui.Plain(map[bool]string{true: "verified", false: "not verified"}[sigstore.Verified]), ui.Plain(sigstore.Identity)))
		doc.Field("Rekor index", ui.Plain(strings.Trim(string(sigstore.LogIndex), `"`)))
		doc.Field("Built from", ui.Spaced(2, ui.Plain(sigstore.Repository), ui.Dim(sigstore.Commit)))
	}
	conditions(doc, r.Conditions)
}

// Failures lays out the failed cards by cause. changes is nil until the image histories have been read.
func Failures(workloads []*fleet.Workload, changes map[fleet.Key]*sweep.ImageChange) ui.Doc {
	var doc ui.Doc
	for _, group := range sweep.Groups(workloads) {
		doc.Heading(strings.ToUpper(string(group.Cause)), ui.Dim(words.Count(len(group.Workloads), "card")+began(", failing for up to ", group.Since)))
		if advice := group.Cause.Advice(); advice != "" {
			doc.Add(ui.Dim(advice))
		}
		for _, w := range group.Workloads {
			facts := cmp.Or(began("failing for ", w.Signature.Since), "only kelpie has seen it fail, so the start is unknown")
			if change, read := changes[w.Key]; read {
				facts += "; " + change.String()
			}
			doc.Labelled(ui.Bad("× "), ui.Bold(w.Key.String()), ui.Plain("  "+facts))
		}
	}
	return doc
}

func began(prefix string, t time.Time) string {
	if t.IsZero() {
		return ""
	}
	return prefix + Age(t).Word
}

// Tally says how a sweep came out.
func Tally(tally sweep.Tally) ui.Line {
	var line ui.Line
	for _, state := range card.States {
		badge := State(state)
		if badge.Word = fmt.Sprintf("%d %s", tally.States[state], badge.Word); tally.States[state] > 0 {
			line = ui.Spaced(2, line, badge.Line())
		}
	}
	if tally.Unreachable > 0 {
		line = ui.Spaced(2, line, ui.Warn(fmt.Sprintf("? %d unreachable", tally.Unreachable)))
	}
	return line
}
