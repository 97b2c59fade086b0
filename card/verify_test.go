package card

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"fmt"
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/kelpie-tui/kelpie/internal/fixture"
	"github.com/kelpie-tui/kelpie/internal/jsondoc"
)

var today = time.Date(2027, 1, 2, 12, 0, 0, 0, time.UTC)

func trusting(t testing.TB, bundleFile string) Trust {
	t.Helper()
	bundle, err := ParseBundle(fixture.Read(t, "operator/"+bundleFile), bundleFile)
	if err != nil {
		t.Fatal(err)
	}
	keys, err := ParseKeys(fixture.Read(t, "a2a/jwks.json"), "jwks.json")
	if err != nil {
		t.Fatal(err)
	}
	return Trust{Bundle: bundle, Keys: keys}
}

func judge(trust Trust, raw []byte, want Identity) Verdict {
	c, _ := Parse(raw)
	return trust.Verify(c, want, today)
}

func TestOperatorVectors(t *testing.T) {
	causes := map[string]Cause{
		"tampered": Mismatch, "untrusted-ca": Untrusted, "wrong-trust-domain": OtherDomain, "other-workload": OtherWorkload,
		"future-leaf": NotYetValid, "no-spiffe-id": NoIdentity, "case-variant-key": Ambiguous, "alg-none": Malformed,
		"unsigned": NoSignature, "dropped-fields": Uncovered, "dropped-fields-edited": Uncovered,
	}
	warnings := map[string]string{
		"expired-leaf": "expired", "ecdsa-der": "ASN.1", "chain4": "at most 3", "rfc8785-signed": "only its own form", "untrusted-then-good": "earlier signature",
	}
	for _, bundle := range []string{"bundle.pem", "bundle.spiffe.json"} {
		trust := trusting(t, bundle)
		for _, row := range fixture.Table(t, "operator/expected.tsv") {
			name := row["service_account"]
			workload := Identity{Namespace: row["namespace"], ServiceAccount: name}
			exact, _ := ParseIdentity("spiffe://example.org/ns/" + row["namespace"] + "/sa/" + name)
			for _, want := range []Identity{workload, exact} {
				v := judge(trust, fixture.Read(t, "operator/"+row["card"]), want)
				if string(v.State) != row["kelpie_state"] || v.Cause != causes[name] {
					t.Errorf("%s as %s: %s (%s: %s), want %s (%s)", name, want, v.State, v.Cause, v.Reason, row["kelpie_state"], causes[name])
				}
				got := strings.Join(v.Warnings, ";")
				if !strings.Contains(got, warnings[name]) || warnings[name] == "" && got != "" {
					t.Errorf("%s: warnings %q, want %q", name, got, warnings[name])
				}
				if v.State == Verified && strings.Contains(got, "operator would reject") == (row["valid_signature"] == "true") {
					t.Errorf("%s: the operator's verdict is %s, but warnings are %q", name, row["valid_signature"], got)
				}
			}
		}
	}
}

func TestA2AVectors(t *testing.T) {
	trust := trusting(t, "bundle.pem")
	for _, row := range fixture.Table(t, "a2a/expected.tsv") {
		v := judge(trust, fixture.Read(t, "a2a/"+row["file"]), Identity{})
		got := []string{map[Cause]string{
			"": "valid", Uncovered: "partial", Mismatch: "invalid", NoKey: "unknown-key", Malformed: "rejected", Ambiguous: "rejected", NoSignature: "unsigned",
		}[v.Cause], "-", "-", cmp.Or(strings.Join(v.Uncovered, " "), "-")}
		if v.Authentic() {
			got[1], got[2] = v.KeyID, strings.ReplaceAll(strings.Trim(fmt.Sprint(v.Forms), "[]"), " ", ",")
		}
		state := map[string]State{"valid": Verified, "partial": Partial, "unknown-key": Unchecked, "unsigned": Unsigned}[row["verdict"]]
		if want := []string{row["verdict"], row["kid"], row["forms"], row["uncovered"]}; !slices.Equal(got, want) || v.State != cmp.Or(state, Failed) {
			t.Errorf("%s: %s %q, want %q (%s)", row["file"], v.State, got, want, v.Reason)
		}
	}
}

