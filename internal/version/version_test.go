package version

import (
	"runtime/debug"
	"testing"
)

func TestSource(t *testing.T) {
	commit := debug.BuildSetting{Key: "vcs.revision", Value: "1a2b3c4d5e6f"}
	for want, settings := range map[string][]debug.BuildSetting{
		"dev":               {{Key: "-trimpath", Value: "true"}},
		"1a2b3c4d":          {commit, {Key: "vcs.modified", Value: "false"}},
		"1a2b3c4d.modified": {commit, {Key: "vcs.modified", Value: "true"}},
	} {
		if got := source(settings); got != want {
			t.Errorf("source(%v) = %q, want %q", settings, got, want)
		}
	}
}
