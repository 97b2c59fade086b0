package e2e

import (
	"bytes"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// outcome is what one run of the program gave.
type outcome struct {
	t              testing.TB
	args           []string
	stdout, stderr string
	code           int
}

func (s *site) feed(stdin string, args ...string) outcome {
	s.t.Helper()
	var stdout, stderr bytes.Buffer
	cmd := s.command(args...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = strings.NewReader(stdin), &stdout, &stderr
	if err := cmd.Run(); cmd.ProcessState == nil {
		s.t.Fatal(err)
	}
	return outcome{s.t, args, stdout.String(), stderr.String(), cmd.ProcessState.ExitCode()}
}

func (s *site) try(args ...string) outcome {
	s.t.Helper()
	return s.feed("", args...)
}

// run runs the program, which must exit with that code.
func (s *site) run(code int, args ...string) outcome {
	s.t.Helper()
	o := s.try(args...)
	s.must(o.check(code))
	return o
}

// json is run with -o json.
func (s *site) json(code int, args ...string) document {
	s.t.Helper()
	return s.run(code, append(slices.Clip(args), "-o", "json")...).document()
}

func (o outcome) check(code int) error {
	if o.code != code || strings.Contains(o.stderr, "goroutine ") {
		return fmt.Errorf("kelpie %s exited %d, want %d\n%s%s", strings.Join(o.args, " "), o.code, code, o.stdout, o.stderr)
	}
	return nil
}

// says checks that stdout or stderr has each text.
func (o outcome) says(texts ...string) {
	o.t.Helper()
	for _, text := range texts {
		if !strings.Contains(o.stdout+o.stderr, text) {
			o.t.Errorf("kelpie %s did not say %q:\n%s%s", strings.Join(o.args, " "), text, o.stdout, o.stderr)
		}
	}
}

// omits checks that neither has a text.
func (o outcome) omits(text string) {
	o.t.Helper()
	if strings.Contains(o.stdout+o.stderr, text) {
		o.t.Errorf("kelpie %s said %q:\n%s%s", strings.Join(o.args, " "), text, o.stdout, o.stderr)
	}
}

func (o outcome) document() document {
	o.t.Helper()
	var d document
	decoder := json.NewDecoder(strings.NewReader(o.stdout))
	if decoder.UseNumber(); decoder.Decode(&d.value) != nil || decoder.More() {
		o.t.Fatalf("kelpie %s did not print one JSON value:\n%s%s", strings.Join(o.args, " "), o.stdout, o.stderr)
	}
	return d
}

// document is JSON that is read as a script would read it, with no help from kelpie's own types.
type document struct{ value any }

var pathStep = regexp.MustCompile(`\[[^\]]*\]|[^.\[]+`)

// at follows a path such as signature.state, 0.steps, steps.*.action, [name=weather].ready or labels[a.b/c].
func (d document) at(path string) document {
	steps := pathStep.FindAllString(path, -1)
	for i, step := range steps {
		step = strings.Trim(step, "[]")
		items, isList := d.value.([]any)
		if !isList {
			members, _ := d.value.(map[string]any)
			d.value = members[step]
			continue
		}
		var each []any
		d.value = nil
		for n, item := range items {
			key, want, byKey := strings.Cut(step, "=")
			if step == "*" {
				each = append(each, document{item}.at(strings.Join(steps[i+1:], ".")).value)
			} else if step == fmt.Sprint(n) || byKey && (document{item}).at(key).String() == want {
				d.value = item
			}
		}
		if step == "*" {
			return document{each}
		}
	}
	return d
}

func (d document) String() string {
	if d.value == nil {
		return "-"
	}
	return fmt.Sprint(d.value)
}

// mismatch compares paths and values, given in pairs. A value that starts with ~ need only be a part.
func (d document) mismatch(pairs ...string) error {
	for i := 0; i < len(pairs); i += 2 {
		got := d.at(pairs[i]).String()
		if part, loose := strings.CutPrefix(pairs[i+1], "~"); got != pairs[i+1] && (!loose || !strings.Contains(got, part)) {
			whole, _ := json.Marshal(d.value)
			return fmt.Errorf("%s is %q, want %q, in %.3000s", pairs[i], got, pairs[i+1], whole)
		}
	}
	return nil
}
