package verdict

import (
	"testing"

	"gpubench-tui/internal/result"
)

func split(count int, running, queued, disk float64) *result.TimeSplit {
	return &result.TimeSplit{
		Count: count, Cores: float64(count) * running / 100,
		RunningPercent: running, QueuedPercent: queued, DiskPercent: disk, AsleepPercent: 100 - running - queued - disk,
	}
}

func spends(main, workers *result.TimeSplit) change {
	return inRun(func(r *result.Run) {
		r.Processes = &result.Processes{Seconds: 10, Steady: true, Main: main, Workers: workers, DataLoader: workers != nil, OtherCores: new(0.0)}
	})
}

func inProcesses(edit func(*result.Processes)) change {
	return inRun(func(r *result.Run) { edit(r.Processes) })
}

func TestWhatAWatchedProgramWaitsFor(t *testing.T) {
	noGPU := inGPU(func(g *result.GPU) { *g = result.GPU{} })
	unused := inGPU(func(g *result.GPU) { g.Used, g.MeanUtilizationPercent = false, new(0.0) })
	idle, busy, drowsy := utilization(15), split(1, 98, 2, 0), split(1, 18, 2, 0)
	loading := func(samples int, percent float64) change {
		main := *busy
		main.Stacks = &result.Stacks{Samples: samples, LoadingPercent: percent}
		return spends(&main, nil)
	}
	crowded := inRun(func(r *result.Run) {
		r.Host.MeanRunnableProcesses, r.Host.MeanCPUPercent, r.Host.MeanOwnCores = new(1.0), new(100.0), new(0.4)
	})
	reads := inProcesses(func(p *result.Processes) { p.DiskReadBytesPerSecond = new(float64(80 << 20)) })
	shm := func(used uint64) change {
		return inProcesses(func(p *result.Processes) { p.PeakShmBytes, p.ShmBytes = new(used<<20), new(uint64(64<<20)) })
	}
	check(t, Watched, map[string]scenario{
		"no workers":            {healthy(idle, spends(busy, nil)), kindInputBound, "Add workers"},
		"training on the CPU":   {healthy(noGPU, spends(busy, nil)), "", ""},
		"decoding on the CPU":   {healthy(noGPU, loading(60, 80)), kindInputBound, "80% of its time in its DataLoader. Add workers"},
		"a little decoding":     {healthy(noGPU, loading(60, 39)), "", ""},
		"too few stacks":        {healthy(noGPU, loading(29, 80)), "", ""},
		"too few workers":       {healthy(noGPU, spends(drowsy, split(2, 95, 5, 0))), kindInputBound, "Raise `num_workers`, as the program uses only 2.1 of the 8 cores"},
		"too few cores":         {healthy(idle, spends(drowsy, split(16, 45, 55, 0))), kindInputBound, "more cores, or make decoding cheaper"},
		"workers just keep up":  {healthy(noGPU, spends(busy, split(2, 95, 0, 0))), "", ""},
		"workers have time":     {healthy(idle, spends(busy, split(4, 10, 0, 0))), kindLaunchBound, "More workers would not help"},
		"and the GPU is unused": {healthy(unused, spends(busy, split(4, 10, 0, 0))), kindInconclusive, "check that first"},
		"a disk":                {healthy(idle, spends(split(1, 60, 0, 40), nil), reads), kindStorageBound, "40% of its time waiting for storage, reading 80.0 MiB/s"},
		"the workers' disk":     {healthy(noGPU, spends(drowsy, split(2, 10, 4, 86))), kindStorageBound, "its 2 workers waited for storage for 86%"},
		"reading ahead":         {healthy(noGPU, spends(busy, split(2, 10, 4, 86))), "", ""},
		"a sleep":               {healthy(idle, spends(split(1, 55, 0, 0), nil)), kindWaiting, "slept for 45%"},
		"everyone sleeps":       {healthy(noGPU, spends(drowsy, split(4, 5, 0, 0))), kindWaiting, "its 4 workers for 95%"},
		"a helper works":        {healthy(noGPU, spends(drowsy, nil), inProcesses(func(p *result.Processes) { p.OtherCores = new(0.9) })), "", ""},
		"asleep on a busy GPU":  {healthy(spends(drowsy, nil)), kindInconclusive, ""},
		"asleep under MIG":      {healthy(spends(drowsy, nil), inGPU(func(g *result.GPU) { g.MeanUtilizationPercent = nil })), kindInconclusive, ""},
		"among neighbours":      {healthy(noGPU, crowded, spends(split(1, 40, 60, 0), nil)), kindCPUStarved, ""},
		"starved workers":       {healthy(noGPU, crowded, spends(drowsy, split(1, 30, 70, 0))), "cpu-starved input-bound", "Deal with `cpu-starved` first"},
		"late workers":          {healthy(noGPU, crowded, spends(split(1, 30, 25, 0), split(1, 5, 30, 0))), kindCPUStarved, ""},
		"harmless neighbours":   {healthy(noGPU, crowded, spends(drowsy, split(2, 10, 4, 86))), kindStorageBound, ""},
		"a full /dev/shm":       {healthy(noGPU, spends(busy, nil), shm(60)), kindShmFull, "60.0 MiB of its 64.0 MiB"},
		"room in /dev/shm":      {healthy(noGPU, spends(busy, nil), shm(50)), "", ""},
	})
}

func TestIdleTensorCores(t *testing.T) {
	activity := func(sms float64, tensor *float64) change {
		return inGPU(func(g *result.GPU) { g.MeanSMActivityPercent, g.MeanTensorActivityPercent = &sms, tensor })
	}
	check(t, Watched, map[string]scenario{
		"idle":          {healthy(activity(85, new(0.0))), "compute-bound full-precision", "Try mixed precision"},
		"at work":       {healthy(activity(85, new(20.0))), kindComputeBound, ""},
		"not reported":  {healthy(activity(85, nil)), kindComputeBound, ""},
		"tiny kernels":  {healthy(activity(10, new(0.0))), kindLaunchBound, ""},
		"a GPU in wait": {healthy(activity(10, new(0.0)), utilization(15)), kindInputBound, ""},
	})
}
