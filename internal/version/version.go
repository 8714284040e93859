// Package version says which evalatch this is.
package version

import "runtime/debug"

// stamped is set by the Makefile.
var stamped string

// String is the release, the module version under go install, or "devel".
func String() string {
	if stamped != "" {
		return stamped
	}
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" && info.Main.Version != "(devel)" {
		return info.Main.Version
	}
	return "devel"
}
