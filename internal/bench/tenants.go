package bench

import (
	"context"
	"math"
	"os"
	"slices"
	"time"

	"gpubench-tui/internal/number"
	"gpubench-tui/internal/result"
	"gpubench-tui/internal/verdict"
	"gpubench-tui/monitor"
)

// tenants follows the processes on one GPU that are not the job's.
type tenants struct {
	// first is the list once the job was surely in it.
	first                         []monitor.GPUProcess
	others, joined, memoryPercent laggedMean
}

func (t *tenants) add(before, now monitor.GPU, isOwn func(monitor.GPUProcess) bool, at tick) {
	if !at.working || !at.late || now.Processes == nil {
		return
	}
	if len(t.first) == 0 {
		t.first = now.Processes
	}
	if isOwn == nil {
		own := ownPID(before.Processes, t.first)
		isOwn = func(p monitor.GPUProcess) bool { return p.PID == own }
	}
	var others, joined, bytes float64
	for _, process := range now.Processes {
		if isOwn(process) {
			continue
		}
		others, bytes = others+1, bytes+number.Value(process.MemoryBytes)
		if indexOfPID(t.first, process.PID) < 0 {
			joined++
		}
	}
	t.others.add(others, at)
	t.joined.add(joined, at)
	t.memoryPercent.add(100*bytes/number.Value(now.MemoryTotalBytes), at)
}

func (t *tenants) sum(gpu *result.GPU, figure func(laggedMean) *float64) {
	gpu.MeanOtherProcesses, gpu.MeanJoinedProcesses = figure(t.others), figure(t.joined)
	gpu.MeanOtherMemoryPercent = figure(t.memoryPercent)
}

// ownPID finds this process in a list that may hold a container host's ids. It
// may have had a context before the job, so it is the one whose memory grew most.
func ownPID(before, during []monitor.GPUProcess) (pid int) {
	if indexOfPID(during, os.Getpid()) >= 0 {
		return os.Getpid()
	}
	held := func(p monitor.GPUProcess) int64 {
		if p.MemoryBytes == nil {
			return 1 // so that a newcomer has still grown
		}
		return int64(*p.MemoryBytes)
	}
	most := int64(math.MinInt64)
	for _, process := range during {
		growth := held(process)
		if i := indexOfPID(before, process.PID); i >= 0 {
			growth -= held(before[i])
		}
		if growth > most && process.Name == "" { // one with a name has an id that is valid here
			pid, most = process.PID, growth
		}
	}
	return pid
}

func indexOfPID(processes []monitor.GPUProcess, pid int) int {
	return slices.IndexFunc(processes, func(p monitor.GPUProcess) bool { return p.PID == pid })
}

// SampleBefore takes the sample from before a job. Work that has just ended
// shows in a GPU's utilization for a second more, so it waits that long for the
// GPUs that matter to fall quiet. The others' utilization is left out, if high.
func SampleBefore(ctx context.Context, m *monitor.Monitor, matters func(monitor.GPU) bool) monitor.Sample {
	const longest = lagSeconds*float64(time.Second) + float64(sampleEvery)
	busy := func(gpu monitor.GPU) bool { return number.Value(gpu.UtilizationPercent) >= verdict.BusyBeforePercent }
	sample := m.Sample()
	for start := sample.Time; sample.Time.Sub(start) < time.Duration(longest) && ctx.Err() == nil; sample = m.Sample() {
		if !slices.ContainsFunc(sample.GPUs, func(gpu monitor.GPU) bool { return matters(gpu) && busy(gpu) }) {
			break
		}
		time.Sleep(sampleEvery / 2)
	}
	for i, gpu := range sample.GPUs {
		if busy(gpu) && !matters(gpu) {
			sample.GPUs[i].UtilizationPercent = nil
		}
	}
	return sample
}
