// Package version tells which Steward a program was built with.
package version

import (
	"cmp"
	"runtime/debug"
)

const (
	module  = "github.com/steward/steward"
	unknown = "(devel)" // As the go command calls it.
)

// String returns the module's tag, or a pseudo-version that names its commit.
func String() string {
	info, ok := debug.ReadBuildInfo()
	if !ok {
		return unknown
	}
	return in(info)
}

func in(info *debug.BuildInfo) string {
	for _, m := range append(info.Deps, &info.Main) {
		if m.Path == module {
			return cmp.Or(cmp.Or(m.Replace, m).Version, unknown)
		}
	}
	return unknown
}
