// Package version says which build of the program this is.
package version

import "runtime/debug"

const release = "0.1.0"

// String returns the release and, if the build recorded it, the commit.
func String() string {
	version := release
	if info, ok := debug.ReadBuildInfo(); ok {
		for _, setting := range info.Settings {
			if setting.Key == "vcs.revision" {
				version += "+" + setting.Value[:min(8, len(setting.Value))]
			}
		}
	}
	return version
}