func TestWithoutABundleACardCanFailButNotPass(t *testing.T) {
	for name, want := range map[string]State{"valid-es256": Unchecked, "dropped-fields": Unchecked, "tampered": Failed, "other-workload": Failed} {
		if v := judge(Trust{}, fixture.Read(t, "operator/cards/"+name+".json"), Identity{Namespace: "team1", ServiceAccount: name}); v.State != want {
			t.Errorf("%s: %s (%s), want %s", name, v.State, v.Reason, want)
		}
	}
}

func TestAGoodSignatureBesideAStaleOneIsNoFailureWithoutABundle(t *testing.T) {
	stale := sample(t, "operator/cards/tampered.json").Signatures[0]
	raw := bytes.Replace(fixture.Read(t, "operator/cards/valid-es256.json"), []byte(`"signatures": [`),
		fmt.Appendf(nil, `"signatures": [{"protected":%q,"signature":%q},`, stale.protected, stale.value), 1)
	if v := judge(Trust{}, raw, Identity{}); v.State != Unchecked {
		t.Errorf("got %s: %s", v.State, v.Reason)
	}
}

func TestManyFieldsBelowALongKeyCostNoMoreThanTheirBytes(t *testing.T) {
	trust, good := trusting(t, "bundle.pem"), fixture.Read(t, "a2a/js-es256.json")
	var members []string
	for i := range 5000 {
		members = append(members, fmt.Sprintf(`"%d":"\u001b"`, i))
	}
	wide := fmt.Sprintf(`{%q:{%s}}`, strings.Repeat("k", 50_000), strings.Join(members, ","))
	raw := bytes.Replace(good, []byte("{"), []byte(`{"securitySchemes":`+wide+","), 1)
	before, _ := Parse([]byte(`{"capabilities":{"extensions":[{"id":"x","params":` + wide + `}]}}`))
	after, _ := Parse(bytes.ReplaceAll(before.Raw, []byte("u001b"), []byte("u001c")))

	var start, end runtime.MemStats
	runtime.ReadMemStats(&start)
	v := judge(trust, raw, Identity{})
	changed := Changed(Diff(before, after, false))
	if runtime.ReadMemStats(&end); end.TotalAlloc-start.TotalAlloc > 300*uint64(len(raw)) || v.State != Partial || !changed {
		t.Errorf("%d bytes took %d; %s, changed %t", len(raw), end.TotalAlloc-start.TotalAlloc, v.State, changed)
	}

	// What is too much to list is too much to allow.
	trust.AllowUncovered = []string{"*"}
	raw = bytes.Replace(good, []byte("{"), []byte("{"+strings.Join(members, ",")+","), 1)
	if v := judge(trust, raw, Identity{}); v.State != Partial || len(v.Uncovered) != maxListed {
		t.Errorf("got %s with %d fields", v.State, len(v.Uncovered))
	}
}

func TestAllowUncovered(t *testing.T) {
	trust, raw := trusting(t, "bundle.pem"), fixture.Read(t, "operator/cards/dropped-fields.json")
	trust.AllowUncovered = []string{"protocolVersion", "/preferredTransport", "security", "supportedInterfaces"}
	if v := judge(trust, raw, Identity{}); v.State != Partial || !strings.HasSuffix(v.Reason, "cover /securitySchemes") {
		t.Errorf("allowing security must not allow securitySchemes: %s, %s", v.State, v.Reason)
	}
	trust.AllowUncovered = append(trust.AllowUncovered, "securitySchemes", "/skills/*/owner")
	raw = bytes.Replace(raw, []byte(`"id": "next-tide",`), []byte(`"id": "next-tide", "owner": "x",`), 1)
	if v := judge(trust, raw, Identity{}); v.State != Verified || len(v.Uncovered) != 6 {
		t.Errorf("all allowed: %s, %v", v.State, v.Uncovered)
	}
}

func TestBind(t *testing.T) {
	trust := Trust{Signers: []string{"spiffe://ci.example/release"}}
	want := Identity{Domain: "example.org", Namespace: "team1", ServiceAccount: "weather"}
	for signer, binding := range map[string]Binding{
		"spiffe://example.org/ns/team1/sa/weather":      {Exact: true},
		"spiffe://example.org/ns/team2/sa/weather":      {Cause: OtherWorkload},
		"spiffe://example.org/ns/team1/sa/weather2":     {Cause: OtherWorkload},
		"spiffe://example.org.evil/ns/team1/sa/weather": {Cause: OtherDomain},
		"spiffe://example.org/signer":                   {},
		"spiffe://ci.example/release":                   {},
		"https://example.org/ns/team1/sa/weather":       {Cause: NoIdentity},
	} {
		if got := trust.Bind(signer, want); got.Cause != binding.Cause || got.Exact != binding.Exact || got.Exact == (got.Note != "") {
			t.Errorf("%s: %+v", signer, got)
		}
	}
}

