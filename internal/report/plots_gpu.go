package report

import (
	"fmt"
	"math"
	"slices"

	"gpubench-tui/internal/compare"
	"gpubench-tui/internal/number"
	"gpubench-tui/internal/result"
	"gpubench-tui/internal/verdict"
)

var gpuPlots = []struct {
	title   string
	scale   scale
	reading func(result.GPUPoint) float64
	// Beside other lanes, a lane's GPUs make one curve, in a way that combined names.
	combined string
	combine  func(values []float64) float64
}{
	{"GPU utilization, %", toHundred, func(p result.GPUPoint) float64 { return number.Value(p.UtilizationPercent) }, "mean", mean},
	{"GPU memory, GiB", fromZero, func(p result.GPUPoint) float64 { return number.Value(p.MemoryBytes) / gibibyte }, "sum", sum},
	{"GPU power, W", fromZero, func(p result.GPUPoint) float64 { return number.Value(p.PowerWatts) }, "sum", sum},
	{"GPU temperature, C", fitted, func(p result.GPUPoint) float64 { return number.Value(p.TemperatureCelsius) }, "hottest", slices.Max[[]float64]},
	{"GPU clock, MHz", fromZero, func(p result.GPUPoint) float64 { return number.Value(p.ClockMegahertz) }, "slowest", slices.Min[[]float64]},
}

// gpuCharts draws a curve for each lane or, if there is only one, for each of its GPUs.
func gpuCharts(c compare.Comparison) (charts []chart) {
	several := slices.ContainsFunc(c.Lanes, func(l compare.Lane) bool { return l.First().GPUCount() > 1 })
	ofEachGPU := gpuLegend(c) != nil
	for _, plot := range gpuPlots {
		var curves []curve
		for i, lane := range c.Lanes {
			run := lane.First()
			used := usedIndexes(run)
			if ofEachGPU {
				for place, index := range used {
					curves = append(curves, curve{lane: place, points: gpuReadings(run, []int{index}, plot.reading, sum), heavy: isOdd(run, index)})
				}
			} else if len(used) > 0 && len(used) >= run.GPUCount() {
				curves = append(curves, curve{lane: i, points: gpuReadings(run, used, plot.reading, plot.combine)})
			}
		}
		if several && !ofEachGPU {
			plot.title += fmt.Sprintf(" (%s of a lane's GPUs)", plot.combined)
		}
		drawn := newChart(plot.title, jobClock, plot.scale, curves)
		drawn.OfEachGPU = ofEachGPU
		charts = append(charts, drawn)
	}
	return charts
}

// gpuLegend is nil unless there is one lane, with several GPUs.
func gpuLegend(c compare.Comparison) (labels []string) {
	if len(c.Lanes) != 1 || len(usedIndexes(c.Lanes[0].First())) < 2 {
		return nil
	}
	run := c.Lanes[0].First()
	for _, index := range usedIndexes(run) {
		label := fmt.Sprint(index)
		if isOdd(run, index) {
			label += " (odd)"
		}
		labels = append(labels, label)
	}
	labels[0] = "GPU " + labels[0]
	return labels
}

func isOdd(run *result.Run, index int) bool {
	return slices.ContainsFunc(verdict.OddGPUs(*run), func(odd verdict.OddGPU) bool { return odd.Index == index })
}

// gpuReadings combines a reading of some of a run's GPUs. Where one of them lacks it, there is a gap.
func gpuReadings(run *result.Run, indexes []int, reading func(result.GPUPoint) float64, combine func([]float64) float64) []point {
	return readings(func(p result.ReadingPoint) float64 {
		if len(p.GPUs) != len(run.GPUs) {
			return math.NaN()
		}
		values := make([]float64, len(indexes))
		for i, index := range indexes {
			values[i] = reading(p.GPUs[index])
		}
		return combine(values)
	})(run)
}

func sum(values []float64) (total float64) {
	for _, value := range values {
		total += value
	}
	return total
}

func mean(values []float64) float64 { return sum(values) / float64(len(values)) }
