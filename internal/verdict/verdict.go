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
	kindCommunicationBound = "communication-bound"
	kindFullPrecision      = "full-precision"
	kindGPUsIdle           = "gpus-idle"
	kindThrottled          = "throttled"
	kindShared             = "shared"
	kindCPUStarved         = "cpu-starved"
	kindNoCuDNN            = "no-cudnn"
	kindCuDNNFailed        = "cudnn-failed"

	kindTooShort      = "too-short"
	kindDrifting      = "drifting"
	kindGraphFailed   = "graph-failed"
	kindKernelDropped = "kernel-dropped"
	kindSkippedSteps  = "skipped-steps"
)

// Findings judges the last segment of one of the engine's runs, finished or
// not, most important first. The run's config, device and readings must be that segment's.
func Findings(run result.Run) []result.Finding {
	t, ok := timingOf(run)
	failed, missing := cuDNNFailed(run.Config), noCuDNN(run)
	if !ok {
		return list(failed, missing)
	}
	// With a GPU that is kept busy, the cores are not what the run lacks.
	var starved, tenant, lodger, throttled, idle *result.Finding
	if !t.onGPU {
		starved = cpuStarved(run, float64(t.Threads))
	} else if t.waitPercent >= inputMentionPercent || t.busyPercent < deviceBusyPercent {
		starved = cpuStarved(run, float64(run.Config.Workers))
	}
	if t.onGPU {
		tenant, lodger = shared(run)
		throttled, idle = firstThrottled(run, isUsed), gpusIdle(run, fewerGPUs)
	}

	input := t.inputBound(starved != nil)
	if input != nil {
		return list(starved, input, tenant, throttled, failed, idle, lodger)
	}
	var bound *result.Finding
	if tenant == nil && (starved == nil || !t.onGPU) { // else the GPU's timings are not this run's alone
		bound = t.deviceBound()
	}
	if idle != nil {
		idle.Next = spareGPUsCure(bound)
	}
	return list(tenant, starved, throttled, failed, bound, t.fullPrecision(bound), t.inputWait(), idle, lodger, missing)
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
