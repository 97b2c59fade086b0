package secret

import (
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/kelpie-tui/kelpie/internal/jsondoc"
)

func FuzzMask(f *testing.F) {
	f.Add("your key tok-0123456789 is wrong", "tok-0123456789", "")
	f.Add(`{"tok-0123456789":[12345678,"a tok-0123456789"]}`, "tok-0123456789", "12345678")
	f.Add(`password="hunter22" postgres://me:pw@db Authorization: Basic YTpi`, "", "")
	f.Add(`{"echo":"c2Vj\/cmV0\u002bIQ\u003d"}`, "c2Vj/cmV0+IQ=", "")
	f.Add("", "tok-0123", "tok-0123456789")
	f.Fuzz(func(t *testing.T, text, first, second string) {
		if !utf8.ValidString(first) || !utf8.ValidString(second) || strings.ContainsAny(first+second, Masked+"\ufffd") {
			t.Skip("the mask itself could complete it")
		}
		var v Values
		v.Add(first)
		v.Add(second)
		shown := []string{v.Mask(text)}
		if _, err := jsondoc.Parse([]byte(text)); err == nil {
			root, err := jsondoc.Parse(v.MaskJSON([]byte(text)))
			if err != nil {
				t.Fatalf("masked, it is %v", err)
			}
			for n := range root.All() {
				shown = append(shown, n.Name, n.Text)
			}
		}
		for _, value := range v {
			if all := strings.Join(shown, Masked); strings.Contains(all, value) {
				t.Errorf("%q is left in %q", value, all)
			}
			if got := v.Mask(value); got != Masked {
				t.Errorf("of %q, %q is left", value, got)
			}
			if got := v.Settled(text + value[:len(value)-1]); len(got) > len(text) {
				t.Errorf("the start of %q is left in %q", value, got)
			}
		}

		// Whatever comes before it, a secret of a known shape is found.
		const token = "Zq81x7Lm0Pw3Vt6Yb2Nc"
		for _, shaped := range []string{"Bearer " + token, "sk-" + token, `"api_key": "` + token + `"`, "https://me:" + token + "@host", "eyJhbGciOiJub25lIn0.eyJzdWIiOiJtZSJ9." + token} {
			if got := Scrub(text + "\n" + shaped); strings.Contains(got, token) && !strings.Contains(text, token) {
				t.Errorf("scrubbed, it is %q", got)
			}
		}
	})
}