func TestDamageIsNamed(t *testing.T) {
	trust, good := trusting(t, "bundle.pem"), fixture.Read(t, "operator/cards/valid-es256.json")
	protected := sample(t, "operator/cards/valid-es256.json").Signatures[0].protected
	header, _ := base64.RawURLEncoding.DecodeString(protected)
	edit := func(old, with string) []byte { return bytes.Replace(good, []byte(old), []byte(with), 1) }
	editHeader := func(old, with string) []byte {
		return edit(protected, base64.RawURLEncoding.EncodeToString(bytes.Replace(header, []byte(old), []byte(with), 1)))
	}
	for want, raw := range map[string][]byte{
		"not valid JSON at line":          good[:len(good)/2],
		"limit of 4 MiB":                  append(bytes.Repeat([]byte(" "), MaxSize), good...),
		"a card must be an object":        []byte("[]"),
		"repeats the key provider.url":    edit(`"organization"`, `"url": "x", "organization"`),
		"not valid UTF-8":                 edit("tide times", "tide \xff"),
		"half of a surrogate pair":        edit("tide times", `tide \ud800`),
		"header is not unpadded":          edit(protected, "!"+protected),
		"header is not valid JSON":        editHeader("{", "{{"),
		"header repeats a key":            editHeader("{", `{"alg":"ES256",`),
		"JWS extension":                   editHeader("{", `{"crit":["b64"],"b64":false,`),
		"1 of its chain is not base64":    editHeader(`"x5c":["`, `"x5c":["*`),
		"1 of its chain cannot be read":   editHeader(`"x5c":["`, `"x5c":["AAAA`),
		"limit of 10 certificates":        editHeader(`"x5c":[`, `"x5c":[`+strings.Repeat(`"",`, 10)),
		"too weak for ES384, or of":       editHeader("ES256", "ES384"),
		"signatures than the limit of 16": edit(`"signatures": [`, `"signatures": [`+strings.Repeat("{},", 16)),
	} {
		if v := judge(trust, raw, Identity{}); v.State != Failed || !strings.Contains(v.Reason, want) {
			t.Errorf("got %s: %s; want failed: %s", v.State, v.Reason, want)
		}
	}
}

func TestAnEnvelopeCannotSmuggleFields(t *testing.T) {
	trust, good := trusting(t, "bundle.pem"), fixture.Read(t, "operator/cards/valid-es256.json")
	if v := judge(trust, fmt.Appendf(nil, `{"agentCard":%s,"attestations":{"a":1}}`, good), Identity{}); v.State != Verified {
		t.Errorf("a Sigstore envelope: %s, %s", v.State, v.Reason)
	}
	v := judge(trust, fmt.Appendf(nil, `{"agentCard":%s,"attestations":{},"name":"x","url":"http://elsewhere"}`, good), Identity{})
	if v.State != Partial || !slices.Equal(v.Uncovered, []string{"/name", "/url"}) {
		t.Errorf("fields beside the card: %s, %v", v.State, v.Uncovered)
	}
}

