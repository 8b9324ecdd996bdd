package verdict

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"time"

	"gpubench-tui/internal/number"
	"gpubench-tui/internal/result"
	"gpubench-tui/internal/text"
)

// StartUp is how long a program is taken to be importing and loading, if nothing shows that it has finished.
const StartUp = startUpSeconds * time.Second

const checkGPUUse = "No sign was seen that the program uses the GPU, so check that first. "

// Watched judges a program from outside, by the readings of the machine and of its processes. The verdict comes first.
func Watched(run result.Run) []result.Finding {
	if !sampled(run) || run.LostGPU() {
		return list(shmFull(run))
	}
	gpu := busiest(run)
	l := limits{throttled: throttled(run)}
	var lodger *result.Finding
	l.tenant, lodger = shared(run)
	wantedCores := number.Value(run.Host.MeanRunnableProcesses)
	if fed := gpu.Used && number.Value(gpu.MeanUtilizationPercent) >= watchedBusyPercent; !fed && wantedCores >= watchedLeastCores {
		l.starved = watchedStarved(run, wantedCores)
	}
	l.input, l.device = heldBack(run, gpu, l)
	if l.throttled != nil {
		gpu.MeanPowerWatts = nil // a slowed GPU draws little, however much work it has
	}
	if slices.ContainsFunc(run.GPUs, isUsed) {
		l.device = cmp.Or(l.device, watchedDeviceBound(gpu), watchedInconclusive(gpu))
	}

	found, next := l.ranked(), fewerGPUs
	if leadsWith(found, kindComputeBound) {
		next = "Spread the job over them, as with `torchrun --nproc-per-node gpu`, or rent a machine with fewer."
	}
	var precision *result.Finding
	if leadsWith(found, kindComputeBound) || leadsWith(found, kindInconclusive) {
		precision = idleTensorCores(gpu)
	}
	return append(found, list(precision, shmFull(run), gpusIdle(run, next), lodger)...)
}

// watchedStarved does not blame other processes if the program seldom had to queue for a core.
func watchedStarved(run result.Run, wantedCores float64) *result.Finding {
	seldom := func(split *result.TimeSplit) bool { return split == nil || split.QueuedPercent < queuedPercent }
	if p := run.Processes; p != nil && p.Main != nil && seldom(p.Main) && seldom(p.Workers) {
		run.Host.MeanOwnCores = nil
	}
	return cpuStarved(run, wantedCores)
}

// heldBack says what a program waits for, or else why its device lacks work. The times of
// its processes decide where they can, and otherwise its use of the CPU as a whole.
func heldBack(run result.Run, gpu result.GPU, l limits) (input, device *result.Finding) {
	var asleep *result.Finding
	if s, ok := spendingOf(run, gpu); ok {
		input, asleep, device = s.input(), s.waiting(), s.overhead()
	}
	switch {
	case input != nil || device != nil:
		return input, device
	case asleep == nil:
		input = watchedInputBound(run, gpu)
	case l.starved != nil: // it may sleep only because its workers are late to get a core
		return nil, nil
	}
	if input == nil && l.tenant == nil { // a tenant may be what it waits for
		input = cmp.Or(asleep, waiting(run, gpu))
	}
	return input, nil
}

// idleTensorCores needs a GPU that reports their activity.
func idleTensorCores(gpu result.GPU) *result.Finding {
	utilization, tensor := number.Value(gpu.MeanUtilizationPercent), number.Value(gpu.MeanTensorActivityPercent)
	if gpu.Used && utilization >= watchedBusyPercent && tensor < idleTensorPercent {
		return &result.Finding{
			Kind: kindFullPrecision,
			Why: fmt.Sprintf("A kernel ran %s of the time, and the tensor cores worked for %s: it likely computes in fp32.",
				text.Percentage(utilization), text.Percent(tensor/100, 1)),
			Next: "Try mixed precision, as with `torch.autocast` and bfloat16.",
		}
	}
	return nil
}

// BeforeWork filters the findings of a watched program whose GPU has yet
// to work. For a while that is importing and loading, not waiting for input.
func BeforeWork(findings []result.Finding, elapsed time.Duration) []result.Finding {
	return slices.DeleteFunc(findings, func(f result.Finding) bool {
		return (f.Kind == kindInputBound || f.Kind == kindWaiting) && elapsed < StartUp
	})
}

// Machine judges a machine on which no program in particular is watched. The GPUs in use are marked so.
func Machine(run result.Run) []result.Finding {
	var starved *result.Finding
	if number.Value(run.Host.MeanCPUPercent)/100*run.Machine.Cores >= watchedLeastCores {
		run.Host.MeanOwnCores = nil // every process is as much its own as any other
		starved = cpuStarved(run, run.Machine.Cores)
	}
	return list(throttled(run), starved, gpusIdle(run, "Give them work, or rent a machine with fewer GPUs."))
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
			next = checkGPUUse + next
		}
		return &result.Finding{
			Kind: kindInputBound, Next: next,
			Why: fmt.Sprintf("The GPU sat idle %s of the time while %s busy: likely input-bound.", text.Percentage(idle), cores),
		}
	}
	return nil
}

// waiting finds a program that keeps neither its GPU nor a core busy.
func waiting(run result.Run, gpu result.GPU) *result.Finding {
	idle, own := 100-number.Value(gpu.MeanUtilizationPercent), number.Value(run.Host.MeanOwnCores)
	if gpu.Used && idle >= watchedIdlePercent && own < watchedLeastCores {
		return &result.Finding{
			Kind: kindWaiting,
			Why: fmt.Sprintf("The GPU sat idle %s of the time, and the program used only %s of a core: it likely waits on something else.",
				text.Percentage(idle), text.Percentage(100*own)),
			Next: "Look at the disk, the network and locks; a faster GPU would not help. If it hands its work to a daemon, " +
				"as `docker run` does, watch that with `--pid`.",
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
	const larger = "Try a larger batch; a faster GPU would gain little."
	switch busy := gpu.Used && utilization >= watchedBusyPercent; {
	case busy && sms < fewSMsPercent:
		return found(kindLaunchBound, "but on only "+text.Percentage(sms)+" of the multiprocessors", larger)
	case busy && sms >= manySMsPercent:
		return found(kindComputeBound, "on "+text.Percentage(sms)+" of the multiprocessors", faster)
	case busy && power >= watchedPowerPercent:
		return found(kindComputeBound, "at "+text.Percentage(power)+" of the power cap", faster)
	case busy && power < lowPowerPercent:
		return found(kindLaunchBound, "but did little, at only "+text.Percentage(power)+" of the power cap", larger)
	}
	return nil
}

func watchedInconclusive(gpu result.GPU) *result.Finding {
	utilization := number.Value(gpu.MeanUtilizationPercent)
	ran := "a kernel ran " + text.Percentage(utilization) + " of the time"
	const larger = "Try a larger batch; if the speed rises, the GPU had room."
	switch {
	case gpu.MeanUtilizationPercent == nil:
		return inconclusive("the GPU does not report its utilization, as under MIG", larger)
	case utilization >= watchedBusyPercent:
		return inconclusive(ran+", but tiny kernels do that too, and no other reading shows whether the GPU was full", larger)
	case 100-utilization >= watchedIdlePercent:
		return inconclusive(ran+", and the program's CPU time could not be read", larger)
	}
	return inconclusive(ran+", too little for the GPU to be the limit and too much for input to be",
		"A profiler, such as PyTorch's, shows what fills the gaps: often input, logging or evaluation.")
}
