package page

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/kelpie-tui/kelpie/backend/access"
	"github.com/kelpie-tui/kelpie/backend/fleet"
	"github.com/kelpie-tui/kelpie/inspector/auth"
	"github.com/kelpie-tui/kelpie/inspector/check"
	"github.com/kelpie-tui/kelpie/internal/safetext"
	"github.com/kelpie-tui/kelpie/internal/words"
	"github.com/kelpie-tui/kelpie/themes"
	"github.com/kelpie-tui/kelpie/ui"
)

// Auth returns whether a workload's pods have the sidecar that checks tokens.
func Auth(w *fleet.Workload) Badge {
	switch w.Auth {
	case fleet.AuthPending:
		return dim("…")
	case fleet.AuthNone:
		return dim(string(w.Auth))
	case fleet.AuthPartial:
		return Badge{"!", string(w.Auth), themes.Warn}
	case fleet.AuthUnknown:
		return dim("?")
	}
	return plain(string(w.Auth))
}

// LoggedIn says whose login has been stored. claims may be nil.
func LoggedIn(where string, claims *auth.Claims) string {
	if claims == nil || claims.User == "" {
		return "Logged in to " + where + "."
	}
	return "Logged in to " + where + " as " + safetext.Line(words.Clip(claims.User, 100)) + "."
}

// Token lays out what a token says, and how that fits its target.
func Token(r *access.Report) (doc ui.Doc) {
	if r.Withheld != "" {
		Caution(&doc, "It is withheld from this target, as "+r.Withheld+".")
	}
	if r.Lapse != "" {
		Caution(&doc, words.Sentence(r.Lapse))
	}
	switch c := r.Claims; {
	case !r.Present:
		doc.Add(ui.Plain("There is no token."))
	case c == nil:
		doc.Field("From", ui.Plain(r.Source))
		doc.Field("Token", ui.Plain("not a JWT, so only its issuer can say what it is for"))
	default:
		doc.Field("From", ui.Plain(r.Source))
		doc.Field("User", ui.Spaced(2, ui.Bold(c.User), ui.Dim(strings.TrimPrefix(c.Subject, c.User))))
		chain := slices.Concat(c.Actors, []string{cmp.Or(c.User, "?")})
		if slices.Reverse(chain); len(chain) > 1 {
			doc.Field("Acting", ui.Plain(strings.Join(chain, " › ")))
		}
		doc.Field("Client", ui.Plain(c.Client))
		doc.Field("Issuer", ui.Plain(c.Issuer))
		doc.Fields("Audience", themes.Plain, c.Audience)
		doc.Field("Scopes", ui.Plain(strings.Join(c.Scopes, " ")))
		if !c.Expiry.IsZero() {
			doc.Field("Expires", ui.Plain(c.Expiry.Local().Format(time.DateTime)))
		}
		doc.Add()
		for _, f := range r.Findings {
			mark := map[auth.Fit]ui.Line{auth.Fits: ui.Good("✓ "), auth.Misfits: ui.Bad("× "), auth.Unknown: ui.Warn("? ")}[f.Fit]
			doc.Labelled(mark, ui.Plain(words.Sentence(f.Detail)))
		}
		doc.Labelled(ui.Spaces(2), ui.Dim("kelpie does not verify its signature; the target does."))
	}
	if r.Need.Name != "" {
		doc.Heading("THE TARGET NEEDS")
		doc.Field("Issuer", ui.Plain(cmp.Or(r.Need.Issuer, "unknown")))
		doc.Field("Audience", ui.Plain(strings.Join(r.Need.Audiences(), ", or without SPIRE ")))
	}
	return doc
}

// CheckResult returns the badge of a line of a check.
func CheckResult(r check.Result) Badge {
	return map[check.Result]Badge{
		check.Pass: {"✓", "pass", themes.Good}, check.Warn: {"!", "warn", themes.Warn}, check.Fail: {"×", "fail", themes.Bad}, check.Skip: {"○", "skip", themes.Dim},
	}[r]
}

// Checks lays out the lines of a check, and their sum.
func Checks(lines []check.Line) (doc ui.Doc) {
	counts := map[check.Result]int{}
	for _, line := range lines {
		counts[line.Result]++
		doc.Labelled(ui.Join(CheckResult(line.Result).Line().Fit(8), ui.Bold(line.ID).Fit(16)), ui.Plain(words.Sentence(line.Detail)))
		if line.Fix != "" {
			doc.Labelled(ui.Join(ui.Spaces(24), ui.Accent("→ ")), ui.Dim(words.Sentence(line.Fix)))
		}
	}
	var sum []ui.Line
	for _, result := range []check.Result{check.Pass, check.Warn, check.Fail, check.Skip} {
		if badge := CheckResult(result); counts[result] > 0 {
			badge.Word = strconv.Itoa(counts[result]) + " " + badge.Word
			sum = append(sum, badge.Line())
		}
	}
	doc.Add()
	doc.Add(ui.Spaced(3, sum...))
	return doc
}
