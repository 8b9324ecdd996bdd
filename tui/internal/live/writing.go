package live

import (
	"strings"

	"gpubench-tui/internal/bench"
	"gpubench-tui/internal/result"
	"gpubench-tui/tui/internal/layout"
	"gpubench-tui/tui/internal/theme"
)

// writes says whether a lane has text to show, or soon will.
func writes(lane bench.Lane) bool {
	return lane.Run.Data.Characters && (lane.Writing != nil || lane.Job.Writes && lane.Setup.Config.Mode != "predict")
}

// writing is the panel of what the model of a lane last wrote.
func writing(lane bench.Lane) layout.View {
	if lane.Writing == nil {
		return layout.Box("Writing", layout.Message(theme.Muted.Render("waiting for its first lines")))
	}
	var readout []string
	if lane.Run.Unit() != result.GeneratedTokens {
		readout = append(readout, theme.Muted.Render("off the clock"))
	}
	return layout.Box("Writing", func(width, _ int) string {
		return layout.Wrap(width, theme.Lines(theme.Plain, strings.TrimLeft(lane.Run.Prompt+*lane.Writing, "\n")))
	}, readout...)
}
