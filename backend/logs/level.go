package logs

import "strings"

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
		"ERROR", "FATAL", "CRITICAL", "panic:", "Traceback (", "Error: ", "Exception: ", "level=error", `"level":"error"`, `"level": "error"`, "[error]",
		"onnection refused", "validation failed", "exchange failed", "plugin rejected", `" 500 `, `" 502 `, `" 503 `, `" 504 `,
	}
	warningMarks = []string{"WARN", "Warning: ", "level=warn", `"level":"warn`, `"level": "warn`, "[warn", `" 401 `, `" 403 `, `" 429 `}
)

// LevelOf judges a line by its words.
func LevelOf(text string) Level {
	for _, mark := range errorMarks {
		if strings.Contains(text, mark) {
			return Error
		}
	}
	for _, mark := range warningMarks {
		if strings.Contains(text, mark) {
			return Warning
		}
	}
	return Info
}
