package fleet

import (
	"strings"
	"testing"

	"github.com/kelpie-tui/kelpie/card"
)

func TestTheFilterLanguage(t *testing.T) {
	workload := func(namespace, name string, state card.State, network NetworkState, spec Spec) *Workload {
		spec.Key = Key{Namespace: namespace, Name: name, Kind: "Deployment"}
		return &Workload{Spec: &spec, Signature: Signature{State: state}, Network: Network{State: network}}
	}
	all := []*Workload{
		workload("team1", "weather", card.Verified, "open", Spec{Type: Agent, Protocol: "a2a", Framework: "LangGraph", Labels: map[string]string{"tier": "gold"}}),
		workload("team1", "forecast", card.Unchecked, "restricted", Spec{Type: Tool, Protocol: "mcp", Images: []string{"example.com/forecast:2"}}),
		workload("team2", "refunds", card.Failed, Quarantined, Spec{Type: Agent, Protocol: "a2a", Labels: map[string]string{"tier": "tin"}}),
		workload("team2", "faq", card.Unchecked, "open", Spec{Type: Agent}),
	}
	for text, want := range map[string]string{
		"": "weather forecast refunds faq", "!": "weather forecast refunds faq", "sig:": "weather forecast refunds faq",
		"WEA": "weather", "team2 f": "refunds faq", "team1/f": "forecast", "weather,faq": "weather faq", "!team1": "refunds faq",
		"^f": "forecast faq", "(er|ds)$": "weather refunds", "!^f": "weather refunds",
		"tier=gold": "weather", "tier!=gold": "forecast refunds faq", "-l tier": "weather refunds", `label:"tier in (tin, lead)"`: "refunds",
		"-l tier in (tin, lead)": "refunds", "team1 tier notin (gold)": "forecast",
		"sig:failed": "refunds", "failed": "refunds", "sig:v,f": "weather refunds", "not checked": "faq", "!sig:verified type:agent": "refunds faq",
		"net:q": "refunds", "protocol:mcp": "forecast", "framework:lang": "weather", "image:forecast:2": "forecast", "ns:team2": "refunds faq",
		"uses:ledger": "refunds", "!uses:ledger ns:team2": "faq",
	} {
		f, err := ParseFilter(text)
		if err != nil {
			t.Errorf("%q: %v", text, err)
			continue
		}
		f.Tools = func(w *Workload) []string { return map[string][]string{"refunds": {"team2/ledger"}}[w.Name] }
		var got []string
		for _, w := range f.Workloads(all) {
			got = append(got, w.Name)
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%q keeps %v, want %s", text, got, want)
		}
	}
}

func TestAMistakeInAFilterIsNamed(t *testing.T) {
	for text, want := range map[string]string{
		"sgi:failed": "no field sgi", "sig:broken": "never broken; it is one of verified", "(a": "not a regular expression: missing closing )", "a==b==c": "not a label selector",
	} {
		if _, err := ParseFilter(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %s", text, err, want)
		}
	}
}
