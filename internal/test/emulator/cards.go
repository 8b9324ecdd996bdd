package emulator

import (
	_ "embed"
	"strings"
)

//go:embed testdata/cards.txt
var cardScripts string

// Card returns the settings that make the emulated GPUs act as a healthy card of testdata/cards.txt.
// Changes, which lack the prefix GPUBENCH_EMULATED_ as the file's do, replace the card's own.
func Card(name string, changes ...string) (settings []string) {
	for line := range strings.Lines(cardScripts) {
		if cards, setting, _ := strings.Cut(strings.TrimSpace(line), " "); cards == name || cards == "all" {
			settings = append(settings, "GPUBENCH_EMULATED_"+setting)
		}
	}
	for _, change := range changes {
		settings = append(settings, "GPUBENCH_EMULATED_"+change)
	}
	return settings
}
