// Package version says which build of the program this is.
package version

import (
	"runtime/debug"
	"strings"
)

// scripts/dist reads this line.
const release = "0.3.0"

// String returns the release and what it was built from: 0.2.0+1a2b3c4d for a
// commit, 0.2.0+1a2b3c4d.modified with changes on top, and 0.2.0+dev where the
// build recorded no commit, as under go run.
func String() string {
	var settings []debug.BuildSetting
	if info, ok := debug.ReadBuildInfo(); ok {
		settings = info.Settings
	}
	return release + "+" + source(settings)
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
