package verdict

import (
	"fmt"
	"slices"

	"gpubench-tui/internal/cards"
	"gpubench-tui/internal/number"
	"gpubench-tui/internal/result"
	"gpubench-tui/internal/text"
)

const (
	powerCap = "power-cap"
	coolIt   = "Improve the GPU's cooling; on a rented machine, take another."
)

type slowdown struct{ reason, cause, cure string }

// slowdowns are the clock reasons that count, in the order in which they explain one another.
var slowdowns = []slowdown{
	{"hardware-thermal", "Heat", coolIt},
	{"thermal", "Heat", coolIt},
	{"power-brake", "The power supply's brake", "Check the GPU's power supply and cables; on a rented machine, take another."},
	{"hardware-slowdown", "A hardware slowdown", "Check the GPU's cooling and power supply; on a rented machine, take another."},
	{powerCap, "The power cap", "Raise the power cap with `nvidia-smi --power-limit`, or choose a GPU with a higher one."},
}

// throttled reports the first of the GPUs used whose clock was held down.
func throttled(run result.Run) *result.Finding {
	for index, gpu := range run.GPUs {
		for _, slowdown := range slowdowns {
			i := slices.IndexFunc(gpu.Throttles, func(t result.Throttle) bool { return t.Reason == slowdown.reason })
			if i < 0 || !sampled(run) || !gpu.Used || !hurts(gpu, gpu.Throttles[i]) {
				continue
			}
			held, cause := gpu.Throttles[i], slowdown.cause
			if held.Reason == powerCap && capLowered(gpu) {
				cause += fmt.Sprintf(", lowered from %.0f to %.0f W,", *gpu.DefaultPowerLimitWatts, *gpu.PowerLimitWatts)
			}
			why := fmt.Sprintf("%s slowed %s %s of the time", cause, gpuName(run, index), text.Percentage(held.TimePercent))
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

// Slowdown returns the first of a GPU's throttles that cost it speed. A power cap that is normal under load is none.
func Slowdown(gpu result.GPU) (held result.Throttle, slowed bool) {
	for _, slowdown := range slowdowns {
		if i := slices.IndexFunc(gpu.Throttles, func(t result.Throttle) bool { return t.Reason == slowdown.reason && hurts(gpu, t) }); i >= 0 {
			return gpu.Throttles[i], true
		}
	}
	return result.Throttle{}, false
}

// SlowdownCause spells a reason that Slowdown returns, and gives its remedy.
func SlowdownCause(reason string) (cause, cure string) {
	i := slices.IndexFunc(slowdowns, func(s slowdown) bool { return s.reason == reason })
	return slowdowns[i].cause, slowdowns[i].cure
}

// hurts believes a lasting reason unless the GPU idled or its clock stayed up, as laptops flag
// heat that is not there. The power cap is normal under full load, so it needs more.
func hurts(gpu result.GPU, held result.Throttle) bool {
	clockPercent := 100 * number.Value(held.MeanClockMegahertz) / number.Value(gpu.MaxClockMegahertz)
	switch {
	case held.Samples < leastSlowdownSamples, number.Value(gpu.MeanUtilizationPercent) < idleGPUPercent, clockPercent >= fullClockPercent:
		return false
	case held.Reason == "thermal" && number.Value(gpu.PeakTemperatureCelsius) < coolCelsius && (cards.Card{Name: gpu.Name}).Consumer():
		return held.TimePercent >= slowdownTimePercent && clockPercent < coolClockPercent // as when only its memory is hot
	case held.Reason == powerCap:
		return held.TimePercent >= powerCapTimePercent && (capLowered(gpu) || clockPercent < powerCapClockPercent)
	}
	return held.TimePercent >= slowdownTimePercent
}

func capLowered(gpu result.GPU) bool {
	return 100*number.Value(gpu.PowerLimitWatts)/number.Value(gpu.DefaultPowerLimitWatts) < loweredCapPercent
}
