package tui

import (
	"slices"
	"testing"

	"gpubench-tui/engine"
)

func TestAllGPUsAreOfferedOnlyIfSeveralCanBeUsed(t *testing.T) {
	for unusable, want := range map[string][]string{
		"":        {"cuda:0", "cuda:1", "cuda:all", cpuName},
		"too old": {"cuda:0", "cuda:1", cpuName},
	} {
		s := setup{devices: []engine.Device{{Name: "cuda:0"}, {Name: "cuda:1", Unusable: unusable}, {Name: cpuName}}}
		var got []string
		for _, device := range s.offered() {
			got = append(got, device.Name)
		}
		if !slices.Equal(got, want) {
			t.Errorf("got %v, want %v", got, want)
		}
	}
}
