package verdict

import (
	"cmp"
	"fmt"
	"slices"

	"gpubench-tui/internal/number"
	"gpubench-tui/internal/result"
	"gpubench-tui/internal/text"
)

// spending is where a watched program's time went after start-up, while no GPU had enough to do.
type spending struct {
	result.Processes
	cores float64
	gpu   result.GPU
	// gpuIdles is false for a program on the CPU, where a busy main process is as it should be.
	gpuIdles bool
}

// spendingOf is false without enough evidence, or if the program may just be waiting for its GPU.
func spendingOf(run result.Run, gpu result.GPU) (spending, bool) {
	p := run.Processes
	if p == nil || p.Main == nil || !p.Steady || p.Seconds < leastSteadySeconds {
		return spending{}, false
	}
	s := spending{*p, run.Machine.Cores, gpu, 100-number.Value(gpu.MeanUtilizationPercent) >= watchedIdlePercent}
	return s, s.gpuIdles || !slices.ContainsFunc(run.GPUs, isUsed)
}

// activePercent includes the time in the queue for a core, so that neighbours do not make a busy process look idle.
func activePercent(split *result.TimeSplit) float64 {
	return split.RunningPercent + split.QueuedPercent
}

// input names what the program waits for, if that is its input.
func (s spending) input() *result.Finding {
	return cmp.Or(s.storageBound(), s.busyWorkers(), s.busyMain())
}

func (s spending) found(kind, evidence, next string) *result.Finding {
	why := "After start-up, " + evidence
	if s.gpuIdles {
		why = fmt.Sprintf("The GPU sat idle %s of the time, and %s", text.Percentage(100-*s.gpu.MeanUtilizationPercent), evidence)
	}
	if s.gpuIdles && !s.gpu.Used {
		next = checkGPUUse + next
	}
	return &result.Finding{Kind: kind, Why: why + ".", Next: next}
}

func (s spending) workers() string { return "its " + text.Plural(s.Workers.Count, "worker") }

// needsWorkers says that the main process is held up by its workers, should they be slow.
// On the CPU, forks that are not a DataLoader's may well be doing the job itself.
func (s spending) needsWorkers() bool {
	return s.Workers != nil && (s.gpuIdles || s.DataLoader && s.Main.AsleepPercent >= heldUpPercent)
}

func (s spending) storageBound() *result.Finding {
	var evidence string
	switch {
	case s.Main.DiskPercent >= storagePercent:
		evidence = "the main process spent " + text.Percentage(s.Main.DiskPercent) + " of its time waiting for storage"
	case s.needsWorkers() && s.Main.AsleepPercent >= heldUpPercent && s.Workers.DiskPercent >= storagePercent:
		evidence = fmt.Sprintf("the main process slept for %s of its time, while %s waited for storage for %s",
			text.Percentage(s.Main.AsleepPercent), s.workers(), text.Percentage(s.Workers.DiskPercent))
	default:
		return nil
	}
	if rate := number.Value(s.DiskReadBytesPerSecond); rate > 0 {
		evidence += ", reading " + text.Bytes(rate) + "/s"
	}
	return s.found(kindStorageBound, evidence,
		"Copy the data to a local SSD or to RAM, pack small files into large ones, or read with more workers. If it is writing, save less often.")
}

func (s spending) busyWorkers() *result.Finding {
	if !s.needsWorkers() || activePercent(s.Workers)+s.Workers.DiskPercent < busyProcessPercent {
		return nil
	}
	evidence := fmt.Sprintf("the main process slept for %s of its time, while %s worked for %s: likely input-bound",
		text.Percentage(s.Main.AsleepPercent), s.workers(), text.Percentage(100-s.Workers.AsleepPercent))
	return s.found(kindInputBound, evidence, s.feedFaster("Raise `num_workers`"))
}

