package bench

import (
	"time"

	"gpubench-tui/internal/result"
	"gpubench-tui/internal/verdict"
	"gpubench-tui/monitor"
)

// recentWindow is long enough to smooth the readings, and short enough to follow a change.
const recentWindow = 10 * time.Second

// RecentReadings sums up the last ten seconds of samples, oldest first, as a run that has only its GPUs and Host.
// The GPUs that were at work are marked as used. It is what a live view passes to verdict.OddGPUs or report.GPUs.
func RecentReadings(samples []monitor.Sample) result.Run {
	var run result.Run
	if len(samples) == 0 {
		return run
	}
	first := len(samples) - 1
	for first > 0 && samples[len(samples)-1].Time.Sub(samples[first-1].Time) <= recentWindow {
		first--
	}
	readings := NewReadings(samples[first])
	for _, sample := range samples[first+1:] {
		readings.Add(sample, Working, 0)
	}
	readings.sum(&run, nil)
	for i, gpu := range run.GPUs {
		run.GPUs[i].Used = gpu.Lost || verdict.AtWork(gpu.MeanUtilizationPercent)
	}
	return run
}
