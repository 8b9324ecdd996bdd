package verdict

import (
	"fmt"
	"math"
	"slices"
	"time"

	"gpubench-tui/internal/number"
	"gpubench-tui/internal/result"
	"gpubench-tui/internal/text"
)

// Watched judges a program from outside, by the machine's readings alone, most important first.
func Watched(run result.Run) []result.Finding {
	if !sampled(run) {
		return []result.Finding{}
	}
	gpu := busiest(run)
	tenant, lodger := shared(run)
	var starved, bound *result.Finding
	wantedCores := number.Value(run.Host.MeanRunnableProcesses)
	if fed := gpu.Used && number.Value(gpu.MeanUtilizationPercent) >= watchedBusyPercent; !fed && wantedCores >= watchedLeastCores {
		starved = cpuStarved(run, wantedCores)
	}
	if tenant == nil { // else the GPU's readings are not this program's alone
		bound = watchedDeviceBound(gpu)
	}
	throttled := firstThrottled(run, isUsed)
	if input := watchedInputBound(run, gpu); input != nil { // which more GPUs would only make worse
		return list(starved, input, tenant, throttled, gpusIdle(run, fewerGPUs), lodger)
	}
	next := fewerGPUs
	if bound != nil && bound.Kind == kindComputeBound {
		next = "Spread the job over them, as with `torchrun --nproc-per-node gpu`, or rent a machine with fewer."
	}
	return list(tenant, starved, throttled, bound, gpusIdle(run, next), lodger)
}

// BeforeWork filters the findings of a watched program whose GPU has yet
// to work. For a while that is importing and loading, not waiting for input.
func BeforeWork(findings []result.Finding, elapsed time.Duration) []result.Finding {
	return slices.DeleteFunc(findings, func(f result.Finding) bool {
		return f.Kind == kindInputBound && elapsed < startUpSeconds*time.Second
	})
}

// Machine judges a machine on which no program in particular is watched. The GPUs in use are marked so.
func Machine(run result.Run) []result.Finding {
	var starved *result.Finding
	if number.Value(run.Host.MeanCPUPercent)/100*run.Machine.Cores >= watchedLeastCores {
		run.Host.MeanOwnCores = nil // every process is as much its own as any other
		starved = cpuStarved(run, run.Machine.Cores)
	}
	return list(firstThrottled(run, isUsed), starved, gpusIdle(run, "Give them work, or rent a machine with fewer GPUs."))
}

// busiest returns the busiest of the GPUs used or, if none was and all idled, of
// all. One that does not say might be the busiest, so then none is returned.
func busiest(run result.Run) result.GPU {
	var most result.GPU
	anyUsed := slices.ContainsFunc(run.GPUs, isUsed)
	for _, gpu := range run.GPUs {
		switch {
		case anyUsed && !gpu.Used:
		case gpu.MeanUtilizationPercent == nil, !anyUsed && AtWork(gpu.MeanUtilizationPercent):
			return result.GPU{}
		case most.MeanUtilizationPercent == nil || *gpu.MeanUtilizationPercent > *most.MeanUtilizationPercent:
			most = gpu
		}
	}
	return most
}

func watchedInputBound(run result.Run, gpu result.GPU) *result.Finding {
	idle, own := 100-number.Value(gpu.MeanUtilizationPercent), number.Value(run.Host.MeanOwnCores)
	if idle >= watchedIdlePercent && (own >= watchedLeastCores || number.Value(run.Host.MeanRunnableProcesses) >= watchedLeastCores) {
		cores := "one core was"
		if math.Round(own) > 1 {
			cores = fmt.Sprintf("%.0f cores were", own)
		}
		next := "Prepare batches in more processes (`num_workers` in PyTorch), or cache the decoded data"
		if 100*own/run.Machine.Cores >= coresFullPercent {
			next = "Cache the decoded data, augment on the GPU, or take a machine with more cores"
		}
		if next += "; a faster GPU would not help."; !gpu.Used {
			next = "No sign was seen that the program uses the GPU, so check that first. " + next
		}
		return &result.Finding{
			Kind: kindInputBound, Next: next,
			Why: fmt.Sprintf("The GPU sat idle %s of the time while %s busy: likely input-bound.", text.Percentage(idle), cores),
		}
	}
	return nil
}

// watchedDeviceBound needs more than utilization, which is 100% even for one tiny kernel after another.
func watchedDeviceBound(gpu result.GPU) *result.Finding {
	utilization, sms := number.Value(gpu.MeanUtilizationPercent), number.Value(gpu.MeanSMActivityPercent)
	power := 100 * number.Value(gpu.MeanPowerWatts) / number.Value(gpu.PowerLimitWatts)
	found := func(kind, evidence, next string) *result.Finding {
		why := fmt.Sprintf("A kernel ran %s of the time, %s: likely %s.", text.Percentage(utilization), evidence, kind)
		return &result.Finding{Kind: kind, Why: why, Next: next}
	}
	const faster = "A faster GPU would help, and so may mixed precision if it is not in use."
	switch busy := gpu.Used && utilization >= watchedBusyPercent; {
	case busy && sms < fewSMsPercent:
		return found(kindLaunchBound, "but on only "+text.Percentage(sms)+" of the multiprocessors", "Try a larger batch; a faster GPU would gain little.")
	case busy && sms >= manySMsPercent:
		return found(kindComputeBound, "on "+text.Percentage(sms)+" of the multiprocessors", faster)
	case busy && power >= watchedPowerPercent:
		return found(kindComputeBound, "at "+text.Percentage(power)+" of the power cap", faster)
	}
	return nil
}
