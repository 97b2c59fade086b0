package config

import (
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
)

func load(t *testing.T, text string) (*File, string, error) {
	t.Helper()
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "c.yaml"), []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	file, err := Load(filepath.Join(dir, "c.yaml"))
	return file, dir, err
}

func TestAContextAddsToTheTop(t *testing.T) {
	const text = "trust:\n  bundle: all.pem\n  jwks: /k.json\n  signers: [a]\ncontexts:\n  prod:\n    trust: {bundle: prod.pem, signers: [b]}\n"
	for _, saved := range []string{text, "\ufeff" + strings.ReplaceAll(text, "\n", "\r\n")} {
		file, dir, err := load(t, saved)
		if err != nil {
			t.Fatal(err)
		}
		want := Trust{Bundle: filepath.Join(dir, "prod.pem"), JWKS: "/k.json", Signers: []string{"b", "a"}}
		if got := file.TrustIn("prod"); !reflect.DeepEqual(got, want) {
			t.Errorf("got %+v, want %+v", got, want)
		}
		if got := file.TrustIn("dev").Bundle; got != filepath.Join(dir, "all.pem") {
			t.Errorf("another context has bundle %s", got)
		}
	}
}

func TestMistakesNameTheLine(t *testing.T) {
	for text, want := range map[string]string{
		"trust:\n  bundel: x\n":            "line 2: there is no setting named bundel",
		"trust:\n  signers: a\n":           "line 2, signers: expected a list, such as [a, b], at `a`",
		"trust: yes\n":                     "line 1, trust: expected indented keys and values at `yes`",
		"trust:\n\tbundle: x\n":            "line 2, bundle: it is indented with a tab",
		"theme:\u00a0paper\nmouse: true\n": "line 1: it has a no-break space",
		"```yaml\nmouse: true\n```\n":      "line 1: take away the ```",
	} {
		if _, _, err := load(t, text); err == nil || !strings.Contains(err.Error(), "c.yaml: "+want) {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
}

func TestAThemeFileIsKnownInAnyCase(t *testing.T) {
	if file, dir, err := load(t, "theme: MINE.YAML"); err != nil || file.Theme.Value != filepath.Join(dir, "MINE.YAML") {
		t.Errorf("got %+v, %v", file, err)
	}
}

func TestOnlyANamedFileMustExist(t *testing.T) {
	t.Setenv("XDG_CONFIG_HOME", t.TempDir())
	t.Setenv("KELPIE_CONFIG", "")
	if _, err := Load(""); err != nil {
		t.Error(err)
	}
	if _, err := Load(filepath.Join(t.TempDir(), "absent.yaml")); err == nil {
		t.Error("a missing file that was named is no error")
	}
}
