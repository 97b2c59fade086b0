// Package quickstart paces the garbage collector. It puts off the first collection from 4 MiB to 16, which most commands never reach.
// It is a package of its own so that it starts before the libraries that allocate as they start.
package quickstart

import (
	"math"
	"os"
	"runtime"
	"runtime/debug"
)

// softLimit makes a command that handles the largest reply collect early, where its heap would double.
const softLimit = 256 << 20

func init() {
	if os.Getenv("GOMEMLIMIT") == "" {
		debug.SetMemoryLimit(softLimit)
	}
	if os.Getenv("GOGC") == "" {
		runtime.AddCleanup(new([64]byte), func(usual int) { debug.SetGCPercent(usual) }, debug.SetGCPercent(400))
	}
}

// Unlimit is for work that may rightly hold more than the soft limit, and would then never stop collecting.
func Unlimit() {
	if os.Getenv("GOMEMLIMIT") == "" {
		debug.SetMemoryLimit(math.MaxInt64)
	}
}

// Settle trades a little time for memory, once a program that stays has what it needed to start.
func Settle() {
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(50)
	}
}
