package card

import (
	"bytes"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/kelpie-tui/kelpie/internal/fixture"
)

func sample(t testing.TB, name string) *Card {
	t.Helper()
	c, _ := Parse(fixture.Read(t, name))
	return c
}

func faultyFields(c *Card) []string {
	var fields []string
	for _, p := range c.Problems {
		fields = append(fields, p.Field)
	}
	slices.Sort(fields)
	return fields
}

func TestSampleCards(t *testing.T) {
	faults := map[string][]string{
		"01": {"skills[1].inputSchema", "skills[1].outputSchema"},
		"07": {""},
		"09": {"url"},
		"10": {"capabilities.pushNotifications", "capabilities.streaming"},
		"11": {"capabilities", "defaultInputModes", "defaultOutputModes", "skills", "url"},
		"12": {
			"defaultInputModes", "defaultOutputModes", "skills[0].id", "skills[0].tags", "skills[1].name", "skills[1].tags",
			"skills[2].examples[0]", "skills[2].tags", "url",
		},
		"15": {"description", "skills[0].name"},
		"16": {""},
		"17": {"agentCard"},
	}
	for _, want := range fixture.Table(t, "cards/expected.tsv") {
		t.Run(want["file"], func(t *testing.T) {
			c := sample(t, "cards/"+want["file"])
			if c.Name != strings.TrimPrefix(want["name"], "-") || string(c.Dialect) != want["dialect"] || strconv.Itoa(len(c.Skills)) != want["skills"] {
				t.Errorf("got %q, dialect %s, %d skills; want %q, %s, %s", c.Name, c.Dialect, len(c.Skills), want["name"], want["dialect"], want["skills"])
			}
			if got, want := faultyFields(c), faults[want["file"][:2]]; !slices.Equal(got, want) {
				t.Errorf("problems in %q, want %q: %v", got, want, c.Problems)
			}
		})
	}
}

func TestWhatTheSamplesMean(t *testing.T) {
	legacy, regular := sample(t, "cards/01-legacy-authentication.json"), sample(t, "cards/03-regular.json")
	mixed, strung := sample(t, "cards/06-mixed-generations.json"), sample(t, "cards/10-string-booleans.json")
	skeleton := sample(t, "cards/14-signed-skeleton.json").Signatures[0]
	for claim, holds := range map[string]bool{
		"0.1 asks for a bearer token":       legacy.Security[0] == Scheme{"bearer", "bearer token", true},
		"0.1 is a guess, with a schema":     legacy.Guessed && bytes.Contains(legacy.Skills[0].InputSchema, []byte("harbour")),
		"text means text/plain":             sample(t, "cards/02-no-version.json").InputModes[0] == "text/plain",
		"a repeated interface is one":       len(regular.Interfaces) == 2 && !regular.Guessed,
		"0.3 asks for a bearer token":       regular.Security[0] == Scheme{"token", "bearer token", true},
		"the interface's path wins":         mixed.Interfaces[0].Path().Path == "/rpc",
		"scheme None asks for nothing":      len(mixed.Security) == 0,
		"snake_case is read":                sample(t, "cards/07-snake-case.json").Interfaces[0].Binding == JSONRPC,
		"jsonrpc means JSONRPC":             sample(t, "cards/09-relative-url.json").Interfaces[0].Binding == JSONRPC,
		"strings are read as booleans":      strung.Capabilities.Streaming && !strung.Capabilities.PushNotifications,
		"a skill with no name has its id":   sample(t, "cards/12-skills-missing-parts.json").Skills[1].Title() == "line",
		"the key id is marked unprotected":  skeleton.Algorithm == "EdDSA" && skeleton.KeyID == "example-key-1" && skeleton.KeyUnprotected,
		"a syntax error comes with a place": strings.Contains(sample(t, "cards/16-not-json.json").Problems[0].Message, "not valid JSON at line 3"),
	} {
		if !holds {
			t.Errorf("not true: %s", claim)
		}
	}
}

