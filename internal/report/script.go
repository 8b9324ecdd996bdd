package report

import (
	"maps"
	"math"
	"slices"
	"strconv"

	"gpubench-tui/internal/compare"
	"gpubench-tui/internal/number"
	"gpubench-tui/internal/result"
	"gpubench-tui/internal/text"
)

func stepsPerSecond(run *result.Run) float64 { return number.Value(run.StepsPerSecond) }
func lastLoss(run *result.Run) float64       { return number.Value(run.LastLoss) }

// asPrinted keeps the digits of a figure that a script printed.
func asPrinted(value float64) string {
	if math.IsNaN(value) {
		return text.Missing
	}
	return strconv.FormatFloat(value, 'g', 8, 64)
}

// stepRate goes beside a speed in samples.
func stepRate(lane compare.Lane) string {
	if lane.Unit() == result.Steps {
		return ""
	}
	return result.Steps.Speed(lane.Median(stepsPerSecond))
}

// script is what was read from a watched program's output.
func script(lane compare.Lane) (lines remarks) {
	lines.add("Last loss", asPrinted(lane.Median(lastLoss)))
	var metrics []string
	for _, name := range slices.Sorted(maps.Keys(lane.First().Metrics)) {
		metrics = append(metrics, name+" "+asPrinted(lane.Median(func(run *result.Run) float64 { return number.Value(run.Metrics[name]) })))
	}
	lines.add("Metrics", metrics...)
	lines.add("Read from", lane.First().Form)
	return lines
}
