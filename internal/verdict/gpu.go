package verdict

import (
	"fmt"
	"slices"

	"gpubench-tui/internal/number"
	"gpubench-tui/internal/result"
	"gpubench-tui/internal/text"
)

const fewerGPUs = "For this job, a machine with fewer GPUs would cost less."

// spareGPUsCure offers more GPUs only to a run that its GPUs limit.
func spareGPUsCure(bound *result.Finding) string {
	if bound != nil && bound.Kind == kindComputeBound {
		return "Try `--device cuda:all`, or rent a machine with fewer GPUs."
	}
	return fewerGPUs
}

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

// slowdowns are the clock reasons that count, in the order in which they explain one another.
var slowdowns = []struct{ reason, cause, cure string }{
	{"hardware-thermal", "Heat", coolIt},
	{"thermal", "Heat", coolIt},
	{"power-brake", "The power supply's brake", "Check its power supply and cables; on a rented machine, take another."},
	{"hardware-slowdown", "A hardware slowdown", "Check its cooling and power supply; on a rented machine, take another."},
	{"power-cap", "The power cap", "Raise the cap with `nvidia-smi --power-limit`, or choose a GPU with a higher one."},
}

const coolIt = "Improve its cooling; on a rented machine, take another."

// firstThrottled reports the first of the GPUs that matter whose clock was held down.
func firstThrottled(run result.Run, matters func(result.GPU) bool) *result.Finding {
	for index, gpu := range run.GPUs {
		for _, slowdown := range slowdowns {
			i := slices.IndexFunc(gpu.Throttles, func(t result.Throttle) bool { return t.Reason == slowdown.reason })
			if i < 0 || !sampled(run) || !matters(gpu) || !hurts(gpu, gpu.Throttles[i]) {
				continue
			}
			held := gpu.Throttles[i]
			why := fmt.Sprintf("%s slowed %s %s of the time", slowdown.cause, gpuName(run, index), text.Percentage(held.TimePercent))
			if held.MeanClockMegahertz != nil && gpu.MaxClockMegahertz != nil {
				why += fmt.Sprintf(", to %.0f of %.0f MHz", *held.MeanClockMegahertz, *gpu.MaxClockMegahertz)
			}
			if slowdown.cure == coolIt && gpu.PeakTemperatureCelsius != nil {
				why += fmt.Sprintf(", at up to %.0f C", *gpu.PeakTemperatureCelsius)
			}
			return &result.Finding{Kind: kindThrottled, Why: why + ".", Next: slowdown.cure}
		}
	}
	return nil
}

// hurts lets the power cap pass, which is normal under full load, unless the clock falls far.
func hurts(gpu result.GPU, held result.Throttle) bool {
	if held.Reason != "power-cap" {
		return held.TimePercent >= slowdownTimePercent
	}
	clockPercent := 100 * number.Value(held.MeanClockMegahertz) / number.Value(gpu.MaxClockMegahertz)
	return held.TimePercent >= powerCapTimePercent && clockPercent < powerCapClockPercent &&
		AtWork(gpu.MeanUtilizationPercent)
}

// shared returns one finding at most: of a tenant that seems to be computing,
// or of a lodger that is only known to hold memory.
func shared(run result.Run) (tenant, lodger *result.Finding) {
	for index, gpu := range run.GPUs {
		if !gpu.Used || !sampled(run) {
			continue
		}
		found := func(why string, figures ...any) *result.Finding {
			return &result.Finding{
				Kind: kindShared, Why: fmt.Sprintf("Someone else is on "+gpuName(run, index)+": "+why+".", figures...),
				Next: "See who with `gpubench-tui watch`; stop that job, or use a GPU of your own.",
			}
		}
		busy, held := number.Value(gpu.UtilizationBeforePercent), number.Value(gpu.MemoryBeforeBytes)
		listed, memory := 100*number.Value(gpu.MeanOtherProcesses) >= tenantTimePercent, number.Value(gpu.MeanOtherMemoryPercent)
		switch {
		case busy >= BusyBeforePercent && listed:
			return found("before this run it was already %s busy, and another process is there", text.Percentage(busy)), nil
		case busy >= BusyBeforePercent && held >= heldBeforeGibibytes<<30:
			return found("before this run it was already %s busy, with %s in use", text.Percentage(busy), text.Bytes(held)), nil
		case 100*number.Value(gpu.MeanJoinedProcesses) >= tenantTimePercent:
			return found("another process began to use it during this run"), nil
		case memory >= tenantMemoryPercent:
			lodger = found("other processes hold %s of its memory, though they may be idle", text.Percentage(memory))
		}
	}
	return nil, lodger
}

// AtWork says whether a GPU's utilization is known, and more than idling.
func AtWork(utilizationPercent *float64) bool {
	return number.Value(utilizationPercent) >= idleGPUPercent
}
