package verdict

import (
	"fmt"
	"strings"

	"gpubench-tui/internal/number"
	"gpubench-tui/internal/result"
	"gpubench-tui/internal/text"
)

const fewerGPUs = "For this job, a machine with fewer GPUs would cost less."

// gpusIdle leaves out the GPUs that others are using, and those that do not say.
func gpusIdle(run result.Run, next string) *result.Finding {
	used, idle := 0, 0
	for _, gpu := range run.GPUs {
		if gpu.Used {
			used++
		} else if number.Value(gpu.MeanUtilizationPercent) < idleGPUPercent {
			idle++
		}
	}
	if !sampled(run) || used == 0 || idle == 0 {
		return nil
	}
	return &result.Finding{
		Kind: kindGPUsIdle, Why: fmt.Sprintf("%d of %d GPUs used; %d sat idle.", used, len(run.GPUs), idle), Next: next,
	}
}

// shared returns one finding at most: of a tenant that seems to be computing,
// or of one that is only known to hold memory.
func shared(run result.Run) (tenant, lodger *result.Finding) {
	for index, gpu := range run.GPUs {
		if !gpu.Used || !sampled(run) {
			continue
		}
		why, computing := Tenant(gpu)
		if why == "" {
			continue
		}
		lodger = &result.Finding{Kind: kindShared, Why: "Someone else is on " + gpuName(run, index) + ": " + why + ".", Next: EvictTenant}
		if computing {
			return lodger, nil
		}
	}
	return nil, lodger
}

// EvictTenant is the remedy for a GPU that someone else is on.
const EvictTenant = "See who with `gpubench-tui watch`; stop that job, or use a GPU of your own."

// Tenant returns the evidence, if any, that someone else is on a GPU, and whether they seem to be computing.
func Tenant(gpu result.GPU) (why string, computing bool) {
	busy, held := number.Value(gpu.UtilizationBeforePercent), number.Value(gpu.MemoryBeforeBytes)
	listed, memory := 100*number.Value(gpu.MeanOtherProcesses) >= tenantTimePercent, number.Value(gpu.MeanOtherMemoryPercent)
	desktop := number.Value(gpu.GraphicsProcessesBefore) > 0 && busy < desktopBusyPercent
	switch {
	case busy >= BusyBeforePercent && listed:
		return fmt.Sprintf("before this run it was already %s busy, and another process is there", text.Percentage(busy)), true
	case busy >= BusyBeforePercent && held >= heldBeforeGibibytes<<30 && !desktop:
		return fmt.Sprintf("before this run it was already %s busy, with %s in use", text.Percentage(busy), text.Bytes(held)), true
	case 100*number.Value(gpu.MeanJoinedProcesses) >= tenantTimePercent:
		return "another process began to use it during this run", true
	case memory >= tenantMemoryPercent:
		return fmt.Sprintf("other processes hold %s of its memory, though they may be idle", text.Percentage(memory)), false
	}
	return "", false
}

// gpuLost warns of every GPU that was lost.
func gpuLost(run result.Run) *result.Finding {
	var names []string
	for index, gpu := range run.GPUs {
		if gpu.Lost {
			names = append(names, gpuName(run, index))
		}
	}
	if names == nil {
		return nil
	}
	why := "The driver lost " + strings.Join(names, " and ")
	if run.LostGPU() {
		why += ", so this run has no verdict"
	}
	return &result.Finding{
		Kind: kindGPULost, Why: why + ".", Next: "Look for Xid errors in `dmesg`, and reboot; on a rented machine, take another.",
	}
}

// AtWork says whether a GPU's utilization is known, and more than idling.
func AtWork(utilizationPercent *float64) bool {
	return number.Value(utilizationPercent) >= idleGPUPercent
}
