package fleet

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/kelpie-tui/kelpie/card"
)

func FuzzFilterNameAndRecord(f *testing.F) {
	for _, seed := range []string{
		"team1/deployment/weather", "sig:v,f", "!^(wea|faq)", `-l tier in (tin, gold) label:"a=b" uses:x not checked`,
		`{"fence":{"value":"a"},"stop":{"wasReplicas":2},"adminPolicy":{"name":"other"},"registrations":[{"group":"","plural":"secrets","saved":{}}]}`,
	} {
		f.Add(seed)
	}
	key := Key{"team1", "weather", "Deployment"}
	all := []*Workload{
		{Spec: &Spec{Key: key, Type: Agent, Labels: map[string]string{"tier": "gold"}}, Signature: Signature{State: card.Verified}, Network: Network{State: "open"}},
		{Spec: &Spec{Key: Key{"team2", "faq", "Job"}, Type: Tool, Images: []string{"faq:2"}}, Network: Network{State: Quarantined}},
	}
	kept := func(text string) ([]*Workload, bool) {
		filter, err := ParseFilter(text)
		if err != nil {
			return nil, false
		}
		filter.Tools = func(*Workload) []string { return []string{"team2/faq"} }
		return filter.Workloads(all), len(filter.terms) > 0
	}
	f.Fuzz(func(t *testing.T, text string) {
		if passed, narrows := kept(text); narrows {
			if fewer, _ := kept("team1 " + text); slices.ContainsFunc(fewer, func(w *Workload) bool { return !slices.Contains(passed, w) }) {
				t.Error("one more term keeps more")
			}
			if others, _ := kept("!" + text); !strings.ContainsAny(text, ` !"`) && len(passed)+len(others) != len(all) {
				t.Errorf("it keeps %d, and its opposite %d", len(passed), len(others))
			}
		}

		if name, err := ParseName(text); err == nil {
			if parts := slices.DeleteFunc([]string{name.Namespace, name.Kind, name.Name}, func(p string) bool { return p == "" }); strings.Join(parts, "/") != text || name.Name == "" {
				t.Errorf("the name is %+v", name)
			}
		}

		r := readRecord(key, map[string]string{"kelpie/format": "1", "kelpie/undo": text, ProofAnnotation: text, "kelpie/pods": strings.ToValidUTF8(text, ""), "kelpie/at": text})
		if admin := r.Undo.Admin; admin != nil && admin.Name != key.AdminPolicyName() || slices.ContainsFunc(r.Undo.Registrations, func(r Registration) bool { return !strings.HasPrefix(r.Plural, "mcp") }) {
			t.Errorf("a release would touch %+v", r.Undo)
		}
		if again := readBackup(key, map[string]string{BackupAnnotation: r.Backup()}); r.Damage == nil && (again.Damage != nil || !maps.Equal(again.Annotations(), r.Annotations())) {
			t.Errorf("%v is read back as %v, %v", r.Annotations(), again.Annotations(), again.Damage)
		}
	})
}
