// Package version says which build of kelpie this is.
package version

import "runtime/debug"

// stamped is set by the Makefile.
var stamped string

// String returns the release, or the commit of a build between releases.
func String() string {
	if stamped != "" {
		return stamped
	}
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" && info.Main.Version != "(devel)" {
		return info.Main.Version
	}
	return "dev"
}
