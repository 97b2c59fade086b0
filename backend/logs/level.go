package logs

import (
	"slices"
	"strings"
)

// Level is how bad a line is.
type Level string

// The levels.
const (
	Info    Level = "info"
	Warning Level = "warning"
	Error   Level = "error"
)

// The words by which loggers and runtimes mark a line. Plain searches are many times quicker than one expression.
var (
	errorMarks = []string{
		"ERROR", "FATAL", "CRITICAL", "panic:", "Traceback (", "Error: ", "error: ", "Exception: ", "Timeout: ", "timed out", "[error]",
		"level=error", `"level":"error"`, `"level": "error"`, `"level":50`, `"level":60`, "onnection refused", "validation failed", "exchange failed", "plugin rejected",
		`" 500 `, `" 502 `, `" 503 `, `" 504 `, `"HTTP/1.1 5`, `"HTTP/2 5`, // as a server logs a status, and as httpx does
	}
	errorEnds    = []string{"Error", "Exception", "Timeout"} // an exception with no message
	warningMarks = []string{"WARN", "Warning: ", "level=warn", `"level":"warn`, `"level": "warn`, `"level":40`, "[warn", `" 401 `, `" 403 `, `" 429 `, `"HTTP/1.1 4`, `"HTTP/2 4`}
)

// LevelOf judges a line by its words.
func LevelOf(text string) Level {
	within := func(mark string) bool { return strings.Contains(text, mark) }
	klog := func(letters string) bool { // as in "E0102 15:04:05"
		return len(text) > 8 && text[5] == ' ' && text[8] == ':' && strings.Contains(letters, text[:1]) && strings.Trim(text[1:5], "0123456789") == ""
	}
	switch {
	case klog("EF") || slices.ContainsFunc(errorMarks, within) || slices.ContainsFunc(errorEnds, func(end string) bool { return strings.HasSuffix(text, end) && !within(" ") }):
		return Error
	case klog("W") || slices.ContainsFunc(warningMarks, within):
		return Warning
	}
	return Info
}
