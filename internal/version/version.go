// Package version says which build of the program this is.
package version

import (
	"errors"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
)

// scripts/dist reads this line.
const release = "0.3.0"

// String returns the release and what it was built from: 0.3.0+1a2b3c4d for a
// commit, 0.3.0+1a2b3c4d.modified with changes on top, and 0.3.0+dev where the
// build recorded no commit, as under go run.
func String() string { return release + "+" + source(ownSettings()) }

var ownSettings = sync.OnceValue(func() []debug.BuildSetting {
	if info, ok := debug.ReadBuildInfo(); ok {
		return info.Settings
	}
	return nil
})

// ErrNoCgo is why a build without cgo finds no GPU.
var ErrNoCgo = errors.New("this build has no cgo, so it cannot reach a GPU here; " +
	"use another machine's with --host, or on Linux take the Linux archive or build with a C compiler")

// HasCgo says whether this build can load NVIDIA's libraries.
func HasCgo() bool { return !has(ownSettings(), "CGO_ENABLED", "0") }

// IsCompanion says whether another build is of this one's source, for Linux on an architecture, and with cgo.
func IsCompanion(other *debug.BuildInfo, architecture string) bool {
	s := other.Settings
	return other.Path == "gpubench-tui" && source(s) == source(ownSettings()) &&
		has(s, "GOOS", "linux") && has(s, "GOARCH", architecture) && has(s, "CGO_ENABLED", "1")
}

func has(settings []debug.BuildSetting, key, value string) bool {
	return slices.Contains(settings, debug.BuildSetting{Key: key, Value: value})
}

// NamesCommit says whether a version is of one commit, so that all builds that have it are of the same code.
func NamesCommit(version string) bool {
	return !strings.HasSuffix(version, "+dev") && !strings.HasSuffix(version, ".modified")
}

func source(settings []debug.BuildSetting) string {
	commit, changes := "dev", ""
	for _, setting := range settings {
		switch {
		case setting.Key == "vcs.revision":
			commit = setting.Value[:min(8, len(setting.Value))]
		case setting.Key == "vcs.modified" && setting.Value == "true":
			changes = ".modified"
		}
	}
	return commit + changes
}
