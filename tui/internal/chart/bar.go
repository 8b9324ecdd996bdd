package chart

import (
	"strings"

	"charm.land/bubbles/v2/progress"
	"charm.land/lipgloss/v2"

	"gpubench-tui/tui/internal/theme"
)

// Bar is a share of a width, on a thin track. A missing share leaves just the track.
func Bar(share float64, width int, style lipgloss.Style) string {
	bar := progress.New(progress.WithWidth(width), progress.WithoutPercentage(), progress.WithFillCharacters('━', '─'))
	bar.FullColor, bar.EmptyColor = style.GetForeground(), theme.Frame.GetForeground()
	if !finite(share) {
		share = 0
	}
	return bar.ViewAs(share)
}

var levels = []rune("▁▂▃▄▅▆▇█")

// Spark is one upright bar for each percentage, in at most a width. If there
// are too many, neighbours are averaged.
func Spark(percents []float64, width int, style lipgloss.Style) string {
	var bars strings.Builder
	count := min(len(percents), width)
	for i := range count {
		group, sum := percents[i*len(percents)/count:(i+1)*len(percents)/count], 0.0
		for _, percent := range group {
			sum += percent
		}
		if finite(sum) {
			bars.WriteRune(levels[cellAt(min(max(sum, 0)/100/float64(len(group)), 1), len(levels))])
		} else {
			bars.WriteByte(' ')
		}
	}
	return style.Render(bars.String())
}
