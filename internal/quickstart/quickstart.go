// Package quickstart puts off the first garbage collection from 4 MiB to 16, which most commands never reach.
// It is a package of its own so that it starts before the libraries that allocate as they start.
package quickstart

import (
	"os"
	"runtime"
	"runtime/debug"
)

func init() {
	if os.Getenv("GOGC") == "" {
		runtime.AddCleanup(new([64]byte), func(usual int) { debug.SetGCPercent(usual) }, debug.SetGCPercent(400))
	}
}
