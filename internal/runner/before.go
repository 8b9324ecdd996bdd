package runner

import (
	"context"
	"slices"
	"time"

	"gpubench-tui/internal/number"
	"gpubench-tui/internal/verdict"
	"gpubench-tui/monitor"
)

// ReadingsLag is how far back NVML's utilization and power may look.
const ReadingsLag = time.Second

// SampleBefore takes the sample from before a job. Work that has just ended
// shows in a GPU's utilization for a second more, so it waits that long for the
// GPUs that matter to fall quiet. The others' utilization is left out, if high.
func SampleBefore(ctx context.Context, m *monitor.Monitor, matters func(monitor.GPU) bool) monitor.Sample {
	const longest = ReadingsLag + SampleEvery
	busy := func(gpu monitor.GPU) bool { return number.Value(gpu.UtilizationPercent) >= verdict.BusyBeforePercent }
	sample := m.Sample()
	for start := sample.Time; sample.Time.Sub(start) < longest && ctx.Err() == nil; sample = m.Sample() {
		if !slices.ContainsFunc(sample.GPUs, func(gpu monitor.GPU) bool { return matters(gpu) && busy(gpu) }) {
			break
		}
		time.Sleep(SampleEvery / 2)
	}
	for i, gpu := range sample.GPUs {
		if busy(gpu) && !matters(gpu) {
			sample.GPUs[i].UtilizationPercent = nil
		}
	}
	return sample
}
