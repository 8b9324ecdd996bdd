package chart

import (
	"math"
	"strings"

	"gpubench-tui/tui/internal/theme"
)

// Bar is a share of a width, on a thin track. A missing share leaves just the track.
func Bar(share float64, width int, style theme.Style) theme.Line {
	width, halves := max(width, 0), 0
	if finite(share) {
		halves = int(math.Round(min(max(share, 0), 1) * float64(2*width)))
	}
	return theme.Line{
		style.Of(strings.Repeat("━", halves/2) + strings.Repeat("╸", halves%2)),
		theme.Frame.Of(strings.Repeat("─", width-(halves+1)/2)),
	}
}

var levels = []rune("▁▂▃▄▅▆▇█")

// Spark is one upright bar for each percentage, in at most a width. If there
// are too many, neighbours are averaged.
func Spark(percents []float64, width int, style theme.Style) theme.Span {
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
	return style.Of(bars.String())
}
