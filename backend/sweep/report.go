package sweep

import (
	"strings"
	"time"

	"github.com/kelpie-tui/kelpie/backend/fleet"
	"github.com/kelpie-tui/kelpie/card"
	"github.com/kelpie-tui/kelpie/internal/words"
)

// Report is a verdict as scripts and incident folders get it. For a file or a URL only the Verdict is set.
type Report struct {
	Namespace string `json:"namespace,omitempty"`
	Name      string `json:"name,omitempty"`
	card.Verdict

	Operator    card.State    `json:"operator,omitempty"`
	Kelpie      card.State    `json:"kelpie,omitempty"`
	About       fleet.Copy    `json:"about,omitempty"` // what kelpie's verdict is about
	Expected    string        `json:"expectedSigner,omitempty"`
	Stored      *card.Verdict `json:"stored,omitzero"`
	Differs     *bool         `json:"differsFromStored,omitzero"`
	Since       time.Time     `json:"since,omitzero"`
	ImageChange *ImageChange  `json:"imageChange,omitzero"`
	Via         string        `json:"via,omitempty"`
	Error       string        `json:"error,omitempty"` // why the served card could not be fetched
}

// Report returns the result in that form. Its State is the worse of the operator's and kelpie's,
// but never verified unless kelpie has verified the served card.
func (r Result) Report() Report {
	w, s := r.Workload, r.Workload.Signature
	report := Report{Namespace: w.Namespace, Name: w.Name, Operator: s.Operator.State, Kelpie: s.Kelpie, Expected: s.Expected.String(), Via: r.Via}
	if s.Served != nil {
		report.Verdict = s.Served.Verdict
	}
	if s.Stored != nil {
		report.Stored = &s.Stored.Verdict
	}
	if s.Decisive != nil {
		report.About = s.Decisive.Of
	}
	if differences, compared := r.Diff(); compared {
		report.Differs = new(card.Changed(differences))
	}
	report.State, report.Reason = s.State, s.Why()
	if report.Cause, report.Since = s.Cause(), s.Since; s.Signer != "" {
		report.Signer = s.Signer
	}
	if r.Err != nil {
		report.Error = r.Err.Error()
	}
	if s.OnOperatorsWord() {
		report.State = card.Unchecked
	}
	if report.State == card.Unchecked && s.Served != nil {
		report.Cause = s.Served.Cause
	}
	return report
}

// Gist says in a few words what the state alone does not.
func (r Report) Gist() string {
	var parts []string
	if r.Cause == card.Uncovered {
		parts = append(parts, "uncovered: "+words.Some(r.Uncovered, 3))
	} else if r.Cause != "" && r.Cause != card.NoSignature {
		parts = append(parts, string(r.Cause))
	}
	if r.Differs != nil && *r.Differs {
		parts = append(parts, "differs from the stored copy")
	}
	if r.Error != "" {
		parts = append(parts, "not fetched: "+r.Error)
	}
	return strings.Join(append(parts, r.Warnings...), "; ")
}