func TestBadTrustFilesAreNamed(t *testing.T) {
	pem := fixture.Read(t, "operator/bundle.pem")
	for want, data := range map[string][]byte{
		"not PEM, and not valid JSON": []byte("hello"),
		"no X.509 root":               []byte(`{"keys":[]}`),
		"PEM blocks is damaged":       bytes.Replace(pem, []byte("MII"), []byte("*II"), 1),
		"malformed":                   bytes.Replace(pem, []byte("MII"), []byte("AAA"), 1),
	} {
		if _, err := ParseBundle(data, "b.pem"); err == nil || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), "b.pem") {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	for want, data := range map[string]string{"no public signing key": `{"keys":[{"kty":"oct","k":"AA"}]}`, "keys[0]": `{"keys":[{"kty":"EC","crv":"P-256"}]}`, "line 1": "{"} {
		if _, err := ParseKeys([]byte(data), "k.json"); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

// verifiedVectors returns every sample card that is verified.
func verifiedVectors(t testing.TB, trust Trust) [][]byte {
	var cards [][]byte
	for _, table := range [][2]string{{"operator/", "card"}, {"a2a/", "file"}} {
		for _, row := range fixture.Table(t, table[0]+"expected.tsv") {
			if raw := fixture.Read(t, table[0]+row[table[1]]); judge(trust, raw, Identity{}).State == Verified {
				cards = append(cards, raw)
			}
		}
	}
	return cards
}

func TestNoChangeWithAValueStaysVerified(t *testing.T) {
	trust := trusting(t, "bundle.pem")
	cards, random := verifiedVectors(t, trust), rand.New(rand.NewPCG(1, 2))
	names := []string{"url", "URL", "Name", "iconUrl", "x-private", "supportedInterfaces", "supported_interfaces", "security", "tags", "params", "ſkills", "Signatures", ""}
	values := []string{`"x"`, `7`, `true`, `["x"]`, `{"url":"x"}`, `[{"uri":"x"}]`, `[[1]]`}
	for range 3000 {
		root, _ := jsondoc.Parse(cards[random.IntN(len(cards))])
		var nodes []*jsondoc.Node
		var collect func(*jsondoc.Node)
		collect = func(n *jsondoc.Node) {
			if n.Name != "signatures" {
				nodes = append(nodes, n)
				for _, child := range n.Children {
					collect(child)
				}
			}
		}
		collect(root)
		node := nodes[random.IntN(len(nodes))]
		value, _ := jsondoc.Parse([]byte(values[random.IntN(len(values))]))
		value.Name = names[random.IntN(len(names))]
		switch {
		case node.Kind == jsondoc.String && node.Text != "" && random.IntN(2) == 0:
			node.Text = ""
		case node.Kind == jsondoc.String:
			node.Text += "."
		case node.Kind == jsondoc.Number:
			node.Text = "12345"
		case node.Kind == jsondoc.Bool:
			node.Text = fmt.Sprint(!node.True())
		case node.Kind == jsondoc.Null:
			node.Kind, node.Text = jsondoc.String, "x"
		default:
			node.Children = slices.Insert(node.Children, random.IntN(len(node.Children)+1), value)
		}
		if v := judge(trust, root.JSON(), Identity{}); v.State == Verified {
			t.Fatalf("still verified after a change at %q: %s", node.Name, root.JSON())
		}
	}
}

func FuzzVerify(f *testing.F) {
	trust := trusting(f, "bundle.pem")
	signed := map[string]bool{}
	for _, raw := range verifiedVectors(f, trust) {
		f.Add(raw)
		c, _ := Parse(raw)
		for _, p := range c.payloads() {
			signed[string(p.bytes)] = true
		}
	}
	f.Fuzz(func(t *testing.T, raw []byte) {
		c, _ := Parse(raw)
		v := trust.Verify(c, Identity{}, today)
		if v.Reason == "" {
			t.Errorf("%s with no reason", v.State)
		}
		if v.State == Verified && !slices.ContainsFunc(c.payloads(), func(p payload) bool { return signed[string(p.bytes)] }) {
			t.Errorf("verified a card that nobody signed: %s", raw)
		}
		Diff(c, c, false)
	})
}

func BenchmarkVerify(b *testing.B) {
	trust := trusting(b, "bundle.pem")
	for _, name := range []string{"operator/cards/valid-es256.json", "operator/cards/valid-rs256.json", "operator/cards/valid-chain3.json", "a2a/js-es256.json"} {
		raw := fixture.Read(b, name)
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				if v := judge(trust, raw, Identity{}); v.State != Verified {
					b.Fatal(v.Reason)
				}
			}
		})
	}
}

func TestDiff(t *testing.T) {
	stored, _ := Parse([]byte(`{"name":"A","url":"http://svc","version":"1","skills":[{"id":"b","name":"B"}]}`))
	served, _ := Parse([]byte(`{"version":"1","name":"A","description":"","url":"http://0.0.0.0","protocolVersion":"0.3.0","skills":[{"name":"B","id":"b","tags":[]}]}`))
	if differences := Diff(stored, served, true); Changed(differences) || len(differences) != 2 {
		t.Errorf("only what storing does: %+v", differences)
	}
	served, _ = Parse([]byte(`{"name":"A","url":"http://svc","version":"2","skills":[{"id":"a"},{"id":"b","name":"C"}]}`))
	want := []Difference{{"skills[a]", "", `{"id":"a"}`, ""}, {"skills[b].name", `"B"`, `"C"`, ""}, {"version", `"1"`, `"2"`, ""}}
	if got := Diff(stored, served, true); !slices.Equal(got, want) {
		t.Errorf("got %+v", got)
	}
}
