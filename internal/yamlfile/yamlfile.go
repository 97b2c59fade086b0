// Package yamlfile reads the YAML files that users write, and words their mistakes.
package yamlfile

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"

	"go.yaml.in/yaml/v3"
)

// Decode reads one document, which may be empty, and refuses keys that value does not have.
func Decode(text []byte, value any) error {
	if at := regexp.MustCompile(`(?m):[ \t]+#[0-9a-fA-F]{6}[ \t\r]*$`).FindIndex(text); at != nil {
		return errors.New(withKeys(fmt.Sprintf("line %d: put the colour in quotes, or its # starts a comment", 1+bytes.Count(text[:at[0]], []byte("\n"))), text))
	}
	decoder := yaml.NewDecoder(bytes.NewReader(text))
	decoder.KnownFields(true)
	err := decoder.Decode(value)
	for err == nil {
		var more any
		if err = decoder.Decode(&more); more != nil {
			return errors.New("it has a second document after ---, which would be ignored")
		}
	}
	if errors.Is(err, io.EOF) {
		return nil
	}
	return errors.New(withKeys(cmp.Or(stray(err, text), mistake(err)), text))
}

// stray names what an editor or a web page has left at the line of an error, or just before it. The decoder's words hide that, and so does the screen.
func stray(err error, text []byte) string {
	at := 1 // the decoder gives no number for the first line
	_, _ = fmt.Sscanf(mistake(err), "line %d:", &at)
	lines := bytes.Split(text, []byte("\n"))
	for n := max(at-1, 1); n <= min(at, len(lines)); n++ {
		for _, cause := range [][2]string{
			{`^ *\t\s*[^\s#]`, "it is indented with a tab; YAML takes only spaces"},
			{`^[ -]*([\w-]+:)?\x{a0}`, "it has a no-break space, as text from a web page may; type a plain one"},
			{"^```", "take away the ``` around the YAML"},
		} {
			if regexp.MustCompile(cause[0]).Match(lines[n-1]) {
				return fmt.Sprintf("line %d: %s", n, cause[1])
			}
		}
	}
	return ""
}

// withKeys adds to each line number in a message the key that stands on that line, if that is certain and the message lacks it.
func withKeys(message string, text []byte) string {
	lines := bytes.Split(text, []byte("\n"))
	return regexp.MustCompile(`line \d+:`).ReplaceAllStringFunc(message, func(place string) string {
		var n int
		if _, err := fmt.Sscanf(place, "line %d:", &n); err != nil || n < 1 || n > len(lines) || strings.Contains(message, place+" there is no setting") {
			return place
		}
		if keys := regexp.MustCompile(`([\w-]+):(?:\s|$)`).FindAllSubmatch(lines[n-1], 2); len(keys) == 1 {
			return fmt.Sprintf("line %d, %s:", n, keys[0][1])
		}
		return place
	})
}

// mistake rewords the decoder's error, which speaks of Go types.
func mistake(err error) string {
	typed, ok := errors.AsType[*yaml.TypeError](err)
	if !ok {
		return strings.TrimPrefix(err.Error(), "yaml: ")
	}
	faults := typed.Errors[:min(len(typed.Errors), 5)]
	for _, rewording := range [][2]string{
		{`field (.*) not found in type [\w.]+`, "there is no setting named $1"},
		{`field (.*) already set in type [\w.]+`, "$1 is given twice"},
		{`cannot unmarshal \S+ ?(.*?) into \[\]string`, "expected a list, such as [a, b], at $1"},
		{`cannot unmarshal \S+ ?(.*?) into \[\]\S+`, "expected a list, with a dash before each entry"},
		{`cannot unmarshal \S+ ?(.*?) into time.Duration`, "expected a time with its unit, such as 5s, at $1"},
		{`cannot unmarshal \S+ ?(.*?) into bool`, "expected true or false at $1"},
		{`cannot unmarshal \S+ ?(.*?) into int`, "expected a whole number at $1"},
		{`cannot unmarshal !!(?:seq|map) into string`, "expected one value"},
		{`cannot unmarshal \S+ ?(.*?) into (\w+\.\w+|map\[\S+)$`, "expected indented keys and values at $1"},
	} {
		for i, fault := range faults {
			faults[i] = strings.TrimSuffix(regexp.MustCompile("(?s)"+rewording[0]).ReplaceAllString(fault, rewording[1]), " at ")
		}
	}
	return strings.Join(faults, "; ")
}
