package saved

import (
	"bytes"
	"slices"
	"testing"

	"github.com/kelpie-tui/kelpie/internal/fixture"
)

func FuzzFile(f *testing.F) {
	f.Add(fixture.Read(f, "formats/requests-1.yaml"))
	f.Add([]byte("requests:\n- {name: a, call: {name: t, arguments: &x {n: [1, '2']}, answers: [decline, *x]}, expect: {state: ok, contains: [a], data: *x}}\n- {name: b, read: {uri: 'a://$${B}'}}"))
	f.Fuzz(func(t *testing.T, text []byte) {
		file, err := parse(text, "")
		if err != nil {
			return
		}
		for i, r := range file.Requests {
			if r.Name == "" || r.Earlier != nil && !slices.Contains(file.Requests[:i], r.Earlier) {
				t.Errorf("request %d is %+v", i, r)
			}
			if r.Expect.Unmet(Reply{State: "none", Usual: "ok"}) == nil {
				t.Errorf("%q passes with no reply", r.Name)
			}
			if r.Send.Files = nil; bytes.Contains(text, []byte("$")) { // it is to read neither files nor variables
				continue
			}
			if p, err := r.Prepare(); err == nil && (p.Message.Text != r.Send.Text && !bytes.Contains(text, []byte(`\`)) || p.Arguments != nil && p.Arguments.Kind() != '{') {
				t.Errorf("%q is prepared as %+v", r.Name, p)
			}
		}
	})
}