func TestLint(t *testing.T) {
	regular := string(fixture.Read(t, "cards/03-regular.json"))
	legacy := string(fixture.Read(t, "cards/01-legacy-authentication.json"))
	for _, c := range []struct{ card, old, new, field, message string }{
		{regular, `"description"`, `"descriptionn"`, "descriptionn", "did you mean description?"},
		{regular, `"streaming"`, `"Streaming"`, "capabilities.Streaming", "did you mean streaming?"},
		{regular, `"examples"`, `"example"`, "skills[0].example", "did you mean examples?"},
		{regular, `"2.4.1"`, `2.4`, "version", "is a number"},
		{regular, `"0.3.0"`, `"2.0"`, "protocolVersion", "not an A2A version"},
		{regular, `rooms.example.com/rpc`, `0.0.0.0:8000/`, "url", "no client can connect"},
		{regular, `rooms.example.com/rpc`, `${HOST}/`, "url", "not a URL"},
		{regular, `"version"`, `"name": "Other", "version"`, "name", "is repeated"},
		{legacy, `"2.4.1"`, `"v2"`, "version", "Kovrex requires a semantic version"},
		{legacy, `"next_tide"`, `"next-tide"`, "skills[0].id", "Kovrex requires snake_case"},
	} {
		card, _ := Parse([]byte(strings.Replace(c.card, c.old, c.new, 1)))
		if !slices.ContainsFunc(card.Problems, func(p Problem) bool { return p.Field == c.field && strings.Contains(p.Message, c.message) }) {
			t.Errorf("with %s: got %v, want %s: %s", c.new, card.Problems, c.field, c.message)
		}
	}
}

func TestAnAddressOnAnotherHostIsAProblem(t *testing.T) {
	c := sample(t, "cards/08-wrong-address.json")
	if c.LintHosts([]string{"pollen.team1", "elsewhere.example.com"}); len(c.Problems) != 0 {
		t.Errorf("its own host: %v", c.Problems)
	}
	if c.LintHosts([]string{"pollen.team1"}); !slices.Equal(faultyFields(c), []string{"url"}) {
		t.Errorf("another host: %v", c.Problems)
	}
}

func TestLimits(t *testing.T) {
	if _, err := Parse(bytes.Repeat([]byte(" "), MaxSize+1)); err == nil || !strings.Contains(err.Error(), "4 MiB") {
		t.Errorf("a card past the limit: %v", err)
	}
	c, err := Parse([]byte(`{"skills":[` + strings.Repeat(`{},`, 5000) + `{}]}`))
	if err != nil || len(c.Skills) != 5001 || len(c.Problems) != maxListed+1 {
		t.Errorf("got %d skills, %d problems, %v", len(c.Skills), len(c.Problems), err)
	}
}

func TestOperatorPayloads(t *testing.T) {
	for _, row := range fixture.Table(t, "operator/expected.tsv") {
		want := fixture.Read(t, "operator/"+strings.Replace(row["card"], "cards/", "payloads/", 1))
		if got, err := sample(t, "operator/"+row["card"]).OperatorPayload(); err != nil || !bytes.Equal(got, want) {
			t.Errorf("%s: %v\n got %s\nwant %s", row["card"], err, got, want)
		}
	}
}

func FuzzParse(f *testing.F) {
	for _, row := range fixture.Table(f, "cards/expected.tsv") {
		f.Add(fixture.Read(f, "cards/"+row["file"]))
	}
	f.Fuzz(func(t *testing.T, raw []byte) {
		c, err := Parse(raw)
		if (err == nil) != c.IsJSON() || err != nil && len(c.Problems) != 1 {
			t.Errorf("error %v, with problems %v", err, c.Problems)
		}
		for _, i := range c.Interfaces {
			if path := i.Path(); path.Host != "" || path.Scheme != "" {
				t.Errorf("the path of %q names a host", i.URL)
			}
		}
	})
}
