// Package verdict draws findings from a run's measurements. Its functions are
// pure. A missing figure is NaN here, which passes no threshold, so every rule
// is written to need its evidence to be true.
package verdict

import (
	"fmt"
	"slices"

	"gpubench-tui/internal/result"
)

// The kinds of findings, and then of warnings.
const (
	kindInputBound         = "input-bound"
	kindInputWait          = "input-wait"
	kindLaunchBound        = "launch-bound"
	kindComputeBound       = "compute-bound"
	kindMemoryBound        = "memory-bound"
	kindCommunicationBound = "communication-bound"
	kindWaiting            = "waiting"
	kindStorageBound       = "storage-bound"
	kindShmFull            = "shm-full"
	kindInconclusive       = "inconclusive"
	kindFullPrecision      = "full-precision"
	kindGPUsIdle           = "gpus-idle"
	kindThrottled          = "throttled"
	kindShared             = "shared"
	kindCPUStarved         = "cpu-starved"
	kindNoCuDNN            = "no-cudnn"
	kindNoCuBLASLt         = "no-cublaslt"
	kindCuDNNFailed        = "cudnn-failed"

	kindGPULost       = "gpu-lost"
	kindSuspended     = "suspended"
	kindTooShort      = "too-short"
	kindDrifting      = "drifting"
	kindGraphFailed   = "graph-failed"
	kindKernelDropped = "kernel-dropped"
	kindSkippedSteps  = "skipped-steps"
)

// Findings judges the last segment of one of the engine's runs, finished or not. The
// verdict comes first. The run's config, device and readings must be that segment's.
func Findings(run result.Run) []result.Finding {
	t, ok := timingOf(run)
	failed, missing := cuDNNFailed(run.Config), noLibrary(run)
	switch {
	case run.LostGPU():
		return list()
	case !ok:
		return list(failed, missing)
	}
	l := limits{device: t.deviceBound()}
	// With a GPU that is kept busy, the cores are not what the run lacks.
	if !t.onGPU {
		l.starved = cpuStarved(run, float64(t.Threads))
	} else if t.waitPercent >= inputMentionPercent || t.busyPercent < deviceBusyPercent {
		l.starved = cpuStarved(run, float64(run.Config.Workers))
	}
	l.input = t.inputBound(l.starved != nil)
	var lodger, idle *result.Finding
	if t.onGPU {
		l.tenant, lodger = shared(run)
		l.throttled, idle = throttled(run), gpusIdle(run, fewerGPUs)
	}

	found := l.ranked()
	if l.input != nil {
		return append(found, list(failed, idle, lodger)...)
	}
	if leadsWith(found, kindMemoryBound) { // a library's faster arithmetic would not help
		missing = nil
	}
	var precision *result.Finding
	if leadsWith(found, kindComputeBound) { // only then would more arithmetic help
		precision = t.fullPrecision()
		if idle != nil {
			idle.Next = "Try `--device cuda:all`, or rent a machine with fewer GPUs."
		}
	}
	return append(found, list(failed, precision, t.inputWait(), idle, lodger, missing)...)
}

func list(findings ...*result.Finding) []result.Finding {
	found := []result.Finding{}
	for _, finding := range findings {
		if finding != nil {
			found = append(found, *finding)
		}
	}
	return found
}

// sampled says whether the monitor's means rest on enough time.
func sampled(run result.Run) bool { return run.Host.SampledSeconds >= leastSampledSeconds }

func isUsed(gpu result.GPU) bool { return gpu.Used }

func usedGPU(run result.Run) result.GPU {
	if i := slices.IndexFunc(run.GPUs, isUsed); i >= 0 && sampled(run) {
		return run.GPUs[i]
	}
	return result.GPU{}
}

// gpuName numbers GPUs as nvidia-smi does.
func gpuName(run result.Run, index int) string {
	if len(run.GPUs) == 1 {
		return "the GPU"
	}
	return fmt.Sprint("GPU ", index)
}
