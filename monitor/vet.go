package monitor

import (
	"math"
	"slices"
	"time"

	"gpubench-tui/internal/number"
)

// Readings above these are impossible: no GPU comes near them.
const (
	mostWatts     = 5000
	mostCelsius   = 150
	mostMegahertz = 10000
)

// mostOverLimit allows for the bursts in which a GPU draws more than its power limit, and for an overclocked one.
const mostOverLimit = 2

// busyPercent is a utilization that the multiprocessors' counters cannot miss.
const busyPercent = 50

// A GPU that has answered, and then fails this many samples in a row, is lost. The driver does not always say so.
const failuresOfALoss = 3

// A vetter removes from one GPU's readings those that cannot be true. Every
// Sample passes through it, so nothing that uses samples needs checks of its own.
type vetter struct {
	energy   energyCheck
	answered bool
	failures int
}

func (v *vetter) vet(gpu *GPU, now time.Time) {
	if gpu.Error != nil && gpu.UtilizationPercent == nil && gpu.MemoryTotalBytes == nil && gpu.PowerWatts == nil {
		v.failures++
	} else {
		v.answered, v.failures = true, 0
	}
	gpu.Lost = gpu.Lost || v.answered && v.failures >= failuresOfALoss

	for _, percent := range []**float64{&gpu.UtilizationPercent, &gpu.SMActivityPercent, &gpu.TensorActivityPercent} {
		*percent = within(*percent, 0, 100)
	}
	// A busy GPU with no active multiprocessor means that these counters are stuck.
	if number.Value(gpu.SMActivityPercent) == 0 && number.Value(gpu.UtilizationPercent) >= busyPercent {
		gpu.SMActivityPercent, gpu.TensorActivityPercent = nil, nil
	}
	// A sensor that is not there may read 0, which a GPU that answers never does.
	gpu.TemperatureCelsius = within(gpu.TemperatureCelsius, 1, mostCelsius)
	gpu.SMClockMegahertz = within(gpu.SMClockMegahertz, 1, mostMegahertz)
	gpu.MaxSMClockMegahertz = within(gpu.MaxSMClockMegahertz, 1, mostMegahertz)
	if number.Value(gpu.SMClockMegahertz) > mostOverLimit*number.Value(gpu.MaxSMClockMegahertz) {
		gpu.SMClockMegahertz = nil
	}
	gpu.PowerLimitWatts = within(gpu.PowerLimitWatts, 1, mostWatts)
	gpu.DefaultPowerLimitWatts = within(gpu.DefaultPowerLimitWatts, 1, mostWatts)
	gpu.PowerWatts = within(gpu.PowerWatts, 0.001, possibleWatts(gpu))

	if gpu.MemoryTotalBytes = within(gpu.MemoryTotalBytes, 1, math.MaxUint64); gpu.MemoryTotalBytes == nil {
		gpu.MemoryUsedBytes = nil
	} else {
		total := *gpu.MemoryTotalBytes
		gpu.MemoryUsedBytes = within(gpu.MemoryUsedBytes, 0, total)
		gpu.Processes, gpu.GraphicsProcesses = holdingAtMost(gpu.Processes, total), holdingAtMost(gpu.GraphicsProcesses, total)
	}

	if gpu.EnergyJoules != nil && !v.energy.passes(gpu, now) {
		gpu.EnergyJoules = nil
	}
}

func within[T float64 | uint64](reading *T, least, most T) *T {
	if reading != nil && *reading >= least && *reading <= most {
		return reading
	}
	return nil
}

// highestLimitWatts is 0 if the GPU names no limit.
func highestLimitWatts(gpu *GPU) (watts float64) {
	for _, limit := range []*float64{gpu.PowerLimitWatts, gpu.DefaultPowerLimitWatts} {
		if limit != nil {
			watts = max(watts, *limit)
		}
	}
	return watts
}

func possibleWatts(gpu *GPU) float64 {
	if limit := highestLimitWatts(gpu); limit > 0 {
		return min(mostOverLimit*limit, mostWatts)
	}
	return mostWatts
}

// holdingAtMost returns a copy, since samples share their lists.
func holdingAtMost(processes []GPUProcess, bytes uint64) []GPUProcess {
	processes = slices.Clone(processes)
	for i, process := range processes {
		processes[i].MemoryBytes = within(process.MemoryBytes, 0, bytes)
	}
	return processes
}

const (
	// energyLag is how far the counter and the power reading may trail the real draw.
	energyLag = time.Second
	// The counter is compared with integrated power over windows of this length,
	// and may differ from it by this factor.
	energyWindow    = 10 * time.Second
	energyTolerance = 2
)

// An energyCheck follows a GPU's energy counter. One that sticks, dips, jumps or
// strays from the power reading fails for good, so any two values that passed may be subtracted.
type energyCheck struct {
	failed bool
	// The latest reading; watts is NaN if power was missing.
	joules, watts   float64
	readAt, movedAt time.Time
	window          struct {
		start                          time.Time
		counted, integrated, peakWatts float64
	}
}

func (c *energyCheck) passes(gpu *GPU, now time.Time) bool {
	joules, watts := *gpu.EnergyJoules, number.Value(gpu.PowerWatts)
	step, span, first := joules-c.joules, now.Sub(c.readAt), c.readAt.IsZero()
	if first || step != 0 {
		c.movedAt = now
	}
	if !first {
		stuck := now.Sub(c.movedAt) >= energyLag
		jumped := step > possibleWatts(gpu)*(span+energyLag).Seconds()
		c.failed = c.failed || stuck || step < 0 || jumped || c.strays(gpu, step, span, now)
	}
	c.joules, c.watts, c.readAt = joules, watts, now
	return !c.failed
}

// strays adds a step to the window, and says whether the counter now disagrees with the power.
func (c *energyCheck) strays(gpu *GPU, step float64, span time.Duration, now time.Time) bool {
	watts, w := number.Value(gpu.PowerWatts), &c.window
	integrated := (c.watts + watts) / 2 * span.Seconds()
	if math.IsNaN(integrated) || span > 2*energyLag { // the power between the two samples is unknown
		return false
	}
	if now.Sub(w.start) >= energyWindow {
		w.start, w.counted, w.integrated, w.peakWatts = now, 0, 0, 0
	}
	w.counted, w.integrated, w.peakWatts = w.counted+step, w.integrated+integrated, max(w.peakWatts, c.watts, watts)
	least := w.integrated/energyTolerance - w.peakWatts*energyLag.Seconds()
	most := w.integrated*energyTolerance + max(w.peakWatts, highestLimitWatts(gpu))*energyLag.Seconds()
	return w.counted < least || w.counted > most
}
