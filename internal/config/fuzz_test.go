package config

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func FuzzLoad(f *testing.F) {
	f.Add("theme: my.yaml\nmouse: true\nkeys: {x: ctrl-q, d: Shift-D}\naliases: {bad: agents}\ntrust: {bundle: ~/a.pem, signers: [a]}\n")
	f.Add("contexts:\n  prod:\n    color: \"#f00\"\n    readonly: true\n    namespaces:\n      a: &a\n        credentials: {token: {file: t}, oauth: {issuer: i, clientSecret: {env: S}}}\n      b: *a\n")
	f.Add("targets:\n  a:\n    url: https://a\n    credentials:\n      headers: {x-a: b, X-Key: {file: k, secret: false}}\n      tls: {ca: ca.pem}\n  b: {workload: a/b, context: c}\n")
	f.Add("trust: {allow uncovered: [a]}")
	f.Fuzz(func(t *testing.T, text string) {
		path := filepath.Join(t.TempDir(), "config.yaml")
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		file, err := Load(path)
		if err != nil {
			if message := err.Error(); !strings.Contains(message, path) || strings.Contains(strings.ReplaceAll(message, path, ""), " config.") && !strings.Contains(text, "config.") {
				t.Errorf("the error lacks the file, or names a Go type: %v", err)
			}
			return
		}
		var all []Credentials
		for name, context := range file.Contexts {
			for namespace := range context.Namespaces {
				all = append(all, file.CredentialsIn(name, namespace))
			}
		}
		for name, target := range file.Targets {
			if all = append(all, target.Credentials); (target.URL == "") == (target.Workload == "") {
				t.Errorf("the target %s is %+v", name, target)
			}
		}
		for _, c := range all {
			c.locate(func(paths ...*string) {
				for _, path := range paths {
					if *path != "" && !filepath.IsAbs(*path) {
						t.Errorf("%q depends on the current folder", *path)
					}
				}
			})
		}
		taken := map[Key]bool{"": true, "ctrl+c": true}
		for from, to := range file.Keys {
			if taken[to] {
				t.Errorf("%q moves to %q", from, to)
			}
			taken[to] = true
		}
	})
}
