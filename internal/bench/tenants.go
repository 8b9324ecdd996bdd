package bench

import (
	"math"
	"slices"

	"gpubench-tui/internal/number"
	"gpubench-tui/internal/result"
	"gpubench-tui/monitor"
)

// owner tells a job's processes on a GPU from others.
type owner struct {
	// IsOwn, if set, knows them. Without it the job is the one process that has this pid on its machine.
	IsOwn func(monitor.GPUProcess) bool
	pid   int
}

// tenants follows the processes on one GPU that are not the job's. Those that draw are
// no tenants, even if they compute too, as browsers do.
type tenants struct {
	// first is the list once the job was surely in it.
	first                         []monitor.GPUProcess
	others, joined, memoryPercent laggedMean
}

func (t *tenants) add(before, now monitor.GPU, job owner, at tick) {
	if !at.working || !at.late || now.Processes == nil {
		return
	}
	computing := slices.DeleteFunc(slices.Clone(now.Processes), func(p monitor.GPUProcess) bool {
		return indexOfPID(now.GraphicsProcesses, p.PID) >= 0
	})
	if len(t.first) == 0 {
		t.first = computing
	}
	isOwn := job.IsOwn
	if isOwn == nil {
		own := ownPID(job.pid, before.Processes, t.first)
		isOwn = func(p monitor.GPUProcess) bool { return p.PID == own }
	}
	var others, joined, bytes float64
	for _, process := range computing {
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

// ownPID finds a process in a list that may hold a container host's ids. It
// may have had a context before the job, so it is the one whose memory grew most.
func ownPID(known int, before, during []monitor.GPUProcess) (pid int) {
	if indexOfPID(during, known) >= 0 {
		return known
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