// busyMain needs an idle GPU or the stacks, since from outside decoding looks just like training on the CPU.
func (s spending) busyMain() *result.Finding {
	if s.Workers != nil || activePercent(s.Main) < busyProcessPercent {
		return nil
	}
	evidence := "the main process, which has no workers, "
	switch stacks := s.Main.Stacks; {
	case stacks != nil && stacks.Samples >= leastStackSamples && stacks.LoadingPercent >= loadingPercent:
		evidence += "spent " + text.Percentage(stacks.LoadingPercent) + " of its time in its DataLoader"
	case s.gpuIdles && s.Main.Cores+number.Value(s.OtherCores) < oneThreadCores:
		evidence += "was busy for " + text.Percentage(activePercent(s.Main)) + ": likely input-bound"
	default:
		return nil
	}
	return s.found(kindInputBound, evidence, s.feedFaster("Add workers to prepare the batches (`num_workers` in PyTorch)"))
}

// feedFaster gives the advice on workers only if there are cores for them.
func (s spending) feedFaster(moreWorkers string) string {
	used, workers := s.Main.Cores+number.Value(s.OtherCores), 0
	if s.Workers != nil {
		used, workers = used+s.Workers.Cores, s.Workers.Count
	}
	if 100*used/s.cores >= coresFullPercent || float64(workers) >= s.cores {
		return "More workers would find no free core. Take a machine with more cores, or make decoding cheaper: cache the decoded data, or shrink the files."
	}
	return fmt.Sprintf("%s, as the program uses only %.1f of the %s; or cache the decoded data.", moreWorkers, used, coreCount(s.cores))
}

// waiting finds a main process that sleeps while nothing else of the program's is at work for it.
func (s spending) waiting() *result.Finding {
	if s.Main.AsleepPercent < asleepPercent || !(number.Value(s.OtherCores) < watchedLeastCores) && !s.gpuIdles {
		return nil
	}
	evidence := "the main process slept for " + text.Percentage(s.Main.AsleepPercent) + " of its time"
	next := "Look for a sleep, a lock or a call over the network in the loop, such as a logger's."
	if s.Workers != nil {
		if s.Workers.AsleepPercent < idleWorkerPercent {
			return nil
		}
		evidence += ", and " + s.workers() + " for " + text.Percentage(s.Workers.AsleepPercent)
		next += " If the workers fetch their data from a server, use more of them, or copy it here."
	}
	return s.found(kindWaiting, evidence+": it likely waits on something else", next+" If it hands its work to a daemon, as `docker run` does, watch that with `--pid`.")
}

// overhead finds a GPU that idles although the batches are ready.
func (s spending) overhead() *result.Finding {
	if !s.gpuIdles || !s.DataLoader || s.Workers == nil || s.Workers.AsleepPercent < idleWorkerPercent || activePercent(s.Main) < busyProcessPercent {
		return nil
	}
	evidence := fmt.Sprintf("the main process was busy for %s of its time, while %s slept for %s",
		text.Percentage(activePercent(s.Main)), s.workers(), text.Percentage(s.Workers.AsleepPercent))
	if !s.gpu.Used {
		return s.found(kindInconclusive, evidence, "More workers would not help.")
	}
	return s.found(kindLaunchBound, evidence+": likely launch-bound",
		"Try a larger batch or `torch.compile`, and move work on the CPU out of the loop. More workers would not help, nor would a faster GPU.")
}

func shmFull(run result.Run) *result.Finding {
	if run.Processes == nil {
		return nil
	}
	peak, size := number.Value(run.Processes.PeakShmBytes), number.Value(run.Processes.ShmBytes)
	if !(100*peak/size >= shmFullPercent) {
		return nil
	}
	return &result.Finding{
		Kind: kindShmFull,
		Why:  fmt.Sprintf("/dev/shm held up to %s of its %s. Workers pass batches through it, and die of a bus error when it is full.", text.Bytes(peak), text.Bytes(size)),
		Next: "Enlarge it, as with `docker run --shm-size 8g`, or lower `num_workers` or `prefetch_factor`.",
	}
}
